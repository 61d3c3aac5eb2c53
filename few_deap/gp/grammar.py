"""What the types of a primitive set allow, beyond ``float`` and ``bool``."""

import math
from typing import Any

from deap.gp import PrimitiveSetTyped

from .formula import Formula
from .hand_built import value_of
from .nodes import Variable
from .operators import CONVERSIONS, PLAIN_TYPES, declared_types
from .pset import operators_of, variables


def is_strict(pset: PrimitiveSetTyped, kind: type) -> bool:
    """Tell whether random trees may fill a slot only with its own type, and convert nothing."""
    return kind not in PLAIN_TYPES or hasattr(pset, "is_hand_built")


def leaves(pset: PrimitiveSetTyped, kind: type) -> list[Any]:
    """List the terminals of a type."""
    stand_in = getattr(pset, "stand_in", None)
    return [one for one in pset.terminals.get(kind, ()) if one is not stand_in]


def branches(pset: PrimitiveSetTyped, kind: type) -> list[Any]:
    """List the primitives of a type."""
    return [one for one in pset.primitives.get(kind, ()) if one.name not in CONVERSIONS]


def least_depth(pset: PrimitiveSetTyped, kind: type, above: tuple[type, ...] = ()) -> float:
    """Give the depth of the shallowest tree of a type, or infinity if there is none."""
    if not is_strict(pset, kind) or leaves(pset, kind):
        return 0
    options = () if kind in above else {tuple(one.args) for one in branches(pset, kind)}
    depths = (max(least_depth(pset, one, (*above, kind)) for one in args) for args in options)
    return 1 + min(depths, default=math.inf)


def check_pset(pset: PrimitiveSetTyped) -> None:
    """Refuse a set with a terminal that is no number, or with a slot that nothing can fill."""
    operators_of(pset)
    constants_of(pset)
    needs = {"the root": [pset.ret]}
    needs |= {repr(one.name): one.args for group in pset.primitives.values() for one in group}
    for name, kinds in needs.items():
        if lacking := [kind for kind in kinds if least_depth(pset, kind) == math.inf]:
            raise ValueError(
                f"In pset, {name} needs the type {lacking[0].__name__}, which no terminal or "
                "primitive can give."
            )


def constants_of(pset: PrimitiveSetTyped) -> dict[tuple[type, float | None], Any]:
    """Give the fixed terminals by type and value. An ephemeral's value is None."""
    if getattr(pset, "n_constants", None) != pset.terms_count:
        variables(pset)
        pset.constants = {
            (kind, None if isinstance(one, type) else value_of(one, pset)): one
            for kind in list(pset.terminals)
            for one in leaves(pset, kind)
            if not isinstance(one, Variable)
        }
        pset.n_constants = pset.terms_count
    return pset.constants  # type: ignore[no-any-return]


def fits(expr: Formula, kind: type, pset: PrimitiveSetTyped) -> bool:
    """Tell whether a formula may stand in a slot. Only ``float`` and ``bool`` convert."""
    if expr.value is not None:
        value, known = float(expr.value), constants_of(pset)
        is_drawn = (kind, None) in known and (value.is_integer() or not issubclass(kind, int))
        return kind in PLAIN_TYPES or (kind, value) in known or is_drawn
    own = declared_types(expr.operator)[-1] if expr.args else variables(pset)[expr.index].ret
    return issubclass(own, kind) or (kind in PLAIN_TYPES and own in PLAIN_TYPES)


def is_well_typed(expr: Formula, pset: PrimitiveSetTyped) -> bool:
    """Tell whether the arguments of a formula's outermost operator fit their slots."""
    slots = zip(expr.args, declared_types(expr.operator), strict=False)
    return all(fits(one, kind, pset) for one, kind in slots)
