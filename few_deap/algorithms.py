"""The one generational loop."""

import math
from collections.abc import Callable, Sequence
from typing import Any

from deap.base import Toolbox
from deap.tools import Logbook

Callback = Callable[[int, list[Any], Any, Logbook], Any]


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

    Returns
    -------
    population : list
        The last population.
    logbook : deap.tools.Logbook
        ``gen``, ``nevals``, the ensemble's validation ``score``, ``best_score``, and ``stats``.
    """
    if not population:
        raise ValueError("population is empty.")
    if ngen < 0:
        raise ValueError(f"ngen must be 0 or more; got {ngen}.")
    logbook = Logbook()
    logbook.header = ["gen", "nevals", "score", "best_score", *(stats.fields if stats else [])]
    size, ensemble = len(population), toolbox.baseline()
    best_score = _offer(ensemble, best, -math.inf)

    for gen in range(ngen + 1):
        pool = population
        if gen:
            parents = _as_distinct_objects(toolbox.select(population, size), toolbox)
            pool = parents + toolbox.vary(parents, size, ensemble)
        nevals = _evaluate(pool, toolbox)
        if hasattr(toolbox, "rescore"):
            toolbox.rescore(pool, ensemble)
        if gen:
            population[:] = _as_distinct_objects(toolbox.survive(pool, size), toolbox)
        for individual in (*pool, *population):
            individual.parents = ()  # Links must not chain across generations.
        if halloffame is not None:
            halloffame.update(pool)

        ensemble = toolbox.evaluate_ensemble(population)
        _set_importances(population, ensemble)
        best_score = _offer(ensemble, best, best_score)
        record = stats.compile(population) if stats else {}
        logbook.record(
            gen=gen, nevals=nevals, score=ensemble.score, best_score=best_score, **record
        )
        if verbose:
            print(logbook.stream)
        if callback is not None and callback(gen, population, ensemble, logbook):
            break
    return population, logbook


def _evaluate(individuals: Sequence[Any], toolbox: Toolbox) -> int:
    """Give a fitness and per-case errors to whoever lacks them."""
    # A `creator` fitness loses its errors when it is cloned.
    pending = [
        one for one in individuals if not (one.fitness.valid and hasattr(one.fitness, "errors"))
    ]
    for individual, values in zip(pending, toolbox.map(toolbox.evaluate, pending), strict=True):
        individual.fitness.values = values
        individual.fitness.errors = getattr(values, "errors", None)
        individual.fitness.provisional = getattr(values, "provisional", False)
    return len(pending)


def _as_distinct_objects(individuals: Sequence[Any], toolbox: Toolbox) -> list[Any]:
    """Clone repeats, which DEAP's selectors return because they pick with replacement."""
    seen: set[int] = set()
    result = []
    for individual in individuals:
        result.append(toolbox.clone(individual) if id(individual) in seen else individual)
        seen.add(id(individual))
    return result


def _set_importances(population: Sequence[Any], ensemble: Any) -> None:
    if ensemble.importances is None:
        importance = dict.fromkeys(map(id, population), 1.0)
    else:
        importance = dict(zip(map(id, ensemble.members), ensemble.importances, strict=True))
    for individual in population:
        individual.importance = float(importance.get(id(individual), 0.0))


def _offer(ensemble: Any, best: Any, best_score: float) -> float:
    if best is None:
        return max(best_score, float(ensemble.score))  # A NaN score never wins.
    best.update(ensemble)
    return float(best.score)
