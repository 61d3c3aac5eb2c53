"""Losses that grow only in proportion to a large residual.

Their second derivative is zero on most rows, so each gives every row the mean curvature. That is
the expected information, under which the score test and leave-one-out keep their usual meaning.
"""

from dataclasses import dataclass, field

import numpy as np
from scipy.special import ndtr

from ..options import check_real
from .base import Array, Loss

#: The target is standardised, so a scale of the residuals below this is rounding error.
_LEAST_SCALE = 1e-14


def trimmed_mean(sizes: Array) -> float:
    """Average all but the largest tenth."""
    count = len(sizes) - len(sizes) // 10
    return float(np.partition(sizes, count - 1)[:count].mean())


class RobustLoss(Loss):
    """A loss of the residual that doubles when all residuals do."""


@dataclass(frozen=True)
class Quantile(RobustLoss):
    """Twice the pinball loss, whose best prediction is a quantile of the target.

    Parameters
    ----------
    quantile : float, default=0.5
        The share of the rows that lie below their prediction, between 0 and 1.
    """

    quantile: float = 0.5

    def __post_init__(self) -> None:
        check_real("quantile", self.quantile, 0, 1)
        if self.quantile in (0, 1):
            raise ValueError(f"quantile must be above 0 and below 1; got {self.quantile!r}.")

    @property
    def name(self) -> str:  # type: ignore[override]
        """What summaries call it."""
        return "absolute error" if self.quantile == 0.5 else f"{self.quantile:g} quantile loss"

    def value(self, target: Array, scores: Array) -> Array:  # noqa: D102
        residual = target[0] - scores[0]
        return np.asarray(2 * residual * (self.quantile - (residual < 0)))

    def gradient(self, target: Array, scores: Array) -> Array:  # noqa: D102
        excess = scores - target
        # A kink this slightly rounded lets the steps settle, and hardly moves the minimum.
        return np.asarray(ndtr(excess / (_bandwidth(excess[0]) / 4)) - self.quantile)

    def curvature(self, target: Array, scores: Array) -> Array:  # noqa: D102
        residual = target[0] - scores[0]
        width = _bandwidth(residual)
        kernel = np.exp(-np.square((residual / width).clip(-30, 30)) / 2)
        density = (kernel.sum() + 0.5) / (len(residual) * width * np.sqrt(2 * np.pi))
        return np.full(scores.shape, density)


def _bandwidth(residual: Array) -> float:
    """Give the width of a kernel that estimates the residuals' density at zero (Powell, 1991)."""
    sizes = np.abs(residual)
    scale = max(trimmed_mean(sizes), 1e-6 * float(sizes.mean()), _LEAST_SCALE)
    return float(1.5 * scale * len(residual) ** (-1 / 3))


@dataclass(frozen=True)
class AbsoluteError(Quantile):
    """The absolute error, whose best prediction is the median."""

    quantile: float = field(default=0.5, init=False, repr=False)


@dataclass(frozen=True)
class Huber(RobustLoss):
    """Huber's loss with a fitted scale, as in scikit-learn's ``HuberRegressor``.

    Parameters
    ----------
    epsilon : float, default=1.35
        A residual of more than this many scales counts in proportion, and not squared. At least 1.
    """

    epsilon: float = 1.35
    name = "Huber loss"

    def __post_init__(self) -> None:
        check_real("epsilon", self.epsilon, 1, 1e6)

    def _scaled(self, target: Array, scores: Array) -> tuple[Array, float]:
        """Divide the residuals by the scale at which their clipped squares average 1."""
        residual = target - scores
        squares, bound = np.sort(np.square(residual[0])), self.epsilon**2
        room = len(squares) - bound * np.arange(len(squares))[::-1]
        sums = np.cumsum(squares)
        inside = np.flatnonzero((room > 0) & (squares * room <= bound * sums))
        variance = sums[inside[-1]] / room[inside[-1]] if len(inside) else 0.0
        sizes = np.abs(residual[0])
        # Where half of the residuals are tied at zero, the scale would vanish.
        floor = max(0.05 * trimmed_mean(sizes), 1e-6 * float(sizes.mean()), _LEAST_SCALE)
        scale = max(float(np.sqrt(variance)), floor)
        return residual / scale, scale

    def value(self, target: Array, scores: Array) -> Array:  # noqa: D102
        (scaled,), scale = self._scaled(target, scores)
        clipped = scaled.clip(-self.epsilon, self.epsilon)
        return np.asarray(scale * (1 + clipped * (2 * scaled - clipped)))

    def gradient(self, target: Array, scores: Array) -> Array:  # noqa: D102
        return np.asarray(-self._scaled(target, scores)[0].clip(-self.epsilon, self.epsilon))

    def curvature(self, target: Array, scores: Array) -> Array:  # noqa: D102
        scaled, scale = self._scaled(target, scores)
        inside = max(float(np.mean(np.abs(scaled) <= self.epsilon)), 0.05)
        return np.full(scores.shape, inside / scale)
