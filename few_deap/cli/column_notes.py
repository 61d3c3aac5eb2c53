"""Notes on columns that can be read, but are more often a mistake."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from ..tables.columns import PANDAS_MISSING
from ..tables.files.cells import MISSING_MARKS
from ..tables.files.spelled_numbers import read_number
from ..tables.names import list_names, name_key
from ..tables.readers import ColumnReader

_DATE_WORDS = frozenset(["date", "day", "time", "datum", "fecha"])
#: A number with a sign, a unit or an unknown currency. "Q1" and "007" are codes, and do not match.
_NEARLY_NUMBER = re.compile(
    r"(?!0\d)(?:\W*[^\W\d]{1,4}(?:\W+|(?=\d+[.,]\d))|\W*)\d[\d.,' ]*(?:\D{1,8}[23]?)?"
)
_DAY_NUMBERS = (10_000, 60_000)  # 1927 to 2064
_RECENT_DAY_NUMBERS = (36_526, 49_310)  # 2000 to 2034: few amounts stay in so narrow a span


def suspect_columns(X: pd.DataFrame, labels: pd.Series | None) -> list[str]:
    """Note near-equal levels, words for a missing value, day numbers and row numbers."""
    notes = []
    for name, column in X.items():
        if isinstance(column.dtype, pd.CategoricalDtype):
            notes += _lookalikes(str(name), column.cat.categories)
            if words := sorted(PANDAS_MISSING.intersection(column.cat.categories)):
                notes.append(
                    f"Column {name!r} has {list_names(words)}, read as a level. If it means no "
                    "value, use --missing. pandas.read_csv keeps it with keep_default_na=False."
                )
        elif column.dtype.kind in "iuf" and _is_day_numbers(str(name), column):
            notes.append(
                f"Column {name!r} looks like a spreadsheet's day numbers, and is read as numbers. "
                "For months and weekdays, format it as dates and save again."
            )
        elif column.dtype.kind in "iuf" and len(column) >= 20 and _counts_rows(column):
            notes.append(f"Column {name!r} looks like a row number. If it is, use --ignore.")
    if labels is not None:
        classes = [str(label) for label in labels.unique()]
        notes += _lookalikes(str(labels.name), classes)
        notes += [
            f"{label!r} is taken as a class. If it means no value, use --missing."
            for label in classes
            if label.lower() in MISSING_MARKS - {"none", "-"}
        ]
    return notes


def nearly_numbers(X: pd.DataFrame, declared: Mapping[str, str]) -> list[str]:
    """Note the categories whose levels are mostly numbers with some text."""
    notes = []
    for name, column in X.select_dtypes("category").items():
        levels = [str(level) for level in column.cat.categories[:1000]]
        near = [level for level in levels if _NEARLY_NUMBER.fullmatch(level[:100])]
        odd = [level for level in levels if read_number(level, ".") is None]
        if name not in declared and odd and len(near) >= max(5, len(levels) / 2):
            notes.append(
                f"Column {name!r} looks like numbers, but is read as categories because of text "
                f"such as {odd[0]!r:.60}. Remove that text, or confirm with --categorical."
            )
    return notes


def _is_day_numbers(name: str, column: pd.Series) -> bool:
    named = not _DATE_WORDS.isdisjoint(name_key(name).split())
    span = _DAY_NUMBERS if named else _RECENT_DAY_NUMBERS
    return column.count() > (0 if named else 20) and bool(column.dropna().between(*span).all())


def _counts_rows(column: pd.Series) -> bool:
    values = ColumnReader(column).values("number")
    dense = np.ptp(values) < 1.2 * len(values)
    return bool(dense and (values == values.round()).all() and column.is_unique)


def _lookalikes(name: str, levels: Sequence[Any]) -> list[str]:
    spellings = defaultdict(list)
    for level in map(str, levels):
        spellings[name_key(level)].append(level)
    alike = next((group for group in spellings.values() if len(group) > 1), None)
    return [f"Column {name!r} has {list_names(alike)}, which count as different."] if alike else []
