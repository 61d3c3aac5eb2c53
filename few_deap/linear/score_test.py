"""Rao's score test: what a column would add to a fitted linear model, without refitting it.

Near a fit, any loss is a weighted least-squares problem. Project the model's columns out of a
candidate, and correlate what is left with the residual. Gains are falls in the total loss. They
are exact for squared error.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg import blas

from ..gp.operators import Array
from .likelihood import Likelihood
from .newton import inverse_root

#: A row's working response is held to this many standard deviations.
_WILDEST = 30.0


@dataclass(frozen=True)
class Projection:
    """Candidates beside a model."""

    #: The product of each with the residual.
    slopes: Array
    #: The squared length of what the model's columns leave of each.
    lengths: Array
    #: The part that they do not leave, in the model's orthonormal basis.
    inside: Array

    @property
    def gains(self) -> Array:
        """The gain from adding each candidate."""
        return np.asarray(np.square(self.slopes) / self.lengths)


class ScoreTest:
    """One output of a linear model, as weighted least squares on some of the rows.

    ``design`` has a row for each column of the model, the intercept first. ``roots`` are the
    square roots of the weights, and ``response`` is the working response times them. All three
    are already cut down to ``rows``. ``ridge`` is the penalty that a candidate would get.
    """

    def __init__(
        self, rows: Any, design: Array, roots: Array, response: Array, penalty: Array, ridge: float
    ) -> None:
        self.rows, self.design, self.roots, self.response = rows, design, roots, response
        self.penalty, self.ridge = penalty, ridge
        weighted = design * roots
        self._inverse = inverse_root(weighted @ weighted.T, penalty)
        # In place and triangular, this takes half the time of a plain product.
        self.basis = blas.dtrmm(1.0, self._inverse.T, weighted.T, side=1, overwrite_b=True).T
        self._fitted = self.basis @ response
        self.coef = self._fitted @ self._inverse
        self.residual = response - self._fitted @ self.basis
        #: The sum of squares that the model leaves, with its ridge penalty.
        self.squares = float(self.residual @ self.residual + np.square(self.coef) @ penalty)

    def take(self, values: Array) -> Array:
        """Cut values on all rows down to this test's rows."""
        return values[..., self.rows] if type(self.rows) is slice else values.take(self.rows, -1)

    def keeping(self, positions: Any) -> "ScoreTest":
        """Give the test for some of the model's columns."""
        design, penalty = self.design[positions], self.penalty[positions]
        return ScoreTest(self.rows, design, self.roots, self.response, penalty, self.ridge)

    def adding(self, columns: Array) -> "ScoreTest":
        """Give the test for a model with more standardised columns, given on this test's rows."""
        design = np.concatenate([self.design, columns])
        penalty = np.concatenate([self.penalty, np.full(len(columns), self.ridge)])
        return ScoreTest(self.rows, design, self.roots, self.response, penalty, self.ridge)

    def head(self, n_rows: int) -> "ScoreTest":
        """Give the test on those of its rows that are among the table's first ``n_rows``."""
        whole = type(self.rows) is slice
        count = n_rows if whole else int(self.rows.searchsorted(n_rows))
        if count >= len(self.roots):
            return self
        parts = (self.design[:, :count], self.roots[:count], self.response[:count])
        rows = slice(count) if whole else self.rows[:count]
        return ScoreTest(rows, *parts, self.penalty, self.ridge)

    @cached_property
    def weights(self) -> Array:
        """Each row's curvature."""
        return np.asarray(np.square(self.roots))

    @cached_property
    def probes(self) -> Array:
        """The basis and then the residual, weighted so that plain columns multiply them."""
        return np.asarray(np.vstack([self.basis, self.residual]) * self.roots)

    @cached_property
    def leverage(self) -> Array:
        """How far each row's own response moves its fit, from 0 to 1."""
        return np.asarray(np.minimum(np.einsum("pn,pn->n", self.basis, self.basis), 1 - 1e-9))

    def project(self, candidates: Array) -> Projection:
        """Project centred candidates, one in each row, given on this test's rows."""
        kind = candidates.dtype
        products = candidates @ self.probes.astype(kind, copy=False).T
        if self._has_equal_weights:
            norms = np.vecdot(candidates, candidates) * float(self.weights[0])
        else:
            norms = np.square(candidates) @ self.weights.astype(kind, copy=False)
        inside = products[:, :-1]
        lengths = np.maximum(norms - np.vecdot(inside, inside), 0)
        # Without this, rounding error would make a copy of the model's own column look new.
        rounding = 30 * np.finfo(kind).resolution * norms
        return Projection(products[:, -1], lengths + rounding + self.ridge, inside)

    @cached_property
    def _has_equal_weights(self) -> bool:
        return bool(len(self.roots) and self.roots.min() == self.roots.max())

    @cached_property
    def prior_shares(self) -> Array:
        """For each column, the share of its prior's variance that the rows leave."""
        return np.asarray(self.penalty * np.square(self._inverse).sum(axis=0))

    def held_out_shifts(self, folds: Array | None) -> Array:
        """Give how far each row's fit falls if the row, or its whole fold, is left out."""
        if folds is None:
            return np.asarray(self.residual * self.leverage / (1 - self.leverage))
        folds, shifts = self.take(folds), np.empty(len(self.roots))
        for fold in np.unique(folds):
            basis = self.basis[:, inside := folds == fold]
            # What only this fold can tell falls to 0.
            others = (1 + 1e-9) * np.eye(len(basis)) - basis @ basis.T
            fitted = np.linalg.solve(others, self._fitted - basis @ self.response[inside])
            shifts[inside] = (self._fitted - fitted) @ basis
        return shifts

    @cached_property
    def _removals(self) -> tuple[Array, Array]:
        norms = np.linalg.norm(self._inverse, axis=0)
        return self._inverse / norms, self.coef / norms

    @property
    def losses_without(self) -> Array:
        """For each of the model's columns, the rise in the loss if it is taken out."""
        return np.asarray(np.square(self._removals[1]))

    def swap_gains(self, projection: Projection, first: int) -> Array:
        """Give each candidate's gain in the place of each column from ``first`` on."""
        directions, amounts = self._removals[0][:, first:], self._removals[1][first:]
        freed = projection.inside @ directions
        slopes = projection.slopes[:, None] + freed * amounts
        gains = np.square(slopes) / (projection.lengths[:, None] + np.square(freed))
        return np.asarray(gains - np.square(amounts))


def score_tests(
    likelihood: Likelihood,
    columns: Array,
    scores: Array,
    penalty: Array,
    *,
    fixed_scores: bool = False,
    noiseless: bool = False,
) -> list[ScoreTest]:
    """Give a test for each output of a model of standardised columns, one in each row.

    With ``fixed_scores`` the scores come from elsewhere, and the columns are added to them. With
    ``noiseless`` the scores are themselves the target.
    """
    design = np.concatenate([np.ones((1, scores.shape[1])), columns])
    residuals, curvatures = likelihood.residual(scores), likelihood.curvature(scores)
    residuals = 0 * residuals if noiseless else residuals
    # A ridge silences the classes that are already separated.
    ridge = 1e-15 * likelihood.n_rows if likelihood.loss.has_dispersion else 0.1
    tests = []
    for own, residual, curvature in zip(scores, residuals, curvatures, strict=True):
        if not likelihood.loss.has_dispersion:
            floor = np.square(residual / _WILDEST) / likelihood.weights
            curvature = np.where(np.abs(residual) > 0.01, np.maximum(curvature, floor), curvature)
        used = np.flatnonzero(curvature)
        rows: Any = used if len(used) < 0.6 * len(own) else slice(None)
        roots = np.sqrt(curvature[rows])
        step = np.divide(residual[rows], roots, out=np.zeros(len(roots)), where=roots > 0)
        response = step if fixed_scores else roots * own[rows] + step
        tests.append(ScoreTest(rows, design[:, rows], roots, response, penalty, ridge))
    return tests


def held_out_scores(
    likelihood: Likelihood, tests: list[ScoreTest], scores: Array, folds: Array | None = None
) -> Array:
    """Give each row's scores under a model that is one Newton step from missing it, or its fold."""
    scores = scores.copy()
    for own, test, intercept in zip(scores, tests, likelihood.intercept, strict=True):
        step = test.held_out_shifts(folds)
        own[test.rows] -= np.divide(step, test.roots, out=np.zeros(len(step)), where=test.roots > 0)
        # No other row says anything about one that the model fits by itself.
        own[test.rows] = np.where(test.leverage > 1 - 1e-8, intercept, own[test.rows])
    return scores
