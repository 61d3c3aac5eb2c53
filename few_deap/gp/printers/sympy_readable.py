"""SymPy expressions for reading and algebra. Names become symbols, and are never parsed."""

import operator
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import sympy
from sympy.logic.boolalg import Boolean, BooleanAtom

from ..interpreter import terminal_value
from ..nodes import ACCESSORS, Column, Variable
from ..operators import Total
from ..trees import Node, Tree
from .latex import escaped
from .sympy_exact import OnFloats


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


_OPERATORS: dict[str, Callable[..., Any]] = {
    **{"add": operator.add, "sub": operator.sub, "mul": operator.mul},
    **{"sin": sympy.sin, "cos": sympy.cos, "exp": sympy.exp, "log": sympy.log, "sqrt": sympy.sqrt},
    **{"and_": sympy.And, "or_": sympy.Or, "xor": sympy.Xor, "not_": sympy.Not},
    **{"eq": sympy.Eq, "gt": sympy.Gt, "ge": sympy.Ge, "lt": sympy.Lt, "le": sympy.Le},
    "div": lambda a, b: sympy.S.One if b == 0 else a / b,
    "square": lambda a: a**2,
    "cube": lambda a: a**3,
    "nonzero": lambda a: sympy.Ne(a, 0),
    "to_float": lambda a: a if isinstance(a, sympy.Expr) else indicator(a),
}


def expression(tree: Tree, context: Mapping[str, Any]) -> Any:
    """Build a tree's expression."""
    if tree[0].arity and tree[0].name == "to_float":
        tree = tree[1:]
    plain = _build(tree, context, signless=False)
    if not any(node.arity and node.name in ("log", "sqrt") for node in tree):
        return plain
    # SymPy turns sqrt(a)**2 into a. Where it loses a protection so, the Abs must be shown.
    signless = _build(tree, context, signless=True)
    return plain if _protected(plain) == signless else signless


def _magnitude(value: Any) -> Any:
    return sympy.Abs(value, evaluate=False)


def _protected(value: Any) -> Any:
    """Spell out what a reader takes ``log`` and ``sqrt`` to mean."""
    if not value.args:
        return value
    first, *others = map(_protected, value.args)
    is_root = value.is_Pow and not value.exp.is_Integer
    return value.func(_magnitude(first) if is_root or value.func is sympy.log else first, *others)


def _build(tree: Tree, context: Mapping[str, Any], *, signless: bool) -> Any:
    stack: list[Any] = []
    for node in reversed(tree):
        if isinstance(node, Variable):
            stack.append(_column(node.column))
        elif node.arity:
            arguments = [stack.pop() for _ in range(node.arity)]
            stack.append(_apply(node, context[node.name], arguments, signless))
        else:
            stack.append(_constant(terminal_value(node, context), node.ret))
    return stack.pop()


def _apply(node: Node, function: Any, arguments: list[Any], signless: bool) -> Any:
    if all(one.is_Number or isinstance(one, BooleanAtom) for one in arguments):
        values = [float(one) if one.is_Number else bool(one) for one in arguments]
        computed = OnFloats(node.name, function, tuple(node.args), node.ret)(*values)
        return _constant(computed, node.ret)
    if not isinstance(function, Total):
        return sympy.Function(node.name)(*map(_OPERATORS["to_float"], arguments))
    if node.name in ("and_", "or_", "xor", "not_"):
        arguments = [one if isinstance(one, Boolean) else sympy.Ne(one, 0) for one in arguments]
    if signless and node.name in ("log", "sqrt"):
        arguments = [_magnitude(arguments[0])]
    return _OPERATORS[node.name](*arguments)


def _constant(value: Any, kind: type) -> Any:
    if kind is bool:
        return sympy.true if value else sympy.false
    value = float(value)
    return sympy.Integer(value) if value.is_integer() and abs(value) < 1e15 else sympy.Float(value)


def _column(column: Column) -> Any:
    symbol = sympy.Symbol(column.name)
    if column.level is not None:
        return sympy.Eq(symbol, Level(column.level))
    return sympy.Function(column.kind)(symbol) if column.kind in ACCESSORS else symbol
