"""Ask what a candidate would add to a fitted linear model, without refitting it.

This is Rao's score test: project the model's columns out of the candidate, and correlate what is
left with the residual. Each class is treated on its own, with its own row weights.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import solve_triangular

from ..gp.operators import Array
from ..linear.likelihood import Likelihood
from ..linear.newton import inverse_root
from ..linear.ridge import RidgeFit

N_BLOCKS = 16
#: A mean squared error below this share of the variance counts as perfect.
PERFECT = 1e-6
#: One row's log loss counts up to this, so that an outlier does not decide.
WORST_LOSS = 2 * np.log(1000)


@dataclass(frozen=True)
class Removal:
    """What taking columns out of the model frees, for each output, in whitened coordinates."""

    directions: Array
    amounts: Array


@dataclass(frozen=True)
class Projection:
    """Candidates beside the model. Arrays have the shape (outputs, candidates, ...)."""

    #: The product with the residual.
    slopes: Array
    #: The squared length of what the model's columns leave.
    lengths: Array
    #: The part that they do not leave.
    inside: Array

    def explained(self, removal: Removal | None = None) -> Array:
        """Give the fall in the sum of squares from adding each candidate, after a removal."""
        slopes, lengths, lost = self.slopes, self.lengths, 0.0
        if removal is not None:
            freed = self.inside @ removal.directions
            slopes = slopes + np.einsum("kmr,kr->km", freed, removal.amounts)
            lengths = lengths + np.einsum("kmr,kmr->km", freed, freed)
            lost = np.square(removal.amounts).sum()
        return np.asarray((np.square(slopes) / lengths).sum(axis=0) - lost)

    def explained_by_swaps(self, singles: Removal) -> Array:
        """Do the same for each of several single removals: shape (candidates, removals)."""
        freed, amounts = self.inside @ singles.directions, singles.amounts[:, None]
        slopes = self.slopes[:, :, None] + freed * amounts
        gains = np.square(slopes) / (self.lengths[:, :, None] + np.square(freed))
        return np.asarray((gains - np.square(amounts)).sum(axis=0))


class Screen:
    """A fitted model, prepared for projecting candidates."""

    def __init__(
        self, likelihood: Likelihood, design: Array, fit: RidgeFit, groups: Array | None
    ) -> None:
        self.likelihood, self.fit, self._groups = likelihood, fit, groups
        mean = likelihood.mean(fit.scores)
        self.weights = likelihood.curvature(mean)
        self.residual = (likelihood.target - mean) * likelihood.weights
        self.n_rows = float(likelihood.weights.sum())
        # A candidate's own ridge. It silences the classes that are already separated.
        self.ridge = 0.1 if likelihood.classification else 1e-8 * self.n_rows
        self._rows: list[Any] = []
        self._bases: list[Array] = []
        roots, ones = [], np.ones((1, design.shape[1]))
        full = np.concatenate([ones, design])
        for output, weights in enumerate(self.weights):
            used = np.flatnonzero((weights > 0) | (np.abs(self.residual[output]) > 0.01))
            rows: Any = used if len(used) < 0.6 * len(weights) else slice(None)
            part = full[:, rows]
            weighted = part * np.sqrt(weights[rows])
            roots.append(inverse_root(weighted @ weighted.T, fit.penalty))
            self._rows.append(rows)
            self._bases.append(roots[-1] @ part)
        self._roots = np.array(roots)
        # Newton's method stopped a little early; what it left is not the candidates' merit.
        gradients = self.residual @ full.T - fit.penalty * fit.coef
        self._unfinished = np.einsum("kpq,kq->kp", self._roots, gradients)
        shrinkage = float((np.square(fit.coef) @ fit.penalty).sum())
        self._squares = float(likelihood.losses(fit.scores) @ likelihood.weights) + shrinkage

    @cached_property
    def _weighted_bases(self) -> list[Array]:
        kind = np.float32 if self.likelihood.classification else np.float64
        parts = zip(self._bases, self.weights, self._rows, strict=True)
        return [(basis * weights[rows]).astype(kind) for basis, weights, rows in parts]

    def leave_one_out(self) -> float:
        """Give the deviance of each row under a model that is one Newton step from missing it."""
        scores, likelihood = self.fit.scores.copy(), self.likelihood
        for output, (rows, basis) in enumerate(zip(self._rows, self._bases, strict=True)):
            reach = np.einsum("pn,pn->n", basis, basis)
            remaining = (1 - reach * self.weights[output, rows]).clip(min=1e-9)
            scores[output, rows] -= self.residual[output, rows] * reach / remaining
        if likelihood.classification:
            return float(likelihood.losses(scores).clip(max=WORST_LOSS) @ likelihood.weights)
        scores = scores.clip(likelihood.target.min(), likelihood.target.max())
        error = likelihood.losses(scores) @ likelihood.weights / self.n_rows
        return self.n_rows * float(np.log(error + PERFECT))

    def deviance(self, explained: Any) -> Any:
        """Convert a fall in the sum of squares to a fall in deviance."""
        if self.likelihood.classification:
            return explained * self.likelihood.overlap
        floor = PERFECT * self.n_rows
        left = np.maximum(self._squares - explained, 0)
        return self.n_rows * np.log((self._squares + floor) / (left + floor))

    def project(self, candidates: Array) -> Projection:
        """Project standardised candidates, one in each row."""
        inside = np.empty((len(self._bases), len(candidates), len(self._bases[0])))
        # Single precision is twice as quick, but a regression's residual can be too fine for it.
        values = candidates.astype(self._weighted_bases[0].dtype, copy=False)
        for output, (rows, basis) in enumerate(zip(self._rows, self._weighted_bases, strict=True)):
            inside[output] = (values if type(rows) is slice else values.take(rows, 1)) @ basis.T
        lengths = self.weights @ np.square(candidates).T - np.einsum("kmp,kmp->km", inside, inside)
        slopes = self.residual @ candidates.T - np.einsum("kmp,kp->km", inside, self._unfinished)
        return Projection(slopes, lengths.clip(min=0) + self.ridge, inside)

    def normal_equations(self, candidates: Array, removal: Removal | None) -> tuple[Array, Array]:
        """Give the projected candidates' products with each other, and with the residual."""
        projection = self.project(candidates)
        inside, slopes = projection.inside, projection.slopes
        products = (candidates * self.weights[:, None]) @ candidates.T - inside @ inside.mT
        if removal is not None:
            freed = inside @ removal.directions
            products += freed @ freed.mT
            slopes = slopes + np.einsum("kmr,kr->km", freed, removal.amounts)
        return products, slopes

    def covariances(self, first: int) -> Array:
        """Give rows of the coefficients' covariance: shape (rows from ``first``, outputs, all)."""
        return np.asarray((self._roots[:, :, first:].mT @ self._roots).swapaxes(0, 1))

    def singles(self, positions: Sequence[int]) -> Removal:
        """Describe the removal of each of some coefficients on its own."""
        columns = self._roots[:, :, positions]
        norms = np.linalg.norm(columns, axis=1)
        return Removal(columns / norms[:, None], self.fit.coef[:, positions] / norms)

    def removal(self, positions: Sequence[int]) -> Removal:
        """Describe the removal of some coefficients together."""
        directions, triangles = np.linalg.qr(self._roots[:, :, positions])
        coef = self.fit.coef[:, positions]
        amounts = [solve_triangular(t, c, trans="T") for t, c in zip(triangles, coef, strict=True)]
        return Removal(directions, np.array(amounts))

    def scrutinise(self, candidates: Array, projection: Projection) -> tuple[Array, Array]:
        """Give a test statistic that a few rows cannot inflate, and the gain in blocks of rows."""
        support = np.zeros(len(candidates))
        blocks = np.zeros((len(candidates), N_BLOCKS))
        block_of = np.eye(N_BLOCKS)[np.arange(candidates.shape[1]) % N_BLOCKS]
        for output, (rows, basis) in enumerate(zip(self._rows, self._bases, strict=True)):
            slopes, lengths = projection.slopes[output], projection.lengths[output]
            left = candidates[:, rows] - projection.inside[output] @ basis
            votes = left * self.residual[output, rows]
            support += self._robust_statistic(votes, slopes, lengths * self.fit.noise, rows)
            steps = (slopes / lengths)[:, None]
            blocks += 2 * steps * (votes @ block_of[rows])
            blocks -= steps**2 * (
                np.square(left) @ (block_of * self.weights[output, :, None])[rows]
            )
        return support * self.likelihood.overlap, blocks * self.likelihood.overlap / self.fit.noise

    def _robust_statistic(self, votes: Array, slopes: Array, classical: Array, rows: Any) -> Array:
        variances = np.einsum("mn,mn->m", votes, votes)
        statistic = np.square(slopes) / np.maximum(variances, classical)
        if not self.likelihood.classification:
            # A true ratio has a few huge rows too, but the bulk of the rows agrees with them.
            limits = 3 * np.abs(votes[:, ::4]).mean(axis=1, keepdims=True)
            clipped = np.minimum(np.maximum(votes, -limits), limits)
            bulk = np.square(clipped.sum(axis=1)) / (
                np.einsum("mn,mn->m", clipped, clipped) + 1e-300
            )
            statistic = np.maximum(statistic, bulk / 2)
        if self._groups is not None and votes.shape[1]:
            # Rows of one group may be near copies, and then count as fewer.
            codes = np.unique(self._groups[rows], return_inverse=True)[1]
            belongs = sparse.csr_array((np.ones(len(codes)), (codes, np.arange(len(codes)))))
            totals = belongs @ (votes - votes.mean(axis=1, keepdims=True)).T
            statistic *= np.minimum(
                1, (variances + 1e-300) / (np.square(totals).sum(axis=0) + 1e-300)
            )
        return np.asarray(statistic)
