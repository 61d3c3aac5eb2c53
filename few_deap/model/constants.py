"""A model's constants with their standard errors, taking its formula as given."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..data.task import Rows, Task
from ..gp.expr import Expr
from ..gp.interpreter import compute
from ..gp.operators import Array
from ..learners.curves import Curve
from ..losses.cox import Cox
from ..nonlinear.estimates import Estimate, estimate
from ..nonlinear.form import constant
from ..nonlinear.literals import INTERCEPT, form_of, thresholds

#: A model of more constants than this is not read, and is too slow to refit.
_MOST_CONSTANTS = 100
#: The share of an interval by which the constants move, to see how a curve moves with them.
_STEP = 1e-3
_MOST_BAND_COLUMNS, _MOST_BAND_CONSTANTS = 2, 30
GIVEN = "Standard errors and 95% intervals, for the form that was given."
SEARCHED = (
    "Standard errors and 95% intervals are from a fit with no penalty that takes the formula as "
    "given. The search chose it on the same rows, so they are too narrow."
)


class Constant(NamedTuple):
    """One row of ``constants_``."""

    name: str
    level: str | None
    value: float
    std_err: float = math.nan
    low: float = math.nan
    high: float = math.nan


@dataclass(frozen=True)
class Constants:
    """All of a model's constants."""

    rows: tuple[Constant, ...]
    note: str = SEARCHED
    #: For a model that is one formula: that with the constants' names, and with their values.
    form: str | None = None
    printed: Expr | None = None
    #: For a model of few columns: its score, and that after a small step of the constants along
    #: each of their independent errors.
    steps: tuple[Expr, ...] = ()

    def band(self, columns: Any) -> Array:
        """Give how far the score's 95% interval reaches to each side, by the delta method."""
        centre, *others = (compute(formula, columns) for formula in self.steps)
        return np.asarray(np.sqrt(sum(np.square(own - centre) for own in others)) / _STEP)

    def table(self) -> pd.DataFrame:
        """Make ``constants_``."""
        frame = pd.DataFrame(self.rows, columns=list(Constant._fields))
        for label in ("name", "level"):
            frame[label] = pd.Series([getattr(row, label) for row in self.rows], dtype=object)
        frame.attrs["note"] = self.note
        return frame

    def cells(self) -> list[list[str]]:
        """Write the table with two digits of each error, and the names last."""
        cells = [["value", "std_err", "low", "high", "constant"]]
        for name, level, value, *others in self.rows:
            numbers = [supported(number, others[0]) for number in (value, *others)]
            cells.append([*numbers, name if level is None else f"{name}[{level}]"])
        return cells


def supported(value: float, error: float) -> str:
    """Write a number down to the second digit of its standard error."""
    if not math.isfinite(value):
        return "-"
    if not (error > 0 and value):
        return f"{value:.6g}"
    value = round(value, decimals := 1 - math.floor(math.log10(error)))
    digits = math.floor(math.log10(abs(value) or error)) + decimals + 1
    if digits > 10:  # An exact law.
        return f"{value:.10g}"
    return (
        f"{value:.{max(decimals, 0)}f}" if -4 < decimals < 8 else f"{value:.{max(digits - 1, 0)}e}"
    )


def curve_constants(curve: Curve) -> Constants:
    """Describe the constants of a model that is one formula."""
    with np.errstate(all="ignore"):
        rows, steps = tuple(_rows(curve.estimate)), _steps(curve.estimate)
    form = None if curve.source == "terms" else str(curve.form.formula)
    note = GIVEN if curve.source == "form" else SEARCHED
    return Constants(rows, note, form, curve.printed, steps)


def term_constants(terms: Sequence[Expr], linear: tuple[Array, Any], task: Task) -> Constants:
    """Refit the coefficients and the inner constants of a linear model's terms."""
    coef, intercept, rows = np.atleast_2d(linear[0]), np.ravel(linear[1]), task.sample
    if len(coef) == 1:
        return _refitted(terms, coef[0], intercept[0], rows, task, 1)
    assert task.classes is not None
    found: list[Constant] = []
    for code, label in enumerate(task.classes[1:], 1):
        # Two classes alone have the same log odds as among all (Begg and Gray, 1984).
        pair = rows[np.flatnonzero((rows.target == 0) | (rows.target == code))]
        pair = replace(pair, target=pair.target.clip(max=1))
        contrast = (coef[code] - coef[0], intercept[code] - intercept[0])
        own = _refitted(terms, *contrast, pair, task, len(coef) - 1)
        found += [row._replace(level=str(label)) for row in own.rows]
    return Constants(tuple(found))


def _refitted(
    terms: Sequence[Expr], coef: Array, intercept: float, rows: Rows, task: Task, n_fits: int
) -> Constants:
    starts = dict(zip((constant(str(term)) for term in terms), coef.tolist(), strict=True))
    starts = starts if isinstance(task.loss, Cox) else {INTERCEPT: float(intercept)} | starts
    listed = [Constant(leaf.column.name, None, value) for leaf, value in starts.items()]
    steps: tuple[Expr, ...] = ()
    if n_fits * len(terms) <= _MOST_CONSTANTS:
        form = form_of(terms, intercept=INTERCEPT in starts, periodic=task.periods)
        with np.errstate(all="ignore"):
            if len(form.vector) < len(rows):
                form = form.edited(form.formula, starts)
                found = estimate(form, rows, classifies=task.classes is not None, rough=True)
                if found.deviance < math.inf:
                    listed, steps = list(_rows(found)), _steps(found)
    for term in terms:
        listed += [Constant(f"{cut} in {term}", None, cut.value) for cut in thresholds(term)]
    return Constants(tuple(listed), steps=steps)


def _steps(found: Estimate) -> tuple[Expr, ...]:
    form, errors = found.form, found.errors
    centre = form.filled(form.formula)
    names = {part.column.name for _, part in centre.parts() if part.column is not None}
    if len(names) > _MOST_BAND_COLUMNS or len(errors) > _MOST_BAND_CONSTANTS or not all(errors > 0):
        return ()
    sizes, directions = np.linalg.eigh(found.covariance / np.outer(errors, errors))
    moves = (directions * np.sqrt(sizes.clip(min=0))).T * errors * found.multiplier * _STEP
    return centre, *(form.at(form.vector + move).filled(form.formula) for move in moves)


def _rows(found: Estimate) -> Iterator[Constant]:
    form, errors, multiplier = found.form, found.errors, found.multiplier
    for leaf, span in form.spans.items():
        labels = form.levels[leaf].labels if leaf in form.levels else [None]
        for label, value, error in zip(labels, form.vector[span], errors[span], strict=True):
            numbers = (value, error, value - multiplier * error, value + multiplier * error)
            yield Constant(leaf.column.name, label, *map(float, numbers))
