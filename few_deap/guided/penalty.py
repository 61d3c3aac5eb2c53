"""What a term must gain to earn its place, in units of deviance.

One part is twice the log of the number of formulas that are as simple: a correction for multiple
tests. The rest is a share of the loss, for the reader's trouble, and so grows with the rows.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..data.scaling import standard_rows
from ..gp.expr import Expr, members
from ..gp.operators import Array
from ..gp.simplify import COMPARISONS
from ..linear.rounding import digits
from .groups import Grouping
from .levels import levels_by_category, reference_levels
from .limits import FAMILY, crosses_pole
from .periods import is_calendar_wave
from .space import Space
from .units import unit_penalty

_REPEATED_COLUMN = 2.0
#: Logic says plainly what arithmetic on flags hides.
_ARITHMETIC_ON_FLAG = 2.0
#: Parts of ``exotic_share``. The last applies where columns are added up or compared.
_EXOTIC = {"sin": 1.0, "cos": 1.0, "xor": 0.5, "tanh": 0.6, "pow": 0.5, "exp": 0.4, "or_": 0.3}
_EXOTIC |= {"cube": 0.15, "abs": 0.1}
_MIXING = 0.3
#: A term for the reference level would leave the others with nothing to be read against.
_REFERENCE = 0.3
#: A wave can imitate any bend, so it also counts as this many nodes.
_WAVE_NODES = 10
_MIXERS = ("add", "sub", "max", "min", "eq", *COMPARISONS)
_FUNCTIONS = (
    "sin",
    "cos",
    "exp",
    "log",
    "log1p",
    "sqrt",
    "tanh",
    "abs",
    "max",
    "min",
    "pow",
    "square",
    "cube",
    "eq",
    *COMPARISONS,
)
#: Past this excess, length costs no more with each node, so that a long law stays in reach.
_STEEPEST = 6
#: A fitted constant can stand in for this many nodes.
_CONSTANT_NODES = 6
#: The log of the most precision that still makes a model's length dearer.
_MOST_PRECISION = 12.0


class Penalty(NamedTuple):
    """The parts of one term's penalty."""

    #: For having been chosen from many.
    choices: float
    #: For its length and for being one more term. It grows with the model's precision.
    length: float
    #: For what is hard to read: unusual operators, nesting, and cramming.
    clutter: float
    #: What it pays on top against a frugal rival.
    bulk: float = 0.0


def loss_unit(space: Space) -> float:
    """Give the deviance that a share of 1 stands for."""
    return space.likelihood.unit


def digit_penalty(space: Space) -> float:
    """Give the penalty on each digit of a constant."""
    return space.settings.digit_penalty + space.settings.digit_share * loss_unit(space)


def constant_penalty(space: Space, factor: float, share: float) -> float:
    """Give the usual penalty on one more constant, on a share of the rows."""
    settings = space.settings
    per_row = 3 * settings.length_share + factor * settings.node_share * (2 + _CONSTANT_NODES / 2)
    return settings.constant_penalty + 1.5 + per_row * loss_unit(space) * share


def precision(space: Space, loss: float) -> float:
    """Give the factor on length, for a model with this total loss.

    The less is left to explain, the less a share of it matters. Without the factor, a table with
    little noise would collect dozens of terms for the fourth digit of R².
    """
    if not space.likelihood.loss.has_dispersion:
        return 1.0
    explained = -math.log(max(loss / space.likelihood.null_loss, 1e-300))
    return 1 + min(max(explained, 0), _MOST_PRECISION) ** 2


def penalty(expr: Expr, space: Space, factor: float = 1.0) -> float:
    """Give the penalty on one term, with a factor from :func:`precision`."""
    parts = penalty_parts(expr, space)
    return parts.choices + factor * parts.length + parts.clutter


def penalties(
    formulas: Sequence[Expr], space: Space, factor: float, beside: Sequence[Expr]
) -> Array:
    """Give each term's penalty in a model like ``beside``, with what leave-one-out would charge."""
    used = Counter(index for one in beside for index in set(one.columns))
    saving, inflation = _reuse_saving(len(used), space), _inflation(len(beside), space)
    own = np.empty(len(formulas))
    for at, one in enumerate(formulas):
        choices, length, clutter, _ = penalty_parts(one, space)
        if saving:
            reused = sum(used[index] > (one in beside) for index in set(one.columns))
            choices = max(choices - saving * reused, 0)
        own[at] = inflation * choices + factor * length + clutter + _group_penalty(one, space)
    return own + 2 * space.likelihood.freedom


def _reuse_saving(n_used: int, space: Space) -> float:
    """Give what a term saves on a column that another term has already brought in."""
    return 1.5 * math.log(max(space.n_columns / (n_used + 3), 1))


def _inflation(n_terms: int, space: Space) -> float:
    """Correct for few rows as AICc does: the fewer are left over, the more luck can do."""
    n_rows = space.likelihood.n_rows
    if not space.likelihood.loss.has_dispersion:
        return 1.0
    return n_rows / max(n_rows - 2 * n_terms - 2, n_rows / 5)


def model_choices(terms: Sequence[Expr], space: Space) -> float:
    """Give the correction for multiple tests of a whole model."""
    found = [one for one in terms if one not in space.given]
    total = sum(penalty_parts(one, space).choices for one in found)
    # There are few ways to choose most of the columns, so each further one costs less.
    for count, column in enumerate((one for one in found if not one.args), start=1):
        choices = 2 * math.log(max((space.n_columns - count + 1) / count, 1))
        total += min(choices - penalty_parts(column, space).choices, 0)
    reads = [index for one in found for index in set(one.columns)]
    total -= (len(reads) - len(set(reads))) * _reuse_saving(len(set(reads)), space)
    return max(total, 0) * _inflation(len(terms), space)


def penalty_parts(expr: Expr, space: Space) -> Penalty:
    """Give the parts of the penalty on a term, or on each summand of a sum together."""

    def find() -> Penalty:
        if expr in space.given:
            return Penalty(0.0, 0.0, 0.0)
        if expr.name in ("add", "sub"):
            terms = [_unscaled(one, space) for one in expr.args if one.columns]
            parts = [penalty_parts(one, space) for one in terms]
            return Penalty(*map(sum, zip(*parts, strict=True))) if parts else Penalty(0, 0, 0)
        settings, tally, unit = space.settings, _Tally(space), loss_unit(space)
        length = tally.add(expr, None, False)
        tally.choices += unit_penalty(expr, space)
        excess = max(length - settings.free_length, 0)
        clutter = settings.length_share * (min(excess, _STEEPEST) ** 2 + 2 * excess)
        clutter += settings.operator_share * min(length - 1, settings.free_length)
        clutter += _REFERENCE * settings.exotic_share * (expr in reference_levels(space))
        sources = {space.columns[at].column.name for at in expr.columns}
        clutter += settings.interaction_share * min(max(len(sources) - 1, 0), 2)
        clutter += settings.constant_share * max(tally.n_constants - 1, 0) ** 2 + tally.share
        nodes = (
            length
            - 1
            + _WAVE_NODES * tally.n_waves
            + _CONSTANT_NODES * max(tally.n_constants - 0.5, 0)
        )
        return Penalty(
            max(tally.choices - settings.discount, 0.0),
            (settings.term_share + settings.node_share * nodes) * unit,
            clutter * unit,
            settings.frugal_share * (length + 1 + _CONSTANT_NODES * tally.n_constants) * unit,
        )

    return space.memo.get(("penalty", expr), find)  # type: ignore[no-any-return]


def _unscaled(expr: Expr, space: Space) -> Expr:
    return expr if expr.name in ("add", "sub") else space.simplifier.feature(expr)


def _group_penalty(expr: Expr, space: Space) -> float:
    """Give what a term pays on top, as far as it tells groups apart and not rows.

    Leaving one row out leaves its group in, so a term that singles out groups looks too good.
    """
    if space.groups is None:
        return 0.0

    def find() -> float:
        (times,) = _grouping(space).overcounts(space.outputs([expr]))
        own = penalty_parts(expr, space).choices + space.settings.discount
        return float((times - 1) * (own + 2 * space.likelihood.freedom))

    return space.memo.get(("groups", expr), find)  # type: ignore[no-any-return]


def _grouping(space: Space) -> Grouping:
    def find() -> Grouping:
        assert space.groups is not None
        return Grouping(space.groups, standard_rows(space.likelihood.working_target.copy()))

    return space.memo.get("grouping", find)  # type: ignore[no-any-return]


def crowding(space: Space, factor: float) -> float:
    """Give the penalty on the square of a model's number of terms."""
    return space.settings.crowding_share * (factor - 0.75) * loss_unit(space)


def model_penalty(terms: Sequence[Expr], space: Space, factor: float, *, dense: bool) -> float:
    """Give the penalty on a whole model. A ``dense`` one also has all raw columns."""
    settings, width = space.settings, space.n_columns
    parts = [penalty_parts(one, space) for one in terms]
    total = model_choices(terms, space) + sum(factor * one.length + one.clutter for one in parts)
    total += sum(_group_penalty(one, space) for one in terms)
    total += settings.entry_penalty * any(one.args and one not in space.given for one in terms)
    count = min(width, settings.dense_terms) if dense else 0
    total += crowding(space, factor) * (count + len(terms)) ** 2
    if dense:  # Taking every column is no choice, but it makes a long model.
        total += min(1 + width, settings.dense_penalty)
        total += settings.term_share * factor * min(width, 3 * count) * loss_unit(space)
        if space.groups is not None:
            excess = _grouping(space).overcounts(space.standard_columns) - 1
            total += excess.sum() * (1 + 2 * space.likelihood.freedom)
    return float(total)


class _Tally:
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
            self.choices += _REPEATED_COLUMN if repeated else 2 * math.log(max(space.n_columns, 3))
            return 1.0
        if not expr.args:
            return self._constant(float(expr.value))
        if (length := self._phrase(expr, inside)) is not None:
            return length
        name, family = expr.name, FAMILY.get(expr.name)
        if family is None or family != chain:  # The order of a chain's links is no choice.
            self.choices += expr.operator.penalty
            exotic = _EXOTIC.get(name, 0.0) + _MIXING * (name in _MIXERS and _mixes_columns(expr))
            self.share += self.settings.exotic_share * exotic
        self.n_waves += name in ("sin", "cos")
        self.share += self.settings.pole_share * crosses_pole(expr, space)
        if family not in ("&", "|", "^") and len(expr.args) == 2:
            flags = [space.is_flag(one) for one in expr.args]
            self.choices += _ARITHMETIC_ON_FLAG * (all(flags) if name == "mul" else any(flags))
        function = name in _FUNCTIONS or (name == "nonzero" and bool(expr.args[0].args))
        self._nest((function and inside) or (name == "not_" and expr.args[0].column is None))
        self.share += 2 * self.settings.length_share * (name == "not_")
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
        """Count a part that reads as one word: a test, a hinge, a set or a calendar cycle."""
        space, first, last = self.space, expr.args[0], expr.args[-1]
        if (name := expr.category) is not None:
            levels = members(expr)
            n_levels = len(levels_by_category(space)[name])
            self.add(levels[0], None, inside)
            self.choices += 2 * math.log(math.comb(n_levels, len(levels)) / n_levels or 1) + 1
            return 1 + 0.6 * (len(levels) - 1)
        if is_calendar_wave(expr):
            self.choices += 4.0 + (first.size > 3) * self.settings.constant_penalty
            self._nest(inside)
            return self.add(space.columns[expr.columns[0]], None, True) + first.size / 2
        if expr.name == "nonzero" and first.index is not None:
            return self.add(first, None, inside) + 0.5
        if len(expr.args) != 2 or last.value is None:
            return None
        if expr.name in ("eq", *COMPARISONS) and first.index is not None:
            n_levels = len(space.levels(first))
            self.choices += 2 * math.log(n_levels or 25) + (1 if n_levels else digits(last.value))
            self._nest(inside and expr.name != "eq")
            return self.add(first, None, inside) + 0.75
        if expr.name == "max" and last.value == 0 and first.size == 3 and len(first.columns) == 1:
            self._nest(inside)
            # A hinge that is nearly always on is a line with a patch for the other side.
            self.share += 3 * self.settings.length_share * ((space.values(expr) > 0).mean() > 0.8)
            return self.add(first, None, True)
        return None


def _mixes_columns(expr: Expr) -> bool:
    """Tell whether an operator joins different columns, which may well have different units."""
    first, second = expr.args
    if not (first.columns and second.columns):
        inner = first if first.columns else second
        return (
            expr.name in ("add", "sub") and inner.name in ("add", "sub") and _mixes_columns(inner)
        )
    return set(first.columns) != set(second.columns)
