"""The best subset of columns for each size: forward selection, swaps and backward elimination.

All of it works on a Gram matrix, so its cost does not depend on the number of rows.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import lapack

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
    last = search.forward(most)
    search.from_free_column(min(most, _RESTART_SIZE))
    if extra := [column for column in start if column not in last]:
        for subset, cost in _elimination_path(problem, [*last, *extra], most):
            if len(subset) <= search.leader() + _LOOK_AHEAD:
                search.offer(subset, cost)
    return {search.best[size].subset: search.best[size].cost for size in sorted(search.best)}


class _State:
    """A subset, and the cost of each step away from it."""

    def __init__(self, problem: Selection, subset: Subset) -> None:
        self.problem, self.subset, size = problem, subset, len(subset)
        self._at = at = np.array(subset, dtype=np.intp)
        self._rows = problem.gram.take(at, axis=1)
        # The Cholesky factor keeps the digits that a nearly exact fit needs.
        self._inverse = self._rows.take(at, axis=2)
        for block in self._inverse if size else ():
            factor, failed = lapack.dpotrf(block, lower=True)
            # Rounding may have hidden that the columns are dependent.
            block[:] = np.nan if failed else lapack.dtrtri(factor, lower=True)[0]
        self._fitted = self._inverse @ problem.moments.take(at, axis=1)[:, :, None]
        self._explained = float(np.vdot(self._fitted, self._fitted))
        self._penalties, self._size_cost = problem.penalties.take(at), problem.size_cost(size)
        self._penalty = sum(self._penalties.tolist())
        self.cost = problem.deviance(self._explained) + self._penalty + self._size_cost

    @cached_property
    def steps(self) -> Array:
        """The costs after dropping each member or none, in rows, and adding each column or none."""
        problem, size = self.problem, len(self.subset)
        inside, norms = self._inverse @ self._rows, problem.gram.diagonal(axis1=1, axis2=2)[:, None]
        directions = np.zeros((len(inside), size + 1, size))
        directions[:, :-1] = self._inverse.mT
        directions[:, :-1] /= np.sqrt(np.vecdot(directions, directions))[:, :-1, None]
        amounts, freed = directions @ self._fitted, directions @ inside
        slopes = freed * amounts + (problem.moments[:, None] - self._fitted.mT @ inside)
        lengths = freed * freed + (norms - (inside * inside).sum(axis=1, keepdims=True))
        is_new = lengths > _COLLINEAR * norms
        gains = slopes * slopes / np.where(is_new, lengths, np.inf)
        explained = np.zeros((size + 1, len(problem.penalties) + 1))
        explained[:, :-1] = gains.sum(axis=0)
        explained += self._explained - (amounts * amounts).sum(axis=0)
        costs: Array = problem.deviance(explained) + (self._penalty + self._size_cost)
        costs[:-1] -= self._penalties[:, None]
        may_join = self._may_join(is_new.any(axis=0), slopes[0])
        costs[:, :-1] += np.where(may_join, problem.penalties, np.inf)
        costs[-1, :-1] += problem.size_cost(size + 1) - self._size_cost
        costs[:-1, -1] += problem.size_cost(max(size - 1, 0)) - self._size_cost
        return np.fmin(costs, np.inf, out=costs)

    def _may_join(self, allowed: Array, slopes: Array) -> Array:
        """Keep to the limit, the signs and the conflicts, in each member's place or beside all."""
        problem, at = self.problem, self._at
        allowed[:, at] = False
        if problem.signs is not None:
            allowed &= slopes * problem.signs >= 0
        if problem.conflicts is not None and (conflicts := problem.conflicts[at]).any():
            counts = conflicts.sum(axis=0)
            allowed &= np.vstack([counts <= conflicts, counts == 0])
        counted, most = problem.counted, problem.most_counted
        if counted is not None and len(at) >= most and counted[at].sum() >= most:
            allowed &= ~np.outer(np.append(~counted[at], True), counted)
        return allowed

    def is_allowed(self) -> bool:
        """Tell whether the members themselves keep to those."""
        problem, at = self.problem, self._at
        if problem.counted is not None and problem.counted[at].sum() > problem.most_counted:
            return False
        if problem.conflicts is not None and problem.conflicts[at][:, at].any():
            return False
        coef = (self._inverse.mT @ self._fitted)[0, :, 0]
        return problem.signs is None or bool((coef * problem.signs[at] >= 0).all())


class _Search:
    """Sequential floating selection (Pudil, Novovičová and Kittler, 1994), with swaps."""

    def __init__(self, problem: Selection) -> None:
        self.problem = problem
        self._states: dict[Subset, _State] = {}
        self.best = {0: self._state(())}

    def _state(self, columns: Sequence[int]) -> _State:
        if (subset := tuple(sorted(columns))) not in self._states:
            self._states[subset] = _State(self.problem, subset)
        return self._states[subset]

    def _grown(self, state: _State, barred: Any = False) -> _State | None:
        """Add the best column, if any can join."""
        adding = np.where(barred, np.inf, state.steps[-1, :-1])
        if adding[column := int(adding.argmin())] == np.inf:
            return None
        return grown if (grown := self._state([*state.subset, column])).cost < np.inf else None

    def leader(self) -> int:
        return min(self.best, key=lambda size: self.best[size].cost)

    def forward(self, most: int) -> Subset:
        size = 0
        while size < min(most, self.leader() + _LOOK_AHEAD):
            if (state := self._grown(self.best[size])) is None:
                break
            self._settle(state)
            size += 1
        return self.best[size].subset

    def from_free_column(self, most: int) -> None:
        """Take the first steps again, from the best column that is not counted.

        One column that mimics a sum of several wins the first step, and no single swap undoes it.
        """
        counted = self.problem.counted
        if counted is None or 1 not in self.best or not counted[self.best[1].subset[0]]:
            return
        state = self.best[0]
        for size in range(1, min(most, max(self.best)) + 1):
            if (grown := self._grown(state, counted & (size == 1))) is None:
                return
            self.offer((state := grown).subset, grown.cost)

    def offer(self, subset: Sequence[int], hope: float) -> None:
        """Take a subset that beats the best of its size. Only a good estimate is checked."""
        record = self.best[len(subset)].cost - 1e-3 if len(subset) in self.best else np.inf
        if hope < record and (state := self._state(subset)).cost < record and state.is_allowed():
            self._settle(state)

    def _settle(self, state: _State) -> None:
        """Swap while that pays, record the result, and try it with one member less."""
        size = len(state.subset)
        for _ in range(_MOST_SWAPS):
            swapping = state.steps[:-1, :-1]
            out, column = divmod(int(swapping.argmin()), swapping.shape[1])
            if not swapping[out, column] < state.cost - 1e-3:
                break
            swapped = self._state([*state.subset[:out], *state.subset[out + 1 :], column])
            state = swapped if swapped.cost < state.cost else state
        self.best[size] = state
        if size > 1:
            out = int(state.steps[:-1, -1].argmin())
            self.offer(state.subset[:out] + state.subset[out + 1 :], state.steps[out, -1])


def _elimination_path(
    problem: Selection, columns: list[int], most: int
) -> list[tuple[list[int], float]]:
    """Drop the least useful column again and again.

    List the subsets of up to ``most`` columns with about their costs, the smallest first.
    """
    gram, moments = problem.gram[:, columns][:, :, columns], problem.moments[:, columns]
    ridge = _COLLINEAR * gram.diagonal(axis1=1, axis2=2)
    covariance = np.linalg.inv(gram + ridge[:, None] * np.eye(len(columns)))
    coef, variances = np.vecdot(covariance, moments[:, None]), covariance.diagonal(axis1=1, axis2=2)
    explained, penalties = float(np.vdot(coef, moments)), problem.penalties[columns]
    kept, penalty, path = dict(enumerate(columns)), float(penalties.sum()), []
    while len(kept) > 1:
        lost = (coef * coef / np.maximum(variances, 1e-300)).sum(axis=0)
        costs = np.fmin(problem.deviance(explained - lost) - penalties, np.inf)
        if (worst := int(costs.argmin())) not in kept:
            break
        del kept[worst]
        explained, penalty = explained - lost[worst], penalty - penalties[worst]
        if len(kept) <= most:
            # The ridge costs a nearly exact fit its last digits, so the estimate is hopeful.
            hope = problem.deviance(explained * (1 + 1e3 * _COLLINEAR))
            path.append(([*kept.values()], hope + penalty + problem.size_cost(len(kept))))
        ratios = covariance[:, worst] / np.maximum(variances[:, worst, None], 1e-300)
        coef -= ratios * coef[:, worst, None]
        covariance -= ratios[:, :, None] * covariance[:, None, worst]
        coef[:, worst], penalties[worst] = 0.0, -np.inf
    return path[::-1]
