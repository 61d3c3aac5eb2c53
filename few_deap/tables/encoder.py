"""A whole table to numeric columns, by rules learned from the training rows."""

import math
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping
from types import NoneType
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .columns import (
    ENCODINGS,
    EncodedColumn,
    Weights,
    dtype_kind,
    infer_kind,
    learn_columns,
    looks_like_ids,
    may_be_numbers,
    range_and_median,
)
from .inputs import Table, as_table, by_column, column_at, column_names, finite_blocks
from .readers import ColumnReader

_CONSTANT, _ALL_MISSING, _ID_LIKE = "constant", "all missing", "ID-like text"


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
        fills: dict[int, float] = {}  # On a wide table, a Series for each column is too slow.
        for positions, block in finite_blocks(table, range(len(self.names_))):
            low, middle, high = range_and_median(block, sample_weight)
            fills.update(zip(positions[low < high], middle[low < high].tolist(), strict=True))
        for at, name in enumerate(self.names_):
            if name in roles:
                self.dropped_[name] = roles[name]
            elif at in fills:
                self.kinds_[name] = "number"
                self.columns_.append(EncodedColumn(name, at, "number", fill=fills[at]))
            elif why := self._learn(
                ColumnReader(column_at(table, at, name)), at, sample_weight, name in required
            ):
                self.dropped_[name] = why
        if not self.columns_:
            self._keep_a_constant(table)
        faults = (_ALL_MISSING, _ID_LIKE)
        if unusable := [f"{x!r} ({why})" for x, why in self.dropped_.items() if why in faults]:
            warnings.warn(f"Columns set aside: {', '.join(unusable)}.", UserWarning, stacklevel=2)
        return self

    def transform(self, X: Any) -> NDArray[np.float64]:
        """Return the encoded columns as one array: a read-only view, if nothing has to change."""
        table = as_table(X)
        read = enumerate(self.columns_)
        plain = {x.position: i for i, x in read if x.kind == self.kinds_[x.source] == "number"}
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

    def columns(self, X: Any, indices: Iterable[int]) -> dict[int, NDArray[np.float64]]:
        """Return the chosen encoded columns by index, as read-only contiguous arrays.

        They are views where the table stores floats by column. A row-major array's columns are
        copied, since one strided pass costs less than a strided check and a strided formula.
        """
        chosen = sorted(set(map(int, indices)))
        table = as_table(X)
        table = by_column(table) if 4 * len(chosen) >= table.shape[1] else table
        return {i: np.broadcast_to(values, len(table)) for i, values in self._read(table, chosen)}

    def to_dict(self) -> dict[str, Any]:
        """Return what was learned, as plain JSON values."""
        return {
            "names": list(self.names_),
            "kinds": dict(self.kinds_),
            "dropped": dict(self.dropped_),
            "rare_levels": {name: list(counts) for name, counts in self.rare_levels_.items()},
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
            # Format 1 has neither of these entries.
            orders, rare = state.get("orders", {}), state.get("rare_levels", {})
            encoder.rare_levels_ = {name: (int(a), int(b)) for name, (a, b) in rare.items()}
            encoder.columns_ = [encoder._column_from_dict(one, orders) for one in state["columns"]]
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
        if kind == "category" and looks_like_ids(reader):
            return _ID_LIKE
        columns, rare = learn_columns(reader, position, kind, weights, whole)
        if not columns:
            return _CONSTANT
        self.kinds_[name] = kind
        self.columns_ += columns
        if any(rare):
            self.rare_levels_[name] = rare
        return None

    def _read(self, table: Table, indices: Iterable[int]) -> Iterator[tuple[int, Any]]:
        """Yield each index with its column's values, converting each input column once."""
        position = None
        for index in indices:
            column = self.columns_[index]
            if column.position != position:
                position = column.position
                reader = ColumnReader(column_at(table, position, column.source))
                self._check_kind(reader, column.source)
            yield index, reader.read(column.kind, column.level, column.fill, column.order)

    def _check_kind(self, reader: ColumnReader, name: str) -> None:
        """Refuse the changes of type that reading alone would not notice."""
        learned, given = self.kinds_[name], dtype_kind(reader.series.dtype)
        if given in (None, "category", learned):
            return
        if learned == "category":
            levels = [c.level for c in self.columns_ if c.source == name and c.level is not None]
            if given == "number":
                fits = may_be_numbers(levels)
            else:
                fits = not levels or not set(levels).isdisjoint(reader.levels[1])
        else:
            fits = {learned, given} == {"number", "flag"}
        if not fits:
            reason = f"it was a {learned} column in fit, not a {given} column"
            reader.refuse(~reader.missing, reason)
