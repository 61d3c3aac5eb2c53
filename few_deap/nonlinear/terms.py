"""Take a form apart into summands and factors, and put it together again."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from ..gp.expr import Expr, call, number
from ..gp.interpreter import compute
from ..gp.simplify import chain, count_digits, rounded
from .form import Form, columns_of, constants_of, difference, has_constants

ONE, ZERO = number(1.0), number(0.0)
#: A smaller coefficient stays in its feature, whose outputs could otherwise pass their limit.
_LEAST_COEFFICIENT = 1e-50
Summand = tuple[float, Expr]


class Fraction(NamedTuple):
    """The factors above and below the line."""

    above: tuple[Expr, ...] = ()
    below: tuple[Expr, ...] = ()

    @classmethod
    def of(cls, term: Expr) -> "Fraction":
        """Read a product."""
        if term.name not in ("mul", "div"):
            return cls(() if term is ONE else (term,))
        first, second = map(cls.of, term.args)
        return first.times(second if term.name == "mul" else cls(second.below, second.above))

    def times(self, other: "Fraction") -> "Fraction":
        """Multiply."""
        return Fraction(self.above + other.above, self.below + other.below)

    def keeping(self, wanted: Any) -> "Fraction":
        """Give the factors that pass a test."""
        return Fraction(*(tuple(filter(wanted, side)) for side in self))

    @property
    def formula(self) -> Expr:
        """The product, with one line."""
        top = chain("mul", list(self.above) or [ONE])
        return top / chain("mul", list(self.below)) if self.below else top


def summands(formula: Expr, sign: float = 1.0) -> list[Summand]:
    """List the parts of a sum, each with its sign."""
    if formula.name not in ("add", "sub"):
        return [] if formula is ZERO else [(sign, formula)]
    first, second = formula.args
    return [*summands(first, sign), *summands(second, sign if formula.name == "add" else -sign)]


def summed(parts: Iterable[Summand]) -> Expr:
    """Add up parts."""
    total = ZERO
    for sign, part in parts:
        if total is ZERO:
            total = part if sign > 0 else -part
        else:
            total = call("add" if sign > 0 else "sub", total, part)
    return total


def tidied(expr: Expr, *, to_print: bool = False) -> Expr:
    """Work out arithmetic on numbers, and drop what changes nothing. The spelling stays.

    A formula ``to_print`` keeps arithmetic such as ``log(2)``, whose result has more digits.
    """
    if not expr.args:
        return expr
    expr = call(expr.operator, *(tidied(part, to_print=to_print) for part in expr.args))
    name, first, last = expr.name, expr.args[0], expr.args[-1]
    if not expr.columns and expr.type is float:
        value = _worked_out(expr)
        digits = (count_digits(float(part.value or 0)) for _, part in expr.parts())
        if not to_print or count_digits(value) <= max(digits):
            return number(value)
    if name in ("add", "sub"):
        if ZERO in expr.args:
            return first if last is ZERO else last if name == "add" else _negated(last)
        if name == "add" and first.value is not None and first.value < 0 and not last.args:
            return last - number(-first.value)
        if _leads_with_minus(last):
            return call("sub" if name == "add" else "add", first, _negated(last))
    if name in ("mul", "div"):
        if first is ZERO or (last is ZERO and name == "mul"):
            return ZERO
        if last is ONE or (first is ONE and name == "mul"):
            return first if last is ONE else last
        above, below = map(Counter, Fraction.of(expr))
        if above & below and not to_print:
            return Fraction((*(above - below).elements(),), (*(below - above).elements(),)).formula
        if last.value == -1:
            return _negated(first)
        if name == "mul" and last.name in ("mul", "div") and first.value != -1:
            return Fraction.of(expr).formula  # One line, and no brackets.
        if name == "mul" and first.value == -1 and _leading_number(last) is not None:
            return _negated(last)
    if name == "square" and first.name == "div" and (first.args[1].value or 0) < 0:
        return (first.args[0] / _negated(first.args[1])) ** 2
    if name == "pow" and last.value in _POWERS:
        return _POWERS[last.value](first)
    return expr


def _worked_out(expr: Expr) -> float:
    first, last = expr.args[0].value, expr.args[-1].value
    if expr.name in ("add", "sub") and type(first) is type(last) is float:
        return difference(first, last if expr.name == "sub" else -last)
    return rounded(float(compute(expr, ())), 15)


_POWERS: dict[float, Callable[[Expr], Expr]] = {
    0.0: lambda base: ONE,
    1.0: lambda base: base,
    2.0: lambda base: base**2,
    3.0: lambda base: base**3,
    0.5: lambda base: call("sqrt", base),
    -1.0: lambda base: 1.0 / base,
    -2.0: lambda base: 1.0 / base**2,
    -0.5: lambda base: 1.0 / call("sqrt", base),
}


def _leading_number(expr: Expr) -> Any:
    return _leading_number(expr.args[0]) if expr.name in ("mul", "div") else expr.value


def _leads_with_minus(expr: Expr) -> bool:
    return (_leading_number(expr) or 0) < 0


def _negated(expr: Expr) -> Expr:
    if expr.value is not None:
        return number(-expr.value)
    if _leading_number(expr) is None:
        return -expr
    return tidied(call(expr.operator, _negated(expr.args[0]), expr.args[1]), to_print=True)


@lru_cache(maxsize=2**12)
def split_coefficient(term: Expr) -> tuple[Expr, Expr]:
    """Give a product's factors that read no column, and the rest of it."""
    whole = Fraction.of(term)
    scale = whole.keeping(lambda factor: not columns_of(factor))
    return scale.formula, whole.keeping(columns_of).formula if any(scale) else term


def has_own_coefficients(formula: Expr) -> bool:
    """Tell whether a named constant multiplies each summand."""
    return all(has_constants(split_coefficient(part)[0]) for _, part in summands(formula))


def linear_terms(form: Form) -> tuple[float, dict[Expr, float]]:
    """Write a form as an intercept, and features with their coefficients."""
    terms: dict[Expr, float] = {ONE: 0.0}
    for sign, part in summands(form.formula):
        scale, rest = split_coefficient(part)
        for feature, coef in _by_level(scale, tidied(form.filled(rest)), form):
            terms[feature] = terms.get(feature, 0.0) + sign * coef
    return terms.pop(ONE), terms


def _by_level(scale: Expr, feature: Expr, form: Form) -> Sequence[tuple[Expr, float]]:
    """Give a term for each level by which its coefficient differs."""
    groupings = {form.levels[leaf] for leaf in constants_of(scale) if leaf in form.levels}
    values = []
    for code in range(min((len(levels.labels) for levels in groupings), default=1)):
        leaves = constants_of(scale)
        own = {leaf: form.values[leaf][[code * (leaf in form.levels)]] for leaf in leaves}
        values.append(float(compute(Form(scale, own).filled(scale), ())))
    if len(groupings) > 1 or any(0 < abs(value) < _LEAST_COEFFICIENT for value in values):
        return [(tidied(form.filled(scale) * feature), 1.0)]
    steps = [
        (Fraction.of(feature).times(Fraction((test,))).formula, value - values[0])
        for levels in groupings
        for value, test in levels.others(values)
    ]
    return [(feature, values[0]), *steps]


def divisors(formula: Expr) -> list[Expr]:
    """List the parts at whose zeros a formula may have a pole."""
    found: list[Expr] = []
    for _, part in formula.parts():
        if part.name == "div":
            found += Fraction.of(part.args[1]).above
        elif part.name == "pow" and (part.args[1].value or 0) < 0:
            found.append(part.args[0])
    bases = (part.args[0] if part.name in ("square", "cube", "abs") else part for part in found)
    return [part for part in bases if columns_of(part)]


def has_pole(fit: Any) -> bool:
    """Tell whether a fitted form divides by something that changes sign among its rows."""
    values = map(fit.program.value, divisors(fit.form.formula))
    return any(np.min(own) < 0 < np.max(own) for own in values)
