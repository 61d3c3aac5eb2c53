"""A formula as an immutable value."""

import threading
import weakref
from collections.abc import Hashable, Iterator
from typing import Any

from deap.gp import PrimitiveSetTyped

from .formula import Formula, is_compound
from .nodes import Column
from .operators import EVERY_BUILTIN, BuiltIn, Operator
from .printers.infix import infix
from .pset import operators_of

#: The positions of the arguments that lead from a formula to one of its parts.
Path = tuple[int, ...]

#: Dead entries are swept out together. A `WeakValueDictionary` would double the cost of a formula.
_INTERNED: "dict[Hashable, weakref.ref[Expr]]" = {}
_LOCK, _LEAST_SWEEP = threading.Lock(), 20_000
_next_sweep = _LEAST_SWEEP
_OR = EVERY_BUILTIN["or_"]


class Expr(Formula):
    """A column, a constant, or an operator on other formulas.

    Formulas are interned, so equal ones are the same object and hashing is free. The conversion
    from bool to float is implied. ``+``, ``-``, ``*``, ``/``, ``**`` and :meth:`apply` build
    larger formulas, and ``str`` gives the text.

    Attributes
    ----------
    operator : Operator or None
        None for a column or a constant.
    name : str
        A built-in operator's name, ``"own"`` for one of yours, or ``""`` for a leaf.
    args : tuple of Expr
        The operator's arguments.
    value : float, bool or None
        A constant's value.
    index : int or None
        A column's position in the data.
    column : Column or None
        A column's name and kind.
    type : {float, bool}
        The type of the result.
    size, depth : int
        The number of nodes, and of operators on the longest path. A set has one node a level.
    columns : tuple of int
        The position of each column that is read, with repeats.
    category : str or None
        For a level, or an OR of levels of one column: the name of that column.
    """

    __slots__ = ()

    def __add__(self, other: "Expr | float") -> "Expr":
        return call("add", self, other)

    def __radd__(self, other: float) -> "Expr":
        return call("add", other, self)

    def __sub__(self, other: "Expr | float") -> "Expr":
        return call("sub", self, other)

    def __rsub__(self, other: float) -> "Expr":
        return call("sub", other, self)

    def __mul__(self, other: "Expr | float") -> "Expr":
        return call("mul", self, other)

    def __rmul__(self, other: float) -> "Expr":
        return call("mul", other, self)

    def __truediv__(self, other: "Expr | float") -> "Expr":
        return call("div", self, other)

    def __rtruediv__(self, other: float) -> "Expr":
        return call("div", other, self)

    def __pow__(self, other: "Expr | float") -> "Expr":
        if isinstance(other, int | float) and other in (2, 3):
            return call("square" if other == 2 else "cube", self)
        return call("pow", self, other)

    def __rpow__(self, other: float) -> "Expr":
        return call("pow", other, self)

    def __neg__(self) -> "Expr":
        return call("mul", -1.0, self)

    def __str__(self) -> str:
        return infix(self)

    def __repr__(self) -> str:
        return f"<Expr {self}>"

    def __deepcopy__(self, memo: dict[int, Any]) -> "Expr":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self.args:
            return call, (self.operator, *self.args)
        if self.value is None:
            return variable, (self.index, self.column)
        return number, (self.value,)

    def apply(
        self,
        operator: Operator | str,
        *others: "Expr | float",
        pset: PrimitiveSetTyped | None = None,
    ) -> "Expr":
        """Apply an operator, with this formula as its first argument.

        Parameters
        ----------
        operator : Operator or str
            Your own operator, or a name such as ``"log"``, ``"max"`` or ``"gt"``.
        *others : Expr or float
            The other arguments.
        pset : deap.gp.PrimitiveSetTyped, optional
            Where to look the name up. By default among the built-in operators.

        Returns
        -------
        Expr
            The larger formula.
        """
        if isinstance(operator, str):
            known = EVERY_BUILTIN if pset is None else operators_of(pset)
            if operator not in known:
                raise ValueError(f"The operator {operator!r} is not one of {', '.join(known)}.")
            operator = known[operator]
        if len(operator.inputs) != 1 + len(others):
            raise ValueError(
                f"{operator.name} takes {len(operator.inputs)} argument(s), not {1 + len(others)}."
            )
        return call(operator, self, *others)

    def parts(self, path: Path = ()) -> Iterator[tuple[Path, "Expr"]]:
        """List every part with its path, the whole first.

        Parameters
        ----------
        path : tuple of int, default=()
            The path of the whole.

        Yields
        ------
        path : tuple of int
            The positions of the arguments that lead to the part.
        part : Expr
            The part.
        """
        yield path, self
        for position, argument in enumerate(self.args):
            yield from argument.parts((*path, position))

    def replaced(self, path: Path, new: "Expr") -> "Expr":
        """Put another formula in the place of a part.

        Parameters
        ----------
        path : tuple of int
            As :meth:`parts` gives it.
        new : Expr
            The new part.

        Returns
        -------
        Expr
            The changed formula.
        """
        if not path:
            return new
        args: list[Expr] = list(self.args)
        args[path[0]] = args[path[0]].replaced(path[1:], new)
        return call(self.operator, *args)


def number(value: float | bool) -> Expr:
    """Make a constant."""
    value = value if type(value) is bool else float(value) + 0.0
    key: Any = (type(value), value)
    return _known(key) or _intern(key, _leaf(type(value), value, None, None))


def variable(index: int, column: Column) -> Expr:
    """Make the formula that reads one column."""
    key = (index, column)
    return _known(key) or _intern(key, _leaf(column.type, None, index, column))


def call(operator: Operator | str, *operands: Expr | float) -> Expr:
    """Apply an operator, or the built-in one of that name."""
    record = EVERY_BUILTIN[operator] if isinstance(operator, str) else operator
    args: Any = operands
    if len(args) > 2 or type(args[0]) is not Expr or type(args[-1]) is not Expr:
        args = tuple([one if type(one) is Expr else number(one) for one in args])
    # A live formula keeps its parts alive, so their addresses cannot have been used again.
    key = (id(record), *map(id, args))
    if (known := _known(key)) is not None:
        return known
    new = Expr()
    new.operator, new.args, new.type = record, args, record.output
    new.name = record.name if type(record) is BuiltIn else "own"
    new.value = new.index = new.column = None
    is_set = record is _OR and args[0].category == args[1].category
    new.category = args[0].category if is_set else None
    size, depth, columns = int(new.category is None), 0, args[0].columns[:0]
    for one in args:
        size += one.size
        columns += one.columns
        depth = max(depth, one.depth)
    size = 1 + len(new.operator.operands) if is_compound(new) else size
    new.size, new.depth, new.columns = size, depth + (record.name != "nonzero"), columns
    return _intern(key, new)


def _leaf(kind: type, value: Any, index: int | None, column: Column | None) -> Expr:
    new = Expr()
    new.operator, new.name, new.args, new.type, new.size, new.depth = None, "", (), kind, 1, 0
    new.value, new.index, new.column = value, index, column
    new.category = column.name if column is not None and column.kind == "level" else None
    new.columns = () if index is None else (index,)
    return new


def _known(key: Hashable) -> Expr | None:
    reference = _INTERNED.get(key)
    return None if reference is None else reference()


def _intern(key: Hashable, new: Expr) -> Expr:
    global _next_sweep
    with _LOCK:  # Fits in two threads may build the same formula at once.
        if len(_INTERNED) > _next_sweep:
            for dead in [own for own, reference in _INTERNED.items() if reference() is None]:
                del _INTERNED[dead]
            _next_sweep = 2 * len(_INTERNED) + _LEAST_SWEEP
        if (known := _known(key)) is None:
            _INTERNED[key] = weakref.ref(new)
        return known or new
