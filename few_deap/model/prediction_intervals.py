"""The interval in which a new row's target will lie."""

from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..tables.inputs import Table
from .fitted import Model
from .spread import driver_values


def noise_columns(model: Model) -> list[str]:
    """List the columns with which the noise grows. No formula need read them."""
    spread = model.chosen.spread
    return [driver.key for driver in (spread.drivers if spread else ()) if driver.kind == "column"]


def predict_interval(model: Model, table: Table, coverage: Any, *, clip: Any) -> pd.DataFrame:
    """Give each row's ``low`` and ``high``."""
    if not isinstance(coverage, Real) or not 0 < float(coverage) < 1:
        raise ValueError(f"coverage must be above 0 and below 1, such as 0.9; got {coverage!r}.")
    if (spread := model.chosen.spread) is None:
        raise ValueError(
            "This model was saved by a release that kept nothing about its residuals, so it has "
            "no prediction intervals. Fit it again."
        )
    encoder, offsets, names = model.encoder, model.target.offsets, noise_columns(model)
    trials = 1.0 if (given := offsets.trials(table, encoder)) is None else given
    wanted = [
        at
        for at, column in enumerate(encoder.columns_)
        if column.source in names and column.kind != "missing"
    ]
    columns = {encoder.columns_[at].source: x for at, x in encoder.columns(table, wanted).items()}
    predicted, features = model.predict_numbers(table, clip=clip), model.transform(table, clip)
    values = [driver_values(one, predicted, trials, features, columns) for one in spread.drivers]
    low, high = spread.bounds(predicted, spread.sizes(values), trials, float(coverage))
    if offsets.exposure is not None:  # Nothing happens in no time.
        low, high = np.where(offsets.read(table, encoder) == -np.inf, 0.0, [low, high])
    return pd.DataFrame({"low": low, "high": high}, index=getattr(table, "index", None))
