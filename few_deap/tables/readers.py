"""One pandas column to one array of floats.

Exported models embed this source, so it imports only NumPy, pandas and the standard library.
"""

import datetime
import decimal
import functools
import numbers
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

DATE_KINDS = ("days", "year", "month", "weekday", "hour")
# What a missing value turns into when a column is converted to text.
_BLANK_TEXTS = ("", "nan", "NaN")
_ONE_DAY = np.timedelta64(1, "D")


def level_text(value: Any) -> str:
    """Return the text by which categories are compared: 1, 1.0 and "1" all give "1"."""
    if isinstance(value, bytes):
        return value.decode("utf-8", "backslashreplace")
    if isinstance(value, decimal.Decimal) and decimal.Decimal(str(float(value))) != value:
        return f"{value:f}".rstrip("0") if value != value.to_integral() else str(int(value))
    if isinstance(value, float | np.floating | decimal.Decimal):
        return str(int(value)) if float(value).is_integer() else str(float(str(value)))
    return str(value)


def parse_number(value: Any) -> float | None:
    """Return the number that a cell holds or spells, or None. A duration counts in days."""
    if isinstance(value, datetime.timedelta | np.timedelta64):
        return float(pd.Timedelta(value) / pd.Timedelta(days=1))
    if isinstance(value, str) and "_" in value:  # float() reads the code "1_2" as 12
        return None
    if not isinstance(value, str | bytes | numbers.Real | decimal.Decimal | np.bool_):
        return None
    try:
        return float(value)
    except OverflowError:
        return float("inf")
    except ValueError:
        return None


class ColumnReader:
    """Reads one Series in several ways, and converts it only once."""

    def __init__(self, series: pd.Series) -> None:
        self.series = series

    def read(
        self, kind: str, level: str | None = None, fill: float = 0.0, order: Sequence[str] = ()
    ) -> NDArray[np.float64]:
        """Return one encoded column, with `fill` where a value is missing."""
        if kind == "missing":
            return self.missing.astype(np.float64)
        if kind == "level":
            codes, texts = self.levels
            return np.append(texts == level, float(fill))[codes]
        if kind == "at_least":
            ranks = self.ranks(order)
            return np.where(np.isnan(ranks), fill, ranks >= order.index(level))
        values = self.values(kind)
        # One fast pass: the sum of squares is finite only if every value is.
        with np.errstate(all="ignore"):
            if np.isfinite(values @ values):
                return values
        self.refuse(np.isinf(values), "infinite values cannot be used")
        return np.where(np.isnan(values), fill, values)

    def values(self, kind: str) -> NDArray[np.float64]:
        """Return the numbers, flags or date parts, with NaN where a value is missing."""
        if kind == "number":
            return self._numbers
        if kind == "flag":
            return self._flags()
        instants, local = self._dates
        if kind == "days":
            return np.asarray((instants.to_numpy() - np.datetime64(0, "us")) / _ONE_DAY)
        return np.asarray(getattr(local, "day_of_week" if kind == "weekday" else kind), np.float64)

    def ranks(self, order: Sequence[str]) -> NDArray[np.float64]:
        """Return each row's position in `order`, with NaN where it has none."""
        codes, texts = self.levels
        rank_of = {level: rank for rank, level in enumerate(order)}
        return np.array([*(rank_of.get(text, np.nan) for text in texts), np.nan])[codes]

    def refuse(self, wrong: NDArray[np.bool_], reason: str, error: Any = ValueError) -> None:
        """Raise for the first row that is `wrong`, if there is one."""
        if not wrong.any():
            return
        row = int(wrong.argmax())
        value, label = self.series.iloc[row], self.series.index[row]
        shown = repr(str(value)) if isinstance(value, str) else str(value)
        place = f"row {row}" if str(label) == str(row) else f"row {row} (index {label})"
        raise error(f"Column {str(self.series.name)!r} has {shown:.60} in {place}: {reason}.")

    @functools.cached_property
    def missing(self) -> NDArray[np.bool_]:
        """Where the value is None, NaN, NaT, NA or blank text."""
        if self.series.dtype.kind in "biuf":
            return np.isnan(self._numbers)
        if self.series.dtype.kind in "mM":
            return np.asarray(self.series.isna())
        return np.asarray(self.cells[0] < 0)

    @functools.cached_property
    def cells(self) -> tuple[NDArray[np.intp], list[Any]]:
        """Each row's position in a list of values (-1 if missing), and that list."""
        series = self.series
        if series.dtype == object and pd.api.types.infer_dtype(series) != "string":
            # Hashing would merge True with 1, and one instant in two time zones.
            codes, values = np.where(series.isna(), -1, np.arange(len(series))), series.tolist()
        elif series.dtype.kind == "f":  # NumPy scalars keep a float32's short spelling
            width = getattr(series.dtype, "itemsize", 8)
            floats = series.to_numpy(np.float32 if width == 4 else np.float64, na_value=np.nan)
            codes, uniques = pd.factorize(floats)
            values = list(uniques)
        else:
            codes, uniques = pd.factorize(series)
            values = uniques.tolist()
        kept = np.zeros(len(values) + 1, dtype=bool)
        kept[codes] = True
        kept &= [not _is_blank(value) for value in values] + [False]
        renumbered = np.where(kept, np.cumsum(kept) - 1, -1)
        return renumbered[codes], [values[position] for position in np.flatnonzero(kept)]

    @functools.cached_property
    def levels(self) -> tuple[NDArray[np.intp], NDArray[np.object_]]:
        """Each row's position among the distinct level texts (-1 if missing), and those."""
        codes, values = self.cells
        merged, texts = pd.factorize(np.array([level_text(v) for v in values], dtype=object))
        return np.append(merged, -1)[codes], texts

    @functools.cached_property
    def _numbers(self) -> NDArray[np.float64]:
        series = self.series
        if series.dtype.kind in "biuf":
            if isinstance(series.dtype, np.dtype):
                return np.ascontiguousarray(series.to_numpy(), dtype=np.float64)
            return np.asarray(series.astype("Float64").to_numpy(np.float64, na_value=np.nan))
        if series.dtype.kind == "m":
            return np.asarray(series.astype("timedelta64[us]").to_numpy() / _ONE_DAY)
        return self._convert_cells(parse_number, "this column holds numbers")

    def _flags(self) -> NDArray[np.float64]:
        reason = "this column holds True or False"
        if self.series.dtype.kind in "biuf":
            flags = self._numbers
        else:
            words = {"true": 1.0, "false": 0.0, "1": 1.0, "0": 0.0}
            flags = self._convert_cells(lambda value: words.get(level_text(value).lower()), reason)
        self.refuse((flags != 0) & (flags != 1) & ~np.isnan(flags), reason)
        return flags

    def _convert_cells(self, convert: Any, reason: str) -> NDArray[np.float64]:
        codes, values = self.cells
        converted = [*map(convert, values), np.nan]
        self.refuse(np.array([number is None for number in converted])[codes], reason)
        return np.array(converted, dtype=np.float64)[codes]

    @functools.cached_property
    def _dates(self) -> tuple[pd.DatetimeIndex, pd.DatetimeIndex]:
        """The instants in UTC, and the times that a local clock showed."""
        series = self.series
        if isinstance(series.dtype, pd.PeriodDtype):
            series = series.dt.to_timestamp()
        if series.dtype.kind == "M" and not isinstance(series.dtype, pd.ArrowDtype):
            dates = pd.DatetimeIndex(series).as_unit("us")
            return dates if dates.tz is None else dates.tz_convert(None), dates.tz_localize(None)
        codes, values = self.cells
        wrong = [not isinstance(value, datetime.date | np.datetime64) for value in values]
        self.refuse(np.array([*wrong, False])[codes], "this column holds dates")
        stamps = [pd.Timestamp(value) for value in values]
        pairs = [(one.to_datetime64(), one.tz_localize(None).to_datetime64()) for one in stamps]
        instants, local = np.array([*pairs, ("NaT", "NaT")], "M8[us]")[codes].T
        return pd.DatetimeIndex(instants), pd.DatetimeIndex(local)


def _is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip() in _BLANK_TEXTS
    return isinstance(value, decimal.Decimal) and value.is_nan()
