"""The built-in operators. Each is total: finite numbers in, finite numbers out."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cache
from typing import Any

import numpy as np

from . import functions
from .functions import Array as Array
from .notation import AND, COMPARISON, NOT, OR, POWER, PRODUCT, SUM, XOR, Notation

LARGEST = float(np.finfo(np.float64).max)
KEYWORDS = frozenset({"AND", "OR", "XOR", "NOT", "and", "or", "xor", "not", "True", "False"})
#: The types that convert into each other. A slot of any other takes only its own.
PLAIN_TYPES = (float, bool, object)
_TYPES: dict[Any, type] = {float: float, bool: bool, "float": float, "bool": bool}
_UNIT_RULES = ("dimensionless", "same", "product", "quotient", "power", "any")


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
        The fall in deviance that each use must bring in the guided search.
    units : str or float, default="dimensionless"
        How it treats units. ``"dimensionless"`` takes and gives pure numbers. ``"same"`` takes
        arguments of one unit and gives that unit. ``"product"``, ``"quotient"`` and ``"power"``
        act as ``*``, ``/`` and ``**`` do, and a number as that power of the first argument.
        ``"any"`` takes any units, and gives an unknown one.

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
    units: str | float = "dimensionless"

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
        if self.units not in _UNIT_RULES and not isinstance(self.units, int | float):
            raise ValueError(
                f"The units of operator {name!r} must be a number or one of {_UNIT_RULES}; "
                f"got {self.units!r}."
            )
        object.__setattr__(self, "inputs", inputs)
        object.__setattr__(self, "output", output)


@dataclass(frozen=True, eq=False, repr=False)
class BuiltIn(Operator):
    """One of our operators. There is one record of each name, also after pickling."""

    notation: Notation
    #: The function with no protection. It is quicker, and gives NaN or infinity off the domain.
    bare: Callable[..., Any]
    #: How unusual it is in a published model, from 0 to 1. The guided search charges for that.
    rarity: float
    #: Whether, with its other arguments constant, it keeps or reverses the order of values.
    is_monotone: bool

    def __reduce__(self) -> tuple[Any, ...]:
        return _built_in, (self.name,)


def _built_in(name: str) -> Operator:
    return EVERY_BUILTIN[name]


class Unchecked(Operator):
    """The record of a DEAP primitive, whose name DEAP does not restrict."""

    def __post_init__(self) -> None:
        pass


@dataclass(frozen=True, eq=False)
class Compound(Operator):
    """A function of certain columns, which is written by name, as ``mass(mu1, mu2)`` is."""

    #: What stands between the brackets.
    operands: tuple[str, ...]
    #: For each argument, its column's position and its constant's value. One of them is None.
    leaves: tuple[tuple[int | None, float | None], ...]

    def __reduce__(self) -> tuple[Any, ...]:
        return compound, (self.function, self.operands, self.leaves)


@cache
def compound(function: Any, operands: tuple[str, ...], leaves: tuple[Any, ...]) -> Compound:
    """Give the one record of a function on these arguments."""
    name = "_".join([function.__name__, *(str(at) for at, _ in leaves if at is not None)])
    return Compound(name, function, (float,) * len(leaves), float, operands, leaves, units="any")


@dataclass(frozen=True)
class Typed:
    """The function of a DEAP primitive that has other types than ``float`` and ``bool``."""

    function: Callable[..., Any]
    #: The arguments' types, and last the result's.
    kinds: tuple[type, ...]

    def __call__(self, *arguments: Array) -> Any:
        """Pass an ``int`` as one, and a constant of such a type as a scalar, as DEAP does."""
        typed = []
        for values, kind in zip(arguments, self.kinds, strict=False):
            if kind not in PLAIN_TYPES:
                values = values.astype(np.int64) if issubclass(kind, int) else values
                values = values[0] if len(values) and (values == values[0]).all() else values
            typed.append(values)
        return self.function(*typed)


def is_typed(operator: Operator) -> bool:
    """Tell whether an operator has other types than ``float`` and ``bool``."""
    return type(operator.function) is Typed


def declared_types(operator: Operator) -> tuple[type, ...]:
    """Give the types of the arguments and last of the result, as the primitive set has them."""
    function = operator.function
    return function.kinds if type(function) is Typed else (*operator.inputs, operator.output)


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


def _builtin(
    name: str, function: Any, types: Any, slopes: Any, *forms: Any, **facts: Any
) -> BuiltIn:
    """Make a record. ``forms`` and the facts that an `Operator` lacks go to its `Notation`."""
    own = {key: facts.pop(key) for key in ("domain", "penalty", "units") if key in facts}
    more = facts.pop("bare", function), facts.pop("rarity", 0.0), facts.pop("is_monotone", False)
    parts = (Total(function), types[:-1], types[-1], Notation(*forms, **facts), *more)
    return BuiltIn(name, *parts, derivative=slopes, **own)


def _table(*operators: BuiltIn) -> dict[str, BuiltIn]:
    return {operator.name: operator for operator in operators}


_UNARY, _BINARY = (float, float), (float, float, float)
_TEST, _GATE = (float, float, bool), (bool, bool, bool)

# Each record: name, function, types, derivative; Python, LaTeX, SymPy; then the rest.
# fmt: off
ARITHMETIC = _table(
    _builtin(
        "add", np.add, _BINARY, lambda v, a, b: (1.0, 1.0),
        "saturated(a + b)", "+", lambda s, a, b: a + b,
        exact=lambda s, a, b: s.saturated(a + b), symbol="+", binding=SUM, units="same",
    ),
    _builtin(
        "sub", np.subtract, _BINARY, lambda v, a, b: (1.0, -1.0),
        "saturated(a - b)", "-", lambda s, a, b: a - b,
        exact=lambda s, a, b: s.saturated(a - b), symbol="-", binding=SUM, on_dates=True,
        units="same",
    ),
    _builtin(
        "mul", np.multiply, _BINARY, lambda v, a, b: (b, a),
        "saturated(a * b)", r"\cdot", lambda s, a, b: a * b,
        exact=lambda s, a, b: s.saturated(a * b), symbol="*", binding=PRODUCT, penalty=1.5,
        units="product",
    ),
    _builtin(
        "div", functions.divide, _BINARY, lambda v, a, b: (1 / b, -v / b),
        "saturated(np.where(b == 0, 1.0, np.divide(a, b)))", r"\frac{#1}{#2}",
        lambda s, a, b: s.S.One if b == 0 else a / b,
        exact="protected_div",
        piecewise=lambda s, a, b: s.Piecewise((1, s.Eq(b, 0)), (s.finite(a / b), True)),
        symbol="/", binding=PRODUCT, latex_binding=POWER, domain=lambda a, b: b != 0,
        bare=np.divide, units="quotient",
    ),
    _builtin(
        "sin", np.sin, _UNARY, lambda v, a: (np.cos(a),),
        "np.sin(a)", r"\sin\left(#1\right)", lambda s, a: s.sin(a), penalty=5.0, rarity=1.0,
    ),
    _builtin(
        "cos", np.cos, _UNARY, lambda v, a: (-np.sin(a),),
        "np.cos(a)", r"\cos\left(#1\right)", lambda s, a: s.cos(a), penalty=5.0, rarity=1.0,
    ),
    _builtin(
        "exp", np.exp, _UNARY, lambda v, a: (v,),
        "saturated(np.exp(a))", r"\exp\left(#1\right)", lambda s, a: s.exp(a),
        exact=lambda s, a: s.saturated(s.exp(a)), penalty=3.5, rarity=0.4, is_monotone=True,
    ),
    _builtin(
        "log", functions.log, _UNARY, lambda v, a: (1 / a,),
        "np.log(np.abs(a) + (a == 0))", r"\log\left(#1\right)", lambda s, a: s.log(s.magnitude(a)),
        exact="protected_log",
        piecewise=lambda s, a: s.Piecewise((0, s.Eq(a, 0)), (s.log(abs(a)), True)),
        domain=lambda a: a > 0, bare=np.log, is_monotone=True,
    ),
    _builtin(
        "sqrt", functions.sqrt, _UNARY, lambda v, a: (0.5 / v,),
        "np.sqrt(np.abs(a))", r"\sqrt{#1}", lambda s, a: s.sqrt(s.magnitude(a)),
        exact="protected_sqrt", latex_binding=POWER, domain=lambda a: a >= 0, penalty=2.5,
        bare=np.sqrt, units=0.5, is_monotone=True,
    ),
    _builtin(
        "square", np.square, _UNARY, lambda v, a: (2 * a,),
        "saturated(a * a)", "#1^{2}", lambda s, a: a**2,
        exact=lambda s, a: s.saturated(a**2), exponent=2, binding=POWER, units=2, rarity=0.08,
    ),
    _builtin(
        "cube", functions.cube, _UNARY, lambda v, a: (3 * a * a,),
        "saturated(a * a * a)", "#1^{3}", lambda s, a: a**3,
        exact=lambda s, a: s.saturated(s.saturated(a**2) * a),
        exponent=3, binding=POWER, penalty=3.5, units=3, rarity=0.15, is_monotone=True,
    ),
)
#: Not in the published method. A user's operator of the same name takes the place of one of these.
EXTENDED = _table(
    _builtin(
        "abs", np.abs, _UNARY, lambda v, a: (np.sign(a),),
        "np.abs(a)", r"\left|#1\right|", lambda s, a: s.Abs(a, evaluate=False),
        exact="absolute", penalty=3.0, units="same", rarity=0.1,
    ),
    _builtin(
        "min", np.minimum, _BINARY, lambda v, a, b: (a < b, a >= b),
        "np.minimum(a, b)", r"\min\left(#1, #2\right)", lambda s, a, b: s.Min(a, b),
        exact="smaller", on_dates=True, units="same", is_monotone=True,
    ),
    _builtin(
        "max", np.maximum, _BINARY, lambda v, a, b: (a > b, a <= b),
        "np.maximum(a, b)", r"\max\left(#1, #2\right)", lambda s, a, b: s.Max(a, b),
        exact="larger", on_dates=True, units="same", is_monotone=True,
    ),
    _builtin(
        "log1p", functions.log1p, _UNARY, lambda v, a: (1 / (1 + a),),
        "np.where(a > -1, np.log1p(a), np.log(np.abs(1 + a) + (a == -1)))",
        r"\log\left(1 + #1\right)", lambda s, a: s.log(s.magnitude(1 + a)),
        exact="protected_log1p",
        piecewise=lambda s, a: s.Piecewise((0, s.Eq(1 + a, 0)), (s.log(abs(1 + a)), True)),
        domain=lambda a: a > -1, penalty=2.5, bare=np.log1p, rarity=0.08, is_monotone=True,
    ),
    _builtin(
        "tanh", np.tanh, _UNARY, lambda v, a: (1 - v * v,),
        "np.tanh(a)", r"\tanh\left(#1\right)", lambda s, a: s.tanh(a), penalty=5.0,
        rarity=0.6, is_monotone=True,
    ),
    _builtin(
        "pow", functions.power, _BINARY, functions.power_slopes,
        "saturated(np.power(np.where((a == 0) & (b < 0), 1, np.where(b % 1, np.abs(a), a)), b))",
        "#1^{#2}", lambda s, a, b: (s.magnitude(a) if b.is_Number and b % 1 else a) ** b,
        exact="protected_pow",
        piecewise=lambda s, a, b: s.Piecewise(
            (1, s.Eq(a, 0) & (b < 0)),
            (s.finite(a**b), s.Eq(b - s.floor(b), 0)),
            (s.finite(abs(a) ** b), True),
        ),
        symbol="**", binding=POWER, domain=functions.power_is_defined, penalty=3.0, bare=np.power,
        units="power", rarity=0.5, is_monotone=True,
    ),
)
LOGIC = _table(
    _builtin(
        "and_", np.logical_and, _GATE, lambda v, a, b: (b, a),
        "np.logical_and(a, b)", r"\wedge", lambda s, a, b: s.And(a, b),
        exact=lambda s, a, b: s.is_equal(a + b, 2), symbol="AND", binding=AND, penalty=1.5,
        units="any",
    ),
    _builtin(
        "or_", np.logical_or, _GATE, lambda v, a, b: (1 - b, 1 - a),
        "np.logical_or(a, b)", r"\vee", lambda s, a, b: s.Or(a, b),
        exact=lambda s, a, b: s.is_greater(a + b, 0), symbol="OR", binding=OR, units="any",
        rarity=0.3,
    ),
    _builtin(
        "xor", np.logical_xor, _GATE, lambda v, a, b: (1 - 2 * b, 1 - 2 * a),
        "np.logical_xor(a, b)", r"\oplus", lambda s, a, b: s.Xor(a, b),
        exact=lambda s, a, b: s.is_equal(a + b, 1), symbol="XOR", binding=XOR, penalty=3.0,
        units="any", rarity=0.6,
    ),
    _builtin(
        "not_", np.logical_not, (bool, bool), lambda v, a: (-1.0,),
        "np.logical_not(a)", r"\neg #1", lambda s, a: s.Not(a),
        exact=lambda s, a: s.is_equal(a, 0), symbol="NOT", binding=NOT, penalty=0.5, units="any",
    ),
    _builtin(
        "eq", np.equal, _TEST, lambda v, a, b: (0.0, 0.0),
        "a == b", "=", lambda s, a, b: s.Eq(a, b),
        exact="is_equal", symbol="==", binding=COMPARISON, on_dates=True, units="same",
    ),
    _builtin(
        "gt", np.greater, _TEST, functions.step_slopes,
        "a > b", ">", lambda s, a, b: s.Gt(a, b),
        exact="is_greater", symbol=">", binding=COMPARISON, on_dates=True, units="same",
        rarity=0.25,
    ),
    _builtin(
        "ge", np.greater_equal, _TEST, functions.step_slopes,
        "a >= b", r"\geq", lambda s, a, b: s.Ge(a, b),
        exact="is_at_least", symbol=">=", binding=COMPARISON, on_dates=True, units="same",
        rarity=0.25,
    ),
    _builtin(
        "lt", np.less, _TEST, functions.reverse_step_slopes,
        "a < b", "<", lambda s, a, b: s.Lt(a, b),
        exact=lambda s, a, b: s.is_greater(b, a), symbol="<", binding=COMPARISON, on_dates=True,
        units="same", rarity=0.25,
    ),
    _builtin(
        "le", np.less_equal, _TEST, functions.reverse_step_slopes,
        "a <= b", r"\leq", lambda s, a, b: s.Le(a, b),
        exact=lambda s, a, b: s.is_at_least(b, a), symbol="<=", binding=COMPARISON, on_dates=True,
        units="same", rarity=0.25,
    ),
)
CONVERSIONS = _table(
    _builtin(
        "nonzero", functions.nonzero, (float, bool), lambda v, a: (0.0,),
        "a != 0", r"#1 \neq 0", lambda s, a: s.Ne(a, 0),
        exact=lambda s, a: s.is_equal(s.is_equal(a, 0), 0), latex_binding=COMPARISON, penalty=0.0,
        units="any",
    ),
    _builtin(
        "to_float", functions.to_float, (bool, float), lambda v, a: (1.0,),
        "np.asarray(a, dtype=np.float64)", r"\left[#1\right]", lambda s, a: a,
        penalty=0.0, units="same",
    ),
)
# fmt: on

#: The published operators. A user's :class:`Operator` may not take one of these names.
BUILTIN = ARITHMETIC | LOGIC | CONVERSIONS
EVERY_BUILTIN = BUILTIN | EXTENDED
NAME_OF_SYMBOL = {
    one.notation.symbol: name for name, one in EVERY_BUILTIN.items() if one.notation.symbol
}
NAME_OF_EXPONENT: dict[float, str] = {
    one.notation.exponent: name for name, one in EVERY_BUILTIN.items() if one.notation.exponent
}
