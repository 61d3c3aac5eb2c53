"""What the user demands of every model."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..gp.expr import Expr, call
from ..gp.formula import is_compound
from ..gp.interpreter import compute
from ..gp.monotony import trend
from ..gp.operators import Array
from ..gp.simplify import rounded, summands

#: For each kind of encoded column, how it may move when its source rises.
_MOVES = dict.fromkeys(("number", "flag", "at_least", "days", "year"), frozenset([1]))
_MOVES["missing"] = frozenset()


@dataclass(frozen=True, eq=False)
class Constraints:
    """Terms that a model must have, and limits on the others. Columns go by their source's name."""

    #: Every encoded column, and its least and greatest training value.
    columns: Sequence[Expr]
    lows: Array
    highs: Array
    included_columns: frozenset[str]
    included_formulas: tuple[Expr, ...]
    adjusted: frozenset[str]
    #: 1 where the prediction must not fall as the column rises, and -1 where it must not rise.
    directions: Mapping[str, int]
    #: A term may read at most so many columns, which must all lie in one of the groups.
    most_columns: int | None
    groups: Sequence[frozenset[str]] | None
    periods: Mapping[Expr, float]
    #: A few rows, with a row for each column, on which a user's operator shows its periods.
    probe: Array

    @cached_property
    def plain_columns(self) -> list[Expr]:
        """The raw columns that a model may have. A monotone category enters by its steps."""
        barred = {one for one in self.periods if one.column.name not in self._required_names}
        return [
            one
            for one in self.columns
            if one not in barred
            and (
                self.sign(one) is not None
                if one.column.name in self.directions
                else not one.column.is_derived
            )
        ]

    @property
    def _required_names(self) -> frozenset[str]:
        return self.included_columns | self.adjusted

    @cached_property
    def required(self) -> list[Expr]:
        """The terms that stay in every model. One level of a category may be implied."""
        names = self._required_names
        whole = [one for one in self.plain_columns if one.column.name in names] if names else []
        return list(dict.fromkeys([*whole, *self.included_formulas]))

    def sources(self, expr: Expr) -> set[str]:
        """Name the columns that a formula reads."""
        return {self.columns[at].column.name for at in expr.columns}

    def sign(self, expr: Expr) -> int | None:
        """Give the sign that a term's coefficient needs: 0 for any, and None if none will do."""
        signs: set[int] = set()
        for name in self.sources(expr) & self.directions.keys():
            rising = {
                at: _MOVES.get(column.kind, frozenset([1, -1]))
                for at in expr.columns
                if (column := self.columns[at].column).name == name
            }
            moves = trend(expr, self.lows, self.highs, rising).moves
            signs |= {move * self.directions[name] for move in moves}
        return None if len(signs) > 1 else sum(signs)

    def broken_by(self, expr: Expr) -> str | None:
        """Name an option that a term breaks."""
        sources = self.sources(expr)
        if sources & self.adjusted and expr.args:
            return "adjust_for"
        apart = self.groups is not None and not any(sources <= group for group in self.groups)
        if apart or len(sources) > (self.most_columns or len(sources)):
            return "interaction_cst"
        return "monotonic_cst" if self.sign(expr) is None else None

    def respects_periods(self, expr: Expr) -> bool:
        """Tell whether a formula stays the same when a period is added to a column."""
        if not expr.args or not self.periods or is_compound(expr):
            return expr not in self.periods
        if expr.name in ("sin", "cos"):
            return all(
                abs(math.remainder(scale * self.periods[part] / math.tau, 1)) < 1e-9
                if part in self.periods
                else self.respects_periods(part)
                for part, scale in summands(expr.args[0]).items()
            )
        if all(map(self.respects_periods, expr.args)):
            return True
        if expr.name != "own":
            return False
        values = compute(expr, self.probe)
        for column, period in self.periods.items():
            moved = self.probe.copy()
            moved[column.index] += period
            if not np.allclose(compute(expr, moved), values, 1e-6, 0) or not np.ptp(values):
                return False
        return True

    @cached_property
    def first_waves(self) -> list[Expr]:
        """What stands for the periodic columns among the raw ones."""
        return [wave for one in self.periods for wave in self.waves(one, 1)]

    def waves(self, column: Expr, count: int) -> list[Expr]:
        """List the sines and cosines of a periodic column's first harmonics."""
        rates = [rounded(math.tau * (1 + at) / self.periods[column]) for at in range(count)]
        phases = [column if rate == 1 else rate * column for rate in rates]
        return [call(name, phase) for phase in phases for name in ("sin", "cos")]
