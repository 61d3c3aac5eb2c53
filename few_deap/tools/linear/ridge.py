"""Fit a linear model by Newton's method, while the evidence tunes a penalty for each column.

The update of the penalties is MacKay's (1992), under a Student-t prior: columns share one scale,
and a column with a large effect escapes it. A grid search would need dozens of fits instead.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.linalg import lapack

from ...gp.operators import Array
from .likelihood import Likelihood

#: Past this many columns, only the Hessian's diagonal is formed.
WIDE = 400
_PRIOR_DEGREES = 3.0
_WEAKEST_PENALTY = 1e-4
_TOLERANCE = 0.1
_MAX_STEPS = 30
#: A preconditioner may be stale, until the loss has moved by this much for each further output.
_STALE = 2.0
_BLOCK_ROWS = 4096
_PROBE_CELLS = 2_000_000


@dataclass(frozen=True)
class RidgeFit:
    """A fitted model. Position 0 of each axis of columns is the intercept."""

    coef: Array
    penalty: Array
    #: Each output's inverse Hessian, or for a wide table its inverse diagonal.
    covariance: Array
    scores: Array
    #: The rows' weights in ``covariance``.
    curvature: Array
    #: The variance of the noise for regression, and 1 for classification.
    noise: float


def fit_ridge(
    X: Array, likelihood: Likelihood, coef: Array | None = None, penalty: Array | None = None
) -> RidgeFit:
    """Fit on standardised columns, from the given start if there is one."""
    if coef is None or penalty is None:
        coef, penalty = _cold_start(X.shape[1], likelihood)
    if X.shape[1] > WIDE and likelihood.classification:
        X = X.astype(np.float32)  # Each pass over a wide table waits on memory.
    scores, noise, drift = _scores(X, coef), 1.0, np.inf
    for count in range(_MAX_STEPS):
        mean = likelihood.mean(scores)
        if drift > _STALE * (len(coef) - 1):
            curvature, drift = likelihood.curvature(mean), 0.0
            hessians = _hessians(X, curvature)
        covariance = _inverses(hessians, penalty)
        system = _Newton(X, likelihood, mean, penalty, covariance)
        step, decrement = system.step(coef)
        coef, scores = _line_search(X, likelihood, penalty, coef, scores, step, decrement)
        drift += decrement * likelihood.classification
        freedom = system.freedom()
        if not likelihood.classification:
            spare = max(likelihood.weights.sum() - freedom.sum() - 1, 1.0)
            noise = max(float(likelihood.losses(scores) @ likelihood.weights) / spare, 1e-14)
        if (
            count and decrement < _TOLERANCE * noise * likelihood.freedom
        ) or count == _MAX_STEPS - 1:
            break
        tuned = _tuned(penalty, coef, freedom, noise, likelihood)
        # With more columns than rows the evidence is nearly flat towards interpolation.
        crowded = X.shape[1] > max(len(X), WIDE) and freedom.sum() > 0.4 * len(X) * len(coef)
        penalty = np.maximum(tuned, penalty) if crowded else tuned
    return RidgeFit(coef, penalty, covariance, scores, curvature, noise)


def _cold_start(n_columns: int, likelihood: Likelihood) -> tuple[Array, Array]:
    coef = np.zeros((len(likelihood.target), n_columns + 1))
    if likelihood.classification:
        weights = likelihood.weights
        shares = (likelihood.target @ weights + 0.5) / (weights.sum() + 1)
        reference = np.log1p(-shares) if len(coef) == 1 else np.log(shares).mean()
        coef[:, 0] = np.log(shares) - reference
    if likelihood.classification:
        start = n_columns / 4 if n_columns > WIDE else 1.0
    else:  # Near interpolation the residual is no evidence, so a crowded fit starts far from it.
        start = float(n_columns) if n_columns > min(WIDE, likelihood.weights.sum() / 2) else 0.1
    return coef, np.r_[1e-6, np.full(n_columns, start)]


def _scores(X: Array, coef: Array) -> Array:
    return np.asarray(coef[:, 1:].astype(X.dtype) @ X.T + coef[:, :1])


def _moments(X: Array, values: Array) -> Array:
    return np.concatenate([values.sum(axis=1, keepdims=True), values.astype(X.dtype) @ X], axis=1)


def _hessians(X: Array, curvature: Array) -> Array:
    """Give each output's own block of the Hessian."""
    if X.shape[1] > WIDE:
        squares = [np.einsum("ij,ij,i->j", X, X, row) for row in curvature.astype(X.dtype)]
        return np.column_stack([curvature.sum(axis=1), squares])
    width, several = X.shape[1] + 1, len(curvature) > 1
    hessians = np.zeros((len(curvature), width, width))
    # With several outputs the blocks only precondition the exact step, so single precision does.
    kind, order = (np.float32, "C") if several else (np.float64, "F")
    for start in range(0, len(X), _BLOCK_ROWS):  # Blocks spare a copy of a long table.
        rows = slice(start, start + _BLOCK_ROWS)
        block = np.ones((len(X[rows]), width), dtype=kind, order=order)  # type: ignore[call-overload]
        block[:, 1:] = X[rows]
        for hessian, roots in zip(hessians, np.sqrt(curvature[:, rows]).astype(kind), strict=True):
            used = np.flatnonzero(roots) if several else slice(None)
            part = block[used]
            part *= roots[used, None]
            hessian += part.T @ part
    return hessians


def _inverses(hessians: Array, penalty: Array) -> Array:
    if hessians.ndim == 2:
        return np.asarray(1 / (hessians + penalty))
    inverses = np.empty_like(hessians)
    for inverse, hessian in zip(inverses, hessians, strict=True):
        root = inverse_root(hessian, penalty)
        np.matmul(root.T, root, out=inverse)
    return inverses


def inverse_root(hessian: Array, penalty: Array) -> Array:
    """Invert the lower Cholesky factor of a penalised Hessian."""
    jitter = 1e-13
    while True:  # Rounding can make copies of one column look indefinite.
        diagonal = np.diag(penalty + jitter * hessian.diagonal())
        factor, failed = lapack.dpotrf(hessian + diagonal, lower=True)
        if not failed or jitter > 1:
            return np.asarray(lapack.dtrtri(factor, lower=True)[0])
        jitter *= 1e3


@dataclass(frozen=True)
class _Newton:
    """The linear system of one step."""

    X: Array
    likelihood: Likelihood
    mean: Array
    penalty: Array
    covariance: Array

    def step(self, coef: Array) -> tuple[Array, float]:
        """Give Newton's step, and the fall in the loss that it promises."""
        residual = (self.likelihood.target - self.mean) * self.likelihood.weights
        gradient = _moments(self.X, residual) - self.penalty * coef
        if len(coef) == 1 and self.covariance.ndim == 3:
            step = self.precondition(gradient)
        else:
            step = _conjugate_gradients(self.times, self.precondition, gradient)
        return step, float(np.vdot(step, gradient))

    def freedom(self) -> Array:
        """Count the effective parameters of each column."""
        wide = self.covariance.ndim == 2
        variances = self.covariance if wide else self.covariance.diagonal(axis1=1, axis2=2)
        freedom: Array = (1 - self.penalty * variances)[:, 1:].clip(min=1e-9).sum(axis=0)
        if not wide:
            return np.asarray(freedom * self.likelihood.overlap)
        # A diagonal counts correlated columns many times; random probes measure the total.
        # With too low a count, a regression would slide to interpolation.
        count = 1 if self.likelihood.classification else min(_PROBE_CELLS // self.X.size + 1, 16)
        probes = np.random.default_rng(0).choice([-1.0, 1.0], (count, *variances.shape))
        probes[:, :, 0] = 0
        total = float(np.mean([self._trace_along(probe) for probe in probes]))
        return np.asarray(freedom * min(max(total / float(freedom.sum()), 1e-3), 1.0))

    def _trace_along(self, signs: Array) -> float:
        probe = self.centred(signs) * np.sqrt(self.penalty)
        pushed = self.times(probe / self.penalty) - probe
        tolerance = 0.01 if self.likelihood.classification else 1e-4
        solved = _conjugate_gradients(self.times, self.precondition, pushed, tolerance)
        return float(np.vdot(probe, solved))

    def times(self, direction: Array) -> Array:
        change = _scores(self.X, direction)
        if len(change) > 1:
            change -= np.einsum("kn,kn->n", self.mean, change)
            change *= self.mean
        elif self.likelihood.classification:
            change *= self.mean * (1 - self.mean)
        pushed: Array = _moments(self.X, change * self.likelihood.weights)
        pushed += self.penalty * direction
        return pushed

    def precondition(self, gradient: Array) -> Array:
        if self.covariance.ndim == 2:
            return self.centred(self.covariance * gradient)
        return self.centred(np.matmul(self.covariance, gradient[:, :, None])[:, :, 0])

    @staticmethod
    def centred(direction: Array) -> Array:
        """Remove a shift of all classes alike, which changes no probability."""
        return direction - direction.mean(axis=0) if len(direction) > 1 else direction


def _conjugate_gradients(
    times: Callable[[Array], Array],
    precondition: Callable[[Array], Array],
    right: Array,
    tolerance: float = 0.01,
) -> Array:
    solution, residual = np.zeros_like(right), right.copy()
    direction = precondition(residual)
    size = first = np.vdot(residual, direction)
    for _ in range(25):
        if size <= tolerance * first or size < 1e-30:
            break
        product = times(direction)
        length = size / max(np.vdot(direction, product), 1e-300)
        solution += length * direction
        residual -= length * product
        improved = precondition(residual)
        size, previous = np.vdot(residual, improved), size
        direction = improved + size / previous * direction
    return solution


def _line_search(
    X: Array,
    likelihood: Likelihood,
    penalty: Array,
    coef: Array,
    scores: Array,
    step: Array,
    decrement: float,
) -> tuple[Array, Array]:
    change = _scores(X, step)
    if not likelihood.classification or np.abs(change).max() < 1:  # Such a step always descends.
        return coef + step, scores + change

    def objective(length: float) -> float:
        loss = likelihood.losses(scores + length * change) @ likelihood.weights
        return float(loss + (np.square(coef + length * step) @ penalty).sum())

    start, length = objective(0.0), 1.0
    while objective(length) > start - 0.1 * length * decrement:
        length /= 3
        if length < 1e-8:
            return coef, scores
    return coef + length * step, scores + length * change


def _tuned(
    penalty: Array, coef: Array, freedom: Array, noise: float, likelihood: Likelihood
) -> Array:
    if not len(freedom):
        return penalty
    old, squares = penalty[1:], np.square(coef[:, 1:]).sum(axis=0) / noise
    new = (_PRIOR_DEGREES + freedom) / (_PRIOR_DEGREES / old.mean() + squares)
    new *= freedom.sum() / (new @ squares + 1e-300)
    weakest = _WEAKEST_PENALTY if likelihood.classification else 1e-9
    new = new.clip(old / 30, old * 30).clip(weakest, 1e3 * likelihood.weights.sum())
    return np.concatenate([penalty[:1], new])


def eliminate(fit: RidgeFit, prices: Array, overlap: float) -> Array:
    """Drop columns, the least useful first, while one explains less than its price.

    Works on the quadratic approximation of the loss, without refitting. Returns a mask of the
    columns that stay.
    """
    coef, covariance = fit.coef.copy(), fit.covariance.copy()
    kept = np.ones(len(prices), dtype=bool)
    if covariance.ndim == 2:
        return np.asarray(overlap * (coef**2 / covariance).sum(axis=0)[1:] / fit.noise >= prices)
    while kept.any():
        variances = covariance.diagonal(axis1=1, axis2=2).clip(min=1e-300)
        surplus = overlap * (coef**2 / variances).sum(axis=0)[1:] / fit.noise - prices
        surplus[~kept] = np.inf
        worst = int(surplus.argmin())
        if not surplus[worst] < 0:
            break
        kept[worst] = False
        column = covariance[:, worst + 1].copy()
        leverage = column / variances[:, worst + 1, None]
        coef -= leverage * coef[:, worst + 1, None]
        covariance -= leverage[:, :, None] * column[:, None, :]
        coef[:, 1:][:, ~kept] = 0.0
    return kept
