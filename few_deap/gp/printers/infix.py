"""The infix notation of formulas, and of their columns and levels."""

import json
from typing import NamedTuple

from ..dates import with_dates
from ..formula import Formula, arguments, is_compound, members
from ..nodes import ACCESSORS, Column
from ..notation import ATOM, COMPARISON, NOT, POWER, SIGN, SUM
from ..operators import ARITHMETIC, KEYWORDS, LOGIC, NAME_OF_EXPONENT, BuiltIn


class _Piece(NamedTuple):
    text: str
    binding: int

    def within(self, binding: int) -> str:
        return self.text if self.binding >= binding else f"({self.text})"


def infix(expr: Formula) -> str:
    """Write a formula."""
    return _piece(expr).text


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
        return f'{name} {"==" if column.kind == "level" else ">="} "{_escape(column.level)}"'
    return f"{column.kind}({name})" if column.kind in ACCESSORS else name


def level_test(expr: Formula) -> tuple[str, str, list[str]] | None:
    """Give the column, the sign and the levels of a test on a category, if ``expr`` is one."""
    negated = expr.operator is LOGIC["not_"]
    test = expr.args[0] if negated else expr
    if test.category is not None and test.args:
        levels = [member.column.level for member in members(test)]
        return test.category, "not in" if negated else "in", levels
    if test.column is not None and test.column.kind == "at_least":
        return test.column.name, "<" if negated else ">=", [test.column.level]
    return None if expr.category is None else (expr.category, "==", [expr.column.level])


def is_negation(expr: Formula) -> bool:
    """Tell whether a product is written ``-a``. Before a number, a minus would join it."""
    return (
        expr.operator is ARITHMETIC["mul"]
        and expr.args[0].value == -1
        and type(expr.args[1].value) is not float
    )


def _piece(expr: Formula) -> _Piece:
    if test := level_test(expr):
        name, sign, levels = test
        listed = ", ".join(f'"{_escape(level)}"' for level in levels)
        listed = f"{{{listed}}}" if len(levels) > 1 else listed
        return _Piece(f"{quote_name(name)} {sign} {listed}", COMPARISON)
    if expr.column is not None:
        return _Piece(column_text(expr.column), ATOM)
    if not expr.args:
        text = repr(expr.value).removesuffix(".0")
        return _Piece(text, SIGN if text.startswith("-") else ATOM)
    if is_compound(expr):
        operands = ", ".join(map(quote_name, expr.operator.operands))
        return _Piece(f"{expr.operator.function.__name__}({operands})", ATOM)
    expr, dates = with_dates(expr)
    pieces = [
        _Piece(f'date("{date}")', ATOM) if date else _piece(part)
        for part, date in zip(arguments(expr), dates, strict=True)
    ]
    if isinstance(expr.operator, BuiltIn) and (signed := _with_sign(expr, pieces)):
        return signed
    return _Piece(f"{expr.operator.name}({', '.join(piece.text for piece in pieces)})", ATOM)


def _with_sign(expr: Formula, pieces: list[_Piece]) -> _Piece | None:
    """Write an operator that is not written as a call."""
    notation, first, last = expr.operator.notation, pieces[0], pieces[-1]
    if is_negation(expr):
        return _Piece(f"-{last.within(POWER)}", SIGN)
    if notation.exponent:
        return _Piece(f"{first.within(ATOM)}**{notation.exponent}", POWER)
    if notation.binding == POWER:
        value = expr.args[1].value
        if value in NAME_OF_EXPONENT:  # It would read back as a product, which rounds otherwise.
            return None
        exponent = last.within(ATOM) if value is None else last.text
        return _Piece(f"{first.within(ATOM)}**{exponent}", POWER)
    if notation.binding == NOT:
        return _Piece(f"{notation.symbol} {first.within(SUM)}", NOT)
    if not notation.symbol:
        return None
    # Parentheses spare the reader the precedence of AND, OR, XOR and comparisons.
    tight = max(notation.binding + 1, SUM)
    left = first.text if first.binding == notation.binding != COMPARISON else first.within(tight)
    return _Piece(f"{left} {notation.symbol} {last.within(tight)}", notation.binding)
