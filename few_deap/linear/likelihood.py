"""A loss, bound to a target and its weights."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..gp.operators import Array
from ..losses import Logistic, Loss, SquaredError

#: A loss below this share of the intercept's is rounding error, and counts as exact.
EXACT = 1e-12


@dataclass(frozen=True)
class Likelihood:
    """What a linear model is fitted to. Arrays of scores have the shape (outputs, rows)."""

    loss: Loss
    target: Array
    #: Scaled to add up to the effective number of rows, so that their unit does not matter.
    weights: Array

    @classmethod
    def of(cls, target: Array, n_classes: int, weights: Array | None) -> "Likelihood":
        """Wrap classes coded 0..k-1 or, if ``n_classes`` is 0, standardised numbers."""
        if weights is None:
            weights = np.ones(len(target))
        else:
            weights = weights / weights.max()
            weights = weights * (weights.sum() / (weights @ weights))
        loss = Logistic(n_classes) if n_classes else SquaredError()
        return cls(loss, loss.encode(target), weights)

    def __getitem__(self, rows: Any) -> "Likelihood":
        return Likelihood(self.loss, self.target[:, rows], self.weights[rows])

    @cached_property
    def n_rows(self) -> float:
        """The effective number of rows."""
        return float(self.weights.sum())

    @property
    def overlap(self) -> float:
        """The share of the outputs that is free: class probabilities add up to one."""
        return self.freedom / len(self.target)

    @property
    def freedom(self) -> int:
        """The free parameters that one more column brings."""
        return max(len(self.target) - 1, 1)

    @cached_property
    def intercept(self) -> Array:
        """The scores of a model with no columns, or nearly."""
        # Half a row of each class keeps the odds of an absent class finite.
        prior = 0.0 if self.loss.has_dispersion else 0.5
        mean = (self.target @ self.weights + prior) / (self.n_rows + 2 * prior)
        return self.loss.link(mean[:, None])[:, 0]

    @cached_property
    def null_loss(self) -> float:
        """The total loss of the intercept."""
        scores = np.broadcast_to(self.intercept[:, None], self.target.shape)
        return self.total(scores) or 1e-300

    def losses(self, scores: Array) -> Array:
        """Give each row's loss."""
        return self.loss.value(self.target, scores)

    def total(self, scores: Array) -> float:
        """Give the weighted sum of the losses."""
        return float(self.losses(scores) @ self.weights)

    def residual(self, scores: Array) -> Array:
        """Give the weighted direction in which each score should move."""
        return np.asarray(self.loss.gradient(self.target, scores) * -self.weights)

    def curvature(self, scores: Array) -> Array:
        """Give each row's weight in each output's own block of the Hessian."""
        curvature: Array = self.loss.curvature(self.target, scores) * self.weights
        if len(scores) > 1:
            # Most rows say nothing about most classes, and zeros are skipped.
            curvature[curvature < 0.01 * curvature.mean(axis=1, keepdims=True)] = 0.0
        return curvature

    def deviance(self, total: Any) -> Any:
        """Put a total loss on the scale where one useless parameter gains 1 on average."""
        if not self.loss.has_dispersion:
            return total
        return self.n_rows * np.log(np.maximum(total, 0) / self.null_loss + EXACT)
