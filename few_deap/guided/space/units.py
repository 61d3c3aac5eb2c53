"""What units change in the search: which terms are allowed, and what they cost."""

from ...gp.expr import Expr
from .space import Space


def has_sound_units(expr: Expr, space: Space) -> bool:
    """Tell whether a term obeys the unit rule of each of its operators."""
    return space.task.units is None or space.task.units.of_term(expr) is not None


def count_dimensioned(expr: Expr, space: Space) -> float:
    """Count a term's constants that have a dimension. Its coefficient counts half."""
    units = space.task.units
    if units is None or not expr.args or (quantity := units.of_term(expr)) is None:
        return 0.0
    return quantity.n_absorbing + 0.5 * (not units.suits_target(quantity))
