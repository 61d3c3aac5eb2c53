"""Terms of one column."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence

import numpy as np

from ...gp.expr import Expr
from ...gp.operators import Array
from ..penalty import penalty
from ..rival import Rival
from ..space import Space
from .atoms import dictionary
from .base import Emitter


class Transforms(Emitter):
    """Screen the logs, roots, squares, levels, cuts and hinges of the leading columns.

    Knots are round numbers near nine quantiles. Parts of dates also get the calendar's cycles.

    Parameters
    ----------
    count : int, default=32
        How many to propose: the best of each column first.
    """

    rivals = ("best", "learner")

    def __init__(self, count: int = 32) -> None:
        self.count = count

    def __call__(self, rival: Rival, parents: Sequence[Expr], rng: random.Random) -> Iterator[Expr]:  # noqa: D102
        known = dictionary(rival.space)
        if not known.atoms:
            return
        gains = rival.screen(known.outputs).max(axis=1) - atom_penalties(rival.space)
        taken: Counter[tuple[int, bool]] = Counter()
        turns = {}
        for at in np.argsort(-gains, kind="stable")[: 16 * self.count].tolist():
            if (atom := known.atoms[at]).args and atom not in rival.members:
                # A hinge often wins one step, where a log or a square makes the better model.
                kind = (atom.columns[0], atom.size == 2)
                turns[atom] = (
                    taken[kind] + 0.5 * taken[kind[0], not kind[1]] + 2 * (gains[at] < -10)
                )
                taken[kind] += 1
        yield from sorted(turns, key=turns.__getitem__)[: self.count]


def atom_penalties(space: Space) -> Array:
    """Give the penalty on each atom of the dictionary."""

    def find() -> Array:
        return np.array([penalty(atom, space) for atom in dictionary(space).atoms])

    return space.memo.get("atom penalties", find)  # type: ignore[no-any-return]
