"""Validate candidate learners on a task's folds, and measure their losses."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.special import softmax

from ..gp.operators import Array
from ..tools import Task
from ..tools.parallel import spread
from ..tools.splits import Fold
from ..tools.validation import FoldResult, output_matrix, target_matrix, validate_fold

_SHARPNESS_GRID = 1.4 ** np.arange(-4, 7)


@dataclass(eq=False)
class Trial:
    """One learner on one list of features, and its results on the first few folds."""

    learner: Any
    members: Sequence[Any]
    results: list[FoldResult] = field(default_factory=list)
    #: Why the learner is out, if it failed.
    error: Exception | None = None


def advance(
    task: Task, trials: Sequence[Trial], n_folds: int, scorer: Any, n_jobs: int | None
) -> None:
    """Bring trials up to this many folds."""
    pending = [
        (trial, index)
        for trial in trials
        for index in range(len(trial.results), n_folds)
        if trial.error is None
    ]
    if not pending:
        return
    trees = {id(tree): tree for trial, _ in pending for tree in trial.members}
    position = {key: index for index, key in enumerate(trees)}
    rows = task.sample
    shared = (output_matrix(task, list(trees.values())), rows.y, rows.weights, task.classes, scorer)
    jobs = [
        (trial.learner, [position[id(tree)] for tree in trial.members], task.folds[index], not index)
        for trial, index in pending
    ]
    for (trial, _), result in zip(pending, spread(_attempt, shared, jobs, n_jobs), strict=True):
        if isinstance(result, Exception):
            trial.error = result
        else:
            trial.results.append(result)


def _attempt(
    outputs: Array,
    y: Array,
    weights: Array | None,
    classes: Array | None,
    scorer: Any,
    learner: Any,
    features: list[int],
    fold: Fold,
    keep_learner: bool,
) -> FoldResult | Exception:
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # About a learner that the user may never see.
            result = validate_fold(outputs[features], y, weights, classes, learner, fold, scorer, True)
    except Exception as error:
        return error
    if not np.isfinite(result.predictions).all():
        return ValueError("Its predictions are not finite.")
    return result if keep_learner else replace(result, learner=None)


def row_losses(task: Task, results: Sequence[FoldResult]) -> tuple[Array, Array, float]:
    """Give each validation row's loss, its share of the weight, and the best sharpness.

    For classes the loss is the Brier score, after the probabilities are raised to the power (the
    sharpness) that suits them best: a timid or a bold learner is not thereby a worse classifier.
    """
    rows = np.concatenate([result.rows for result in results])
    predicted = np.concatenate([result.predictions for result in results])
    truth = target_matrix(task.sample.target[rows], task.classes)
    shares = np.ones(len(rows)) if task.sample.weights is None else task.sample.weights[rows]
    shares = shares / shares.sum()
    if task.classes is None:
        unit = np.abs(task.target - task.target.mean()).mean() or 1.0
        return np.square((truth - predicted)[:, 0] / unit), shares, 1.0
    logs = np.log(predicted + 1e-3)
    losses = [np.square(softmax(power * logs, axis=1) - truth).sum(axis=1) for power in _SHARPNESS_GRID]
    best = int(np.argmin([loss @ shares for loss in losses]))
    return losses[best], shares, float(_SHARPNESS_GRID[best])
