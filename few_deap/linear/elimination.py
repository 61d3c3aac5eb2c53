"""Backward elimination on a fitted linear model."""

import numpy as np

from ..gp.operators import Array
from .ridge import RidgeFit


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
