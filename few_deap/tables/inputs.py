"""Whatever a user passes as X, as a DataFrame or a 2-D array."""

from collections.abc import Iterable, Iterator
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray
from sklearn.utils import check_array, gen_batches

from .readers import to_frame

Table: TypeAlias = pd.DataFrame | NDArray[Any]


def as_table(X: Any) -> Table:
    """Return `X` as a DataFrame or a 2-D array, with no copy where possible."""
    if scipy.sparse.issparse(X):
        raise TypeError("Sparse input is not supported: pass dense data, such as X.toarray().")
    table = X if isinstance(X, pd.DataFrame) else _convert(X)
    if not isinstance(table, pd.DataFrame) or table.empty:
        return check_array(table, dtype=None, ensure_all_finite=False, input_name="X")
    names: dict[str, int] = {}
    for at, (name, dtype) in enumerate(zip(column_names(table), table.dtypes, strict=True)):
        if dtype.kind == "c":
            raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
        if names.setdefault(name, at) != at:
            places = f"at positions {names[name]} and {at}"
            raise ValueError(f"Duplicate column name {name!r}, {places}: rename one of them.")
    return table


def column_names(table: Table) -> list[str]:
    """Return a DataFrame's names as text, or x0, x1, ... for an array."""
    if isinstance(table, pd.DataFrame):
        return [str(name) for name in table.columns.tolist()]
    return [f"x{position}" for position in range(table.shape[1])]


def column_at(table: Table, position: int, name: str) -> pd.Series:
    """Return one column, under the name that errors should use."""
    if isinstance(table, pd.DataFrame):
        return pd.Series(table.iloc[:, position], name=name, copy=False)
    dtype = object if table.dtype.kind in "OSUT" else None
    return pd.Series(np.asarray(table[:, position], dtype), name=name, dtype=dtype, copy=False)


def finite_blocks(table: Table, positions: Iterable[int]) -> Iterator[tuple[Any, NDArray[Any]]]:
    """Yield those columns that hold only finite numbers, many at a time, with their positions."""
    dtypes = list(table.dtypes) if isinstance(table, pd.DataFrame) else [table.dtype] * len(table.T)
    plain = [i for i in positions if isinstance(dtypes[i], np.dtype) and dtypes[i].kind in "iuf"]
    for part in gen_batches(len(plain), 1 + 2**18 // len(table)) if plain else ():
        block = np.asfortranarray(getattr(table, "iloc", table)[:, plain[part]], dtype=np.float64)
        yield np.compress(finite := np.isfinite(block).all(axis=0), plain[part]), block[:, finite]


def by_column(table: Table) -> Table:
    """Store a tall row-major float array by column. In blocks of rows that takes one pass."""
    tall = isinstance(table, np.ndarray) and len(table) > 4096 and table.dtype == np.float64
    if not tall or table.flags.f_contiguous:
        return table
    copy = np.empty(table.shape, order="F")
    for start in range(0, len(table), 2048):
        copy[start : start + 2048] = table[start : start + 2048]
    return copy


def _convert(X: Any) -> Table:
    if isinstance(frame := to_frame(X), pd.DataFrame):
        return frame
    if isinstance(X, np.ma.MaskedArray):
        return np.where(X.mask, np.nan, X.astype(float if X.dtype.kind in "iuf" else object))
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("X is not a table: its rows differ in length.") from error
    if array.dtype.kind in "SU" and isinstance(X, list | tuple):
        return np.array(X, dtype=object)  # keeps the numbers that stand beside text
    return array
