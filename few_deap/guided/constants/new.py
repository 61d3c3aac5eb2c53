"""Add an offset, a scale, an exponent or a column where the score test says that one pays."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ...gp.expr import Expr, Path, call
from ...gp.operators import Array
from ...gp.simplify import COMPARISONS
from ..penalty import constant_penalty
from .fit import Fit
from .tape import Tape

_MOST_NEW = 3
#: A scale inside one of these only changes the outer scale or offset.
_HOMOGENEOUS = ("", "mul", "div", "square", "cube", "sqrt", "pow", "log", "abs")
#: Inside these, a column may be added to the argument.
_TAKE_COLUMNS = (*COMPARISONS, "max", "sin", "cos", "tanh", "exp")


class _Option(NamedTuple):
    path: Path
    #: Puts the constant around a part, at the value that changes nothing.
    insert: Callable[[Expr], Expr]
    #: The term's derivative by the constant.
    slope: Any
    #: Its cost beyond that of any constant, as a part of ``exotic_share``.
    exotic: float = 0.0


def with_new_constants(fit: Fit) -> Fit:
    """Give a fit with up to three more constants."""
    space = fit.rival.space
    if fit.deviance == np.inf or not {"add", "mul"} <= space.names:
        return fit
    options = [(at, one) for at, tape in enumerate(fit.tapes) for one in _options(tape, fit)]
    if not options:
        return fit
    unit, settings = space.likelihood.unit * fit.rival.share, space.settings
    plain = constant_penalty(space, fit.rival.leader.precision, fit.rival.share)
    costs = [
        plain * (1 + one.exotic) + one.exotic * settings.exotic_share * unit for _, one in options
    ]
    rows = fit.beside_terms([*fit.jacobian(), *(fit.coef[at] * one.slope for at, one in options)])
    chosen = [options[at] for at in _forward_selection(fit, rows, np.array(costs))]
    terms = fit.terms()
    # The deepest first, so that the other paths still hold.
    for at, option in sorted(chosen, key=lambda pair: -len(pair[1].path)):
        part = dict(terms[at].parts())[option.path]
        terms[at] = terms[at].replaced(option.path, option.insert(part))
    return Fit(terms, fit.rival) if chosen else fit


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
        if parent in _TAKE_COLUMNS and not path[-1] and not space.levels(node):
            for column in fit.rival.leader.numeric_columns[:10]:
                if column.index not in node.columns:
                    values = fit.test.take(space.table[column.index])
                    centre = space.spread(column)[0]
                    yield _Option(
                        path, partial(_plus, column - centre), slope * (values - centre), 0.7
                    )


def _plus(column: Expr, part: Expr) -> Expr:
    return part + 0.0 * column


def _forward_selection(fit: Fit, rows: Array, costs: Array) -> list[int]:
    """Pick among the last rows, with the first ones, the present constants', already in."""
    n_present = len(rows) - len(costs)
    gram, slopes, squares = rows @ rows.T, rows @ fit.residual, fit.squares
    floor, chosen = 1e-9 * gram.diagonal() + 1e-18 * np.median(gram.diagonal()) + 1e-200, []
    for step in range(n_present + _MOST_NEW):
        explained = (
            np.square(slopes) / np.maximum(gram.diagonal(), floor) * (gram.diagonal() > floor)
        )
        at = step
        if step >= n_present:
            gains = fit.rival.deviance(squares) - fit.rival.deviance(
                squares - explained[n_present:]
            )
            if not (gains - costs).max() > 0:
                break
            chosen.append(int((gains - costs).argmax()))
            at = n_present + chosen[-1]
        if explained[at] > 0:
            ratios = gram[at] / gram[at, at]
            squares, slopes = squares - explained[at], slopes - ratios * slopes[at]
            gram = gram - np.outer(ratios, gram[at])
    return chosen
