"""The cycles of the calendar."""

import math

from ...gp.expr import Expr, call
from ...gp.simplify import rounded, summands

#: For each part of a date, its period and the number of harmonics to try.
_PERIODS = {"hour": (24, 3), "weekday": (7, 1), "month": (12, 2), "days": (365.25, 1)}


def calendar_frequencies(column: Expr) -> list[float]:
    """List the angular frequencies at which a part of a date repeats."""
    period, count = _PERIODS.get(getattr(column.column, "kind", ""), (1, 0))
    return [rounded(2 * math.pi * harmonic / period, 7) for harmonic in range(1, count + 1)]


def calendar_waves(column: Expr) -> list[Expr]:
    """List the sines and cosines of a part of a date."""
    return [call(name, f * column) for f in calendar_frequencies(column) for name in ("sin", "cos")]


def is_calendar_wave(expr: Expr) -> bool:
    """Tell whether a formula is such a wave, with any phase."""
    if expr.name not in ("sin", "cos") or len(expr.columns) != 1:
        return False
    return any(
        part.column is not None and scale in calendar_frequencies(part)
        for part, scale in summands(expr.args[0]).items()
    )
