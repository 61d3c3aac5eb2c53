"""Quantities of many columns, and windows on them."""

import random
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import Any

import numpy as np

from ...gp.expr import Expr, call
from ...gp.geometry import geometry_of
from ...gp.grammar import fits, leaves
from ...gp.interpreter import compute
from ...gp.operators import PLAIN_TYPES, Array, Operator, declared_types, is_typed
from ...gp.pset import has_operator, own_operators
from ...gp.simplify import rounded
from ...gp.trees import from_tree
from ...linear.rounding import roundest
from ..front.rival import Rival
from ..space.memo import memoised
from ..space.periods import known_waves
from ..space.ranking import by_main_effect
from ..space.space import Space
from .atoms import hinges, knots, smooth_functions
from .base import Emitter

#: Quantities are compared on so many rows, in so many bins. Windows are placed on finer ones.
_ROWS, _BINS, _FINE_BINS = 1000, 20, 200
#: The columns that an operator's arguments are drawn from, and the most quantities of vectors.
_COLUMNS, _MOST_DECLARED = 40, 2000


def wide_operators(pset: Any) -> list[Operator]:
    """List the user's operators that the screens of columns and pairs cannot fill."""
    return [one for one in own_operators(pset) if len(one.inputs) > 2 or is_typed(one)]


class Compounds(Emitter):
    """Screen the functions of ``vectors``, of ``periods``, and your operators of many arguments.

    A quantity is judged by the residual's means in its bins, so a peak shows as well as a trend.
    The best ones are proposed as they are, bent, and in their best window. An operator's arguments
    are found by climbing, from runs of neighbouring columns and from random ones.

    Parameters
    ----------
    count : int, default=4
        How many quantities to propose against each rival.
    trials : int, default=1500
        About how many choices of arguments to try against each rival, for all operators together.
    """

    rivals = ("best", "empty")

    def __init__(self, count: int = 4, trials: int = 1500) -> None:
        self.count, self.trials = count, trials

    def __call__(self, rival: Rival, parents: Sequence[Expr], rng: random.Random) -> Iterator[Expr]:  # noqa: D102
        space, score = rival.space, _Scores(rival)
        if rival.is_exact:
            return
        periods, found = space.task.periods, _declared(space)
        found = rng.sample(found, _MOST_DECLARED) if len(found) > _MOST_DECLARED else found[:]
        operators = wide_operators(space.task.pset)
        used = [part for one in parents for _, part in one.parts() if part.args and part.columns]
        for operator in operators:
            trials = self.budget(self.trials / len(operators), rng)
            starts = [one.args for one in used if one.operator is operator]
            found += _climbed(operator, starts, space, score, trials, rng)
        for quantity in sorted(dict.fromkeys(found), key=score, reverse=True)[: self.count]:
            yield quantity
            if quantity.type is float:
                yield from _windows(quantity, rival)
                yield from smooth_functions(quantity, space)
                for knot in knots(quantity, space):
                    yield from (call("gt", quantity, knot), *hinges(quantity, knot))
        yield from (wave for column in periods for wave in known_waves(column, space))
        for pair in combinations(list(periods)[:_COLUMNS], 2):
            first, second = (known_waves(one, space)[0].args[0] for one in pair)
            if periods[pair[0]] == periods[pair[1]]:
                yield from (call(name, first - second) for name in ("sin", "cos"))


@memoised
def _declared(space: Space) -> list[Expr]:
    """List the functions of vectors and periods, but for those whose name the user has taken."""
    pset = space.task.pset
    if (geometry := geometry_of(pset)) is None or not space.task.periods:
        return []
    formulas = geometry.formulas()
    return [one for one in formulas if not has_operator(pset, one.operator.function.__name__)]


def _weights(rival: Rival) -> Array:
    weights = np.zeros_like(rival.residual)
    for own, test in zip(weights, rival.tests, strict=True):
        own[test.rows] = test.weights
    return weights


def _binned(values: Array, parts: Array, count: int) -> tuple[Array, Array]:
    """Give the lower edges of equally full bins, and the sums of some arrays in each."""
    order = np.argsort(values)
    ordered = values[order]
    # Equal values stay in one bin.
    starts = np.unique(ordered.searchsorted(ordered[:: max(len(values) // count, 1)]))
    return ordered[starts], np.add.reduceat(parts[..., order], starts, axis=-1)


class _Scores:
    """How much of a rival's residual a step function of a quantity explains."""

    def __init__(self, rival: Rival) -> None:
        self._table = np.ascontiguousarray(rival.space.table[:, :_ROWS])
        self._parts = np.array([rival.residual, _weights(rival)])[..., :_ROWS]
        self.known: dict[Expr, float] = {}

    def __call__(self, quantity: Expr) -> float:
        if quantity not in self.known:
            values = compute(quantity, self._table) + np.zeros(self._table.shape[1])
            sums, weights = _binned(values, self._parts, _BINS)[1]
            self.known[quantity] = float((sums**2 / (weights + 1e-9)).sum())
        return self.known[quantity]


def _windows(quantity: Expr, rival: Rival) -> list[Expr]:
    """Find the interval in which the residual differs most, and write features around it."""
    parts = np.array([rival.residual, _weights(rival)])
    edges, totals = _binned(rival.values(quantity), parts, _FINE_BINS)
    if len(edges) < 4:
        return []
    below = totals.cumsum(axis=-1) - totals
    sums, weights = below[..., None, :] - below[..., None]
    outside = 1 - weights / totals[1].sum(axis=-1)[:, None, None]
    gains = np.triu((sums**2 / (np.abs(weights * outside) + 1e-9)).sum(axis=0), 1)
    low, high = edges[list(np.unravel_index(gains.argmax(), gains.shape))].tolist()
    middle, half = (low + high) / 2, (high - low) / 2
    if not half:
        return []
    offset = quantity - roundest(middle - half / 10, middle + half / 10)
    distance, square = call("abs", offset), call("square", offset)
    width = roundest(0.9 * half, 1.1 * half)
    # A box for sharp edges, and peaks that reach further for soft ones.
    peaks = [
        call("max", rounded((reach * half) ** power, 2) - shape, 0.0)
        for reach in (1.3, 1.7, 2.5)
        for power, shape in ((1, distance), (2, square))
    ]
    return [distance, square, call("le", distance, width), *peaks]


def _climbed(
    operator: Operator,
    starts: list[tuple[Expr, ...]],
    space: Space,
    score: _Scores,
    trials: int,
    rng: random.Random,
) -> list[Expr]:
    """Choose an operator's arguments: change one or swap two while that gains, and start again."""
    pset, kinds = space.task.pset, declared_types(operator)[:-1]
    columns = [space.columns[at] for at in sorted(by_main_effect(space)[:_COLUMNS])]
    options = [_options(kind, columns, space) for kind in kinds]
    if not all(options):
        return []
    limit, arity = len(score.known) + trials, len(kinds)

    def applied(choices: Any) -> list[Expr]:
        typed = (own for own in choices if all(map(fits, own, kinds, [pset] * arity)))
        return [call(operator, *own) for own in typed]

    # The columns of one object mostly stand side by side.
    for length in (one for one in range(2, arity + 1) if not arity % one):
        runs = [columns[at : at + length] for at in range(len(columns) - length + 1)]
        draws = range(trials // 6 * (len(runs) * length >= arity))
        starts += [sum(map(tuple, rng.choices(runs, k=arity // length)), ()) for _ in draws]
    starts += [tuple(map(rng.choice, options)) for _ in range(trials // 10)]
    found = []
    for best in sorted(dict.fromkeys(applied(starts)), key=score, reverse=True):
        last = None
        while best is not last:
            own, last = best.args, best
            changes = [(*own[:at], x, *own[at + 1 :]) for at in range(arity) for x in options[at]]
            for i, j in combinations(range(arity), 2):
                changes.append((*own[:i], own[j], *own[i + 1 : j], own[i], *own[j + 1 :]))
            best = max([best, *applied(changes)], key=score)
        found.append(best)
        if len(score.known) > limit:
            break
    return [one for one in found if one.columns]


def _options(kind: type, columns: list[Expr], space: Space) -> list[Expr]:
    """List what may fill a slot. A type of the user's has its own terminals."""
    pset = space.task.pset
    if kind in PLAIN_TYPES:
        own = [one for one in columns if fits(one, kind, pset)]
        return [one for one in own if kind is not bool or space.is_flag(one)]
    drawn = [one() if isinstance(one, type) else one for one in leaves(pset, kind)]
    return [from_tree([one], pset) for one in drawn]
