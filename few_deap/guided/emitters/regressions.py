"""Write a target as a product or a sum of a bank's entries."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ...gp.expr import Expr, call
from ...gp.operators import Array
from ...gp.simplify import chain, rounded
from ...linear.rounding import EXPONENT, simplest
from ..constants.fit import joined
from ..space.space import Space
from .bank import Bank
from .beam import Pick, beam_search

#: For each scale: the function of y, its derivative, and how a sum on it comes back to y.
_SCALES: dict[str, tuple[Callable[..., Any], ...]] = {
    "add": (lambda y: y, np.ones_like, lambda total: total),
    "sqrt": (np.square, lambda y: 2 * y, lambda total: call("sqrt", total)),
    "div": (np.reciprocal, lambda y: y**-2, lambda total: 1.0 / total),
    "log": (np.exp, np.exp, lambda total: call("log", total)),
}


def explanations(
    bank: Bank, bases: list[Expr], y: Array, weights: Array, *, width: int
) -> Iterator[list[Expr]]:
    """Search on one scale after another. ``weights`` multiply each row's error.

    A product may have any power of the ``bases``.
    """
    size = float(np.sqrt(np.sum(np.square(y * weights)) / np.sum(np.square(weights))))
    if not 0 < size < np.inf:
        return
    weights = weights / np.sqrt(np.mean(np.square(weights)))
    yield _products(bank, bases, y, weights, size, width)
    one_sign = max((y > 0).mean(), (y < 0).mean()) > 0.95
    suits = {"add": True, "sqrt": one_sign, "div": one_sign, "log": np.ptp(y) < 15}
    for name, (forward, slope, back) in _SCALES.items():
        if name in bank.space.names and suits[name]:
            shifted = y - (name == "log") * y.mean()
            floored = np.where(np.abs(shifted) < 0.02 * size, 0.02 * size, shifted)
            roots = weights / np.abs(slope(floored))
            sums = _sums(bank, forward(shifted), roots / roots.mean(), width)
            yield [back(total) + (name == "log") * float(y.mean()) for total in sums]


def monomials(space: Space, bases: list[Expr]) -> tuple[list[Expr], float]:
    """Regress log|y| on the logs of the bases, on all rows. Also give the share that is left."""
    y = space.y
    roots = _log_weights(y, np.ones(len(y)), float(np.sqrt(np.mean(np.square(y)))) or 1.0)
    bases, design, target = _log_regression(space, bases, y, roots)
    whole, left = (
        np.square(target - np.linalg.lstsq(rows.T, target)[0] @ rows).sum()
        for rows in (design[:1], design)
    )
    if not bases or not whole > 0:
        return [], 1.0
    return list(_folded([(one, False) for one in bases], design, target, space)), left / whole


def _log_weights(y: Array, weights: Array, size: float) -> Array:
    """Noise of one size is small on the log scale only where y is large."""
    return np.asarray((np.abs(y) * weights / size).clip(0.01, 1) * (y != 0))


def _log_of(space: Space, n_rows: int, formula: Expr, is_rate: bool = False) -> Array:
    values = space.values(formula)[:n_rows]
    return values if is_rate else np.log(np.abs(values) + (values == 0))


def _log_regression(
    space: Space, bases: list[Expr], y: Array, roots: Array
) -> tuple[list[Expr], Array, Array]:
    """Give the bases that are 0 only where y is, and the weighted design and target."""
    bases = [one for one in bases if (space.values(one)[: len(y)] != 0)[y != 0].all()]
    design = np.array([np.ones(len(y)), *(_log_of(space, len(y), one) for one in bases)])
    return bases, design * roots, np.log(np.abs(y) + (y == 0)) * roots


def _products(
    bank: Bank, bases: list[Expr], y: Array, weights: Array, size: float, width: int
) -> list[Expr]:
    space, roots = bank.space, _log_weights(y, weights, size)
    bases, base, target = _log_regression(space, bases, y, roots)
    candidates = bank.logs * roots.astype(np.float32)
    picks = beam_search(candidates, bank.factor_costs, base, target, width=width, depth=3)
    found: list[Expr] = []
    for pick in _varied(picks, bank):
        factors = [*((one, False) for one in bases), *map(bank.factor, pick.rows)]
        design = np.vstack(
            [base, *(_log_of(space, len(y), *one) * roots for one in factors[len(bases) :])]
        )
        if len(design) > 1 and np.isfinite(design).all():
            found += _folded(factors, design, target, space)
    return found


def _varied(picks: list[Pick], bank: Bank) -> list[Pick]:
    """Take the best few picks, and the best of each length: short ones are good parents."""
    shortest = {len(pick.rows): pick for pick in reversed(picks)}
    # Of one or two columns many entries are alike until their constants are fitted.
    singles = [pick for pick in picks if len(pick.rows) == 1][: 4 * (len(bank.columns) < 3)]
    return list(dict.fromkeys([*picks[:2], *shortest.values(), *singles]))


def _folded(
    factors: list[tuple[Expr, bool]], design: Array, target: Array, space: Space
) -> Iterator[Expr]:
    """Write a regression of logs as a product, with exponents as simple as it allows."""
    n_rows = len(target)
    level = design[0] / np.linalg.norm(design[0])
    design, target = (
        design[1:] - np.outer(design[1:] @ level, level),
        target - target @ level * level,
    )
    exponents = np.linalg.lstsq(design.T, target)[0]
    squares = float(np.square(target - exponents @ design).sum())

    def rise(extra: Any) -> Any:
        return n_rows * np.log1p(extra / (squares + 1e-14 * n_rows))

    neutrals = [{0.0: 2.0, 1.0: 1.0, -1.0: 1.0} if is_rate else EXPONENT for _, is_rate in factors]
    simple = simplest(exponents, design @ design.T, neutrals, rise, (8.0, 4.0))
    halves = [
        one if is_rate else round(2 * one) / 2
        for one, (_, is_rate) in zip(simple, factors, strict=True)
    ]
    for own in (simple.tolist(), halves):
        parts = []
        for (formula, is_rate), exponent in zip(factors, own, strict=True):
            if is_rate:
                parts.append(call("exp", exponent * formula))
            elif space.extremes(formula)[1] <= 0:
                parts.append(call("pow", -1.0 * formula, exponent))
            else:
                parts.append(
                    call(
                        "pow",
                        formula,
                        exponent if space.is_positive(formula) else float(round(exponent)),
                    )
                )
        yield chain("mul", parts)


def _sums(bank: Bank, y: Array, roots: Array, width: int) -> list[Expr]:
    space, target = bank.space, y * roots
    if not np.isfinite(target).all():
        return []
    candidates = bank.outputs * roots.astype(np.float32)
    picks = beam_search(
        candidates, bank.costs[bank.usable], roots[None], target, width=width, depth=4
    )
    found: list[Expr] = []
    for pick in _varied([one for one in picks if one.rows] or picks, bank):
        terms = [space.simplifier.simplified(bank.formula(bank.usable[row])) for row in pick.rows]
        design = (
            np.array([np.ones(len(y)), *(space.values(one)[: len(y)] for one in terms)]) * roots
        )
        norms = np.linalg.norm(design, axis=1)
        if terms and np.isfinite(norms).all() and norms.all():
            offset, *scales = (np.linalg.lstsq(design.T / norms, target)[0] / norms).tolist()
            total = joined(
                [
                    space.simplifier.simplified(rounded(s, 9) * one)
                    for s, one in zip(scales, terms, strict=True)
                ]
            )
            found.append(total + offset)
    return found
