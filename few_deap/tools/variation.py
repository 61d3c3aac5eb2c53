"""Make the first population, and each generation's offspring."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from deap.base import Toolbox
from deap.gp import PrimitiveSetTyped

from ..gp.generate import converted, genTyped, or_global
from ..gp.trees import Feature, Tree, depth
from .ensemble import Ensemble
from .task import Task

_ATTEMPTS = 10


def initSeeded(
    n: int,
    toolbox: Toolbox,
    pset: PrimitiveSetTyped,
    *,
    max_depth: int = 3,
    seeds: Sequence[Tree] = (),
    container: Callable[[Any], Any] = Feature,
    rng: random.Random | None = None,
) -> list[Any]:
    """Start from the raw columns that the baseline uses, then random trees.

    Parameters
    ----------
    n : int
        The population's size. Where more columns qualify, the most important ones enter.
    toolbox : deap.base.Toolbox
        Its ``baseline`` is called.
    pset : deap.gp.PrimitiveSetTyped
        The primitive set.
    max_depth : int, default=3
        The depth limit of the random trees.
    seeds : sequence of deap.gp.PrimitiveTree, default=()
        Trees that enter before the raw columns.
    container : callable, default=Feature
        Makes an individual from nodes, as a ``deap.creator`` class does.
    rng : random.Random, optional
        By default the ``random`` module.

    Returns
    -------
    list
        ``n`` individuals.
    """
    trees = [*seeds, *toolbox.baseline().used()][:n]
    nodes = [converted(list(tree), pset.ret, pset) for tree in trees]
    nodes += [genTyped(pset, min(1, max_depth), max_depth, rng=rng) for _ in range(n - len(nodes))]
    return [container(content) for content in nodes]


def varFEW(
    parents: Sequence[Any],
    k: int,
    ensemble: Ensemble,
    toolbox: Toolbox,
    *,
    crossover_rate: float = 0.5,
    max_depth: int = 3,
    rng: random.Random | None = None,
) -> list[Any]:
    """Make offspring by crossover or mutation. Register it as ``vary``.

    Parameters
    ----------
    parents : sequence
        One or more individuals. They stay as they are.
    k : int
        How many offspring to make.
    ensemble : Ensemble
        This generation's ensemble, on whose rows children are compared with their parents.
    toolbox : deap.base.Toolbox
        Its current ``mate``, ``mutate`` and ``clone`` are called.
    crossover_rate : float, default=0.5
        The chance that a child comes from crossover. The others are mutants.
    max_depth : int, default=3
        A deeper child, which DEAP's own operators can make, is drawn again. After ten such
        draws a copy of the parent stands in.
    rng : random.Random, optional
        By default the ``random`` module.

    Returns
    -------
    list
        Offspring with no fitness. Each has ``parents``, the more similar one first.
    """
    if len(parents) == 0:
        raise ValueError("There are no parents to vary: select must keep at least one individual.")
    draw = or_global(rng)
    for parent in parents:
        parent.parents = ()  # Or clones would copy a whole family tree.
    offspring = []
    for _ in range(k):
        for _ in range(_ATTEMPTS):
            child, sources = breed(parents, toolbox, crossover_rate, draw)
            if depth(child) <= max_depth:
                break
        else:
            child = toolbox.clone(sources[0])
        del child.fitness.values
        child.parents = by_similarity(child, sources, getattr(ensemble, "task", None))
        offspring.append(child)
    return offspring


def breed(
    parents: Sequence[Any], toolbox: Toolbox, crossover_rate: float, rng: random.Random
) -> tuple[Any, list[Any]]:
    """Make one child through the toolbox, and tell which parents it came from."""
    if rng.random() < crossover_rate:
        pair = rng.sample(parents, 2) if len(parents) > 1 else [parents[0]] * 2
        return toolbox.mate(toolbox.clone(pair[0]), toolbox.clone(pair[1]))[0], pair
    parent = rng.choice(parents)
    return toolbox.mutate(toolbox.clone(parent))[0], [parent]


def by_similarity(child: Tree, parents: Sequence[Any], task: Task | None) -> tuple[Any, ...]:
    """Order parents by the squared correlation of their output with the child's."""
    if len(parents) < 2 or task is None:
        return tuple(parents)
    own = _unit(task.output(child)[task.cases])
    return tuple(sorted(parents, key=lambda one: -abs(own @ _unit(task.output(one)[task.cases]))))


def _unit(output: Any) -> Any:
    centred = output - output[0]
    centred -= centred.sum() / len(centred)
    return centred / (np.sqrt(centred @ centred) or 1.0)
