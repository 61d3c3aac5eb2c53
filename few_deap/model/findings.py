"""Look for what makes a good score misleading."""

import numpy as np
from scipy.stats import rankdata

from ..data.splits import sample_rows
from ..data.task import Task
from ..gp.operators import Array
from ..gp.pset import variables
from .fitted import Findings

_LEAK_ROWS = 500
#: Fewer rows than this, or than half of it in the second class, are sorted perfectly by chance.
_LEAST_ROWS = 30
#: A column leaks the target if it leaves less than this share of the variance unexplained.
_UNEXPLAINED_RANKS, _UNEXPLAINED_CLASSES = 0.02, 0.05
#: The bulk of the target leaves out this share on each side, and an outlier is this many of the
#: bulk's ranges outside it.
_TAIL, _OUTLIER_RANGES = 0.02, 5
#: Whole numbers that come down to this are counts, and not prices.
_SMALL_COUNT = 5
_COUNT_SKEWNESS, _AMOUNT_SKEWNESS = 0.25, 1.0


def examine(task: Task) -> Findings:
    """Count the repeated rows, and word the warnings."""
    warnings = []
    if (name := _leaking_column(task)) is not None:
        warnings.append(
            f"Column {name!r} alone predicts the target almost perfectly. If it is derived from "
            "the target, or is known only afterwards, leave it out."
        )
    least_squares = task.classes is None and task.loss is None
    if least_squares and len(far := _outliers(task.all_rows.y)):
        extreme = far[np.abs(far - np.median(task.all_rows.y)).argmax()]
        what = (
            "an extreme outlier," if len(far) == 1 else f"{len(far):,} extreme outliers, as far as"
        )
        warnings.append(
            f"The target has {what} {extreme:.6g}, and the squared error depends on little else. "
            "Correct or drop such rows, take the target's logarithm, or try loss='huber'."
        )
    suggestion = _suggestion(task.all_rows.y) if least_squares else None
    weights = "counts" if task.from_counts else "sampling weights" if task.is_weighted else None
    return Findings(task.n_repeats, tuple(warnings), suggestion, weights)


def _suggestion(y: Array) -> str | None:
    """Name the loss for a target that is never negative, and has a long right tail."""
    if len(y) < _LEAST_ROWS or y.min() < 0 or y.min() > y.mean() / 2 or len(np.unique(y)) < 3:
        return None
    scaled = (y - y.mean()) / np.ptp(y)
    skewness = np.mean(scaled**3) / np.mean(scaled**2) ** 1.5
    if (y == y.round()).all() and y.min() <= _SMALL_COUNT and skewness > _COUNT_SKEWNESS:
        return "The target looks like a count: try loss='poisson' (--loss poisson)."
    if skewness <= _AMOUNT_SKEWNESS:
        return None
    if y.min() > 0:
        return "The target is positive and skewed: try loss='gamma' (--loss gamma)."
    return "The target is skewed, with zeros: try loss=Tweedie(1.5) (--loss tweedie:1.5)."


def _leaking_column(task: Task) -> str | None:
    """Find a column in whose order neighbouring rows have nearly the same target."""
    sources: dict[str, list[int]] = {}
    for variable in variables(task.pset):
        sources.setdefault(variable.column.name, []).append(variable.index)
    rng, codes = np.random.default_rng(task.seed), None if task.classes is None else task.target
    rows = sample_rows(np.arange(len(task.search)), _LEAK_ROWS, codes, rng, balance=True)
    rows = rng.permutation(rows)  # Ties must not keep the order of a sorted file.
    target = task.target[rows]
    if len(sources) < 2 or len(rows) < _LEAST_ROWS or not np.ptp(target):
        return None
    if codes is not None and len(rows) - np.bincount(target).max() < _LEAST_ROWS / 2:
        return None
    target = rankdata(target) if codes is None else target
    measure = _rank_steps if codes is None else _class_changes
    limit = _UNEXPLAINED_RANKS if codes is None else _UNEXPLAINED_CLASSES
    unexplained = {
        name: measure(target[np.lexsort(task.search.X[rows[:, None], own[::-1]].T)])
        for name, own in sources.items()
    }
    best = min(unexplained, key=unexplained.__getitem__)
    return best if unexplained[best] < limit else None


def _rank_steps(ranks: Array) -> float:
    """Give von Neumann's ratio, which is 1 for a random order."""
    return float(np.square(np.diff(ranks)).mean() / (2 * ranks.var()))


def _class_changes(codes: Array) -> float:
    """Give the needless changes of class between neighbours, as a share of a random order's."""
    counts = np.bincount(codes)
    needless = np.count_nonzero(np.diff(codes)) - (np.count_nonzero(counts) - 1)
    return float(needless / (len(codes) - counts @ counts / len(codes)))


def _outliers(y: Array) -> Array:
    """Give the values far outside the bulk, if they hold most of the squared deviation."""
    tail = max(int(_TAIL * len(y)), 1)
    low, high = np.partition(y, [tail, len(y) - 1 - tail])[[tail, -1 - tail]]
    reach = _OUTLIER_RANGES * (high - low)
    far = (y < low - reach) | (y > high + reach)
    if len(y) < _LEAST_ROWS / 2 or not reach or not far.any():
        return y[:0]
    squares = np.square((y - np.median(y)) / np.ptp(y))
    return np.asarray(y[far] if squares[far].sum() > squares.sum() / 2 else y[:0])
