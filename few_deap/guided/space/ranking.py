"""Rank the columns by their own effect."""

import numpy as np

from ...data.scaling import standard_rows
from .memo import memoised
from .space import Space


@memoised
def by_main_effect(space: Space) -> list[int]:
    """Rank the columns by how much a parabola in each says about the target."""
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
