"""Counts of tests and sums of grades, for a target that peaks or dips in their middle."""

import math
import random
from collections.abc import Iterator, Sequence

import numpy as np

from ...data.scaling import standard_rows
from ...gp.expr import Expr, call
from ...gp.operators import Array
from ...gp.simplify import sum_of
from ..ranking import by_main_effect
from ..rival import Rival
from ..space import Space
from .atoms import level_tests
from .base import Emitter

_ROWS, _MOST_ITEMS, _STARTS = 1500, 60, 3
#: A sum of two is a pair, and a longer one than this cannot be read.
_SHORTEST, _LONGEST = 3, 9


class Counts(Emitter):
    """Find a sum of tests, or of columns with a few whole values, in which the target bends.

    No two of its items need interact enough to stand out. The search starts from the principal
    Hessian directions of the target (Li, 1992), and then adds or drops one item at a time.
    """

    rivals, tunes = ("best",), True

    def __call__(self, rival: Rival, parents: Sequence[Expr], rng: random.Random) -> Iterator[Expr]:  # noqa: D102
        yield from rival.space.memo.get("counts", lambda: list(_formulas(rival.space)))


def _formulas(space: Space) -> Iterator[Expr]:
    targets = space.likelihood.residual(space.likelihood.null_scores)[:, :_ROWS]
    targets = standard_rows(targets).astype(np.float32)
    for items in _item_sets(space):
        values = np.array([space.values(one)[:_ROWS] for one in items], dtype=np.float32)
        values -= values.mean(axis=1, keepdims=True)
        signs = _best_signs(values, targets)
        if np.count_nonzero(signs) >= _SHORTEST:
            signs *= math.copysign(1, signs.sum())
            total = sum_of({one: float(s) for one, s in zip(items, signs, strict=True) if s})
            yield from _bends(total, targets, space)


def _item_sets(space: Space) -> list[list[Expr]]:
    """List what may be added up: tests, and columns of consecutive whole numbers."""
    tests, grades = [], []
    for column in (space.columns[at] for at in by_main_effect(space)[:_MOST_ITEMS]):
        levels = space.levels(column)
        if levels == [0, 1]:
            tests.append(column)
        elif len(levels) > 1:
            tests += level_tests(column, space)[: 1 if len(levels) == 2 else None]
        if column.type is float and set(np.diff(levels)) == {1}:
            grades.append(column)
    most = min(_MOST_ITEMS, space.n_rows // 5)
    sets = [tests[:most], *[grades[:most]] * (grades != tests)]
    return [one for one in sets if len(one) >= _SHORTEST]


def _best_signs(values: Array, targets: Array) -> Array:
    """Give each centred item a weight of -1, 0 or 1, so that their sum's square explains most."""
    residuals = standard_rows(targets - np.linalg.lstsq(values.T, targets.T)[0].T @ values)
    unit = standard_rows(values.copy())
    hessians = np.array([(unit * one) @ unit.T for one in residuals]) * ~np.eye(
        len(unit), dtype=bool
    )
    output = np.square(hessians).sum(axis=(1, 2)).argmax()
    curvatures, directions = np.linalg.eigh(hessians[output])
    climbs = []
    for direction in directions.T[np.argsort(-np.abs(curvatures))[:_STARTS]]:
        leading = np.abs(direction) >= np.sort(np.abs(direction))[-_SHORTEST]
        climbs.append(_climb(np.sign(direction) * leading, values, residuals[output]))
    score, signs = max(climbs, key=lambda climb: climb[0])
    return signs * (score > 0)


def _climb(signs: Array, values: Array, residual: Array) -> tuple[float, Array]:
    """Change one weight at a time while the score rises.

    Each item pays for having been chosen: half on the way, since a part of a sum shows weakly.
    """
    n_items, n_rows = values.shape
    steps = np.vstack([np.eye(n_items), -np.eye(n_items)], dtype=values.dtype)
    moves, cost, best = steps @ values, 2 * math.log(2 * n_items), -math.inf
    while True:
        neighbours = signs + steps
        squares = standard_rows(np.square(signs @ values + moves))
        sizes = np.count_nonzero(neighbours, axis=1)
        scores = np.square(squares @ residual) / n_rows - cost * sizes / 2
        scores[(np.abs(neighbours).max(axis=1) > 1) | (sizes > _LONGEST)] = -np.inf
        if not scores.max() > best:
            return best - cost * np.count_nonzero(signs) / 2, signs
        best, signs = float(scores.max()), neighbours[scores.argmax()]


def _bends(total: Expr, targets: Array, space: Space) -> Iterator[Expr]:
    """Centre a sum where it explains most: as a distance, a square, and a single value."""
    low, high = space.extremes(total)
    centres = np.arange(low + 1, high - 0.5, 0.5).tolist()
    shifted = [total - centre if centre else total for centre in centres]
    for forms in (
        [call("abs", one) for one in shifted],
        [call("square", one) for one in shifted],
        [call("eq", total, centre) for centre in centres[::2]],
    ):
        if forms:
            gains = np.square(space.outputs(forms)[:, :_ROWS] @ targets.T).sum(axis=1)
            yield forms[gains.argmax()]
