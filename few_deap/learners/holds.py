"""What ``clip="auto"`` holds: a trend or a law extrapolates as printed, and a guess does not."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..data.task import Task
from ..gp.expr import Expr, variable
from ..gp.guards import Guard, guarded, guards_of
from ..gp.interpreter import compute
from ..gp.nodes import Column
from ..gp.operators import Array
from ..gp.pset import variables
from ..linear.likelihood import Likelihood
from ..losses.choice import scores_for
from ..nonlinear.form import columns_of
from .curves import Curve
from .validation import prediction_range

#: How close an argument may come to a pole, as a share of its least distance in training.
_GUESS_MARGIN, _MARGIN, _EXACT_MARGIN = 0.5, 0.01, 1e-12
#: A free column is still held this many training ranges out, unless the law is exact.
_REACH = 10.0
#: A model of few terms that leaves less than the first share is a law, and the second an exact one.
_LAW, _EXACT, _LAW_TERMS = 0.01, 1e-9, 4
#: A fitted formula of few columns is a law if it leaves less than this, under its own noise.
_CLOSE = 0.05
#: The share of the rows at each end of a column that must vouch for the formula.
_OUTER = 0.2
#: A column is a trend if the model would leave twice as much without it.
_TREND = 2.0
_MOST_ROWS, _MOST_TERMS = 1000, 40
#: The parts of a date that repeat need no holding.
_OPEN_ENDED = ("number", "days", "year")


class Tail(NamedTuple):
    """Below ``start``, a prediction ``p`` becomes ``knee**2 / (2 * knee - p)``, which is above 0.

    At the knee that hyperbola has the value and the slope of ``p`` itself.
    """

    start: float
    knee: float

    def __call__(self, predicted: Array) -> Array:
        """Bend some predictions."""
        bent = self.knee / (2 - np.minimum(predicted, self.start) / self.knee)
        return np.where(predicted < self.start, bent, predicted)


@dataclass(frozen=True)
class Holds:
    """The limits of one model. All but the guards are for a regressor's predictions."""

    #: For each feature, what keeps its operators inside their domains.
    guards: Sequence[Sequence[Guard]]
    columns: Mapping[Column, tuple[float, float]] = field(default_factory=dict)
    #: For each of those columns, whether it is free below, and above, the training rows.
    free: Mapping[Column, tuple[bool, bool]] = field(default_factory=dict)
    bounds: tuple[float, float] = (-math.inf, math.inf)
    #: What keeps predictions above 0, if the target always was.
    tail: Tail | None = None

    def formulas(self, terms: Sequence[Expr]) -> list[Expr]:
        """Write the features with their guards."""
        return [guarded(term, own) for term, own in zip(terms, self.guards, strict=True)]

    def predictions(self, predicted: Array) -> Array:
        """Hold a regressor's predictions."""
        held = predicted if self.tail is None else self.tail(predicted)
        return np.asarray(held.clip(*self.bounds))


def find_holds(
    terms: Sequence[Expr], task: Task, predict: Any, *, is_linear: bool, curve: Curve | None
) -> Holds:
    """Work out a model's limits. ``predict`` is None unless it predicts numbers from features."""
    known: dict[Expr, Array] = {}

    def values(part: Expr) -> Any:
        return compute(part, task.all_rows.X.T, known)

    if predict is None:
        return Holds([guards_of(term, values, _MARGIN) for term in terms])
    rows, open_ended = _Evidence(terms, task, predict), _open_ended(terms, task)
    is_exact = is_linear and rows.left < _EXACT and len(terms) < len(rows.y) / 2
    is_precise = is_linear and rows.left < _LAW and len(terms) <= _LAW_TERMS
    source = None if curve is None else curve.source
    is_law = is_exact or is_precise or (curve is not None and _is_settled(curve))
    is_curve = curve is not None and source == "law" and len(columns_of(curve.form.formula)) <= 2
    columns, free = {}, {}
    for column in () if is_exact else open_ended:
        low, high = float(values(column).min()), float(values(column).max())
        sides = (is_law or is_curve,) * 2
        if is_linear and not any(sides) and len(terms) <= _MOST_TERMS:
            sides = (rows.vouch_for(column, -1), rows.vouch_for(column, 1))
        reach = _REACH * (high - low)
        columns[column.column] = (low - reach * sides[0], high + reach * sides[1])
        free[column.column] = sides
    margin = _EXACT_MARGIN if is_exact else _MARGIN if is_law else _GUESS_MARGIN
    guards = [guards_of(term, values, margin) for term in terms]
    y = task.all_rows.base_y
    if source == "form" and rows.predicted.min() < 0:  # The user's own form stays as it fits.
        return Holds(guards, columns, free)
    goes_far = is_law or any(map(any, free.values()))
    (low, high), least = _bounds(y, goes_far, is_exact or is_precise), float(y.min())
    if not is_law:  # A trend stays within this, and an exponential that was a guess would not.
        limit = 2 * _REACH * float(np.ptp(y))
        low, high = max(low, least - limit), min(high, float(y.max()) + limit)
    if least <= 0:
        return Holds(guards, columns, free, (low, high))
    if not is_law and source != "law" and rows.predicted.min() < least / 2:
        return Holds(guards, columns, free, (0.0, high), rows.fitted_tail(least))
    # A law may come down to 0 smoothly, so only what is below that is replaced.
    is_monotone = task.constraints is not None and bool(task.constraints.directions)
    tail = Tail(least / 5 * is_monotone, least / 5) if goes_far else None
    return Holds(guards, columns, free, (low, high), tail)


def _is_settled(curve: Curve) -> bool:
    """Tell a law from a regression on logs, whose many exponents may make up for each other."""
    if curve.source != "law":
        return curve.source == "form"
    fit, n_columns = curve.estimate.fit, len(columns_of(curve.form.formula))
    return n_columns <= _LAW_TERMS and fit.squares < _CLOSE * fit.sample.total


def _bounds(y: Array, goes_far: bool, is_precise: bool) -> tuple[float, float]:
    """Keep a sign and a share. Where every column is held, also stay near the target's range."""
    (low, high), least, largest = prediction_range(y), float(y.min()), float(y.max())
    if not goes_far:
        return max(low, least / 2) if least > 0 else low, high
    is_share = least >= 0 and (largest <= 1 or high == 100) and not is_precise
    high = max(high, 1.0) if is_share else 0.0 if largest <= 0 and not is_precise else math.inf
    return 0.0 if least >= 0 else -math.inf, high


def _open_ended(terms: Sequence[Expr], task: Task) -> list[Expr]:
    nodes = variables(task.pset)
    read = (nodes[at] for at in sorted({at for term in terms for at in term.columns}))
    columns = [variable(x.index, x.column) for x in read if x.column.kind in _OPEN_ENDED]
    return [one for one in columns if one not in task.periods]


class _Evidence:
    """Some training rows, as the least-squares problem that the loss is near a model."""

    def __init__(self, terms: Sequence[Expr], task: Task, predict: Any) -> None:
        chosen = np.random.default_rng(task.seed).permutation(len(task.sample))[:_MOST_ROWS]
        rows, self.terms = task.sample[chosen], terms
        self.table = np.ascontiguousarray(rows.X.T)
        self.outputs = np.array([compute(term, self.table) + np.zeros(len(rows)) for term in terms])
        self.predicted, self.rows = np.ravel(predict(self.outputs.T)), rows
        likelihood = Likelihood.under(rows.loss, rows.y, rows.weights, rows.offset)
        scores = scores_for(likelihood.loss, self.predicted, rows.y)
        scores = (scores - likelihood.origin) / likelihood.scale
        self.left = likelihood.total(scores) / likelihood.null_loss
        weights = likelihood.curvature(scores)[0].clip(min=1e-12)
        self.roots, self.y = np.sqrt(weights), scores[0] + likelihood.residual(scores)[0] / weights
        self.mean = self.outputs.mean(axis=1, keepdims=True)
        self.scale = self.outputs.std(axis=1, keepdims=True) + 1e-300

    def fitted_tail(self, least: float) -> Tail:
        """Fit the knee to these rows, between the target's least value and its median."""
        y = self.rows.base_y
        tails = [Tail(knee, knee) for knee in np.geomspace(least, np.median(y), 16).tolist()]
        errors = [np.square(y - tail(self.predicted)) for tail in tails]
        return tails[int(np.argmin(np.average(errors, axis=1, weights=self.rows.weights)))]

    def _design(self, outputs: Array) -> Array:
        return np.vstack([np.ones(outputs.shape[1]), (outputs - self.mean) / self.scale])

    def _coef(self, design: Array, rows: Any) -> Array:
        weighted = design[:, rows] * self.roots[rows]
        gram = weighted @ weighted.T
        gram += 1e-6 * gram[0, 0] * np.eye(len(gram))
        return np.asarray(np.linalg.solve(gram, weighted @ (self.y * self.roots)[rows]))

    def vouch_for(self, column: Expr, side: int) -> bool:
        """Refit without a column's outer rows, and tell whether those favour the bare formula."""
        values = side * self.table[column.index]
        edge = np.quantile(values, 1 - _OUTER, method="lower")
        if (outer := values > edge).sum() < 2:
            return False
        design, table = self._design(self.outputs), self.table[:, outer]
        table[column.index] = side * edge
        reads = np.array([column.index in term.columns for term in self.terms])
        held = self.outputs[:, outer]
        held[reads] = [compute(term, table) for term in self.terms if column.index in term.columns]
        coef = self._coef(design, ~outer)
        bare, kept = (
            np.square((self.y[outer] - coef @ own) * self.roots[outer])
            for own in (design[:, outer], self._design(held))
        )
        gains = kept - bare
        if bare.sum() < kept.sum() / 2 or gains.mean() > 2 * gains.std() / math.sqrt(
            len(gains) - 1
        ):
            return True
        is_line = [term for term in self.terms if column.index in term.columns] == [column]
        if not is_line or gains.sum() <= 0:
            return False
        whole, without = (
            np.square((self.y - self._coef(own, slice(None)) @ own) * self.roots).sum()
            for own in (design, design[np.r_[True, ~reads]])
        )
        return bool(without > _TREND * whole)
