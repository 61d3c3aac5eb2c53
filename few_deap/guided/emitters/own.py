"""The user's own operators on single columns, with fitted constants."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from ...gp.expr import Expr, call
from ..constants.tuning import FIT_ROWS, tuned
from ..limits import may_be_term
from ..rival import Rival
from .atoms import knots
from .base import Candidate, Emitter

_COLUMNS, _DRAWS, _FITTED = 3, 20, 2


class OwnOperators(Emitter):
    """Apply each of your numeric operators to a leading column, and fit its other arguments.

    :class:`SmallMoves` applies your operators to anything, but seldom draws several good constants.
    """

    rivals, tunes = ("best", "empty"), True

    def __call__(  # noqa: D102
        self, rival: Rival, parents: Sequence[Expr], rng: random.Random
    ) -> Iterator[Candidate]:
        space = rival.space
        for name, operator in space.operators.items():
            arity = len(operator.inputs)
            if name in space.names or arity < 2 or bool in operator.inputs or rival.is_exact:
                continue
            drawn = []
            for column in rival.leader.numeric_columns[:_COLUMNS] * _DRAWS:
                arguments = rng.choices([*knots(column, space), 0.5, 1.0, 2.0], k=arity - 1)
                at = 0 if rng.random() < 0.7 else rng.randrange(arity)
                drawn.append(call(operator, *arguments[:at], column, *arguments[at:]))
            if not (drawn := [one for one in dict.fromkeys(drawn) if may_be_term(one, space)]):
                continue
            narrow = rival.narrowed(FIT_ROWS, rng)
            for at in np.argsort(-rival.gains(drawn), kind="stable")[:_FITTED]:
                yield Candidate(tuned(drawn[at], narrow))
