"""Tell of new rows that lie outside what the fit saw. Each kind is logged once for a model."""

import logging
import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import numpy as np

from ..gp.operators import Array
from ..tables.columns import PANDAS_MISSING, EncodedColumn
from ..tables.inputs import Table, column_at
from ..tables.readers import ColumnReader

LOGGER = logging.getLogger("few_deap")


def checksums(levels: Iterable[str]) -> list[int]:
    """Stand for levels by numbers, so that a model file does not spell out the rare ones."""
    return [zlib.crc32(level.encode("utf-8", "surrogatepass")) for level in levels]


@dataclass(frozen=True)
class Notices:
    """What a model watches for, and what it has already said."""

    #: For each category column, the checksums of all its training levels.
    levels: Mapping[str, frozenset[int]] = field(default_factory=dict)
    silent: bool = False
    _said: set[object] = field(default_factory=set, init=False)

    def check_levels(self, table: Table, positions: Mapping[str, int]) -> None:
        """Count the rows with an unseen level, in each of the given columns."""
        for name, position in positions.items():
            if self.silent or name in self._said or name not in self.levels:
                continue
            column = column_at(table, position, name)
            codes, texts = ColumnReader(column).levels
            unseen = [checksum not in self.levels[name] for checksum in checksums(texts)]
            if len(rows := np.flatnonzero(np.array([*unseen, False])[codes])):
                self._said.add(name)
                LOGGER.warning(
                    "Column %r has a value that the fit never saw in %s, first %.60r in row %s.",
                    name,
                    f"{len(rows):,} row{'s' * (len(rows) != 1)}",
                    texts[codes[rows[0]]],
                    column.index[rows[0]],
                )

    def check_gaps(self, table: Table, columns: Iterable[EncodedColumn]) -> None:
        """Tell of missing values that may be a level such as "None", as pandas reads it."""
        for one in columns:
            lost = one.kind == "level" and one.level in PANDAS_MISSING
            if self.silent or not lost or (one.source, "gaps") in self._said:
                continue
            reader = ColumnReader(column_at(table, one.position, one.source))
            if reader.missing.any() and (one.fill or one.level not in reader.levels[1]):
                self._said.add((one.source, "gaps"))
                LOGGER.warning(
                    "Column %r has missing values, which %s as its level %r. pandas.read_csv makes "
                    "that level missing, unless keep_default_na=False.",
                    one.source,
                    "count" if one.fill else "do not count",
                    one.level,
                )

    def check_bounds(self, predicted: Array, low: float, high: float) -> None:
        """Count the predictions that clipping changes by more than rounding."""
        slack = 1e-9 * max(abs(low), abs(high))
        count = np.count_nonzero((predicted < low - slack) | (predicted > high + slack))
        if count and not self.silent and None not in self._said:
            self._said.add(None)
            LOGGER.warning(
                "Clipped the prediction in %s to the range from %.6g to %.6g. To extrapolate, set "
                "clip=False (for the command, fit with --no-clip).",
                f"{count:,} of {len(predicted):,} row{'s' * (len(predicted) != 1)}",
                low,
                high,
            )
