"""The robust score test: a few outliers can make a gain that fools even leave-one-out."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from ..gp.expr import Expr
from ..gp.operators import Array
from ..linear.score_test import ScoreTest
from .penalty import penalty_parts
from .space import Space


def joining_support(tests: Sequence[ScoreTest], outputs: Array, groups: Array | None) -> Array:
    """Give the robust score statistic of standardised candidates."""
    support = np.zeros(len(outputs))
    for test in tests:
        left = test.take(outputs) * test.roots
        left -= (left @ test.basis.T) @ test.basis
        support += _robust_statistic(np.multiply(left, test.residual, out=left), test, groups)
    return support


def member_support(tests: Sequence[ScoreTest], count: int, groups: Array | None) -> Array:
    """Give the same for each of a model's last columns, as if it were the one to join."""
    support = np.zeros(count)
    for test in tests:
        left, amounts = test.own_parts(len(test.coef) - count)
        support += _robust_statistic(left * (test.residual + amounts[:, None] * left), test, groups)
    return support


def _robust_statistic(scores: Array, test: ScoreTest, groups: Array | None) -> Array:
    """Square the sum of each row's contribution, over the sum of their squares."""

    def statistic(rows: Array) -> Array:
        return np.asarray(
            np.square(rows.sum(axis=1)) / (np.einsum("mn,mn->m", rows, rows) + 1e-300)
        )

    # A true ratio has a few huge rows too, but the bulk of the rows agrees with them.
    limits = 3 * np.abs(scores).sum(axis=1, keepdims=True) / max(scores.shape[1], 1)
    support: Array = np.maximum(statistic(scores), statistic(np.clip(scores, -limits, limits)) / 2)
    if groups is None or not scores.size:
        return support
    # Rows of one group may be near copies, and then count as fewer.
    codes, centred = test.take(groups), scores - scores.mean(axis=1, keepdims=True)
    totals = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes))))) @ centred.T
    ratio = np.square(centred).sum(axis=1) / (np.square(totals).sum(axis=0) + 1e-300)
    return np.asarray(support * np.minimum(ratio, 1))


def unsupported(formulas: Sequence[Expr], gains: Array, support: Array, space: Space) -> Array:
    """Give the part of each gain that does not count, because too few rows stand behind it."""
    needed = np.array([penalty_parts(one, space).choices for one in formulas]) + 1e-9
    support = support * space.likelihood.overlap
    credited = support * np.maximum(support / needed, 1) ** 2
    # No few rows can cut the loss by a factor of e and still predict each other.
    return np.where(gains < space.likelihood.n_rows, np.maximum(gains - credited, 0), 0.0)
