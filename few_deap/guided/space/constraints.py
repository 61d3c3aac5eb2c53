"""The user's constraints, as the search meets them."""

from collections.abc import Sequence

import numpy as np

from ...gp.expr import Expr
from ...gp.operators import Array
from .levels import reference_levels
from .space import Space


def obeys_constraints(expr: Expr, space: Space) -> bool:
    """Tell whether a formula may be a term, with a coefficient of the right sign."""
    constraints = space.task.constraints
    return constraints is None or space.memo.get(
        ("obeys", expr),
        lambda: constraints.broken_by(expr) is None and constraints.respects_periods(expr),
    )


def required_terms(space: Space) -> tuple[Expr, ...]:
    """List the terms of every model. A category's commonest level is implied by its others."""
    if (constraints := space.task.constraints) is None:
        return ()

    def find() -> tuple[Expr, ...]:
        implied = reference_levels(space).keys() - set(constraints.included_formulas)
        return tuple(one for one in constraints.required if one not in implied)

    return space.memo.get("required", find)  # type: ignore[no-any-return]


def signs_of(terms: Sequence[Expr], space: Space) -> Array | None:
    """Give the sign that each term's coefficient needs, or None if all are free."""
    if (constraints := space.task.constraints) is None or not constraints.directions:
        return None
    sign = constraints.sign
    signs = [space.memo.get(("sign", one), lambda one=one: sign(one) or 0) for one in terms]  # type: ignore[misc]
    return np.array(signs) if any(signs) else None


def check_room(space: Space, max_terms: int | None, max_engineered: int | None) -> None:
    """Refuse limits that leave no room for the required terms."""
    required = required_terms(space)
    for name, limit, count in (
        ("max_terms", max_terms, len(required)),
        ("max_engineered", max_engineered, sum(bool(one.args) for one in required)),
    ):
        if limit is not None and limit < count:
            raise ValueError(f"{name} is {limit}, but include and adjust_for need {count}.")
