"""The levels of categories."""

from itertools import compress

import numpy as np

from ...gp.expr import Expr
from ...gp.operators import Array
from .memo import memoised
from .space import Space


@memoised
def levels_by_category(space: Space) -> dict[str, list[Expr]]:
    """Give the columns of each category's levels."""
    found: dict[str, list[Expr]] = {}
    for column in space.columns:
        if column.category is not None:
            found.setdefault(column.category, []).append(column)
    return found


@memoised
def reference_levels(space: Space) -> dict[Expr, Expr | None]:
    """Give a common level of each category whose levels cover nearly every row.

    The others' coefficients read as differences from it. Where there is just one other, that is
    the value.
    """
    found: dict[Expr, Expr | None] = {}
    for levels in levels_by_category(space).values():
        counts = space.table[[one.index for one in levels]].sum(axis=1)
        if len(levels) > 1 and counts.sum() > space.n_rows - space.settings.least_rows:
            # Near a tie the first level is taken, so that two samples agree. Of two levels either
            # gives the same fit, so the first is taken, as in R, unless it is far rarer.
            at = int((counts >= (0.5 if len(levels) == 2 else 0.85) * counts.max()).argmax())
            found[levels[at]] = levels[1 - at] if len(levels) == 2 else None
    return found


@memoised
def rare_levels(space: Space) -> set[Expr]:
    """Give the levels with too few rows for a term of their own."""
    rare = set()
    for levels in levels_by_category(space).values():
        marks = space.table[[level.index for level in levels]]
        rare |= set(compress(levels, marks.sum(axis=1) < least_replicates(marks, space)))
    return rare


def least_replicates(marks: Array, space: Space) -> float:
    """Give the rows that a level needs: as usual, or half of what a typical row's level has.

    Three replicates are few beside hundreds, but in an experiment they are all that any treatment
    has. ``marks`` has a row for each level. Classes say too little in so few rows. An identifier
    gets no allowance either: its levels leave rows out, or each is one row, or one group.
    """
    counts, usual = marks.sum(axis=1), space.settings.least_rows
    if space.task.classes is not None or counts.sum() <= max(space.n_rows - usual, 0):
        return usual
    if space.groups is not None and np.count_nonzero(marks @ space.group_rows, axis=1).max() < 2:
        return usual
    typical = float(np.quantile(counts, 0.5, weights=counts, method="inverted_cdf"))
    return usual if typical < 2 else min(usual, max(typical / 2, 2))


def opposite_level(level: Expr, space: Space) -> Expr | None:
    """Give the other level of a category that has just two."""
    references = reference_levels(space)
    others = (one for one, other in references.items() if other is level)
    return references.get(level) or next(others, None)
