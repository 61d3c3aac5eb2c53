"""The built-in operators. Each is total: finite numbers in, finite numbers out."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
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


def _table(inputs: Sequence[type], output: type, **functions: Any) -> dict[str, Operator]:
    return {name: Operator(name, Total(f), inputs, output) for name, f in functions.items()}


ARITHMETIC = {
    **_table((float, float), float, add=np.add, sub=np.subtract, mul=np.multiply, div=_divide),
    **_table((float,), float, sin=np.sin, cos=np.cos, exp=np.exp, log=_log, sqrt=_sqrt),
    **_table((float,), float, square=np.square, cube=_cube),
}
LOGIC = {
    **_table((bool, bool), bool, and_=np.logical_and, or_=np.logical_or, xor=np.logical_xor),
    **_table((bool,), bool, not_=np.logical_not),
    **_table((float, float), bool, eq=np.equal, gt=np.greater, ge=np.greater_equal),
    **_table((float, float), bool, lt=np.less, le=np.less_equal),
}
CONVERSIONS = {
    **_table((float,), bool, nonzero=_nonzero),
    **_table((bool,), float, to_float=_to_float),
}
BUILTIN = ARITHMETIC | LOGIC | CONVERSIONS

#: How formulas write the operators that are not written as calls.
SYMBOLS = {
    **{"add": "+", "sub": "-", "mul": "*", "div": "/"},
    **{"and_": "AND", "or_": "OR", "xor": "XOR", "not_": "NOT"},
    **{"eq": "==", "gt": ">", "ge": ">=", "lt": "<", "le": "<="},
}
NAME_OF_SYMBOL = {symbol: name for name, symbol in SYMBOLS.items()}
