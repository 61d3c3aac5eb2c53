"""Prove that a formula rises or falls with a column, by interval arithmetic."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from .expr import Expr
from .operators import LARGEST, Array

#: These turn at points that are not known here.
_WAVES = ("sin", "cos")


class Trend(NamedTuple):
    """A formula's bounds, and how it may move when the column rises."""

    low: float
    high: float
    #: Holds 1 if it may rise, and -1 if it may fall.
    moves: frozenset[int]


def trend(expr: Expr, lows: Array, highs: Array, rising: Mapping[int, frozenset[int]]) -> Trend:
    """Analyse a formula on a box of columns, of which some move as ``rising`` says."""
    if expr.index is not None:
        return Trend(lows[expr.index], highs[expr.index], rising.get(expr.index, frozenset()))
    if not expr.args:
        return Trend(float(expr.value), float(expr.value), frozenset())
    parts = [trend(one, lows, highs, rising) for one in expr.args]
    # Each other built-in is monotone in each argument between these points, so they tell all.
    points = np.unique([0.0, 1.0, *(bound for part in parts for bound in part[:2])])
    grid = np.meshgrid(
        *(points[(x.low <= points) & (points <= x.high)] for x in parts), indexing="ij"
    )
    if not _is_piecewise_monotone(expr, parts, grid):
        reach = 1.0 if expr.name in _WAVES or expr.type is bool else LARGEST
        moves = frozenset((1, -1) if any(part.moves for part in parts) else ())
        return Trend(0.0 if expr.type is bool else -reach, reach, moves)
    values = np.asarray(expr.operator.function(*grid), dtype=np.float64)
    moves = frozenset(
        int(step) * move
        for axis, part in enumerate(parts)
        for step in np.unique(np.sign(np.diff(values / 2, axis=axis)))
        for move in part.moves
        if step
    )
    return Trend(float(values.min()), float(values.max()), moves)


def _is_piecewise_monotone(expr: Expr, parts: list[Trend], grid: tuple[Array, ...]) -> bool:
    if expr.name in ("own", *_WAVES):
        return False
    if expr.name == "pow" and parts[0].low <= 0 and parts[1].low < parts[1].high:
        return False
    return expr.operator.domain is None or bool(np.all(expr.operator.domain(*grid)))
