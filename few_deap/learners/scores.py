"""Judge predictions by a task's loss."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from ..gp.operators import Array
from ..linear.likelihood import Likelihood
from ..losses import Loss
from ..losses.choice import scores_for, shifted
from ..losses.cox import Cox


def row_losses(likelihood: Likelihood, y: Array, predicted: Array) -> Array:
    """Give each row's loss, in the units of a likelihood of ``y`` that has no offset."""
    scores = scores_for(likelihood.loss, predicted, y)
    return likelihood.losses((scores - likelihood.origin) / likelihood.scale)


def explained_loss(loss: Loss, y: Array, predicted: Array, weights: Array | None) -> float:
    """Give D²: the share of the best constant's loss that the predictions remove."""
    likelihood = Likelihood.under(loss, y, weights)
    left = float(row_losses(likelihood, y, predicted) @ likelihood.weights)
    if not np.ptp(y):
        return float(np.allclose(y, predicted))
    return 1 - left / likelihood.total(likelihood.null_scores)


def concordance(y: Array, risks: Array, weights: Array | None) -> float:
    """Give Harrell's C. An event comes before a censoring at the same time."""
    order = np.lexsort((y["event"], -y["time"]))
    y, weights = y[order], np.ones(len(y)) if weights is None else weights[order]
    ranks, events = np.unique(risks[order], return_inverse=True)[1], np.flatnonzero(y["event"])
    # An event is compared with all rows before the first event of its time.
    counts = events[(-y["time"][events]).searchsorted(-y["time"][events])]
    pairs = np.r_[0.0, weights.cumsum()][counts] @ weights[events]
    agreeing = np.zeros(len(events))
    # Each bit of a count stands for one block of those rows, which is searched by rank.
    for bit in range(len(y).bit_length()):
        keys = (np.arange(len(y)) >> bit) * len(y) + ranks
        by_key = np.argsort(keys)
        keys, sums = keys[by_key], np.r_[0.0, weights[by_key].cumsum()]
        has = np.flatnonzero((counts >> bit) & 1)
        start, own = ((counts[has] >> bit) - 1) * len(y), ranks[events[has]]
        first, below, through = (sums[keys.searchsorted(start + x)] for x in (0, own, own + 1))
        agreeing[has] += (below + through) / 2 - first
    return float(agreeing @ weights[events] / pairs) if pairs else np.nan


def loss_score(loss: Loss, y: Array, predicted: Array, weights: Array | None) -> float:
    """Give the score that goes with a loss."""
    if isinstance(loss, Cox):
        return concordance(y, predicted, weights)
    return explained_loss(loss, y, predicted, weights)


class WithOffset(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A fitted learner as a scorer must see it, on rows that have these offsets."""

    def __init__(self, learner: Any, offset: Array, link: str | None) -> None:
        self.learner, self.offset, self.link = learner, offset, link

    def predict(self, X: Array) -> Array:
        """Predict the rows."""
        return shifted(self.learner.predict(X), self.offset, self.link)
