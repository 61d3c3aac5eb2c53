"""Read a formula into a tree. Nothing in it is ever run as code."""

import math
from functools import reduce

from deap.gp import PrimitiveSetTyped

from .dates import days_of
from .geometry import FUNCTIONS, geometry_of
from .grammar import fits
from .nodes import ACCESSORS, Column, constant
from .notation import COMPARISON, NOT, SIGN
from .operators import EVERY_BUILTIN, EXTENDED, KEYWORDS, NAME_OF_EXPONENT, NAME_OF_SYMBOL
from .printers.infix import column_text
from .pset import has_operator, operators_of, variables
from .tokens import Scanner, Token
from .trees import Feature, Node, converted, from_tree, levels, to_nodes

MAX_LENGTH = 100_000
MAX_NESTING = 100
#: A larger set is a chain of chains, so that it keeps within the limit on nesting.
_LONGEST_CHAIN = 32
_BINDING = {
    name: one.notation.binding
    for name, one in EVERY_BUILTIN.items()
    if one.notation.symbol and len(one.inputs) == 2
}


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
    return Feature(Parser(formula, pset).whole())


class Parser(Scanner):
    """Precedence climbing over a list of tokens."""

    def __init__(self, formula: str, pset: PrimitiveSetTyped) -> None:
        if not isinstance(formula, str):
            raise TypeError(f"A formula must be text; got {formula!r}.")
        if len(formula) > MAX_LENGTH:
            raise ValueError(
                f"The formula has {len(formula):,} characters; the limit is {MAX_LENGTH:,}."
            )
        self.pset = pset
        operators_of(pset)  # A hand-built set gets our nodes here.
        if not hasattr(pset, "variable_of"):
            pset.variable_of = {variable.column: variable for variable in variables(pset)}
        super().__init__(formula)

    def whole(self) -> list[Node]:
        """Read the formula to its end."""
        nodes = self.expression(0, 0)
        token = self.tokens.pop()
        if token.kind != "end":
            self.fail(f"unexpected {token.text!r} (put a name with spaces in backticks)", token)
        if max(levels(nodes)) > MAX_NESTING:
            self.fail(f"it is nested more than {MAX_NESTING} deep", token)
        return nodes

    def operator_name(self, token: Token) -> str:
        """Name the operator that a token spells, if any."""
        if token.kind == "symbol" or (token.kind == "word" and token.text in KEYWORDS):
            return NAME_OF_SYMBOL.get(token.text.upper(), "")
        return ""

    def expression(self, binding: int, nesting: int) -> list[Node]:
        """Read operands for as long as their operators bind more tightly than this."""
        if nesting > 2 * MAX_NESTING:  # An operator and its parentheses each nest once.
            self.fail(f"it is nested more than {MAX_NESTING} deep", self.tokens[-1])
        left = self.operand(nesting + 1)
        compared = False
        for _ in range(MAX_NESTING + 1):
            token = self.tokens[-1]
            name = self.operator_name(token)
            if self.accept("**"):
                left = self.power(left, token, nesting + 1)
            elif _BINDING.get(name, 0) > binding:
                if compared and _BINDING[name] == COMPARISON:
                    self.fail("comparisons do not chain; join them with AND", token)
                compared = _BINDING[name] == COMPARISON
                self.tokens.pop()
                left = self.apply(name, [left, self.expression(_BINDING[name], nesting + 1)], token)
            else:
                return left
        self.fail(f"it is nested more than {MAX_NESTING} deep", token)

    def power(self, base: list[Node], sign: Token, nesting: int) -> list[Node]:
        """Read what follows ``**``."""
        token = self.tokens[-1]
        name = NAME_OF_EXPONENT.get(float(token.text)) if token.kind == "number" else None
        has_pow = operators_of(self.pset).get("pow") is EXTENDED["pow"]
        if name and (has_operator(self.pset, name) or not has_pow):
            nodes = self.apply(name, [base], self.tokens.pop())
        elif has_pow:
            nodes = self.apply("pow", [base, self.operand(nesting)], sign)
        else:
            self.fail("the exponent must be 2 or 3, since the built-in 'pow' is not in use", token)
        if self.tokens[-1].text == "**":
            self.fail("put a repeated power in parentheses", token)
        return nodes

    def operand(self, nesting: int) -> list[Node]:
        """Read a number, a column, a call, or a formula in parentheses."""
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
        if token.kind == "constant":
            return self.named_constant(token)
        if token.kind == "word" and token.text in ("True", "False"):
            return [constant(token.text == "True")]
        if token.kind == "word" and not name and self.accept("("):
            return self.call(token, nesting)
        return self.column(token)

    def named_constant(self, token: Token) -> list[Node]:
        """Read a name in braces, which only a column may have here."""
        if Column(token.text) not in self.pset.variable_of:
            self.fail(f"{token.text} is a constant to fit, which needs an estimator", token)
        return self.variable(Column(token.text), token)

    def call(self, token: Token, nesting: int) -> list[Node]:
        """Read a function's arguments."""
        if token.text == "date" and self.tokens[-1].kind == "string":
            return self.date(token)
        if token.text in ACCESSORS:
            column = Column(self.name(self.tokens.pop()), kind=token.text)
            self.expect(")")
            return self.variable(column, token)
        if token.text in FUNCTIONS and not has_operator(self.pset, token.text):
            return self._compound(token)
        arguments = [self.expression(0, nesting)]
        while self.accept(","):
            arguments.append(self.expression(0, nesting))
        self.expect(")")
        return self.apply(token.text, arguments, token)

    def _compound(self, token: Token) -> list[Node]:
        if (geometry := geometry_of(self.pset)) is None:
            self.fail(f"the operator {token.text!r} is not among the operators in use", token)
        names = [self.name(self.tokens.pop())]
        while self.accept(","):
            names.append(self.name(self.tokens.pop()))
        self.expect(")")
        try:
            return to_nodes(geometry.formula(token.text, names), self.pset, float)
        except ValueError as error:
            self.fail(str(error), token)

    def apply(self, name: str, arguments: list[list[Node]], token: Token) -> list[Node]:
        """Give an operator its arguments, each converted to its type."""
        if not has_operator(self.pset, name):
            self.fail(f"the operator {name!r} is not among the operators in use", token)
        primitive = self.pset.mapping[name]
        if len(arguments) != primitive.arity:
            self.fail(f"{name} takes {primitive.arity} argument(s), not {len(arguments)}", token)
        nodes = [primitive]
        for argument, kind in zip(arguments, primitive.args, strict=True):
            if kind not in (float, bool):
                part = from_tree(argument, self.pset)
                is_whole = issubclass(kind, int) and part.value is not None and not part.value % 1
                if not (is_whole or fits(part, kind, self.pset)):
                    self.fail(f"{name} needs the type {kind.__name__} in place of {part}", token)
                argument = to_nodes(part, self.pset, kind)
            nodes += converted(argument, kind, self.pset)
        return nodes

    def date(self, token: Token) -> list[Node]:
        """Read a date as its number of days."""
        text = self.string()
        try:
            days = days_of(text)
        except ValueError:
            self.fail(f"{text!r} is not a date such as 2013-07-01 or 2013-07-01T12:30", token)
        self.expect(")")
        return [constant(days)]

    def level_set(self, name: str, token: Token) -> list[Node]:
        """Read the levels in braces, as a test for any of them."""

        def either(left: list[Node], right: list[Node]) -> list[Node]:
            return self.apply("or_", [left, right], token)

        tests: list[list[Node]] = []
        while not tests or self.accept(","):
            tests.append(self.variable(Column(name, kind="level", level=self.string()), token))
        if not self.accept_words("}"):
            self.fail("expected '}'", self.tokens[-1])
        starts = range(0, len(tests), _LONGEST_CHAIN)
        return reduce(either, [reduce(either, tests[at : at + _LONGEST_CHAIN]) for at in starts])

    def level_cut(self, name: str, sign: str, level: str, token: Token) -> list[Node]:
        """Read a comparison of an ordered category with one of its levels."""
        cuts = [c for c in self.pset.variable_of if c.name == name and c.kind == "at_least"]
        if not cuts:
            self.fail(f"{sign} needs an ordered category, and {name!r} is not one", token)
        order = [cut.level for cut in cuts]
        # Only the lowest level has a column and no cut.
        if level not in order:
            self.variable(Column(name, kind="level", level=level), token)
        position = (order.index(level) if level in order else -1) + (sign in (">", "<="))
        if not 0 <= position < len(cuts):
            self.fail(f"{sign} {level!r} is the same for every level of {name!r}", token)
        nodes = self.variable(cuts[position], token)
        return self.apply("not_", [nodes], token) if sign[0] == "<" else nodes

    def column(self, token: Token) -> list[Node]:
        """Read a column, with any test of its levels."""
        name = self.name(token)
        if self.accept_words("in {", "in{"):
            return self.level_set(name, token)
        if self.accept_words("not in {", "not in{", "NOT in {", "NOT in{"):
            return self.apply("not_", [self.level_set(name, token)], token)
        sign = self.tokens[-1].text
        if sign in ("==", ">=", ">", "<=", "<") and self.tokens[-2].kind == "string":
            self.tokens.pop()
            if sign != "==":
                return self.level_cut(name, sign, self.string(), token)
            return self.variable(Column(name, kind="level", level=self.string()), token)
        flag = Column(name, kind="flag")
        return self.variable(flag if flag in self.pset.variable_of else Column(name), token)

    def variable(self, column: Column, token: Token) -> list[Node]:
        """Look a column up in the primitive set."""
        if column in self.pset.variable_of:
            return [self.pset.variable_of[column]]
        named = self.pset.mapping.get(column.name)
        if column.name in self.pset.context and named is not None and not named.arity:
            return [named]
        forms = [column_text(c) for c in self.pset.variable_of if c.name == column.name]
        if forms:
            self.fail(f"{column_text(column)} is not available; use {', '.join(forms[:8])}", token)
        hint = "; write a power with **" * ("^" in column.name)
        self.fail(f"there is no usable column {column.name!r}{hint}", token)
