"""Fit a linear model by Newton's method, while the evidence tunes a penalty for each column.

The update of the penalties is MacKay's (1992), under a Student-t prior: columns share one scale,
and a column with a large effect escapes it. A grid search would need dozens of fits instead.
"""

from dataclasses import dataclass

import numpy as np

from ..gp.operators import Array
from .likelihood import Likelihood
from .newton import WIDE, NewtonSystem, hessians_of, inverses_of, newton_step, scores_of

_PRIOR_DEGREES = 3.0
_WEAKEST_PENALTY = 1e-4
_MAX_STEPS = 30
#: A preconditioner may be stale, until the loss has moved by this much for each further output.
_STALE = 2.0


@dataclass(frozen=True)
class RidgeFit:
    """A fitted model. Position 0 of each axis of columns is the intercept."""

    coef: Array
    penalty: Array
    #: Each output's inverse Hessian, or for a wide table its inverse diagonal.
    covariance: Array
    scores: Array
    #: The variance of the noise, or 1 for a loss with no dispersion.
    noise: float


def fit_ridge(
    X: Array,
    likelihood: Likelihood,
    coef: Array | None = None,
    penalty: Array | None = None,
    *,
    tune: bool = True,
    tilt: Array | float = 0.0,
) -> RidgeFit:
    """Fit on standardised columns, from a start if one is given. ``tune`` moves its penalties."""
    if coef is None or penalty is None:
        coef, penalty = _cold_start(X.shape[1], likelihood)
    loss = likelihood.loss
    if X.shape[1] > WIDE and not loss.has_dispersion:
        X = X.astype(np.float32)  # Each pass over a wide table waits on memory.
    scores, noise, drift = scores_of(X, coef), 1.0, np.inf
    for count in range(_MAX_STEPS):
        if drift > _STALE * (len(coef) - 1):
            curvature, drift = likelihood.curvature(scores), 0.0
            hessians = hessians_of(X, curvature)
        covariance = inverses_of(hessians, penalty)
        system = NewtonSystem(X, likelihood, scores, penalty, covariance, tilt)
        before = coef
        coef, scores, decrement = newton_step(system, coef)
        if coef is before and not likelihood.is_default:  # It has come to rest at a kink.
            decrement = 0.0
        drift += decrement * (not loss.is_quadratic)
        freedom = system.freedom() if tune or loss.has_dispersion else coef[0, :0]
        if loss.has_dispersion:
            spare = max(likelihood.n_rows - freedom.sum() - 1, 1.0)
            noise = max(likelihood.noise_total(scores) / spare, 1e-14)
        is_settled = decrement < likelihood.tolerance * noise * likelihood.freedom
        if count == _MAX_STEPS - 1 or (is_settled and count):
            break
        if not tune:
            if is_settled or (loss.is_quadratic and covariance.ndim == 3):
                break
            continue
        tuned = _tuned(penalty, coef, freedom, noise, likelihood)
        # With more columns than rows the evidence is nearly flat towards interpolation.
        crowded = X.shape[1] > max(len(X), WIDE) and freedom.sum() > 0.4 * len(X) * len(coef)
        penalty = np.maximum(tuned, penalty) if crowded else tuned
    return RidgeFit(coef, penalty, covariance, scores, noise)


def project(X: Array, likelihood: Likelihood, reference: Array) -> RidgeFit:
    """Fit to a reference model's scores, and not to the target (Goutis and Robert, 1998).

    The reference's own gradient is taken off the loss, which leaves its Bregman divergence from
    the reference. For least squares, classes and counts that is the Kullback-Leibler divergence.
    """
    likelihood = likelihood.around(reference)
    slight = 1e-14 if likelihood.loss.has_dispersion else _WEAKEST_PENALTY
    penalty = np.array([1e-14, *[slight] * X.shape[1]])
    design = np.column_stack([np.ones(len(X)), X])
    # The nearest scores are a start from which even a loss with kinks has little way to go.
    moments = design.T * likelihood.curvature(reference).sum(axis=0)
    coef = np.linalg.lstsq(moments @ design, moments @ reference.T, rcond=1e-13)[0].T
    return fit_ridge(X, likelihood, coef, penalty, tune=False, tilt=likelihood.residual(reference))


def with_signs(X: Array, likelihood: Likelihood, fit: RidgeFit, signs: Array) -> RidgeFit:
    """Move a fit to the minimum of the loss whose weights are multiplied by ``signs``.

    Each step takes its gradient from those and its curvature from the positive weights. If the
    steps do not shrink, the signed loss has no minimum nearby, and the fit stays as it was.
    """
    moved, last = fit, np.inf
    for _ in range(_MAX_STEPS):
        before, tilt = moved.scores, likelihood.residual(moved.scores) * (1 - signs)
        moved = fit_ridge(X, likelihood, moved.coef, moved.penalty, tune=False, tilt=tilt)
        step = float((np.square(moved.scores - before) * likelihood.curvature(before)).sum())
        if step < 1e-6 * fit.noise:
            return moved
        if not step < last:
            return fit
        last = step
    return moved


def _cold_start(n_columns: int, likelihood: Likelihood) -> tuple[Array, Array]:
    coef = np.zeros((len(likelihood.target), n_columns + 1))
    coef[:, 0] = likelihood.intercept
    if not likelihood.loss.has_dispersion:
        start = n_columns / 4 if n_columns > WIDE else 1.0
    else:  # Near interpolation the residual is no evidence, so a crowded fit starts far from it.
        start = float(n_columns) if n_columns > min(WIDE, likelihood.weights.sum() / 2) else 0.1
    return coef, np.array([1e-6, *[start] * n_columns])


def _tuned(
    penalty: Array, coef: Array, freedom: Array, noise: float, likelihood: Likelihood
) -> Array:
    if not len(freedom):
        return penalty
    old, squares = penalty[1:], np.square(coef[:, 1:]).sum(axis=0) / noise
    new = (_PRIOR_DEGREES + freedom) / (_PRIOR_DEGREES * len(old) / old.sum() + squares)
    new *= freedom.sum() / (new @ squares + 1e-300)
    weakest = 1e-9 if likelihood.loss.has_dispersion else _WEAKEST_PENALTY
    new = np.maximum(np.minimum(new, old * 30), np.maximum(old / 30, weakest))
    return np.concatenate([penalty[:1], np.minimum(new, 1e3 * likelihood.n_rows)])
