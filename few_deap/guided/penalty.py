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
from ..gp.expr import Expr
from ..gp.operators import Array
from .clashes import clashes
from .complexity import Complexity, choice_penalty
from .groups import Grouping
from .levels import levels_by_category, reference_levels
from .space import Space
from .units import unit_penalty

#: A term for the reference level would leave the others with nothing to be read against.
_REFERENCE = 0.3
#: A wave can imitate any bend, so it also counts as this many nodes.
_WAVE_NODES = 10
#: Past this excess, length costs no more with each node, so that a long law stays in reach.
_STEEPEST = 6
#: A fitted constant can stand in for this many nodes.
_CONSTANT_NODES = 6
#: Past this many levels, a model with all raw columns is no harder to read.
_MOST_LEVELS = 60
#: The log of the most precision that still makes a model's length dearer.
_MOST_PRECISION = 12.0


class Penalty(NamedTuple):
    """The parts of one term's penalty."""

    #: For having been chosen from many.
    choices: float
    #: For its length and for being one more term. It grows with the model's precision.
    length: float
    #: For what is hard to read: unusual operators, nesting, and cramming.
    readability: float
    #: What it pays on top against a parsimonious rival.
    parsimony: float = 0.0


def constant_penalty(space: Space, factor: float, share: float) -> float:
    """Give the usual penalty on one more constant, on a share of the rows."""
    settings = space.settings
    per_row = 3 * settings.length_share + factor * settings.node_share * (2 + _CONSTANT_NODES / 2)
    return settings.constant_penalty + 1.5 + per_row * space.likelihood.unit * share


def precision(space: Space, loss: float) -> float:
    """Give the factor on length, for a model with this total loss.

    The less is left to explain, the less a share of it matters. Without the factor, a table with
    little noise would collect dozens of terms for the fourth digit of R².
    """
    if not space.likelihood.loss.has_dispersion:
        return 1.0
    explained = -math.log(max(loss / space.likelihood.null_loss, 1e-300))
    # Under a log link, much of the deviance goes with the mere scale of the counts.
    weight = 1.0 if space.rows.link == "identity" else 0.15
    return 1 + weight * min(max(explained, 0), _MOST_PRECISION) ** 2


def penalty(expr: Expr, space: Space, factor: float = 1.0) -> float:
    """Give the penalty on one term, with a factor from :func:`precision`."""
    parts = penalty_parts(expr, space)
    return parts.choices + factor * parts.length + parts.readability


def penalties(
    formulas: Sequence[Expr], space: Space, factor: float, beside: Sequence[Expr]
) -> Array:
    """Give each term's penalty in a model like ``beside``, with what leave-one-out would charge."""
    used = Counter(index for one in beside for index in set(one.columns))
    saving, inflation = _reuse_saving(len(used), space), _inflation(len(beside), space)
    own = np.empty(len(formulas))
    for at, one in enumerate(formulas):
        choices, length, readability, _ = penalty_parts(one, space)
        if saving:
            reused = sum(used[index] > (one in beside) for index in set(one.columns))
            choices = max(choices - saving * reused, 0)
        own[at] = inflation * choices + factor * length + readability + _group_penalty(one, space)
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
        choices = choice_penalty(max((space.n_columns - count + 1) / count, 1))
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
        settings, counted, unit = space.settings, Complexity(space), space.likelihood.unit
        length = counted.add(expr, None, False)
        counted.choices += unit_penalty(expr, space)
        excess = max(length - settings.free_length, 0)
        readability = settings.length_share * (min(excess, _STEEPEST) ** 2 + 2 * excess)
        readability += settings.operator_share * min(length - 1, settings.free_length)
        readability += _REFERENCE * settings.exotic_share * (expr in reference_levels(space))
        sources = {space.columns[at].column.name for at in expr.columns}
        # It grows with the precision as a term's does, or products would stand in for sums.
        interactions = settings.interaction_share * min(max(len(sources) - 1, 0), 2)
        if expr.name == "div" and expr.size == 3:  # A plain ratio reads as one quantity.
            interactions *= 0.3
        readability += (
            settings.constant_share * max(counted.n_constants - 1, 0) ** 2 + counted.share
        )
        nodes = (
            length
            - 1
            + _WAVE_NODES * counted.n_waves
            + _CONSTANT_NODES * max(counted.n_constants - 0.5, 0)
        )
        return Penalty(
            max(counted.choices - settings.discount, 0.0),
            (settings.term_share + settings.node_share * nodes + interactions) * unit,
            readability * unit,
            settings.parsimony_share * (length + 1 + _CONSTANT_NODES * counted.n_constants) * unit,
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
    return space.settings.crowding_share * (factor - 0.75) * space.likelihood.unit


def model_penalty(terms: Sequence[Expr], space: Space, factor: float, *, dense: bool) -> float:
    """Give the penalty on a whole model. A ``dense`` one also has all raw columns."""
    settings, width = space.settings, space.n_columns
    parts = [penalty_parts(one, space) for one in terms]
    total = model_choices(terms, space) + sum(
        factor * one.length + one.readability for one in parts
    )
    total += sum(_group_penalty(one, space) for one in terms) + clashes(terms, space).sum() / 2
    total += settings.entry_penalty * any(one.args and one not in space.given for one in terms)
    count = min(width, settings.dense_terms) if dense else 0
    total += crowding(space, factor) * (count + len(terms)) ** 2
    if dense:  # Taking every column is no choice, but it makes a long model.
        n_levels = sum(map(len, levels_by_category(space).values()))
        share = settings.dense_share + settings.level_share * min(n_levels, _MOST_LEVELS)
        total += min(1 + width, settings.dense_penalty) + share * space.likelihood.unit
        total += settings.term_share * factor * min(width, 3 * count) * space.likelihood.unit
        if space.groups is not None:
            excess = _grouping(space).overcounts(space.standard_columns) - 1
            total += excess.sum() * (1 + 2 * space.likelihood.freedom)
    return float(total)
