"""Building blocks that dimensional analysis suggests (Buckingham, 1914)."""

import itertools
import random
from collections.abc import Iterator, Sequence
from functools import lru_cache

import numpy as np

from ...gp.expr import Expr
from ...gp.operators import Array
from ..rival import Rival
from ..units import Dimensions, dimensions_of
from .base import Emitter

_MOST_COLUMNS, _MOST_FACTORS = 9, 6
_POWERS = (1, -1, 2, -2, 3, -3, 4, -4)
#: The most that a monomial's exponents may exceed 1 by, in all.
_MOST_EXCESS = 7
_GROUPS, _LIKE_TARGET = 60, 30
#: Few monomials have the right dimension, so one of them is a far smaller choice.
_DISCOUNT = 0.45
#: What a bank's entry costs on top if it needs a constant with a dimension.
_ABSORBING = 0.5


class DimensionlessGroups(Emitter):
    """Propose dimensionless products of powers, and those with the dimension of the target.

    It also proposes each group's logarithm, and the simplest products of the two kinds. Without
    ``units`` it proposes nothing.
    """

    rivals = ("best",)

    def __call__(self, rival: Rival, parents: Sequence[Expr], rng: random.Random) -> Iterator[Expr]:  # noqa: D102
        space = rival.space
        if (units := space.task.units) is None or rival.is_exact:
            return
        stated = [one for one in rival.leader.numeric_columns if one.column.name in units.columns]
        columns = sorted(stated[:_MOST_COLUMNS], key=lambda one: one.index)
        if (dimensions := dimensions_of(columns, space)) is None:
            return

        def written(exponents: Array) -> list[Expr]:
            powers = (dict(zip(columns, map(float, row), strict=True)) for row in exponents)
            return [space.simplifier.product_of(1.0, one) for one in powers]

        groups, like_target = map(written, _monomials(dimensions))
        yield from (*groups, *like_target, *(one.apply("log") for one in groups[:10]))
        yield from (one * group for one in like_target[:4] for group in groups[:10])


@lru_cache(maxsize=32)
def _monomials(dimensions: Dimensions) -> tuple[Array, Array]:
    """Give the exponents of the simplest groups, and of the monomials that are like the target."""
    table = _as_array(dimensions)[:, :-1]
    known = [at for at, one in enumerate(dimensions[:-1]) if one is not None]
    goals = [0.0] if dimensions[-1] is None else [0.0, table[-1]]
    found = [[np.zeros((0, len(table) - 1), dtype=np.int8)] for _ in range(2)]
    for degree in range(1, min(len(known), _MOST_FACTORS) + 1):
        patterns = _patterns(degree)
        for positions in map(list, itertools.combinations(known, degree)):
            own = patterns @ table[positions]
            for blocks, goal in zip(found, goals, strict=False):
                hits = patterns[np.abs(own - goal).sum(axis=1) < 1e-9]
                blocks.append(np.zeros((len(hits), len(table) - 1), dtype=np.int8))
                blocks[-1][:, positions] = hits
    groups, like_target = (
        rows[np.argsort(_costs(rows), kind="stable")] for rows in map(np.concatenate, found)
    )
    return groups[:_GROUPS], like_target[:_LIKE_TARGET]


@lru_cache(maxsize=_MOST_FACTORS)
def _patterns(degree: int) -> Array:
    patterns = np.array(_POWERS, dtype=np.int8)[np.indices([len(_POWERS)] * degree, np.int8)]
    patterns = patterns.reshape(degree, -1).T
    excess = (np.abs(patterns) - 1).sum(axis=1)
    return np.asarray(patterns[excess <= (_MOST_EXCESS if degree < _MOST_FACTORS else 4)])


def _costs(exponents: Array) -> Array:
    """Price monomials as a bank does."""
    costs = 0.4 * (exponents != 0) + 0.6 * np.abs(exponents) + 0.05 * (exponents < 0)
    return np.asarray(costs.sum(axis=1))


def _as_array(dimensions: Dimensions) -> Array:
    width = len(next(one for one in dimensions if one is not None))
    return np.array([[np.nan] * width if one is None else one for one in dimensions])


class BankUnits:
    """Follows the dimensions of a bank's entries, so that its room goes to the sound ones.

    It is made from the usual monomials, to which it adds the groups and those like the target.
    """

    def __init__(self, dimensions: Dimensions, exponents: Array, costs: Array) -> None:
        special = np.concatenate(_monomials(dimensions))
        exponents = np.concatenate([special, exponents])
        costs = np.r_[np.maximum(_DISCOUNT * _costs(special), 0.9), costs]
        first = np.sort(np.unique(exponents, axis=0, return_index=True)[1])
        kept = first[np.argsort(costs[first], kind="stable")]
        self.exponents, self.costs = exponents[kept], costs[kept]
        table = _as_array(dimensions)[:-1]
        #: NaN, for a column with no unit, matches anything.
        self._entries = self.exponents @ np.nan_to_num(table)
        self._entries[self.exponents[:, np.isnan(table[:, 0])].any(axis=1)] = np.nan
        self._is_scaled = np.zeros(len(kept), dtype=bool)

    def surcharges(self, name: str, left: Array, right: Array) -> Array:
        """Give what each use of an operator costs on top: infinity where it is not sound."""
        if name in ("add", "sub"):
            return np.where(_differ(self._entries[left] - self._entries[right]), np.inf, -0.5)
        if name == "scale":
            return _ABSORBING * _differ(self._entries[left, :-1])
        if name in ("sin", "cos", "exp", "decay", "log", "tanh"):
            return np.where(_differ(self._entries[left]) & ~self._is_scaled[left], np.inf, 0.0)
        return np.zeros(len(left))

    def extend(self, name: str, left: Array, right: Array) -> None:
        """Record the entries that were kept."""
        exponents = {"sqrt": 0.5, "square": 2, "inverse": -1}
        exponents |= dict.fromkeys(("add", "sub", "mul", "scale", "shift"), 1)
        own = self._entries[left] * exponents.get(name, 0)
        own = own + self._entries[right] if name == "mul" else own
        self._entries = np.concatenate([self._entries, own])
        self._is_scaled = np.r_[self._is_scaled, np.full(len(left), name in ("scale", "shift"))]


def _differ(gaps: Array) -> Array:
    return np.asarray((np.abs(gaps) > 1e-9).any(axis=1))
