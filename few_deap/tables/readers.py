"""A data frame of any library to pandas, and one of its columns to an array of floats.

Exported models embed this source, so it imports only NumPy, pandas and the standard library.
"""

import datetime
import decimal
import functools
import numbers
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

DATE_KINDS = ("days", "year", "month", "weekday", "hour")
# What a missing value turns into when a column is converted to text.
_BLANK_TEXTS = ("", "nan", "NaN")
_ONE_DAY = np.timedelta64(1, "D")
_KINDS = {"b": "flag", "i": "number", "u": "number", "f": "number", "m": "duration", "M": "date"}
# The same, by the start of what pandas infers about a column of objects.
_KINDS |= dict.fromkeys(["inte", "floa", "deci"], "number") | {"bool": "flag", "date": "date"}
_KINDS |= {"peri": "date", "time": "duration", "stri": "category", "cate": "category"}


def to_frame(X: Any) -> Any:
    """Return a polars or Arrow table, or a dict, as a DataFrame with exactly the same values."""
    if hasattr(type(X), "collect") and not hasattr(X, "__array__"):
        raise TypeError(f"X is a lazy {type(X).__name__}: pass its rows, such as X.collect().")
    if hasattr(type(X), "get_columns"):  # Its own `to_pandas` would need pyarrow.
        return pd.DataFrame({column.name: _from_polars(column) for column in X.get_columns()})
    if hasattr(type(X), "column_names") and hasattr(X, "to_pandas"):
        return X.to_pandas(integer_object_nulls=True)  # Floats would round large codes.
    is_records = isinstance(X, np.ndarray) and X.dtype.names and X.ndim == 1
    is_dict = isinstance(X, Mapping) and not hasattr(X, "shape")  # as a sparse matrix may be
    return pd.DataFrame(X) if is_records or is_dict else X


def _from_polars(column: Any) -> Any:
    kind = type(column.dtype).__name__
    if kind in ("Enum", "Categorical"):
        order = column.dtype.categories.to_list() if kind == "Enum" else None
        return pd.Categorical(column.to_list(), order, ordered=kind == "Enum")
    if kind in ("Datetime", "Duration"):  # From ticks, since Python's own types lose nanoseconds.
        ticks = np.array(column.to_physical().fill_null(-(2**63)).to_list(), np.int64)
        values = pd.Series(
            ticks.view(f"{'m' if kind == 'Duration' else 'M'}8[{column.dtype.time_unit}]")
        )
        zone = getattr(column.dtype, "time_zone", None)
        return values.dt.tz_localize("UTC").dt.tz_convert(zone) if zone else values
    if kind in ("Float32", "Float64"):
        return np.array(column.to_list(), kind.lower())
    return pd.Series(column.to_list(), dtype=object if column.null_count() else None)


def value_kind(series: pd.Series) -> str | None:
    """Return "number", "flag", "duration", "date" or "category", or None for mixed values."""
    if kind := _KINDS.get(series.dtype.kind):
        return kind
    inferred = pd.api.types.infer_dtype(series)
    return None if inferred == "time" else _KINDS.get(inferred[:4])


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
    """Reads one Series in several ways, and converts it only once.

    The options are what a fit remembers. `kinds` lists what the column may hold, its own kind
    first. `zones` has its time zone, or the two offsets of one place, or nothing for dates with no
    zone. `codes` are numbers that stand for a missing value.
    """

    def __init__(
        self,
        series: pd.Series,
        kinds: Sequence[str] = (),
        zones: Sequence[str] | None = None,
        codes: Sequence[float] = (),
    ) -> None:
        self.series, self._zones, self._codes = series, zones, codes
        if kinds and (given := value_kind(series)) not in (None, *kinds):
            reason = f"it was a {kinds[0]} column in fit, and has another type now ({given})"
            self.refuse(~self.missing, reason)

    def read(
        self, kind: str, level: str | None = None, fill: float = 0.0, order: Sequence[str] = ()
    ) -> NDArray[np.float64]:
        """Return one encoded column, with `fill` where a value is missing."""
        if kind == "missing":
            return self.missing.astype(np.float64)
        if kind == "level":
            codes, texts = self.levels
            if (
                self.series.dtype.kind == "f"
                and level is not None
                and level.lstrip("-").isdecimal()
            ):
                exact = 2.0 ** (24 if getattr(self.series.dtype, "itemsize", 8) == 4 else 53)
                if abs(int(level)) > exact:
                    self.refuse(np.abs(self._numbers) > exact, "floats round so large a code")
            return np.append((texts == level) | (texts == _narrowed(level)), float(fill))[codes]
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
        instants, local, has_zone = self._dates
        if self._zones is not None:
            reason = f"in fit it had {'a' if self._zones else 'no'} time zone"
            self.refuse((has_zone != bool(self._zones)) & ~self.missing, reason)
        if kind == "days":
            return np.asarray((instants.to_numpy() - np.datetime64(0, "us")) / _ONE_DAY)
        if self._zones:
            utc = instants.tz_localize("UTC")
            clocks = [utc.tz_convert(zone).tz_localize(None) for zone in self._zones]
            if len(clocks) > 1:  # Offsets do not tell on which dates the clocks change.
                reason = f"in fit its time zone had the offsets {' and '.join(self._zones)}"
                self.refuse((local != clocks[0]) & (local != clocks[1]) & ~self.missing, reason)
            local = clocks[0] if len(clocks) == 1 else local
        return np.asarray(getattr(local, "day_of_week" if kind == "weekday" else kind), np.float64)

    def ranks(self, order: Sequence[str]) -> NDArray[np.float64]:
        """Return each row's position in `order`, with NaN where it has none."""
        codes, texts = self.levels
        rank_of = {x: rank for rank, level in enumerate(order) for x in (_narrowed(level), level)}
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
        """Where the value is None, NaN, NaT, NA, blank text or one of the codes."""
        if self.series.dtype.kind in "biuf" or self._codes:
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
            narrow = getattr(series.dtype, "categories", series).dtype == np.float32
            values = list(np.asarray(uniques, np.float32)) if narrow else uniques.tolist()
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
        if series.dtype.kind == "m":
            ticks = series.fillna(pd.Timedelta(0)).to_numpy(
                getattr(series.dtype, "numpy_dtype", None)
            )
            coarse = ticks.astype("m8[us]")  # Apart, so that every resolution gives the same float.
            return np.where(series.isna(), np.nan, coarse / _ONE_DAY + (ticks - coarse) / _ONE_DAY)
        if series.dtype.kind not in "biuf":
            values = self._convert_cells(parse_number, "this column holds numbers")
        elif isinstance(series.dtype, np.dtype):
            values = np.ascontiguousarray(series.to_numpy(), dtype=np.float64)
        else:
            values = np.asarray(series.astype("Float64").to_numpy(np.float64, na_value=np.nan))
        for code in self._codes:  # The tolerance is that of a float32.
            values = np.where(np.isclose(values, code, rtol=1e-7, atol=0), np.nan, values)
        return values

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
    def _dates(self) -> tuple[pd.DatetimeIndex, pd.DatetimeIndex, Any]:
        """The instants in UTC, the times that a local clock showed, and which have a zone."""
        series = self.series
        if isinstance(series.dtype, pd.PeriodDtype):
            series = series.dt.to_timestamp()
        if series.dtype.kind == "M" and not isinstance(series.dtype, pd.ArrowDtype):
            dates = pd.DatetimeIndex(series).as_unit("us")
            has_zone = dates.tz is not None
            return dates.tz_convert(None) if has_zone else dates, dates.tz_localize(None), has_zone
        codes, values = self.cells
        wrong = [not isinstance(value, datetime.date | np.datetime64) for value in values]
        self.refuse(np.array([*wrong, False])[codes], "this column holds dates")
        stamps = [pd.Timestamp(value) for value in values]
        pairs = [(one.to_datetime64(), one.tz_localize(None).to_datetime64()) for one in stamps]
        instants, local = np.array([*pairs, ("NaT", "NaT")], "M8[us]")[codes].T
        zoned = np.array([*(one.tz is not None for one in stamps), False])[codes]
        return pd.DatetimeIndex(instants), pd.DatetimeIndex(local), zoned


def _narrowed(level: Any) -> Any:
    """Spell a level as a float32, if a fit saw one that had been widened: 0.10000000149011612."""
    number = parse_number(level) if len(level) > 12 and "." in level else None
    is_widened = number is not None and abs(number) < 1e38 and float(np.float32(number)) == number
    return level_text(np.float32(number)) if is_widened else level


def _is_blank(value: Any) -> bool:
    if isinstance(value, str):
        return value.strip() in _BLANK_TEXTS
    return isinstance(value, decimal.Decimal) and value.is_nan()
