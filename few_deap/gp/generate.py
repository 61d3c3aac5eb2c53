"""Random trees that are always well typed."""

import math
import random
from typing import cast

from deap.gp import PrimitiveSetTyped

from .grammar import branches, is_strict, least_depth, leaves
from .pset import operators_of
from .trees import Node, converted, is_conversion

_STOP_EARLY = 0.3


def or_global(rng: random.Random | None) -> random.Random:
    """Fall back on the ``random`` module, which DEAP users seed."""
    return cast(random.Random, random) if rng is None else rng


def genTyped(
    pset: PrimitiveSetTyped,
    min_: int,
    max_: int,
    type_: type | None = None,
    *,
    rng: random.Random | None = None,
) -> list[Node]:
    """Generate a well-typed tree, with the signature of DEAP's generators.

    A depth is drawn between the limits. Half of the trees are full to that depth; in the others
    a branch may stop once it is ``min_`` deep. The shape does not depend on the number of columns.

    Parameters
    ----------
    pset : deap.gp.PrimitiveSetTyped
        Any primitive set.
    min_, max_ : int
        The least and the greatest depth. Conversions do not count. A type with no terminal may
        force a deeper tree.
    type_ : type, optional
        The root's type. By default that of ``pset``.
    rng : random.Random, optional
        By default the ``random`` module.

    Returns
    -------
    list
        The nodes in prefix order.
    """
    if not 0 <= min_ <= max_:
        raise ValueError(f"Depths must satisfy 0 <= min_ <= max_; got {min_} and {max_}.")
    draw = or_global(rng)
    height = draw.randint(min_, max_)
    stop_early = draw.choice((0.0, _STOP_EARLY))
    operators_of(pset)  # A hand-built set gets our nodes here.
    root = type_ or pset.ret
    is_mixed = root is object and not is_strict(pset, root)
    nodes: list[Node] = []
    pending = [(draw.choice((float, bool)) if is_mixed else root, 0)]
    while pending:
        kind, level = pending.pop()
        stop = level >= height or (level >= min_ and draw.random() < stop_early)
        operator = [] if stop else _random_operator(pset, kind, height - level, draw)
        nodes += operator or random_leaf(pset, kind, draw)
        if operator:
            pending += [(argument, level + 1) for argument in reversed(operator[-1].args)]
    return nodes


def _depth_of(primitive: Node, pset: PrimitiveSetTyped) -> float:
    return 1 + max(least_depth(pset, kind) for kind in primitive.args)


def _random_operator(
    pset: PrimitiveSetTyped, kind: type, room: int, rng: random.Random
) -> list[Node]:
    """Draw one real operator, behind a conversion if it returns the other type."""
    if is_strict(pset, kind):
        options = [one for one in branches(pset, kind) if _depth_of(one, pset) <= room]
        return [rng.choice(options)] if options else []
    kind = float if kind is object else kind
    other = [p for p in pset.primitives[bool if kind is float else float] if not is_conversion(p)]
    options = [p for p in pset.primitives[kind] if other or not is_conversion(p)]
    if not options:
        return []
    choice = rng.choice(options)
    return [choice, rng.choice(other)] if is_conversion(choice) else [choice]


def random_leaf(pset: PrimitiveSetTyped, kind: type, rng: random.Random) -> list[Node]:
    """Draw a terminal, converted to ``kind``. A type that has none gets a shallowest tree."""
    if is_strict(pset, kind):
        if options := leaves(pset, kind):
            return [one() if isinstance(one := rng.choice(options), type) else one]
        if (least := least_depth(pset, kind)) == math.inf:
            raise ValueError(f"No terminal or primitive of pset gives the type {kind.__name__}.")
        head = rng.choice([one for one in branches(pset, kind) if _depth_of(one, pset) == least])
        return [head, *(node for slot in head.args for node in random_leaf(pset, slot, rng))]
    floats, bools = pset.terminals[float], pset.terminals[bool]
    while True:
        index = rng.randrange(len(floats) + len(bools))
        terminal = floats[index] if index < len(floats) else bools[index - len(floats)]
        if terminal is not getattr(pset, "stand_in", None):
            break
    # An ephemeral constant is a class, and each instance draws a value.
    return converted([terminal() if isinstance(terminal, type) else terminal], kind, pset)
