"""Correlation-based feature selection."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.utils.validation import validate_data

from ..data.checks import check_weights
from ._base import SupervisedSelector
from ._inputs import (
    Array,
    check_integer,
    check_target,
    encode_target,
    naming_columns,
    target_matrix,
    unit_range,
)

PATIENCE = 5


@dataclass(eq=False, repr=False, kw_only=True)
class CFSSelector(SupervisedSelector):
    """Choose columns that correlate with the target, and little with each other (Hall, 1999).

    The merit of k columns is ``k * r_target / sqrt(k + k * (k - 1) * r_columns)``, with mean
    absolute Pearson correlations. With classes, a column's `r_target` is its correlation ratio,
    which for two classes is the same thing. Columns are added one at a time, best first, until five
    in a row have not raised the merit. Interactions go unseen.

    Parameters
    ----------
    n_features_to_select : int, optional
        The size. By default, that of the highest merit.
    regression : bool, optional
        Whether y is a quantity. By default it is if it has fractions or more than 30 numbers.

    Attributes
    ----------
    support_ : ndarray of bool
        Which columns were chosen.
    merit_ : float
        Their merit.
    scores_ : ndarray
        Each column's correlation with the target.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> CFSSelector().fit(*load_iris(return_X_y=True)).get_feature_names_out()
    array(['x1', 'x2', 'x3'], dtype=object)
    """

    n_features_to_select: int | None = None
    regression: bool | None = None

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Choose the columns.

        Parameters
        ----------
        X : array or DataFrame of shape (n_rows, n_columns)
            Numbers, with none missing.
        y : array of shape (n_rows,)
            The target.
        sample_weight : array of shape (n_rows,), optional
            Non-negative weights for the correlations.

        Returns
        -------
        self
            The fitted selector.
        """
        with naming_columns(X):
            X = validate_data(self, X, dtype=float, ensure_min_samples=2)
        y, weights = check_target(X, y), check_weights(sample_weight, len(X))
        size = self.n_features_to_select
        if size is not None:
            why = f" (X has {X.shape[1]} feature(s))"
            check_integer(size, "n_features_to_select", 1, X.shape[1], why)
        weights = np.ones(len(X)) if weights is None else weights
        X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0] / weights.sum()
        y, regression = encode_target(y, self.regression)

        columns = _unit_vectors(X, weights)
        targets = target_matrix(y, regression)
        if regression:
            targets = _unit_vectors(targets, weights)
        else:
            targets = targets * np.sqrt(weights[:, None] / (weights @ targets))
        self.scores_ = np.linalg.norm(targets.T @ columns, axis=0)
        order, merits = _add_greedily(columns, self.scores_, size)
        size = size or _best_size(merits)
        self.merit_ = merits[size - 1]
        self.support_ = np.isin(np.arange(X.shape[1]), order[:size])
        return self


def _unit_vectors(X: Array, weights: Array) -> Array:
    """Return columns whose dot products are weighted correlations; 0 for a constant column."""
    scaled = unit_range(X)
    centred = (scaled - weights @ scaled) * np.sqrt(weights)[:, None]
    length = np.linalg.norm(centred, axis=0)
    return np.asarray(centred / np.where(length > 0, length, 1))


def _best_size(merits: list[float]) -> int:
    return 1 + int(np.argmax(np.array(merits) >= max(merits) - 1e-12))


def _add_greedily(
    columns: Array, relevance: Array, size: int | None
) -> tuple[list[int], list[float]]:
    """Return the columns in the order added, and the merit after each."""
    order: list[int] = []
    merits: list[float] = []
    overlap = np.zeros(len(relevance))  # each column's summed correlation with those chosen
    constant = ~columns.any(axis=0)
    spread = 0.0  # the square of the merit's denominator
    while len(order) < (size or len(relevance)):
        spreads = spread + 1 + 2 * overlap
        merit = (relevance[order].sum() + relevance) / np.sqrt(spreads)
        # A constant column overlaps with nothing, which must not make it the least bad addition.
        appeal = np.where(constant, -1, merit)
        appeal[order] = -np.inf
        best = int(np.argmax(appeal >= appeal.max() - 1e-12))
        order.append(best)
        merits.append(float(merit[best]))
        spread = spreads[best]
        overlap += np.abs(columns[:, best] @ columns)
        if size is None and len(order) >= _best_size(merits) + PATIENCE:
            break
    return order, merits
