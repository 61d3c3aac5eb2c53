"""What a column's values stand for, beyond their type. New rows are read with the same meaning."""

import datetime
import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .names import name_key
from .readers import ColumnReader, parse_number

#: What data loggers and surveys write for "no value", "refused" or "does not apply".
MISSING_CODES = np.array(
    [sign * (10**n - less) for n in range(2, 8) for less in (1, 2, 3) for sign in (1, -1)]
    + [-9, -88, -888, -8888, -777, -7777, -99.9, -99.99, -999.9, -999.25, -9999.9, 999.9, 9999.9]
)
#: Those of them that are seldom a true value.
PLAIN_CODES = frozenset(MISSING_CODES[MISSING_CODES <= -99].tolist())
#: A code lies this many ranges from the other values. Fewer rows than this show no range.
_CODE_RANGES, _LEAST_ROWS = 3, 20
_ZERO_PADDED = re.compile(r"\s*0\d+\s*")
_LABEL_NAME = re.compile(r"(.* )?(id|no|nr|code|zip|subject|patient|participant|site)\W*")
_LEVEL_KINDS = {"flag": "True|False", "date": r"\d{4}-\d\d.*", "duration": r"-?\d+ days?.*"}


def is_code(value: Any) -> bool:
    """Tell whether a value is digits with a leading zero, which a number would lose."""
    return isinstance(value, str) and _ZERO_PADDED.fullmatch(value) is not None


def is_digits(reader: ColumnReader) -> bool:
    """Tell whether a column is text of digits alone, some of whose values repeat."""
    codes, values = reader.cells
    repeats = len(codes) >= _LEAST_ROWS and 2 < len(values) <= len(codes) / 2
    return repeats and all(isinstance(value, str) and value.isdecimal() for value in values)


def is_numbering(reader: ColumnReader) -> bool:
    """Tell whether digits held as text number subjects or places, and measure nothing."""
    if not is_digits(reader):
        return False
    codes, values = reader.cells
    numbers = sorted(map(int, values))
    is_run = len(numbers) >= 10 and numbers[-1] - numbers[0] < 1.2 * len(numbers)
    is_balanced = not np.ptp(np.bincount(codes + 1)[1:])
    is_long = len(set(map(len, values))) == 1 and numbers[0] >= 10_000
    is_named = _LABEL_NAME.fullmatch(name_key(str(reader.series.name))) is not None
    return is_named or (is_run and is_balanced) or (is_long and any(x % 10 for x in numbers))


def missing_codes(values: NDArray[np.float64]) -> list[float]:
    """Find the codes such as -999 that the other values of a column set apart."""
    listed = np.isin(values.clip(-1e9, 1e9).round(2), MISSING_CODES)
    rest = values[~listed & np.isfinite(values)]
    if len(rest) < _LEAST_ROWS or rest.min() == rest.max():
        return []
    low, high = float(rest.min()), float(rest.max())
    found, counts = np.unique(values[listed].round(2), return_counts=True)
    far = np.maximum(low - found, found - high) > _CODE_RANGES * (high - low)
    far &= (counts > 1) | (found < 0) | (found >= 999)  # A lone 99 may end a long tail.
    return list(found[far | ((found < 0) & (low >= 0) & (counts > 1))].tolist())


def level_kinds(levels: Collection[str]) -> list[str]:
    """List the kinds of column whose values could be a category's levels."""
    kinds = [
        kind for kind, form in _LEVEL_KINDS.items() if any(map(re.compile(form).fullmatch, levels))
    ]
    numeric = any(parse_number(level) is not None for level in levels)
    return ["category", *kinds, *["number"] * (numeric and not any(map(is_code, levels)))]


def time_zones(reader: ColumnReader) -> list[str] | None:
    """Give a column's `zones`, or None if its rows come from several places."""
    dates = reader.cells[1] if reader.series.dtype == object else list(reader.series.dropna()[:1])
    zones = {getattr(date, "tzinfo", None) for date in dates}
    if None in zones:
        return [] if len(zones) == 1 else None
    names = {getattr(zone, "key", None) or getattr(zone, "zone", None) for zone in zones}
    if len(names) == 1 and None not in names:
        return [str(names.pop())]
    offsets = {pd.Timestamp(date).utcoffset() for date in reader.cells[1]}
    return [str(datetime.timezone(one)) for one in sorted(offsets)] if len(offsets) < 3 else None
