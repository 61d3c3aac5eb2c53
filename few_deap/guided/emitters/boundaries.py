"""Thresholds on a product of powers, which are straight boundaries on the log scale."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from ...data.scaling import standard_rows
from ...gp.expr import Expr, call
from ...gp.operators import Array
from ...gp.simplify import chain
from ..rival import Rival
from ..space import Space
from .base import Emitter
from .ratios import column_logs

_ROWS, _MOST_FACTORS, _MOST_EXPONENT = 3000, 6, 3
#: A column is a factor if its slope is this many standard errors from 0.
_LEAST_T = 4.0
#: A sharp boundary explains about 1.5 times as much as a straight line across it, and a gradual
#: one less than the line.
_SHARPNESS = 1.15


class Boundaries(Emitter):
    """Find where a product of powers of positive columns makes the target jump.

    The slopes of a regression on the columns' logs are in proportion to the exponents.
    """

    rivals, tunes = ("best",), True

    def __call__(self, rival: Rival, parents: Sequence[Expr], rng: random.Random) -> Iterator[Expr]:  # noqa: D102
        yield from rival.space.memo.get("boundaries", lambda: list(_formulas(rival.space)))


def _formulas(space: Space) -> Iterator[Expr]:
    columns, logs = column_logs(space)
    most = space.n_rows // 5
    columns, logs = columns[:most], logs[:most, :_ROWS]
    if len(columns) < 2:
        return
    logs = logs - logs.mean(axis=1, keepdims=True)
    targets = standard_rows(space.likelihood.residual(space.likelihood.null_scores)[:, :_ROWS])
    inverse = np.linalg.pinv(logs @ logs.T, hermitian=True)
    for target in targets:
        slopes = inverse @ (logs @ target)
        errors = np.sqrt(inverse.diagonal().clip(min=1e-300)) * np.std(target - slopes @ logs)
        used = np.flatnonzero(np.abs(slopes) > _LEAST_T * errors)
        if 2 <= len(used) <= _MOST_FACTORS:
            yield from _thresholds([columns[at] for at in used], logs[used], target, space)


def _thresholds(columns: list[Expr], logs: Array, target: Array, space: Space) -> Iterator[Expr]:
    slopes = np.linalg.lstsq(logs.T, target)[0]
    roundings = [
        np.round(top * slopes / slopes[np.abs(slopes).argmax()])
        for top in range(1, _MOST_EXPONENT + 1)
    ]
    exponents = max(roundings, key=lambda one: _best_cut(one @ logs, target)[0])
    share, row = _best_cut(exponents @ logs, target)
    if share < _SHARPNESS * np.var(slopes @ logs):
        return
    above, below = (
        [call("pow", one, float(e)) for one, e in zip(columns, side, strict=True) if e > 0]
        for side in (exponents, -exponents)
    )
    product = chain("mul", above)
    if below:
        yield call("gt", product, chain("mul", below))
        product = product / chain("mul", below)
    product = space.simplifier.simplified(product)
    yield space.plainest_cut("gt", product, float(space.values(product)[row]))


def _best_cut(values: Array, target: Array) -> tuple[float, int]:
    """Give the share of a standardised target that one cut explains, and the last row below it."""
    ranked, n_rows = np.argsort(values, kind="stable"), len(values)
    below = np.arange(1, n_rows)
    shares = np.square(np.cumsum(target[ranked])[:-1]) / (below * (n_rows - below))
    return float(shares.max()), int(ranked[shares.argmax()])
