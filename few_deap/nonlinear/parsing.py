"""Read a formula that has named constants: ``{K}``, ``{K=0.1}`` or ``{K[state]}``."""

import math
import re

import numpy as np
from deap.gp import PrimitiveSetTyped

from ..data.task import Task
from ..gp.expr import Expr, call, variable
from ..gp.nodes import Column, Variable
from ..gp.nodes import constant as number_node
from ..gp.parser import Parser
from ..gp.pset import variables
from ..gp.tokens import Scanner, Token
from ..gp.trees import Node, from_tree
from .form import Form, Levels, constant

_DECLARATION = re.compile(
    r"\{\s*(?P<name>[^\W\d]\w*)\s*(?:\[\s*(?P<by>.+?)\s*\])?\s*(?:=(?P<start>[^\[\]]+))?\}",
    re.DOTALL,
)
#: Each level has its own constants, and all are fitted together.
MOST_LEVELS = 200


def has_named_constants(formula: object) -> bool:
    """Tell whether some text declares a constant."""
    return bool(_declarations(formula))


def grouping_columns(formula: object) -> list[str]:
    """Name the columns by whose levels the constants of some text differ."""
    return [_unquoted(found["by"]) for found in _declarations(formula) if found["by"]]


def _declarations(formula: object) -> list[re.Match[str]]:
    try:
        tokens = Scanner(formula).tokens if isinstance(formula, str) and "{" in formula else []
    except ValueError:  # The parser will say what is wrong.
        return []
    found = (_DECLARATION.fullmatch(token.text) for token in tokens if token.kind == "constant")
    return list(filter(None, found))


def _unquoted(name: str) -> str:
    return name[1:-1].replace("``", "`") if name[0] == name[-1] == "`" else name


class _FormParser(Parser):
    def __init__(self, formula: str, pset: PrimitiveSetTyped) -> None:
        super().__init__(formula, pset)
        #: For each constant, its start and its column of levels.
        self.starts: dict[str, float] = {}
        self.groupings: dict[str, str] = {}

    def named_constant(self, token: Token) -> list[Node]:
        if (found := _DECLARATION.fullmatch(token.text)) is None:
            self.fail("write a constant as {K}, {K=0.1}, {K[column]} or {K[column]=0.1}", token)
        name = found["name"]
        if found["start"] is not None:
            try:
                start = float(found["start"])
            except ValueError:
                start = math.nan
            if not math.isfinite(start):
                self.fail(f"the starting value of {name} must be a number", token)
            if self.starts.setdefault(name, start) != start:
                self.fail(f"{name} has two starting values", token)
        if found["by"] and self.groupings.setdefault(name, by := _unquoted(found["by"])) != by:
            self.fail(f"{name} can differ by the levels of only one column", token)
        leaf = constant(name)
        return [Variable(name, leaf.index, leaf.column)]

    def variable(self, column: Column, token: Token) -> list[Node]:
        is_known = any(own.name == column.name for own in self.pset.variable_of)
        if column == Column("pi") and not is_known:
            return [number_node(math.pi)]
        if not is_known and column.name.isidentifier() and column.name not in self.pset.context:
            hint = f"write a constant to fit as {{{column.name}}}"
            self.fail(f"there is no usable column {column.name!r}; {hint}", token)
        return super().variable(column, token)


def parse_form(formula: str, task: Task) -> Form:
    """Read a form. A constant with no starting value has NaN."""
    parser = _FormParser(formula, task.pset)
    form = Form(from_tree(parser.whole(), task.pset), {})
    starts = {leaf: parser.starts.get(leaf.column.name, math.nan) for leaf in form.constants}
    form = form.edited(form.formula, starts)
    for name, column in parser.groupings.items():
        form = form.by_level(constant(name), levels_of(column, task))
    return form


def levels_of(name: str, task: Task) -> Levels:
    """Give the levels of a category, a flag or a column of codes."""
    own = [variable(node.index, node.column) for node in variables(task.pset)]
    own = [column for column in own if column.column.name == name]
    table = task.all_rows.X
    tests: dict[str, Expr] = {column.column.level: column for column in own if column.category}
    plain = [column for column in own if column.column.kind in ("number", "flag")]
    if plain and plain[0].type is bool:
        tests = {"False": call("not_", plain[0]), "True": plain[0]}
    elif plain:
        values = np.unique(table[:, plain[0].index])[: MOST_LEVELS + 1].tolist()
        tests = {f"{value:.15g}": call("eq", plain[0], value) for value in values}
    if len(tests) < 2:
        raise ValueError(f"Column {name!r} must be a column of X with two or more levels.")
    if gaps := [gap for gap in own if gap.column.kind == "missing" and table[:, gap.index].any()]:
        count = int(table[:, gaps[0].index].sum())
        raise ValueError(f"Column {name!r} is missing in {count} row(s), which need a level.")
    if len(tests) > min(MOST_LEVELS, len(table) / 2):
        raise ValueError(
            f"Column {name!r} has too many levels for a constant each: at most {MOST_LEVELS}, and "
            "at most half as many as there are rows."
        )
    return Levels(name, tuple(tests), tuple(tests.values())[1:])
