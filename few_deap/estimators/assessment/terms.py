"""Count how often each formula comes back in the refits."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...gp.expr import Expr, Path

_COMMUTATIVE = frozenset(["add", "mul", "and_", "or_", "xor", "max", "min", "eq"])


@dataclass(frozen=True)
class Term:
    """A formula, taken apart so that it can be compared with those of other fits."""

    formula: str
    #: The formula without its constants, and with commuting arguments in a fixed order.
    shape: str
    #: In the order of the shape: each constant's path in the formula, and its value.
    constants: list[tuple[Path, float]]


def terms_of(estimator: Any) -> list[Term]:
    """Take a fitted model's formulas apart."""
    pairs = zip(estimator.features_["formula"], estimator.model_.chosen.features.terms, strict=True)
    return [Term(text, *_take_apart(term, ())) for text, term in pairs]


def _take_apart(formula: Expr, path: Path) -> tuple[str, list[tuple[Path, float]]]:
    if not formula.args:
        if type(formula.value) is float:
            return "c", [(path, formula.value)]
        return repr(formula.value if formula.column is None else formula.column), []
    parts = [_take_apart(part, (*path, at)) for at, part in enumerate(formula.args)]
    if formula.name in _COMMUTATIVE:
        parts.sort(key=lambda part: part[0])
    shape = f"{formula.operator.name}({', '.join(shape for shape, _ in parts)})"
    return shape, [constant for _, constants in parts for constant in constants]


def count_terms(found: list[list[Term]], own: list[Term]) -> pd.DataFrame:
    """Make the table. A shape is spelled as the fitted model has it, or else as it was first."""
    repeats: dict[str, set[int]] = defaultdict(set)
    values: dict[str, list[list[float]]] = defaultdict(list)
    shown: dict[str, Term] = {}
    for repeat, terms in enumerate(found):
        for term in terms:
            repeats[term.shape].add(repeat)
            values[term.shape].append([value for _, value in term.constants])
            shown.setdefault(term.shape, term)
    rows = []
    own_shapes = {term.shape for term in own}
    for term in [*own, *(one for one in shown.values() if one.shape not in own_shapes)]:
        ranges = [(min(one), max(one)) for one in zip(*values[term.shape], strict=True)]
        in_order = tuple(span for _, span in sorted(zip(term.constants, ranges, strict=False)))
        rows.append((term.formula, len(repeats[term.shape]) / len(found), in_order))
    table = pd.DataFrame(rows, columns=["formula", "frequency", "constants"])
    return table.sort_values("frequency", ascending=False, kind="stable", ignore_index=True)
