"""Foresee how long a learner will take, from its fits on a few rows."""

import math
import warnings
from time import perf_counter
from typing import Any

import numpy as np

from ..data.scaling import standardise
from ..data.splits import sample_rows
from ..data.task import Task
from .fitting import fit_clone

_FIRST_ROWS = 250
#: A fit that takes this long shows how the time grows.
_LONG_ENOUGH = 0.2


def least_seconds(task: Task, learner: Any) -> float:
    """Estimate what no time limit can cut: one validation of the raw columns, and the last fit."""
    rows, rng = task.sample, np.random.default_rng(task.seed)
    codes = None if task.classes is None else rows.target
    size, seconds, power = 0, 0.0, 1.0
    while seconds < _LONG_ENOUGH and size < len(rows):
        size = min(max(2 * size, _FIRST_ROWS), len(rows))
        some = rows[sample_rows(np.arange(len(rows)), size, codes, rng)]
        X, started = np.array(some.X), perf_counter()
        standardise(X, some.weights)
        try:
            with warnings.catch_warnings(action="ignore"):
                fit_clone(learner, X, some.y, some.weights).predict(X[: size // 4 + 1])
        except Exception:  # It may need more rows. If not, the real fit tells what is wrong.
            seconds = 0.0
            continue
        earlier, seconds = seconds, perf_counter() - started
        # A fixed cost gives a power of 0, and a kernel machine one of 2.
        power = float(np.clip(math.log2(seconds / earlier), 0, 2)) if earlier else 1.0
    sizes = [len(task.all_rows), *(len(train) for train, _ in task.folds)]
    return float(sum(seconds * (n_rows / size) ** power for n_rows in sizes))
