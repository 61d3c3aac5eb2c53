"""The target of a linear model, and the loss of its scores."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from ..gp.operators import Array


@dataclass(frozen=True)
class Likelihood:
    """Squared error or logistic loss. Arrays of scores have the shape (outputs, rows).

    Regression and two classes have one output, and more classes have one each.
    """

    target: Array
    #: Scaled to add up to the effective number of rows, so that their unit does not matter.
    weights: Array
    classification: bool

    @classmethod
    def of(cls, target: Array, n_classes: int, weights: Array | None) -> "Likelihood":
        """Wrap classes coded 0..k-1 or, if ``n_classes`` is 0, standardised numbers."""
        if weights is None:
            weights = np.ones(len(target))
        else:
            weights = weights / weights.max()
            weights = weights * (weights.sum() / (weights @ weights))
        if n_classes > 2:
            target = np.arange(n_classes)[:, None] == target
        return cls(np.atleast_2d(target).astype(np.float64), weights, n_classes > 0)

    @property
    def overlap(self) -> float:
        """The share of the outputs that is free: class probabilities add up to one."""
        n_outputs = len(self.target)
        return 1.0 if n_outputs == 1 else 1 - 1 / n_outputs

    @property
    def freedom(self) -> int:
        """The free parameters that one more column brings."""
        return max(len(self.target) - 1, 1)

    def mean(self, scores: Array) -> Array:
        """Turn scores into predictions or probabilities."""
        return probabilities(scores) if self.classification else scores

    def curvature(self, mean: Array) -> Array:
        """Give each row's weight in each output's own block of the Hessian."""
        if not self.classification:
            return self.weights[None]
        curvature: Array = mean * (1 - mean) * self.weights
        if len(mean) > 1:
            # Most rows say nothing about most classes, and zeros are skipped.
            curvature[curvature < 0.01 * curvature.mean(axis=1, keepdims=True)] = 0.0
        return curvature

    def losses(self, scores: Array) -> Array:
        """Give each row's squared error, or twice its log loss."""
        if not self.classification:
            losses = np.square(self.target[0] - scores[0])
        elif len(scores) == 1:
            margin = scores[0] * (1 - 2 * self.target[0])
            losses = 2 * (np.maximum(margin, 0) + np.log1p(np.exp(-np.abs(margin))))
        else:
            shifted = scores - scores.max(axis=0)
            own = np.einsum("kn,kn->n", shifted, self.target)
            losses = 2 * (np.log(np.exp(shifted).sum(axis=0)) - own)
        return np.asarray(losses)


def probabilities(scores: Array) -> Array:
    """Apply the logistic function to one output, or softmax to several."""
    if len(scores) == 1:
        return np.asarray(expit(scores))
    odds: Array = np.exp(scores - scores.max(axis=0))
    odds /= odds.sum(axis=0)
    return odds
