"""The levels of categories."""

from itertools import compress

from ...gp.expr import Expr
from ...replication import least_replicates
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
        counts = space.table[[level.index for level in levels]].sum(axis=1)
        rare |= set(compress(levels, counts < least_replicates(counts, space.settings.least_rows)))
    return rare


def opposite_level(level: Expr, space: Space) -> Expr | None:
    """Give the other level of a category that has just two."""
    references = reference_levels(space)
    others = (one for one, other in references.items() if other is level)
    return references.get(level) or next(others, None)
