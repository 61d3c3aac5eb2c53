"""The built-in operators. Each is total: finite numbers in, finite numbers out."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]

LARGEST = float(np.finfo(np.float64).max)
KEYWORDS = frozenset({"AND", "OR", "XOR", "NOT", "and", "or", "xor", "not", "True", "False"})
_TYPES: dict[Any, type] = {float: float, bool: bool, "float": float, "bool": bool}


@dataclass(frozen=True)
class Operator:
    """An operator that formulas may use.

    Parameters
    ----------
    name : str
        An ASCII identifier. Formulas print the operator as ``name(a, b)``.
    function : callable
        Takes one 1-D array per input and returns one, row by row. NaN in its result becomes 0,
        and an infinity becomes the largest float. Define it at module level, so that it pickles.
    inputs : sequence of {float, bool}
        The type of each argument.
    output : {float, bool}
        The type of the result.
    derivative : callable, optional
        ``derivative(result, *arguments)`` gives a tuple with the partial derivative for each
        argument. The guided search fits constants with it. By default it takes differences.
    domain : callable, optional
        ``domain(*arguments)`` tells for each row whether the operator is defined there. The guided
        search proposes no formula that leaves it on a training row. By default all rows.
    penalty : float, default=2
        The fall in deviance that each use must earn in the guided search.

    Examples
    --------
    >>> import numpy as np
    >>> Operator("hypot", np.hypot, (float, float), float).name
    'hypot'
    """

    name: str
    function: Callable[..., Any]
    inputs: Sequence[type]
    output: type
    _: KW_ONLY
    derivative: Callable[..., tuple[Any, ...]] | None = None
    domain: Callable[..., Any] | None = None
    penalty: float = 2.0

    def __post_init__(self) -> None:
        name = self.name
        if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
            raise ValueError(f"An operator's name must be an ASCII identifier; got {name!r}.")
        if not callable(self.function):
            raise TypeError(f"The function of operator {name!r} is not callable.")
        try:
            inputs, output = tuple(_TYPES[kind] for kind in self.inputs), _TYPES[self.output]
        except (KeyError, TypeError):
            inputs = ()
        if not inputs:
            raise ValueError(
                f"Operator {name!r} needs inputs as a non-empty sequence of float and bool, and "
                f"an output of float or bool; got {self.inputs!r} and {self.output!r}."
            )
        object.__setattr__(self, "inputs", inputs)
        object.__setattr__(self, "output", output)


class BuiltIn(Operator):
    """One of our operators. There is one record of each name, also after pickling."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _built_in, (self.name,)


def _built_in(name: str) -> Operator:
    return EVERY_BUILTIN[name]


class Unchecked(Operator):
    """The record of a DEAP primitive, whose name DEAP does not restrict."""

    def __post_init__(self) -> None:
        pass


@dataclass(frozen=True)
class Total:
    """A function whose overflow saturates at the largest float."""

    unguarded: Callable[..., Any]

    def __call__(self, *arguments: Any) -> Any:
        """Apply the function, paying for a clip only when something overflowed."""
        try:
            with np.errstate(all="ignore", over="raise"):
                return self.unguarded(*arguments)
        except FloatingPointError:
            with np.errstate(all="ignore"):
                return np.clip(self.unguarded(*arguments), -LARGEST, LARGEST)


def _divide(a: Array, b: Array) -> Any:
    quotient, zero = np.divide(a, b), np.equal(b, 0)
    return np.where(zero, 1, quotient) if zero.any() else quotient


def _log(a: Array) -> Any:
    zero = np.equal(a, 0)
    return np.log(np.abs(a) + zero if zero.any() else np.abs(a))


def _sqrt(a: Array) -> Any:
    return np.sqrt(np.abs(a))


def _cube(a: Array) -> Any:
    return np.square(a) * a


def _nonzero(a: Array) -> Any:
    return np.not_equal(a, 0)


def _to_float(a: Array) -> Any:
    return np.asarray(a, dtype=np.float64)


def _log1p(a: Array) -> Any:
    outside = np.less_equal(a, -1)
    return np.where(outside, _log(1 + a), np.log1p(a)) if outside.any() else np.log1p(a)


def _power(a: Array, b: Array) -> Any:
    defined = _power_is_defined(a, b)
    if defined.all():
        return np.power(a, b)
    return np.where(defined, np.power(a, b), np.where(np.equal(a, 0), 1, np.power(np.abs(a), b)))


def _power_is_defined(a: Array, b: Array) -> Any:
    return np.where(np.equal(a, 0), np.greater_equal(b, 0), np.greater(a, 0) | (np.floor(b) == b))


def _power_slopes(value: Array, a: Array, b: Array) -> tuple[Any, ...]:
    return b * value / np.where(np.equal(a, 0), np.inf, a), value * _log(a)


def _step_slopes(_: Array, a: Array, b: Array) -> tuple[Any, ...]:
    """Give the slopes of a smoothed ``a > b``, by which its threshold can be moved."""
    gap = np.subtract(a, b)
    width = 0.2 * np.abs(gap).mean() + 1e-300
    slope = 0.25 / width * (1 - np.square(np.tanh(gap / (2 * width))))
    return slope, -slope


def _reverse_step_slopes(value: Array, a: Array, b: Array) -> tuple[Any, ...]:
    return _step_slopes(value, a, b)[::-1]


def _builtin(name: str, function: Any, types: Any, slopes: Any, **facts: Any) -> Operator:
    return BuiltIn(name, Total(function), types[:-1], types[-1], derivative=slopes, **facts)


def _table(*operators: Operator) -> dict[str, Operator]:
    return {operator.name: operator for operator in operators}


_UNARY, _BINARY = (float, float), (float, float, float)
_TEST, _GATE = (float, float, bool), (bool, bool, bool)

ARITHMETIC = _table(
    _builtin("add", np.add, _BINARY, lambda v, a, b: (1.0, 1.0)),
    _builtin("sub", np.subtract, _BINARY, lambda v, a, b: (1.0, -1.0)),
    _builtin("mul", np.multiply, _BINARY, lambda v, a, b: (b, a), penalty=1.5),
    _builtin("div", _divide, _BINARY, lambda v, a, b: (1 / b, -v / b), domain=lambda a, b: b != 0),
    _builtin("sin", np.sin, _UNARY, lambda v, a: (np.cos(a),), penalty=5.0),
    _builtin("cos", np.cos, _UNARY, lambda v, a: (-np.sin(a),), penalty=5.0),
    _builtin("exp", np.exp, _UNARY, lambda v, a: (v,), penalty=3.5),
    _builtin("log", _log, _UNARY, lambda v, a: (1 / a,), domain=lambda a: a > 0),
    _builtin("sqrt", _sqrt, _UNARY, lambda v, a: (0.5 / v,), domain=lambda a: a >= 0, penalty=2.5),
    _builtin("square", np.square, _UNARY, lambda v, a: (2 * a,)),
    _builtin("cube", _cube, _UNARY, lambda v, a: (3 * a * a,), penalty=3.5),
)
#: Not in the published method. A user's operator of the same name takes the place of one of these.
EXTENDED = _table(
    _builtin("abs", np.abs, _UNARY, lambda v, a: (np.sign(a),), penalty=3.0),
    _builtin("min", np.minimum, _BINARY, lambda v, a, b: (a < b, a >= b)),
    _builtin("max", np.maximum, _BINARY, lambda v, a, b: (a > b, a <= b)),
    _builtin(
        "log1p", _log1p, _UNARY, lambda v, a: (1 / (1 + a),), domain=lambda a: a > -1, penalty=2.5
    ),
    _builtin("tanh", np.tanh, _UNARY, lambda v, a: (1 - v * v,), penalty=5.0),
    _builtin("pow", _power, _BINARY, _power_slopes, domain=_power_is_defined, penalty=3.0),
)
LOGIC = _table(
    _builtin("and_", np.logical_and, _GATE, lambda v, a, b: (b, a), penalty=1.5),
    _builtin("or_", np.logical_or, _GATE, lambda v, a, b: (1 - b, 1 - a)),
    _builtin("xor", np.logical_xor, _GATE, lambda v, a, b: (1 - 2 * b, 1 - 2 * a), penalty=3.0),
    _builtin("not_", np.logical_not, (bool, bool), lambda v, a: (-1.0,), penalty=0.5),
    _builtin("eq", np.equal, _TEST, lambda v, a, b: (0.0, 0.0)),
    _builtin("gt", np.greater, _TEST, _step_slopes),
    _builtin("ge", np.greater_equal, _TEST, _step_slopes),
    _builtin("lt", np.less, _TEST, _reverse_step_slopes),
    _builtin("le", np.less_equal, _TEST, _reverse_step_slopes),
)
CONVERSIONS = _table(
    _builtin("nonzero", _nonzero, (float, bool), lambda v, a: (0.0,), penalty=0.0),
    _builtin("to_float", _to_float, (bool, float), lambda v, a: (1.0,), penalty=0.0),
)
#: The published operators. A user's :class:`Operator` may not take one of these names.
BUILTIN = ARITHMETIC | LOGIC | CONVERSIONS
EVERY_BUILTIN = BUILTIN | EXTENDED

#: How formulas write the operators that are not written as calls.
SYMBOLS = {
    **{"add": "+", "sub": "-", "mul": "*", "div": "/"},
    **{"and_": "AND", "or_": "OR", "xor": "XOR", "not_": "NOT"},
    **{"eq": "==", "gt": ">", "ge": ">=", "lt": "<", "le": "<="},
}
NAME_OF_SYMBOL = {symbol: name for name, symbol in SYMBOLS.items()}
