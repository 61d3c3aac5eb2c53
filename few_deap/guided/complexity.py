"""Count what makes one formula unlikely, and hard to read."""

import math

from ..gp.expr import Expr, members
from ..gp.simplify import COMPARISONS, summands
from ..linear.rounding import digits
from .levels import levels_by_category, reference_levels
from .limits import FAMILY, crosses_pole
from .periods import is_calendar_wave
from .ranking import principal
from .space import Space

_REPEATED_COLUMN = 2.0
#: Logic says plainly what arithmetic on flags hides.
_ARITHMETIC_ON_FLAG = 2.0
#: Rarities, as an operator has: for adding up or comparing columns, and for a weighted sum.
_MIXING = _WEIGHTED_SUM = 0.3
#: For NOT of anything else, and of levels, where the other levels say it better.
_NOT = (0.08, 0.6)
_MIXERS = ("add", "sub", "max", "min", "eq", *COMPARISONS)
#: A sum of columns reads as a score inside a test or a hinge, but not inside these.
_BENDS = ("log", "log1p", "sqrt", "max", "min")
#: These do not count as functions when it comes to nesting.
_CONVERSIONS = ("nonzero", "not_", "own")


def digit_penalty(space: Space) -> float:
    """Give the penalty on each digit of a constant."""
    return space.settings.digit_penalty + space.settings.digit_share * space.likelihood.unit


def choice_penalty(n_columns: float) -> float:
    """Give the penalty on picking one of so many columns. Of very many, few can matter."""
    return 2 * math.log(n_columns) + 1.2 * math.log(max(n_columns / 30, 1))


class Complexity:
    """Adds up a formula's choices, and the shares that its unusual parts must explain."""

    def __init__(self, space: Space) -> None:
        self.space, self.settings = space, space.settings
        self.choices = self.share = self.n_constants = self.n_waves = 0.0
        self._seen: set[int] = set()

    def add(self, expr: Expr, chain: str | None, inside: bool) -> float:
        """Count a part, and give its length as a reader feels it."""
        space = self.space
        if expr.index is not None:
            repeated = expr.index in self._seen
            self._seen.add(expr.index)
            self.share += self.settings.proxy_share * (principal(space, expr.index) != expr.index)
            self.choices += (
                _REPEATED_COLUMN if repeated else choice_penalty(max(space.n_columns, 3))
            )
            return 1.0
        if not expr.args:
            return self._constant(float(expr.value))
        if (length := self._phrase(expr, inside)) is not None:
            return length
        name, family = expr.name, FAMILY.get(expr.name)
        if family is None or family != chain:  # The order of a chain's links is no choice.
            self.choices += expr.operator.penalty
            exotic = getattr(expr.operator, "rarity", 0.0)
            if name in _MIXERS and _mixes_columns(expr):
                # Two columns may share a unit, but hardly a column and another's square.
                exotic += _MIXING * (1 + 2 * _is_lopsided(expr))
            self.share += self.settings.exotic_share * exotic
        if name in ("sin", "cos"):  # Even a frequency of 1 is one of many that could be tried.
            low, high = space.extremes(expr.args[0])
            self.choices += self.settings.wave_penalty * math.log1p(min(high - low, 1e3) / math.pi)
            self.n_waves += 1
        self.share += self.settings.pole_share * crosses_pole(expr, space)
        if family not in ("&", "|", "^") and len(expr.args) == 2:
            flags = [space.is_flag(one) for one in expr.args]
            self.choices += _ARITHMETIC_ON_FLAG * (all(flags) if name == "mul" else any(flags))
        if name == "mul" and any(one.type is bool for one in expr.args):
            # A column times a test of itself is a hinge and a step in one.
            self.share += self.settings.exotic_share * (len(set(expr.columns)) == 1)
        if name in _BENDS and expr.args[-1].value != 0 and _mixes_inside(expr):
            self.share += self.settings.exotic_share * _MIXING
        self._nest(name == "div" and any(part.name == "div" for _, part in expr.args[1].parts()))
        function = (family is None and name not in _CONVERSIONS) or (
            name == "nonzero" and bool(expr.args[0].args)
        )
        # sqrt(a * b) is a product of two roots, and must not be cheaper than that.
        self.share += (
            2 * self.settings.length_share * (name == "sqrt" and expr.args[0].name == "mul")
        )
        self._nest((function and inside) or (name == "not_" and expr.args[0].column is None))
        if name == "not_":
            self.share += self.settings.exotic_share * _NOT[expr.args[0].category is not None]
        if function and not inside and _multiplies_flag(expr.args[0]):
            self.share += self.settings.exotic_share
        return 1 + sum(self.add(one, family, inside or function) for one in expr.args)

    def _constant(self, value: float) -> float:
        if abs(value) in (0, 1):
            self.choices += 1.0
        else:
            self.choices += self.settings.constant_penalty
            self.choices += digit_penalty(self.space) * (digits(value) - 1) / 2
            self.n_constants += 0.5 if abs(value) in (0.5, 2, 3, 4) else 1
        return 1.0

    def _nest(self, nested: bool) -> None:
        self.choices += self.settings.nesting_penalty * nested
        self.share += 3 * self.settings.length_share * nested

    def _phrase(self, expr: Expr, inside: bool) -> float | None:
        """Count a part that reads as one word: a test, a hinge, a score, a set or a cycle."""
        space, first, last = self.space, expr.args[0], expr.args[-1]
        if (name := expr.category) is not None:
            levels = members(expr)
            n_levels = len(levels_by_category(space)[name])
            self.add(levels[0], None, inside)
            self.choices += 2 * math.log(math.comb(n_levels, len(levels)) / n_levels or 1)
            # A level must be cheaper in a set than as a term, which has a discount.
            self.choices += 3 - len(levels)
            has_reference = not reference_levels(space).keys().isdisjoint(levels)
            self.share += self.settings.reference_share * has_reference
            return 1 + 0.6 * (len(levels) - 1)
        if is_calendar_wave(expr):
            self.choices += 4.0 + (first.size > 3) * self.settings.constant_penalty
            self._nest(inside)
            self.share += self.settings.exotic_share * inside
            return self.add(space.columns[expr.columns[0]], None, True) + first.size / 2
        if expr.name == "nonzero" and first.index is not None:
            return self.add(first, None, inside) + 0.5
        if len(expr.args) != 2 or last.value is None:
            return None
        if expr.name in ("eq", *COMPARISONS) and first.index is not None:
            # Whether there is any at all is the first thing to ask of an amount.
            is_presence = expr.name != "eq" and last.value == 0 == space.extremes(first)[0]
            n_levels = 2 if is_presence else len(space.levels(first))
            self.choices += 2 * math.log(n_levels or 25) + (1 if n_levels else digits(last.value))
            self._nest(inside and expr.name != "eq")
            self.share += self.settings.step_share * _is_jump(expr, space)
            return self.add(first, None, inside) + 0.75
        if expr.name == "max" and last.value == 0 and first.size == 3 and len(first.columns) == 1:
            self._nest(inside)
            self.share += self.settings.cap_share * ((space.values(expr) > 0).mean() > 0.8)
            return self.add(first, None, True)
        if expr.name in ("max", *COMPARISONS) and _is_weighted_sum(first, space):
            self._nest(inside)
            self.share += self.settings.exotic_share * _WEIGHTED_SUM
            self.add(first, None, True)
            return 1 + 1.5 * len(first.columns)
        return None


def _is_jump(test: Expr, space: Space) -> bool:
    """Tell whether a test makes an amount jump in the middle of a continuous column."""
    column = test.args[0]
    if not space.likelihood.loss.has_dispersion or column.column.kind != "number":
        return False
    return not space.levels(column) and test.args[1].value != 0


def _is_weighted_sum(expr: Expr, space: Space) -> bool:
    """Tell whether a formula adds up measurements: no flags, codes or parts of dates."""
    parts = [one for one in summands(expr) if one.columns]
    return len(parts) > 1 and all(
        not one.args and one.column.kind == "number" and not space.levels(one) for one in parts
    )


def _multiplies_flag(expr: Expr) -> bool:
    """Tell whether a formula is a number times a test, which reads better outside a function."""
    return expr.name == "mul" and any(one.type is bool for one in expr.args)


def _is_lopsided(expr: Expr) -> bool:
    """Tell whether an operator joins a bare column with a function of one other column."""
    small, large = sorted(expr.args, key=lambda one: one.size)
    return small.index is not None and len(large.args) == 1 and large.type is float


def _mixes_inside(expr: Expr) -> bool:
    inner = expr if len(expr.args) == 2 else expr.args[0]
    return inner.name in _MIXERS and _mixes_columns(inner)


def _mixes_columns(expr: Expr) -> bool:
    """Tell whether an operator joins different columns, which may well have different units."""
    first, second = expr.args
    if not (first.columns and second.columns):
        inner = first if first.columns else second
        return (
            expr.name in ("add", "sub") and inner.name in ("add", "sub") and _mixes_columns(inner)
        )
    return set(first.columns) != set(second.columns)
