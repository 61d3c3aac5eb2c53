"""Evaluate a whole population as the inputs of one learner."""

import math
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from sklearn.exceptions import FitFailedWarning

from ..data.task import Task
from ..gp.operators import Array
from ..gp.trees import is_raw, tree_key
from ..learners.fitting import check_intercept, check_takes_weights
from ..learners.validation import (
    check_scoring,
    mean_importances,
    mean_score,
    out_of_fold_residual,
    validate,
)
from ..options import check_count
from ..seeding import seeded
from .ensemble import Ensemble
from .fitness import correlation, evalFeature


class EnsembleEvaluator:
    """Fit and validate a learner on the outputs of a population (La Cava and Moore, 2017).

    Register the object as ``evaluate_ensemble``, and its :meth:`baseline` as ``baseline``.
    Features are standardised before the learner. Constant features and repeated trees stay out.

    Parameters
    ----------
    task : Task
        The data and its splits.
    learner : estimator
        Any scikit-learn classifier or regressor. It is cloned for each fit.
    scoring : str or callable, optional
        A scikit-learn scorer. By default accuracy, or R².
    max_engineered : int, optional
        Where the learner uses more engineered features than this, it is refitted on the most
        important of them, or on the fittest if it has no importances.
    max_terms : int, optional
        Where the learner uses more features than this, raw columns included, the least important
        are eliminated in steps.
    n_jobs : int, optional
        Workers for the splits.
    """

    def __init__(
        self,
        task: Task,
        learner: Any,
        *,
        scoring: Any = None,
        max_engineered: int | None = None,
        max_terms: int | None = None,
        n_jobs: int | None = None,
    ) -> None:
        check_count("max_terms", max_terms, 1, optional=True)
        check_intercept(learner)
        if task.is_weighted:
            check_takes_weights(learner)
        self._task = task
        self._learner = seeded(learner, task.seed)
        self._scoring, self._scorer = scoring, check_scoring(scoring)
        self._max_terms = max_terms
        self._max_engineered = max_engineered
        self._n_jobs = n_jobs
        self._baseline: Ensemble | None = None

    def baseline(self) -> Ensemble:
        """Validate the raw columns, once. If the learner fails here, its error propagates.

        Returns
        -------
        Ensemble
            The raw columns. If they are more than ``max_terms``, it has a ``substitute``.
        """
        if self._baseline is None:
            raw = self._first_fit()
            if (few := self._within_cap(raw)) is not raw:
                # A plain score cannot be set against a criterion, so there it is a last resort.
                few = few if raw.criterion is None else replace(few, criterion=-math.inf)
                raw = replace(raw, substitute=few)
            self._baseline = raw
        return self._baseline

    def __call__(self, population: Sequence[Any]) -> Ensemble:
        """Validate a population.

        Parameters
        ----------
        population : sequence of deap.gp.PrimitiveTree
            The features.

        Returns
        -------
        Ensemble
            If the learner fails, its score is NaN, and a ``FitFailedWarning`` says why.
        """
        # Outside the `try`: a failing baseline raises, and so does a fault in a user's operator.
        self.baseline()
        members = self._distinct(population)
        try:
            return self._within_cap(self._evaluate(members))
        except Exception as error:
            return self._failure(members, error)

    def _failure(self, members: list[Any], error: Exception) -> Ensemble:
        warnings.warn(
            f"{type(self._learner).__name__} failed on this generation's features, so the "
            f"generation is skipped: {type(error).__name__}: {error}",
            FitFailedWarning,
            stacklevel=3,
        )
        residual = self.baseline().find_residual
        return Ensemble(members, None, math.nan, task=self._task, find_residual=residual)

    def _first_fit(self) -> Ensemble:
        return self._fit(self._distinct(self._task.raw_features()))

    def _distinct(self, trees: Sequence[Any]) -> list[Any]:
        first: dict[Any, Any] = {}
        for tree in trees:
            # A bool counts as 0 or 1, so a conversion at the root makes no new feature.
            first.setdefault(tree_key(tree[tree[0].name == "to_float" :]), tree)
        distinct = list(first.values())
        return [tree for tree in distinct if _varies(self._task.output(tree))] or distinct[:1]

    def _evaluate(self, members: list[Any]) -> Ensemble:
        ensemble = self._fit(members)
        if self._max_engineered is None:
            return ensemble
        ranked = self._ranked(ensemble)
        engineered = [member for member in ranked if not is_raw(member)]
        if len(engineered) <= self._max_engineered:
            return ensemble
        kept = [member for member in ranked if is_raw(member)] + engineered[: self._max_engineered]
        return self._fit(kept) if kept else self.baseline()

    def _within_cap(self, ensemble: Ensemble) -> Ensemble:
        """Halve the features until few enough are left. Refits let one of two twins take over."""
        while self._max_terms is not None and len(ensemble.used()) > self._max_terms:
            ranked = sorted(self._ranked(ensemble), key=self._task.requires, reverse=True)
            ensemble = self._fit(ranked[: max(len(ranked) // 2, self._max_terms)])
        return ensemble

    def _ranked(self, ensemble: Ensemble) -> list[Any]:
        """Order the members in use by importance or, if the learner has none, by fitness."""
        ranked, task = ensemble.used() or list(ensemble.members[:1]), self._task
        if ensemble.importances is not None:
            return ranked
        if all(member.fitness.valid for member in ranked):
            return sorted(ranked, key=lambda member: member.fitness.wvalues, reverse=True)
        return sorted(
            ranked, key=lambda member: -evalFeature(member, task=task, fitness=correlation)[0]
        )

    def _fit(self, members: list[Any]) -> Ensemble:
        results = validate(self._task, members, self._learner, self._scorer, n_jobs=self._n_jobs)
        snapshot = [list(member) for member in members]
        return Ensemble(
            members,
            results[0].learner,
            mean_score(self._task, results, self._scorer),
            mean_importances(results, len(members)),
            task=self._task,
            scoring=self._scoring,
            find_residual=partial(out_of_fold_residual, self._task, snapshot, self._learner),
        )


def _varies(output: Array) -> bool:
    return bool(output[0] != output[-1] or output.min() < output.max())
