"""The one generational loop."""

import math
import time
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

from deap.base import Toolbox
from deap.tools import Logbook, selNSGA2

from .data.work import Work
from .options import check_count

Callback = Callable[[int, list[Any], Any, Logbook], Any]
HEADER = ("gen", "nevals", "evaluations", "fits", "seconds", "score", "best_score")


def eaFEW(
    population: list[Any],
    toolbox: Toolbox,
    ngen: int,
    stats: Any = None,
    halloffame: Any = None,
    verbose: bool = False,
    *,
    best: Any = None,
    callback: Callback | None = None,
    max_evaluations: int | None = None,
) -> tuple[list[Any], Logbook]:
    """Evolve a population of features for one learner (La Cava and Moore, 2017).

    The toolbox needs the aliases ``baseline``, ``evaluate_ensemble``, ``select``, ``vary``,
    ``evaluate``, ``survive`` and ``map``. ``rescore`` is optional. In pseudocode::

        best = baseline()
        evaluate(population)
        ensemble = evaluate_ensemble(population)
        for each generation:
            parents = select(population, P)
            offspring = vary(parents, P, ensemble)
            evaluate(offspring)
            rescore(parents + offspring, ensemble)
            population = survive(parents + offspring, P)
            ensemble = evaluate_ensemble(population)
            best = the better of best and ensemble

    Parameters
    ----------
    population : list
        The individuals. The list is changed in place.
    toolbox : deap.base.Toolbox
        The operators.
    ngen : int
        The number of generations after generation 0, which evaluates the first population.
    stats : deap.tools.Statistics, optional
        Compiled on the population into each record.
    halloffame : deap.tools.HallOfFame, optional
        Updated with the fittest single features.
    verbose : bool, default=False
        Print each record.
    best : BestEnsemble, optional
        Offered the baseline and then each generation's ensemble, so it never ends below the
        baseline.
    callback : callable, optional
        ``callback(gen, population, ensemble, logbook)`` is called after each record. A true
        result stops the run.
    max_evaluations : int, optional
        Stop after the generation in which the sum of ``evaluations`` reaches this.

    Returns
    -------
    population : list
        The last population.
    logbook : deap.tools.Logbook
        For each generation ``gen``: the ensemble's validation ``score``, ``best_score``, ``stats``,
        and the work. ``nevals`` counts the calls of ``evaluate``, and ``evaluations`` adds the
        candidates that ``vary`` screened. ``fits`` counts the learner's fits, and ``seconds`` is
        this process's CPU time. ``proposed`` and ``kept`` are dicts: for each emitter, the number
        of its candidates, and of its children that survived.
    """
    if not population:
        raise ValueError("population is empty.")
    check_count("ngen", ngen, 0)
    check_count("max_evaluations", max_evaluations, 1, optional=True)
    logbook, clock = Logbook(), time.process_time()
    logbook.header = [*HEADER, *(stats.fields if stats else [])]
    size, ensemble = len(population), toolbox.baseline()
    best_score, spent = _offer(ensemble, best, -math.inf), 0

    for gen in range(ngen + 1):
        pool, offspring = population, []
        if gen:
            parents = _picked("select", population, size, toolbox)
            offspring = toolbox.vary(parents, size, ensemble)
            pool = [*parents, *offspring]
        nevals = _evaluate(pool, toolbox)
        if hasattr(toolbox, "rescore"):
            toolbox.rescore(pool, ensemble)
        if gen:
            population[:] = _picked("survive", pool, size, toolbox)
        for individual in (*pool, *population):
            individual.parents = ()  # Links must not chain across generations.
        if halloffame is not None:
            halloffame.update(pool)

        feasible = _feasible(population, pool)
        ensemble = toolbox.evaluate_ensemble(feasible)
        _set_importances(population, feasible, ensemble)
        best_score = _offer(ensemble, best, best_score)

        work = getattr(getattr(ensemble, "task", None), "work", Work()).read()
        spent += (evaluations := nevals + work.screened)
        started, clock = clock, time.process_time()
        values = (gen, nevals, evaluations, work.fits, clock - started, ensemble.score, best_score)
        record = stats.compile(population) if stats else {}
        logbook.record(**dict(zip(HEADER, values, strict=True)) | record)
        # `record` would make chapters of these, and a chapter needs the same keys in each row.
        logbook[-1].update(proposed=dict(work.proposed), kept=_kept(offspring, population))
        if verbose:
            print(logbook.stream)
        stopped = callback is not None and callback(gen, population, ensemble, logbook)
        if stopped or spent >= (max_evaluations or math.inf):
            break
    return population, logbook


def _evaluate(individuals: Sequence[Any], toolbox: Toolbox) -> int:
    """Give a fitness and per-case errors to whoever lacks them."""
    # A `creator` fitness loses its errors when it is cloned.
    pending = [
        one for one in individuals if not (one.fitness.valid and "errors" in vars(one.fitness))
    ]
    for individual, values in zip(pending, toolbox.map(toolbox.evaluate, pending), strict=True):
        if not hasattr(values, "__len__"):
            raise TypeError(f"evaluate must return a tuple, such as (value,); got {values!r:.80}.")
        individual.fitness.values = tuple(map(float, values))
        individual.fitness.errors = getattr(values, "errors", None)
        individual.fitness.provisional = getattr(values, "provisional", False)
    return len(pending)


def _picked(alias: str, individuals: list[Any], k: int, toolbox: Toolbox) -> list[Any]:
    """Call a selector. Clone the repeats that DEAP's return, since they pick with replacement."""
    try:
        picks = getattr(toolbox, alias)(individuals, k)
    except AttributeError as error:
        if error.name != "crowding_dist":
            raise
        selNSGA2(individuals, len(individuals))  # As in DEAP's recipe for `selTournamentDCD`.
        picks = getattr(toolbox, alias)(individuals, k)
    distinct: dict[int, Any] = {}
    for individual in () if picks is None else picks:
        twin = toolbox.clone(individual) if id(individual) in distinct else individual
        vars(twin.fitness).update(vars(individual.fitness))  # DEAP copies only the values.
        distinct[id(twin)] = twin
    if not distinct:
        raise ValueError(f"{alias} must keep at least one individual; it returned {picks!r}.")
    return list(distinct.values())


def _feasible(population: list[Any], pool: Sequence[Any]) -> list[Any]:
    """Leave out those to which a penalty, such as ``DeltaPenalty``, gave a fitness with no cases.

    The learner ignores fitness, so they would otherwise enter the result.
    """
    feasible = [one for one in population if getattr(one.fitness, "errors", None) is not None]
    return feasible or [one for one in pool if one.fitness.errors is not None] or population


def _kept(offspring: Sequence[Any], population: Sequence[Any]) -> dict[str, int]:
    alive = set(map(id, population))
    return dict(Counter(getattr(one, "emitter", "vary") for one in offspring if id(one) in alive))


def _set_importances(population: Sequence[Any], offered: Sequence[Any], ensemble: Any) -> None:
    if ensemble.importances is None:
        importance = dict.fromkeys(map(id, offered), 1.0)
    else:
        importance = dict(zip(map(id, ensemble.members), ensemble.importances, strict=True))
    for individual in population:
        individual.importance = float(importance.get(id(individual), 0.0))


def _offer(ensemble: Any, best: Any, best_score: float) -> float:
    if best is None:
        return max(best_score, float(ensemble.score))  # A NaN score never wins.
    best.update(ensemble)
    return float(best.score)
