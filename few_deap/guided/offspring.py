"""Turn proposed formulas into individuals, by way of the toolbox's ``mate`` and ``mutate``.

DEAP puts limits and genealogy on those two as decorators. A child that passes through them obeys
``staticLimit`` and is known to ``History``, whichever emitter proposed it.
"""

import random
from collections.abc import Sequence
from typing import Any

from deap.base import Toolbox
from deap.gp import PrimitiveSetTyped, PrimitiveTree

from ..gp.trees import Node, tree_key
from ..gp.variation import cxSubtree, mutPoint


class _Proposal:
    """The nodes that an individual is to become. Copies of the individual share it."""

    def __init__(self, nodes: list[Node]) -> None:
        self.nodes, self.applied = nodes, False

    def __deepcopy__(self, memo: dict[int, Any]) -> "_Proposal":
        return self


def _apply_proposal(*individuals: Any) -> bool:
    proposal = vars(individuals[0]).get("_proposal")
    for individual in individuals if proposal else ():
        vars(individual).pop("_proposal", None)
        individual.clear()
        individual.extend(proposal.nodes)
        proposal.applied = True
    return proposal is not None


def mate(
    ind1: PrimitiveTree,
    ind2: PrimitiveTree,
    max_depth: int = 3,
    *,
    rng: random.Random | None = None,
) -> tuple[PrimitiveTree, PrimitiveTree]:
    """Make the child that an emitter proposed for two parents, or else swap subtrees."""
    if _apply_proposal(ind1, ind2):
        return ind1, ind2
    return cxSubtree(ind1, ind2, max_depth, rng=rng)


def mutate(
    individual: PrimitiveTree,
    pset: PrimitiveSetTyped,
    max_depth: int = 3,
    *,
    rng: random.Random | None = None,
) -> tuple[PrimitiveTree]:
    """Make the child that an emitter proposed, or else change one node."""
    if _apply_proposal(individual):
        return (individual,)
    return mutPoint(individual, pset, max_depth, rng=rng)


def make_child(nodes: list[Node], parents: Sequence[Any], model: Any, toolbox: Toolbox) -> Any:
    """Make an individual of the same class as ``model``, or None if a limit refuses it."""
    clones = [toolbox.clone(one) for one in parents[:2] or [model]]
    if not parents:
        vars(clones[0]).pop("history_index", None)
    clones[0]._proposal = proposal = _Proposal(nodes)
    child = (toolbox.mate if len(clones) == 2 else toolbox.mutate)(*clones)[0]
    if not proposal.applied:  # The user's own operator knows nothing of proposals.
        child = toolbox.clone(model)
        vars(child).pop("history_index", None)
        child._proposal = proposal
        _apply_proposal(child)
    return child if tree_key(child) == tree_key(nodes) else None
