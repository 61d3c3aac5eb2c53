"""Keep the members of the front alive, and repeats out."""

from collections.abc import Callable, Sequence
from typing import Any

from ...gp.trees import tree_key
from ...options import check_real
from ..settings import DEFAULT


def selElitist(
    individuals: Sequence[Any],
    k: int,
    survive: Callable[..., Sequence[Any]],
    *,
    share: float = DEFAULT.elite_share,
    **options: Any,
) -> list[Any]:
    """Let the members of the front outlive any survival. Register it as ``survive``.

    Parameters
    ----------
    individuals : sequence
        Parents and offspring, each with the ``elite`` rank that :func:`rescoreGain` set.
    k : int
        How many survive.
    survive : callable
        ``survive(individuals, k, **options)`` picks from the whole pool. Elites that it missed
        take the places of its last picks.
    share : float, default=0.5
        The most of the places that elites may take. The chosen model's members come first.
    **options
        For ``survive``.

    Returns
    -------
    list
        The survivors.
    """
    check_real("share", share, 0, 1)
    ranked = [one for one in individuals if getattr(one, "elite", None) is not None]
    elites = sorted(ranked, key=lambda one: one.elite)[: int(share * k)]
    unpicked, others = set(map(id, elites)), []
    for pick in survive(individuals, k, **options):
        if id(pick) in unpicked:  # A further pick of an elite takes a place of its own.
            unpicked.remove(id(pick))
        else:
            others.append(pick)
    return [*elites, *others][:k]


def selDistinct(individuals: Sequence[Any], k: int) -> list[Any]:
    """Let every distinct formula be a parent, in or out of the model. Register it as ``select``.

    Parameters
    ----------
    individuals : sequence of deap.gp.PrimitiveTree
        The population.
    k : int
        The most to keep.

    Returns
    -------
    list
        The first of each formula, in their order.
    """
    distinct: dict[Any, Any] = {}
    for individual in individuals:
        distinct.setdefault(tree_key(individual), individual)
    return list(distinct.values())[:k]
