"""A feature's fitness is what it adds to each rival, in each region of the rows."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...data.task import Task
from ...gp.operators import Array
from ...gp.trees import Tree, from_tree
from ...tools import Ensemble, Score, correlation, evalFeature
from ..front.rival import Rival
from ..space.limits import may_be_term
from .evaluator import front_of, rivals_of

_REGION_COLUMNS = 2
#: So many members of the best model each make a case: the gain in that member's place.
_MEMBER_CASES = 8


class _Provisional(tuple[float, ...]):
    """A fitness whose first value ``rescore`` is to replace."""

    provisional = True
    errors: Array | None = None


def evalGain(
    individual: Tree, task: Task, *, objectives: Sequence[Callable[[Any], float]] = ()
) -> tuple[float, ...]:
    """Give a fitness marked for :func:`rescoreGain` to replace. Register it as ``evaluate``.

    Parameters
    ----------
    individual : deap.gp.PrimitiveTree
        The feature.
    task : few_deap.tools.Task
        The data.
    objectives : sequence of callable, default=()
        Each takes the individual and gives a further value of the fitness, such as ``len``.

    Returns
    -------
    tuple of float
        The squared correlation with the target, which stands until the gain is known, and then
        the objectives.
    """
    score = evalFeature(individual, task, correlation)
    values = _Provisional((score[0], *(objective(individual) for objective in objectives)))
    values.errors = score.errors
    return values


def rescoreGain(pool: Sequence[Any], ensemble: Ensemble, *, only_marked: bool = False) -> None:
    """Set each fitness to what the feature adds to the ensemble. Register it as ``rescore``.

    The value is the fall in the best model's deviance, less the formula's penalty. For a member
    it is what its removal would lose. The per-case errors are minus the gains to each rival, on
    all rows and in regions of them, so lexicase keeps features that mend different things.

    Each individual also gets ``elite``: its rank among the members of the front, or None.

    Parameters
    ----------
    pool : sequence
        Parents and offspring. The first value of each fitness is set in place.
    ensemble : Ensemble
        The ensemble that the offspring were made for.
    only_marked : bool, default=False
        Leave a fitness alone unless :func:`evalGain` gave it.
    """
    pset = ensemble.task.pset
    formulas = [from_tree(individual, pset) for individual in pool]
    ranks = {formula: rank for rank, formula in enumerate(front_of(ensemble).elites)}
    for individual, formula in zip(pool, formulas, strict=True):
        individual.elite = ranks.pop(formula, None)
    # Terms that were bred together are judged together, once.
    wholes = [vars(individual).pop("summand_of", None) for individual in pool]
    marked = [not only_marked or getattr(one.fitness, "provisional", False) for one in pool]
    if not any(marked):
        return
    with np.errstate(all="ignore"):
        gains = _gains(formulas, wholes, rivals_of(ensemble))
    for individual, own, wanted in zip(pool, gains, marked, strict=True):
        if wanted:
            fitness, score = individual.fitness, Score(own[0], -own)
            fitness.values = (float(score[0]), *fitness.values[1:])
            fitness.errors, fitness.provisional = score.errors, True


def _gains(formulas: list[Any], wholes: list[Any], rivals: list[Rival]) -> Array:
    """Give each formula's net gain in each case. The first case is the best model on all rows."""
    best, space = rivals[0], rivals[0].space
    judged = [whole or formula for formula, whole in zip(formulas, wholes, strict=True)]
    outputs = space.outputs(judged)
    seen = set()
    for output, formula in zip(outputs, formulas, strict=True):
        # A repeat, a raw column and a formula that no model may have add nothing.
        term = space.simplifier.feature(formula)
        if term in seen or not term.args or not may_be_term(formula, space):
            output[:] = 0.0
        seen.add(term)
    regions = _regions(best)
    cases, pricing = [], {rival.cost: rival for rival in rivals}
    priced = {cost: rival.costs(judged, outputs) for cost, rival in pricing.items()}
    for rival in rivals:
        screened, costs = rival.screen(outputs), priced[rival.cost]
        overall = np.where(outputs.any(axis=1), screened.max(axis=1), 0.0) - costs
        if rival is best:
            for member, worth in zip(
                best.members, best.removal_losses - best.member_costs, strict=True
            ):
                if member.args and member in formulas:
                    overall[formulas.index(member)] = worth
            leading = np.argsort(-best.removal_losses, kind="stable")[:_MEMBER_CASES]
            places = screened[:, 1 + leading] - costs[:, None]
        local = _regional_gains(rival, outputs, regions) - costs[:, None] * regions.mean(axis=0)
        cases += [overall[:, None], local]
    gains = np.hstack([*cases, places])
    if best.is_precise:
        # Where little is left, a case would otherwise go to the cheapest useless formula.
        gains[:, 1:] = gains[:, 1:].clip(min=0) * _niche_leaders(formulas, cases[::2])[:, None]
    return gains


def _niche_leaders(formulas: list[Any], overall: list[Array]) -> Array:
    """Mark the best formula of each size and set of columns for some rival, as MAP-Elites does."""
    leads = np.zeros(len(formulas), dtype=bool)
    niches = [(frozenset(one.columns), one.size // 3) for one in formulas]
    for gains in overall:
        leads[list({niches[at]: at for at in np.argsort(gains[:, 0], kind="stable")}.values())] = (
            True
        )
    return leads


def _regions(best: Rival) -> Array:
    """Mark the halves of the prediction, and of the columns that the model leans on most."""
    space = best.space
    leading = [best.members[at] for at in np.argsort(-best.removal_losses, kind="stable")]
    columns = dict.fromkeys(index for member in leading for index in member.columns)
    columns |= dict.fromkeys(range(min(_REGION_COLUMNS, space.n_columns)))
    axes = [best.leader.scores[0], *space.table[list(columns)[:_REGION_COLUMNS]]]
    halves = [axis > min(np.median(axis), (axis.min() + 3 * axis.max()) / 4) for axis in axes]
    return np.column_stack([*halves, *np.logical_not(halves)]).astype(np.float64)


def _regional_gains(rival: Rival, outputs: Array, regions: Array) -> Array:
    """Give the gain in each region from a coefficient that is fitted there."""
    gains = np.zeros((len(outputs), regions.shape[1]))
    squares = np.zeros(regions.shape[1])
    for test in rival.tests:
        left, inside = test.take(outputs) * test.roots, regions[test.rows]
        left -= (left @ test.basis.T) @ test.basis
        slopes = left @ (inside * test.residual[:, None])
        lengths = np.square(left, out=left) @ inside + test.ridge + 1e-13 * len(inside)
        gains += np.square(slopes) / lengths
        squares += np.square(test.residual) @ inside
    likelihood = rival.space.likelihood
    if not likelihood.loss.has_dispersion:
        return gains * likelihood.overlap
    left = (1 - gains / (squares + 1e-300)).clip(min=1e-12)
    return np.asarray(-likelihood.n_rows * regions.mean(axis=0) * np.log(left))
