"""A sparse linear model on rules and columns: the numerical half of RuleFit."""

import threading
import warnings
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse
from scipy.special import log_expit, logsumexp
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LogisticRegression

from ._inputs import Array, target_matrix
from ._rules import grow_rules, holds

LINEAR_SPREAD = 0.4  # the spread of a typical rule, so that the penalty treats both kinds alike
ALPHAS = np.geomspace(1, 0.002, 12)

# scikit-learn 1.10 deprecates both C and liblinear, and picks an L1 solver itself.
_HAS_ALPHA = "alpha" in LogisticRegression().get_params()
_liblinear = threading.Lock()  # it has one random generator for the whole process


class RuleProblem:
    """The candidate terms for some rows, rules first and then columns, and L1 fits on them."""

    def __init__(self, booster: Any, X: Array, y: Array, weights: Array, linear: bool) -> None:
        self.classify, self.seed = is_classifier(booster), booster.random_state
        self.weights = weights / weights.mean()
        if self.classify:
            self.classes, y = np.unique(y, return_inverse=True)
            self.targets = target_matrix(y, False)[:, int(len(self.classes) == 2) :]
        else:
            self.y_centre, self.y_scale = y.mean(), y.std() or 1.0
            y = (y - self.y_centre) / self.y_scale
            self.targets = y[:, None]
        self.rules = grow_rules(clone(booster), X, y, self.weights)
        self.linear = np.flatnonzero((X[0] != X).any(axis=0) & linear)

        terms = self.terms(X)
        self.means = np.average(terms, axis=0, weights=self.weights)
        terms -= self.means
        size = np.abs(terms).max(axis=0)  # divided out first, so that squares cannot overflow
        self.spreads = size * np.sqrt(np.average((terms / size) ** 2, axis=0, weights=self.weights))
        self.scales = self.spreads / LINEAR_SPREAD
        self.scales[: len(self.rules)] = 1
        self.design = terms / self.scales

    def terms(self, X: Array) -> Array:
        """Return the value of every term on some rows."""
        return np.column_stack([*(holds(rule, X) for rule in self.rules), X[:, self.linear]])

    def path(self, alphas: Sequence[float]) -> Iterator[tuple[Array, Array]]:
        """Yield coefficients and intercepts, on the scale of `terms`, for each relative penalty."""
        prior = np.average(self.targets, axis=0, weights=self.weights)
        slopes = self.design.T @ ((self.targets - prior) * self.weights[:, None])
        strongest = np.abs(slopes).max(initial=0)  # the least penalty that removes every term
        fits = self._logistic_fits if self.classify else self._lasso_fits
        solved = fits([alpha * strongest for alpha in alphas if alpha < 1])
        for alpha in alphas:
            if alpha < 1 and strongest > 1e-9:
                coef, intercept = next(solved)
            else:
                coef = np.zeros(slopes.T.shape)
                intercept = np.log(prior / (1 - prior)) if self.classify else prior
            coef = coef / self.scales
            intercept = intercept - coef @ self.means
            if not self.classify:
                coef, intercept = coef * self.y_scale, intercept * self.y_scale + self.y_centre
            yield coef, intercept

    def _lasso_fits(self, penalties: list[float]) -> Iterator[tuple[Array, Array]]:
        model = Lasso(warm_start=True, precompute=True, max_iter=2000, tol=1e-3)
        for penalty in penalties:
            model.set_params(alpha=penalty / len(self.design))
            _fit_quietly(model, self.design, self.targets[:, 0], self.weights)
            yield model.coef_[None], np.array([model.intercept_])

    def _logistic_fits(self, penalties: list[float]) -> Iterator[tuple[Array, Array]]:
        design = self.design if _HAS_ALPHA else sparse.csr_matrix(self.design)
        for penalty in penalties:
            models = [_l1_logistic(penalty, self.seed) for _ in self.targets.T]
            with _liblinear:
                for each, target in zip(models, self.targets.T, strict=True):
                    _fit_quietly(each, design, target, self.weights)
            yield np.vstack([m.coef_ for m in models]), np.hstack([m.intercept_ for m in models])


def _l1_logistic(penalty: float, seed: int | None) -> Any:
    """Return a binary logistic regression with an L1 penalty of this strength, which is 1 / C."""
    model = LogisticRegression(l1_ratio=1, random_state=seed)
    if _HAS_ALPHA:
        return model.set_params(alpha=penalty)
    # liblinear penalises its intercept, unless the constant column is large.
    return model.set_params(C=1 / penalty, solver="liblinear", intercept_scaling=100, tol=1e-3)


def _fit_quietly(model: Any, X: Any, y: Array, weights: Array) -> None:
    # Near-copies among the rules slow the last digits of the fit, and users have no knob for that.
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)
        model.fit(X, y, sample_weight=weights)


def log_probabilities(decision: Array) -> Array:
    """Turn one-against-the-rest log-odds into log-probabilities of the classes."""
    if decision.shape[1] == 1:
        decision = np.hstack([-decision, decision])
    logs = log_expit(decision)
    return np.asarray(logs - logsumexp(logs, axis=1, keepdims=True))


def held_out_losses(
    X: Array, y: Array, weights: Array, train: Array, test: Array, booster: Any, linear: bool
) -> Array:
    """Return the loss of each test row at each of `ALPHAS`, with rules grown on `train` alone."""
    losses = np.zeros((len(ALPHAS), len(test)))
    if is_classifier(booster) and len(np.unique(y[train])) < 2:
        return losses
    problem = RuleProblem(booster, X[train], y[train], weights[train], linear)
    terms = problem.terms(X[test])
    for step, (coef, intercept) in enumerate(problem.path(ALPHAS.tolist())):
        decision = terms @ coef.T + intercept
        if problem.classify:
            truth = y[test, None] == problem.classes  # a class unseen in training adds no loss
            losses[step] = -(log_probabilities(decision) * truth).sum(axis=1)
        else:
            losses[step] = (decision[:, 0] - y[test]) ** 2
    return losses


def choose_alpha(losses: Array, weights: Array) -> float:
    """Return the strongest penalty whose loss is within one standard error of the least."""
    share = weights / weights.sum()
    means = losses @ share
    best = means.argmin()
    error = np.linalg.norm(share * (losses[best] - means[best]))
    return float(ALPHAS[np.argmax(means <= means[best] + error)])
