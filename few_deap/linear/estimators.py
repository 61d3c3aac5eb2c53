"""The ridge fit as scikit-learn learners. They expect finite, standardised floats."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from ..gp.operators import Array
from ..losses import Logistic, Loss
from ..losses.cox import Cox, RiskSets
from .elimination import eliminate
from .likelihood import Likelihood
from .ridge import RidgeFit, fit_ridge, project, with_signs
from .signs import fit_signed

#: A longer table is first fitted on about this many rows, which saves most passes over it.
_PILOT_ROWS = 20_000
#: A baseline hazard keeps at most this many steps, which bounds the size of a model file.
_MOST_TIMES = 2000


class _Linear(BaseEstimator):  # type: ignore[misc]
    #: The sign that each coefficient must have, or 0. Older pickles lack it.
    monotonic_cst: Any = None

    def __init__(self, *, prune: bool = False, monotonic_cst: Any = None) -> None:
        self.prune = prune
        self.monotonic_cst = monotonic_cst

    def _fit(self, X: Any, likelihood: Likelihood, reference: Array | None, signs: Any) -> Array:
        X = np.asarray(X, dtype=np.float64)
        self.n_features_in_ = X.shape[1]

        def ridge(X: Array, *start: Array) -> RidgeFit:
            fit = fit_ridge(X, likelihood, *start)
            return fit if signs is None else with_signs(X, likelihood, fit, signs)

        def solve(X: Array) -> RidgeFit:
            if reference is None:
                return ridge(X)
            scores = (reference - likelihood.origin) / likelihood.scale
            return project(X, replace(likelihood, tolerance=1e-3), scores)

        if self.monotonic_cst is not None and np.any(self.monotonic_cst):
            return fit_signed(X, solve, np.asarray(self.monotonic_cst))
        if reference is not None:
            return solve(X).coef
        start: tuple[Array, ...] = ()
        if (stride := len(X) // _PILOT_ROWS) > 2:
            pilot = fit_ridge(np.asfortranarray(X[::stride]), likelihood[::stride])
            start = (pilot.coef, pilot.penalty)
        fit = ridge(X, *start)
        if not self.prune:
            return fit.coef
        kept = eliminate(fit, np.ones(X.shape[1]), likelihood.overlap)
        with_intercept = np.r_[True, kept]
        start = (fit.coef[:, with_intercept], fit.penalty[with_intercept])
        coef = np.zeros_like(fit.coef)
        coef[:, with_intercept] = ridge(X[:, kept], *start).coef
        return coef


class LinearClassifier(ClassifierMixin, _Linear):  # type: ignore[misc]
    """Logistic regression. With ``prune``, a column that adds nothing gets a coefficient of 0."""

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, reference: Any = None, signs: Any = None
    ) -> Self:
        """Fit the model to the classes or, if they are given, to a reference model's scores."""
        self.classes_, codes = np.unique(y, return_inverse=True)
        likelihood = Likelihood.of(codes, max(len(self.classes_), 2), sample_weight)
        coef = self._fit(X, likelihood, reference, signs)
        self.intercept_, self.coef_ = coef[:, 0].copy(), coef[:, 1:].copy()
        return self

    def assume(self, coef: Array, intercept: float, X: Any, y: Any, sample_weight: Any) -> Self:
        """Take log odds of two classes that were fitted elsewhere."""
        self.classes_, self.n_features_in_ = np.unique(y), len(coef)
        self.intercept_, self.coef_ = np.array([intercept]), coef[None]
        return self

    def decision_function(self, X: Any) -> Array:
        """Give the log odds, or for several classes one score each."""
        scores = self._scores(X)
        return scores[0] if len(scores) == 1 else scores.T

    def predict_proba(self, X: Any) -> Array:
        """Give each class's probability."""
        scores, probabilities = self._scores(X), Logistic().inverse_link
        if len(scores) == 1:
            return np.concatenate([probabilities(-scores), probabilities(scores)]).T
        return probabilities(scores).T

    def predict(self, X: Any) -> Array:
        """Give the most probable class."""
        scores = self._scores(X)
        codes = (scores[0] > 0).astype(np.intp) if len(scores) == 1 else scores.argmax(axis=0)
        return np.asarray(self.classes_[codes])

    def _scores(self, X: Any) -> Array:
        return np.asarray(self.coef_ @ np.asarray(X).T + self.intercept_[:, None])


class LinearRegressor(RegressorMixin, _Linear):  # type: ignore[misc]
    """Ridge regression under a loss. With ``prune``, a useless column gets a coefficient of 0."""

    loss: Loss | None = None  # What a file or a pickle holds may not name one.

    def __init__(
        self, *, prune: bool = False, loss: Loss | None = None, monotonic_cst: Any = None
    ) -> None:
        super().__init__(prune=prune, monotonic_cst=monotonic_cst)
        self.loss = loss

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        offset: Any = None,
        *,
        reference: Any = None,
        signs: Any = None,
    ) -> Self:
        """Fit the model to the target or, if they are given, to a reference model's scores."""
        likelihood = Likelihood.under(self.loss, y, sample_weight, offset)
        if not likelihood.is_default:  # With an approximate curvature, steps shrink slowly.
            likelihood = replace(likelihood, tolerance=1e-3)
        coef = self._fit(X, likelihood, reference, signs)[0] * likelihood.scale
        intercept = 0.0 if isinstance(self.loss, Cox) else float(coef[0] + likelihood.origin)
        return self.assume(coef[1:], intercept, X, y, sample_weight)

    def assume(self, coef: Array, intercept: float, X: Any, y: Any, sample_weight: Any) -> Self:
        """Take coefficients that were fitted to these rows."""
        self.intercept_, self.coef_, self.n_features_in_ = intercept, coef, len(coef)
        if isinstance(self.loss, Cox):
            times, hazard = RiskSets(y, sample_weight).baseline(self.predict(X))
            kept = np.linspace(0, len(times) - 1, min(len(times), _MOST_TIMES)).round().astype(int)
            self.times_, self.cumulative_hazard_ = times[kept], hazard[kept]
        return self

    def predict(self, X: Any) -> Array:
        """Give the predictions, at an offset of 0."""
        scores = np.asarray(np.asarray(X) @ self.coef_ + self.intercept_)
        return scores if self.loss is None else self.loss.inverse_link(scores[None])[0]


def default_learner(classification: bool, loss: Loss | None, *, prune: bool = False) -> Any:
    """Make the learner that ``estimator=None`` stands for."""
    if classification:
        return LinearClassifier(prune=prune)
    return LinearRegressor(prune=prune, loss=loss)
