"""Treat any scikit-learn learner alike: weight it, score it, and read its importances."""

import inspect
from typing import Any

import numpy as np
from sklearn import config_context, ensemble, multiclass
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import RFECV, SequentialFeatureSelector
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import LinearRegression, RANSACRegressor
from sklearn.pipeline import Pipeline
from sklearn.semi_supervised import SelfTrainingClassifier
from sklearn.utils.validation import has_fit_parameter

from ..data.checks import Array

_COMMITTEES = (
    *(ensemble.StackingClassifier, ensemble.StackingRegressor),
    *(ensemble.VotingClassifier, ensemble.VotingRegressor),
)
#: These refuse every keyword argument unless metadata routing is on.
_ONLY_BY_ROUTING = (
    *(multiclass.OneVsRestClassifier, multiclass.OneVsOneClassifier),
    *(multiclass.OutputCodeClassifier, RFECV, SequentialFeatureSelector, SelfTrainingClassifier),
)


def steps_of(estimator: Any) -> list[Any]:
    """List the working steps of a pipeline, however nested, or the estimator alone."""
    if isinstance(estimator, Pipeline):
        return [inner for _, step in estimator.steps for inner in steps_of(step)]
    return [] if estimator is None or isinstance(estimator, str) else [estimator]


def weight_parameter(learner: Any) -> str | None:
    """Name the argument of ``fit`` that takes row weights, if there is one."""
    if isinstance(learner, Pipeline):
        name, last = learner.steps[-1]
        inner = weight_parameter(last)
        return inner and f"{name}__{inner}"
    if has_fit_parameter(learner, "sample_weight"):
        return "sample_weight"
    names = {weight_parameter(inner) for inner in forwarded_to(learner)}
    if isinstance(learner, _COMMITTEES):  # These pass on no other argument.
        return "sample_weight" if names == {"sample_weight"} else None
    return names.pop() if names else None


def forwarded_to(learner: Any) -> list[Any]:
    """List the learners to which a meta-estimator's ``fit`` passes its keyword arguments."""
    if isinstance(learner, _COMMITTEES):
        final = getattr(learner, "final_estimator", None)
        members = [member for _, member in learner.estimators if member != "drop"]
        return members if final is None else [*members, final]
    if isinstance(learner, TransformedTargetRegressor):
        return [LinearRegression() if learner.regressor is None else learner.regressor]
    if isinstance(learner, _ONLY_BY_ROUTING) or not hasattr(learner, "estimator"):
        return []
    parameters = inspect.signature(learner.fit).parameters.values()
    return [learner.estimator] if any(one.kind is one.VAR_KEYWORD for one in parameters) else []


def check_takes_weights(learner: Any) -> None:
    """Refuse a learner that would ignore the weights."""
    if weight_parameter(learner) is None:
        for inner in [learner[-1]] if isinstance(learner, Pipeline) else forwarded_to(learner):
            check_takes_weights(inner)  # so that the message names the one at fault
        raise ValueError(
            f"sample_weight was given, but {type(learner).__name__}.fit takes no weights"
            f"{' without metadata routing' * isinstance(learner, _ONLY_BY_ROUTING)}. "
            "Choose another estimator, or leave sample_weight out."
        )


def check_intercept(learner: Any) -> None:
    """Refuse a learner with no intercept. Its features are centred, so it would miss the mean."""
    parameters = learner.get_params(deep=True)

    def is_set(name: str, value: bool) -> bool:
        found = (one for key, one in parameters.items() if key.rpartition("__")[2] == name)
        return any(isinstance(one, bool | np.bool_) and one == value for one in found)

    parts = [learner, *parameters.values()]
    lacks = any(isinstance(one, KernelRidge) and one.kernel == "linear" for one in parts)
    centres = any(isinstance(one, TransformedTargetRegressor) and one.transformer for one in parts)
    if (lacks or is_set("fit_intercept", False)) and not (is_set("include_bias", True) or centres):
        raise ValueError(
            f"estimator {learner!r:.80} has no intercept, but it is given centred features. Use a "
            "learner that fits an intercept."
        )


def call_scorer(scorer: Any, fitted: Any, X: Any, y: Array, weights: Array | None) -> float:
    """Apply a scorer, and refuse one that would have to ignore the weights."""
    if weights is None:
        return float(scorer(fitted, X, y))
    try:
        return float(scorer(fitted, X, y, sample_weight=weights))
    except TypeError as error:
        if "'sample_weight'" not in str(error):
            raise
        raise ValueError(
            f"scoring={getattr(scorer, '__name__', scorer)} takes no sample_weight, but the rows "
            "have weights. Choose a score that takes them, or leave the weights out."
        ) from error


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


def unwrapped(learner: Any) -> Any:
    """Give the one fitted learner that a search or another wrapper predicts with."""
    if isinstance(learner, RANSACRegressor):
        return unwrapped(getattr(learner, "estimator_", None))
    inner = getattr(learner, "best_estimator_", getattr(learner, "regressor_", None))
    return learner if inner is None else unwrapped(inner)


def importances_of(learner: Any, n_features: int) -> Array | None:
    """Read one magnitude for each input of a fitted learner, or None if it has none."""
    learner = unwrapped(learner)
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
