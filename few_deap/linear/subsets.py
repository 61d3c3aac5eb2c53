"""The best subset of columns for each size: forward selection, swaps and backward elimination.

All of it works on a Gram matrix, so its cost does not depend on the number of rows.
"""

import contextlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..gp.operators import Array
from .score_test import ScoreTest

Subset = tuple[int, ...]

#: A column is redundant if the others leave less than this share of its squared length.
_COLLINEAR = 1e-9
#: Forward selection goes on this many steps past the best size: some columns pay only together.
_LOOK_AHEAD = 4
_MOST_SWAPS = 3
_RESTART_SIZE = 3


@dataclass(frozen=True)
class Selection:
    """A problem of subset selection. The arrays' first axis is the model's outputs.

    The cost of a subset is ``deviance(fall in the sum of squares)`` plus its columns' penalties,
    plus ``size_cost`` of its number of columns.
    """

    gram: Array
    moments: Array
    deviance: Callable[[Any], Any]
    penalties: Array
    #: At most ``most_counted`` of the columns that this marks may be chosen.
    counted: Array | None = None
    most_counted: int = 0
    size_cost: Callable[[int], float] = lambda size: 0.0
    #: With one output: the sign with which each column may join, or 0 for either.
    signs: Array | None = None
    #: A symmetric matrix that marks the pairs which may not be chosen together.
    conflicts: Array | None = None


def normal_equations(tests: Sequence[ScoreTest], candidates: Array) -> tuple[Array, Array]:
    """Give the Gram matrices and moments of candidates, with the tests' columns projected out."""
    gram = np.empty((len(tests), len(candidates), len(candidates)))
    moments = np.empty(gram.shape[:2])
    for output, test in enumerate(tests):
        weighted = test.take(candidates) * test.roots
        inside = weighted @ test.basis.T
        gram[output] = weighted @ weighted.T - inside @ inside.T
        gram[output].flat[:: len(candidates) + 1] += test.ridge + 1e-14 * test.weights.sum()
        moments[output] = weighted @ test.residual
    return gram, moments


def best_subsets(problem: Selection, most: int, start: Sequence[int] = ()) -> dict[Subset, float]:
    """Give the cheapest subset that was found for each size, with its cost, the smallest first.

    Backward elimination begins with the ``start`` columns beside the forward path's last subset.
    """
    search = _Search(problem)
    last = search.forward(_State(problem, ()), most)
    search.from_free_column(min(most, _RESTART_SIZE))
    if extra := [column for column in start if column not in last.subset]:
        for subset in _elimination_path(problem, [*last.subset, *extra]):
            if len(subset) <= min(most, search.leader() + _LOOK_AHEAD):
                search.offer(subset)
    return {search.best[size].subset: search.best[size].cost for size in sorted(search.best)}


class _State:
    """A subset, and the cost of each step away from it."""

    def __init__(self, problem: Selection, subset: Sequence[int]) -> None:
        self.problem, self.subset = problem, tuple(sorted(subset))
        self._at = at = np.array(self.subset, dtype=np.intp)
        self._rows = problem.gram[:, at]
        # The Cholesky factor keeps the digits that a nearly exact fit needs.
        self._inverse = np.linalg.inv(np.linalg.cholesky(self._rows[:, :, at]))
        self._fitted = self._inverse @ problem.moments[:, at, None]
        self._explained = float(np.square(self._fitted).sum())
        self._penalty = float(problem.penalties[at].sum())
        self.cost = self._cost(self._explained, self._penalty, len(at))

    def _cost(self, explained: Any, penalty: Any, size: int) -> Any:
        return self.problem.deviance(explained) + penalty + self.problem.size_cost(max(size, 0))

    def steps(self) -> tuple[Array, Array, Array]:
        """Give the costs after adding each column, dropping each member, and swapping the two."""
        problem, at = self.problem, self._at
        inside = self._inverse @ self._rows
        norms = problem.gram.diagonal(axis1=1, axis2=2)
        lengths = (norms - np.einsum("kip,kip->kp", inside, inside)).clip(min=0)
        slopes = problem.moments - (self._fitted.mT @ inside)[:, 0]
        directions = self._inverse / np.linalg.norm(self._inverse, axis=1, keepdims=True)
        amounts, freed = directions.mT @ self._fitted, directions.mT @ inside
        kept = self._explained - np.square(amounts).sum(axis=0)

        def gains(slopes: Array, lengths: Array, floor: Array) -> Array:
            new = lengths > floor
            total = (new * np.square(slopes) / np.maximum(lengths, floor)).sum(axis=0)
            return np.where(new.any(axis=0), total, np.nan)

        floor = _COLLINEAR * norms
        added = self._explained + gains(slopes, lengths, floor)
        swapped = kept + gains(
            slopes[:, None] + freed * amounts, lengths[:, None] + np.square(freed), floor[:, None]
        )
        remaining = self._penalty - problem.penalties[at]
        adding = self._cost(added, self._penalty + problem.penalties, len(at) + 1)
        swapping = self._cost(swapped, remaining[:, None] + problem.penalties, len(at))
        adding[at] = swapping[:, at] = np.inf
        if problem.signs is not None:
            adding[slopes[0] * problem.signs < 0] = np.inf
            swapping[(slopes + freed[0] * amounts[0]) * problem.signs < 0] = np.inf
        if problem.conflicts is not None:
            conflicts = problem.conflicts[at]
            adding[conflicts.any(axis=0)] = swapping[conflicts.sum(axis=0) > conflicts] = np.inf
        if problem.counted is not None and problem.counted[at].sum() >= problem.most_counted:
            adding[problem.counted] = np.inf
            swapping[np.ix_(~problem.counted[at], problem.counted)] = np.inf
        dropping = self._cost(kept[:, 0], remaining, len(at) - 1)
        return np.fmin(adding, np.inf), dropping, np.fmin(swapping, np.inf)

    def is_allowed(self) -> bool:
        """Tell whether the members keep to the limit, the signs and the conflicts."""
        problem, at = self.problem, self._at
        if problem.counted is not None and problem.counted[at].sum() > problem.most_counted:
            return False
        if problem.conflicts is not None and problem.conflicts[np.ix_(at, at)].any():
            return False
        coef = (self._inverse.mT @ self._fitted)[0, :, 0]
        return problem.signs is None or bool((coef * problem.signs[at] >= 0).all())

    def changed(self, drop: int | None = None, add: int | None = None) -> "_State":
        """Drop the member at a position, add a column, or both."""
        kept = [column for at, column in enumerate(self.subset) if at != drop]
        return _State(self.problem, kept if add is None else [*kept, add])


class _Search:
    """Sequential floating selection (Pudil, Novovičová and Kittler, 1994), with swaps."""

    def __init__(self, problem: Selection) -> None:
        self.problem = problem
        self.best: dict[int, _State] = {}

    def leader(self) -> int:
        return min(self.best, key=lambda size: self.best[size].cost, default=0)

    def forward(self, state: _State, most: int) -> _State:
        adding = self._settle(state)
        while len(state.subset) < min(most, self.leader() + _LOOK_AHEAD) and adding.min() < np.inf:
            size = len(state.subset) + 1
            try:
                adding = self._settle(state.changed(add=int(adding.argmin())))
            except np.linalg.LinAlgError:  # Rounding has hidden that the columns are dependent.
                break
            state = self.best[size]
        return state

    def from_free_column(self, most: int) -> None:
        """Take the first steps again, from the best column that is not counted.

        One column that mimics a sum of several wins the first step, and no single swap undoes it.
        """
        counted = self.problem.counted
        if counted is None or 1 not in self.best or not counted[self.best[1].subset[0]]:
            return
        state = self.best[0]
        for size in range(1, min(most, max(self.best)) + 1):
            adding = np.where(counted & (size == 1), np.inf, state.steps()[0])
            if adding.min() == np.inf:
                return
            try:
                state = state.changed(add=int(adding.argmin()))
            except np.linalg.LinAlgError:
                return
            if self._improves(size, state.cost):
                self.offer(state.subset)

    def offer(self, subset: Sequence[int]) -> None:
        with contextlib.suppress(np.linalg.LinAlgError):
            state = _State(self.problem, subset)
            if self._improves(len(subset), state.cost) and state.is_allowed():
                self._settle(state)

    def _improves(self, size: int, cost: float) -> bool:
        return size not in self.best or cost < self.best[size].cost - 1e-3

    def _settle(self, state: _State) -> Array:
        """Swap while that pays, record the result, and try it with one member less."""
        size = len(state.subset)
        adding, dropping, swapping = state.steps()
        for _ in range(_MOST_SWAPS):
            if not size or not swapping.min() < state.cost - 1e-3:
                break
            state = state.changed(*map(int, divmod(swapping.argmin(), swapping.shape[1])))
            adding, dropping, swapping = state.steps()
        self.best[size] = state
        if size > 1 and self._improves(size - 1, dropping.min()):
            self.offer(state.changed(drop=int(dropping.argmin())).subset)
        return adding


def _elimination_path(problem: Selection, columns: list[int]) -> list[list[int]]:
    """Drop the least useful column again and again, and list the subsets, the smallest first."""
    gram = problem.gram[:, columns][:, :, columns]
    ridge = _COLLINEAR * gram.diagonal(axis1=1, axis2=2)
    covariance = np.linalg.inv(gram + ridge[:, None] * np.eye(len(columns)))
    coef = np.einsum("kij,kj->ki", covariance, problem.moments[:, columns])
    explained = float(np.vdot(coef, problem.moments[:, columns]))
    kept, penalties, path = np.ones(len(columns), dtype=bool), problem.penalties[columns], []
    for _ in range(len(columns) - 1):
        variances = covariance.diagonal(axis1=1, axis2=2).clip(min=1e-300)
        lost = (np.square(coef * kept) / variances).sum(axis=0)
        worst = int(np.where(kept, problem.deviance(explained - lost) - penalties, np.inf).argmin())
        kept[worst], explained = False, explained - lost[worst]
        ratios = covariance[:, worst] / variances[:, worst, None]
        coef -= ratios * coef[:, worst, None]
        covariance -= ratios[:, :, None] * covariance[:, None, worst]
        path.append([column for column, stays in zip(columns, kept, strict=True) if stays])
    return path[::-1]
