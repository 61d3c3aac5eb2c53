"""The rows that a form is fitted to."""

import math
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from ..gp.expr import Expr
from ..gp.interpreter import apply_bare
from ..gp.operators import Array
from ..linear.rounding import roundest
from .form import Levels

NOISES = ("additive", "proportional")
#: A column is far from 0 if so many of its ranges lie between.
_FAR = 5


@dataclass(frozen=True, eq=False)
class Columns:
    """Columns by position. Nothing is protected: a formula is NaN or infinite off its domain."""

    table: Any
    n_rows: int
    _known: dict[Any, Any] = field(default_factory=dict, repr=False)

    def values(self, expr: Expr) -> Any:
        """Compute a formula that has no named constants."""
        if expr not in self._known:
            self._known[expr] = self._computed(expr)
        return self._known[expr]

    def _computed(self, expr: Expr) -> Any:
        """Keep none of the parts, which may each be as long as the whole table."""
        if expr.args:
            return apply_bare(expr.operator, [self._computed(part) for part in expr.args])
        if expr.index is None:
            return np.float64(expr.value)
        value = np.ascontiguousarray(self.table[expr.index])
        return (value != 0).astype(np.float64) if expr.type is bool else value

    def origin(self, at: int) -> float:
        """Give a round number just below a column that lies far from 0, as years do, or else 0."""
        if at not in self._known:
            low, high = float(self.table[at].min()), float(self.table[at].max())
            is_far = max(low, -high) > _FAR * (high - low) > 0
            below, above = low - (high - low) / 10, math.nextafter(low, math.inf)
            self._known[at] = roundest(below, above) if is_far else 0.0
        return self._known[at]  # type: ignore[no-any-return]

    def from_origin(self, column: Expr) -> Expr:
        """Write a column as its distance from that origin, for a rate or a frequency."""
        origin = self.origin(*column.columns)
        return column if not origin else column - origin if origin > 0 else column + -origin

    def codes(self, levels: Levels) -> Array:
        """Give the position of each row's level."""
        if levels not in self._known:
            codes = np.zeros(self.n_rows, dtype=np.intp)
            for code, test in enumerate(levels.tests, 1):
                codes[self._computed(test) != 0] = code
            self._known[levels] = codes
        return self._known[levels]  # type: ignore[no-any-return]


@dataclass(frozen=True, eq=False)
class Sample:
    """A least-squares problem. Under proportional noise, it is between the logarithms."""

    columns: Columns
    y: Array
    weights: Array
    proportional: bool = False
    #: Rows of one group may share an error. Fits ignore that, and costs allow for it.
    groups: Array | None = None

    @classmethod
    def of(
        cls,
        X: Array,
        y: Array,
        weights: Array | None,
        noise: str = "additive",
        groups: Array | None = None,
    ) -> "Sample":
        """Wrap a table with a row for each target."""
        weights = np.ones(len(y)) if weights is None else weights / weights.mean()
        columns, y = Columns(X.T, len(y)), np.asarray(y, np.float64)
        return cls(columns, y, weights, noise != "additive", groups)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Any) -> "Sample":
        y = self.y[rows]
        columns = Columns(self.columns.table[:, rows], len(y))
        groups = None if self.groups is None else self.groups[rows]
        return Sample(columns, y, self.weights[rows], self.proportional, groups)

    @property
    def noise(self) -> str:
        """The noise, by its name."""
        return NOISES[self.proportional]

    @cached_property
    def other_noise(self) -> "Sample":
        """The same rows under the other kind of noise."""
        twin = replace(self, proportional=not self.proportional)
        vars(twin)["other_noise"] = self
        return twin

    @cached_property
    def roots(self) -> Array:
        """The square roots of the weights."""
        return np.asarray(np.sqrt(self.weights))

    @cached_property
    def target(self) -> Array:
        """The target, on the scale where its errors are alike."""
        return np.log(self.y) if self.proportional else self.y

    @cached_property
    def total(self) -> float:
        """The sum of squares that a constant leaves."""
        centred = self.target - np.average(self.target, weights=self.weights)
        return float(np.square(centred) @ self.weights) or 1e-300

    def residual(self, fitted: Array) -> Array:
        """Give the weighted errors of some predictions."""
        errors = self.target - (np.log(fitted) if self.proportional else fitted)
        return np.asarray(errors * self.roots)

    def slopes(self, fitted: Array) -> Array:
        """Give how fast each weighted error falls as its prediction rises."""
        return self.roots / fitted if self.proportional else self.roots
