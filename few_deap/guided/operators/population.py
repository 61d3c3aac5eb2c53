"""The first population."""

import random
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from deap.base import Toolbox
from deap.gp import PrimitiveSetTyped

from ...gp.generate import genTyped, or_global
from ...gp.trees import Feature, Tree, converted, from_tree, to_nodes
from ...options import check_count
from ..emitters.transforms import ranked_atoms, reselected
from ..space.limits import depth, may_be_term
from .evaluator import front_of

_ATTEMPTS = 8


def initGuided(
    n: int,
    toolbox: Toolbox,
    pset: PrimitiveSetTyped,
    *,
    max_depth: int | None = None,
    seeds: Sequence[Tree] = (),
    container: Callable[[Any], Any] = Feature,
    rng: random.Random | None = None,
) -> list[Any]:
    """Start from the best plain functions of single columns, and from small random formulas.

    Raw columns take no places, since selection always has them.

    Parameters
    ----------
    n, toolbox, pset, max_depth, seeds, container, rng
        As for :func:`few_deap.tools.initSeeded`.

    Returns
    -------
    list
        ``n`` individuals. Their ``emitter`` is ``"seed"``, ``"Transforms"`` or ``"random"``.
    """
    check_count("n", n, 0)
    draw, limit = or_global(rng), min(max_depth or 2, 2)
    drawn = [(converted(list(tree), pset.ret, pset), "seed") for tree in seeds][:n]
    with np.errstate(all="ignore"):
        best = front_of(toolbox.baseline()).rivals[0]
        space, known = best.space, {from_tree(tree, pset) for tree in seeds}
        room = (n - len(drawn)) * 2 // 3
        atoms = ranked_atoms(best)
        additive = () if best.leader.dense else reselected(best, atoms[: 2 * n])
        for atom in [one for one in dict.fromkeys([*additive, *atoms]) if one.args][:room]:
            known.add(atom)
            drawn.append((to_nodes(atom, pset, pset.ret), "Transforms"))
        while len(drawn) < n:
            for _ in range(_ATTEMPTS):
                nodes = genTyped(pset, 1, limit, rng=draw)
                formula = space.simplifier.feature(from_tree(nodes, pset))
                is_new = formula not in known and formula.name not in ("", "add", "sub")
                if is_new and depth(formula) <= limit and may_be_term(formula, space):
                    known.add(formula)
                    nodes = to_nodes(formula, pset, pset.ret)
                    break
            drawn.append((nodes, "random"))
    population = [container(nodes) for nodes, _ in drawn]
    for individual, (_, emitter) in zip(population, drawn, strict=True):
        individual.emitter, individual.origin = emitter, ()
    return population
