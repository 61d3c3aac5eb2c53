"""A survival target: for each row, whether the event was seen, and when it left the study."""

from typing import Any

import numpy as np
import pandas as pd

from .checks import MIN_ROWS, Array, in_days, is_duration

_DTYPE = np.dtype([("event", bool), ("time", np.float64)])


def survival_target(event: Any, time: Any) -> Array:
    """Join the two columns."""
    y = np.empty(len(time), dtype=_DTYPE)
    y["event"], y["time"] = event, time
    return y


def as_frame(y: Any) -> Any:
    """Return a structured array, or a table of polars or Arrow, as a DataFrame."""
    if getattr(getattr(y, "dtype", None), "names", None) and y.ndim == 1:
        return pd.DataFrame(y)
    if hasattr(type(y), "get_columns"):
        return pd.DataFrame(y.to_dict(as_series=False))
    if hasattr(type(y), "to_pydict"):
        return y.to_pandas()
    return y


def has_durations(y: Any) -> bool:
    """Tell whether a target of any task is, or has, a column of durations."""
    if isinstance(frame := as_frame(y), pd.DataFrame):
        return any(is_duration(column) for _, column in frame.items())
    return is_duration(y)


def check_survival(y: Any, n_rows: int, least_events: int = 2) -> Array:
    """Return a structured array or a table of (event, time) with those two fields."""
    y = as_frame(y)
    if not isinstance(y, pd.DataFrame) or y.shape[1] != 2:
        raise ValueError(
            "For survival, y must be a structured array or a DataFrame of two fields, the event "
            "and then the time, such as np.rec.fromarrays([event, time], names='event,time')."
        )
    if len(y) != n_rows:
        raise ValueError(f"y must have a value for each of the {n_rows} rows of X; got {len(y)}.")
    if least_events and n_rows < MIN_ROWS:
        raise ValueError(f"X has {n_rows} sample(s); FEW needs at least {MIN_ROWS} rows.")
    event, time = y.iloc[:, 0], y.iloc[:, 1]
    if time.dtype.kind == "b" and event.dtype.kind != "b":
        event, time = time, event
    if (time := in_days(time)).dtype.kind not in "iuf":
        raise ValueError(f"The time {time.name!r} must hold numbers or durations.")
    times = time.to_numpy(np.float64, na_value=np.nan)
    for column, wrong, rule in (
        (event, ~event.astype(object).isin([0, 1]), "The event, which comes first, must be 0 or 1"),
        (time, ~np.isfinite(times) | (times < 0), "The time must be finite, and zero or more"),
    ):
        if (rows := np.flatnonzero(wrong)).size:
            raise ValueError(
                f"{rule}, but {column.name!r} has {column.iloc[rows[0]]} in row {y.index[rows[0]]}."
            )
    target = survival_target(event.to_numpy(bool), times)
    if (count := target["event"].sum()) < least_events:
        raise ValueError(f"{event.name!r} marks {count} event(s); {least_events} are the fewest.")
    return target
