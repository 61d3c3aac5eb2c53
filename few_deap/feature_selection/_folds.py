"""Split rows once, so that everything that is compared is compared on the same folds."""

import warnings
from numbers import Integral
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.model_selection import (
    GroupKFold,
    KFold,
    StratifiedGroupKFold,
    StratifiedKFold,
    check_cv,
)
from sklearn.utils.multiclass import check_classification_targets

from ..data.checks import check_groups, check_weights
from ..data.splits import Fold
from ..data.table_evidence import table_evidence
from ._inputs import Array, check_integer, check_target, take

#: So small a share of copies cannot flatter a score, so the folds stay scikit-learn's plain ones.
_FEW_COPIES = 0.02


def weighted_rows(y: Array, weights: Array | None, classify: bool) -> Array:
    """Return the rows whose weight is not zero, after checking that they can be split."""
    rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    if len(rows) < 2:
        raise ValueError("Cannot hold out rows from 1 sample.")
    if classify:
        check_classification_targets(y)
        if len(np.unique(y[rows])) < 2:
            raise ValueError("y has only one class with any weight; a classifier needs two.")
    return rows


def observations(cv: Any, X: Any, y: Any, sample_weight: Any, groups: Any) -> Any:
    """Check a fit's rows. Counts are expanded, so that folds divide observations and not cells."""
    y = check_target(X, y)
    weights, groups = check_weights(sample_weight, len(y)), check_groups(groups, len(y))
    if weights is not None and isinstance(cv, Integral | None) and not sparse.issparse(X):
        evidence = table_evidence(X, y, weights)
        if evidence.from_counts:
            rows = evidence.rows
            return take(X, rows), y[rows], evidence.weights, take(groups, rows)
    return X, y, weights, groups


def make_folds(
    cv: Any,
    X: Any,
    y: Array,
    weights: Array | None,
    groups: Array | None,
    classify: bool,
    seed: int,
) -> list[Fold]:
    """Return training and test rows. A number of folds is shuffled, stratified and grouped."""
    rows = weighted_rows(y, weights, classify)
    if cv is None or isinstance(cv, Integral):
        n_folds = check_integer(5 if cv is None else cv, "cv", 2)
        groups = _copies(X, y, n_folds) if groups is None else groups
        if groups is None:
            kind = StratifiedKFold if classify else KFold
        else:
            kind = StratifiedGroupKFold if classify else GroupKFold
            n_groups = len(np.unique(groups[rows]))
            if n_groups < n_folds:
                raise ValueError(f"cv={n_folds} needs as many groups, and there are {n_groups}.")
        splits = kind(n_folds, shuffle=True, random_state=seed).split(
            rows, y[rows], take(groups, rows)
        )
        return [(rows[train], rows[test]) for train, test in splits]
    every = np.arange(len(y))
    splits = list(check_cv(cv).split(X, y, groups))
    try:
        given = [(every[train], every[test]) for train, test in splits]
    except IndexError as error:
        raise ValueError(
            f"cv lists rows that this table of {len(y)} does not have. A selector that is refitted "
            "on resamples needs a number of folds or a splitter, not a list of splits."
        ) from error
    folds = [(train[np.isin(train, rows)], test[np.isin(test, rows)]) for train, test in given]
    if not folds:
        raise ValueError("cv gave no folds. A generator of splits can be used once: pass a list.")
    return folds


def _copies(X: Any, y: Array, least: int) -> Array | None:
    """Put each row in one group with its copies, if they matter and enough groups remain."""
    if sparse.issparse(X):
        return None
    first = table_evidence(X, y, None).first
    matters = first is not None and least <= len(np.unique(first)) < (1 - _FEW_COPIES) * len(y)
    return first if matters else None


def bootstrap_folds(
    n_samples: int,
    X: Any,
    y: Array,
    weights: Array | None,
    groups: Array | None,
    classify: bool,
    seed: int,
) -> list[Fold]:
    """Return bootstrap samples and the rows left out. Draws are of whole groups, or by class."""
    rows = weighted_rows(y, weights, classify)
    labels = _copies(X, y, 2) if groups is None else groups
    units = np.unique(rows if labels is None else labels[rows], return_inverse=True)[1]
    n_units = units.max() + 1
    strata = [np.arange(n_units)]
    if classify and groups is None:
        strata = [units[y[rows] == label] for label in np.unique(y[rows])]
    rng = np.random.RandomState(seed)
    folds: list[Fold] = []
    for _ in range(100 * n_samples):
        drawn = np.concatenate([rng.choice(stratum, len(stratum)) for stratum in strata])
        copies = np.bincount(drawn, minlength=n_units)[units]
        train, test = np.repeat(rows, copies), rows[copies == 0]
        if len(test) > 1 and (not classify or (_mixed(y[train]) and _mixed(y[test]))):
            folds.append((train, test))
        if len(folds) == n_samples:
            return folds
    raise ValueError("There are too few rows or groups to leave any out of a bootstrap sample.")


def _mixed(y: Array) -> bool:
    return len(y) > 1 and bool((y != y[0]).any())


def folds_with_two_classes(folds: list[Fold], y: Array) -> list[Fold]:
    """Return the folds on which ROC AUC is defined, and warn of the others."""
    usable = [(train, test) for train, test in folds if _mixed(y[test])]
    advice = "Use fewer folds, or another scoring such as 'accuracy'."
    if not usable:
        raise ValueError(f"Every test fold has one class, so ROC AUC is undefined. {advice}")
    if len(usable) < len(folds):
        warnings.warn(
            f"{len(folds) - len(usable)} of {len(folds)} test folds have one class and no ROC "
            f"AUC, so they are left out. {advice}",
            stacklevel=3,
        )
    return usable
