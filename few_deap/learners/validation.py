"""Fit a learner on the training rows of each split, and predict the others."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning, UndefinedMetricWarning
from sklearn.metrics import get_scorer, get_scorer_names

from ..data.scaling import standardise
from ..data.splits import Fold
from ..data.task import Rows, Task
from ..gp.operators import Array
from ..gp.trees import Tree
from ..losses.choice import shifted
from ..losses.cox import Cox
from ..parallel import spread
from .constraints import signed
from .fitting import call_scorer, class_probabilities, importances_of
from .rows import fit_on
from .scores import WithOffset, loss_score

#: Standardised validation values are held to this; trees and liblinear refuse far larger ones.
_STANDARD_LIMIT = 1e8
#: A regressor's predictions may pass the training range of y by this share of that range.
CLIP_MARGIN = 0.1
#: Fewer rows may lie so close together that their R² means nothing, so such splits are pooled.
_R2_ROWS = 5


@dataclass(frozen=True)
class FoldResult:
    """What one split gave."""

    learner: Any
    #: The validation rows, as positions in the task's sample.
    rows: Array
    #: Class probabilities, or one column of numbers.
    predictions: Array
    score: float


def check_scoring(scoring: Any) -> Any:
    """Return the scorer that ``scoring`` names, or None for the default."""
    if scoring is None or callable(scoring):
        return scoring
    if not isinstance(scoring, str) or scoring not in get_scorer_names():
        raise ValueError(
            "scoring must be None, a callable or one of sklearn.metrics.get_scorer_names(); "
            f"got {scoring!r}."
        )
    return get_scorer(scoring)


def prediction_range(y: Array) -> tuple[float, float]:
    """Give the bounds on a regressor's predictions. A sign is kept, and a share stays a share."""
    low, high = float(y.min()), float(y.max())
    margin = CLIP_MARGIN * (high - low)
    is_percentage = high == 100 and np.count_nonzero(y == high) > 1
    if low >= 0 and (high <= 1 or is_percentage):
        return max(low - margin, 0.0), min(high + margin, max(high, 1.0))
    return (
        max(low - margin, 0.0) if low >= 0 else low - margin,
        min(high + margin, 0.0) if high <= 0 else high + margin,
    )


def scorer_for(task: Task, scorer: Any) -> Any:
    """Keep the counts of repeated rows from a scorer, which need take no weights unless given."""
    counts_only = not task.is_weighted and task.sample.weights is not None
    return partial(_unweighted, scorer) if counts_only and scorer is not None else scorer


def _unweighted(scorer: Any, learner: Any, X: Array, y: Array, sample_weight: Array) -> Any:
    return scorer(learner, X, y)


def output_matrix(task: Task, trees: Sequence[Tree]) -> Array:
    """Stack outputs on the task's sample, one row for each tree."""
    return np.array([task.sample_output(tree) for tree in trees])


def split_outputs(outputs: Array, fold: Fold, weights: Array | None) -> tuple[Array, Array]:
    """Give a split's two matrices, standardised by its training rows alone."""
    train, test = (outputs.take(rows, axis=1).T for rows in fold)
    mean, scale = standardise(train, None if weights is None else weights[fold[0]])
    test -= mean
    test /= scale
    return train, test.clip(-_STANDARD_LIMIT, _STANDARD_LIMIT, out=test)


def validate(
    task: Task,
    trees: Sequence[Tree],
    learner: Any,
    scorer: Any,
    *,
    probabilities: bool = False,
    folds: Sequence[Fold] | None = None,
    n_jobs: int | None = None,
) -> list[FoldResult]:
    """Validate a learner on the outputs of some trees."""
    scorer = scorer_for(task, scorer)
    data = (output_matrix(task, trees), targets_of(task), task.classes)
    learner = signed(learner, trees, task)
    jobs = [(learner, fold, scorer, probabilities) for fold in (folds or task.folds)]
    task.work.fits += len(jobs)
    return spread(validate_fold, data, jobs, n_jobs)


def targets_of(task: Task) -> Rows:
    """Give the task's sample without its columns, which a worker does not need."""
    return replace(task.sample, X=task.sample.X[:, :0])


def validate_fold(
    outputs: Array,
    rows: Rows,
    classes: Array | None,
    learner: Any,
    fold: Fold,
    scorer: Any,
    probabilities: bool,
) -> FoldResult:
    """Fit on one side of a split and score the other."""
    train, test = split_outputs(outputs, fold, rows.weights)
    seen, held = rows[fold[0]], rows[fold[1]]
    with warnings.catch_warnings(), config_context(enable_metadata_routing=False):
        # One of hundreds of trial fits; the final fit still warns.
        warnings.simplefilter("ignore", ConvergenceWarning)
        fitted = fit_on(learner, train, seen)
        predicted = np.asarray(fitted.predict(test)).reshape(len(test))
        if classes is None and not isinstance(rows.loss, Cox):
            predicted = predicted.clip(*prediction_range(seen.base_y))
            predicted = shifted(predicted, held.offset, rows.link)
        if scorer is None:
            score = _score_on(held, predicted, classes is not None)
        else:
            whole = fitted if held.offset is None else WithOffset(fitted, held.offset, rows.link)
            score = _scored(scorer, whole, test, held.y, held.weights, classes)
        if classes is not None and probabilities:
            predicted = class_probabilities(fitted, test, classes)
    return FoldResult(fitted, fold[1], predicted.reshape(len(test), -1), float(score))


def _scored(
    scorer: Any, fitted: Any, X: Array, y: Array, weights: Array | None, classes: Array | None
) -> float:
    """Apply a scorer. It may be undefined, as NaN, on a split that lacks a class."""
    learned: Any = getattr(fitted, "classes_", classes)
    lacking = classes is not None and min(len(np.unique(y)), len(learned)) < len(classes)
    with warnings.catch_warnings():
        # Hundreds of trials would each say that a rare class is absent, or never predicted.
        warnings.simplefilter("ignore", UserWarning if lacking else UndefinedMetricWarning)
        try:
            return call_scorer(scorer, fitted, X, y, weights)
        except ValueError as error:
            if isinstance(error.__cause__, TypeError):  # It is about the weights.
                raise
            if lacking:
                return math.nan
            raise ValueError(f"scoring={scorer!r} does not suit this task: {error}") from error


def _score_on(rows: Rows, predicted: Array, classification: bool) -> float:
    if rows.loss is None:
        return default_score(rows.y, predicted, rows.weights, classification)
    return loss_score(rows.loss, rows.y, predicted, rows.weights)


def default_score(y: Array, predicted: Array, weights: Array | None, classification: bool) -> float:
    """Give the accuracy or R², without the input checks that would outlast a small fit."""
    if classification:
        return float(np.average(y == predicted, weights=weights))
    error = np.average(np.square(y - predicted), weights=weights)
    variance = np.average(np.square(y - np.average(y, weights=weights)), weights=weights)
    return float(1 - error / variance if np.ptp(y) else error == 0)


def mean_score(task: Task, results: Sequence[FoldResult], scorer: Any) -> float:
    """Average the splits' scores, leaving out those on which the score is undefined."""
    if scorer is None and task.classes is None and min(len(one.rows) for one in results) < _R2_ROWS:
        rows = task.sample[np.concatenate([one.rows for one in results])]
        predicted = np.concatenate([one.predictions[:, 0] for one in results])
        return _score_on(rows, predicted, classification=False)
    scores = [one.score for one in results if not np.isnan(one.score)]
    if not scores:
        raise ValueError(
            "scoring gave NaN on every validation split. It may need more rows, or rows of every "
            "class, on each side of a split: change scoring or cv."
        )
    return float(np.mean(scores))


def mean_importances(results: Sequence[FoldResult], n_features: int) -> Array | None:
    """Average the splits' importances."""
    parts = [importances_of(result.learner, n_features) for result in results]
    found = [part for part in parts if part is not None]
    return np.mean(found, axis=0) if len(found) == len(parts) else None


def target_matrix(target: Array, classes: Array | None) -> Array:
    """Give the target as one column of numbers, or one 0/1 column for each class."""
    return target[:, None] if classes is None else np.eye(len(classes))[target]


def out_of_fold_residual(
    task: Task, trees: Sequence[Tree], learner: Any, results: Sequence[FoldResult] | None = None
) -> Array:
    """Give each search row's residual under a fit that did not see it, or 0 if there is none.

    ``results`` of a validation with probabilities spare the fits.
    """
    truth = target_matrix(task.target, task.classes)
    residual = np.zeros(truth.shape)
    folds = [(a, b) for a, b in task.search_folds() if len(a) and len(b) and np.ptp(task.target[a])]
    if results is None and folds:
        results = validate(task, trees, learner, None, probabilities=True, folds=folds)
    for result in results or ():
        searched = result.rows < len(truth)
        rows = result.rows[searched]
        residual[rows] = truth[rows] - result.predictions[searched]
    return residual
