"""Treat any scikit-learn learner alike: seed it, weight it, and read its importances."""

from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from ..gp.operators import Array


def weight_parameter(learner: Any) -> str | None:
    """Name the argument of ``fit`` that takes row weights, if there is one."""
    if isinstance(learner, Pipeline):
        name, last = learner.steps[-1]
        inner = weight_parameter(last)
        return inner and f"{name}__{inner}"
    if has_fit_parameter(learner, "sample_weight"):
        return "sample_weight"
    if hasattr(learner, "refit") and hasattr(learner, "estimator"):
        return weight_parameter(learner.estimator)
    return None


def check_takes_weights(learner: Any) -> None:
    """Refuse a learner that would ignore the weights."""
    if weight_parameter(learner) is None:
        raise ValueError(
            f"sample_weight was given, but {type(learner).__name__}.fit takes no weights. "
            "Choose another estimator, or leave sample_weight out."
        )


def fit_clone(learner: Any, X: Array, y: Array, weights: Array | None) -> Any:
    """Fit a fresh copy of a learner. One that takes no weights counts a repeated row once."""
    twin = clone(learner)
    if weights is None or (parameter := weight_parameter(learner)) is None:
        twin.fit(X, y)
        return twin
    # The weights were routed to us; the learner inside need not ask for them again.
    with config_context(enable_metadata_routing=False):
        twin.fit(X, y, **{parameter: weights})
    return twin


def importances_of(learner: Any, n_features: int) -> Array | None:
    """Read one magnitude for each input of a fitted learner, or None if it has none."""
    if hasattr(learner, "best_estimator_"):
        return importances_of(learner.best_estimator_, n_features)
    if isinstance(learner, Pipeline):
        return _through_pipeline(learner, n_features)
    values: Any = getattr(learner, "coef_", None)
    if values is None:
        values = getattr(learner, "feature_importances_", None)
    if values is None and hasattr(learner, "multilabel_"):  # One against the rest.
        parts = [importances_of(part, n_features) for part in learner.estimators_]
        values = None if any(part is None for part in parts) else parts
    if values is None:
        return None
    values = np.atleast_2d(values.toarray() if hasattr(values, "toarray") else values)
    if values.shape[1] != n_features:
        return None
    return np.nan_to_num(np.abs(values).mean(axis=0))  # type: ignore[no-any-return]


def _through_pipeline(pipeline: Pipeline, n_features: int) -> Array | None:
    names = [f"x{index}" for index in range(n_features)]
    try:
        kept = list(pipeline[:-1].get_feature_names_out(names)) if len(pipeline) > 1 else names
    except (AttributeError, ValueError):
        return None
    position = {name: index for index, name in enumerate(names)}
    if not all(name in position for name in kept):
        return None  # Steps such as PCA mix the features.
    inner = importances_of(pipeline[-1], len(kept))
    if inner is None:
        return None
    importances = np.zeros(n_features)
    importances[[position[name] for name in kept]] = inner
    return importances


def class_probabilities(learner: Any, X: Array, classes: Array) -> Array:
    """Give one column for each class, even if the learner saw fewer or has no probabilities."""
    if not hasattr(learner, "predict_proba"):
        return (np.asarray(learner.predict(X))[:, None] == classes).astype(np.float64)  # type: ignore[no-any-return]
    probabilities = np.zeros((len(X), len(classes)))
    probabilities[:, np.searchsorted(classes, learner.classes_)] = learner.predict_proba(X)
    return probabilities
