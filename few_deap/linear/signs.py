"""A ridge fit in which some coefficients have a given sign."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import nnls

from ..gp.operators import Array
from .ridge import RidgeFit


def fit_signed(X: Array, solve: Callable[[Array], RidgeFit], signs: Array) -> Array:
    """Give the intercept and coefficients of one output. A sign of 0 leaves a column free."""
    kept = np.ones(len(signs), dtype=bool)
    fit = solve(X)
    if (fit.coef[0, 1:] * signs < 0).any():
        kept[_held_at_zero(fit, signs)] = False
        fit = solve(X[:, kept])
    # That step was exact only for a quadratic loss and fixed penalties.
    while (margins := fit.coef[0, 1:] * signs[kept]).min(initial=0) < 0:
        kept[np.flatnonzero(kept)[margins.argmin()]] = False
        fit = solve(X[:, kept])
    coef = np.zeros((1, len(signs) + 1))
    coef[:, np.r_[True, kept]] = fit.coef
    return coef


def _held_at_zero(fit: RidgeFit, signs: Array) -> Array:
    """Find the constraints that bind, by non-negative least squares on the loss's quadratic."""
    at = np.flatnonzero(signs)
    own = fit.covariance[0]
    covariance = np.diag(own[at + 1]) if own.ndim == 1 else own[np.ix_(at + 1, at + 1)]
    variances, axes = np.linalg.eigh(covariance)
    whitening = (axes / np.sqrt(variances.clip(min=1e-12 * variances.max()))).T
    sizes, _ = nnls(whitening * signs[at], whitening @ fit.coef[0, at + 1], maxiter=50 * len(at))
    return np.asarray(at[sizes == 0])
