"""Select a front of models from a population, and let the learner validate it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from ...data.cache import BoundedCache
from ...data.task import Task
from ...gp.expr import Expr
from ...gp.operators import Array
from ...gp.trees import Feature, Tree, from_tree, to_nodes
from ...learners.names import is_default
from ...learners.validation import (
    FoldResult,
    mean_importances,
    mean_score,
    out_of_fold_residual,
    validate,
)
from ...linear.estimators import default_learner
from ...nonlinear.parsing import levels_of
from ...tools import Ensemble, EnsembleEvaluator
from ..curves.choice import curve_of, is_demanded, leaves_only_noise
from ..curves.laws import LawSearch
from ..front.background import Background
from ..front.front import Front, pool_of
from ..front.linear_model import LinearModel
from ..front.rival import Rival
from ..front.subsets import subsets
from ..settings import DEFAULT, Settings
from ..space.constraints import check_room, required_terms
from ..space.space import Space
from .criterion import loss_criterion, score_criterion

#: A smaller table has no rows to spare: all of them are searched, and all validate in turn.
FEW_ROWS = 4000
#: Shares of the loss that the best model leaves.
_NOTHING_FOUND, _NEARLY_A_LAW, _LAW = 0.97, 0.005, 1e-4
#: A model with more engineered terms than this is built a few at a time, so it gets longer.
_MANY_TERMS = 12
#: The most terms that are selected to mend another learner's residual.
_MOST_FOR_LEARNER = 10


@dataclass(frozen=True, eq=False)
class GuidedEnsemble(Ensemble):
    """An ensemble, with the linear models that were selected from the same formulas."""

    models: Front = field(kw_only=True, repr=False)
    is_held = True

    @property
    def is_exact(self) -> bool:
        """Whether the best model leaves only rounding error."""
        return self.models.chosen.is_exact

    @property
    def patience(self) -> int:
        """How many generations without a gain are worth running."""
        best = self.models.chosen
        if self.curve is not None and self.curve.source == "law":
            with np.errstate(all="ignore"):
                if leaves_only_noise(self.curve):  # Only another column could still matter.
                    return int(best.space.n_columns > 1)
        left = best.held_out_loss / best.space.likelihood.null_loss
        # A law, or an interaction with no main effects, may take luck to find.
        if left > _NOTHING_FOUND or (best.is_precise and left < _NEARLY_A_LAW):
            return 5
        if best.is_precise or len(best.engineered) > _MANY_TERMS:
            return 3
        # Where few terms and no formula have paid, a further generation has nothing to build on.
        return 2 if self.models.reference.cost.proven or best.n_terms > _MANY_TERMS else 1


def front_of(ensemble: Ensemble) -> Front:
    """Give an ensemble's front, or select one from its members."""
    if isinstance(ensemble, GuidedEnsemble):
        return ensemble.models
    space = Space.of(ensemble.task)
    formulas = tuple(from_tree(tree, space.task.pset) for tree in ensemble.members)
    return space.arrays.get(("front", formulas), lambda: Front(space, formulas))  # type: ignore[no-any-return]


def rivals_of(ensemble: Ensemble) -> list[Rival]:
    """List the models to breed against, the best first."""
    front = front_of(ensemble)
    if is_default(ensemble.learner) or ensemble.learner is None or not ensemble.find_residual:
        return front.rivals
    return [*front.rivals, Rival.of_learner(ensemble.residual, front.chosen)]


class GuidedEvaluator(EnsembleEvaluator):
    """Average a population's models into a reference, and project it onto a few terms.

    Register the object as ``evaluate_ensemble``, and its :meth:`baseline` as ``baseline``. The
    result depends only on the population's formulas, whatever their order. Raw columns are
    candidates too, and need no place in the population.

    Parameters
    ----------
    task, learner, scoring, max_engineered, max_terms, n_jobs
        As for :class:`few_deap.tools.EnsembleEvaluator`. Ensembles are compared by their loss or
        score on held-out rows, with a penalty on each term.
    given : sequence of deap.gp.PrimitiveTree, default=()
        Formulas that the user proposed. They are always candidates, and pay no penalty.
    settings : Settings, optional
        The numbers of the search. ``vary`` and ``rescore`` get them through the ensemble.
    noise, by, max_depth
        As for :class:`few_deap.FEWRegressor`. Under the default learner, one formula whose
        constants are all fitted takes the place of the chosen terms if it is the better model.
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
        settings: Settings = DEFAULT,
        noise: str = "auto",
        by: str | None = None,
        max_depth: int | None = None,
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
        self._space = Space.of(task, settings, [from_tree(tree, task.pset) for tree in given])
        check_room(self._space, max_terms, max_engineered)
        levels = None if by is None else levels_of(by, task)
        self._laws = LawSearch(self._space, noise, levels, (max_terms, max_engineered, max_depth))
        self._linear = default_learner(task.classes is not None, task.loss)
        # Leave-one-out stands in for the folds only where they would estimate the same thing.
        self._by_leave_one_out = (
            is_default(learner) and scoring is None and task.rows_are_independent
        )
        self._validated: BoundedCache[tuple[Ensemble, list[FoldResult]]] = BoundedCache(8)

    def __call__(self, population: Sequence[Any]) -> Ensemble:
        """Select from a population, and validate the choice.

        Parameters
        ----------
        population : sequence of deap.gp.PrimitiveTree
            The candidates.

        Returns
        -------
        Ensemble
            If the learner fails, its score is NaN, and a ``FitFailedWarning`` says why.
        """
        self.baseline()  # Outside the `try`, so that a failing baseline raises.
        trees = {from_tree(tree, self._task.pset): tree for tree in reversed(population)}
        with np.errstate(all="ignore"):
            front = self._front(trees)
            options = self._options(front)
        try:
            ensemble = max(
                (self._judged(model, front) for model in options),
                key=lambda one: one.score if one.criterion is None else one.criterion,
            )
        except Exception as error:
            return GuidedEnsemble(**vars(self._failure(list(population), error)), models=front)
        if is_default(self._learner):
            ensemble = self._with_curve(ensemble)
        members = [trees.get(from_tree(tree, self._task.pset), tree) for tree in ensemble.members]
        return replace(ensemble, members=members)

    def _with_curve(self, ensemble: GuidedEnsemble) -> GuidedEnsemble:
        """Let a whole formula be the result. The criterion stays that of the search."""
        with np.errstate(all="ignore"):
            if (curve := curve_of(self._laws, ensemble.models)) is None:
                return ensemble
        trees = curve.features
        key = ("curve", *(from_tree(tree, self._task.pset) for tree in trees))
        own = self._validated.get(key, lambda: self._validate(trees, self._learner))[0]
        if self._scorer is not None and own.score < ensemble.score and not is_demanded(self._laws):
            return ensemble
        fields = {
            name: getattr(own, name) for name in ("members", "learner", "score", "importances")
        }
        name = ensemble.criterion_name
        if curve.source == "law":
            name = "Schwarz's criterion, with a penalty on each operator"
        return replace(ensemble, **fields, curve=curve, reference=None, criterion_name=name)

    def _front(self, formulas: Iterable[Expr]) -> Front:
        """Select from some formulas, unless none comes near to paying beside the raw columns."""
        pool = pool_of(formulas, self._space)
        if pool and is_default(self._learner) and not self._raw_front.has_use_for(pool):
            return self._raw_front
        return Front(self._space, pool, self._max_terms, self._max_engineered)

    @cached_property
    def _raw_front(self) -> Front:
        return Front(self._space, (), self._max_terms, self._max_engineered)

    def _first_fit(self) -> Ensemble:
        with np.errstate(all="ignore"):
            front, dense = self._raw_front, LinearModel.of(self._space, (), Background())
            # The baseline may be the result, so under the default learner it has full rank too.
            columns = None if is_default(self._learner) else self._task.raw_features()
            ensemble = self._judged(dense, front, columns)
        # Every front has the raw columns as a candidate, so it supersedes them.
        return replace(ensemble, criterion=-np.inf) if self._by_leave_one_out else ensemble

    def _options(self, front: Front) -> list[LinearModel]:
        """List at most three models for the learner to validate."""
        options = [front.chosen]
        if not is_default(self._learner):
            # Another learner may find use for columns that a linear model does not.
            paid = [one for one in front.chosen.engineered if front.reference.supports(one)]
            rival = self._learner_on_raw_columns
            found = subsets(rival, front.pool, _MOST_FOR_LEARNER, self._max_engineered)
            for terms in (paid, min(found, key=found.__getitem__)):
                options.append(LinearModel.of(self._space, terms, Background()))
        elif not self._by_leave_one_out:
            halves = [one for one in front.models() if 2 * one.n_terms <= front.chosen.n_terms]
            options += halves[-1:]
        cap = self._max_terms or np.inf
        return [model for model in dict.fromkeys(options) if model.n_terms <= cap]

    @cached_property
    def _learner_on_raw_columns(self) -> Rival:
        baseline = self.baseline()
        return Rival.of_learner(baseline.residual, front_of(baseline).chosen)

    def _judged(
        self, model: LinearModel, front: Front, trees: list[Feature] | None = None
    ) -> GuidedEnsemble:
        """Validate a model with the user's learner, and give it a criterion."""
        trees = self._trees(model) if trees is None else self._distinct(trees)
        key = tuple(from_tree(tree, self._task.pset) for tree in trees)
        ensemble, results = self._validated.get(key, lambda: self._validate(trees, self._learner))
        likelihood, linear = self._space.likelihood, is_default(self._learner)
        if self._by_leave_one_out:
            name = f"leave-one-out {likelihood.loss.name}"
            value = -front.objective / likelihood.n_rows
        elif self._scorer is None:
            name, value = loss_criterion(results, model, linear)
        else:
            name, value = "validation score", score_criterion(ensemble.score, results, model)
        judged = replace(
            ensemble,
            criterion=value,
            criterion_name=f"the {name}, with a penalty on each term",
            reference=_scores_of(front) if linear and not model.dense else None,
            find_front=partial(self._validated_front, front),
        )
        return GuidedEnsemble(**vars(judged), models=front)

    def _trees(self, model: LinearModel) -> list[Feature]:
        pset, required = self._task.pset, required_terms(self._space)
        trees = [
            Feature(to_nodes(one, pset, pset.ret if one.args and one not in required else object))
            for one in model.terms
        ]
        return self._distinct(trees)

    def _validate(self, trees: list[Feature], learner: Any) -> tuple[Ensemble, list[FoldResult]]:
        task = self._task
        smooth = self._scorer is None
        results = validate(
            task, trees, learner, self._scorer, probabilities=smooth, n_jobs=self._n_jobs
        )
        reusable = results if smooth and len(results) > 1 else None
        ensemble = Ensemble(
            trees,
            results[0].learner,
            mean_score(task, results, self._scorer),
            mean_importances(results, len(trees)),
            task=task,
            scoring=self._scoring,
            find_residual=_Residual(task, trees, learner, reusable),
        )
        return ensemble, results

    def _validated_linear(self, trees: list[Feature]) -> Ensemble:
        validate = partial(self._validate, trees, self._linear)
        if not is_default(self._learner):
            return validate()[0]
        return self._validated.get(tuple(from_tree(t, self._task.pset) for t in trees), validate)[0]

    def _validated_front(self, front: Front) -> list[Ensemble]:
        with np.errstate(all="ignore"):
            models = front.models()
        found = [self._validated_linear(self._trees(model)) for model in models]
        found = [replace(one, reference=_scores_of(front)) for one in found]
        if self._scorer is None and self._task.classes is not None:
            return found  # Accuracy is too coarse to overrule the loss.
        return [
            one
            for at, one in enumerate(found)
            if all(one.score > small.score for small in found[:at])
        ]


def _scores_of(front: Front) -> Array | None:
    """Give the reference's scores in the order of the task's rows, and in the target's unit.

    A law has no noise to shrink, and is fitted to the target itself.
    """
    space = front.space
    if front.chosen.is_precise and front.chosen.held_out_loss < _LAW * space.likelihood.null_loss:
        return None
    scores = front.reference.scores[:, np.argsort(space.order)]
    return np.asarray(space.likelihood.origin + space.likelihood.scale * scores)


class _Residual:
    """Computes a learner's out-of-fold residual once, from its validation if that will do."""

    def __init__(
        self, task: Task, trees: list[Feature], learner: Any, results: list[FoldResult] | None
    ) -> None:
        self._task, self._trees, self._learner, self._results = task, trees, learner, results

    def __call__(self) -> Array:
        return self._values

    @cached_property
    def _values(self) -> Array:
        return out_of_fold_residual(self._task, self._trees, self._learner, self._results)
