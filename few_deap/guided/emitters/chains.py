"""Curves of one argument: one or two operators, each on a grid of locations and scales.

Decay, saturation and powers are one operator. A logistic curve is the reciprocal of an exponential,
a Gaussian peak the exponential of a square, and so on. Only the chosen few become formulas.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from ...gp.expr import Expr, call
from ...gp.operators import Array
from ..space.space import Space

#: How many times an exponential shrinks or grows by e over its argument's range.
_FOLDINGS = np.r_[-np.geomspace(0.6, 200, 9), np.geomspace(0.6, 12, 4)]
#: How far outside the range a pole lies, in ranges.
_GAPS = np.geomspace(0.003, 4, 6)
_CENTRES = np.linspace(0.03, 0.97, 15)
_EXPONENTS = np.array([-2.2, -1.3, -0.7, -0.3, 0.3, 0.6, 1.4, 2.2, 3.5, 6.0])


class _Link(NamedTuple):
    """An operator with one constant."""

    needs: str
    #: The constants to try, from the least and the greatest argument of each row.
    grid: Callable[[Array, Array], Array]
    #: They take numbers and formulas alike.
    compute: Callable[[Any, Any], Any]
    write: Callable[[Expr, float], Expr]


def _offsets(low: Array, high: Array) -> Array:
    """Shift an argument clear of zero, in the hope that it is near zero or its range."""
    return np.hstack([_GAPS * (high - low) - low, np.where(low > 0, 1e-3 * low, np.nan)])


def _steep_offsets(low: Array, high: Array) -> Array:
    """Add offsets among a positive argument's own values, which may span many decades."""
    inside = np.where(low >= 0, high * np.geomspace(1e-5, 0.3, 7), np.nan)
    return np.hstack([_offsets(low, high), inside])


_LINKS = {
    "exp": _Link(
        "exp",
        lambda low, high: _FOLDINGS / (high - low),
        lambda u, c: np.exp(c * u),
        lambda u, c: call("exp", c * u),
    ),
    "reciprocal": _Link(
        "div", _steep_offsets, lambda u, c: 1 / (u + c), lambda u, c: 1.0 / (u + c)
    ),
    "log": _Link("log", _offsets, lambda u, c: np.log(u + c), lambda u, c: call("log", u + c)),
    "square": _Link(
        "square",
        lambda low, high: low + _CENTRES * (high - low),
        lambda u, c: np.square(u - c),
        lambda u, c: call("square", u - c),
    ),
    "power": _Link(
        "pow",
        lambda low, high: np.where(low >= 0, _EXPONENTS, np.nan),
        np.power,
        lambda u, c: call("pow", u, c),
    ),
}
#: The second operator levels the first off. Any other would be hard to read.
_OUTER = ("exp", "reciprocal")


@dataclass(frozen=True)
class Chain:
    """One sequence of operators, with a row for each choice of its constants."""

    links: tuple[str, ...]
    constants: Array
    values: Array

    def formula(self, argument: Expr, row: int) -> Expr:
        """Write one row."""
        for name, constant in zip(self.links, self.constants[row].tolist(), strict=True):
            argument = _LINKS[name].write(argument, constant)
        return argument

    def extended(self, name: str) -> "Chain":
        """Apply one more operator. Rows that leave its domain or overflow are dropped."""
        link, values = _LINKS[name], self.values
        grid = link.grid(values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True))
        results = link.compute(values[:, None], grid[:, :, None]).reshape(-1, values.shape[1])
        constants = np.c_[self.constants.repeat(grid.shape[1], axis=0), grid.ravel()]
        sizes = np.abs(results).max(axis=1)
        kept = (sizes < 1e60) & (sizes > 1e-60) & np.isfinite(constants[:, -1])
        return Chain((*self.links, name), constants[kept], results[kept])


def chains_of(values: Array, space: Space) -> Iterator[Chain]:
    """List the chains of an argument that the operators in use allow."""
    names = [name for name, link in _LINKS.items() if link.needs in space.names]
    for name in names:
        inner = Chain((), np.empty((1, 0)), values[None]).extended(name)
        for outer in (None, *_OUTER) if len(inner.values) else ():
            if outer is None:
                yield inner
            elif outer in names and (name, outer) != ("reciprocal", "reciprocal") and name != "log":
                yield inner.extended(outer)
