"""Crossover and mutation that keep a tree well typed and within its depth limit."""

import random

from deap.gp import PrimitiveSetTyped, PrimitiveTree

from .generate import genTyped, or_global, random_leaf
from .grammar import least_depth
from .trees import heights, is_conversion, levels


def cxSubtree(
    ind1: PrimitiveTree,
    ind2: PrimitiveTree,
    max_depth: int = 3,
    *,
    rng: random.Random | None = None,
) -> tuple[PrimitiveTree, PrimitiveTree]:
    """Swap two subtrees of one type, in place.

    Unlike DEAP's ``cxOnePoint``, it may pick a root, so it also varies one-node trees.

    Parameters
    ----------
    ind1, ind2 : deap.gp.PrimitiveTree
        The trees. They stay as they are if no pair of points fits.
    max_depth : int, default=3
        Only points that keep both trees within this depth are drawn.
    rng : random.Random, optional
        By default the ``random`` module.

    Returns
    -------
    tuple of two deap.gp.PrimitiveTree
        ``ind1`` and ``ind2``.
    """
    points1 = list(enumerate(zip(ind1, levels(ind1), heights(ind1), strict=True)))
    points2 = list(enumerate(zip(ind2, levels(ind2), heights(ind2), strict=True)))
    pairs = [
        (i, j)
        for i, (node1, level1, height1) in points1
        for j, (node2, level2, height2) in points2
        if node1.ret is node2.ret
        and level1 + height2 <= max_depth
        and level2 + height1 <= max_depth
    ]
    if len(pairs) > 1 and pairs[0] == (0, 0):
        del pairs[0]  # Swapping both roots makes nothing new.
    if pairs:
        i, j = or_global(rng).choice(pairs)
        span1, span2 = ind1.searchSubtree(i), ind2.searchSubtree(j)
        ind1[span1], ind2[span2] = ind2[span2], ind1[span1]
        _cancel_conversions(ind1)
        _cancel_conversions(ind2)
    return ind1, ind2


def mutPoint(
    individual: PrimitiveTree,
    pset: PrimitiveSetTyped,
    max_depth: int = 3,
    *,
    rng: random.Random | None = None,
) -> tuple[PrimitiveTree]:
    """Replace one node with another of the same signature, in place.

    Where the depth allows, half of the mutations of a leaf replace it with a depth-1 subtree.
    Without that, a population of raw columns would never gain an operator.

    Parameters
    ----------
    individual : deap.gp.PrimitiveTree
        The tree. Any node may change, the root too.
    pset : deap.gp.PrimitiveSetTyped
        The set that the tree is from.
    max_depth : int, default=3
        The depth beyond which no leaf grows.
    rng : random.Random, optional
        By default the ``random`` module.

    Returns
    -------
    tuple of one deap.gp.PrimitiveTree
        ``individual``.
    """
    draw = or_global(rng)
    index = draw.choice([i for i, node in enumerate(individual) if not is_conversion(node)])
    node = individual[index]
    if node.arity:
        others = [
            other
            for other in pset.primitives.get(node.ret, ())
            if other.args == node.args and other.name != node.name and not is_conversion(other)
        ]
        if others:
            individual[index] = draw.choice(others)
        return (individual,)

    # A converted column is one leaf, so that `nonzero(a)` can become `a XOR b`.
    while index and is_conversion(individual[index - 1]):
        index -= 1
    kind = object if index == 0 and pset.ret is object else individual[index].ret
    if least_depth(pset, kind) > 1:  # A converted leaf: nothing of its slot's type is so shallow.
        return (individual,)
    if levels(individual)[index] < max_depth and draw.random() < 0.5:
        replacement = genTyped(pset, 1, 1, kind, rng=draw)
    else:
        replacement = random_leaf(pset, kind, draw)
    individual[individual.searchSubtree(index)] = replacement
    return (individual,)


def _cancel_conversions(tree: PrimitiveTree) -> None:
    """Remove each ``nonzero(to_float(b))``, which no depth limit would stop from piling up."""
    for index in range(len(tree) - 3, -1, -1):
        pair = tree[index : index + 2]
        if [node.name for node in pair if node.arity] == ["nonzero", "to_float"]:
            del tree[index : index + 2]
