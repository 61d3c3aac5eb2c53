"""Deviances with a log link, for counts and amounts. Their dispersion is estimated."""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import xlogy

from ..options import check_real
from .base import Array, Loss

#: Past this, a power of the mean could overflow.
_MOST_SCORE = 150.0


@dataclass(frozen=True)
class Tweedie(Loss):
    """The Tweedie deviance with a log link: the variance grows as a power of the mean.

    Parameters
    ----------
    power : float, default=1.5
        From 1 (Poisson) through 2 (gamma) to 3. Below 2 the target may be zero.
    """

    power: float = 1.5

    def __post_init__(self) -> None:
        check_real("power", self.power, 1, 3)

    @property
    def name(self) -> str:  # type: ignore[override]
        """What summaries call it."""
        names = {1.0: "Poisson deviance", 2.0: "gamma deviance"}
        return names.get(self.power, f"Tweedie deviance of power {self.power:g}")

    @property
    def domain(self) -> str:  # type: ignore[override]
        """The targets that it takes, in words."""
        return "zero or more" if self.power < 2 else "above zero"

    def in_domain(self, y: Array) -> Array:  # noqa: D102
        return y >= 0 if self.power < 2 else y > 0

    def link(self, mean: Array) -> Array:  # noqa: D102
        return np.asarray(np.log(np.maximum(mean, 1e-300)))

    def inverse_link(self, scores: Array) -> Array:  # noqa: D102
        return np.asarray(np.exp(np.minimum(scores, 700.0)))

    def value(self, target: Array, scores: Array) -> Array:  # noqa: D102
        y, mean, p = target[0], _mean(scores[0]), self.power
        if p == 1:
            half = xlogy(y, y / mean) - y + mean
        elif p == 2:
            half = y / mean - 1 - np.log(y / mean)
        else:
            half = y ** (2 - p) / ((1 - p) * (2 - p)) - y * mean ** (1 - p) / (1 - p)
            half += mean ** (2 - p) / (2 - p)
        return np.asarray(2 * np.maximum(half, 0))

    def gradient(self, target: Array, scores: Array) -> Array:  # noqa: D102
        mean = _mean(scores)
        return np.asarray((mean - target) * mean ** (1 - self.power))

    def curvature(self, target: Array, scores: Array) -> Array:  # noqa: D102
        return np.asarray(_mean(scores) ** (2 - self.power))


def _mean(scores: Array) -> Array:
    return np.asarray(np.exp(np.minimum(np.maximum(scores, -_MOST_SCORE), _MOST_SCORE)))


@dataclass(frozen=True)
class Poisson(Tweedie):
    """The Poisson deviance with a log link, for counts. They may be overdispersed."""

    power: float = field(default=1.0, init=False, repr=False)


@dataclass(frozen=True)
class Gamma(Tweedie):
    """The gamma deviance with a log link, for positive amounts whose errors are relative."""

    power: float = field(default=2.0, init=False, repr=False)
