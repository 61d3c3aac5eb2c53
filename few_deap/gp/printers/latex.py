"""Write a tree as LaTeX."""

import itertools
import re

from ..nodes import ACCESSORS, Column, Variable
from ..trees import Node, Tree
from .text import ATOM, BINDING, COMPARISON, EXPONENTS, NOT, POWER, PRODUCT, SIGN, SUM

_INFIX = {
    **{"add": "+", "sub": "-", "mul": r"\cdot", "and_": r"\wedge", "or_": r"\vee"},
    **{"xor": r"\oplus", "eq": "=", "gt": ">", "ge": r"\geq", "lt": "<", "le": r"\leq"},
}
# Written for math mode, where LaTeX and MathJax agree on them.
_SPECIAL = {
    **{char: "\\" + char for char in " _{}$%#"},
    **{char: "{" + char + "}" for char in "<>|"},
    **{"&": r"\&", "\\": r"{\backslash}", "^": r"\hat{\ }", "~": r"{\sim}"},
}
_LIGATURE = re.compile(r"(?<=[-`',!?])(?=[-`',])")
_WORDS = re.compile(r"[^\W\d]\w*( \w+)*")

_Piece = tuple[str, int]


def to_latex(tree: Tree) -> str:
    r"""Write a tree for LaTeX's math mode, with the structure that :func:`to_text` shows.

    A condition that is used as a number stands in square brackets, and counts as 0 or 1.

    Parameters
    ----------
    tree : deap.gp.PrimitiveTree
        The tree.

    Returns
    -------
    str
        The formula, without dollar signs. It needs the ``amsmath`` package.

    Examples
    --------
    >>> from few_deap import gp
    >>> pset = gp.make_pset(["body_mass", "height"])
    >>> print(gp.to_latex(gp.parse("body_mass / height**2", pset)))
    \frac{\mathrm{body\_mass}}{\mathrm{height}^{2}}
    """
    stack: list[_Piece] = []
    for node in reversed(tree[1:] if tree[0].arity and tree[0].name == "to_float" else tree):
        arguments = [stack.pop() for _ in range(node.arity)]
        stack.append(_operator(node.name, arguments) if arguments else _leaf(node))
    return stack.pop()[0]


def escaped(text: str) -> str:
    """Write any text so that math mode shows it, and obeys none of it."""
    visible = "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
    parts = []
    for in_math, run in itertools.groupby(visible, _suits_math_mode):
        written = "".join(_SPECIAL.get(char, char) for char in run)
        # In one group, a pair such as -- would become one sign.
        apart = _LIGATURE.sub(r"}\\text{", written)
        parts.append(written if in_math else rf"\text{{{apart}}}")
    return "".join(parts)


def _suits_math_mode(char: str) -> bool:
    return char in _SPECIAL or (char.isascii() and char.isalnum())


def name_latex(name: str) -> str:
    """Write a column's name, in quotes if it could be read as a number or a formula."""
    return rf"\mathrm{{{escaped(name if _WORDS.fullmatch(name) else f'‘{name}’')}}}"


def _column(column: Column) -> _Piece:
    name = name_latex(column.name)
    if column.level is not None:
        return rf"{name} = \mathtt{{{escaped(column.level)}}}", COMPARISON
    return _call(column.kind, [name]) if column.kind in ACCESSORS else (name, ATOM)


def _leaf(node: Node) -> _Piece:
    if isinstance(node, Variable):
        return _column(node.column)
    if isinstance(node.value, str) or node.ret is bool:
        return name_latex(str(node.value)), ATOM
    digits, _, exponent = repr(float(node.value)).removesuffix(".0").partition("e")
    if exponent:
        return rf"{digits} \cdot 10^{{{int(exponent)}}}", SIGN if digits[0] == "-" else PRODUCT
    return digits, SIGN if digits[0] == "-" else ATOM


def _within(piece: _Piece, binding: int) -> str:
    return piece[0] if piece[1] >= binding else rf"\left({piece[0]}\right)"


def _call(name: str, arguments: list[str]) -> _Piece:
    head = "\\" + name if name in ("sin", "cos", "exp", "log") else rf"\mathrm{{{escaped(name)}}}"
    return rf"{head}\left({', '.join(arguments)}\right)", ATOM


def _operator(name: str, arguments: list[_Piece]) -> _Piece:
    first, last = arguments[0], arguments[-1]
    if len(arguments) == 2 and name == "div":
        return rf"\frac{{{first[0]}}}{{{last[0]}}}", POWER
    if len(arguments) == 2 and name in _INFIX:
        binding = BINDING[name]
        tight = max(binding + 1, SUM)
        left = first[0] if first[1] == binding != COMPARISON else _within(first, tight)
        right = _within(last, ATOM if last[0].startswith("-") and binding >= SUM else tight)
        return f"{left} {_INFIX[name]} {right}", binding
    if len(arguments) == 1:
        if name == "to_float":
            return first if first[1] == ATOM else (rf"\left[{first[0]}\right]", ATOM)
        if name == "nonzero":
            return rf"{_within(first, SUM)} \neq 0", COMPARISON
        if name == "not_":
            return rf"\neg {_within(first, SUM)}", NOT
        if name == "sqrt":
            return rf"\sqrt{{{first[0]}}}", POWER
        if name in EXPONENTS:
            return f"{_within(first, ATOM)}^{{{EXPONENTS[name]}}}", POWER
    return _call(name, [text for text, _ in arguments])
