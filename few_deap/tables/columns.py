"""What an input column holds, and the numeric columns that stand for it."""

import datetime
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .readers import DATE_KINDS, ColumnReader, parse_number

Weights: TypeAlias = NDArray[np.float64] | None

#: So many of a category's commonest levels always get a column.
MAX_LEVELS = 32
#: The next ones get theirs if they have this many rows, until there are so many levels or cells.
_LEAST_ROWS, _MOST_LEVELS, _MOST_CELLS = 10, 256, 2**24
# For each kind of input column, the kinds of encoded column that it can give.
ENCODINGS = {
    "number": ("number", "missing"),
    "duration": ("number", "missing"),
    "flag": ("flag", "missing"),
    "category": ("level", "at_least", "missing"),
    "date": (*DATE_KINDS, "missing"),
}
_ZERO_PADDED = re.compile(r"\s*0\d+\s*")
_AMOUNT = re.compile(r"\s*(-\d+|-?\d*[.,]\d+)\s*")
_CONTAINERS = (dict, list, set, tuple, np.ndarray, complex)


@dataclass(frozen=True)
class EncodedColumn:
    """One numeric column, and how it is read from the input table.

    `kind` is "number", "flag" (a bool column), "level" (1 where a category equals `level`),
    "at_least" (1 where it is `level` or later in `order`), "missing", or a part of a date: "days"
    (since 1970), "year", "month", "weekday" or "hour". `fill` is what a missing value becomes.
    """

    source: str
    position: int
    kind: str
    level: str | None = None
    fill: float = 0.0
    order: tuple[str, ...] = ()


def is_code(value: Any) -> bool:
    """Tell whether a value is digits with a leading zero, which a number would lose."""
    return isinstance(value, str) and _ZERO_PADDED.fullmatch(value) is not None


def are_codes(values: Sequence[Any]) -> bool:
    """Tell whether some values have leading zeros, and none has a sign or a fraction."""
    return any(map(is_code, values)) and not any(_AMOUNT.fullmatch(str(v)) for v in values)


def are_strays(n_fitting: int, n_others: int, n_distinct_others: int) -> bool:
    """Tell whether the values that do not fit a type are slips, and no sign of categories."""
    return n_fitting > n_others and (n_distinct_others <= 3 or n_fitting >= 9 * n_others)


def dtype_kind(dtype: Any) -> str | None:
    """Return the kind of column that a dtype declares, or None if the values must tell."""
    if isinstance(dtype, pd.CategoricalDtype) or str(dtype).startswith("dictionary<"):
        return "category"
    if isinstance(dtype, pd.PeriodDtype) or dtype.kind == "M":
        return "date"
    return {"b": "flag", "i": "number", "u": "number", "f": "number", "m": "duration"}.get(
        dtype.kind
    )


def infer_kind(reader: ColumnReader) -> str:
    """Return what a column with at least one value holds: a key of `ENCODINGS`."""
    if declared := dtype_kind(reader.series.dtype):
        return declared
    codes, values = reader.cells
    types = set(map(type, values))
    if any(issubclass(cell_type, _CONTAINERS) for cell_type in types):
        nested = np.array([*(isinstance(value, _CONTAINERS) for value in values), False])
        reader.refuse(nested[codes], "each argument must be a string or a real number", TypeError)
    if types <= {bool, np.bool_}:
        return "flag"
    if all(issubclass(cell_type, datetime.timedelta | np.timedelta64) for cell_type in types):
        return "duration"
    if _all_fit(reader, [isinstance(v, datetime.date | np.datetime64) for v in values], "dates"):
        return "date"
    if are_codes(values):
        return "category"
    is_number = [parse_number(value) is not None for value in values]
    return "number" if _all_fit(reader, is_number, "numbers") else "category"


def _all_fit(reader: ColumnReader, fits: list[bool], noun: str) -> bool:
    """Tell whether every value fits a type, and raise if all do but a few strays."""
    if all(fits) or not any(fits):
        return all(fits)
    codes, values = reader.cells
    others = ~np.array([*fits, True])[codes]
    distinct = {str(value) for value, fit in zip(values, fits, strict=True) if not fit}
    if are_strays(int((codes >= 0).sum() - others.sum()), int(others.sum()), len(distinct)):
        reader.refuse(
            others,
            f"most of its values are {noun}. Correct it or make it NaN; "
            'for categories, use astype("category")',
        )
    return False


def looks_like_ids(reader: ColumnReader) -> bool:
    """Tell whether nearly every row of a category has a value of its own."""
    codes, texts = reader.levels
    n_present = int((codes >= 0).sum())
    return n_present >= 10 and len(texts) >= 0.9 * n_present


def learn_columns(
    reader: ColumnReader, position: int, kind: str, weights: Weights
) -> list[EncodedColumn]:
    """Return the encoded columns of one input column, leaving out those that are constant."""
    name = str(reader.series.name)
    columns: list[EncodedColumn] = []
    if kind == "category":
        levels = _frequent_levels(reader, weights)
        columns += [EncodedColumn(name, position, "level", level) for level in levels]
        columns += _cuts(reader, position, levels, weights)
    else:
        for part in ENCODINGS[kind][:-1]:
            values = reader.values(part)
            reader.refuse(np.isinf(values), "infinite values cannot be used")
            present = ~np.isnan(values) if weights is None else ~np.isnan(values) & (weights > 0)
            values = values[present]
            if values.size and values.min() < values.max():
                middle = medians(values[None], None if weights is None else weights[present])[0]
                fill = float(middle > 0.5) if part == "flag" else float(middle)
                columns.append(EncodedColumn(name, position, part, fill=fill))
    missing = reader.missing if weights is None else reader.missing[weights > 0]
    if missing.any() and not missing.all():
        columns.append(EncodedColumn(name, position, "missing"))
    return columns


def medians(block: NDArray[np.float64], weights: Weights) -> NDArray[np.float64]:
    """Return each row's median. A whole-number weight counts as that many copies."""
    if weights is None:
        size = block.shape[1]
        ordered = np.partition(block, size // 2, axis=1)
        upper = ordered[:, size // 2]
        lower = upper if size % 2 else ordered[:, : size // 2].max(axis=1)
    else:
        order = np.argsort(block, axis=1)
        totals = np.cumsum(weights[order], axis=1)
        half, rows = totals[:, -1:] / 2, np.arange(len(block))
        lower = block[rows, order[rows, (totals >= half).argmax(axis=1)]]
        upper = block[rows, order[rows, (totals > half).argmax(axis=1)]]
    return np.asarray(lower / 2 + upper / 2)  # halved first, since the sum can overflow


def _frequent_levels(reader: ColumnReader, weights: Weights) -> list[str]:
    codes, texts = reader.levels
    totals = np.bincount(codes + 1, weights, minlength=len(texts) + 1)[1:]
    seen = np.flatnonzero(totals)
    if len(seen) < 2:
        return []
    ranked = sorted(seen, key=lambda code: (-totals[code], texts[code]))
    rows = _rows_of_levels(reader, weights)
    further = [code for code in ranked[MAX_LEVELS:] if rows[code] >= _LEAST_ROWS]
    room = max(min(_MOST_LEVELS, _MOST_CELLS // len(codes)) - MAX_LEVELS, 0)
    return sorted(texts[code] for code in [*ranked[:MAX_LEVELS], *further[:room]])


def _rows_of_levels(reader: ColumnReader, weights: Weights) -> NDArray[np.intp]:
    codes, texts = reader.levels
    counted = codes if weights is None else codes[weights > 0]
    return np.bincount(counted + 1, minlength=len(texts) + 1)[1:]


def levels_left_out(
    reader: ColumnReader, columns: Sequence[EncodedColumn], weights: Weights
) -> tuple[int, int]:
    """Count the levels that got no column, and their rows."""
    kept = {column.level for column in columns}
    rows = _rows_of_levels(reader, weights)[[text not in kept for text in reader.levels[1]]]
    return (int(np.count_nonzero(rows)), int(rows.sum())) if any(kept) else (0, 0)


def _level_texts(dtype: pd.CategoricalDtype) -> list[str]:
    """Spell the declared levels, in order, as the reader spells them in a column."""
    every = pd.Series(pd.Categorical.from_codes(range(len(dtype.categories)), dtype=dtype))
    return list(ColumnReader(every).levels[1])


def _cuts(
    reader: ColumnReader, position: int, levels: list[str], weights: Weights
) -> list[EncodedColumn]:
    """Return an ordered category's "at_least" columns. A missing value counts as the median."""
    dtype = reader.series.dtype
    if not (isinstance(dtype, pd.CategoricalDtype) and dtype.ordered and levels):
        return []
    order = tuple(_level_texts(dtype))
    ranks = reader.ranks(order)
    present = ~np.isnan(ranks) if weights is None else ~np.isnan(ranks) & (weights > 0)
    if not present.any():
        return []
    middle = medians(ranks[present][None], None if weights is None else weights[present])[0]
    name, lowest, kept = str(reader.series.name), ranks[present].min(), set(levels)
    return [
        EncodedColumn(name, position, "at_least", level, float(middle >= rank), order)
        for rank, level in enumerate(order)
        if rank > lowest and level in kept
    ]
