"""What an input column holds, and the numeric columns that stand for it."""

import datetime
import re
from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .meanings import is_code, is_numbering
from .readers import DATE_KINDS, ColumnReader, parse_number, value_kind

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
#: The words that ``pandas.read_csv`` turns into missing values.
PANDAS_MISSING = frozenset(["None", "NA", "N/A", "n/a", "NULL", "null", "#N/A", "#NA", "<NA>"])
_AMOUNT = re.compile(r"\s*(-\d+|-?\d*[.,]\d+)\s*")
_MEASURED, _NEARLY_MEASURED = re.compile(r"-?\d*[.,]\d+"), re.compile(r"\W{0,3}\d")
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

    def read(self, reader: ColumnReader) -> NDArray[np.float64]:
        """Compute this column from its source."""
        return reader.read(self.kind, self.level, self.fill, self.order)


def are_codes(values: Collection[Any]) -> bool:
    """Tell whether some values have leading zeros, and none has a sign or a fraction."""
    return any(map(is_code, values)) and not any(_AMOUNT.fullmatch(str(v)) for v in values)


def are_strays(fitting: Mapping[Any, int], others: Mapping[Any, int]) -> bool:
    """Tell from their counts whether values that do not fit a type are no sign of categories."""
    n_fitting, n_others = sum(fitting.values()), sum(others.values())
    if n_fitting > n_others and (len(others) <= 3 or n_fitting >= 9 * n_others):
        return True
    # Measurements stay measurements, however many say "ND" or "4.2 E".
    measured = sum(_MEASURED.fullmatch(str(value)) is not None for value in fitting) >= 10
    return measured and sum(_NEARLY_MEASURED.match(str(value)) is None for value in others) <= 3


def infer_kind(reader: ColumnReader) -> str:
    """Return what a column with at least one value holds: a key of `ENCODINGS`."""
    dtype = reader.series.dtype
    if isinstance(dtype, pd.CategoricalDtype) or str(dtype).startswith("dictionary<"):
        return "category"
    if (declared := value_kind(reader.series)) not in (None, "category"):
        return str(declared)
    codes, values = reader.cells
    nested = np.array([*(isinstance(value, _CONTAINERS) for value in values), False])
    reader.refuse(nested[codes], "each argument must be a string or a real number", TypeError)
    if all(isinstance(value, bool | np.bool_) for value in values):
        return "flag"
    if all(isinstance(value, datetime.timedelta | np.timedelta64) for value in values):
        return "duration"
    if _all_fit(reader, [isinstance(v, datetime.date | np.datetime64) for v in values], "dates"):
        return "date"
    if are_codes(values) or is_numbering(reader):
        return "category"
    is_number = [parse_number(value) is not None for value in values]
    return "number" if _all_fit(reader, is_number, "numbers") else "category"


def _all_fit(reader: ColumnReader, fits: list[bool], noun: str) -> bool:
    """Tell whether every value fits a type, and raise if all do but a few strays."""
    if all(fits) or not any(fits):
        return all(fits)
    codes, values = reader.cells
    others = ~np.array([*fits, True])[codes]
    texts = np.array([*map(str, values), ""], dtype=object)[codes]
    if are_strays(Counter(texts[~others & (codes >= 0)]), Counter(texts[others])):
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
    reader: ColumnReader, position: int, kind: str, weights: Weights, whole: bool
) -> tuple[list[EncodedColumn], tuple[int, int]]:
    """Return the encoded columns that vary, and count the levels and rows that got none."""
    name, rare = str(reader.series.name), (0, 0)
    columns: list[EncodedColumn] = []
    if kind == "category":
        levels, rare = _frequent_levels(reader, weights, whole)
        # With no gap in the fit, a later one is most likely this level, as pandas has read it.
        lost = [] if reader.missing.any() else list(PANDAS_MISSING.intersection(levels))
        lost = lost if len(lost) == 1 else []
        columns += [EncodedColumn(name, position, "level", x, float(x in lost)) for x in levels]
        columns += _cuts(reader, position, levels, lost, weights)
    else:
        for part in ENCODINGS[kind][:-1]:
            values = reader.values(part)
            reader.refuse(np.isinf(values), "infinite values cannot be used")
            low, middle, high = range_and_median(values, weights)
            if low < high:
                fill = float(middle > 0.5 if part == "flag" else middle)
                columns.append(EncodedColumn(name, position, part, fill=fill))
    missing = reader.missing if weights is None else reader.missing[weights > 0]
    if missing.any() and not missing.all():
        columns.append(EncodedColumn(name, position, "missing"))
    return columns, rare


def range_and_median(values: NDArray[np.float64], weights: Weights) -> tuple[Any, Any, Any]:
    """Return each column's least, middle and greatest value. A weight counts as so many copies."""
    present = ~np.isnan(values.T).reshape(-1, len(values)).any(axis=0)
    present &= weights is None or weights > 0
    halves = values[present] / 2  # since the sum of two values can overflow
    if not len(halves):
        return np.nan, np.nan, np.nan
    if weights is None:
        middle = 2 * np.median(halves, axis=0)
    else:
        options: Any = {"q": 0.5, "axis": 0, "weights": weights[present], "method": "inverted_cdf"}
        middle = np.quantile(halves, **options) - np.quantile(-halves, **options)
    return 2 * halves.min(axis=0), middle, 2 * halves.max(axis=0)


def _frequent_levels(
    reader: ColumnReader, weights: Weights, whole: bool
) -> tuple[list[str], tuple[int, int]]:
    """Return the levels that get a column, and how many others there are, with how many rows."""
    codes, texts = reader.levels
    totals = np.bincount(codes + 1, weights, minlength=len(texts) + 1)[1:]
    rows = totals  # Whole weights may be counts.
    if weights is not None and (weights % 1).any():
        rows = np.bincount(codes + 1, np.sign(weights))[1:]
    ranked = sorted(np.flatnonzero(totals), key=lambda code: (-totals[code], texts[code]))
    if len(ranked) < 2:
        return [], (0, 0)
    further = [code for code in ranked[MAX_LEVELS:] if rows[code] >= _LEAST_ROWS]
    room = max(min(_MOST_LEVELS, _MOST_CELLS // len(codes)) - MAX_LEVELS, 0)
    kept = ranked if whole else [*ranked[:MAX_LEVELS], *further[:room]]
    return sorted(texts[kept]), (len(ranked) - len(kept), int(rows.sum() - rows[kept].sum()))


def _cuts(
    reader: ColumnReader, position: int, levels: list[str], lost: list[str], weights: Weights
) -> list[EncodedColumn]:
    """Return an ordered category's "at_least" columns. A missing value counts as the median."""
    dtype = reader.series.dtype
    if not (isinstance(dtype, pd.CategoricalDtype) and dtype.ordered):
        return []
    order = tuple(ColumnReader(pd.Series(dtype.categories, dtype=dtype)).levels[1])
    lowest, middle, _ = range_and_median(reader.ranks(order), weights)
    name, middle = str(reader.series.name), order.index(lost[0]) if lost else middle
    return [
        EncodedColumn(name, position, "at_least", level, float(middle >= rank), order)
        for rank, level in enumerate(order)
        if rank > lowest and level in levels
    ]
