"""Write a tree as LaTeX."""

import re

from ..dates import with_dates
from ..expr import Expr
from ..formula import arguments, is_compound
from ..nodes import ACCESSORS
from ..notation import ATOM, COMPARISON, POWER, PRODUCT, SIGN, SUM
from ..operators import BuiltIn
from ..trees import Tree, as_expr
from .infix import is_negation, level_test
from .latex_escape import escaped

_LEVEL_SIGNS = {"==": "=", ">=": r"\geq", "<": "<", "in": r"\in", "not in": r"\notin"}
_WORDS = re.compile(r"[^\W\d]\w*( \w+)*")

_Piece = tuple[str, int]


def to_latex(tree: Tree | Expr) -> str:
    r"""Write a tree for LaTeX's math mode, with the structure that :func:`to_text` shows.

    A condition that is used as a number stands in square brackets, and counts as 0 or 1.

    Parameters
    ----------
    tree : deap.gp.PrimitiveTree or Expr
        The formula.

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
    return _piece(as_expr(tree))[0]


def name_latex(name: str) -> str:
    """Write a column's name, in quotes if it could be read as a number or a formula."""
    return rf"\mathrm{{{escaped(name if _WORDS.fullmatch(name) else f'‘{name}’')}}}"


def _piece(expr: Expr) -> _Piece:
    if test := level_test(expr):
        name, sign, levels = test
        listed = ", ".join(rf"\mathtt{{{escaped(level)}}}" for level in levels)
        listed = rf"\left\{{{listed}\right\}}" if len(levels) > 1 else listed
        return f"{name_latex(name)} {_LEVEL_SIGNS[sign]} {listed}", COMPARISON
    if expr.column is not None:
        name = name_latex(expr.column.name)
        return _call(expr.column.kind, [name]) if expr.column.kind in ACCESSORS else (name, ATOM)
    if not expr.args:
        return _constant(expr.value)
    if is_compound(expr):
        return _call(expr.operator.function.__name__, [*map(name_latex, expr.operator.operands)])
    expr, dates = with_dates(expr)
    pieces = []
    for part, kind, date in zip(arguments(expr), expr.operator.inputs, dates, strict=True):
        piece = (rf"\text{{{date}}}", ATOM) if date else _piece(part)
        if part.type is bool and kind is not bool and piece[1] != ATOM:
            piece = rf"\left[{piece[0]}\right]", ATOM
        pieces.append(piece)
    if not isinstance(expr.operator, BuiltIn):
        return _call(expr.operator.name, [text for text, _ in pieces])
    if is_negation(expr):
        return f"-{_within(pieces[1], POWER)}", SIGN
    return _built_in(expr.operator, pieces)


def _constant(value: float | bool) -> _Piece:
    if type(value) is bool:
        return name_latex(str(value)), ATOM
    digits, _, exponent = repr(value).removesuffix(".0").partition("e")
    if exponent:
        return rf"{digits} \cdot 10^{{{int(exponent)}}}", SIGN if digits[0] == "-" else PRODUCT
    return digits, SIGN if digits[0] == "-" else ATOM


def _within(piece: _Piece, binding: int) -> str:
    return piece[0] if piece[1] >= binding else rf"\left({piece[0]}\right)"


def _call(name: str, parts: list[str]) -> _Piece:
    return rf"\mathrm{{{escaped(name)}}}\left({', '.join(parts)}\right)", ATOM


def _built_in(operator: BuiltIn, pieces: list[_Piece]) -> _Piece:
    template, first, last = operator.notation.latex, pieces[0], pieces[-1]
    binding = operator.notation.latex_binding or operator.notation.binding
    if "#" not in template:
        tight = max(binding + 1, SUM)
        left = first[0] if first[1] == binding != COMPARISON else _within(first, tight)
        right = _within(last, ATOM if last[0].startswith("-") and binding >= SUM else tight)
        return f"{left} {template} {right}", binding
    needed = SUM if binding < SUM else ATOM if template.startswith("#1^") else 0
    filled = {"#1": _within(first, needed), "#2": last[0]}
    return re.sub("#[12]", lambda slot: filled[slot[0]], template), binding
