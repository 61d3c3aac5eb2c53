"""Score a model on the test rows, beside the same learner on the raw columns."""

from typing import Any

import numpy as np
import pandas as pd

from ..estimators.assessment.baseline import on_raw_columns, silent
from ..estimators.assessment.scores import answers_of, compare
from ..estimators.assessment.wording import score_text
from ..learners.constraints import unsigned
from ..tables.names import counted
from .dataset import Dataset

#: Test rows times squared coefficients. Past this, the refit can outlast the search.
_MOST_REFIT_WORK = 2e9


def held_out_scores(model: Any, train: Dataset, test: Dataset) -> pd.DataFrame:
    """Score the features and the raw columns on the test rows."""
    fitted, learner = model.model_, unsigned(model.estimator_[-1])
    raw = on_raw_columns(model, learner, train.X, train.target, train.weights, train.groups)
    own, raw = (answers_of(one, test.X, fitted.target.classes) for one in (silent(model), raw))
    units = np.arange(len(test)) if test.groups is None else test.groups
    trials = fitted.target.offsets.trials(test.X, fitted.encoder)
    y = np.asarray(test.target)
    return compare(model, (own, raw), y, test.weights, units, trials=trials)


def score_cells(scores: pd.DataFrame, n_rows: int) -> list[list[str]]:
    """Set the raw columns' scores beside the features'."""
    rows = (
        [name, score_text(row["raw"]), score_text(row["score"])] for name, row in scores.iterrows()
    )
    return [[f"Test on {counted(n_rows, 'row')}", "raw columns", "features"], *rows]


def interval_lines(scores: pd.DataFrame) -> list[str]:
    """Say how sure the features' first score is."""
    return [
        f"The 95% interval of the features' test {name} is from {score_text(low)} "
        f"to {score_text(high)}."
        for name, low, high in scores[["low", "high"]][:1].dropna().itertuples()
    ]


def confirm_on(model: Any, test: Dataset) -> tuple[pd.DataFrame | None, list[str]]:
    """Refit a linear model's coefficients on the test rows, or say why they do not allow it."""
    if not (len(test) and hasattr(model, "coef_")):
        return None, []
    if len(test) * (count := np.size(model.coef_)) ** 2 > _MOST_REFIT_WORK:
        return None, [f"Intervals for {count:,} coefficients would be slow, and are left out."]
    try:
        return silent(model).confirm(test.X, test.target, test.weights, test.groups), []
    except ValueError as error:
        return None, [f"The test rows give no intervals for the coefficients: {error}"]
