"""Judge predictions by a task's loss."""

from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from ..gp.operators import Array
from ..linear.likelihood import Likelihood
from ..losses import Loss
from ..losses.choice import scores_for, shifted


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


class WithOffset(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """A fitted learner as a scorer must see it, on rows that have these offsets."""

    def __init__(self, learner: Any, offset: Array, link: str | None) -> None:
        self.learner, self.offset, self.link = learner, offset, link

    def predict(self, X: Array) -> Array:
        """Predict the rows."""
        return shifted(self.learner.predict(X), self.offset, self.link)
