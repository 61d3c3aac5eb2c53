"""SymPy expressions that compute what the interpreter computes.

Each step is wrapped in a function, because SymPy would otherwise regroup sums and products, and
rounding decides comparisons and zero divisors. Truth values are the numbers 0 and 1.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np
import sympy

from ..expr import Expr
from ..formula import arguments, members
from ..interpreter import apply
from ..operators import EVERY_BUILTIN, LARGEST, BuiltIn, Operator
from .infix import column_text


class Names(SimpleNamespace):
    """What an operator's notation builds with: some names of ours, and all of SymPy's."""

    def __getattr__(self, name: str) -> Any:
        return getattr(sympy, name)


def number(value: Any) -> Any:
    """Make a number with enough digits to survive being printed as code."""
    return sympy.Float(float(value), 17)


class Computed(sympy.Function):  # type: ignore[misc]
    """A function that NumPy computes: ``lambdify`` finds ``_imp_``, and ``subs`` uses `eval`."""

    @classmethod
    def eval(cls, *arguments: Any) -> Any:
        """Compute the value, once every argument is a number."""
        if all(argument.is_number for argument in arguments):
            return number(cls._imp_(*map(float, arguments)))
        return None

    def _eval_rewrite_as_Piecewise(self, *arguments: Any, **hints: Any) -> Any:
        return self.plain_form and self.plain_form(*arguments)


def on_floats(operator: Operator, *values: Any) -> Any:
    """Apply an operator as the interpreter does, to anything that holds numbers."""
    return np.asarray(apply(operator, [np.asarray(value, np.float64) for value in values]))


def _function(name: str, implementation: Callable[..., Any], plain_form: Any = None) -> Any:
    parts = {
        "_imp_": staticmethod(implementation),
        "plain_form": plain_form and staticmethod(plain_form),
    }
    return type(name, (Computed,), {**parts, "__module__": __name__})


def _held(value: Any, lower: Any, upper: Any) -> Any:
    return sympy.Min(sympy.Max(value, lower), upper)


def _finite(value: Any) -> Any:
    return _held(value, number(-LARGEST), number(LARGEST))


def _plain_form(operator: BuiltIn, *values: Any) -> Any:
    form = (operator.notation.piecewise or operator.notation.readable)(_NAMES, *values)
    return sympy.Piecewise((1, form), (0, True)) if operator.output is bool else form


saturated = _function("saturated", lambda value: np.clip(value, -LARGEST, LARGEST), _finite)
bounded = _function("bounded", np.clip, _held)
_CALLS = {
    name: _function(name, partial(on_floats, one), partial(_plain_form, one))
    for one in EVERY_BUILTIN.values()
    if isinstance(name := one.notation.exact, str)
}
globals().update(_CALLS)  # Pickle finds a class by its name.
_NAMES = Names(saturated=saturated, finite=_finite, magnitude=abs, **_CALLS)


def _built_in(operator: BuiltIn, *values: Any) -> Any:
    exact = operator.notation.exact or operator.notation.readable
    return _CALLS[exact](*values) if isinstance(exact, str) else exact(_NAMES, *values)


def _symbol(leaf: Expr) -> Any:
    column = leaf.column
    symbol = sympy.Symbol(column.name if column.kind in ("number", "flag") else column_text(column))
    return symbol if leaf.type is float else _built_in(EVERY_BUILTIN["nonzero"], symbol)


def expression(expr: Expr, leaf: Callable[[Expr], Any] = _symbol) -> Any:
    """Build a formula's expression, with what ``leaf`` gives for each column."""

    def build(part: Expr) -> Any:
        if not part.args:
            return number(part.value) if part.index is None else leaf(part)
        if part.category is not None:
            return _NAMES.is_greater(sympy.Add(*map(leaf, members(part))), 0)
        values = [build(one) for one in arguments(part)]
        if all(value.is_number for value in values):
            return number(on_floats(part.operator, *map(float, values)))
        if isinstance(part.operator, BuiltIn):
            return _built_in(part.operator, *values)
        # The prefix keeps SymPy's printers from taking it for one of their own.
        return _function(f"user_{part.operator.name}", _OwnFunction(part.operator))(*values)

    return build(expr)


@dataclass(frozen=True)
class _OwnFunction:
    """A user's operator. ``lambdify`` needs the implementations of one name to be equal."""

    operator: Operator

    def __call__(self, *values: Any) -> Any:
        return on_floats(self.operator, *values)

    def __hash__(self) -> int:
        return hash(self.operator.name)


def unshadowed(value: Any) -> Any:
    """Rename each function that has a column's name, which ``lambdify`` would take for it."""
    taken = {symbol.name for symbol in value.free_symbols}
    for function in {one.func for one in value.atoms(sympy.Function) if one.func.__name__ in taken}:
        name = function.__name__
        while name in taken:
            name += "_"
        if hasattr(function, "_imp_"):
            twin = type(name, (function,), {"__module__": __name__})
        else:
            twin = _function(name, getattr(np, function.__name__), function)
        value = value.replace(function, twin)
    return value
