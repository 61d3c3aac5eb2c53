"""The leaves of a tree: columns and constants."""

from dataclasses import KW_ONLY, dataclass
from typing import Any

from deap.gp import Primitive, Terminal

#: Kinds of column that formulas write as a call on the source column, such as ``year(born)``.
ACCESSORS = ("missing", "days", "year", "month", "weekday", "hour")
_LEVEL_KINDS = ("level", "at_least")
_BOOL_KINDS = ("flag", "missing", *_LEVEL_KINDS)
_KINDS = ("number", "flag", *_LEVEL_KINDS, *ACCESSORS)


@dataclass(frozen=True)
class Column:
    """One input of a primitive set, and how formulas write it.

    Parameters
    ----------
    name : str
        The name of the source column. It may be any text.
    kind : str, default="number"
        ``"number"`` is a float. ``"flag"`` is a bool. ``"level"`` is the bool
        ``name == "level"``, ``"at_least"`` the bool ``name >= "level"`` (give these from the lowest
        level up), and ``"missing"`` the bool ``missing(name)``. ``"days"``, ``"year"``,
        ``"month"``, ``"weekday"`` and ``"hour"`` are floats read from a date.
    level : str, optional
        The category, for the kinds ``"level"`` and ``"at_least"``.
    """

    name: str
    _: KW_ONLY
    kind: str = "number"
    level: str | None = None

    def __post_init__(self) -> None:
        if self.kind not in _KINDS:
            raise ValueError(f"kind must be one of {_KINDS}; got {self.kind!r}.")
        if (self.kind in _LEVEL_KINDS) != (self.level is not None):
            raise ValueError(f"Column {self.name!r}: level goes with kind 'level' or 'at_least'.")

    @property
    def type(self) -> Any:
        """The type of the column in formulas: float or bool."""
        return bool if self.kind in _BOOL_KINDS else float

    @property
    def is_derived(self) -> bool:
        """Whether other columns imply this one. Baselines and random trees leave it out."""
        return self.kind == "at_least"


class Variable(Terminal):  # type: ignore[misc]
    """A terminal that reads one column of the data."""

    def __init__(self, argument: str, index: int, column: Column) -> None:
        super().__init__(argument, True, column.type)
        self.index = index
        self.column = column


class Namesake(Primitive):  # type: ignore[misc]
    """A user's primitive that has a built-in's name, and must not be printed as that."""


class Synonym(Primitive):  # type: ignore[misc]
    """A primitive that stands for one of our operators, and carries its record."""

    def __init__(self, name: str, args: Any, ret: type, record: Any) -> None:
        super().__init__(name, list(args), ret)
        self.record = record


def constant(value: float | bool) -> Terminal:
    """Make a terminal that holds a number or a truth value."""
    if isinstance(value, bool):
        return Terminal(value, False, bool)
    return Terminal(float(value), False, float)
