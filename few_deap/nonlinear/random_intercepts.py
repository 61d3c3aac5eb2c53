"""Allow for rows that share an error with their group, as one subject's measurements do."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from ..gp.operators import Array
from .sample import Sample

#: The variances of a group's error that are tried, as multiples of a row's own.
_RATIOS = np.r_[0.0, np.geomspace(1e-2, 1e4, 60)]


class RandomIntercepts(NamedTuple):
    """The likeliest model in which each group shifts its errors by a normal amount."""

    #: How much lower the deviance is than with independent errors.
    gain: float
    #: A unit vector over the rows of each group, and the share of the variance along it that
    #: the shift explains.
    directions: sparse.csc_array
    shares: Array

    def whitened(self, rows: Array) -> Array:
        """Transform some vectors of weighted errors so that their entries are independent."""
        shrinkage = 1 - np.sqrt(1 - self.shares)
        return np.asarray(rows - (rows @ self.directions * shrinkage) @ self.directions.T)


def random_intercepts(sample: Sample, residual: Array, tangents: Array) -> RandomIntercepts:
    """Maximise the likelihood, while the constants may move along some orthonormal tangents."""
    assert sample.groups is not None
    codes, n_rows = np.unique(sample.groups, return_inverse=True)[1], len(sample)
    sizes = np.bincount(codes, sample.weights) + 1e-300
    directions = sparse.csc_array((sample.roots / np.sqrt(sizes)[codes], (range(n_rows), codes)))
    inflations = 1 + _RATIOS[:, None] * sizes
    shares, both = 1 - 1 / inflations, np.vstack([tangents, residual])
    along = both @ directions
    grams = np.array([both @ both.T]) - [along * own @ along.T for own in shares]
    moments = grams[:, :-1, -1:]
    explained = (moments * np.linalg.solve(grams[:, :-1, :-1], moments)).sum(axis=(1, 2))
    squares = np.maximum(grams[:, -1, -1] - explained, 1e-300)
    deviances = n_rows * np.log(squares) + np.log(inflations).sum(axis=1)
    best = deviances.argmin()
    return RandomIntercepts(float(deviances[0] - deviances[best]), directions, shares[best])
