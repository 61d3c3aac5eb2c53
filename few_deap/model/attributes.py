"""Read a fitted learner's importances and coefficients."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.inspection import permutation_importance
from sklearn.pipeline import Pipeline

from ..gp.operators import Array
from ..learners.fitting import class_probabilities, importances_of, unwrapped
from ..learners.names import is_default
from ..learners.validation import output_matrix, split_outputs, target_matrix
from ..tools import Ensemble

#: About this many rows are predicted for a permutation importance, over all features.
_PERMUTED_ROWS = 12_000


def importance_shares(learner: Any, n_features: int, ensemble: Ensemble) -> Array:
    """Give importances that add up to 1: the learner's own, or else by permutation."""
    if n_features == 1:
        return np.ones(1)
    values = importances_of(learner, n_features)
    if values is None:
        values = _by_permutation(ensemble)
    return np.asarray(values / (values.sum() or 1.0))


def _by_permutation(ensemble: Ensemble) -> Array:
    task, fold = ensemble.task, ensemble.task.folds[0]
    _, test = split_outputs(output_matrix(task, ensemble.members), fold, task.sample.weights)
    budget = max(_PERMUTED_ROWS // test.shape[1], 40)
    rows = np.random.default_rng(task.seed).permutation(len(test))[:budget]
    validation = task.sample[fold[1][rows]]
    target = validation.target if validation.offset is None else validation.base_y
    truth = target_matrix(target, task.classes)
    result = permutation_importance(
        ensemble.learner,
        test[rows],
        truth,
        scoring=partial(_closeness, classes=task.classes, weights=validation.weights),
        n_repeats=min(max(budget // len(rows), 1), 5),
        random_state=task.seed,
    )
    return np.asarray(result.importances_mean.clip(min=0))


def _closeness(learner: Any, X: Array, truth: Array, classes: Any, weights: Any) -> float:
    predicted = learner.predict(X) if classes is None else class_probabilities(learner, X, classes)
    errors = np.square(truth - np.reshape(predicted, truth.shape)).sum(axis=1)
    return -float(np.average(errors, weights=weights))


def coefficients(pipeline: Pipeline, classification: bool) -> tuple[Array, Any] | None:
    """Give a linear learner's coefficients and intercept, on the scale of ``transform``."""
    scaler, learner = pipeline[0], pipeline[-1]
    method = getattr(learner, "decision_function" if classification else "predict", None)
    if method is None or not _has_coefficients(learner):
        return None
    if is_default(learner) and not classification:  # Its link may be any.
        coef = learner.coef_ / scaler.scale_
        return coef, float(learner.intercept_ - (coef[None] @ scaler.mean_)[0])
    found = _probed(method, pipeline)
    if found is None and not classification:
        with np.errstate(all="ignore"):
            found = _probed(lambda X: np.log(method(X)), pipeline)
    if found is None or classification:
        return found
    return found[0][0], float(found[1][0])


def _probed(method: Any, pipeline: Pipeline) -> tuple[Array, Array] | None:
    scaler, learner = pipeline[0], pipeline[-1]
    # Probing sees through pipelines and searches, and finds learners that only look linear.
    width = scaler.n_features_in_
    origin = np.reshape(method(np.zeros((1, width))), -1)
    slopes = getattr(learner, "coef_", None)
    if not isinstance(slopes, np.ndarray) or slopes.size != width * len(origin):
        slopes = (np.reshape(method(np.eye(width)), (width, -1)) - origin).T
    slopes = slopes.reshape(len(origin), width)
    points = np.random.default_rng(0).normal(size=(8, width))
    expected = points @ slopes.T + origin
    error = np.abs(np.reshape(method(points), expected.shape) - expected).max()
    if not error <= 1e-7 * np.abs(expected).max():
        return None
    coef = slopes / scaler.scale_
    return coef, origin - coef @ scaler.mean_


def _has_coefficients(learner: Any) -> bool:
    learner = unwrapped(learner)
    if isinstance(learner, Pipeline):
        return _has_coefficients(learner[-1])
    if hasattr(learner, "multilabel_"):  # One against the rest.
        return all(map(_has_coefficients, learner.estimators_))
    return hasattr(learner, "coef_")
