"""Small formulas, enumerated by cost."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from ...gp.expr import Expr
from ..rival import Rival
from .bank import BANK_ROWS, BANK_SIZE, Bank, bank_columns
from .base import Emitter

#: The deviance that one unit of an entry's cost must earn.
_COST = 5.0


class Enumeration(Emitter):
    """Screen thousands of small formulas, to join a model or to take a member's place.

    They are monomials, functions of those and of their sums, and monomials times functions. The
    emitter runs only where there may be a law.

    Parameters
    ----------
    count : int, default=4
        How many to propose for joining. One more is proposed for each member's place.
    """

    rivals = ("best", "small")

    def __init__(self, count: int = 4) -> None:
        self.count = count

    def __call__(self, rival: Rival, parents: Sequence[Expr], rng: random.Random) -> Iterator[Expr]:  # noqa: D102
        if not rival.is_precise or rival.is_exact or not (columns := bank_columns(rival, rng)):
            return
        bank = Bank.of(rival.space, columns, BANK_ROWS, BANK_SIZE)
        narrow = rival.narrowed(BANK_ROWS, rng)
        if len(bank.usable):
            gains = narrow.screen(bank.outputs) - _COST * bank.costs[bank.usable, None]
            best = [
                *np.argsort(-gains[:, 0], kind="stable")[: self.count],
                *gains[:, 1:].argmax(axis=0),
            ]
            yield from (bank.formula(bank.usable[at]) for at in dict.fromkeys(best))
