"""Hold the arguments of a formula's operators inside their domains, so that no protection acts."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .expr import Expr, call

#: The side of a limit on which an argument must stay, and that limit. With no side, the argument
#: has been on both, and the limit only stands in for 0. None leaves the argument as it is.
Guard = tuple[int, float] | None

#: For each operator with a domain, its argument that can leave it, and where the edge lies.
_EDGES = {"div": (1, 0.0), "log": (0, 0.0), "log1p": (0, -1.0), "sqrt": (0, 0.0), "pow": (0, 0.0)}


def guards_of(formula: Expr, values: Callable[[Expr], Any], margin: float) -> list[Guard]:
    """Give a guard for each operator with a domain, from the values on the training rows.

    An argument may come as close to a pole as ``margin`` times its least distance from it there.
    """
    return [_guard(part, values, margin) for _, part in formula.parts() if part.name in _EDGES]


def _guard(part: Expr, values: Callable[[Expr], Any], margin: float) -> Guard:
    position, edge = _EDGES[part.name]
    arguments = [values(argument) for argument in part.args]
    # A formula of the user's may rest on a protection, and must then stay as it was fitted.
    if not part.args[position].columns or not np.all(part.operator.domain(*arguments)):
        return None
    distances, exponent = arguments[position] - edge, part.args[-1].value
    if part.name == "pow" and exponent is not None and exponent >= 0:
        return (1, 0.0) if exponent % 1 else None
    if part.name == "sqrt":
        return 1, 0.0
    least, side = margin * float(np.abs(distances).min()), int(distances.min() >= 0)
    return (-1, -least) if distances.max() < 0 else (side, edge + least)


def guarded(formula: Expr, guards: Sequence[Guard]) -> Expr:
    """Write a formula with its guards."""
    return _guarded(formula, iter(guards))


def count_guards(formula: Expr) -> int:
    """Count the operators that have a domain."""
    return sum(part.name in _EDGES for _, part in formula.parts())


def _guarded(part: Expr, guards: Iterator[Guard]) -> Expr:
    if not part.args:
        return part
    guard = next(guards) if part.name in _EDGES else None
    arguments = [_guarded(argument, guards) for argument in part.args]
    if guard is not None:
        (side, limit), own = guard, arguments[position := _EDGES[part.name][0]]
        if side:
            arguments[position] = call("max" if side > 0 else "min", own, limit)
        else:
            arguments[position] = own + limit * call("eq", own, 0.0)
    return call(part.operator, *arguments)
