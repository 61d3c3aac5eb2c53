"""A whole table to numeric columns, by rules learned from the training rows."""

import math
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from .columns import (
    ENCODINGS,
    EncodedColumn,
    Weights,
    dtype_kind,
    infer_kind,
    is_code,
    learn_columns,
    levels_left_out,
    looks_like_ids,
    medians,
)
from .inputs import (
    Table,
    as_table,
    by_column,
    column_at,
    column_names,
    in_blocks,
    numeric_block,
    plain_dtype_kinds,
)
from .readers import ColumnReader, parse_number

_CONSTANT, _ALL_MISSING, _ID_LIKE = "constant", "all missing", "ID-like text"


class TableEncoder:
    """Turns a table of any column types into float columns with no missing values.

    After `fit` the encoder finds columns by position. Checking names is the caller's job.

    Attributes
    ----------
    names_ : list of str
        Every input column.
    columns_ : list of EncodedColumn
        The encoded columns, in the order of the input columns.
    kinds_ : dict
        For each input column in use: "number", "duration", "flag", "category" or "date".
    dropped_ : dict
        For each other input column: "constant", "all missing" or "ID-like text".
    rare_levels_ : dict
        For each category with levels that got no column: how many, and how many rows they have.
    """

    names_: list[str]
    columns_: list[EncodedColumn]
    kinds_: dict[str, str]
    dropped_: dict[str, str]
    rare_levels_: dict[str, tuple[int, int]]

    def fit(self, X: Any, sample_weight: ArrayLike | None = None) -> Self:
        """Learn each column's kind, levels and fill value. Rows of weight 0 do not count."""
        table = as_table(X)
        weights = _check_weights(sample_weight, len(table))
        self.names_ = column_names(table)
        self.columns_, self.kinds_, self.dropped_, self.rare_levels_ = [], {}, {}, {}
        clean = _learn_clean_numbers(table, weights)
        for position, name in enumerate(self.names_):
            if position not in clean:
                self._learn(ColumnReader(column_at(table, position, name)), position, weights)
            elif (fill := clean[position]) is None:
                self.dropped_[name] = _CONSTANT
            else:
                self.kinds_[name] = "number"
                self.columns_.append(EncodedColumn(name, position, "number", fill=fill))
        if not self.columns_:
            self._keep_a_constant(table)
        unusable = [f"{name!r} ({why})" for name, why in self.dropped_.items() if why != _CONSTANT]
        if unusable:
            warnings.warn(f"Columns set aside: {', '.join(unusable)}.", UserWarning, stacklevel=2)
        return self

    def transform(self, X: Any, indices: Iterable[int] | None = None) -> NDArray[np.float64]:
        """Return the chosen encoded columns (by default all) as one array.

        A table that needs no change comes back as a read-only view.
        """
        table = self._check_table(X)
        chosen = self.columns_ if indices is None else [self.columns_[i] for i in indices]
        dtype_kinds = plain_dtype_kinds(table)
        plain = [
            slot
            for slot, column in enumerate(chosen)
            if dtype_kinds[column.position] in "biuf"
            and column.kind == self.kinds_[column.source] == "number"
        ]
        if [chosen[slot].position for slot in plain] == list(range(table.shape[1])):
            whole = _as_float64(table) if len(plain) == len(chosen) else None
            if whole is not None and _surely_finite(whole):
                return _read_only(whole)
        encoded = np.empty((len(table), len(chosen)), order="F")
        pending = dict(enumerate(chosen))
        for slots in in_blocks(plain, len(table)):
            block = numeric_block(table, [chosen[slot].position for slot in slots])
            encoded.T[slots] = block
            for slot in np.compress(np.isfinite(block).all(axis=1), slots).tolist():
                del pending[slot]
        for slot, values in self._read(table, pending):
            encoded[:, slot] = values
        return encoded

    def columns(self, X: Any, indices: Iterable[int]) -> dict[int, NDArray[np.float64]]:
        """Return the chosen encoded columns by index, as read-only contiguous arrays.

        They are views where the table stores floats by column. A row-major array's columns are
        copied, since one strided pass costs less than a strided check and a strided formula.
        """
        chosen = {int(index): self.columns_[index] for index in indices}
        table = self._check_table(X)
        if 4 * len(chosen) >= table.shape[1]:
            table = by_column(table)
        return {i: _read_only(values) for i, values in self._read(table, chosen)}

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
        shapes = {"names": list, "kinds": dict, "dropped": dict, "columns": list}
        for key, shape in shapes.items():
            if not isinstance(state, dict) or not isinstance(state.get(key), shape):
                raise ValueError(f"The table encoding has no valid {key!r}.")
        encoder = cls()
        encoder.names_ = list(state["names"])
        encoder.kinds_, encoder.dropped_ = dict(state["kinds"]), dict(state["dropped"])
        texts = [*encoder.names_, *encoder.kinds_.values(), *encoder.dropped_.values()]
        if not (
            all(isinstance(text, str) for text in texts)
            and len(set(encoder.names_)) == len(encoder.kinds_) + len(encoder.dropped_)
            and len(set(encoder.names_)) == len(encoder.names_)
            and set(encoder.names_) == {*encoder.kinds_, *encoder.dropped_}
            and set(encoder.kinds_.values()) <= set(ENCODINGS)
        ):
            raise ValueError("The table encoding's column names and kinds do not agree.")
        orders = _lists(state, "orders", str)
        encoder.columns_ = [encoder._column_from_dict(one, orders) for one in state["columns"]]
        encoder.rare_levels_ = _lists(state, "rare_levels", int, 2)
        return encoder

    def _column_from_dict(self, entry: Any, orders: dict[str, Any]) -> EncodedColumn:
        try:
            column = EncodedColumn(**entry, order=())
            if column.kind == "at_least":
                column = replace(column, order=orders[column.source])
            valid = (
                type(column.position) is int
                and column.position >= 0
                and self.names_[column.position] == column.source
                and column.kind in ENCODINGS[self.kinds_[column.source]]
                and isinstance(
                    column.level, str if column.kind in ENCODINGS["category"][:-1] else type(None)
                )
                and (column.kind != "at_least" or column.level in column.order)
                and math.isfinite(column.fill)
            )
        except (TypeError, LookupError, OverflowError):
            valid = False
        if not valid:
            raise ValueError(f"The table encoding has an invalid column: {entry!r:.200}.")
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

    def _learn(self, reader: ColumnReader, position: int, weights: Weights) -> None:
        name = self.names_[position]
        if reader.missing.all():
            self.dropped_[name] = _ALL_MISSING
            return
        kind = infer_kind(reader)
        if kind == "category" and looks_like_ids(reader):
            self.dropped_[name] = _ID_LIKE
        elif columns := learn_columns(reader, position, kind, weights):
            self.kinds_[name] = kind
            self.columns_ += columns
            if kind == "category" and any(rare := levels_left_out(reader, columns, weights)):
                self.rare_levels_[name] = rare
        else:
            self.dropped_[name] = _CONSTANT

    def _check_table(self, X: Any) -> Table:
        table = as_table(X)
        if table.shape[1] != len(self.names_):
            raise ValueError(f"X has {table.shape[1]} columns, but {len(self.names_)} were fitted.")
        return table

    def _read(
        self, table: Table, chosen: dict[int, EncodedColumn]
    ) -> Iterator[tuple[int, NDArray[np.float64]]]:
        """Yield each key with its column's values, converting each input column once."""
        position = None
        for key, column in sorted(chosen.items(), key=lambda item: item[1].position):
            if column.position != position:
                position = column.position
                reader = ColumnReader(column_at(table, position, column.source))
                self._check_kind(reader, column.source)
            yield key, reader.read(column.kind, column.level, column.fill, column.order)

    def _check_kind(self, reader: ColumnReader, name: str) -> None:
        """Refuse the changes of type that reading alone would not notice."""
        learned, given = self.kinds_[name], dtype_kind(reader.series.dtype)
        if given in (None, "category", learned):
            return
        if learned == "category":
            levels = [c.level for c in self.columns_ if c.source == name and c.level is not None]
            if given == "number":
                fits = any(parse_number(level) is not None for level in levels)
                fits = fits and not any(map(is_code, levels))
            else:
                fits = not set(levels).isdisjoint(reader.levels[1])
            fits = fits or not levels
        else:
            fits = {learned, given} == {"number", "flag"}
        if not fits:
            reader.refuse(
                ~reader.missing, f"it was a {learned} column in fit, not a {given} column"
            )


def _lists(state: dict[str, Any], key: str, kind: type, length: int | None = None) -> Any:
    """Read a list for each of some columns. Format 1 has no such entry."""
    lists = state.get(key, {})
    if not isinstance(lists, dict) or not all(
        isinstance(one, list) and length in (None, len(one)) and all(type(x) is kind for x in one)
        for one in lists.values()
    ):
        raise ValueError(f"The table encoding has no valid {key!r}.")
    return {name: tuple(items) for name, items in lists.items()}


def _check_weights(sample_weight: ArrayLike | None, n_rows: int) -> Weights:
    if sample_weight is None:
        return None
    weights = np.asarray(sample_weight, dtype=np.float64)
    if weights.shape != (n_rows,):
        raise ValueError(f"sample_weight has shape {weights.shape}, but X has {n_rows} rows.")
    if not (np.isfinite(weights).all() and weights.min() >= 0 and weights.max() > 0):
        raise ValueError("sample_weight must be finite and not negative, and not all zero.")
    return weights


def _learn_clean_numbers(table: Table, weights: Weights) -> dict[int, float | None]:
    """Return the median of each all-finite NumPy column, or None where it is constant."""
    positions = [at for at, kind in enumerate(plain_dtype_kinds(table)) if kind in "iuf"]
    fills: dict[int, float | None] = {}
    for chosen in in_blocks(positions, len(table)):
        block = numeric_block(table, chosen)
        finite = np.isfinite(block).all(axis=1)
        if not finite.all():
            block = block[finite]
        counted = block if weights is None else block[:, weights > 0]
        varies = counted.min(axis=1) < counted.max(axis=1)
        found = np.where(varies, medians(block, weights).astype(object), np.array(None))
        fills.update(zip(np.compress(finite, chosen).tolist(), found, strict=True))
    return fills


def _as_float64(table: Table) -> NDArray[np.float64] | None:
    if isinstance(table, pd.DataFrame):
        return table.to_numpy() if (table.dtypes == np.float64).all() else None
    return table if table.dtype == np.float64 else None


def _surely_finite(values: NDArray[np.float64]) -> bool:
    with np.errstate(all="ignore"):
        return bool(np.isfinite(values.sum()))


def _read_only(values: NDArray[np.float64]) -> NDArray[np.float64]:
    view = values.view()
    view.flags.writeable = False
    return view
