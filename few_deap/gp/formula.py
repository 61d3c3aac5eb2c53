"""What a printer needs to know of a formula. `Expr` adds the ways to build one."""

from typing import Any, Self, TypeVar


class Formula:
    """The fields of :class:`few_deap.gp.Expr`, which describes them."""

    __slots__ = (
        *("operator", "name", "args", "value", "index", "column"),
        *("type", "size", "depth", "columns", "category", "__weakref__"),
    )
    operator: Any
    name: str
    args: tuple[Self, ...]
    value: Any
    index: Any
    column: Any
    type: Any
    size: int
    depth: int
    columns: tuple[int, ...]
    category: str | None

    def apply(self, operator: str, *others: float) -> Self:
        """Apply a built-in operator, with this formula as its first argument."""
        raise NotImplementedError


Part = TypeVar("Part", bound=Formula)


def is_compound(expr: Formula) -> bool:
    """Tell whether a formula is a `Compound` on its own arguments. It then counts as one part."""
    leaves = getattr(expr.operator, "leaves", None)
    return leaves is not None and leaves == tuple((one.index, one.value) for one in expr.args)


def members(levels: Part) -> list[Part]:
    """List the level columns of a set, from left to right."""
    pending, found = [levels], []
    while pending:
        part = pending.pop()
        pending += reversed(part.args)
        found += [] if part.args else [part]
    return found


def arguments(expr: Part) -> list[Part]:
    """Give an operator's arguments, with ``nonzero`` around a number that is used as a bool."""
    return [
        part.apply("nonzero") if kind is bool and part.type is not bool else part
        for part, kind in zip(expr.args, expr.operator.inputs, strict=True)
    ]
