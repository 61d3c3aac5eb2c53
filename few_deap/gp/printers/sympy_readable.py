"""SymPy expressions for reading and algebra. Names become symbols, and are never parsed."""

from typing import Any

import numpy as np
import sympy
from sympy.logic.boolalg import Boolean, BooleanAtom

from ..expr import Expr
from ..formula import arguments, is_compound, members
from ..nodes import ACCESSORS, Column
from ..operators import BuiltIn, Operator
from .latex_escape import escaped
from .sympy_exact import Names, on_floats


class Level(sympy.AtomicExpr):  # type: ignore[misc]
    """A category's text. It prints as a string, also in the code that ``lambdify`` runs."""

    is_commutative = True
    is_number = False
    text: str

    def __new__(cls, text: str) -> Any:
        """Make the atom."""
        atom = super().__new__(cls)
        atom.text = text
        return atom

    def __getnewargs__(self) -> tuple[str]:
        return (self.text,)

    def _hashable_content(self) -> tuple[str]:
        return (self.text,)

    def _sympystr(self, printer: Any) -> str:
        return repr(self.text)

    _pythoncode = _lambdacode = _numpycode = _mpmathcode = _sympystr

    def _sympyrepr(self, printer: Any) -> str:
        return f"Level({self.text!r})"

    def _latex(self, printer: Any) -> str:
        return rf"\mathtt{{{escaped(self.text)}}}"


class indicator(sympy.Function):  # type: ignore[misc]
    """1 where a condition holds, and 0 elsewhere. Nested ``Piecewise`` grow exponentially."""

    @staticmethod
    def _imp_(condition: Any) -> Any:
        return np.asarray(condition, dtype=np.float64)

    @classmethod
    def eval(cls, condition: Any) -> Any:
        """Give the number, once the condition is decided."""
        return sympy.Integer(bool(condition)) if isinstance(condition, BooleanAtom) else None

    def _eval_is_commutative(self) -> bool:
        return True

    def _eval_evalf(self, precision: int) -> None:
        return None

    def _eval_rewrite_as_Piecewise(self, condition: Any, **hints: Any) -> Any:
        return sympy.Piecewise((1, condition), (0, True))


def expression(expr: Expr) -> Any:
    """Build a formula's expression."""
    protected = []

    def as_it_is(value: Any) -> Any:
        protected.append(value)
        return value

    plain = _build(expr, Names(magnitude=as_it_is))
    if not protected:
        return plain
    # SymPy turns sqrt(a)**2 into a. Where it loses a protection so, the Abs must be shown.
    signless = _build(expr, Names(magnitude=_magnitude))
    return plain if _protected(plain) == signless else signless


def _magnitude(value: Any) -> Any:
    if value.is_Number:
        return abs(value)
    size, rest = value.as_coeff_Mul()  # SymPy takes a number out of a root, and loses nothing.
    return abs(size) * sympy.Abs(rest if size > 0 else -rest, evaluate=False)


def _protected(value: Any) -> Any:
    """Spell out what a reader takes ``log`` and a root to mean."""
    if not value.args:
        return value
    first, *others = map(_protected, value.args)
    if value.func is sympy.Abs:
        return _magnitude(first)
    is_root = value.is_Pow and value.exp.is_Number and not value.exp.is_Integer
    return value.func(_magnitude(first) if is_root or value.func is sympy.log else first, *others)


def _build(expr: Expr, names: Names) -> Any:
    if not expr.args:
        return _constant(expr.value, expr.type) if expr.index is None else _column(expr.column)
    if expr.category is not None:
        return sympy.Or(*[_column(member.column) for member in members(expr)])
    if is_compound(expr):
        operands = map(sympy.Symbol, expr.operator.operands)
        return sympy.Function(expr.operator.function.__name__)(*operands)
    return _apply(expr.operator, [_build(part, names) for part in arguments(expr)], names)


def _apply(operator: Operator, values: list[Any], names: Names) -> Any:
    if all(one.is_Number or isinstance(one, BooleanAtom) for one in values):
        numbers = [float(one) if one.is_Number else bool(one) for one in values]
        return _constant(on_floats(operator, *numbers), operator.output)
    if not isinstance(operator, BuiltIn):
        return sympy.Function(operator.name)(*map(_as_number, values))
    convert = _as_condition if operator.inputs[0] is bool else _as_number
    return operator.notation.readable(names, *map(convert, values))


def _as_number(value: Any) -> Any:
    return value if isinstance(value, sympy.Expr) else indicator(value)


def _as_condition(value: Any) -> Any:
    return value if isinstance(value, Boolean) else sympy.Ne(value, 0)


def _constant(value: Any, kind: type) -> Any:
    if kind is bool:
        return sympy.true if value else sympy.false
    value = float(value)
    return sympy.Integer(value) if value.is_integer() and abs(value) < 1e15 else sympy.Float(value)


def _column(column: Column) -> Any:
    symbol = sympy.Symbol(column.name)
    if column.kind == "at_least":  # A relation would compare the levels by their spelling.
        return sympy.Function(column.kind)(symbol, Level(str(column.level)))
    if column.level is not None:
        return sympy.Eq(symbol, Level(column.level))
    return sympy.Function(column.kind)(symbol) if column.kind in ACCESSORS else symbol
