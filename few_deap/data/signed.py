"""Positive weights that describe the same distribution as signed ones.

The search needs square roots of its weights, and a loss that is bounded below. So each row gets its
weight's size times the mean sign of the rows like it (Nachman and Thaler, 2020). Learners are
still fitted with the signed weights.
"""

import numpy as np
import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier

from ..parallel import one_thread
from .checks import Array

#: Where the signs seem to cancel, a row keeps this part of its weight's size.
_LEAST_SHARE = 0.02
_FOLDS, _MOST_ROWS = 4, 50_000
#: With fewer negative rows than this, only their overall share can be told.
_LEAST_NEGATIVE = 20


def netted(table: Array, weights: Array) -> Array:
    """Where equal rows have both signs, give the first their sum. They then cancel exactly."""
    keys = pd.util.hash_pandas_object(pd.DataFrame(table + 0.0), index=False).to_numpy()
    _, first, codes = np.unique(keys, return_index=True, return_inverse=True)
    sums, sizes = np.bincount(codes, weights), np.bincount(codes, np.abs(weights))
    net = np.zeros(len(weights))
    net[first] = sums * (np.abs(sums) > 1e-12 * sizes)
    return np.where(np.bincount(codes, weights < 0)[codes] > 0, net, weights)


def positive_weights(table: Array, weights: Array, classes: Array | None, seed: int) -> Array:
    """Give the stand-ins. ``table`` holds the columns and the target. Each class keeps its sum."""
    sizes, signs = np.abs(weights), np.ones(len(weights))
    order = np.random.default_rng(seed).permutation(np.flatnonzero(weights))
    negative = weights < 0
    if min(negative.sum(), (weights > 0).sum()) >= _LEAST_NEGATIVE:
        order = order[np.argsort(negative[order], kind="stable")]  # Each fold gets both signs.
        learner = HistGradientBoostingClassifier(
            max_leaf_nodes=8, min_samples_leaf=40, early_stopping=True, random_state=seed
        )
        for fold in range(_FOLDS):  # No row's own sign reaches its estimate.
            held, train = order[fold::_FOLDS], np.delete(order, slice(fold, None, _FOLDS))
            stride = len(train) // _MOST_ROWS + 1
            train = train[::stride] if negative.sum() > stride * _LEAST_NEGATIVE else train
            with one_thread():
                learner.fit(table[train], negative[train], sizes[train] / sizes.mean())
                signs[held] = 1 - 2 * learner.predict_proba(table[held])[:, 1]
    positive = sizes * signs.clip(min=_LEAST_SHARE)
    codes = np.zeros(len(weights), np.intp) if classes is None else classes
    sums, own = np.bincount(codes, weights), np.bincount(codes, positive)
    if (sums[own > 0] <= 0).any():
        raise ValueError("sample_weight must add up to more than zero in each class.")
    return np.asarray(positive * sums[codes] / own[codes].clip(min=1e-300))
