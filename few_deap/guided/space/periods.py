"""The cycles of the calendar, and those that the user declares."""

import math

from ...gp.expr import Expr, call
from ...gp.simplify import rounded, summands
from .space import Space

#: For each part of a date, its period and the number of harmonics to try.
_PERIODS = {"hour": (24, 3), "weekday": (7, 1), "month": (12, 2), "days": (365.25, 1)}
_DECLARED_HARMONICS = 4


def calendar_frequencies(column: Expr) -> list[float]:
    """List the angular frequencies at which a part of a date repeats."""
    period, count = _PERIODS.get(getattr(column.column, "kind", ""), (1, 0))
    return [rounded(2 * math.pi * harmonic / period, 7) for harmonic in range(1, count + 1)]


def known_waves(column: Expr, space: Space) -> list[Expr]:
    """List the sines and cosines of a part of a date, or of a periodic column."""
    if (constraints := space.task.constraints) is not None and column in constraints.periods:
        return constraints.waves(column, _DECLARED_HARMONICS)
    return [call(name, f * column) for f in calendar_frequencies(column) for name in ("sin", "cos")]


def is_known_wave(expr: Expr, space: Space) -> bool:
    """Tell whether a formula is such a wave, with any phase."""
    if expr.name not in ("sin", "cos") or not expr.columns:
        return False
    parts = {part: scale for part, scale in summands(expr.args[0]).items() if part.columns}
    return parts.keys() <= space.task.periods.keys() or (
        len(expr.columns) == 1
        and any(scale in calendar_frequencies(part) for part, scale in parts.items())
    )
