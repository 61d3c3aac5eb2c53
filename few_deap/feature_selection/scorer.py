"""The cross-validated score of a learner on subsets of columns."""

from collections import OrderedDict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from math import ceil
from typing import Any

import numpy as np
from joblib import effective_n_jobs
from sklearn.base import clone, is_classifier

from ..data.splits import Fold
from ..parallel import spread
from ..seeding import seeded
from ._folds import folds_with_two_classes, make_folds, observations
from ._inputs import (
    Array,
    ColumnIndex,
    Seed,
    as_table,
    column_names,
    draw_seed,
    naming_columns,
    take,
)
from ._learners import check_takes_weights, featureless, fit_learner, make_metric, score_model
from ._work import progress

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
        A number of folds is shuffled, stratified for a classifier, and keeps groups whole. Copies
        of a row stay in one fold if they are over 2% of the rows.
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
        X, y, weights, groups = observations(cv, as_table(X), y, sample_weight, groups)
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
        self._shared = (X, y, weights, groups, folds, learner, metric)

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
        chunks = self._chunks(missing)

        def remembered(results: Iterable[list[float]]) -> Iterator[list[float]]:
            for chunk, scores in zip(chunks, results, strict=True):
                fresh = dict(zip(chunk, scores, strict=True))
                known.update(fresh)
                self._cache.update(fresh)
                while len(self._cache) > CACHE_SIZE:
                    self._cache.popitem(last=False)
                self.n_evaluations += len(chunk)
                bar.update(len(chunk))
                yield scores

        with progress("subsets", len(keys)) as bar:
            bar.update(len(keys) - len(missing))
            jobs = [[chunk] for chunk in chunks]
            spread(_score_subsets, self._shared, jobs, self._n_jobs, progress=remembered)
        return np.array([known[key] for key in keys], dtype=float)

    def _key(self, subset: Iterable[Hashable]) -> bytes:
        mask = np.zeros(len(self.features), dtype=bool)
        mask[self._index.positions(subset, "the subset")] = True
        return np.packbits(mask).tobytes()

    def _chunks(self, keys: list[bytes]) -> list[list[bytes]]:
        size = 1
        if keys and (workers := effective_n_jobs(self._n_jobs)) > 1:
            size = min(ceil(len(keys) / (TASKS_PER_WORKER * workers)), MAX_SUBSETS_PER_TASK)
        return [keys[start : start + size] for start in range(0, len(keys), size)]


@dataclass(frozen=True)
class Bundled:
    """A scorer that is asked by other names, each of which stands for some of its columns."""

    scorer: SubsetScorer
    columns: Mapping[Any, list[Hashable]]

    def __call__(self, subset: Iterable[Hashable]) -> float:
        """Return the score of one subset."""
        return float(self.score_many([subset])[0])

    def score_many(self, subsets: Iterable[Iterable[Hashable]]) -> Array:
        """Score a batch of subsets."""
        return self.scorer.score_many(
            [column for name in subset for column in self.columns[name]] for subset in subsets
        )


def _score_subsets(
    X: Any,
    y: Array,
    weights: Array | None,
    groups: Array | None,
    folds: list[Fold],
    learner: Any,
    metric: Any,
    keys: list[bytes],
) -> list[float]:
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
