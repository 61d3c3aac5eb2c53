"""Make the first population, and each generation's offspring."""

import random
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from deap.base import Toolbox
from deap.gp import PrimitiveSetTyped

from ..data.task import Task
from ..gp.generate import genTyped, or_global
from ..gp.trees import Feature, Tree, converted, depth
from .ensemble import Ensemble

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
    crossover_rate: float | None = None,
    max_depth: int | None = None,
    rng: random.Random | None = None,
) -> list[Any]:
    """Make offspring by crossover or mutation. Register it as ``vary``.

    What is not given here is taken from the toolbox, if :func:`few_deap.make_toolbox` made it.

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
    crossover_rate : float, optional
        The chance that a child comes from crossover, by default 0.5. The others are mutants.
    max_depth : int, optional
        By default 3. A deeper child, which DEAP's own operators can make, is drawn again.
        After ten such draws a copy of the parent stands in.
    rng : random.Random, optional
        By default the toolbox's, or the ``random`` module.

    Returns
    -------
    list
        Offspring with no fitness. Each has ``parents``, the more similar one first.
    """
    if len(parents) == 0:
        raise ValueError("There are no parents to vary: select must keep at least one individual.")
    draw = or_global(rng or getattr(toolbox, "rng", None))
    if crossover_rate is None:
        crossover_rate = getattr(toolbox, "crossover_rate", 0.5)
    if max_depth is None:
        max_depth = getattr(toolbox, "max_depth", None) or 3
    task: Any = getattr(ensemble, "task", None)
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
        to_order = len(sources) > 1 and task is not None
        child.parents = _BySimilarity(child, sources, task) if to_order else tuple(sources)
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


class _BySimilarity(Sequence[Any]):
    """Two parents, by the squared correlation of their output with the child's.

    Only crowding needs the order, so it is worked out when a parent is first read.
    """

    def __init__(self, child: Tree, parents: Sequence[Any], task: Task) -> None:
        self._child, self._parents, self._task = list(child), parents, task

    @cached_property
    def _ordered(self) -> tuple[Any, ...]:
        def unit(tree: Tree) -> Any:
            return _unit(self._task.output(tree)[self._task.cases])

        own = unit(self._child)
        return tuple(sorted(self._parents, key=lambda parent: -abs(own @ unit(parent))))

    def __len__(self) -> int:
        return len(self._parents)

    def __getitem__(self, index: Any) -> Any:
        return self._ordered[index]

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, (self._ordered,)  # A copy or a pickle must not carry the table.


def _unit(output: Any) -> Any:
    centred = output - output[0]
    centred -= centred.sum() / len(centred)
    return centred / (np.sqrt(centred @ centred) or 1.0)
