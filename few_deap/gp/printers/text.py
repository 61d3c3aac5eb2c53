"""Write a tree as a formula that the parser reads back."""

import json
from typing import NamedTuple

from ..nodes import ACCESSORS, Column, Variable
from ..operators import KEYWORDS, SYMBOLS
from ..trees import Node, Tree

OR, XOR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(1, 11)
BINDING = {
    **{"or_": OR, "xor": XOR, "and_": AND, "add": SUM, "sub": SUM, "mul": PRODUCT, "div": PRODUCT},
    **dict.fromkeys(("eq", "gt", "ge", "lt", "le"), COMPARISON),
}
EXPONENTS = {"square": 2, "cube": 3}


class _Piece(NamedTuple):
    text: str
    binding: int
    is_number: bool = False

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def to_text(tree: Tree) -> str:
    """Write a tree in infix form, with real column names.

    A name that is not an identifier stands in backticks. A bool that is used as a number counts
    as 0 or 1, with no mark.

    Parameters
    ----------
    tree : deap.gp.PrimitiveTree
        The tree.

    Returns
    -------
    str
        A formula that :func:`parse` reads back.

    Examples
    --------
    >>> from few_deap import gp
    >>> pset = gp.make_pset(["body mass", "height"])
    >>> gp.to_text(gp.parse("`body mass`/square(height)", pset))
    '`body mass` / height**2'
    """
    stack: list[_Piece] = []
    for node in reversed(tree):
        arguments = [stack.pop() for _ in range(node.arity)]
        stack.append(_operator(node.name, arguments) if arguments else _leaf(node))
    return stack.pop().text


def quote_name(name: str) -> str:
    """Put a column name in backticks unless it reads as one plain word."""
    if name.isidentifier() and name.isprintable() and name not in KEYWORDS:
        return name
    return "`" + _escape(name).replace('\\"', '"').replace("`", "``") + "`"


def _escape(text: str) -> str:
    """Escape as JSON does, and also whatever a terminal would not show."""
    return "".join(json.dumps(char, ensure_ascii=not char.isprintable())[1:-1] for char in text)


def column_text(column: Column) -> str:
    """Write one input as formulas show it."""
    name = quote_name(column.name)
    if column.level is not None:
        return f'{name} == "{_escape(column.level)}"'
    return f"{column.kind}({name})" if column.kind in ACCESSORS else name


def _leaf(node: Node) -> _Piece:
    if isinstance(node, Variable):
        return _Piece(column_text(node.column), COMPARISON if node.column.kind == "level" else ATOM)
    if isinstance(node.value, str):
        return _Piece(node.value, ATOM)
    text = repr(node.ret(node.value)).removesuffix(".0")
    return _Piece(text, SIGN if text.startswith("-") else ATOM, node.ret is float)


def _operator(name: str, arguments: list[_Piece]) -> _Piece:
    first = arguments[0]
    # A minus before a number would read back as one constant.
    if name == "mul" and first.text == "-1" and not arguments[-1].is_number:
        return _Piece(f"-{arguments[-1].within(POWER)}", SIGN)
    if len(arguments) == 2 and name in BINDING:
        binding = BINDING[name]
        # Parentheses spare the reader the precedence of AND, OR, XOR and comparisons.
        tight = max(binding + 1, SUM)
        chained = first.binding == binding != COMPARISON
        left = first.text if chained else first.within(tight)
        return _Piece(f"{left} {SYMBOLS[name]} {arguments[1].within(tight)}", binding)
    if len(arguments) == 1:
        if name == "to_float":
            return first
        if name == "not_":
            return _Piece(f"NOT {first.within(SUM)}", NOT)
        if name in EXPONENTS:
            return _Piece(f"{first.within(ATOM)}**{EXPONENTS[name]}", POWER)
    return _Piece(f"{name}({', '.join(argument.text for argument in arguments)})", ATOM)
