"""Exponentials, with rates from a scan: growth, decay and the approach to a limit."""

import itertools
import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...gp.expr import Expr, call
from ...gp.operators import Array
from ...gp.simplify import rounded
from ..constants.fit import joined
from ..linear_model import LinearModel
from ..rival import Rival
from ..space import Space
from .bank import BANK_ROWS
from .base import Emitter
from .beam import Pick, beam_search
from .products import fit_batches

_MOST_COLUMNS = 4
#: How many times an exponential grows or shrinks by e over its argument's range.
_FOLDINGS = np.r_[-np.geomspace(0.7, 45, 13), np.geomspace(0.7, 16, 10)]


class Rates(Emitter):
    """Look for a law that is a short sum of exponentials, each perhaps times a column.

    Rates are scanned along columns, their reciprocals, products and ratios, and are then fitted.
    The sum stands for ``y``, ``log|y|`` or ``1 / y``. The emitter works only where a model of at
    most four columns leaves little to explain.
    """

    rivals, tunes = ("empty",), True

    def __call__(  # noqa: D102
        self, rival: Rival, parents: Sequence[Expr], rng: random.Random
    ) -> list[Expr]:
        space = rival.space
        if not rival.is_precise or rival.is_exact or space.rows.link != "identity":
            return []
        used = {index for member in rival.leader.members for index in member.columns}
        numeric = {one.index for one in rival.leader.numeric_columns}
        if not 0 < len(used) <= _MOST_COLUMNS or not used <= numeric:
            return []
        if not {"exp", "mul", "add"} <= space.names:
            return []

        def search() -> list[Expr]:
            # Judged as the empty model would, so that the result depends on the key alone.
            narrow = rival.narrowed(BANK_ROWS, rng)
            judge = replace(narrow, leader=LinearModel.of(space, ()), parsimonious=False)
            return fit_batches(_sums(space, [space.columns[at] for at in sorted(used)]), judge, 3)

        return space.memo.get(("rates", *sorted(used)), search)  # type: ignore[no-any-return]


def _arguments(space: Space, columns: list[Expr]) -> list[Expr]:
    divisors = [one for one in columns if "div" in space.names and space.extremes(one)[0] > 0]
    return [
        *columns,
        *(1.0 / one for one in divisors),
        *(a * b for a, b in itertools.combinations(columns, 2)),
        *(a / b for a in columns for b in divisors if a != b),
    ]


def _entries(space: Space, argument: Expr, columns: list[Expr]) -> tuple[list[Expr], Array]:
    """List an argument's exponentials, the other columns and their products, with their values."""
    own = space.values(argument)[:BANK_ROWS]
    rates = [rounded(float(one), 3) for one in _FOLDINGS / (np.ptp(own) or 1.0)]
    rates = [rate for rate in rates if np.abs(rate * own).max() < 60]
    formulas = [call("exp", rate * argument) for rate in rates]
    values = np.exp(np.outer(rates, own))
    others = [one for one in columns if one.index not in argument.columns]
    factors = [space.values(one)[:BANK_ROWS] for one in others]
    return (
        [*formulas, *others, *(one * formula for one in others for formula in formulas)],
        np.vstack([values, *factors, *(one * values for one in factors)]),
    )


def _sums(space: Space, columns: list[Expr]) -> Iterator[list[Expr]]:
    """Give the best sums of one, two and three entries, on one scale after another."""
    y = space.y[:BANK_ROWS]
    entries = [_entries(space, one, columns) for one in _arguments(space, columns)]
    scales: list[tuple[Array, Array, Callable[[Expr], Expr]]]
    scales = [(y, np.ones(len(y)), lambda total: total)]
    if max((y > 0).mean(), (y < 0).mean()) > 0.95:
        floored = np.abs(y).clip(min=1e-3 * np.abs(y).mean())
        scales += [(np.log(floored), floored, lambda total: call("exp", total))]
        scales += [(1 / floored, floored**2, lambda total: 1.0 / total)] * ("div" in space.names)
    for target, slopes, back in scales:
        found = [one for own in entries for one in _picks(space, *own, target, slopes)]
        found.sort(key=lambda one: one[0].objective)
        by_length = ([total for pick, total in found if len(pick.rows) == n] for n in (1, 2, 3))
        yield [back(total) for totals in by_length for total in totals[:2]]


def _picks(
    space: Space, formulas: list[Expr], values: Array, target: Array, weights: Array
) -> Iterator[tuple[Pick, Expr]]:
    """Give the best sum of each length. ``weights`` multiply each row's error."""
    roots = weights / weights.mean()
    sizes = np.sqrt(np.square(values * roots).mean(axis=1)) + 1e-200
    values, target = values * roots / sizes[:, None], target * roots
    costs = np.array([one.size / 2 for one in formulas])
    picks = beam_search(values.astype(np.float32), costs, roots[None], target, width=12, depth=3)
    for pick in {len(one.rows): one for one in reversed(picks) if one.rows}.values():
        rows = list(pick.rows)
        offset, *coef = np.linalg.lstsq(np.vstack([roots, values[rows]]).T, target)[0].tolist()
        terms = [one / float(sizes[at]) * formulas[at] for one, at in zip(coef, rows, strict=True)]
        yield pick, joined([*map(space.simplifier.simplified, terms)]) + offset
