"""The user's constraints, as the search meets them."""

from collections.abc import Mapping, Sequence

import numpy as np

from ...gp.expr import Expr
from ...gp.operators import Array
from .levels import reference_levels
from .memo import memoised
from .space import Space


@memoised
def obeys_constraints(expr: Expr, space: Space) -> bool:
    """Tell whether a formula may be a term, with a coefficient of the right sign."""
    constraints = space.task.constraints
    return constraints is None or (
        constraints.broken_by(expr) is None and constraints.respects_periods(expr)
    )


@memoised
def required_terms(space: Space) -> tuple[Expr, ...]:
    """List the terms of every model. A category's commonest level is implied by its others."""
    if (constraints := space.task.constraints) is None:
        return ()
    implied = reference_levels(space).keys() - set(constraints.included_formulas)
    return tuple(one for one in constraints.required if one not in implied)


def signs_of(terms: Sequence[Expr], space: Space) -> Array | None:
    """Give the sign that each term's coefficient needs, or None if all are free."""
    if (constraints := space.task.constraints) is None or not constraints.directions:
        return None
    signs = [_sign(term, space) for term in terms]
    return np.array(signs) if any(signs) else None


@memoised
def _sign(term: Expr, space: Space) -> int:
    assert space.task.constraints is not None
    return space.task.constraints.sign(term) or 0


def keeps_signs(coefficients: Mapping[Expr, float], space: Space) -> bool:
    """Tell whether a sum of terms with these coefficients is as monotone as the user has asked."""
    if (constraints := space.task.constraints) is None:
        return True
    signs = [(constraints.sign(term), coef) for term, coef in coefficients.items()]
    return all(sign is not None and sign * coef >= 0 for sign, coef in signs)


def check_room(space: Space, max_terms: int | None, max_engineered: int | None) -> None:
    """Refuse limits that leave no room for the required terms."""
    required = required_terms(space)
    for name, limit, count in (
        ("max_terms", max_terms, len(required)),
        ("max_engineered", max_engineered, sum(bool(one.args) for one in required)),
    ):
        if limit is not None and limit < count:
            raise ValueError(f"{name} is {limit}, but include and adjust_for need {count}.")
