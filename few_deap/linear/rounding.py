"""Round constants to the simplest values that a fit allows."""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from scipy.linalg import block_diag

from ..gp.operators import Array
from ..gp.simplify import count_digits, rounded

#: For a constant, the values at which a formula gets shorter, and by how many constants.
Neutral = dict[float, float]
EXPONENT: Neutral = {
    0.0: 2,
    1.0: 1.5,
    -1.0: 1.5,
    2.0: 1,
    -2.0: 1,
    0.5: 1,
    -0.5: 1,
    3.0: 0.7,
    -3.0: 0.7,
}

#: A model is taken for a law if it has few terms, and leaves a small share of the variance.
_MOST_TERMS, _MOST_LEFT = 6, 0.02
_FEW_ROWS = 100
_THIRDS = [top / 3 for top in (1, 2, 4, 5)]
_NAMED = [
    *_THIRDS,
    *(math.pi * times for times in (0.25, 0.5, 1, 2, 4)),
    *(times / math.pi for times in (0.25, 0.5, 1, 2)),
]
#: Thirds and multiples of pi. They count as simple only where two digits would not do.
_NAMED_DIGITS = dict.fromkeys(map(rounded, _NAMED), 2.2)


@lru_cache(maxsize=2**12)
def roundest(low: float, high: float) -> float:
    """Give the roundest number from ``low`` up to ``high``, which is left out."""
    if low <= 0 < high or not high - low < 1e300 or max(-low, high) > 1e300:
        return 0.0
    if not low < high:
        return low
    middle, power = (low + high) / 2, math.ceil(math.log10(max(abs(low), abs(high))))
    for exponent in range(power, max(power - 15, -300), -1):
        for step in (10.0**exponent, 10.0**exponent / 2):
            for count in (round(middle / step), math.floor(middle / step)):
                if low <= (value := rounded(count * step, 15)) < high:
                    return value
    return low


@lru_cache(maxsize=2**12)
def digits(value: float) -> float:
    """Count a constant's digits. A last 5 counts half."""
    if named := _NAMED_DIGITS.get(rounded(abs(value))):
        return named
    count = count_digits(value)
    ends_in_five = f"{abs(value):.11e}".partition("e")[0].rstrip("0").endswith("5")
    return count - 0.5 * (count > 1 and ends_in_five)


def roundings(value: float, tolerance: float, *, with_pi: bool = True) -> list[float]:
    """List simple numbers near a value, down to the digit that the tolerance makes pointless."""
    if not value or not math.isfinite(value):
        return [0.0]
    named = list(_NAMED_DIGITS)[: None if with_pi else len(_THIRDS)]
    reach = 4 * tolerance if tolerance < 0.004 * abs(value) else 0.0
    options = [math.copysign(one, value) for one in named if abs(one - abs(value)) < reach]
    for count in range(1, 13):
        options += [rounded(value, count), rounded(rounded(2 * value, count) / 2)]
        if abs(options[-2] - value) < 0.3 * tolerance:
            break
    return options


def simplest(
    values: Array,
    matrix: Array,
    neutrals: Sequence[Neutral],
    rise: Callable[[Any], Any],
    penalties: tuple[float, float],
) -> Array:
    """Round one value after another, while the rest make up for it.

    Near ``values`` the sum of squares rises by the quadratic form ``matrix``, and ``rise`` turns
    that into a deviance. ``penalties`` are those on a constant and on a digit.
    """
    values, scales = values.copy(), 1 / np.sqrt(matrix.diagonal() + 1e-200)
    covariance = np.linalg.inv(matrix * scales * scales[:, None] + 1e-11 * np.eye(len(values)))
    covariance *= scales * scales[:, None]
    steps = 10.0 ** np.arange(-22, 4)
    noise = steps[min(int((rise(steps) < 1).sum()), len(steps) - 1)] / 3
    spent, pending = 0.0, list(range(len(values)))
    on_constant, on_digit = penalties

    def choice(at: int) -> tuple[float, float]:
        """Give the cost of a value's best rounding, and that rounding."""
        variance = max(float(covariance[at, at]), 1e-300)
        near = roundings(
            values[at], (noise * variance) ** 0.5, with_pi=neutrals[at] is not EXPONENT
        )
        options = {one: digits(one) * on_digit for one in near}
        options |= {one: on_digit - saved * on_constant for one, saved in neutrals[at].items()}
        with np.errstate(over="ignore"):  # A move of a value that is pinned down costs infinity.
            moves = np.square(np.array(list(options)) - values[at]) / variance
            costs = rise(spent + moves) - rise(spent) + np.array(list(options.values()))
        return float(costs.min()), list(options)[int(costs.argmin())]

    while pending:
        # What is simplest goes first, since that pins down the others.
        (_, target), at = min((choice(at), at) for at in pending)
        pending.remove(at)
        variance = max(float(covariance[at, at]), 1e-300)
        ratios, move = covariance[at] / variance, target - values[at]
        values[pending] += ratios[pending] * move
        values[at], spent = target, spent + move**2 / variance
        covariance = covariance - np.outer(ratios, covariance[at])
    return values


def law_coefficients(
    outputs: Array, mean: Array, scale: Array, y: Array, weights: Array | None
) -> Array | None:
    """Give the simplest intercept and coefficients that a nearly exact fit allows, or else None.

    ``outputs`` are standardised, by ``mean`` and ``scale``. The result is on their first scale.
    """
    shares = np.full(len(y), 1 / len(y)) if weights is None else weights / weights.sum()
    n_rows, centre = 1 / float(shares @ shares), float(shares @ y)
    spread = math.sqrt(shares @ np.square(y - centre))
    if outputs.shape[1] > min(_MOST_TERMS, n_rows / 4) or not spread:
        return None
    target, weighted = (y - centre) / spread, outputs * shares[:, None]
    gram = weighted.T @ outputs
    slopes, _, rank, _ = np.linalg.lstsq(gram, weighted.T @ target, rcond=1e-10)
    left = float(shares @ np.square(target - outputs @ slopes))
    if left > _MOST_LEFT or rank < len(slopes):
        return None
    coef = slopes * spread / scale
    # Maps changes in the intercept and coefficients to changes in their standardised forms.
    change = np.diag(np.r_[1, scale]) / spread
    change[0, 1:] = mean / spread
    matrix = change.T @ block_diag(1, gram) @ change

    def rise(extra: Any) -> Any:
        return n_rows * np.log1p(extra / (left + 1e-20))

    values = np.r_[centre - coef @ mean, coef]
    neutrals = [{0.0: 1.0}, *[{1.0: 0.5, -1.0: 0.5}] * len(coef)]
    # On few rows a move of two standard errors would add much to the error of a prediction.
    share = min(n_rows / _FEW_ROWS, 1.0)
    simple = simplest(values, matrix, neutrals, rise, (9.0 * share, 4.6 * share))
    moved = simple - values
    # Features far from zero leave too few digits for the intercept.
    return simple if rise(moved @ matrix @ moved) < 15 * len(values) else None
