"""Take in a primitive set that was built with DEAP alone."""

import operator
from numbers import Real
from typing import Any

import numpy as np
from deap.gp import Primitive, PrimitiveSetTyped

from .nodes import Column, Namesake, Synonym, Variable
from .operators import CONVERSIONS, EVERY_BUILTIN

#: Python's operators that compute what one of ours does, as NumPy's of the same name do.
_PYTHON = ("add", "sub", "mul", "abs", "and_", "or_", "xor", "eq", "gt", "ge", "lt", "le")


def adopt(pset: PrimitiveSetTyped) -> None:
    """Make the arguments columns. What DEAP's own generators draw from the set stays the same."""
    if not isinstance(pset, PrimitiveSetTyped):
        raise TypeError(f"pset must be a DEAP primitive set; got {pset!r:.80}.")
    if not pset.arguments:
        raise ValueError("pset has no arguments, but it needs one for each column of X.")
    if taken := sorted(CONVERSIONS.keys() & pset.mapping.keys()):
        raise ValueError(f"The name {taken[0]!r} in pset is reserved; choose another.")
    pset.variables, pset.is_hand_built, pset.records = [], True, dict(CONVERSIONS)
    for index, name in enumerate(pset.arguments):
        old = pset.mapping[name]
        new = Variable(old.name, index, Column(name, kind="flag" if old.ret is bool else "number"))
        new.value, new.ret = name, old.ret
        pset.variables.append(new)
        swap(pset, name, new)
    for name, one in CONVERSIONS.items():
        pset.mapping[name] = Primitive(name, list(one.inputs), one.output)
        pset.context[name] = one.function


def swap(pset: PrimitiveSetTyped, name: str, new: Any) -> None:
    """Put another node in the place of the one of this name."""
    old, pset.mapping[name] = pset.mapping[name], new
    for group in (pset.primitives if new.arity else pset.terminals).values():
        group[:] = [new if node is old else node for node in group]


def recognise(pset: PrimitiveSetTyped, node: Primitive) -> Any:
    """Give the built-in that a primitive is by another name, so that emitters can use it."""
    function, kinds = pset.context[node.name], (*node.args, node.ret)
    for name, record in EVERY_BUILTIN.items():
        twins = [record.function.unguarded, *([getattr(operator, name)] if name in _PYTHON else [])]  # type: ignore[attr-defined]
        wanted = (*record.inputs, record.output)
        if (
            any(function is twin for twin in twins)
            and wanted in (kinds, tuple(float if kind is object else kind for kind in kinds))
            and (name == node.name or name not in pset.mapping)
        ):
            swap(pset, node.name, Synonym(node.name, node.args, node.ret, record))
            pset.mapping[name], pset.records[name] = pset.mapping[node.name], record
            return record
    mark_namesake(pset, node.name)
    return None


def mark_namesake(pset: PrimitiveSetTyped, name: str) -> None:
    """Keep a user's primitive from being printed as the built-in of its name."""
    if name in EVERY_BUILTIN:
        swap(pset, name, Namesake(name, pset.mapping[name].args, pset.mapping[name].ret))


def value_of(terminal: Any, pset: PrimitiveSetTyped) -> float:
    """Give a constant's number. DEAP stores it by name if it was given one."""
    value = terminal.value
    value = pset.context.get(value, value) if isinstance(value, str) else value
    if not isinstance(value, Real | np.bool_) or not np.isfinite(float(value)):
        raise ValueError(
            f"The terminal {terminal.name!r} of the type {terminal.ret.__name__} is {value!r:.80}, "
            "but a formula holds only finite numbers and truth values."
        )
    return float(value)
