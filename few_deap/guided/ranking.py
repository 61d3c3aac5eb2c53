"""Rank the columns by their own effect, and find those that repeat another."""

import numpy as np
from scipy.stats import rankdata

from ..data.scaling import standard_rows
from .space import Space

#: Columns whose ranks are correlated above this say the same.
_ALIKE = 0.97
_COMPARED_COLUMNS, _COMPARED_ROWS = 100, 1000


def by_main_effect(space: Space) -> list[int]:
    """Rank the columns by how much a parabola in each says about the target."""

    def rank() -> list[int]:
        likelihood = space.likelihood
        target = likelihood.working_target
        target = (target - target.mean(axis=1, keepdims=True)) * likelihood.weights
        scores = np.empty(space.n_columns)
        for start in range(0, space.n_columns, 256):
            block = space.standard_columns[start : start + 256]
            bends = standard_rows(np.square(block.clip(-3, 3)))
            explained = np.square(block @ target.T) + np.square(bends @ target.T)
            scores[start : start + 256] = explained.sum(axis=1)
        return np.argsort(-scores, kind="stable").tolist()  # type: ignore[no-any-return]

    return space.memo.get("main effects", rank)  # type: ignore[no-any-return]


def principal(space: Space, index: int) -> int:
    """Give the first column that orders the rows as this one does, which is mostly itself."""

    def find() -> dict[int, int]:
        leading = sorted(by_main_effect(space)[:_COMPARED_COLUMNS])
        columns = [at for at in leading if not space.is_flag(space.columns[at])]
        ranks = standard_rows(rankdata(space.table[columns, :_COMPARED_ROWS], axis=1))
        alike = np.abs(ranks @ ranks.T) > _ALIKE * ranks.shape[1]
        rows = zip(columns, alike, strict=True)
        return {at: columns[row.argmax()] for at, row in rows if row.any()}

    return int(space.memo.get("principals", find).get(index, index))
