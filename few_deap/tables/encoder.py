"""A whole table to numeric columns, by rules learned from the training rows."""

import copy
import itertools
import math
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from types import NoneType
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .columns import (
    ENCODINGS,
    EncodedColumn,
    Weights,
    infer_kind,
    learn_columns,
    looks_like_ids,
    range_and_median,
)
from .inputs import Table, as_table, by_column, column_at, column_names, finite_blocks
from .meanings import MISSING_CODES, is_digits, level_kinds, missing_codes, time_zones
from .readers import ColumnReader, level_text, value_kind

Watcher: TypeAlias = Callable[[ColumnReader], None] | None

_CONSTANT, _ALL_MISSING, _ID_LIKE = "constant", "all missing", "ID-like text"
#: What a column of each kind may hold later. Text is parsed, but "3" is no duration.
_TAKES = {
    "number": ["number", "flag", "category"],
    "flag": ["flag", "number", "category"],
    "date": ["date", "category"],
    "duration": ["duration"],
}


class TableEncoder:
    """Turns a table of any column types into float columns with no missing values.

    After `fit` the encoder finds columns by position. Checking them is the caller's job.
    """

    names_: list[str]
    #: The encoded columns, in the order of the input columns.
    columns_: list[EncodedColumn]
    #: For each input column in use: "number", "duration", "flag", "category" or "date".
    kinds_: dict[str, str]
    #: For each other input column: "constant", "all missing", "ID-like text", or its role.
    dropped_: dict[str, str]
    #: For each category with levels that got no column: how many, and how many rows they have.
    rare_levels_: dict[str, tuple[int, int]]
    #: For some input columns, what else their `ColumnReader` must know.
    readings_: dict[str, dict[str, Any]]

    def fit(
        self,
        X: Any,
        sample_weight: Weights = None,
        roles: Mapping[str, str] | None = None,
        required: Collection[str] = (),
    ) -> Self:
        """Learn each column's kind, levels and fill value. Rows of weight 0 do not count.

        A column in ``roles`` is no input, and has its role as the reason. A ``required`` category
        gets a column for every level.
        """
        table, roles = as_table(X), roles or {}
        self.names_ = column_names(table)
        self.columns_, self.kinds_, self.dropped_, self.rare_levels_ = [], {}, {}, {}
        self.readings_, amounts = {}, []
        fills: dict[int, float] = {}  # On a wide table, a Series for each column is too slow.
        for positions, block in finite_blocks(table, range(len(self.names_))):
            low, middle, high = range_and_median(block, sample_weight)
            ends = np.clip([low, high], -1e9, 1e9).round(2)
            plain = (low < high) & ~np.isin(ends, MISSING_CODES).any(axis=0)
            fills.update(zip(positions[plain], middle[plain].tolist(), strict=True))
        for at, name in enumerate(self.names_):
            if at in fills and name not in roles:
                self.kinds_[name] = "number"
                self.columns_.append(EncodedColumn(name, at, "number", fill=fills[at]))
                continue
            reader = ColumnReader(column_at(table, at, name))
            if name in roles:
                kind = "duration" if value_kind(reader.series) == "duration" else "number"
                self.dropped_[name], self.readings_[name] = roles[name], {"kinds": _TAKES[kind]}
            elif why := self._learn(reader, at, sample_weight, name in required):
                self.dropped_[name] = why
            elif self.kinds_[name] == "number" and reader.series.dtype.kind in "OU":
                amounts += [repr(name)] * is_digits(reader)
        if not self.columns_:
            self._keep_a_constant(table)
        self._warn(amounts)
        return self

    def reading(self, name: str) -> dict[str, Any]:
        """Return the options of an input column's `ColumnReader`."""
        return {"kinds": _TAKES.get(self.kinds_.get(name, ""), []), **self.readings_.get(name, {})}

    def reader(self, series: pd.Series) -> ColumnReader:
        """Read a Series as the fit read the column of its name."""
        return ColumnReader(series, **self.reading(str(series.name)))

    def source(self, table: Table, name: str) -> pd.Series:
        """Return the input column of this name."""
        return column_at(table, self.names_.index(name), name)

    def codes(self) -> dict[str, str]:
        """Spell the numbers that are read as missing, for each column that has any."""
        found = {name: one["codes"] for name, one in self.readings_.items() if "codes" in one}
        return {name: ", ".join(map(level_text, codes)) for name, codes in found.items()}

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Return the encoded columns as one array: a read-only view, if nothing has to change."""
        table = as_table(X)
        read = enumerate(self.columns_)
        plain = {x.position: i for i, x in read if x.kind == self.kinds_[x.source] == "number"}
        plain = {at: i for at, i in plain.items() if self.names_[at] not in self.readings_}
        dtypes = set(table.dtypes) if isinstance(table, pd.DataFrame) else {table.dtype}
        same = len(plain) == len(self.columns_) == len(self.names_) and dtypes == {np.dtype(float)}
        if same and np.isfinite(whole := np.asarray(table)).all():
            return np.broadcast_to(whole, whole.shape)
        encoded = np.empty((len(table), len(self.columns_)), order="F")
        pending = np.ones(len(self.columns_), dtype=bool)
        for positions, block in finite_blocks(table, plain):
            indices = [plain[at] for at in positions]
            encoded[:, indices], pending[indices] = block, False
        for index, values in self._read(table, np.flatnonzero(pending)):
            encoded[:, index] = values
        return encoded

    def columns(
        self, X: Any, indices: Iterable[int], watch: Watcher = None
    ) -> dict[int, NDArray[np.float64]]:
        """Return the chosen encoded columns by index, as read-only contiguous arrays.

        They are views where the table stores floats by column. A row-major array's columns are
        copied, since one strided pass costs less than a strided check and a strided formula.
        `watch` is shown the reader of each input column.
        """
        chosen = sorted(set(map(int, indices)))
        table = as_table(X)
        table = by_column(table) if 4 * len(chosen) >= table.shape[1] else table
        return {
            i: np.broadcast_to(values, len(table)) for i, values in self._read(table, chosen, watch)
        }

    def to_dict(self) -> dict[str, Any]:
        """Return what was learned, as plain JSON values."""
        return {
            "names": list(self.names_),
            "kinds": dict(self.kinds_),
            "dropped": dict(self.dropped_),
            "rare_levels": {name: list(counts) for name, counts in self.rare_levels_.items()},
            "readings": copy.deepcopy(self.readings_),
            "orders": {one.source: list(one.order) for one in self.columns_ if one.order},
            "columns": [
                {key: value for key, value in vars(column).items() if key != "order"}
                for column in self.columns_
            ],
        }

    @classmethod
    def from_dict(cls, state: Any) -> Self:
        """Rebuild an encoder from `to_dict`. Anything else raises ValueError."""
        encoder = cls()
        try:
            encoder.names_ = list(map(str.__str__, state["names"]))
            encoder.kinds_ = {name: str(kind) for name, kind in state["kinds"].items()}
            encoder.dropped_ = {name: str(why) for name, why in state["dropped"].items()}
            # Earlier formats lack some of these entries.
            orders, rare = state.get("orders", {}), state.get("rare_levels", {})
            encoder.rare_levels_ = {name: (int(a), int(b)) for name, (a, b) in rare.items()}
            encoder.columns_ = [encoder._column_from_dict(one, orders) for one in state["columns"]]
            readings = state.get("readings", {}).items()
            encoder.readings_ = {name: _checked_reading(**one) for name, one in readings}
            described = sorted([*encoder.kinds_, *encoder.dropped_])
        except (TypeError, ValueError, LookupError, AttributeError, OverflowError) as error:
            raise ValueError(f"The table encoding has an invalid column: {error!r:.200}") from None
        if not described == sorted(encoder.names_) == sorted(set(described)):
            raise ValueError("The table encoding's column names and kinds do not agree.")
        return encoder

    def _column_from_dict(self, entry: Any, orders: dict[str, Any]) -> EncodedColumn:
        order = orders[entry["source"]] if entry["kind"] == "at_least" else ()
        column = EncodedColumn(**entry, order=tuple(map(str.__str__, order)))
        if not (
            self.names_[column.position] == column.source
            and column.position >= 0
            and column.kind in ENCODINGS[self.kinds_[column.source]]
            and isinstance(column.level, str if column.kind in ("level", "at_least") else NoneType)
            and (column.kind != "at_least" or column.level in column.order)
            and math.isfinite(column.fill)
        ):
            raise ValueError(entry)
        return column

    def _keep_a_constant(self, table: Table) -> None:
        """Give the learner one input where no column varies."""
        names = [name for name, why in self.dropped_.items() if why == _CONSTANT]
        if not names:
            reasons = ", ".join(f"{name!r} ({why})" for name, why in self.dropped_.items())
            raise ValueError(f"X has no usable column: {reasons}.")
        name, position = names[0], self.names_.index(names[0])
        kind = infer_kind(ColumnReader(column_at(table, position, name)))
        del self.dropped_[name]
        self.kinds_[name] = kind
        self.columns_ = [EncodedColumn(name, position, kind if kind == "number" else "missing")]

    def _learn(
        self, reader: ColumnReader, position: int, weights: Weights, whole: bool
    ) -> str | None:
        """Add an input column's encodings, or say why it has none."""
        if reader.missing.all():
            return _ALL_MISSING
        name, kind = self.names_[position], infer_kind(reader)
        reading: dict[str, Any] = {}
        if kind == "category":
            if looks_like_ids(reader):
                return _ID_LIKE
            reading = {"kinds": level_kinds(reader.levels[1])}
        elif kind == "date":
            reading = {"zones": time_zones(reader)}
        elif kind == "number" and (codes := missing_codes(reader.values(kind))):
            reading, reader = {"codes": codes}, ColumnReader(reader.series, codes=codes)
        columns, rare = learn_columns(reader, position, kind, weights, whole)
        if not columns:
            return _CONSTANT
        self.kinds_[name] = kind
        self.columns_ += columns
        self.readings_ |= {name: reading} if reading else {}
        self.rare_levels_ |= {name: rare} if any(rare) else {}
        return None

    def _read(
        self, table: Table, indices: Iterable[int], watch: Watcher = None
    ) -> Iterator[tuple[int, Any]]:
        """Yield each index with its column's values, converting each input column once."""
        for name, own in itertools.groupby(indices, lambda index: self.columns_[index].source):
            chosen = list(own)
            reader = self.reader(column_at(table, self.columns_[chosen[0]].position, name))
            yield from ((index, self.columns_[index].read(reader)) for index in chosen)
            if watch is not None:
                watch(reader)

    def _warn(self, amounts: list[str]) -> None:
        faults = (_ALL_MISSING, _ID_LIKE)
        unusable = [f"{name!r} ({why})" for name, why in self.dropped_.items() if why in faults]
        for what, names in {
            "set aside": unusable,
            "read with a code as missing": [f"{x!r} ({why})" for x, why in self.codes().items()],
            "read as amounts, though they are text (for labels, use astype('category'))": amounts,
        }.items():
            if names:
                warnings.warn(f"Columns {what}: {', '.join(names)}.", UserWarning, stacklevel=3)


def _checked_reading(**stored: Any) -> dict[str, Any]:
    if "kinds" in stored and stored["kinds"][0] not in ENCODINGS:
        raise ValueError(stored)
    types: dict[str, Any] = {"kinds": str.__str__, "zones": str.__str__, "codes": float}
    return {key: one and list(map(types[key], one)) for key, one in stored.items()}
