"""A survival target: for each row, whether the event was seen, and when it left the study."""

from typing import Any

import numpy as np
import pandas as pd

from .checks import MIN_ROWS, Array

_DTYPE = np.dtype([("event", bool), ("time", np.float64)])


def survival_target(event: Any, time: Any) -> Array:
    """Join the two columns."""
    y = np.empty(len(time), dtype=_DTYPE)
    y["event"], y["time"] = event, time
    return y


def check_survival(y: Any, n_rows: int, least_events: int = 2) -> Array:
    """Return a structured array or a DataFrame of (event, time) with those two fields."""
    if getattr(getattr(y, "dtype", None), "names", None) and y.ndim == 1:
        y = pd.DataFrame(y)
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
    if time.dtype.kind not in "iuf":
        raise ValueError(f"The time {time.name!r} must hold numbers, such as days from the start.")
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
