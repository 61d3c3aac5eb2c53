"""The arithmetic of those built-in operators that are not one NumPy function."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def divide(a: Array, b: Array) -> Any:
    """Divide, and give 1 where the divisor is 0."""
    quotient, zero = np.divide(a, b), np.equal(b, 0)
    return np.where(zero, 1, quotient) if zero.any() else quotient


def log(a: Array) -> Any:
    """Take the logarithm of the magnitude, and give 0 at 0."""
    zero = np.equal(a, 0)
    return np.log(np.abs(a) + zero if zero.any() else np.abs(a))


def sqrt(a: Array) -> Any:
    """Take the root of the magnitude."""
    return np.sqrt(np.abs(a))


def cube(a: Array) -> Any:
    """Multiply, which is faster than a power."""
    return np.square(a) * a


def nonzero(a: Array) -> Any:
    """Turn a number into a truth value."""
    return np.not_equal(a, 0)


def to_float(a: Array) -> Any:
    """Turn a truth value into 0 or 1."""
    return np.asarray(a, dtype=np.float64)


def log1p(a: Array) -> Any:
    """Compute ``log(1 + a)``, with the protection of :func:`log`."""
    outside = np.less_equal(a, -1)
    return np.where(outside, log(1 + a), np.log1p(a)) if outside.any() else np.log1p(a)


def power(a: Array, b: Array) -> Any:
    """Raise to a power. Where that is undefined, use the magnitude, or give 1 for a zero base."""
    defined = power_is_defined(a, b)
    if defined.all():
        return np.power(a, b)
    return np.where(defined, np.power(a, b), np.where(np.equal(a, 0), 1, np.power(np.abs(a), b)))


def power_is_defined(a: Array, b: Array) -> Any:
    """Tell where a power is a real number."""
    if np.all(positive := np.greater(a, 0)):
        return positive
    return np.where(np.equal(a, 0), np.greater_equal(b, 0), positive | (np.floor(b) == b))


def power_slopes(value: Array, a: Array, b: Array) -> tuple[Any, ...]:
    """Give the partial derivatives of a power."""
    if np.min(a) > 0:
        return b * value / a, value * np.log(a)
    return b * value / np.where(np.equal(a, 0), np.inf, a), value * log(a)


def step_slopes(_: Array, a: Array, b: Array) -> tuple[Any, ...]:
    """Give the slopes of a smoothed ``a > b``, by which its threshold can be moved."""
    gap = np.subtract(a, b)
    width = 0.2 * np.abs(gap).mean() + 1e-300
    slope = 0.25 / width * (1 - np.square(np.tanh(gap / (2 * width))))
    return slope, -slope


def reverse_step_slopes(value: Array, a: Array, b: Array) -> tuple[Any, ...]:
    """Give the slopes of a smoothed ``a < b``."""
    return step_slopes(value, a, b)[::-1]
