"""Make the first population, and each generation's offspring."""

import random
import warnings
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from deap.base import Toolbox
from deap.gp import PrimitiveSetTyped

from ..data.task import Task
from ..gp.generate import genTyped, or_global
from ..gp.trees import Feature, Tree, converted, depth
from ..options import check_count, check_real
from .ensemble import Ensemble

_ATTEMPTS = 10
#: A limit undoes an operator if it refuses this many children, and ten for each that it allows.
_LEAST_REFUSED = 6
#: The alias that makes a child of so many parents.
ALIASES = {1: "mutate", 2: "mate"}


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
    check_count("n", n, 0)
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
        After ten such draws a copy of the parent stands in. If that is the fate of nearly all
        children of ``mate`` or of ``mutate``, a warning says so.
    rng : random.Random, optional
        By default the toolbox's, or the ``random`` module.

    Returns
    -------
    list
        Offspring with no fitness. Each has ``parents``, the more similar one first, and as its
        ``emitter`` ``"mate"``, ``"mutate"`` or ``"copy"``.
    """
    if len(parents) == 0:
        raise ValueError("There are no parents to vary: select must keep at least one individual.")
    draw = or_global(rng or getattr(toolbox, "rng", None))
    if crossover_rate is None:
        crossover_rate = getattr(toolbox, "crossover_rate", 0.5)
    if max_depth is None:
        max_depth = getattr(toolbox, "max_depth", None) or 3
    check_real("crossover_rate", crossover_rate, 0, 1)
    check_count("max_depth", max_depth, 0)
    task: Any = getattr(ensemble, "task", None)
    for parent in parents:
        parent.parents = ()  # Or clones would copy a whole family tree.
    offspring, verdicts = [], []
    for _ in range(k):
        for _ in range(_ATTEMPTS):
            child, sources = breed(parents, toolbox, crossover_rate, draw)
            emitter, is_deep = ALIASES[len(sources)], depth(child) > max_depth
            if not (is_deep and max(map(depth, sources)) > max_depth):
                verdicts.append((emitter, is_deep))
            if not is_deep:
                break
        else:
            child, emitter = toolbox.clone(sources[0]), "copy"
        del child.fitness.values
        to_order = len(sources) > 1 and task is not None
        child.parents = _BySimilarity(child, sources, task) if to_order else tuple(sources)
        child.emitter = emitter
        offspring.append(child)
    if task is not None:
        task.work.proposed.update(child.emitter for child in offspring)
    warn_if_undone(verdicts, f"the depth limit of {max_depth}", "max_depth")
    return offspring


def warn_if_undone(verdicts: Sequence[tuple[str, bool]], limit: str, remedy: str) -> None:
    """Warn of an alias whose children a limit nearly always refused."""
    for alias in ALIASES.values():
        refused, allowed = (verdicts.count((alias, verdict)) for verdict in (True, False))
        if refused >= max(_LEAST_REFUSED, 10 * allowed):
            warnings.warn(
                f"Nearly every child of {alias} breaks {limit} and is thrown away, so that "
                f"operator does nothing. Raise {remedy}.",
                UserWarning,
                stacklevel=3,
            )


def breed(
    parents: Sequence[Any], toolbox: Toolbox, crossover_rate: float, rng: random.Random
) -> tuple[Any, list[Any]]:
    """Make one child through the toolbox, and tell which parents it came from."""
    if rng.random() < crossover_rate:
        sources = rng.sample(parents, 2) if len(parents) > 1 else [parents[0]] * 2
    else:
        sources = [rng.choice(parents)]
    alias = ALIASES[len(sources)]
    children = getattr(toolbox, alias)(*map(toolbox.clone, sources))
    if not (children and isinstance(children[0], list)):
        raise TypeError(f"{alias} must return a tuple of individuals, as DEAP's operators do.")
    return children[0], sources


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
