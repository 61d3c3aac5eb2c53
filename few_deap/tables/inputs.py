"""Whatever a user passes as X, as a DataFrame or a 2-D array."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
import scipy.sparse
from numpy.typing import NDArray

Table: TypeAlias = pd.DataFrame | NDArray[Any]


def as_table(X: Any) -> Table:
    """Return `X` as a DataFrame or a 2-D array, with no copy where possible."""
    if scipy.sparse.issparse(X):
        raise TypeError("Sparse input is not supported: pass dense data, such as X.toarray().")
    table = X if isinstance(X, pd.DataFrame) else _convert(X)
    _check_shape(table.shape)
    if isinstance(table, pd.DataFrame):
        _check_frame(table)
    elif table.dtype.kind == "c":
        raise ValueError("Complex data not supported: X holds complex numbers.")
    return table


def column_names(table: Table) -> list[str]:
    """Return a DataFrame's names as text, or x0, x1, ... for an array."""
    if isinstance(table, pd.DataFrame):
        return [str(name) for name in table.columns.tolist()]
    return [f"x{position}" for position in range(table.shape[1])]


def column_at(table: Table, position: int, name: str) -> pd.Series:
    """Return one column, under the name that errors should use."""
    if isinstance(table, pd.DataFrame):
        series = table.iloc[:, position]
        if series.name != name:
            series = series.copy(deep=False)
            series.name = name
        return series
    values = table[:, position]
    if values.dtype.kind in "OSUT":
        return pd.Series(values.astype(object, copy=False), name=name, dtype=object, copy=False)
    return pd.Series(values, name=name, copy=False)


def by_column(table: Table) -> Table:
    """Store a tall row-major float array by column. In blocks of rows that takes one pass."""
    tall = isinstance(table, np.ndarray) and len(table) > 4096 and table.dtype == np.float64
    if not tall or table.flags.f_contiguous:
        return table
    copy = np.empty(table.shape, order="F")
    for start in range(0, len(table), 2048):
        copy[start : start + 2048] = table[start : start + 2048]
    return copy


def plain_dtype_kinds(table: Table) -> list[str]:
    """Return each column's NumPy dtype kind, with "O" for the dtypes that pandas adds."""
    if isinstance(table, pd.DataFrame):
        return [dtype.kind if isinstance(dtype, np.dtype) else "O" for dtype in table.dtypes]
    return [table.dtype.kind] * table.shape[1]


def numeric_block(table: Table, positions: list[int]) -> NDArray[np.float64]:
    """Return plain numeric columns as floats, one column in each row of the result."""
    run = positions == list(range(positions[0], positions[0] + len(positions)))
    chosen = slice(positions[0], positions[-1] + 1) if run else positions
    if isinstance(table, pd.DataFrame):
        block = table.iloc[:, chosen].to_numpy(np.float64)
    else:
        block = table[:, chosen]
    return np.ascontiguousarray(block.T, dtype=np.float64)


def in_blocks(items: list[int], n_rows: int) -> list[list[int]]:
    """Split columns into blocks of about 16 MB, which bounds every temporary array."""
    size = max(1, 2_000_000 // n_rows)
    return [items[start : start + size] for start in range(0, len(items), size)]


def _convert(X: Any) -> Table:
    library = type(X).__module__.partition(".")[0]
    if library == "polars" and hasattr(X, "to_dict"):
        return pd.DataFrame({column.name: _polars_values(column) for column in X.get_columns()})
    if library == "pyarrow" and hasattr(X, "column_names"):
        return X.to_pandas()
    if isinstance(X, Mapping):
        return pd.DataFrame(X)
    if isinstance(X, np.ma.MaskedArray):
        filled = np.ma.filled(X.astype(np.float64 if X.dtype.kind in "iuf" else object), np.nan)
        return np.asarray(filled)
    try:
        array = np.asarray(X)
    except ValueError as error:
        raise ValueError("X is not a table: its rows differ in length.") from error
    if array.dtype.names and array.ndim == 1:
        return pd.DataFrame(array)
    if array.dtype.kind in "SU" and isinstance(X, list | tuple):
        return np.array(X, dtype=object)  # keeps the numbers that stand beside text
    return array


def _polars_values(column: Any) -> Any:
    if type(column.dtype).__name__ == "Enum":
        return pd.Categorical(column.to_list(), column.dtype.categories.to_list(), ordered=True)
    return column.to_list()


def _check_shape(shape: tuple[int, ...]) -> None:
    if len(shape) < 2:
        raise ValueError(
            f"Expected 2D array, got {len(shape)}D array instead. Reshape your data: "
            "X.reshape(-1, 1) for one column, or X.reshape(1, -1) for one row."
        )
    if len(shape) > 2:
        raise ValueError(f"Found array with dim {len(shape)}, but X must be rows by columns.")
    for size, noun in zip(shape, ("sample", "feature"), strict=True):
        if size == 0:
            raise ValueError(
                f"Found array with 0 {noun}(s) (shape={shape}) while a minimum of 1 is required."
            )


def _check_frame(frame: pd.DataFrame) -> None:
    seen: dict[str, int] = {}
    for position, (name, dtype) in enumerate(zip(column_names(frame), frame.dtypes, strict=True)):
        if dtype.kind == "c":
            raise ValueError(f"Complex data not supported: column {name!r} holds complex numbers.")
        if seen.setdefault(name, position) != position:
            raise ValueError(
                f"Duplicate column name {name!r}, at positions {seen[name]} and {position}: "
                "rename one of them."
            )
