"""Ratios of positive columns."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from ...gp.expr import Expr, call
from ...gp.operators import Array
from ...linear.subsets import normal_equations
from ..ranking import by_main_effect
from ..rival import Rival
from ..space import Space
from .base import Emitter

_MOST_COLUMNS = 150


class Ratios(Emitter):
    """Rank all ratios of positive columns. A ratio's log is linear, so one screen does it.

    Where all columns grow with a row's size, this finds what products of columns cannot.

    Parameters
    ----------
    count : int, default=5
        How many pairs of columns to propose.
    """

    rivals = ("best", "small")

    def __init__(self, count: int = 5) -> None:
        self.count = count

    def __call__(self, rival: Rival, parents: Sequence[Expr], rng: random.Random) -> Iterator[Expr]:  # noqa: D102
        space = rival.space
        columns, logs = column_logs(space)
        if len(columns) < 2:
            return
        gram, slopes = normal_equations(rival.narrowed(3000, rng).tests, logs)
        squares = gram[0].diagonal()
        lengths = np.abs(squares[:, None] + squares - 2 * gram[0]) + 1e-6 * squares.mean() + 1e-100
        gains = np.square(slopes.T - slopes) / lengths
        for _ in range(min(self.count, len(columns) // 2)):
            i, j = np.unravel_index(gains.argmax(), gains.shape)
            gains[[i, j]] = gains[:, [i, j]] = -1
            yield from (columns[i] / columns[j], columns[j] / columns[i])
            yield call("log", columns[min(i, j)] / columns[max(i, j)])


def column_logs(space: Space) -> tuple[list[Expr], Array]:
    """Give the leading positive columns of many values, and their centred logs."""
    return space.memo.get("logs", lambda: _logs(space))  # type: ignore[no-any-return]


def _logs(space: Space) -> tuple[list[Expr], Array]:
    columns = [space.columns[at] for at in by_main_effect(space)[:_MOST_COLUMNS]]
    columns = [one for one in columns if space.extremes(one)[0] > 0 and not space.levels(one)]
    logs = np.log(space.table[[one.index for one in columns]])
    return columns, logs - logs.mean(axis=1, keepdims=True)
