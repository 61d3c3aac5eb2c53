"""From a model's features, whose constants are numbers, back to a form."""

from collections.abc import Container, Iterator, Mapping, Sequence

import numpy as np

from ..gp.expr import Expr, call
from ..gp.formula import is_compound
from ..gp.operators import is_typed
from ..gp.simplify import COMPARISONS
from .form import Form, Levels, constant, substituted
from .terms import has_own_coefficients, summed

INTERCEPT = constant("intercept")
#: The periods of these parts of a date are the calendar's.
_DATE_PARTS = ("hour", "weekday", "month", "days")


def form_of(
    features: Sequence[Expr],
    named: Mapping[Expr, Form] | None = None,
    *,
    intercept: bool = True,
    periodic: Container[Expr] = (),
) -> Form:
    """Give each feature a coefficient, and free its fitted numbers. Each name says which it is.

    ``named`` has the forms that some features were made from. Those keep the user's names.
    """
    parts: list[Expr] = [INTERCEPT] * intercept
    values = {INTERCEPT: np.zeros(1)}
    levels: dict[Expr, Levels] = {}
    for feature in features:
        coefficient, source = constant(str(feature)), (named or {}).get(feature)
        if source is None:
            starts: dict[Expr, float] = {}
            parts.append(coefficient * _freed(feature, None, feature, starts, periodic))
            values |= {leaf: np.array([start]) for leaf, start in starts.items()}
        else:
            has_own = has_own_coefficients(source.formula)
            if source.constants[0] not in values:
                parts.append(source.formula if has_own else coefficient * source.formula)
            values, levels = {**values, **source.values}, {**levels, **source.levels}
        values[coefficient] = np.zeros(1)
    formula = summed((1.0, part) for part in parts)
    return Form(formula, values, levels).edited(formula)


def _freed(
    part: Expr,
    parent: Expr | None,
    feature: Expr,
    starts: dict[Expr, float],
    periodic: Container[Expr],
) -> Expr:
    if part.value is not None and parent is not None and _is_fitted(part, parent):
        # Equal numbers are one constant, as both of Hill's exponents are.
        leaf = constant(f"{part} in {feature}")
        starts[leaf] = float(part.value)
        return leaf
    if not part.args or part.type is bool or is_compound(part) or is_typed(part.operator):
        return part
    if part.name == "mul" and part.args[1] in periodic:  # Its frequency is the user's.
        return part
    return call(
        part.operator, *(_freed(inner, part, feature, starts, periodic) for inner in part.args)
    )


def _is_fitted(number: Expr, parent: Expr) -> bool:
    """Tell a constant from a part of the formula's form, such as a hinge's 0 or a square."""
    size, other = abs(number.value), parent.args[0] if parent.args[0].columns else parent.args[-1]
    if parent.name == "mul" and getattr(other.column, "kind", None) in _DATE_PARTS:
        return False
    if parent.name == "pow" and parent.args[1] is number:
        return bool(2 * size % 1)
    return size not in (0, 1)


def thresholds(feature: Expr) -> Iterator[Expr]:
    """List the numbers that a feature's tests compare with. They have no standard error."""
    for _, part in feature.parts():
        if part.name in COMPARISONS and part.args[1].value:
            yield part.args[1]


def lettered(form: Form, first: int = 1, prefix: str = "b") -> Form:
    """Name the constants b1, b2 and so on, in their order."""
    names = {leaf: constant(f"{prefix}{at}") for at, leaf in enumerate(form.constants, first)}
    return Form(
        substituted(form.formula, names),
        {names[leaf]: form.values[leaf] for leaf in names},
        {names[leaf]: levels for leaf, levels in form.levels.items()},
    )
