"""SymPy expressions that compute what the interpreter computes.

Each step is wrapped in a function, because SymPy would otherwise regroup sums and products, and
rounding decides comparisons and zero divisors. Truth values are the numbers 0 and 1.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import sympy

from ..interpreter import call, terminal_value
from ..nodes import Variable
from ..operators import BUILTIN, LARGEST, Total
from ..trees import Tree
from .text import column_text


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
        form = _PLAIN_FORMS.get(type(self).__name__)
        return form and form(*arguments)


@dataclass(frozen=True)
class OnFloats:
    """An operator that takes and returns floats, whatever its types."""

    name: str
    function: Callable[..., Any]
    inputs: tuple[type, ...]
    output: type

    def __call__(self, *values: Any) -> Any:
        """Apply the operator as the interpreter does."""
        typed: list[Any] = [
            np.asarray(value, kind) for value, kind in zip(values, self.inputs, strict=True)
        ]
        return np.asarray(call(self.name, self.function, self.output, typed), dtype=np.float64)

    def __hash__(self) -> int:
        return hash(self.name)


def _function(name: str, implementation: Callable[..., Any]) -> Any:
    return type(name, (Computed,), {"_imp_": staticmethod(implementation), "__module__": __name__})


def _builtin(name: str, operator_name: str) -> Any:
    one = BUILTIN[operator_name]
    return _function(name, OnFloats(one.name, one.function, tuple(one.inputs), one.output))


def _saturate(value: Any) -> Any:
    return np.clip(value, -LARGEST, LARGEST)


def _bound(value: Any, lower: Any, upper: Any) -> Any:
    return np.clip(value, lower, upper)


saturated = _function("saturated", _saturate)
bounded = _function("bounded", _bound)
protected_div = _builtin("protected_div", "div")
protected_log = _builtin("protected_log", "log")
protected_sqrt = _builtin("protected_sqrt", "sqrt")
is_equal = _builtin("is_equal", "eq")
is_greater = _builtin("is_greater", "gt")
is_at_least = _builtin("is_at_least", "ge")


def _one_if(condition: Any) -> Any:
    return sympy.Piecewise((1, condition), (0, True))


_PLAIN_FORMS: dict[str, Callable[..., Any]] = {
    "saturated": lambda a: sympy.Min(sympy.Max(a, number(-LARGEST)), number(LARGEST)),
    "bounded": lambda a, lower, upper: sympy.Min(sympy.Max(a, lower), upper),
    "protected_div": lambda a, b: sympy.Piecewise(
        (1, sympy.Eq(b, 0)), (_PLAIN_FORMS["saturated"](a / b), True)
    ),
    "protected_log": lambda a: sympy.Piecewise((0, sympy.Eq(a, 0)), (sympy.log(abs(a)), True)),
    "protected_sqrt": lambda a: sympy.sqrt(abs(a)),
    "is_equal": lambda a, b: _one_if(sympy.Eq(a, b)),
    "is_greater": lambda a, b: _one_if(a > b),
    "is_at_least": lambda a, b: _one_if(a >= b),
}
_OPERATORS: dict[str, Callable[..., Any]] = {
    "add": lambda a, b: saturated(a + b),
    "sub": lambda a, b: saturated(a - b),
    "mul": lambda a, b: saturated(a * b),
    "square": lambda a: saturated(a**2),
    "cube": lambda a: saturated(saturated(a**2) * a),
    "exp": lambda a: saturated(sympy.exp(a)),
    **{"sin": sympy.sin, "cos": sympy.cos},
    **{"div": protected_div, "log": protected_log, "sqrt": protected_sqrt},
    **{"eq": is_equal, "gt": is_greater, "ge": is_at_least},
    "lt": lambda a, b: is_greater(b, a),
    "le": lambda a, b: is_at_least(b, a),
    "and_": lambda a, b: is_equal(a + b, 2),
    "or_": lambda a, b: is_greater(a + b, 0),
    "xor": lambda a, b: is_equal(a + b, 1),
    "not_": lambda a: is_equal(a, 0),
    "nonzero": lambda a: is_equal(is_equal(a, 0), 0),
    "to_float": lambda a: a,
}


def _symbol(variable: Variable) -> Any:
    column = variable.column
    symbol = sympy.Symbol(column.name if column.kind in ("number", "flag") else column_text(column))
    return symbol if variable.ret is float else _OPERATORS["nonzero"](symbol)


def expression(
    tree: Tree, context: Mapping[str, Any], leaf: Callable[[Variable], Any] = _symbol
) -> Any:
    """Build a tree's expression, with what ``leaf`` gives for each column."""
    stack: list[Any] = []
    for node in reversed(tree):
        if isinstance(node, Variable):
            stack.append(leaf(node))
        elif node.arity:
            arguments = [stack.pop() for _ in range(node.arity)]
            operator = OnFloats(node.name, context[node.name], tuple(node.args), node.ret)
            if all(argument.is_number for argument in arguments):
                stack.append(number(operator(*map(float, arguments))))
            elif isinstance(operator.function, Total):
                stack.append(_OPERATORS[node.name](*arguments))
            else:
                # The prefix keeps SymPy's printers from taking it for one of their own.
                stack.append(_function(f"user_{node.name}", operator)(*arguments))
        else:
            stack.append(number(terminal_value(node, context)))
    return stack.pop()
