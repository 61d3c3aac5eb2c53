"""Projection pursuit: a function of a short weighted sum of many items."""

import math
import random
from collections.abc import Iterator, Sequence

import numpy as np

from ...data.scaling import standard_rows
from ...gp.expr import Expr, call
from ...gp.operators import Array
from ...gp.simplify import sum_of
from ..constants.tuning import FIT_ROWS, tuned
from ..front.rival import Rival
from ..space.memo import memoised
from ..space.ranking import by_main_effect
from ..space.space import Space
from .atoms import atoms_of, centred, level_tests, matched, positive_columns
from .base import Emitter

_ROWS, _MOST_ITEMS, _STARTS = 1500, 60, 3
#: A shorter sum is a pair. A longer one, or one with larger weights, cannot be read.
_SHORTEST, _LONGEST, _MOST_WEIGHT = 3, 9, 3


class Directions(Emitter):
    """Find a sum with small whole weights along which the target bends, and apply functions to it.

    The items are columns, tests of their levels, or their logs, whose sum is a product of powers.
    No two of them need interact enough to stand out. The search starts from a regression's slopes
    and from the principal Hessian directions (Li, 1992), and then changes one weight at a time.
    """

    rivals, tunes = ("best",), True

    def __call__(self, rival: Rival, parents: Sequence[Expr], rng: random.Random) -> Iterator[Expr]:  # noqa: D102
        space = rival.space
        for total in () if rival.is_exact else _sums(space):
            # The function takes the place of what the model has of these columns.
            own = [one for one in rival.members if set(one.columns) <= set(total.columns)]
            forms = [*atoms_of(total, space), call("abs", centred(total, space))]
            forms = [one for one in forms if one is not total]
            costs, outputs = rival.costs(forms), space.outputs(forms)
            for against in (rival, rival.without(own)):
                ranked = np.argsort(costs - against.screen(outputs)[:, 0], kind="stable")
                yield from (forms[at] for at in ranked[:2])
                if not space.levels(total) and rng.random() < self.effort:
                    yield tuned(forms[ranked[0]], against.narrowed(FIT_ROWS, rng))


@memoised
def _sums(space: Space) -> list[Expr]:
    leading = [space.columns[at] for at in by_main_effect(space)[:_MOST_ITEMS]]
    numeric = [one for one in leading if one.type is float]
    tests = [
        test
        for one in leading
        for test in ([one] if space.levels(one) == [0, 1] else level_tests(one, space))[
            : 1 if space.is_flag(one) else None
        ]
    ]
    bases = [tests, [matched(one, numeric[0], space) for one in numeric]]
    bases.append([call("log", one) for one in positive_columns(space)])
    targets = standard_rows(space.likelihood.residual(space.likelihood.null_scores)[:, :_ROWS])
    found = []
    for basis in dict.fromkeys(tuple(one[: min(_MOST_ITEMS, space.n_rows // 5)]) for one in bases):
        if len(basis) < _SHORTEST:
            continue
        values = np.array([space.values(one)[:_ROWS] for one in basis])
        values -= values.mean(axis=1, keepdims=True)
        values /= values.std() or 1.0
        most = 1 if space.is_flag(basis[0]) else _MOST_WEIGHT  # Tests are only counted.
        for weights in _best_weights(np.nan_to_num(values).astype(np.float32), targets, most):
            found.append(_written(basis, weights, space))
    return list(dict.fromkeys(found))


def _written(basis: Sequence[Expr], weights: Array, space: Space) -> Expr:
    weights = weights * math.copysign(1, weights.sum())
    chosen = {one: float(weight) for one, weight in zip(basis, weights, strict=True) if weight}
    if basis[0].name == "log":
        return space.simplifier.product_of(1.0, {one.args[0]: w for one, w in chosen.items()})
    return space.simplifier.simplified(sum_of(chosen))


def _best_weights(values: Array, targets: Array, most: int) -> list[Array]:
    """Weight centred items, so that their sum's square and cube explain what no plane does."""
    slopes = np.linalg.lstsq(values.T, targets.T, rcond=1e-4)[0].T
    residuals = standard_rows(targets - slopes @ values).astype(np.float32)
    unit = standard_rows(values.copy())
    hessians = np.array([(unit * one) @ unit.T for one in residuals]) * (1 - np.eye(len(unit)))
    output = np.square(hessians).sum(axis=(1, 2)).argmax()
    curvatures, axes = np.linalg.eigh(hessians[output])
    starts = [
        np.sign(axis) * (np.abs(axis) >= np.sort(np.abs(axis))[-_SHORTEST])
        for axis in axes.T[np.argsort(-np.abs(curvatures))[:_STARTS]]
    ]
    steepest = np.abs(slopes[output]).max() + 1e-30
    rounded = [np.round(top * slopes[output] / steepest) for top in range(1, most + 1)]
    rounded = [one for one in rounded if 1 < np.count_nonzero(one) <= _LONGEST]
    climbs = [_climb(start, values, residuals[output], most) for start in [*starts, *rounded]]
    score, weights = max(climbs, key=lambda climb: climb[0])
    # Across a sharp edge, a plane points more surely than a cubic does.
    return [weights, *rounded] if score > 0 else []


def _climb(weights: Array, values: Array, residual: Array, most: int) -> tuple[float, Array]:
    """Change one weight at a time while the score rises.

    Each unit of weight pays for its choice: half on the way, since a part of a sum shows weakly.
    """
    n_items, n_rows = values.shape
    steps = np.vstack([np.zeros(n_items), np.eye(n_items), -np.eye(n_items)], dtype=np.float32)
    moves, cost, best = steps @ values, 2 * math.log(2 * n_items), -math.inf
    while True:
        neighbours = weights + steps
        sums = standard_rows(weights.astype(np.float32) @ values + moves).clip(-3, 3)
        squares = np.square(sums)
        cubes = sums * (squares - np.square(squares).mean(axis=1, keepdims=True))
        bend, step = (np.square(standard_rows(one) @ residual) / n_rows for one in (squares, cubes))
        gains = bend + np.maximum(step - cost, 0)
        scores = gains - cost * np.abs(neighbours).sum(axis=1) / 2
        sizes = np.count_nonzero(neighbours, axis=1)
        scores[
            (np.abs(neighbours).max(axis=1) > most) | (sizes > _LONGEST) | (sizes < _SHORTEST)
        ] = -np.inf
        if not scores.max() > best + 1e-3:
            return best - cost * np.abs(weights).sum() / 2, weights
        best, weights = float(scores.max()), neighbours[scores.argmax()]
