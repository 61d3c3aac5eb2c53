"""Which formulas may be terms: those that are true as printed, and that enough rows support."""

import math

import numpy as np

from ...gp.expr import Expr
from ...gp.formula import is_compound
from ...gp.grammar import fits, is_well_typed
from ...gp.interpreter import compute
from ...gp.operators import Array, Operator
from ...gp.simplify import COMPARISONS, chain, links
from .constraints import obeys_constraints
from .levels import opposite_level, rare_levels, reference_levels
from .memo import memoised
from .space import Space
from .units import has_sound_units

#: Operators of one family form a chain, such as ``a * b / c``.
FAMILY = {"add": "+", "sub": "+", "mul": "*", "div": "*", "and_": "&", "or_": "|", "xor": "^"}
POWERS = ("square", "cube", "pow")
#: An offset that leaves less than this share of the typical value only avoids a zero.
_LEAST_OFFSET = 2e-3
#: Beside a formula's greatest departure from its typical value, this share is none.
_NEGLIGIBLE = 0.01
_ROWS_PER_CYCLE = 6
_CYCLIC = {"month", "weekday", "hour"}
#: The calendar's origin is arbitrary, so a log or a ratio of a date means nothing.
_NO_TRUE_ZERO = {"days", "year", *_CYCLIC}
_NEED_TRUE_ZERO = ("div", "log", "log1p", "sqrt", "pow", "cube")
#: Over a shorter span of its argument, a curve can imitate a line to rounding error.
_LEAST_SPAN = 0.05


def depth(expr: Expr, within: str | None = None) -> int:
    """Count levels. A chain is one; NOT, conversions, powers and constants add none."""
    if not expr.args or expr.category is not None or is_compound(expr):
        return 0
    if expr.name == "pow" and not expr.args[1].columns:
        return depth(expr.args[0])
    if len(expr.args) == 2 and not all(one.columns for one in expr.args):
        return max(depth(one, within) for one in expr.args)
    if expr.name in ("nonzero", "not_") or (expr.name in POWERS and len(expr.args) == 1):
        return depth(expr.args[0]) + (expr.name in POWERS and expr.args[0].name in POWERS)
    family = FAMILY.get(expr.name)
    return max([depth(one, family) for one in expr.args]) + (family is None or family != within)


@memoised
def may_be_term(expr: Expr, space: Space) -> bool:
    """Tell whether a formula may enter a model."""
    if expr in space.given:
        return True
    if reference_levels(space).get(expr) or not obeys_constraints(expr, space):
        return False
    if not expr.columns or expr.size > space.settings.most_nodes:
        return False
    if expr.args and space.task.pset.ret is bool and expr.type is not bool:
        return False
    if expr.args and not fits(expr, space.task.pset.ret, space.task.pset):
        return False
    if expr.args and len(set(expr.columns)) == 1 and space.is_flag(space.columns[expr.columns[0]]):
        return False  # It says no more than the column does.
    return has_sound_units(expr, space) and is_sound(expr, space) and _has_support(expr, space)


@memoised
def is_sound(expr: Expr, space: Space) -> bool:
    """Tell whether a formula uses only allowed operators, each where it means what it says."""
    if not expr.args or is_compound(expr):
        return True
    operator: Operator = expr.operator
    if space.operators.get(operator.name) is not operator:
        return False
    if not all(is_sound(one, space) for one in expr.args):
        return False
    if not is_well_typed(expr, space.task.pset):
        return False
    domain = operator.domain
    if domain is not None and not np.all(domain(*map(space.values, expr.args))):
        return False
    return not _is_idle(expr, space) and (expr.name == "own" or _is_plain(expr, space))


@memoised
def is_defined_on_all_rows(expr: Expr, space: Space) -> bool:
    """Check the domains on the training rows that the search does not see."""
    rows = space.task.all_rows
    if len(rows) == space.n_rows or expr in space.given:
        return True
    return all(_is_defined(expr, block.X.T, space) for block in rows.blocks())


def _is_defined(expr: Expr, columns: Array, space: Space) -> bool:
    known: dict[Expr, Array] = {}
    for _, part in expr.parts():
        if part.args and part.operator.domain is not None:
            arguments = [compute(one, columns, known) for one in part.args]
            if not np.all(part.operator.domain(*arguments)):
                return False
            divisor = _divisor(part)
            if divisor is not None and not crosses_pole(part, space):
                values = arguments[part.args.index(divisor)]
                if np.min(values) < 0 < np.max(values):
                    return False
    return True


def crosses_pole(expr: Expr, space: Space) -> bool:
    """Tell whether a formula's outermost operator divides by something that changes sign."""
    if (divisor := _divisor(expr)) is None or not divisor.columns:
        return False
    return _changes_sign(divisor, space)


def _divisor(expr: Expr) -> Expr | None:
    if expr.name == "div":
        return expr.args[1]
    return expr.args[0] if expr.name == "pow" and (expr.args[1].value or 0) < 0 else None


def _changes_sign(expr: Expr, space: Space) -> bool:
    """Look through products and even powers, which hide a zero but do not remove it."""
    if expr.name in ("mul", "abs", "sqrt", *POWERS):
        factors = expr.args if expr.name == "mul" else expr.args[:1]
        return any(_changes_sign(one, space) for one in factors)
    low, high = space.extremes(expr)
    return low < 0 < high


def _is_idle(expr: Expr, space: Space) -> bool:
    """Tell whether a test hardly changes, or a gate, a bound or a switch has an idle operand."""
    if expr.type is float and expr.name not in ("mul", "max", "min"):
        return False
    values = space.values(expr)
    least = _least_rows(space)
    if expr.type is bool and expr.columns and not least <= values.sum() <= len(values) - least:
        return True
    if expr.name == "xor" and "or_" in space.names:  # Of tests that never meet, it is their OR.
        return not np.logical_and(*map(space.values, expr.args)).any()
    is_switch = expr.name == "mul" and bool in (one.type for one in expr.args)
    if expr.category is None and (is_switch or expr.name in ("and_", "or_", "max", "min")):
        parts = links(expr, expr.name)
        rests = (chain(expr.name, parts[:at] + parts[at + 1 :]) for at in range(len(parts)))
        return any(np.count_nonzero(space.values(rest) != values) < least for rest in rests)
    return False


def _multiplies_plainly(expr: Expr, space: Space) -> bool:
    """Refuse a flag in a ratio, unless it switches a ratio of amounts. Flags meet only by AND.

    Contrasts are the exception: their interaction is their product.
    """
    above = links(expr.args[0] if expr.name == "div" else expr, "mul")
    flags = [space.is_flag(one) for one in above if one.columns]
    tested = [one.args[0] for one in above if one.type is bool and one.args]
    if any(map(space.is_contrast, tested)):
        return False
    if expr.name == "mul":
        return sum(flags) - sum(map(space.is_contrast, above)) < 2 or "and_" not in space.names
    below = links(expr.args[1], "mul")
    return not (flags and all(flags) and expr.args[1].columns) and not any(
        map(space.is_flag, below)
    )


def _is_plain(expr: Expr, space: Space) -> bool:
    name, first, last = expr.name, expr.args[0], expr.args[-1]
    is_of_one = expr.type is float and len(expr.columns) == 1
    if is_of_one and space.is_flag(space.columns[expr.columns[0]]):
        return name == "mul"  # Any function of two values is a line.
    if name in ("log", "sqrt", "log1p") or (name == "pow" and (last.value or 0.5) % 1):
        if first.columns and name != "log1p" and _changes_sign(first, space):
            return False
        if name == "log" and _has_token_offset(first, space):
            return False
    if (divisor := _divisor(expr)) is not None and _has_token_offset(divisor, space):
        return False
    if name in ("exp", "tanh", "sin", "cos") and _is_flattened(first, space):
        return False
    if name in ("sin", "cos"):
        return _is_well_sampled(space.values(first))
    if name == "not_" and first.column is not None and opposite_level(first, space):
        return False
    kinds = {one.column.kind for one in expr.args if one.column is not None}
    if kinds & _NO_TRUE_ZERO and name in _NEED_TRUE_ZERO:
        return False
    if kinds & {"days", "year"} and name in ("mul", "square") and all(a.columns for a in expr.args):
        return False
    if "days" in kinds and name in ("add", "sub", *COMPARISONS) and _splits_a_day(expr, space):
        return False
    if name in ("add", "sub", "max", "min", *COMPARISONS) and _mixes_calendar(expr, space):
        return False
    if name == "nonzero":  # Of an amount, x > 0 says the same more plainly.
        has_twin = "gt" in space.names and space.is_positive(first) and not space.is_flag(first)
        is_coded = bool(space.levels(first)) and not space.is_positive(first)  # It has a square.
        return not first.args and not has_twin and not is_coded
    if name in ("max", "min", "eq", *COMPARISONS) and all(map(space.is_contrast, expr.args)):
        return False  # A product in disguise.
    if name == "pow" and abs(last.value or 0) > space.settings.most_exponent:
        return False
    if name == "tanh":  # Far from 0 it is an exponential in disguise.
        low, high = space.extremes(first)
        return low < 2 and high > -2 and first.type is float
    if name == "exp":
        return space.extremes(first)[1] < 200
    if name in (*COMPARISONS, "eq") and not last.columns:
        inner = [one for one in first.args if one.columns]
        is_monotone = getattr(first.operator, "is_monotone", False) and len(inner) == 1
        # Whether a product is 0 is an AND in disguise.
        is_gate = (
            first.name == "mul" and np.unique(space.values(expr)[space.values(first) != 0]).size < 2
        )
        return first.type is float and not is_monotone and not is_gate
    if name in ("mul", "div") and not _multiplies_plainly(expr, space):
        return False
    takes_flags = name in FAMILY or expr.type is bool
    return takes_flags or all(one.type is float for one in expr.args)


def _is_flattened(argument: Expr, space: Space) -> bool:
    """Tell whether a constant shrinks an argument until any smooth function of it is a line."""
    if not argument.columns or all(part.value is None for _, part in argument.parts()):
        return False
    low, high = space.extremes(argument)
    return high - low < _LEAST_SPAN


def _mixes_calendar(expr: Expr, space: Space) -> bool:
    """Tell whether an hour, a weekday or a month meets a column of another kind."""
    if not (expr.args[0].columns and expr.args[1].columns):
        return False
    first, second = ({space.columns[at].column.kind for at in one.columns} for one in expr.args)
    return bool(first != second and (first | second) & _CYCLIC)


def _splits_a_day(expr: Expr, space: Space) -> bool:
    """Tell whether a date meets a time of day, though the table spans months."""
    days, other = expr.args if expr.args[0].columns else expr.args[::-1]
    low, high = space.extremes(days)
    return high - low > 60 and bool((other.value or 0) % 1)


def _has_token_offset(expr: Expr, space: Space) -> bool:
    """Tell whether a small constant only keeps a formula off zero, as in ``x + 1e-9``."""
    if expr.name in ("mul", *POWERS, "sqrt"):
        return any(_has_token_offset(one, space) for one in expr.args)
    if expr.name not in ("add", "sub", "max") or expr.args[1].columns:
        return False
    if expr.name == "max":
        return True
    low, high = space.extremes(expr)
    return 0 <= low < _LEAST_OFFSET * min(float(np.mean(space.values(expr))), high) and (
        abs(expr.args[1].value or 0) != 1
    )


def _is_well_sampled(phases: Array) -> bool:
    """Tell whether the rows show the shape of a wave, and not just a few of its values."""
    distinct = np.unique(phases[:2000])
    if len(distinct) < 5:
        return False
    gaps = np.diff(distinct)
    cycles = (distinct[-1] - distinct[0]) / (2 * math.pi)
    return bool(cycles * _ROWS_PER_CYCLE <= len(phases) and (gaps <= 1.6).mean() >= 0.9)


def _least_rows(space: Space) -> int:
    return max(min(space.settings.least_rows, space.n_rows // 8), 1)


def _has_support(expr: Expr, space: Space) -> bool:
    """Tell whether enough rows depart from the typical value. A steep formula may mark just one."""
    if not expr.args and expr.category is not None and expr not in rare_levels(space):
        return True
    values, least = space.values(expr), _least_rows(space)
    head = sorted(values[: 2 * least + 1].tolist())
    departures = np.abs(values - head[len(head) // 2])
    negligible = _NEGLIGIBLE * departures.max() if expr.args else 0.0
    return bool(np.count_nonzero(departures > negligible) >= least)
