"""The deviance of a share, with the logit link. Its dispersion is estimated."""

from dataclasses import dataclass

import numpy as np
from scipy.special import expit, logit, xlogy

from .base import Array, Loss

#: A share is held this far from 0 and 1, where its log odds would be infinite.
_LEAST_SHARE = 1e-15


@dataclass(frozen=True)
class Binomial(Loss):
    """The binomial deviance with the logit link, for shares. They may be overdispersed.

    A share of several trials has their number as its weight, which ``trials=`` sees to.
    """

    name = "binomial deviance"
    domain = "a share from 0 to 1 (for successes, name the column of their trials)"

    def in_domain(self, y: Array) -> Array:  # noqa: D102
        return np.asarray((y >= 0) & (y <= 1))

    def link(self, mean: Array) -> Array:  # noqa: D102
        return np.asarray(logit(np.clip(mean, _LEAST_SHARE, 1 - _LEAST_SHARE)))

    def inverse_link(self, scores: Array) -> Array:  # noqa: D102
        return np.asarray(expit(scores))

    def value(self, target: Array, scores: Array) -> Array:  # noqa: D102
        y, score = target[0], scores[0]
        saturated = xlogy(y, y) + xlogy(1 - y, 1 - y)
        return np.asarray(2 * np.maximum(np.logaddexp(0, score) - y * score + saturated, 0))

    def gradient(self, target: Array, scores: Array) -> Array:  # noqa: D102
        return np.asarray(expit(scores) - target)

    def curvature(self, target: Array, scores: Array) -> Array:  # noqa: D102
        return np.asarray(np.maximum(expit(scores) * expit(-scores), 1e-300))
