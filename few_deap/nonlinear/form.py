"""A formula with constants that are still to be fitted."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from decimal import Decimal
from functools import cached_property, lru_cache
from itertools import count

import numpy as np

from ..gp.expr import Expr, call, number, variable
from ..gp.nodes import Column
from ..gp.operators import Array
from ..gp.simplify import chain

#: What a constant's leaf has in the place of a column's position.
_NO_COLUMN = -1
#: A longer sum is a sum of sums, so that it keeps within the parser's limit on nesting.
_LONGEST_CHAIN = 32


def constant(name: str) -> Expr:
    """Make the leaf of a named constant."""
    return variable(_NO_COLUMN, Column(name))


def difference(first: float, second: float) -> float:
    """Subtract as on paper, so that digits which cancel leave no rounding error behind."""
    return float(Decimal(str(first)) - Decimal(str(second)))


def is_constant(expr: Expr) -> bool:
    """Tell whether a formula is the leaf of a named constant."""
    return bool(expr.index == _NO_COLUMN)


def has_constants(expr: Expr) -> bool:
    """Tell whether a formula holds a named constant."""
    return _NO_COLUMN in expr.columns


@lru_cache(maxsize=2**12)
def columns_of(expr: Expr) -> frozenset[int]:
    """Give the positions of the table's columns that a formula reads."""
    return frozenset(expr.columns) - {_NO_COLUMN}


@lru_cache(maxsize=2**12)
def constants_of(expr: Expr) -> tuple[Expr, ...]:
    """List a formula's named constants, in their order of appearance."""
    if is_constant(expr):
        return (expr,)
    inner = (leaf for part in expr.args if has_constants(part) for leaf in constants_of(part))
    return tuple(dict.fromkeys(inner))


def substituted(expr: Expr, leaves: Mapping[Expr, Expr]) -> Expr:
    """Put other formulas in the places of some named constants."""
    if not expr.args or not has_constants(expr):
        return leaves.get(expr, expr)
    return call(expr.operator, *(substituted(part, leaves) for part in expr.args))


@lru_cache(maxsize=2**12)
def anonymous(expr: Expr) -> Expr:
    """Give what formulas share that differ only in the names of their constants."""
    return substituted(expr, dict.fromkeys(constants_of(expr), constant("")))


@dataclass(frozen=True)
class Levels:
    """The levels of a column, by which a constant may differ."""

    column: str
    labels: tuple[str, ...]
    #: A test for each level but the first. That one also stands in for a level that is new.
    tests: tuple[Expr, ...]

    def spelled(self, values: Sequence[float]) -> Expr:
        """Write a value for each level as the first, plus each other's difference from it."""
        steps = [(difference(value, values[0]), test) for value, test in self.others(values)]
        parts = []
        for start in range(0, len(steps), _LONGEST_CHAIN):
            total = number(0.0 if start else values[0])
            for step, test in steps[start : start + _LONGEST_CHAIN]:
                total = call("add" if step >= 0 else "sub", total, abs(step) * test)
            parts.append(total)
        return chain("add", parts)

    def others(self, values: Sequence[float]) -> Iterator[tuple[float, Expr]]:
        """Pair the values of all levels but the first with their tests."""
        return zip(values[1:], self.tests, strict=True)


@dataclass(frozen=True, eq=False)
class Form:
    """A formula, and the present values of its named constants."""

    formula: Expr
    #: One number for each constant, or one for each of its levels. NaN where none is known yet.
    values: Mapping[Expr, Array]
    levels: Mapping[Expr, Levels] = field(default_factory=dict)

    @property
    def constants(self) -> tuple[Expr, ...]:
        """The named constants, in their order of appearance."""
        return constants_of(self.formula)

    @cached_property
    def spans(self) -> dict[Expr, slice]:
        """Where each constant lies in :attr:`vector`."""
        spans, start = {}, 0
        for leaf in self.constants:
            spans[leaf] = slice(start, start := start + len(self.values[leaf]))
        return spans

    @cached_property
    def vector(self) -> Array:
        """All values in one array."""
        return np.concatenate([np.empty(0), *(self.values[leaf] for leaf in self.constants)])

    def at(self, vector: Array) -> "Form":
        """Take other values."""
        return replace(self, values={leaf: vector[span] for leaf, span in self.spans.items()})

    def edited(self, formula: Expr, new: Mapping[Expr, float] | None = None) -> "Form":
        """Take another formula, with starting values for the constants that are new or move."""
        known = {**self.values, **{leaf: np.array([start]) for leaf, start in (new or {}).items()}}
        kept = constants_of(formula)
        levels = {leaf: own for leaf, own in self.levels.items() if leaf in kept}
        return Form(formula, {leaf: known[leaf] for leaf in kept}, levels)

    def by_level(self, leaf: Expr, levels: Levels | None) -> "Form":
        """Let a constant differ by level, or with None give it one value again."""
        size = 1 if levels is None else len(levels.labels)
        values = {**self.values, leaf: np.full(size, np.median(self.values[leaf]))}
        others = {other: own for other, own in self.levels.items() if other is not leaf}
        return Form(self.formula, values, others if levels is None else others | {leaf: levels})

    def unused(self) -> Iterator[Expr]:
        """List constants that the formula does not have. A user's never have such names."""
        leaves = (constant(str(position)) for position in count())
        return (leaf for leaf in leaves if leaf not in self.values)

    def filled(self, part: Expr) -> Expr:
        """Write a part of the formula with numbers in the places of its constants."""
        numbers = {}
        for leaf in constants_of(part):
            values = self.values[leaf].tolist()
            levels = self.levels.get(leaf)
            numbers[leaf] = number(values[0]) if levels is None else levels.spelled(values)
        return substituted(part, numbers)

    @property
    def linear(self) -> tuple[Expr, ...]:
        """Constants in which, all together, the formula is linear. They need no start."""
        return _linear_constants(self.formula)


@lru_cache(maxsize=2**12)
def _linear_constants(formula: Expr) -> tuple[Expr, ...]:
    found: list[Expr] = []
    for leaf in constants_of(formula):
        if is_linear_in(formula, {*found, leaf}):
            found.append(leaf)
    return tuple(found)


def is_linear_in(formula: Expr, leaves: set[Expr]) -> bool:
    """Tell whether a formula is linear in some of its constants, all together."""
    return _degree(formula, leaves) == 1


def _degree(expr: Expr, leaves: set[Expr]) -> int:
    """Give a formula's degree in some constants: 0, 1, or more for anything that is not linear."""
    if not expr.args or leaves.isdisjoint(constants_of(expr)):
        return int(expr in leaves)
    degrees = [_degree(part, leaves) for part in expr.args]
    if expr.name in ("add", "sub"):
        return max(degrees)
    return sum(degrees) if expr.name == "mul" or (expr.name == "div" and not degrees[1]) else 2
