"""Plain functions and tests of one formula, and a dictionary of those of the columns."""

from dataclasses import dataclass

import numpy as np

from ...data.scaling import standard_rows
from ...gp.expr import Expr, call
from ...gp.operators import Array
from ...linear.rounding import roundest
from ..cost.cost import Cost
from ..space.levels import opposite_level
from ..space.limits import may_be_term
from ..space.memo import memoised
from ..space.periods import known_waves
from ..space.ranking import by_main_effect
from ..space.space import Space

#: Each interval between these quantiles holds one knot: its roundest number.
_QUANTILES = (0.02, 0.08, 0.18, 0.3, 0.43, 0.57, 0.7, 0.82, 0.92, 0.98)
_NUMERIC_COLUMNS, _FLAG_COLUMNS, _POSITIVE_COLUMNS = 24, 120, 150


def centred(expr: Expr, space: Space) -> Expr:
    """Subtract a round centre."""
    centre = 0.0 if expr.type is bool else space.spread(expr)[0]
    return expr - centre if centre else expr


def matched(expr: Expr, other: Expr, space: Space) -> Expr:
    """Scale a formula that is to be added to another, if their spreads differ much."""
    ratio = space.spread(other)[1] / space.spread(expr)[1]
    return expr if 0.3 < ratio < 3 else float(f"{ratio:.1g}") * expr


@memoised
def knots(expr: Expr, space: Space) -> list[float]:
    """List round numbers that are spread over a formula's values."""
    if levels := space.levels(expr):
        return levels[:-1]
    if hours := _hours(expr, space):
        return hours[:-1]
    values = np.sort(space.values(expr))
    edges = values[(np.array(_QUANTILES) * len(values)).astype(int)].tolist()
    found = dict.fromkeys(map(roundest, edges, edges[1:]))
    return [knot for knot in found if values[0] <= knot < values[-1]]


def _hours(expr: Expr, space: Space) -> list[float]:
    """List the values of an hour or a month. Each can matter by itself, though they are many."""
    if expr.column is None or expr.column.kind not in ("hour", "month"):
        return []
    values: list[float] = np.unique(space.values(expr)).tolist()
    return values if len(values) <= 24 else []


def level_tests(expr: Expr, space: Space) -> list[Expr]:
    """List the tests that pick out each of a formula's few values."""
    if expr.type is bool:
        return [expr, opposite_level(expr, space) or call("not_", expr)]
    levels = space.levels(expr)
    if len(levels) == 2 and 0 in levels:
        return [call("nonzero", expr), call("eq", expr, 0.0)]
    return [call("eq", expr, level) for level in levels]


def smooth_functions(expr: Expr, space: Space) -> list[Expr]:
    """List the functions that suit a formula's values, and need no fitted constant."""
    low, _ = space.extremes(expr)
    functions = [call("square", expr), call("square", centred(expr, space))]
    if low >= 0:
        functions += [call("log" if low else "log1p", expr), call("sqrt", expr)]
    return [*dict.fromkeys(functions), *([1.0 / expr] if low > 0 else [])]


def hinges(expr: Expr, knot: float) -> list[Expr]:
    """Give the two functions that bend at a knot."""
    above = expr - knot if knot > 0 else expr + -knot if knot else expr
    return [call("max", above, 0.0), call("max", knot - expr if knot else -expr, 0.0)]


def positive_columns(space: Space) -> list[Expr]:
    """List the leading columns of many values that have a logarithm."""
    columns = [space.columns[at] for at in by_main_effect(space)[:_POSITIVE_COLUMNS]]
    return [one for one in columns if space.extremes(one)[0] > 0 and not space.levels(one)]


@memoised
def atoms_of(column: Expr, space: Space) -> list[Expr]:
    """List a column and its plain functions: logs, roots, squares, levels, cuts and hinges."""
    if space.is_flag(column):
        return [column] if may_be_term(column, space) else []
    found = [column, *level_tests(column, space), *known_waves(column, space)]
    found += smooth_functions(column, space)
    found += [call("gt", column, 0.0)] * (space.extremes(column)[0] == 0)
    found += [call("eq", column, hour) for hour in _hours(column, space)]
    found = [*map(space.simplifier.simplified, found)]
    for knot in knots(column, space):  # These are many, so they are built in simplest form.
        found.append(space.plainest_cut("gt", column, knot))
        found += hinges(column, knot) if knot > space.extremes(column)[0] else []
    return [atom for atom in dict.fromkeys(found) if may_be_term(atom, space)]


@dataclass(frozen=True)
class Dictionary:
    """The atoms of the leading columns, with their values in single precision."""

    atoms: list[Expr]
    #: The position of the column that each atom reads.
    columns: Array
    #: Standardised, one row for each atom.
    outputs: Array
    #: Each atom's mean over its deviation: with ``outputs``, its values up to a factor.
    offsets: Array
    costs: Array


@memoised
def dictionary(space: Space) -> Dictionary:
    """Give the task's dictionary."""
    ranked = [space.columns[at] for at in by_main_effect(space)[:1000]]
    numeric = [one for one in ranked if not space.is_flag(one)][:_NUMERIC_COLUMNS]
    flags = [one for one in ranked if space.is_flag(one)][:_FLAG_COLUMNS]
    atoms, outputs, offsets = [], [np.empty((0, space.n_rows), np.float32)], [np.empty(0)]
    for column in (*numeric, *flags):
        if own := atoms_of(column, space):
            values = np.array([space.values(atom) for atom in own])
            first = values[:, 0].copy()
            means = values.mean(axis=1)
            deviations = np.sqrt(np.square(values - means[:, None]).mean(axis=1))
            offsets.append(np.nan_to_num(means / (deviations + 1e-12 * np.abs(first) + 1e-200)))
            outputs.append(standard_rows(values).astype(np.float32))
            atoms += own
    columns = np.array([atom.columns[0] for atom in atoms], dtype=np.intp)
    costs = Cost(space).terms(atoms)
    return Dictionary(atoms, columns, np.concatenate(outputs), np.concatenate(offsets), costs)
