"""Tell of new rows that lie outside what the fit saw. Each kind is logged once for a model."""

import logging
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field

import numpy as np

from ..gp.nodes import Column
from ..gp.operators import Array
from ..gp.printers.infix import column_text
from ..tables import TableEncoder
from ..tables.columns import PANDAS_MISSING, EncodedColumn
from ..tables.meanings import PLAIN_CODES
from ..tables.names import counted
from ..tables.readers import ColumnReader, level_text

LOGGER = logging.getLogger("few_deap")
_ADVICE = "To extrapolate, set clip=False (for the command, fit with --no-clip)."


def checksums(levels: Iterable[str]) -> list[int]:
    """Stand for levels by numbers, so that a model file does not spell out the rare ones."""
    return [zlib.crc32(level.encode("utf-8", "surrogatepass")) for level in levels]


@contextmanager
def held_back() -> Iterator[list[str]]:
    """Gather the notices of a block in a list, and log none of them."""
    messages: list[str] = []

    def hold(record: logging.LogRecord) -> bool:
        messages.append(record.getMessage())
        return False

    LOGGER.addFilter(hold)
    try:
        yield messages
    finally:
        LOGGER.removeFilter(hold)


@dataclass(frozen=True)
class Notices:
    """What a model watches for, and what it has already said."""

    #: For each category column, the checksums of all its training levels.
    levels: Mapping[str, frozenset[int]] = field(default_factory=dict)
    silent: bool = False
    _said: set[object] = field(default_factory=set, init=False)

    def check_column(self, encoder: TableEncoder, reader: ColumnReader) -> None:
        """Tell of values that the fit never saw in a column: levels, gaps, and codes for gaps."""
        if self.silent:
            return
        name = str(reader.series.name)
        if name in self.levels and (name, "level") not in self._said:
            codes, texts = reader.levels
            unseen = [checksum not in self.levels[name] for checksum in checksums(texts)]
            if (rows := np.array([*unseen, False])[codes]).any():
                self._tell_rows(reader, "level", rows, "a value that the fit never saw")
        if (name, "gap") not in self._said and reader.missing.any():
            self._check_gaps(reader, [one for one in encoder.columns_ if one.source == name])
        if encoder.kinds_[name] == "number" and (name, "code") not in self._said:
            values = reader.values("number")
            least = np.fmin.reduce(values)
            # A column whose median is far below zero may well hold such a number.
            fills = (one.fill for one in encoder.columns_ if one.source == name)
            if least in PLAIN_CODES and next(fills) > least / 10:
                what = "what may be a code for a missing value, but is read as a number,"
                self._tell_rows(reader, "code", values == least, what)

    def _check_gaps(self, reader: ColumnReader, columns: list[EncodedColumn]) -> None:
        for one in columns:  # A gap may be a level such as "None", as pandas reads it.
            lost = one.kind == "level" and one.level in PANDAS_MISSING
            if lost and (one.fill or one.level not in reader.levels[1]):
                return self._tell(
                    (one.source, "gap"),
                    f"Column {one.source!r} has missing values, which "
                    f"{'count' if one.fill else 'do not count'} as its level {one.level!r}. "
                    "pandas.read_csv makes that level missing, unless keep_default_na=False.",
                )
        if all(one.kind != "missing" for one in columns):
            filled = "no level" if columns[0].kind == "level" else "the training median"
            what = f"a missing value, which the fit never saw there and counts as {filled},"
            self._tell_rows(reader, "gap", reader.missing, what)

    def _tell_rows(self, reader: ColumnReader, kind: str, rows: Array, what: str) -> None:
        column, count, first = reader.series, int(rows.sum()), int(rows.argmax())
        value = "" if kind == "gap" else f" {level_text(column.iloc[first])!r:.60}"
        self._tell(
            (str(column.name), kind),
            f"Column {column.name!r} has {what} in {counted(count, 'row')}, "
            f"first{value} in row {column.index[first]}.",
        )

    def _tell(self, key: object, message: str) -> None:
        if not self.silent and key not in self._said:
            self._said.add(key)
            LOGGER.warning("%s", message)

    def check_times(self, times: Array, follow_up: float) -> None:
        """Say why survival is not given for some times."""
        if (times > follow_up).any():
            message = (
                f"Follow-up ended at {follow_up:.6g}, so survival after that is unknown (NaN)."
            )
            self._tell("follow-up", message)

    def check_range(self, column: Column, values: Array, low: float, high: float) -> None:
        """Count the rows in which a column is held."""
        if count := np.count_nonzero((values < low) | (values > high)):
            self._tell(
                (column, "range"),
                f"Held {column_text(column)} to the range from {low:.6g} to {high:.6g} in "
                f"{count:,} of {counted(len(values), 'row')}. {_ADVICE}",
            )

    def check_bounds(self, predicted: Array, low: float, high: float) -> None:
        """Count the predictions that clipping changes by more than rounding."""
        slack = 1e-9 * max(abs(low), abs(high))
        count = np.count_nonzero((predicted < low - slack) | (predicted > high + slack))
        if count:
            self._tell(
                "clip",
                f"Clipped the prediction in {count:,} of {counted(len(predicted), 'row')} to the "
                f"range from {low:.6g} to {high:.6g}. {_ADVICE}",
            )
