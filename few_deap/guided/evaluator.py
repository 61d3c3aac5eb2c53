"""Admit the features that earn their place, and let the learner validate them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from ..data.cache import BoundedCache
from ..gp.trees import Feature, Tree
from ..learners.validation import (
    FoldResult,
    mean_importances,
    mean_score,
    out_of_fold_residual,
    target_matrix,
    validate,
)
from ..linear.estimators import LinearClassifier, LinearRegressor
from ..tools import Ensemble, EnsembleEvaluator, Task
from .guide import Guide
from .prices import Prices
from .pruning import confirmed, pruned
from .raw_columns import first_guide, likely_columns
from .screen import PERFECT, WORST_LOSS
from .space import Space
from .stepwise import improved, with_leaves
from .terms import Term, from_tree, is_operator, to_nodes

#: A smaller table has no rows to spare: all of them are searched, and all validate in turn.
FEW_ROWS = 4000


@dataclass(frozen=True, eq=False)
class GuidedEnsemble(Ensemble):
    """An ensemble that carries the guide that chose its members."""

    guide: Guide | None = field(default=None, kw_only=True, repr=False)


def guide_of(ensemble: Ensemble) -> Guide:
    """Give an ensemble's guide, or fit one to its members."""
    guide = getattr(ensemble, "guide", None)
    if isinstance(guide, Guide):
        return guide
    space = Space.of(ensemble.task)
    terms = [from_tree(tree, space.pset) for tree in ensemble.used()]
    return Guide(Prices(space), [term for term in terms if type(term) is tuple][:200], dense=False)


class GuidedEvaluator(EnsembleEvaluator):
    """Choose the few features of a population that earn their place, and validate those.

    Register the object as ``evaluate_ensemble``, and its :meth:`baseline` as ``baseline``. A
    feature enters when the guide's leave-one-out deviance falls by more than the feature's price.
    Raw columns and earlier members stay beside the population while they earn their place. The
    individuals carry that state to the next generation, as ``guide``.

    Parameters
    ----------
    task, learner, scoring, max_engineered, max_terms, n_jobs
        As for :class:`few_deap.tools.EnsembleEvaluator`. With no ``scoring``, ensembles are
        compared by their validation loss plus their price.
    given : sequence of deap.gp.PrimitiveTree, default=()
        Formulas that the user proposed. They were not searched for, so they pay no price.
    """

    def __init__(
        self,
        task: Task,
        learner: Any,
        *,
        scoring: Any = None,
        max_engineered: int | None = None,
        max_terms: int | None = None,
        given: Sequence[Tree] = (),
        n_jobs: int | None = None,
    ) -> None:
        super().__init__(
            task,
            learner,
            scoring=scoring,
            max_engineered=max_engineered,
            max_terms=max_terms,
            n_jobs=n_jobs,
        )
        self._given = [from_tree(tree, task.pset) for tree in given]
        self._linear = isinstance(learner, LinearClassifier | LinearRegressor)
        self._validated: BoundedCache[GuidedEnsemble] = BoundedCache(4)

    def __call__(self, population: Sequence[Any]) -> Ensemble:
        """Choose among a population, and validate the choice.

        Parameters
        ----------
        population : sequence of deap.gp.PrimitiveTree
            The candidates. Those with an ``importance`` and no ``guide`` start as members.

        Returns
        -------
        Ensemble
            If the learner fails, its score is NaN, and a ``FitFailedWarning`` says why.
        """
        trees = {from_tree(tree, self._task.pset): tree for tree in reversed(population)}
        limit = len(population) if self._max_engineered is None else self._max_engineered
        with np.errstate(all="ignore"):
            guide = improved(
                self._last_guide(population, limit), [t for t in trees if is_operator(t)], limit
            )
            options = self._options(confirmed(guide))
        for individual in population:
            individual.guide = guide
        try:
            scored = [self._validate(terms, dense, guide) for terms, dense in options]
        except Exception as error:
            failed = self._failure(list(population), error)
            return GuidedEnsemble(**vars(failed), guide=guide)
        best = max(scored, key=lambda one: one.score if one.criterion is None else one.criterion)
        if (few := self._within_cap(best)) is not best:
            best = replace(
                best,
                members=few.members,
                learner=few.learner,
                score=few.score,
                importances=few.importances,
            )
        members = [trees.get(from_tree(tree, self._task.pset), tree) for tree in best.members]
        return replace(best, members=members, guide=guide)

    def _options(self, guide: Guide) -> list[tuple[list[Term], bool]]:
        """List the inputs to validate, each with whether it has all raw columns."""
        everything = guide.engineered + [(column,) for column in range(guide.space.n_columns)]
        few = guide.members[::-1] or likely_columns(guide, 1)
        if self._linear:
            return [(everything, True) if guide.dense else (few, False)]
        # Another learner may find use for columns that the guide does not, or be misled by them.
        return [(few, False)] * bool(guide.members or not guide.dense) + [(everything, True)]

    def _last_guide(self, population: Sequence[Any], limit: int) -> Guide:
        first = guide_of(self.baseline())
        carried = [getattr(individual, "guide", None) for individual in population]
        guides = [one for one in carried if isinstance(one, Guide) and one.space is first.space]
        if guides:
            return min(guides, key=lambda guide: guide.objective)
        seeded = [
            from_tree(one, self._task.pset) for one in population if getattr(one, "importance", 0)
        ]
        members = [term for term in seeded if is_operator(term)]
        return pruned(first.changed(members), limit) if members else with_leaves(first, limit)

    def _first_fit(self) -> Ensemble:
        space = Space.of(self._task)
        guide = first_guide(Prices(space, self._given))
        ensemble = self._validate([(column,) for column in range(space.n_columns)], True, guide)
        return replace(ensemble, guide=guide)

    def _validate(self, terms: list[Term], dense: bool, guide: Guide) -> GuidedEnsemble:
        task = self._task

        def compute() -> GuidedEnsemble:
            trees = [
                Feature(to_nodes(t, task.pset, task.pset.ret if is_operator(t) else object))
                for t in terms
            ]
            trees = self._distinct(trees)
            smooth = self._scorer is None
            results = validate(
                task, trees, self._learner, self._scorer, probabilities=smooth, n_jobs=self._n_jobs
            )
            price = guide.prices.total(list(filter(is_operator, terms)) if dense else terms, dense)
            name, criterion = self._criterion(results, price) if smooth else (None, None)
            return GuidedEnsemble(
                trees,
                results[0].learner,
                mean_score(task, results, self._scorer),
                mean_importances(results, len(trees)),
                task=task,
                scoring=self._scoring,
                criterion=criterion,
                criterion_name=name,
                find_residual=partial(out_of_fold_residual, task, trees, self._learner),
            )

        return self._validated.get(tuple(terms), compute)

    def _criterion(self, results: Sequence[FoldResult], price: float) -> tuple[str, float]:
        """Give minus the deviance for each row, with a share of the price."""
        task = self._task
        positions = np.concatenate([result.rows for result in results])
        predicted = np.concatenate([result.predictions for result in results])
        truth = target_matrix(task.sample.target[positions], task.classes)
        weights = None if task.sample.weights is None else task.sample.weights[positions]
        if task.classes is None:
            scale = np.abs(task.target - task.target.mean()).mean() or 1.0
            error = np.average(np.square((truth - predicted)[:, 0] / scale), weights=weights)
            name, loss = "squared error", np.log(error + PERFECT)
        elif self._linear:
            losses = -2 * np.log((truth * predicted).sum(axis=1) + 1e-300)
            name, loss = "log loss", np.average(losses.clip(max=WORST_LOSS), weights=weights)
        else:  # Many learners give probabilities of 0, or none.
            losses = 2 * np.square(truth - predicted).sum(axis=1)
            name, loss = "Brier score", np.average(losses, weights=weights)
        # Rows that the screen has seen flatter its choice by about the price; others do not.
        seen = np.mean(positions < len(task.search))
        share = 0.2 + (0.7 if self._linear else 0.3) * seen
        value = -(loss + share * price / Space.of(task).likelihood.weights.sum())
        return f"the validation {name}, with a price on each feature", float(value)
