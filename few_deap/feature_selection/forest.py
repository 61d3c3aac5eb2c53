"""Selection by a forest that pays to use a new column."""

from dataclasses import dataclass
from math import isqrt
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.utils.validation import validate_data

from ..data.checks import check_groups, check_weights
from ..learners.fitting import steps_of
from ..seeding import seeded
from ._base import SupervisedSelector
from ._inputs import (
    Array,
    Seed,
    as_table,
    check_integer,
    check_number,
    check_target,
    column_names,
    draw_seed,
    encode_target,
    naming_columns,
    target_matrix,
    unit_range,
)
from ._learners import fit_learner
from ._work import progress

BLOCK_CELLS = 2**20  # running sums held at once in a split search
ROUNDING = 1e-12  # gains below this share of the root's impurity count as none


@dataclass(eq=False, repr=False, kw_only=True)
class RegularizedForestSelector(SupervisedSelector):
    """Choose the columns that a regularised random forest splits on (Deng and Runger, 2012).

    At each node, every column that the forest has already used competes with a random few that it
    has not. A newcomer's gain is multiplied by its factor, so it enters only if it is clearly
    better. Gain is the fall in Gini impurity, or in squared error. The trees are not kept.

    Parameters
    ----------
    n_estimators : int, default=30
        The number of trees, each grown on a bootstrap sample.
    new_feature_factor : float from 0 to 1, default=0.8
        λ, the factor of a new column. Lower chooses fewer.
    importances : array, Series, DataFrame, callable or estimator, optional
        Makes the factor of column i ``(1 - gamma) * λ + gamma * importances[i] / max(importances)``
        (Deng and Runger, 2013). Negative values count as 0. Give numbers in column order or by
        name, or a `subset_importance` table. Or give a score function ``f(X, y)``, a
        `SubsetImportanceSelector` or an estimator with `feature_importances_`: these are run inside
        `fit`, so that they never see held-out rows.
    gamma : float from 0 to 1, default=0.5
        The say that `importances` have.
    max_features : int or "sqrt", default="sqrt"
        New columns tried at each node.
    min_gain : float from 0 to 1, optional
        The least gain, after its factor, for which a node splits, as a share of the root's
        impurity. Lower finds weaker columns. At 0, chance gains let nearly every column in.
        The default follows the size of those gains: 20 / rows, held between 0.005 and 0.1.
    max_depth : int or None, default=None
        The greatest depth of a tree.
    min_samples_leaf : int, default=5
        The fewest distinct rows on each side of a split.
    regression : bool, optional
        Whether y is a quantity. By default it is if it has fractions or more than 30 numbers.
    random_state : int, RandomState or None, default=0
        Seeds the samples of rows and columns.

    Attributes
    ----------
    support_ : ndarray of bool
        Which columns were used.
    feature_importances_ : ndarray
        Each column's share of the total gain.
    factors_ : ndarray
        Each column's factor while it was new.
    """

    n_estimators: int = 30
    new_feature_factor: float = 0.8
    importances: Any = None
    gamma: float = 0.5
    max_features: int | str = "sqrt"
    min_gain: float | None = None
    max_depth: int | None = None
    min_samples_leaf: int = 5
    regression: bool | None = None
    random_state: Seed = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow the forest, and note the columns that it uses.

        Parameters
        ----------
        X : array or DataFrame of shape (n_rows, n_columns)
            Numbers, with none missing.
        y : array of shape (n_rows,)
            The target.
        sample_weight : array of shape (n_rows,), optional
            Non-negative weights for the impurities.
        groups : array of shape (n_rows,), optional
            Passed to an estimator given as `importances`, if it takes them.

        Returns
        -------
        self
            The fitted selector.
        """
        with naming_columns(X):
            values = validate_data(self, X, dtype=float, ensure_min_samples=2)
        y, weights = check_target(values, y), check_weights(sample_weight, len(values))
        n_trees = check_integer(self.n_estimators, "n_estimators", 1)
        leaf = check_integer(self.min_samples_leaf, "min_samples_leaf", 1)
        depth = len(y) if self.max_depth is None else check_integer(self.max_depth, "max_depth", 1)
        n_tried = isqrt(values.shape[1])
        if self.max_features != "sqrt":
            n_tried = check_integer(self.max_features, "max_features", 1, why=" or 'sqrt'")
        rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
        target, regression = encode_target(y[rows], self.regression)
        seed = draw_seed(self.random_state)
        self.factors_ = self._factors(as_table(X), y, weights, check_groups(groups, len(y)), seed)

        targets = target_matrix(unit_range(target) if regression else target, regression)
        weights = np.ones(len(y)) if weights is None else weights[rows] / weights.max()
        effective_rows = weights.sum() ** 2 / (weights**2).sum()
        min_gain = float(np.clip(20 / effective_rows, 0.005, 0.1))
        if self.min_gain is not None:
            min_gain = check_number(self.min_gain, "min_gain", 0, 1)
        rng = np.random.RandomState(seed)
        forest = _Forest(values[rows], targets, self.factors_, n_tried, leaf, rng)
        with progress("trees", n_trees) as bar:
            for _ in range(n_trees):
                copies = np.bincount(rng.randint(len(rows), size=len(rows)), minlength=len(rows))
                forest.grow(weights * copies, depth, min_gain)
                bar.update()
        self.support_ = forest.gains > 0
        self.feature_importances_ = forest.gains / (forest.gains.sum() or 1)
        return self

    def _factors(self, X: Any, y: Array, weights: Any, groups: Any, seed: int) -> Array:
        base = check_number(self.new_feature_factor, "new_feature_factor", 0, 1)
        gamma = check_number(self.gamma, "gamma", 0, 1)
        if self.importances is None:
            return np.full(X.shape[1], base)
        importances = _read_importances(self.importances, X, y, weights, groups, seed).clip(0)
        return np.asarray((1 - gamma) * base + gamma * importances / (importances.max() or 1))


def _read_importances(source: Any, X: Any, y: Array, weights: Any, groups: Any, seed: int) -> Array:
    """Return one finite importance per column, from any form that the selector accepts."""
    names = column_names(X)
    if hasattr(source, "fit"):
        fitted = steps_of(fit_learner(seeded(source, seed), X, y, weights, groups))[-1]
        if hasattr(fitted, "importance_"):  # it leaves out the columns kept or excluded
            source = fitted.importance_["mean_gain"].reindex(names, fill_value=0.0)
        elif hasattr(fitted, "feature_importances_"):
            source = fitted.feature_importances_
        else:
            raise ValueError(f"importances: {type(fitted).__name__} has no feature_importances_.")
    elif callable(source):
        result = source(X, y)
        source = result[0] if isinstance(result, tuple) else result  # scores and p-values
        source = np.where(np.isnan(source), 0, source)  # as for a constant column
    if isinstance(source, pd.DataFrame) and "mean_gain" in source:
        source = source["mean_gain"]
    if isinstance(source, pd.Series) and isinstance(X, pd.DataFrame):
        if missing := [name for name in names if name not in source.index]:
            raise ValueError(f"importances has no value for {missing}. Give one for each column.")
        source = source.loc[names]
    values = np.asarray(source, dtype=float)
    if values.shape != (len(names),) or not np.isfinite(values).all():
        raise ValueError(f"importances must be {len(names)} finite numbers, one for each column.")
    return values


class _Forest:
    """Grows trees only to add up the gain of each column."""

    def __init__(
        self,
        X: Array,
        targets: Array,
        factors: Array,
        n_tried: int,
        leaf: int,
        rng: np.random.RandomState,
    ) -> None:
        self.columns, self.targets = np.ascontiguousarray(X.T), targets
        self.factors, self.n_tried, self.leaf, self.rng = factors, n_tried, leaf, rng
        self.gains = np.zeros(X.shape[1])

    def grow(self, weights: Array, max_depth: int, min_gain: float) -> None:
        """Grow one tree level by level, so that large nodes have the first pick of columns."""
        mean = np.average(self.targets, axis=0, weights=weights)
        impurity = (weights @ (self.targets - mean) ** 2).sum()
        nodes = [(np.flatnonzero(weights), 0)]
        for rows, depth in nodes:
            targets = self.targets[rows]
            if depth == max_depth or len(rows) < 2 * self.leaf or (targets == targets[0]).all():
                continue
            used = np.flatnonzero(self.gains)
            new = self.rng.permutation(np.flatnonzero(self.gains == 0))[: self.n_tried]
            tried = np.concatenate([used, new])  # used columns come first, and so win ties
            gains, cuts = best_splits(
                self.columns[np.ix_(tried, rows)], targets, weights[rows], self.leaf
            )
            offered = gains * np.where(self.gains[tried] > 0, 1, self.factors[tried])
            if offered.max() > max(min_gain, ROUNDING) * impurity:
                best = np.argmax(offered >= offered.max() - ROUNDING * impurity)
                self.gains[tried[best]] += gains[best]
                left = self.columns[tried[best], rows] <= cuts[best]
                nodes += [(rows[left], depth + 1), (rows[~left], depth + 1)]


def best_splits(columns: Array, targets: Array, weights: Array, leaf: int) -> tuple[Array, Array]:
    """Return the best gain of each column (a row of `columns`), and the last value on its left.

    Gini impurity is the squared error of class indicators, so one formula serves both tasks.
    """
    centred = (targets - np.average(targets, axis=0, weights=weights)) * weights[:, None]
    places = slice(leaf - 1, len(weights) - leaf)
    gains, cuts = [], []
    size = max(1, BLOCK_CELLS // centred.size)
    for start in range(0, len(columns), size):
        order = np.argsort(columns[start : start + size], axis=1)
        values = np.take_along_axis(columns[start : start + size], order, axis=1)
        left = weights[order].cumsum(axis=1)[:, places]
        right = np.maximum(weights.sum() - left, ROUNDING * weights.sum())
        shift = sum(target[order].cumsum(axis=1)[:, places] ** 2 for target in centred.T)
        gain = shift * (1 / left + 1 / right) * (np.diff(values, axis=1)[:, places] > 0)
        gains.append(gain.max(axis=1))
        cuts.append(values[np.arange(len(values)), gain.argmax(axis=1) + leaf - 1])
    return np.concatenate(gains), np.concatenate(cuts)
