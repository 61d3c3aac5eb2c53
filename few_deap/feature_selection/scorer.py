"""The cross-validated score of a learner on subsets of columns."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable
from math import ceil
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone, is_classifier
from sklearn.utils.parallel import delayed

from ..data.checks import check_groups, check_weights
from ..seeding import seeded
from ._folds import folds_with_two_classes, make_folds, observations, pack, unpack
from ._inputs import (
    Array,
    ColumnIndex,
    Seed,
    as_table,
    check_target,
    column_names,
    draw_seed,
    naming_columns,
    take,
)
from ._learners import (
    check_takes_weights,
    featureless,
    fit_learner,
    make_metric,
    score_model,
)
from ._work import progress, run_tasks

CACHE_SIZE = 2**20
TASKS_PER_WORKER = 4
MAX_SUBSETS_PER_TASK = 64  # keeps the progress bar moving


class SubsetScorer:
    """The cross-validated score of a learner, as a function of the columns that it is given.

    Every subset is scored on the same folds, and the latest 2**20 scores are remembered. The empty
    subset scores a learner that predicts the class shares, or the mean.

    Parameters
    ----------
    estimator : scikit-learn classifier or regressor
        It must work on any subset of the columns, which it receives unchanged, in table order.
    X : DataFrame, array or sparse matrix
        An array's columns are named x0, x1, ... It is not copied: do not change it afterwards.
    y : array of shape (n_rows,)
        The target.
    scoring : str or callable, optional
        A scikit-learn scoring. By default ROC AUC (each class against the rest), or R².
    cv : int, splitter or list of splits, default=5
        A number of folds is shuffled, stratified for a classifier, and keeps groups whole.
    sample_weight : array of shape (n_rows,), optional
        Non-negative weights, for both fitting and scoring.
    groups : array of shape (n_rows,), optional
        Rows with the same label stay on one side of each split.
    n_jobs : int, optional
        Workers for a batch of subsets. Scores do not depend on it.
    random_state : int, RandomState or None, default=0
        Seeds the folds, and the learner if it has no seed of its own.

    Attributes
    ----------
    features : list
        The column names.
    n_evaluations : int
        How many subsets have been cross-validated; answers from the cache do not count.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> score = SubsetScorer(GaussianNB(), *load_iris(return_X_y=True))
    >>> score([]), score(["x2", "x3"]) > 0.98
    (0.5, True)
    """

    def __init__(
        self,
        estimator: Any,
        X: Any,
        y: Any,
        *,
        scoring: Any = None,
        cv: Any = 5,
        sample_weight: Any = None,
        groups: Any = None,
        n_jobs: int | None = None,
        random_state: Seed = 0,
    ) -> None:
        X = as_table(X)
        y = check_target(X, y)
        weights, groups = check_weights(sample_weight, len(y)), check_groups(groups, len(y))
        X, y, weights, groups = observations(cv, X, y, weights, groups)
        seed = draw_seed(random_state)
        metric, learner = make_metric(estimator, scoring), seeded(estimator, seed)
        if weights is not None:
            check_takes_weights(learner)
        folds = make_folds(cv, X, y, weights, groups, is_classifier(learner), seed)
        if scoring is None and is_classifier(learner):
            folds = folds_with_two_classes(folds, y)

        self.features = column_names(X)
        self.n_evaluations = 0
        self._scoring = scoring
        self._n_jobs = n_jobs
        self._index = ColumnIndex(self.features)
        self._cache: OrderedDict[bytes, float] = OrderedDict()
        # Separate arguments of every task, so that a back end can send each large one only once.
        self._shared = (X, y, weights, groups, *pack(folds), learner, metric)

    def __call__(self, subset: Iterable[Hashable]) -> float:
        """Return the score of one subset of column names."""
        return float(self.score_many([subset])[0])

    def score_many(self, subsets: Iterable[Iterable[Hashable]]) -> Array:
        """Score a batch of subsets in parallel.

        Parameters
        ----------
        subsets : iterable of iterables of column names
            The subsets. Repeats and known subsets cost nothing.

        Returns
        -------
        ndarray
            One score per subset, in order.
        """
        keys = [self._key(subset) for subset in subsets]
        known = {key: self._cache[key] for key in keys if key in self._cache}
        missing = [key for key in dict.fromkeys(keys) if key not in known]
        with progress("subsets", len(keys)) as bar:
            bar.update(len(keys) - len(missing))
            for chunk, scores in self._evaluate(missing):
                fresh = dict(zip(chunk, scores, strict=True))
                known.update(fresh)
                self._cache.update(fresh)
                while len(self._cache) > CACHE_SIZE:
                    self._cache.popitem(last=False)
                self.n_evaluations += len(chunk)
                bar.update(len(chunk))
        return np.array([known[key] for key in keys], dtype=float)

    def _key(self, subset: Iterable[Hashable]) -> bytes:
        mask = np.zeros(len(self.features), dtype=bool)
        mask[self._index.positions(subset, "the subset")] = True
        return np.packbits(mask).tobytes()

    def _evaluate(self, keys: list[bytes]) -> Iterable[tuple[list[bytes], list[float]]]:
        if len(keys) < 2 or (workers := effective_n_jobs(self._n_jobs)) == 1:
            return (([key], _score_subsets(*self._shared, [key])) for key in keys)
        size = min(ceil(len(keys) / (TASKS_PER_WORKER * workers)), MAX_SUBSETS_PER_TASK)
        chunks = [keys[start : start + size] for start in range(0, len(keys), size)]
        tasks = [delayed(_score_subsets)(*self._shared, chunk) for chunk in chunks]
        return zip(chunks, run_tasks(tasks, self._n_jobs), strict=True)


def _score_subsets(
    X: Any,
    y: Array,
    weights: Array | None,
    groups: Array | None,
    fold_rows: Array,
    fold_cuts: Array,
    learner: Any,
    metric: Any,
    keys: list[bytes],
) -> list[float]:
    folds = unpack(fold_rows, fold_cuts)
    means = []
    for key in keys:
        columns = np.flatnonzero(np.unpackbits(np.frombuffer(key, dtype=np.uint8)))
        table = take(X, columns=columns)
        scores = []
        for train, test in folds:
            model = clone(learner) if len(columns) else featureless(learner)
            with naming_columns(X, columns):
                fit_learner(model, *(take(each, train) for each in (table, y, weights, groups)))
                held_out = (take(each, test) for each in (table, y, weights))
                scores.append(score_model(metric, model, *held_out))
        means.append(float(np.mean(scores)))
    return means
