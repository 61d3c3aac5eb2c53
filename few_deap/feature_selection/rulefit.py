"""RuleFit: a short weighted list of rules and columns (Friedman and Popescu, 2008)."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin, is_classifier
from sklearn.ensemble import GradientBoostingClassifier, GradientBoostingRegressor
from sklearn.utils.validation import check_is_fitted, validate_data

from ._base import SupervisedSelector
from ._folds import make_folds, observations, weighted_rows
from ._inputs import (
    Array,
    Seed,
    check_integer,
    check_number,
    default_names,
    draw_seed,
    naming_columns,
)
from ._rule_model import RuleProblem, choose_alpha, held_out_losses, log_probabilities
from ._rules import describe, holds, quoted
from ._work import run_jobs

MIN_ROWS_TO_SUBSAMPLE = 50

_SHARED_DOC = """

    Each node of a boosted tree ensemble is a 0/1 rule, and an L1 penalty picks among the rules and
    the columns themselves. It is also a selector: `transform` keeps the columns in use.

    Parameters
    ----------
    n_estimators : int, default=50
        Boosting rounds that propose rules.
    max_leaf_nodes : int, default=4
        Leaves of each tree. A rule has fewer conditions than this.
    alpha : float from 1e-6 to 1, optional
        The penalty, as a share of the least that removes every term. Higher gives fewer rules. By
        default, the highest whose cross-validated loss is within one standard error of the best,
        with the rules grown afresh in each fold.
    linear : bool, default=True
        Whether the columns are terms too.
    cv : int, splitter or list of splits, default=3
        The folds that choose `alpha`. A number of folds is shuffled and keeps groups whole.
    n_jobs : int, optional
        Workers for those folds.
    random_state : int, RandomState or None, default=0
        Seeds the folds and the trees.

    Attributes
    ----------
    rules_ : DataFrame
        The terms in use, most important first: `rule` (text), `kind` ("rule" or "linear"), `coef`,
        `support` (the weighted share of rows that meet a rule), `importance` (the absolute
        coefficient times the term's standard deviation) and `inputs` (column names). Above two
        classes, `class` says whose log-odds against the rest the term adds to.
    intercept_ : float, or ndarray above two classes
        With `rules_`, it gives the prediction, or the log-odds, in the table's own units.
    feature_importances_ : ndarray
        Each column's summed importance. A rule shares its own equally among its columns.
    support_ : ndarray of bool
        Which columns the model uses.
    alpha_ : float
        The penalty used.
    """


@dataclass(eq=False, repr=False, kw_only=True)
class _RuleFit(SupervisedSelector):
    n_estimators: int = 50
    max_leaf_nodes: int = 4
    alpha: float | None = None
    linear: bool = True
    cv: Any = 3
    n_jobs: int | None = None
    random_state: Seed = 0

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow rules, and fit a sparse model on them.

        Parameters
        ----------
        X : array or DataFrame of shape (n_rows, n_columns)
            Numbers, with none missing.
        y : array of shape (n_rows,)
            The target.
        sample_weight : array of shape (n_rows,), optional
            Non-negative weights.
        groups : array of shape (n_rows,), optional
            Rows with the same label stay together in the folds that choose `alpha`.

        Returns
        -------
        self
            The fitted model.
        """
        with naming_columns(X):
            X = validate_data(self, X, dtype=float, ensure_min_samples=2)
        X, y, given, groups = observations(self.cv, X, y, sample_weight, groups)
        classify = is_classifier(self)
        y = y if classify else y.astype(float)
        weights = np.ones(len(y)) if given is None else given
        rows, seed = weighted_rows(y, weights, classify), draw_seed(self.random_state)
        if self.linear not in (True, False):
            raise ValueError(f"linear must be True or False; got {self.linear!r}.")
        booster = (GradientBoostingClassifier if classify else GradientBoostingRegressor)(
            n_estimators=check_integer(self.n_estimators, "n_estimators", 1),
            max_leaf_nodes=check_integer(self.max_leaf_nodes, "max_leaf_nodes", 2),
            max_depth=None,
            subsample=0.5 if len(rows) >= MIN_ROWS_TO_SUBSAMPLE else 1.0,
            random_state=seed,
        )
        if self.alpha is None:
            folds = make_folds(self.cv, X, y, weights, groups, classify, seed)
            self.alpha_ = self._tune(X, y, weights, folds, booster)
        else:
            self.alpha_ = check_number(self.alpha, "alpha", 1e-6, 1)
        problem = RuleProblem(booster, X[rows], y[rows], weights[rows], bool(self.linear))
        if classify:
            self.classes_ = problem.classes
        self._keep_model(problem, *next(problem.path([self.alpha_])))
        return self

    def _tune(self, X: Array, y: Array, weights: Array, folds: list[Any], booster: Any) -> float:
        jobs = [(*fold, booster, bool(self.linear)) for fold in folds]
        losses = run_jobs(held_out_losses, [X, y, weights], jobs, self.n_jobs, "folds")
        return choose_alpha(np.hstack(losses), np.hstack([weights[test] for _, test in folds]))

    def _keep_model(self, problem: RuleProblem, coef: Array, intercept: Array) -> None:
        names = list(getattr(self, "feature_names_in_", default_names(self.n_features_in_)))
        n_rules, used = len(problem.rules), np.flatnonzero(coef.any(axis=0))
        self._rules = [problem.rules[term] for term in used if term < n_rules]
        self._linear = problem.linear[used[used >= n_rules] - n_rules]
        self._coef = coef[:, used]
        self.intercept_ = intercept if len(intercept) > 1 else float(intercept[0])

        self.feature_importances_ = np.zeros(len(names))
        records = []
        for output, term in zip(*np.nonzero(coef), strict=True):
            if term < n_rules:
                columns = [condition.column for condition in problem.rules[term]]
                about = describe(problem.rules[term], names), "rule", problem.means[term]
            else:
                columns = [problem.linear[term - n_rules]]
                about = quoted(names[columns[0]]), "linear", np.nan
            importance = abs(coef[output, term]) * problem.spreads[term]
            self.feature_importances_[columns] += importance / len(columns)
            inputs = tuple(names[column] for column in columns)
            records.append((*about, coef[output, term], importance, inputs))
        headings = ["rule", "kind", "support", "coef", "importance", "inputs"]
        table = pd.DataFrame(records, columns=headings)
        if len(coef) > 1:
            table.insert(0, "class", self.classes_[np.nonzero(coef)[0]])
        self.rules_ = table.sort_values("importance", ascending=False, ignore_index=True)
        self.support_ = self.feature_importances_ > 0

    def _decision(self, X: Any) -> Array:
        check_is_fitted(self, "rules_")
        with naming_columns(X):
            X = validate_data(self, X, dtype=float, reset=False)
        terms = np.column_stack([*(holds(rule, X) for rule in self._rules), X[:, self._linear]])
        return np.asarray(terms @ self._coef.T + self.intercept_)


class RuleFitRegressor(RegressorMixin, _RuleFit):  # type: ignore[misc]  # noqa: D101
    __doc__ = "Predict a quantity as a sum of a few readable rules and columns." + _SHARED_DOC

    def predict(self, X: Any) -> Array:
        """Return the prediction for each row of X."""
        return self._decision(X)[:, 0]


class RuleFitClassifier(ClassifierMixin, _RuleFit):  # type: ignore[misc]  # noqa: D101
    __doc__ = "Predict log-odds as a sum of a few readable rules and columns." + _SHARED_DOC

    def decision_function(self, X: Any) -> Array:
        """Return the log-odds of the second class, or of each class against the rest."""
        decision = self._decision(X)
        return decision[:, 0] if decision.shape[1] == 1 else decision

    def predict_proba(self, X: Any) -> Array:
        """Return the probability of each class for each row of X."""
        return np.asarray(np.exp(log_probabilities(self._decision(X))))

    def predict(self, X: Any) -> Array:
        """Return the likeliest class for each row of X."""
        decision = self.decision_function(X)
        best = (decision > 0).astype(int) if decision.ndim == 1 else decision.argmax(axis=1)
        return np.asarray(self.classes_[best])
