"""A formula as an immutable value."""

import threading
import weakref
from collections.abc import Hashable, Iterator
from typing import Any

from .nodes import Column
from .operators import EVERY_BUILTIN, Operator

#: The positions of the arguments that lead from a formula to one of its parts.
Path = tuple[int, ...]

_INTERNED: "weakref.WeakValueDictionary[Hashable, Expr]" = weakref.WeakValueDictionary()
_LOCK = threading.Lock()


class Expr:
    """A column, a constant, or an operator on other formulas.

    Formulas are interned, so equal ones are the same object and hashing is free. The conversion
    from bool to float is implied. ``+``, ``-``, ``*`` and ``/`` build larger formulas.

    Attributes
    ----------
    operator : Operator or None
        None for a column or a constant.
    name : str
        The operator's name, or ``""``.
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
        The number of nodes, and of operators on the longest path.
    columns : tuple of int
        The position of each column that is read, with repeats.
    """

    __slots__ = (
        *("operator", "name", "args", "value", "index", "column"),
        *("type", "size", "depth", "columns", "__weakref__"),
    )
    operator: Any
    name: str
    args: tuple["Expr", ...]
    value: Any
    index: Any
    column: Any
    type: Any
    size: int
    depth: int
    columns: tuple[int, ...]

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

    def __deepcopy__(self, memo: dict[int, Any]) -> "Expr":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        if self.args:
            return call, (self.operator, *self.args)
        if self.value is None:
            return variable, (self.index, self.column)
        return number, (self.value,)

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
        args = list(self.args)
        args[path[0]] = args[path[0]].replaced(path[1:], new)
        return call(self.operator, *args)


def number(value: float | bool) -> Expr:
    """Make a constant."""
    value = value if type(value) is bool else float(value) + 0.0
    key: Any = (type(value), value)
    return _INTERNED.get(key) or _intern(key, _leaf(type(value), value, None, None))


def variable(index: int, column: Column) -> Expr:
    """Make the formula that reads one column."""
    key = (index, column)
    return _INTERNED.get(key) or _intern(key, _leaf(column.type, None, index, column))


def call(operator: Operator | str, *arguments: Expr | float) -> Expr:
    """Apply an operator, or the built-in one of that name."""
    record = EVERY_BUILTIN[operator] if isinstance(operator, str) else operator
    args = tuple([one if type(one) is Expr else number(one) for one in arguments])  # type: ignore[arg-type]
    key = (id(record), *args)
    if (known := _INTERNED.get(key)) is not None:
        return known
    new = Expr()
    new.operator, new.name, new.args, new.type = record, record.name, args, record.output
    new.value = new.index = new.column = None
    size, depth, columns = 1, 0, args[0].columns[:0]
    for one in args:
        size += one.size
        columns += one.columns
        depth = max(depth, one.depth)
    new.size, new.depth, new.columns = size, depth + (record.name != "nonzero"), columns
    return _intern(key, new)


def _leaf(kind: type, value: Any, index: int | None, column: Column | None) -> Expr:
    new = Expr()
    new.operator, new.name, new.args, new.type, new.size, new.depth = None, "", (), kind, 1, 0
    new.value, new.index, new.column = value, index, column
    new.columns = () if index is None else (index,)
    return new


def _intern(key: Hashable, new: Expr) -> Expr:
    with _LOCK:  # Fits in two threads may build the same formula at once.
        return _INTERNED.setdefault(key, new)
