"""Measure a selection on rows that it never saw."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ..data.checks import check_weights
from ..data.splits import Fold
from ..seeding import seeded
from ._folds import bootstrap_folds, folds_with_two_classes, make_folds, observations
from ._inputs import (
    Array,
    Seed,
    as_table,
    check_integer,
    check_target,
    column_names,
    draw_seed,
    naming_columns,
    take,
)
from ._learners import check_takes_weights, featureless, fit_learner, make_metric, score_model
from ._selection import Selection
from ._work import run_jobs


@dataclass(frozen=True, eq=False, repr=False)
class SelectionEvaluation:
    """What `evaluate_selection` found. Printing it gives a summary.

    Attributes
    ----------
    honest_scores : ndarray
        Per resample, the held-out score when both selector and learner saw only the other rows.
    flattered_scores : ndarray
        The scores on the same resamples when the selector had seen every row.
    test_score : float or None
        The score on the second sample, of the selector and learner fitted on every row.
    selected : tuple
        The columns chosen on every row.
    selections : DataFrame of bool
        Which columns each resample chose: a row per resample.
    selector : estimator
        A copy of the selector, fitted on every row.
    """

    honest_scores: Array
    flattered_scores: Array
    test_score: float | None
    selected: tuple[Hashable, ...]
    selections: pd.DataFrame
    selector: Any

    @property
    def honest_score(self) -> float:
        """The mean of `honest_scores`: the figure to report."""
        return float(self.honest_scores.mean())

    @property
    def honest_std(self) -> float:
        """The standard deviation of `honest_scores`; NaN for a single split."""
        return float(pd.Series(self.honest_scores).std())

    @property
    def flattered_score(self) -> float:
        """The mean of `flattered_scores`."""
        return float(self.flattered_scores.mean())

    @property
    def frequency(self) -> pd.Series:
        """For each column, the share of resamples that chose it."""
        return self.selections.mean().rename("frequency")

    def __repr__(self) -> str:
        chosen = self.frequency[lambda share: share > 0].sort_values(ascending=False, kind="stable")
        shares = [f"{name} {share:.0%}" for name, share in chosen.items()]
        lines = [
            f"honest score     {self.honest_score:.3f} ± {self.honest_std:.3f} "
            f"(standard deviation of {len(self.honest_scores)} resamples)",
            f"flattered score  {self.flattered_score:.3f}",
            *([] if self.test_score is None else [f"test score       {self.test_score:.3f}"]),
            f"selected         {len(self.selected)} of {self.selections.shape[1]}: "
            + _shortened([str(name) for name in self.selected]),
            f"times chosen     {_shortened(shares)}",
        ]
        return "\n".join(lines)


def _shortened(items: list[str], most: int = 10) -> str:
    return ", ".join(items[:most]) + (f" and {len(items) - most} more" if items[most:] else "")


def evaluate_selection(
    selector: Any,
    estimator: Any,
    X: Any,
    y: Any,
    *,
    method: str = "cv",
    cv: Any = 5,
    n_bootstrap: int = 30,
    scoring: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    X_test: Any = None,
    y_test: Any = None,
    sample_weight_test: Any = None,
    n_jobs: int | None = None,
    random_state: Seed = 0,
) -> SelectionEvaluation:
    """Score a selection honestly, by making it afresh in every resample.

    Parameters
    ----------
    selector : estimator
        Any scikit-learn selector, a FEW estimator, or a pipeline of transformers. It is cloned. A
        FEW model has chosen a column if one of its features reads it.
    estimator : classifier, regressor or None
        The learner that is fitted on the selector's output. None scores the selector's own
        predictions, as of FEW or RuleFit; the flattered score is then one on training rows.
    X, y : table and target
        The rows to resample.
    method : {"cv", "bootstrap"}, default="cv"
        Cross-validation, or bootstrap samples that are scored on the rows left out. A bootstrap
        sample has about 63% of the distinct rows, so its score is on the low side. Copies of a row
        reach the selector as a group, so its ``cv`` must be a number or a group splitter.
    cv : int, splitter or list of splits, default=5
        As in `SubsetScorer`.
    n_bootstrap : int, default=30
        The number of bootstrap samples.
    scoring : str or callable, optional
        By default ROC AUC (each class against the rest), or R².
    sample_weight : array of shape (n_rows,), optional
        Non-negative weights for the learner, the score, and each selector that takes them.
        ``RFECV`` and ``SequentialFeatureSelector`` get them only by metadata routing.
    groups : array of shape (n_rows,), optional
        Rows with the same label stay together, here and in each selector that takes them.
    X_test, y_test, sample_weight_test : optional
        A second sample, which is only ever scored.
    n_jobs : int, optional
        Workers for the resamples. Results do not depend on it.
    random_state : int, RandomState or None, default=0
        Seeds the resamples, and the selector and learner if they have no seeds of their own.

    Returns
    -------
    SelectionEvaluation
        The honest and flattered scores, and how often each column was chosen.

    Examples
    --------
    >>> from sklearn.feature_selection import SelectKBest
    >>> from sklearn.naive_bayes import GaussianNB
    >>> noise, labels = np.random.RandomState(0).normal(size=(100, 2000)), np.arange(100) % 2
    >>> result = evaluate_selection(SelectKBest(k=20), GaussianNB(), noise, labels)
    >>> result.honest_score < 0.65, result.flattered_score > 0.85
    (True, True)
    """
    if method not in ("cv", "bootstrap"):
        raise ValueError(f"method must be 'cv' or 'bootstrap'; got {method!r}.")
    if not hasattr(selector, "predict" if estimator is None else "transform"):
        lack = "cannot predict, so pass a learner" if estimator is None else "has no transform"
        raise ValueError(f"The selector, a {type(selector).__name__}, {lack}.")
    X, y, weights, groups = observations(cv, as_table(X), y, sample_weight, groups)
    second = _second_sample(X, X_test, y_test, sample_weight_test)
    predictor = selector if estimator is None else estimator
    metric = make_metric(predictor, scoring)
    if weights is not None:
        check_takes_weights(predictor)
    classify, seed = is_classifier(predictor), draw_seed(random_state)
    if method == "cv":
        folds = make_folds(cv, X, y, weights, groups, classify, seed)
    else:
        n_samples = check_integer(n_bootstrap, "n_bootstrap", 2)
        folds = bootstrap_folds(n_samples, X, y, weights, groups, classify, seed)
    if scoring is None and classify:
        folds = folds_with_two_classes(folds, y)

    data = X, y, weights, groups
    # Copies of a row must not face each other across the selector's own folds.
    inner_groups = np.arange(len(y)) if method == "bootstrap" and groups is None else groups
    judge = _Judge(selector, estimator, metric, seed, data, inner_groups)
    jobs = [(None, folds), *((fold[0], [fold]) for fold in folds)]
    with naming_columns(X):
        (overall, flattered), *honest = run_jobs(_Judge.select, [judge], jobs, n_jobs, "selections")

    names = pd.Index(column_names(X), name="feature", tupleize_cols=False)
    masks = [np.isin(np.arange(len(names)), columns) for columns, _ in honest]
    return SelectionEvaluation(
        honest_scores=np.concatenate([scores for _, scores in honest]),
        flattered_scores=np.array(flattered),
        test_score=None if second is None else judge.score(overall, data, second),
        selected=tuple(names[overall.columns]),
        selections=pd.DataFrame(np.array(masks), columns=names),
        selector=overall.selector,
    )


def _second_sample(X: Any, X_test: Any, y_test: Any, weights: Any) -> tuple[Any, ...] | None:
    if X_test is None and y_test is None and weights is None:
        return None
    if X_test is None or y_test is None:
        raise ValueError("A second sample needs both X_test and y_test.")
    X_test = as_table(X_test)
    if column_names(X_test) != column_names(X):
        raise ValueError("X_test must have the same columns as X, in the same order.")
    y_test = check_target(X_test, y_test)
    return X_test, y_test, check_weights(weights, len(y_test), "sample_weight_test")


@dataclass
class _Judge:
    """The steps of an evaluation, and its rows."""

    selector: Any
    estimator: Any
    metric: Any
    seed: int
    #: X, y, the weights and the groups.
    data: tuple[Any, ...]
    inner_groups: Array | None

    def select(self, rows: Array | None, folds: list[Fold]) -> tuple[Any, list[float]]:
        """Select on some rows or on all, and score on folds. A resample keeps only its columns."""
        groups = self.data[3] if rows is None else self.inner_groups
        X, y, weights, groups = (take(each, rows) for each in (*self.data[:3], groups))
        selection = Selection(self.selector, X, y, weights, groups, self.seed)
        scores = [self._held_out(selection, fold) for fold in folds]
        return selection if rows is None else selection.columns, scores

    def _held_out(self, selection: Selection, fold: Fold) -> float:
        train, test = (tuple(take(each, rows) for each in self.data) for rows in fold)
        return self.score(selection, train, test[:3])

    def score(self, selection: Selection, train: tuple[Any, ...], test: tuple[Any, ...]) -> float:
        if self.estimator is None:
            return score_model(self.metric, selection.selector, *test)
        learner = self.estimator if selection.columns else featureless(self.estimator)
        model = seeded(learner, self.seed)
        fit_learner(model, selection.transform(train[0]), *train[1:])
        return score_model(self.metric, model, selection.transform(test[0]), *test[1:])
