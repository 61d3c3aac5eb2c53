"""Many columns under a ridge, for models that are not meant to be read."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ...data.scaling import standard_rows
from ...gp.expr import Expr
from ...gp.operators import Array
from ..space.levels import rare_levels, reference_levels
from ..space.memo import memoised
from ..space.ranking import by_main_effect
from ..space.space import Space

#: Past this many columns, the table is seen through its principal components.
_MOST_COLUMNS = 256
#: So many leading columns have bends, and products with each other.
_BENT_COLUMNS, _PAIRED_COLUMNS = 20, 12


class Background(NamedTuple):
    """The variance that a ridge expects each block to explain, as a multiple of the noise's.

    With ``linear=None``, the evidence tunes a penalty for each raw column. With ``logs``, the
    linear block has the logarithms of the amounts, as a model of proportions would.
    """

    linear: float | None = None
    bends: float = 0.0
    products: float = 0.0
    logs: bool = False

    def n_departures(self, space: Space) -> int:
        """Count the ways in which it departs from the textbook's regression."""
        return bool(self.bends) + bool(self.products) + (self.logs != prefers_logs(space))

    def design(self, space: Space) -> tuple[Array, Array]:
        """Give the columns, one in each row, and their penalties for a curvature of 1."""
        ratios = (self.linear or 1.0, self.bends, self.products)
        makers = (_logs if self.logs else _plain, _bends, _products)
        blocks = [(make(space), ratio) for make, ratio in zip(makers, ratios, strict=True) if ratio]
        penalties = [np.full(len(block), len(block) / ratio) for block, ratio in blocks]
        return np.concatenate([block for block, _ in blocks]), np.concatenate(penalties)


def prefers_logs(space: Space) -> bool:
    """Tell whether errors are relative, where the textbook's model is a product of powers."""
    return getattr(space.likelihood.loss, "power", 0) >= 2


@memoised
def raw_columns(space: Space) -> list[Expr]:
    """List the columns of the linear block: all but reference levels and rare ones."""
    columns = [one for one in space.columns if not one.column.is_derived]
    if (constraints := space.task.constraints) is not None:
        columns = list(constraints.plain_columns) or constraints.first_waves
    references, rare = reference_levels(space), rare_levels(space)
    columns = [one for one in columns if one not in references]
    return [one for one in columns if one not in rare] or columns


@memoised
def _plain(space: Space) -> Array:
    return _linear(space, space.standard_columns)


@memoised
def _logs(space: Space) -> Array:
    columns = space.standard_columns.copy()
    for one in raw_columns(space):
        if (
            not one.args
            and (low := space.extremes(one)[0]) >= 0
            and one.column.kind == "number"
            and not space.is_flag(one)
        ):
            columns[one.index] = standard_rows(np.log(space.table[[one.index]] + (low == 0)))
    return _linear(space, columns)


def _linear(space: Space, columns: Array) -> Array:
    if (raw := raw_columns(space))[0].args:  # Every column is periodic.
        return space.outputs(raw)
    if len(raw) < len(columns):
        columns = columns[[one.index for one in raw]]
    if any(one.category for one in raw):
        columns = columns * _level_scales(raw, space)[:, None]
    if len(columns) <= _MOST_COLUMNS:
        return columns
    count = min(_MOST_COLUMNS // 2, max(space.n_rows // 3, 1))
    _, sizes, components = randomized_svd(
        columns.astype(np.float32), count, n_iter=1, random_state=0
    )
    return np.asarray(sizes[:, None] * components, dtype=np.float64)


def _level_scales(raw: list[Expr], space: Space) -> Array:
    """Give a category's levels one prior in the target's unit, and many little more than few.

    Otherwise a column of fifty states would ask for shrinkage that silences every other column.
    """
    shares = np.ones(len(raw))
    for name in {one.category for one in raw} - {None}:
        own = [at for at, one in enumerate(raw) if one.category == name]
        variances = space.table[[raw[at].index for at in own]].var(axis=1) + 1e-12
        shares[own] = variances / variances.sum() * np.sqrt(len(own))
    return np.asarray(np.sqrt(shares / shares.mean()))


def _leading(space: Space) -> list[int]:
    raw = {one.index for one in raw_columns(space)}
    return [at for at in by_main_effect(space) if at in raw]


@memoised
def _bends(space: Space) -> Array:
    """Give hinges at the quartiles, less the straight line that the linear block has."""
    numeric = (at for at in _leading(space)[:200] if not space.is_flag(space.columns[at]))
    columns = space.standard_columns[sorted(list(numeric)[:_BENT_COLUMNS])]
    knots = np.quantile(columns, [0.25, 0.5, 0.75], axis=1)
    hinges = np.maximum(columns - knots[:, :, None], 0)
    hinges -= (hinges * columns).mean(axis=2, keepdims=True) * columns
    hinges[hinges.std(axis=2) < 1e-9] = 0.0
    return _varying(standard_rows(hinges.reshape(-1, space.n_rows)))


@memoised
def _products(space: Space) -> Array:
    leading = sorted(_leading(space)[:_PAIRED_COLUMNS])
    columns = space.standard_columns[leading].clip(-3, 3)
    sources = [space.columns[at].column.name for at in leading]
    pairs = [(i, j) for i, j in combinations(range(len(leading)), 2) if sources[i] != sources[j]]
    first, second = np.array(pairs, dtype=np.intp).reshape(-1, 2).T
    return _varying(standard_rows(columns[first] * columns[second]))


def _varying(rows: Array) -> Array:
    return rows[rows.any(axis=1)]
