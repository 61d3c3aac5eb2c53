"""Score functions for `SelectKBest` and its relatives."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy import stats
from scipy.spatial.distance import cdist
from sklearn.feature_selection import r_regression
from sklearn.utils import check_array, check_random_state

from ._inputs import (
    Array,
    ColumnIndex,
    Seed,
    as_names,
    as_table,
    check_integer,
    check_target,
    column_names,
    encode_target,
    naming_columns,
    unit_range,
)
from ._work import progress

MAX_DISCRETE_VALUES = 10
BLOCK_CELLS = 2**18  # distances or differences held at once
TIE = 1e-9  # distances closer than this differ only by rounding


def rank_sum(X: Any, y: Any, *, regression: bool | None = None) -> tuple[Array, Array]:
    """Test each column, on its own, for a shift in its ranks between the classes.

    Parameters
    ----------
    X : array or DataFrame of shape (n_rows, n_columns)
        Numbers, with none missing.
    y : array of shape (n_rows,)
        The target.
    regression : bool, optional
        Whether y is a quantity. By default it is if it has fractions or more than 30 numbers.

    Returns
    -------
    scores : ndarray
        The absolute z of Wilcoxon's rank-sum test for two classes, the Kruskal-Wallis H for more,
        and the absolute Spearman correlation for regression. All allow for ties.
    p_values : ndarray
        Two-sided. A constant column has score 0 and p-value 1.

    Examples
    --------
    >>> rank_sum([[1, 5], [2, 7], [3, 7], [4, 5]], [0, 0, 1, 1])[0].round(2)
    array([1.55, 0.  ])
    """
    with naming_columns(X):
        X = check_array(X, dtype=float, ensure_min_samples=2, input_name="X")
    y, regression = encode_target(check_target(X, y), regression)
    scores, p_values = np.zeros(X.shape[1]), np.ones(X.shape[1])
    varying = (X[0] != X).any(axis=0)
    if not varying.any():
        return scores, p_values
    if regression:
        ranks = stats.rankdata(X[:, varying], axis=0)
        scores[varying] = np.abs(r_regression(ranks, stats.rankdata(y))).clip(max=1)
        if len(y) > 2:  # the t test, in a form that does not divide by zero at a correlation of 1
            p_values = stats.beta.cdf(1 - scores**2, len(y) / 2 - 1, 0.5)
    else:
        test = stats.kruskal(*(X[y == label][:, varying] for label in range(y.max() + 1)), axis=0)
        statistic = np.maximum(test.statistic, 0)
        scores[varying] = np.sqrt(statistic) if y.max() == 1 else statistic  # H is z squared
        p_values[varying] = stats.chi2.sf(statistic, y.max())
    return scores, p_values


def relieff(
    X: Any,
    y: Any,
    *,
    n_neighbors: int = 10,
    discrete: Any = "auto",
    regression: bool | None = None,
    max_samples: int | None = None,
    random_state: Seed = 0,
) -> Array:
    """Score columns by how they differ between near rows whose targets differ.

    This is ReliefF (Kononenko, 1994) and, for regression, RReliefF (Robnik-Šikonja and Kononenko,
    1997). It sees interactions. Time grows with the square of the rows, and memory with the rows.
    Rows that tie for the last neighbour's place share it, so row order does not matter.

    Parameters
    ----------
    X : array or DataFrame of shape (n_rows, n_columns)
        Numbers, with none missing.
    y : array of shape (n_rows,)
        The target.
    n_neighbors : int, default=10
        Neighbours of each row: from each class, or in all for regression.
    discrete : "auto", bool, boolean mask, or list of names or positions, default="auto"
        Columns whose values are only equal or unequal. "auto" takes those with at most 10 distinct
        values, all whole. The others differ by their gap as a share of their range.
    regression : bool, optional
        Whether y is a quantity. By default it is if it has fractions or more than 30 numbers.
    max_samples : int, optional
        Find neighbours for only this many random rows, which makes the time linear in rows.
    random_state : int, RandomState or None, default=0
        Seeds that sample.

    Returns
    -------
    ndarray
        One score per column, from -1 to 1. Useless columns are near 0 or below.

    Examples
    --------
    >>> relieff([[0, 0], [0, 1], [1, 0], [1, 1]], [0, 0, 1, 1], n_neighbors=1)
    array([ 1., -1.])
    """
    table = as_table(X)
    with naming_columns(table):
        X = check_array(table, dtype=float, ensure_min_samples=2, input_name="X")
    y, regression = encode_target(check_target(X, y), regression)
    check_integer(n_neighbors, "n_neighbors", 1)
    rows = np.arange(len(X))
    if max_samples is not None and check_integer(max_samples, "max_samples", 1) < len(X):
        rows = check_random_state(random_state).choice(len(X), max_samples, replace=False)
    space = _Space(X, _discrete_mask(X, discrete, column_names(table)))
    return (_regression_scores if regression else _class_scores)(space, y, rows, n_neighbors)


def _discrete_mask(X: Array, discrete: Any, names: list[Any]) -> Array:
    if isinstance(discrete, str) and discrete == "auto":
        levels = (np.unique(column) for column in X.T)
        return np.array([len(v) <= MAX_DISCRETE_VALUES and not (v % 1).any() for v in levels])
    if isinstance(discrete, bool | np.bool_):
        return np.full(len(names), discrete)
    wanted = as_names(discrete)
    if len(wanted) == len(names) and np.asarray(wanted).dtype == bool:
        return np.asarray(wanted)
    return np.isin(np.arange(len(names)), ColumnIndex(names).positions(wanted, "discrete"))


class _Space:
    """Rows whose distance is the sum of their columns' differences, each from 0 to 1."""

    def __init__(self, X: Array, discrete: Array) -> None:
        self.values = unit_range(X)
        indicators = [np.empty((len(X), 0), dtype=bool)]
        self.few_levels = np.zeros_like(discrete)
        for column in np.flatnonzero(discrete):
            levels, codes = np.unique(X[:, column], return_inverse=True)
            self.values[:, column] = codes  # so that a difference capped at 1 means "unequal"
            if len(levels) <= MAX_DISCRETE_VALUES:
                self.few_levels[column] = True
                indicators.append(codes[:, None] == np.arange(len(levels)))
        self.indicators = np.hstack(indicators).astype(np.float32)
        self.continuous = np.ascontiguousarray(self.values[:, ~discrete])
        self.many_levels = np.ascontiguousarray(self.values[:, discrete & ~self.few_levels])

    def distances(self, rows: Array) -> Iterator[tuple[Array, Array]]:
        """Yield blocks of rows with their distances to all rows. None is its own neighbour."""
        size = max(8, BLOCK_CELLS // len(self.values))
        with progress("rows", len(rows)) as bar:
            for start in range(0, len(rows), size):
                block = rows[start : start + size]
                matches = self.indicators[block] @ self.indicators.T
                distance = np.subtract(self.few_levels.sum(), matches, dtype=float)
                if self.continuous.size:
                    distance += cdist(self.continuous[block], self.continuous, "cityblock")
                if self.many_levels.size:
                    share = cdist(self.many_levels[block], self.many_levels, "hamming")
                    distance += share * self.many_levels.shape[1]
                distance[np.arange(len(block)), block] = np.inf
                yield block, distance
                bar.update(len(block))

    def summed_differences(self, first: Array, second: Array, weights: Array) -> Array:
        """Return each column's weighted difference over pairs of rows. Weights may be stacked."""
        size = max(1, BLOCK_CELLS // self.values.shape[1])
        total = np.zeros((*weights.shape[:-1], self.values.shape[1]))
        for start in range(0, len(first), size):
            part = slice(start, start + size)
            gaps = np.abs(self.values[first[part]] - self.values[second[part]])
            total += weights[..., part] @ np.minimum(gaps, 1, out=gaps)
        return total


def _nearest(distance: Array, n_neighbors: int) -> tuple[Array, Array, Array]:
    """Return the row, column and weight of each row's nearest columns. A row's weights sum to 1."""
    most = min(n_neighbors, distance.shape[1])
    nearest = np.sort(np.partition(distance, most - 1, axis=1)[:, :most], axis=1)
    wanted = np.isfinite(nearest).sum(axis=1)
    edge = np.where(wanted > 0, nearest[np.arange(len(nearest)), wanted - 1], -1)
    row, column = np.nonzero(distance <= edge[:, None] + TIE)
    tied = distance[row, column] >= edge[row] - TIE
    n_inside, n_tied = np.bincount(row, ~tied), np.bincount(row, tied)
    share = np.where(tied, (wanted[row] - n_inside[row]) / n_tied[row], 1)
    return row, column, share / wanted[row]


def _class_scores(space: _Space, y: Array, rows: Array, n_neighbors: int) -> Array:
    prior = np.bincount(y) / len(y)
    members = [np.flatnonzero(y == label) for label in range(len(prior))]
    scores = np.zeros(space.values.shape[1])
    for block, distance in space.distances(rows):
        for label, candidates in enumerate(members):
            row, column, weight = _nearest(distance[:, candidates], n_neighbors)
            own = y[block[row]]
            weight *= np.where(own == label, -1, prior[label] / (1 - prior[own]))
            scores += space.summed_differences(block[row], candidates[column], weight)
    return scores / len(rows)


def _regression_scores(space: _Space, y: Array, rows: Array, n_neighbors: int) -> Array:
    y = unit_range(y)
    # Row 0 weighs each pair by how far its targets differ, and row 1 by how far they agree.
    sums, totals = np.zeros((2, space.values.shape[1])), np.zeros((2, 1))
    for block, distance in space.distances(rows):
        row, column, weight = _nearest(distance, n_neighbors)
        gap = np.abs(y[block[row]] - y[column])
        weights = weight * np.stack([gap, 1 - gap])
        sums += space.summed_differences(block[row], column, weights)
        totals += weights.sum(axis=1, keepdims=True)
    differing, agreeing = sums / np.where(totals > 0, totals, 1)
    return np.asarray(differing - agreeing)
