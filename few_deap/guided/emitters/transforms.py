"""Terms of one column."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ...gp.expr import Expr
from ...gp.simplify import sum_of
from ..front.linear_model import LinearModel
from ..front.rival import Rival
from ..front.subsets import likely_columns, subsets
from ..space.constraints import required_terms
from .atoms import dictionary
from .base import Emitter
from .level_sets import level_sets


class Transforms(Emitter):
    """Screen the logs, roots, squares, cuts, hinges and sets of levels of the leading columns.

    Knots are round numbers near nine quantiles. Parts of dates also get the calendar's cycles. The
    model is then selected afresh with the best of these, so that several terms can change at once.

    Parameters
    ----------
    count : int, default=24
        How many to propose: the best of each column first.
    """

    rivals, tunes = ("best", "learner"), False

    def __init__(self, count: int = 24) -> None:
        self.count = count

    def __call__(self, rival: Rival, parents: Sequence[Expr], rng: random.Random) -> Iterator[Expr]:  # noqa: D102
        ranked, sets = ranked_atoms(rival), level_sets(rival, None, rng)
        if rival.kind == "best" and not rival.leader.dense and not rival.is_exact:
            terms = reselected(rival, [*sets, *ranked[: 4 * self.count]])
            if not set(terms) <= {*parents, *rival.columns}:
                slopes = LinearModel.of(rival.space, terms).slopes[rng.randrange(len(rival.tests))]
                scales = slopes / [rival.values(one).std() or 1.0 for one in terms]
                yield sum_of(dict(zip(terms, scales.tolist(), strict=True)))
        yield from (*sets, *ranked[: self.budget(self.count, rng)])


def ranked_atoms(rival: Rival) -> list[Expr]:
    """List the functions of single columns that would do most for a rival, the columns in turn."""
    known = dictionary(rival.space)
    if not known.atoms:
        return []
    gains = rival.screen(known.outputs).max(axis=1) - known.costs
    taken: Counter[tuple[int, bool]] = Counter()
    turns = {}
    for at in np.argsort(-gains, kind="stable")[:500].tolist():
        if (atom := known.atoms[at]).args and atom not in rival.members:
            # A hinge often wins one step, where a log or a square makes the better model.
            kind = (atom.columns[0], atom.size == 2)
            turns[atom] = taken[kind] + 0.5 * taken[kind[0], not kind[1]] + 2 * (gains[at] < -15)
            taken[kind] += 1
    return sorted(turns, key=turns.__getitem__)


def reselected(rival: Rival, formulas: Sequence[Expr]) -> tuple[Expr, ...]:
    """Give the best subset of a rival's terms, the raw columns and some formulas."""
    space = rival.space
    base = rival.without([one for one in rival.members if one not in required_terms(space)])
    found = subsets(base, [*rival.members, *likely_columns(rival), *formulas])
    return LinearModel.of(space, min(found, key=found.__getitem__)).members
