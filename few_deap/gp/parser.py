"""Read a formula into a tree. Nothing in it is ever run as code."""

import json
import math
import re
from collections.abc import Iterator
from typing import NamedTuple, NoReturn

from deap.gp import PrimitiveSetTyped

from .nodes import ACCESSORS, Column, constant
from .operators import KEYWORDS, NAME_OF_SYMBOL
from .printers.text import BINDING, COMPARISON, EXPONENTS, NOT, SIGN, column_text
from .pset import has_operator, variables
from .trees import Feature, Node, converted, levels

MAX_LENGTH = 100_000
MAX_NESTING = 100

_TOKEN = re.compile(
    r"""\s*+(?:
      (?P<number>(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?)
    | (?P<quoted>`(?:[^`]|``)*+`)
    | (?P<string>"(?:[^"\\]|\\.)*+"|'[^']*+')
    | (?P<symbol>\*\*|[=<>]=|[-+*/<>(),])
    | (?P<word>[^\s`"'*=<>+/(),-]++)
    | (?P<stray>.)
    )""",
    re.VERBOSE | re.DOTALL,
)


class _Token(NamedTuple):
    kind: str
    text: str
    position: int


def parse(formula: str, pset: PrimitiveSetTyped) -> Feature:
    """Read a formula, as :func:`to_text` writes it.

    A number where a bool is needed means "is not zero", and a bool where a number is needed is
    0 or 1. The root keeps its own type, whatever the set's output type.

    Parameters
    ----------
    formula : str
        At most 100,000 characters, nested at most 100 deep.
    pset : deap.gp.PrimitiveSetTyped
        The set whose columns and operators the formula may use.

    Returns
    -------
    Feature
        The tree.

    Raises
    ------
    ValueError
        If the formula is malformed, or names an unknown column or operator.
    """
    if not isinstance(formula, str):
        raise TypeError(f"A formula must be text; got {formula!r}.")
    if len(formula) > MAX_LENGTH:
        raise ValueError(
            f"The formula has {len(formula):,} characters; the limit is {MAX_LENGTH:,}."
        )
    return Feature(_Parser(formula, pset).whole())


class _Parser:
    """Precedence climbing over a list of tokens."""

    def __init__(self, formula: str, pset: PrimitiveSetTyped) -> None:
        self.formula, self.pset = formula, pset
        if not hasattr(pset, "variable_of"):
            pset.variable_of = {variable.column: variable for variable in variables(pset)}
        self.tokens = [_Token("end", "", len(formula)), *reversed(list(self.scan()))]

    def scan(self) -> Iterator[_Token]:
        for match in _TOKEN.finditer(self.formula.rstrip()):
            kind = str(match.lastgroup)
            token = _Token(kind, match[kind], match.start(kind))
            if token[:2] == ("stray", "="):
                self.fail("unexpected '='; compare with ==", token)
            if kind == "stray":  # Scanning on from every later quote would take quadratic time.
                self.fail(f"the quote {token.text} is never closed", token)
            yield token

    def whole(self) -> list[Node]:
        nodes = self.expression(0, 0)
        token = self.tokens.pop()
        if token.kind != "end":
            self.fail(f"unexpected {token.text!r} (put a name with spaces in backticks)", token)
        if max(levels(nodes)) > MAX_NESTING:
            self.fail(f"it is nested more than {MAX_NESTING} deep", token)
        return nodes

    def fail(self, cause: str, token: _Token) -> NoReturn:
        shown = self.formula if len(self.formula) <= 120 else self.formula[:117] + "..."
        raise ValueError(
            f"Cannot read the formula {shown!r} at character {token.position + 1}: {cause}."
        )

    def accept(self, symbol: str) -> bool:
        found = self.tokens[-1][:2] == ("symbol", symbol)
        if found:
            self.tokens.pop()
        return found

    def expect(self, symbol: str) -> None:
        if not self.accept(symbol):
            self.fail(f"expected {symbol!r}", self.tokens[-1])

    def operator_name(self, token: _Token) -> str:
        if token.kind == "symbol" or (token.kind == "word" and token.text in KEYWORDS):
            return NAME_OF_SYMBOL.get(token.text.upper(), "")
        return ""

    def expression(self, binding: int, nesting: int) -> list[Node]:
        if nesting > 2 * MAX_NESTING:  # An operator and its parentheses each nest once.
            self.fail(f"it is nested more than {MAX_NESTING} deep", self.tokens[-1])
        left = self.operand(nesting + 1)
        compared = False
        for _ in range(MAX_NESTING + 1):
            token = self.tokens[-1]
            name = self.operator_name(token)
            if self.accept("**"):
                left = self.power(left)
            elif BINDING.get(name, 0) > binding:
                if compared and BINDING[name] == COMPARISON:
                    self.fail("comparisons do not chain; join them with AND", token)
                compared = BINDING[name] == COMPARISON
                self.tokens.pop()
                left = self.apply(name, [left, self.expression(BINDING[name], nesting + 1)], token)
            else:
                return left
        self.fail(f"it is nested more than {MAX_NESTING} deep", token)

    def power(self, base: list[Node]) -> list[Node]:
        token = self.tokens.pop()
        for name, exponent in EXPONENTS.items():
            if token.kind == "number" and float(token.text) == exponent:
                if self.tokens[-1].text == "**":
                    self.fail("put a repeated power in parentheses", token)
                return self.apply(name, [base], token)
        self.fail("the exponent must be 2 or 3; use sqrt, exp and log for others", token)

    def operand(self, nesting: int) -> list[Node]:
        if self.accept("("):
            inner = self.expression(0, nesting)
            self.expect(")")
            return inner
        token = self.tokens.pop()
        name = self.operator_name(token)
        if name == "not_":
            return self.apply(name, [self.expression(NOT, nesting)], token)
        if name == "sub":
            inner = self.expression(SIGN, nesting)
            if len(inner) == 1 and type(inner[0].value) is float:
                return [constant(-inner[0].value)]
            return self.apply("mul", [[constant(-1.0)], inner], token)
        if token.kind == "number":
            if not math.isfinite(float(token.text)):
                self.fail("the number is too large", token)
            return [constant(float(token.text))]
        if token.kind == "word" and token.text in ("True", "False"):
            return [constant(token.text == "True")]
        if token.kind == "word" and not name and self.accept("("):
            return self.call(token, nesting)
        return self.column(token)

    def call(self, token: _Token, nesting: int) -> list[Node]:
        if token.text in ACCESSORS:
            column = Column(self.name(self.tokens.pop()), kind=token.text)
            self.expect(")")
            return self.variable(column, token)
        arguments = [self.expression(0, nesting)]
        while self.accept(","):
            arguments.append(self.expression(0, nesting))
        self.expect(")")
        return self.apply(token.text, arguments, token)

    def apply(self, name: str, arguments: list[list[Node]], token: _Token) -> list[Node]:
        if not has_operator(self.pset, name):
            self.fail(f"the operator {name!r} is not among the operators in use", token)
        primitive = self.pset.mapping[name]
        if len(arguments) != primitive.arity:
            self.fail(f"{name} takes {primitive.arity} argument(s), not {len(arguments)}", token)
        nodes = [primitive]
        for argument, kind in zip(arguments, primitive.args, strict=True):
            nodes += converted(argument, kind, self.pset)
        return nodes

    def name(self, token: _Token) -> str:
        if token.kind == "quoted":
            return self.unescape(token.text[1:-1].replace("``", "`").replace('"', '\\"'), token)
        if token.kind != "word" or token.text in KEYWORDS:
            found = repr(token.text) if token.text else "the end"
            self.fail(f"expected a column, a number or a function, but found {found}", token)
        return token.text

    def unescape(self, text: str, token: _Token) -> str:
        try:
            return str(json.loads(f'"{text}"', strict=False))
        except ValueError:
            self.fail("write a backslash as two backslashes", token)

    def column(self, token: _Token) -> list[Node]:
        name = self.name(token)
        if self.tokens[-1].text == "==" and self.tokens[-2].kind == "string":
            self.tokens.pop()
            text = self.tokens.pop().text
            level = text[1:-1] if text[0] == "'" else self.unescape(text[1:-1], token)
            return self.variable(Column(name, kind="level", level=level), token)
        flag = Column(name, kind="flag")
        return self.variable(flag if flag in self.pset.variable_of else Column(name), token)

    def variable(self, column: Column, token: _Token) -> list[Node]:
        if column in self.pset.variable_of:
            return [self.pset.variable_of[column]]
        named = self.pset.mapping.get(column.name)
        if column.name in self.pset.context and named is not None and not named.arity:
            return [named]
        forms = [column_text(c) for c in self.pset.variable_of if c.name == column.name]
        if forms:
            self.fail(f"{column_text(column)} is not available; use {', '.join(forms[:8])}", token)
        self.fail(f"there is no usable column {column.name!r}", token)
