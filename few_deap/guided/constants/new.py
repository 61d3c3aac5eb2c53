"""Add an offset, a scale, an exponent or a column where the score test says that one pays."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...gp.expr import Expr, Path, call
from ...gp.operators import Array
from ...gp.simplify import COMPARISONS
from ...linear.subsets import Selection, best_subsets
from .fit import Fit
from .tape import Tape

_MOST_NEW = 3
#: A scale inside one of these only changes the outer scale or offset.
_HOMOGENEOUS = ("", "mul", "div", "square", "cube", "sqrt", "pow", "log", "abs")


class _Option(NamedTuple):
    path: Path
    #: Puts the constant around a part, at the value that changes nothing.
    insert: Callable[[Expr], Expr]
    #: The term's derivative by the constant.
    slope: Any
    #: Its cost beyond that of any constant, as a part of ``rarity_share``.
    exotic: float = 0.0


def with_new_constants(fit: Fit) -> list[Fit]:
    """Give a fit with up to three more constants, and one with the best offset or scale alone.

    Far from the minimum, several constants may only stand in for a long step of that one.
    """
    space = fit.rival.space
    if fit.deviance == np.inf or not {"add", "mul"} <= space.names:
        return []
    options = [(at, one) for at, tape in enumerate(fit.tapes) for one in _options(tape, fit)]
    if not options:
        return []
    unit, settings = space.likelihood.unit * fit.rival.share, space.settings
    plain = fit.rival.constant_cost
    costs = [
        plain * (1 + one.exotic) + one.exotic * settings.rarity_share * unit for _, one in options
    ]
    rows = fit.beside_terms([*fit.jacobian(), *(fit.coef[at] * one.slope for at, one in options)])
    plain_only = [np.inf if one.exotic else plain for _, one in options]
    subsets = _selected(fit, rows, [(costs, _MOST_NEW), (plain_only, 1)])
    return [_inserted([options[at] for at in subset], fit) for subset in subsets]


def _inserted(chosen: list[tuple[int, _Option]], fit: Fit) -> Fit:
    terms = fit.terms()
    # The deepest first, so that the other paths still hold.
    for at, option in sorted(chosen, key=lambda pair: -len(pair[1].path)):
        part = dict(terms[at].parts())[option.path]
        terms[at] = terms[at].replaced(option.path, option.insert(part))
    return Fit(terms, fit.rival)


def _options(tape: Tape, fit: Fit) -> Iterator[_Option]:
    space, sensitivities = fit.rival.space, tape.sensitivities(everywhere=True)
    for at, node in enumerate(tape.nodes):
        if not node.columns or node.type is bool or (parent := tape.parent_name(at)) == "eq":
            continue
        path, slope, value = tape.paths[at], sensitivities[at], tape.values[at]
        if parent not in ("", "add", "sub"):
            yield _Option(path, lambda part: part + 0.0, slope)
        if parent not in _HOMOGENEOUS and (parent not in COMPARISONS or path[-1]):
            yield _Option(path, lambda part: 1.0 * part, slope * value)
        if (
            "pow" in space.names
            and node.name not in ("mul", "div", "exp", "max")
            and value.min() >= 0
        ):
            logs = np.log(value + (value == 0))
            yield _Option(path, lambda part: call("pow", part, 1.0), slope * value * logs, 0.5)
        if parent not in (*_HOMOGENEOUS, "add", "sub") and not path[-1] and not space.levels(node):
            for column in fit.rival.leader.numeric_columns[:10]:
                if column.index not in node.columns:
                    centre = space.spread(column)[0]
                    values = fit.test.take(space.table[column.index]) - centre
                    yield _Option(path, partial(_plus, column - centre), slope * values, 0.7)


def _plus(column: Expr, part: Expr) -> Expr:
    return part + 0.0 * column


def _selected(
    fit: Fit, rows: Array, offers: list[tuple[list[float], int]]
) -> list[tuple[int, ...]]:
    """Pick among the last rows, with the first ones, the present constants', projected out.

    Each offer is a list of prices, and the most to pick at those.
    """
    rows /= np.linalg.norm(rows, axis=1, keepdims=True) + 1e-200
    present, rows = np.split(np.nan_to_num(rows), [len(rows) - len(offers[0][0])])
    vectors, sizes, _ = np.linalg.svd(present.T, full_matrices=False)
    basis = vectors[:, sizes > 1e-6]
    rows -= rows @ basis @ basis.T
    rows[np.einsum("mn,mn->m", rows, rows) < 1e-9] = 0.0
    squares = fit.squares - np.square(fit.residual @ basis).sum()
    gram = rows @ rows.T + 1e-14 * np.eye(len(rows))

    def deviance(explained: Any) -> Any:
        return fit.rival.deviance(squares - explained)

    picks = []
    for costs, most in offers:
        problem = Selection(gram[None], (rows @ fit.residual)[None], deviance, np.array(costs))
        found = best_subsets(problem, most)
        picks.append(min(found, key=found.__getitem__))
    return [pick for pick in dict.fromkeys(picks) if pick]
