"""A ridge fit in which some coefficients have a given sign."""

import numpy as np
from scipy.optimize import nnls

from ..gp.operators import Array
from .likelihood import Likelihood
from .ridge import RidgeFit, fit_ridge


def fit_signed(X: Array, likelihood: Likelihood, signs: Array) -> Array:
    """Give the intercept and coefficients of one output. A sign of 0 leaves a column free."""
    kept = np.ones(len(signs), dtype=bool)
    fit = fit_ridge(X, likelihood)
    if (fit.coef[0, 1:] * signs < 0).any():
        kept[_held_at_zero(fit, signs)] = False
        fit = fit_ridge(X[:, kept], likelihood)
    # That step was exact only for a quadratic loss and fixed penalties.
    while (margins := fit.coef[0, 1:] * signs[kept]).min(initial=0) < 0:
        kept[np.flatnonzero(kept)[margins.argmin()]] = False
        fit = fit_ridge(X[:, kept], likelihood)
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
