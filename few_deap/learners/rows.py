"""Fit any learner on a task's rows, which may have an offset or signed weights."""

import copy
from typing import Any

import numpy as np

from ..data.task import Rows
from ..gp.operators import Array
from .fitting import fit_clone
from .names import is_default

#: scikit-learn's support vector machines silently drop rows of negative weight. Its trees can give
#: a leaf a negative total, and with that a probability outside 0 to 1.
_UNSIGNED = ("sklearn.svm.", "sklearn.tree.", "sklearn.ensemble.")


def fit_on(learner: Any, X: Array, rows: Rows) -> Any:
    """Fit a fresh copy of a learner on the rows' features. It predicts at an offset of 0."""
    if is_default(learner):
        given = {"offset": rows.offset, "signs": rows.signs}
        options = {name: value for name, value in given.items() if value is not None}
        twin = copy.copy(learner)  # Its fit replaces all its state, and `clone` takes as long.
        return twin.fit(X, rows.y, rows.weights, reference=rows.reference, **options)
    weights = rows.weights
    if rows.signs is not None and _takes_signs(learner):
        weights = rows.signs * weights
    if rows.offset is None:
        return fit_clone(learner, X, rows.y, weights)
    if rows.link == "log":  # Rates with these weights have the deviance of the amounts.
        factors = np.exp((2 - getattr(rows.loss, "power", 1)) * rows.offset)
        weights = factors / factors.mean() * (1 if weights is None else weights)
    return fit_clone(learner, X, rows.base_y, weights)


def _takes_signs(learner: Any) -> bool:
    """Tell a learner that minimises a signed loss from one that would drop or misuse such rows."""
    parts = [learner, *learner.get_params().values()]
    return not any(type(one).__module__.startswith(_UNSIGNED) for one in parts)
