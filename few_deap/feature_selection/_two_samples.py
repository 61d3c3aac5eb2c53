"""Tests of whether two weighted samples have one distribution.

The samples are stacked. Each row has a share: the first sample's add up to 1 and the second's to
-1, so a sum over the shares is a difference of weighted means. Weights may be negative.
"""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.ensemble import HistGradientBoostingClassifier

from ._inputs import Array

#: A column's shape is tested in so many bins, and by so many polynomials of its ranks.
_BINS, _DEGREE = 20, 4
#: So many of a column's polynomials or levels enter the tests of pairs.
_PAIRED = 3
_CLASSIFIER_ROWS = 40_000


class Test(NamedTuple):
    """A p-value, and the size of the difference in standard deviations."""

    p: float
    distance: float


class Encoded(NamedTuple):
    """One column of both samples."""

    #: Ranks from -1 to 1, or the codes of levels. A gap is NaN.
    values: Array
    #: The indicators of its bins, and its smooth functions, in rows.
    bins: Array
    smooth: Array


def encode(column: pd.Series) -> Encoded:
    """Describe numbers and dates by their ranks, and anything else by its commonest levels."""
    column = column.infer_objects()
    if is_ordered := column.dtype.kind in "biufmM":
        values = (2 * (column.rank() - 0.5) / column.count() - 1).to_numpy(float, na_value=np.nan)
        codes = np.floor((values + 1) / 2 * _BINS)
    else:
        ranks = {level: rank for rank, level in enumerate(column.value_counts().index)}
        values = column.astype(object).map(ranks).to_numpy(float, na_value=np.nan)
        codes = values = values.clip(max=5 * _BINS)
    codes = np.nan_to_num(codes, nan=-1)
    bins = codes == np.unique(codes)[:, None]
    if not is_ordered:
        return Encoded(values, bins, 1.0 * bins[:_DEGREE])
    smooth = np.polynomial.legendre.legvander(np.nan_to_num(values), _DEGREE).T[1:]
    return Encoded(values, bins, smooth)


def _centred(rows: Array, shares: Array) -> Array:
    return np.asarray(rows - (rows @ _pooled(shares))[..., None])


def _pooled(shares: Array) -> Array:
    """Give weights that mix the samples by their precision, with every row counted as positive."""
    first = shares > 0
    sizes = np.abs(shares) / np.where(first, *(np.square(shares[x]).sum() for x in (first, ~first)))
    return np.asarray(sizes / sizes.sum())


def means_test(rows: Array, shares: Array) -> Test:
    """Test whether some functions have the same means.

    The sandwich variance allows for weights that depend on the values, and the pooled one for a
    level that a small sample lacks by chance. A difference must show under both.
    """
    rows = _centred(rows, shares)
    gaps, statistics, freedom = rows @ shares, [], 1
    for weights in (shares**2, _pooled(shares) * (shares @ shares)):
        sizes, vectors = np.linalg.eigh(rows * weights @ rows.T)
        kept = sizes > 1e-9 * max(sizes.max(), 1e-9 * (shares @ shares))
        statistics.append(float((np.square(gaps @ vectors[:, kept]) / sizes[kept]).sum()))
        freedom = max(int(kept.sum()), 1)
    distance = np.sqrt(max(statistics[1] - freedom, 0) * (shares @ shares))
    return Test(float(stats.chi2.sf(min(statistics), freedom)), float(distance))


def alone(column: Encoded, shares: Array) -> Test:
    """Test one column, for a broad difference and for a narrow one."""
    tests = [means_test(rows, shares) for rows in (column.smooth, 1.0 * column.bins)]
    return Test(min(2 * min(one.p for one in tests), 1.0), max(one.distance for one in tests))


def pairs(columns: list[Encoded], shares: Array) -> tuple[Array, Array]:
    """Test each pair's dependence, by the means of products. Give p-values and distances."""
    rows: Array = np.zeros((len(columns), _PAIRED, len(shares)))
    for own, column in zip(rows, columns, strict=True):
        own[: len(column.smooth)] = _centred(column.smooth[:_PAIRED], shares)
    rows, pooled, total = rows.reshape(-1, len(shares)), _pooled(shares), shares @ shares
    squares, means = rows**2, rows * pooled @ rows.T
    gaps, variances = np.abs(rows * shares @ rows.T), squares * pooled @ squares.T - means**2
    sandwich = squares * shares**2 @ squares.T - 2 * means * (rows * shares**2 @ rows.T)
    errors = np.sqrt(np.maximum(sandwich + total * means**2, total * variances).clip(min=1e-24))
    z, distances = (
        (gaps / scale).reshape(2 * (len(columns), _PAIRED)).max(axis=(1, 3))
        for scale in (errors, np.sqrt(variances.clip(min=1e-18)))
    )
    return np.minimum(2 * _PAIRED**2 * stats.norm.sf(z), 1.0), distances


def together(table: Array, first: Array, shares: Array, level: float, rng: Any) -> tuple[Test, int]:
    """Train a classifier on half of the rows and test it on the others (Friedman, 2003).

    If p is below ``level``, also give the column that it needs most. ``first`` marks one sample.
    """
    order = rng.permutation(len(table))[:_CLASSIFIER_ROWS]
    train, test = order[::2], order[1::2]
    table = np.floor(table * _BINS)  # The learner's own weighted binning takes longer than its fit.
    # A negative weight counts for the other sample.
    learner = HistGradientBoostingClassifier(max_iter=60, early_stopping=False, random_state=0)
    learner.fit(table[train], shares[train] > 0, np.abs(shares[train]) / np.abs(shares).mean())
    held, first = table[test], first[test]
    totals = [shares[test][side].sum() for side in (first, ~first)]
    if totals[0] <= 0 or totals[1] >= 0:
        return Test(1.0, 0.0), 0
    shares = shares[test] / np.abs(np.where(first, *totals))

    def gap_without(at: int) -> float:
        shuffled = held.copy()
        shuffled[:, at] = rng.permutation(held[:, at])
        return float(learner.predict_proba(shuffled)[:, 1] @ shares)

    result = means_test(learner.predict_proba(held)[:, 1:].T, shares)
    return result, min(range(table.shape[1]), key=gap_without) if result.p < level else 0
