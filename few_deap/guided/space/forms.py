"""Which terms read badly, alone or side by side, unless the target has paid for them."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import permutations

import numpy as np

from ...gp.expr import Expr
from ...gp.formula import members
from ...gp.operators import Array
from .memo import memoised
from .space import Space

#: A formula of which a plane in its columns leaves less than this share is their sum in disguise.
_LEAST_BEND = 0.005


@memoised
def is_sum_in_disguise(term: Expr, space: Space) -> bool:
    """Tell whether a formula of several columns is nearly a plane in them."""
    if term.type is bool or len(set(term.columns)) < 2 or term in space.given:
        return False
    plane = space.standard_columns[sorted(set(term.columns))].T
    (values,) = space.outputs([term])
    left = values - plane @ np.linalg.lstsq(plane, values)[0]
    return bool(np.square(left).mean() < _LEAST_BEND)


def conflicts(terms: Sequence[Expr], proven: Sequence[Expr], space: Space) -> Array:
    """Mark the pairs of terms that may not be in one model, unless both are among the ``proven``.

    A column that is read on another scale, such as its log, has no second term of its own: the two
    would only cancel. Two sets of levels do not overlap, so that a level has one coefficient.
    """
    by_source: dict[str, list[int]] = defaultdict(list)
    for at, term in enumerate(terms):
        if term.category is not None or len(set(term.columns)) == 1:
            by_source[space.columns[term.columns[0]].column.name].append(at)
    marks = np.zeros((len(terms), len(terms)), dtype=bool)
    for same in (own for own in by_source.values() if any(terms[at].args for at in own)):
        for i, j in permutations(same, 2):
            one, other = terms[i], terms[j]
            if one.category is not None and other.category is not None:
                marks[i, j] = not set(members(one)).isdisjoint(members(other))
            elif one.columns[0] == other.columns[0] and _is_rescaling(one):
                marks[i, j] = marks[j, i] = True
    exempt = np.array([term in proven or term in space.given for term in terms])
    return np.asarray(marks & ~np.outer(exempt, exempt))


def _is_rescaling(term: Expr) -> bool:
    """Tell whether a function of one column is anything but a power, a hinge, a test or a wave."""
    return term.type is float and term.name not in ("", "square", "cube", "max", "sin", "cos")
