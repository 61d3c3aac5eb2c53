"""Add up the prices of one formula's operators and constants."""

import math
from operator import add
from typing import NamedTuple

from ...gp.expr import Expr
from ...gp.formula import is_compound, members
from ...gp.geometry import FUNCTIONS
from ...gp.simplify import summands
from ...linear.rounding import digits
from ..space.levels import levels_by_category
from ..space.limits import FAMILY, crosses_pole
from ..space.memo import memoised
from ..space.periods import is_known_wave
from ..space.space import Space
from ..space.units import count_dimensioned

#: Constants that a reader takes in as half of one, or as none.
_PLAIN = {0.0: 0.0, 1.0: 0.0, 0.5: 0.5, 2.0: 0.5, 3.0: 0.5, 4.0: 0.5}
#: A further level of a set is this part of a node.
_LEVEL_NODES = 0.6


class Description(NamedTuple):
    """What a formula consists of."""

    #: The code length of all but its columns: twice the log of the number of formulas like it.
    code: float = 0.0
    #: The column that each leaf reads. A set of levels is one leaf.
    leaves: tuple[int, ...] = ()
    nodes: float = 0.0
    constants: float = 0.0
    #: How unusual its operators are in a published model.
    rarity: float = 0.0

    def plus(self, other: "Description") -> "Description":
        """Describe two parts together."""
        return Description._make(map(add, self, other))


def describe(term: Expr, space: Space) -> Description:
    """Describe a term. With units, a constant that needs a dimension is a further choice."""
    whole = _described(term, None, space)
    extra = space.settings.constant_penalty * count_dimensioned(term, space)
    return whole._replace(code=whole.code + extra)


def digit_penalty(space: Space) -> float:
    """Give the penalty on each digit of a constant."""
    return space.settings.digit_penalty + space.settings.digit_share * space.likelihood.unit


def _is_jump(test: Expr, space: Space) -> bool:
    """Tell whether a test makes an amount jump in the middle of a continuous formula."""
    operand, bound = test.args
    is_number = getattr(operand.column, "kind", "number") == "number" and not space.levels(operand)
    # Whether there is any at all is the first thing to ask of an amount.
    is_presence = bound.value == 0 == space.extremes(operand)[0]
    return space.likelihood.loss.has_dispersion and is_number and not is_presence


@memoised
def _described(expr: Expr, chain: str | None, space: Space) -> Description:
    settings = space.settings
    if expr.index is not None:
        return Description(leaves=expr.columns, nodes=1.0)
    if not expr.args:
        weight = _PLAIN.get(abs(expr.value), 1.0)
        further = digit_penalty(space) * (digits(float(expr.value)) - 1) / 2
        return Description(settings.constant_penalty + further if weight else 1.0, constants=weight)
    if expr.category is not None:
        count, n_levels = len(members(expr)), len(levels_by_category(space)[expr.category])
        code = 2 * math.log(max(math.comb(n_levels, count) / n_levels, 2))
        return Description(code, expr.columns[:1], 1 + _LEVEL_NODES * (count - 1))
    if is_known_wave(expr, space):  # The calendar or the user has chosen its period.
        has_phase = len(summands(expr.args[0])) > len(expr.columns)
        return Description(expr.operator.penalty, expr.columns, 2.0, float(has_phase))
    if is_compound(expr):  # To choose a vector is to choose its first column.
        firsts = [one.index for one in expr.args[:: max(len(expr.args) // (expr.size - 1), 1)]]
        return Description(2 * math.log(len(FUNCTIONS)), tuple(firsts[: expr.size - 1]), 2.0)
    operator, family = expr.operator, FAMILY.get(expr.name)
    code, rarity = operator.penalty, getattr(operator, "rarity", 0.0)
    if operator.units == "same" and expr.type is bool and not _is_jump(expr, space):
        rarity = 0.0
    sides = {frozenset(one.columns) for one in expr.args if one.columns}
    is_stacked = expr.name == "div" and any(part.name == "div" for _, part in expr.args[1].parts())
    # Two columns seldom have the same unit. A fraction within a fraction often only hides that.
    mixing = 2 * is_stacked + (operator.units == "same" and len(sides) > 1)
    code, rarity = code + mixing * settings.mixing_penalty, rarity + mixing * settings.mixing_rarity
    if family is not None and family == chain:  # The order of a chain's links is no choice.
        code = rarity = 0.0
    if expr.name in ("sin", "cos"):  # The more cycles, the more frequencies could have fitted.
        low, high = space.extremes(expr.args[0])
        code += settings.wave_penalty * math.log1p(min(high - low, 1e3) / math.pi)
    rarity += settings.pole_share / settings.rarity_share * crosses_pole(expr, space)
    total = Description(code, (), 1.0, 0.0, rarity)
    for one in expr.args:
        part = _described(one, family, space)
        # A threshold reads as a part of its test.
        is_threshold = expr.type is bool and not one.columns
        total = total.plus(part._replace(constants=0.0) if is_threshold else part)
    return total
