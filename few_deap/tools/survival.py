"""Survival by crowding, by tournament and at random (La Cava and Moore, 2017)."""

import random
from collections.abc import Sequence
from operator import attrgetter
from typing import Any

from ..gp.generate import or_global

_FITNESS = attrgetter("fitness")


def selDeterministicCrowding(individuals: Sequence[Any], k: int) -> list[Any]:
    """Let each child replace its more similar parent, if it is strictly fitter.

    Where several children beat one parent, the fittest takes the place. Places that selection
    emptied go to the fittest remaining children.

    Parameters
    ----------
    individuals : sequence
        Parents and offspring. Offspring have ``parents``, the more similar one first, as
        :func:`varFEW` leaves them.
    k : int
        How many survive.

    Returns
    -------
    list
        The survivors.

    Raises
    ------
    ValueError
        If no individual has parent links.
    """
    children = [one for one in individuals if getattr(one, "parents", ())]
    if not children:
        raise ValueError(
            "Deterministic crowding needs offspring that know their parents. Make them with "
            "few_deap.tools.varFEW; DEAP's varOr and varAnd record none."
        )
    holders = {id(one): one for one in individuals if not getattr(one, "parents", ())}
    beaten, remaining = [], []
    for child in sorted(children, key=_FITNESS, reverse=True):
        parent = child.parents[0]
        unbeaten = holders.get(id(parent)) is parent
        if unbeaten and child.fitness > parent.fitness:
            holders[id(parent)] = child
            beaten.append(parent)
        else:
            remaining.append(child)
    survivors = list(holders.values())
    if len(survivors) > k:
        survivors.sort(key=_FITNESS, reverse=True)
    return (survivors + remaining + sorted(beaten, key=_FITNESS, reverse=True))[:k]


def selTournamentSurvival(
    individuals: Sequence[Any], k: int, *, rng: random.Random | None = None
) -> list[Any]:
    """Hold tournaments of two. The fitter one survives, and leaves the pool.

    Parameters
    ----------
    individuals : sequence
        The pool.
    k : int
        How many survive. A smaller pool survives whole.
    rng : random.Random, optional
        By default the ``random`` module.

    Returns
    -------
    list
        The survivors.
    """
    pool, survivors = list(individuals), []
    for _ in range(min(k, len(pool))):
        rivals = or_global(rng).sample(range(len(pool)), min(2, len(pool)))
        survivors.append(pool.pop(max(rivals, key=lambda index: pool[index].fitness)))
    return survivors


def selRandomSurvival(
    individuals: Sequence[Any], k: int, *, rng: random.Random | None = None
) -> list[Any]:
    """Pick survivors at random, without replacement: the control for experiments.

    Parameters
    ----------
    individuals : sequence
        The pool.
    k : int
        How many survive. A smaller pool survives whole.
    rng : random.Random, optional
        By default the ``random`` module.

    Returns
    -------
    list
        The survivors.
    """
    return or_global(rng).sample(list(individuals), min(k, len(individuals)))
