"""Fit any learner on a task's rows, which may have an offset."""

from typing import Any

import numpy as np
from sklearn.base import clone

from ..data.task import Rows
from ..gp.operators import Array
from .fitting import fit_clone
from .names import is_default


def fit_on(learner: Any, X: Array, rows: Rows) -> Any:
    """Fit a fresh copy of a learner on the rows' features. It predicts at an offset of 0."""
    if is_default(learner):
        offset = {} if rows.offset is None else {"offset": rows.offset}
        return clone(learner).fit(X, rows.y, rows.weights, reference=rows.reference, **offset)
    if rows.offset is None:
        return fit_clone(learner, X, rows.y, rows.weights)
    weights = rows.weights
    if rows.link == "log":  # Rates with these weights have the deviance of the amounts.
        factors = np.exp((2 - getattr(rows.loss, "power", 1)) * rows.offset)
        weights = factors / factors.mean() * (1 if weights is None else weights)
    return fit_clone(learner, X, rows.base_y, weights)
