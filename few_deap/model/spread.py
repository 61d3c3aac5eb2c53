"""How far a regressor's new rows lie from their predictions. It holds no training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import boxcox, inv_boxcox, logit

from ..gp.operators import Array

KINDS = ("prediction", "magnitude", "trials", "feature", "column")


class Driver(NamedTuple):
    """Something with which the noise grows. Its value is held between ``low`` and ``high``."""

    #: One of KINDS.
    kind: str
    #: A feature's position, a column's name, or what is added to the prediction's magnitude.
    key: Any
    low: float = -np.inf
    high: float = np.inf
    #: What each unit adds to the logarithm of the noise.
    slope: float = 0.0


@dataclass(frozen=True)
class Stabiliser:
    """The transformation under which a loss expects even noise."""

    #: Of Box and Cox. None is the arcsine of a share's root.
    power: float | None = 1.0
    #: Whether the target counts, so that its bounds are whole numbers.
    counts: bool = False

    def forward(self, values: Array, trials: Any) -> Array:
        """Transform targets or predictions. Counts get Anscombe's 3/8."""
        extra = 0.375 * self.counts
        if self.power is None:
            shares = (np.clip(values, 0, trials) + extra) / (trials + 2 * extra + 1e-300)
            return np.asarray(np.sqrt(trials + extra) * np.arcsin(np.sqrt(shares)))
        if self.power == 1:
            return values
        return np.asarray(boxcox(np.maximum(values, 1e-300) + extra, self.power))

    def back(self, values: Array, trials: Any) -> Array:
        """Undo it, into the target's domain."""
        extra = 0.375 * self.counts
        if self.power is None:
            angles = (values / np.sqrt(trials + extra + 1e-300)).clip(0, np.pi / 2)
            values = (np.square(np.sin(angles)) * (trials + 2 * extra) - extra).clip(0, trials)
        elif self.power != 1:
            values = np.fmax(inv_boxcox(values, self.power) - extra, 0)
        return values.round() if self.counts else values


@dataclass(frozen=True)
class Spread:
    """A model of the size of the noise, and the distribution of residuals over that size."""

    stabiliser: Stabiliser
    drivers: Sequence[Driver]
    #: The logarithm of the noise where every driver is at its ``low``.
    intercept: float
    #: Quantiles of the scaled residuals, at evenly spaced log odds from ``-reach`` to ``reach``.
    quantiles: Array
    reach: float
    #: What the target cannot pass, such as 0 if it was never negative.
    limits: tuple[float, float]

    def sizes(self, values: Sequence[Array]) -> Any:
        """Give the size of each row's noise, from the values of the drivers."""
        parts = (
            driver.slope * (own.clip(driver.low, driver.high) - driver.low)
            for driver, own in zip(self.drivers, values, strict=True)
        )
        return np.exp(np.minimum(self.intercept + sum(parts), 700))

    def bounds(self, predicted: Array, sizes: Any, trials: Any, coverage: float) -> Array:
        """Give the lower and the upper bounds, as two rows."""
        odds, median = logit((1 + coverage) / 2), np.median(self.quantiles)
        places = np.linspace(-self.reach, self.reach, len(self.quantiles))
        ends = np.interp([-odds, odds], places, self.quantiles)
        # Past the largest residual the tails are taken to be exponential.
        ends = median + (ends - median) * max(odds / self.reach, 1)
        moved = self.stabiliser.forward(predicted, trials) + ends[:, None] * sizes
        return self.stabiliser.back(moved, trials).clip(*self.limits)


def driver_values(
    driver: Driver, predicted: Array, trials: Any, features: Array, columns: Any
) -> Array:
    """Read a driver. ``columns`` holds numeric columns by name."""
    if driver.kind == "magnitude":
        return np.asarray(np.log(np.abs(predicted) + driver.key))
    if driver.kind == "trials":
        return np.asarray(np.log(trials + 0 * predicted + 1e-300))
    if driver.kind == "feature":
        return features[:, driver.key]
    return predicted if driver.kind == "prediction" else np.asarray(columns[driver.key])
