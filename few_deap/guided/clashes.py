"""Which terms read badly side by side.

A statistician gives a column one form, such as its log, and keeps it in every term. Sets of levels
are best disjoint, and else nested, so that each coefficient is one step between levels.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from ..gp.expr import Expr, members
from ..gp.operators import Array
from ..gp.simplify import COMPARISONS
from .space import Space

#: Overlapping sets, and nested ones, count as this many second forms.
_OVERLAP, _NESTED = 3.0, 0.5
_SAME_FORM = {"cos": "sin", "log1p": "log", "min": "max", "eq": "gt", "nonzero": "gt"}
_SAME_FORM |= dict.fromkeys(COMPARISONS, "gt")


def clashes(formulas: Sequence[Expr], space: Space) -> Array:
    """Give the penalty on each pair of terms for being in one model."""
    by_column: dict[Hashable, list[tuple[int, Hashable]]] = defaultdict(list)
    for at, formula in enumerate(formulas):
        if formula.args and formula not in space.given:
            for column, form in space.memo.get(("forms", formula), lambda: [*_forms(formula)]):  # noqa: B023
                by_column[column].append((at, form))
    counts = np.zeros((len(formulas), len(formulas)))
    for uses in by_column.values():
        if len(forms := list(dict.fromkeys(form for _, form in uses))) > 1:
            table = np.array([[_clash(one, other) for other in forms] for one in forms])
            rows, which = [at for at, _ in uses], [forms.index(form) for _, form in uses]
            counts[np.ix_(rows, rows)] += table[np.ix_(which, which)]
    for whole, part in _nested_sets(formulas):
        counts[whole, part] += _NESTED
        counts[part, whole] += _NESTED
    np.fill_diagonal(counts, 0.0)
    return np.asarray(counts * space.settings.clash_share * space.likelihood.unit)


def _nested_sets(formulas: Sequence[Expr]) -> Iterator[tuple[int, int]]:
    """List the positions of each set that is a whole term, and of each such term inside it."""
    sets = {at: frozenset(members(one)) for at, one in enumerate(formulas) if one.category}
    for at, whole in sets.items():
        if len(whole) > 1:
            yield from ((at, other) for other, part in sets.items() if part < whole)


def _forms(expr: Expr) -> Iterator[tuple[Hashable, Hashable]]:
    """List each column that a formula transforms, with the operator or the set of levels."""
    if not expr.args or not expr.columns:
        return
    if expr.category is not None:
        yield expr.category, frozenset(members(expr))
    elif len(set(expr.columns)) > 1 or expr.name in ("add", "sub", "mul", "not_"):
        for one in expr.args:
            yield from _forms(one)
    else:
        yield expr.columns[0], _SAME_FORM.get(expr.name, expr.name)


def _clash(one: Hashable, other: Hashable) -> float:
    if isinstance(one, frozenset) and isinstance(other, frozenset):
        return _OVERLAP * bool(one & other and one - other and other - one)
    return float(one != other)
