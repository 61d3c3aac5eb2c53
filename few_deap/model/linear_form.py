"""A linear learner as bare numbers, which need no particular version of scikit-learn."""

import warnings
from typing import Any, NoReturn

import numpy as np
from scipy.special import expit, log_expit, softmax
from sklearn.base import BaseEstimator
from sklearn.utils.metaestimators import available_if

from ..gp.operators import Array
from .fitted import Fit

METHODS = ("predict", "predict_proba", "decision_function")
#: How scores become predictions, for regression, or probabilities.
REGRESSION_LINKS = ("identity", "exp", "logistic")
CLASS_LINKS = ("softmax", "one_vs_rest", "modified_huber", None)
_PROBE_ROWS = 64


class FrozenLearner(BaseEstimator):  # type: ignore[misc]
    """A learner that holds only its fitted numbers. ``classes`` is None for regression."""

    classes: Any

    def fit(self, X: Any, y: Any) -> NoReturn:
        """Refuse: the method that found the numbers is not known."""
        raise TypeError("This learner holds only numbers, and cannot be fitted again.")

    def __sklearn_is_fitted__(self) -> bool:
        return True

    @property
    def classes_(self) -> Array:
        """The labels."""
        if self.classes is None:
            raise AttributeError("A regressor has no classes_.")
        return np.asarray(self.classes)


class LinearForm(FrozenLearner):
    """Predicts from a row of coefficients for each score. ``classes`` is None for regression."""

    def __init__(self, coef: Array, intercept: Array, classes: Any, link: str | None) -> None:
        self.coef, self.intercept, self.classes, self.link = coef, intercept, classes, link

    @property
    def coef_(self) -> Array:
        """The coefficients, in the shape that scikit-learn gives them."""
        return self.coef[0] if self.classes is None else self.coef

    @property
    def intercept_(self) -> Any:
        """The intercept, in the shape that scikit-learn gives it."""
        return float(self.intercept[0]) if self.classes is None else self.intercept

    def predict(self, X: Any) -> Array:
        """Give numbers, or the class with the highest score."""
        scores = self._scores(X)
        if self.link == "logistic":
            return np.asarray(expit(scores))
        if self.classes is None:
            return np.exp(scores) if self.link == "exp" else scores
        return self.classes_[(scores > 0).astype(np.intp) if scores.ndim == 1 else scores.argmax(1)]

    @available_if(lambda self: self.classes is not None)  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        """Give the scores."""
        return self._scores(X)

    @available_if(lambda self: self.link in CLASS_LINKS[:-1])  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Give each class's probability."""
        scores = self._scores(X)
        if self.link == "modified_huber":
            both = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
            shares = both.clip(-1, 1)
            shares = shares + 1 + (shares == -1).all(axis=1, keepdims=True)
            return np.asarray(shares / shares.sum(axis=1, keepdims=True))
        if scores.ndim == 1:
            return np.column_stack([expit(-scores), expit(scores)])
        return np.asarray(softmax(scores if self.link == "softmax" else log_expit(scores), axis=1))

    def _scores(self, X: Any) -> Array:
        scores: Array = np.asarray(X) @ self.coef.T + self.intercept
        return scores[:, 0] if len(self.coef) == 1 else scores


def agree(first: Any, second: Any) -> bool:
    """Tell whether two sets of predictions differ by no more than rounding."""
    first, second = np.asarray(first), np.asarray(second)
    if first.shape != second.shape or first.dtype.kind != "f" or second.dtype.kind != "f":
        return bool(np.array_equal(first, second))
    scale = np.ptp(first) + 1e-6 * np.abs(first).max()
    return bool(np.abs(first - second).max() <= 1e-7 * scale)


def behaves_like(learner: Any, form: LinearForm) -> bool:
    """Tell whether a learner has each of a form's methods, and gives the same results."""
    reach = np.geomspace(0.1, 3, _PROBE_ROWS)[:, None]  # Near the centre, and far from it.
    rows = np.random.default_rng(0).normal(size=(_PROBE_ROWS, form.coef.shape[1])) * reach
    try:
        with warnings.catch_warnings(action="ignore"):
            return all(
                agree(getattr(form, method)(rows), getattr(learner, method)(rows))
                for method in METHODS
                if hasattr(form, method)
            )
    except Exception:  # Any learner may be asked, and each fails in its own way.
        return False


def is_complete(form: LinearForm, learner: Any) -> bool:
    """Tell whether a form can do all that the learner can."""
    return all(hasattr(form, method) for method in METHODS if hasattr(learner, method))


def linear_form(fit: Fit, classes: Array | None) -> LinearForm | None:
    """Reduce a fit's learner to numbers, if that changes none of its predictions."""
    learner = fit.pipeline[-1]
    if isinstance(learner, LinearForm):
        return learner
    width = fit.terms
    n_scores = 1 if classes is None or len(classes) == 2 else len(classes)
    for coef, intercept in _candidates(fit, classes is not None):
        if np.size(coef) != n_scores * width or np.size(intercept) not in (1, n_scores):
            continue
        coef = np.array(coef, dtype=np.float64).reshape(n_scores, width)
        intercept = np.zeros(n_scores) + np.ravel(intercept)
        for link in REGRESSION_LINKS if classes is None else CLASS_LINKS:
            if behaves_like(learner, form := LinearForm(coef, intercept, classes, link)):
                return form
    return None


def _candidates(fit: Fit, classifies: bool) -> list[tuple[Any, Any]]:
    learner, found = fit.pipeline[-1], []
    if isinstance(getattr(learner, "coef_", None), np.ndarray) and hasattr(learner, "intercept_"):
        found.append((learner.coef_, learner.intercept_))
    method = getattr(learner, "decision_function" if classifies else "predict", None)
    if fit.linear is not None and method is not None and not hasattr(learner, "unavailable"):
        # A pipeline or a search. Its intercept is more accurate when asked for than worked back.
        origin = method(np.zeros((1, fit.terms)))
        found.append((fit.linear[0] * fit.pipeline[0].scale_, origin))
        if not classifies and (origin > 0).all():
            found.append((found[-1][0], np.log(origin)))
    return found
