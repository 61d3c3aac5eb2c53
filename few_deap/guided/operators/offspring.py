"""Turn proposed formulas into individuals, by way of the toolbox's ``mate`` and ``mutate``.

DEAP puts limits and genealogy on those two as decorators. A child that passes through them obeys
``staticLimit`` and is known to ``History``, whichever emitter proposed it.
"""

import random
from collections.abc import Sequence
from typing import Any

from deap.base import Toolbox
from deap.gp import PrimitiveSetTyped, PrimitiveTree

from ...gp.trees import Node, tree_key
from ...gp.variation import cxSubtree, mutPoint


def mate(
    ind1: PrimitiveTree,
    ind2: PrimitiveTree,
    max_depth: int = 3,
    *,
    rng: random.Random | None = None,
    proposal: list[Node] | None = None,
) -> tuple[PrimitiveTree, PrimitiveTree]:
    """Make the child that an emitter proposed for two parents, or else swap subtrees."""
    if proposal is None:
        return cxSubtree(ind1, ind2, max_depth, rng=rng)
    return _rewritten(ind1, proposal), _rewritten(ind2, proposal)


def mutate(
    individual: PrimitiveTree,
    pset: PrimitiveSetTyped,
    max_depth: int = 3,
    *,
    rng: random.Random | None = None,
    proposal: list[Node] | None = None,
) -> tuple[PrimitiveTree]:
    """Make the child that an emitter proposed, or else change one node."""
    if proposal is None:
        return mutPoint(individual, pset, max_depth, rng=rng)
    return (_rewritten(individual, proposal),)


def make_child(nodes: list[Node], parents: Sequence[Any], model: Any, toolbox: Toolbox) -> Any:
    """Make an individual of the same class as ``model``, or None if a limit refuses it."""
    clones = [toolbox.clone(one) for one in parents[:2] or [model]]
    operator = toolbox.mate if len(clones) == 2 else toolbox.mutate
    # Decorators keep an alias's keywords. The user's own operator knows nothing of proposals.
    is_ours = "proposal" in getattr(operator, "keywords", ())
    if not (parents and is_ours):
        vars(clones[0]).pop("history_index", None)
    child = operator(*clones, proposal=nodes)[0] if is_ours else _rewritten(clones[0], nodes)
    return child if tree_key(child) == tree_key(nodes) else None


def _rewritten(individual: PrimitiveTree, nodes: list[Node]) -> PrimitiveTree:
    individual.clear()
    individual.extend(nodes)
    return individual
