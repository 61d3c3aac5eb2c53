"""What units change in the search: which terms are allowed, and what they cost."""

from collections.abc import Sequence

from ..gp.expr import Expr
from .space import Space

#: For each column and then the target: its dimension and the log of its size, or None if unknown.
Dimensions = tuple[tuple[float, ...] | None, ...]

#: In units of ``constant_penalty``: for a constant that makes an argument dimensionless, and for
#: a term whose coefficient must have a dimension.
_ABSORBING, _OFF_TARGET = 1.0, 0.5


def has_sound_units(expr: Expr, space: Space) -> bool:
    """Tell whether a term obeys the unit rule of each of its operators."""
    return space.task.units is None or space.task.units.of_term(expr) is not None


def unit_penalty(expr: Expr, space: Space) -> float:
    """Give what a term pays for constants that have a dimension."""
    units = space.task.units
    if units is None or not expr.args or (quantity := units.of_term(expr)) is None:
        return 0.0
    count = _ABSORBING * quantity.n_absorbing + _OFF_TARGET * (not units.suits_target(quantity))
    return count * space.settings.constant_penalty


def dimensions_of(columns: Sequence[Expr], space: Space) -> Dimensions | None:
    """Describe some columns and the target, or give None if none of the columns has a unit."""
    if (units := space.task.units) is None:
        return None
    powers = [quantity and quantity.powers for quantity in map(units.of, columns)]
    if all(one is None for one in powers):
        return None
    return tuple(
        None if one is None else tuple((one @ units.definitions).tolist())
        for one in [*powers, units.target]
    )
