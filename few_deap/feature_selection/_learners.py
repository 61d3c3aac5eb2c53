"""Fit any scikit-learn learner with weights and groups, and score it."""

import inspect
from typing import Any

import numpy as np
from sklearn import config_context, get_config
from sklearn.base import is_classifier, is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.metrics import check_scoring
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import MetadataRouter, get_routing_for_object

from ..learners.auc import one_vs_rest_auc
from ..learners.fitting import call_scorer, forwarded_to, steps_of
from ._inputs import Array


def featureless(estimator: Any) -> Any:
    """Return the learner that has no columns to look at: it predicts the prior or the mean."""
    return DummyClassifier() if is_classifier(estimator) else DummyRegressor()


def _keywords(estimator: Any, name: str) -> list[str]:
    """Return the keywords that carry `name` to every part of the estimator that takes it."""
    if isinstance(estimator, Pipeline):
        return [
            f"{label}__{keyword}"
            for label, step in estimator.steps
            for keyword in _keywords(step, name)
        ]
    if not hasattr(estimator, "fit") or _declines(estimator, name):
        return []
    parameters = inspect.signature(estimator.fit).parameters
    if name in parameters:
        return [name]
    if not any(each.kind is each.VAR_KEYWORD for each in parameters.values()):
        return []
    # A meta-estimator: groups are for its splitter, and weights for the learner that it wraps.
    if name == "groups":
        splitter = get_routing_for_object(getattr(estimator, "cv", None))
        return [name] if splitter.consumes("split", [name]) else []
    inner = [_keywords(one, name) for one in forwarded_to(estimator)]
    return inner[0] if inner and all(keywords == inner[0] for keywords in inner) else []


def _declines(estimator: Any, name: str) -> bool:
    """Tell whether the user called ``set_fit_request(name=False)``."""
    if not get_config()["enable_metadata_routing"]:
        return False
    request = getattr(get_routing_for_object(estimator), "fit", None)
    return request is not None and request.requests.get(name) is False


def _requested(estimator: Any, names: list[str]) -> set[str]:
    """Return the metadata that the user asked a meta-estimator to route."""
    if not get_config()["enable_metadata_routing"]:
        return set()
    routing = get_routing_for_object(estimator)
    return set(routing.consumes("fit", names)) if isinstance(routing, MetadataRouter) else set()


def check_takes_weights(estimator: Any) -> None:
    """Raise if the learner would be fitted without the weights, and the user did not ask that."""
    last = steps_of(estimator)[-1]
    name = "sample_weight"
    if not (_keywords(last, name) or _declines(last, name) or _requested(last, [name])):
        raise ValueError(
            f"{type(last).__name__}.fit does not take sample_weight. "
            "Choose a learner that does, or leave the weights out."
        )


def fit_learner(
    estimator: Any, X: Any, y: Array, weights: Array | None, groups: Array | None
) -> Any:
    """Fit in place. Metadata follows the user's routing, or else goes wherever it is taken."""
    given = {"sample_weight": weights, "groups": groups}
    metadata = {name: value for name, value in given.items() if value is not None}
    requested = _requested(estimator, list(metadata)) if metadata else set()
    if not metadata or (requested and (weights is None or "sample_weight" in requested)):
        estimator.fit(X, y, **{name: metadata[name] for name in requested})
        return estimator
    keywords = {key: metadata[name] for name in metadata for key in _keywords(estimator, name)}
    with config_context(enable_metadata_routing=False):
        estimator.fit(X, y, **keywords)
    return estimator


def make_metric(estimator: Any, scoring: Any) -> Any:
    """Return the scorer for `scoring`: by default ROC AUC for a classifier, and R² otherwise."""
    learns = hasattr(estimator, "fit") and not isinstance(estimator, type)
    if not (learns and (callable(scoring) or is_classifier(estimator) or is_regressor(estimator))):
        raise ValueError(
            "estimator must be a scikit-learn classifier or regressor, such as "
            f"LogisticRegression(); got {estimator!r}."
        )
    if scoring is None and is_classifier(estimator):
        return one_vs_rest_auc
    if not (scoring is None or isinstance(scoring, str) or callable(scoring)):
        raise ValueError(f"scoring must be one name, one callable or None; got {scoring!r}.")
    return check_scoring(estimator, "r2" if scoring is None else scoring)


def score_model(metric: Any, model: Any, X: Any, y: Array, weights: Array | None) -> float:
    """Return a finite, weighted score."""
    with config_context(enable_metadata_routing=False):
        value = call_scorer(metric, model, X, y, weights)
    if not np.isfinite(value):
        raise ValueError(
            f"The score on {len(y)} held-out rows is {value}. Use fewer folds or another scoring."
        )
    return value
