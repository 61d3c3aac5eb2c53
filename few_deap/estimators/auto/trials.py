"""Validate candidate learners fold by fold, and drop those that fall behind."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import softmax

from ...data.splits import Fold
from ...data.task import Rows
from ...gp.operators import Array
from ...learners.scores import row_losses
from ...learners.validation import (
    FoldResult,
    mean_score,
    output_matrix,
    scorer_for,
    target_matrix,
    targets_of,
    validate_fold,
)
from ...linear.likelihood import Likelihood
from ...parallel import spread
from ...tools import Task

_SHARPNESS_GRID = 1.4 ** np.arange(-4, 7)
#: A trial leaves a race when it trails by this many standard errors, on enough rows to tell.
_DROP_ERRORS = 2.0
_ENOUGH_ROWS = 40


@dataclass(eq=False)
class Trial:
    """One learner on one list of features, and its results on the first few folds."""

    learner: Any
    members: Sequence[Any]
    #: How optimistic the validation is for this trial, as a share of the loss.
    optimism: float = 0.0
    results: list[FoldResult] = field(default_factory=list)
    error: Exception | None = None


@dataclass(frozen=True)
class Judge:
    """Runs trials on some folds of a task, and compares them."""

    task: Task
    folds: Sequence[Fold]
    scorer: Any
    n_jobs: int | None
    deadline: float = math.inf

    def race(self, trials: Sequence[Trial]) -> Trial | None:
        """Give the best trial, the earliest on a tie, or None if none finished in time."""
        n_folds, running = 0, list(trials)
        while n_folds < len(self.folds) and time.monotonic() < self.deadline:
            n_folds = min(max(2 * n_folds, 1), len(self.folds))
            self.advance(running, n_folds)
            running = [trial for trial in running if trial.error is None]
            if running and self.scorer is None and n_folds < len(self.folds):
                leader = min(running, key=lambda trial: self.loss(trial, n_folds))
                running = [one for one in running if not self.trails(one, leader, n_folds)]
        return min(filter(self.finished, trials), key=self.loss, default=None)

    def finished(self, trial: Trial) -> bool:
        """Tell whether a trial has a result on every fold."""
        return trial.error is None and len(trial.results) == len(self.folds)

    def advance(self, trials: Sequence[Trial], n_folds: int) -> None:
        """Bring trials up to this many folds."""
        pending = [
            (trial, index)
            for trial in trials
            for index in range(len(trial.results), n_folds)
            if trial.error is None
        ]
        trees = {id(tree): tree for trial, _ in pending for tree in trial.members}
        row_of = {key: row for row, key in enumerate(trees)}
        shared = (
            output_matrix(self.task, list(trees.values())),
            targets_of(self.task),
            self.task.classes,
            scorer_for(self.task, self.scorer),
        )
        jobs = [
            (trial.learner, [row_of[id(tree)] for tree in trial.members], self.folds[i], i == 0)
            for trial, i in pending
        ]
        results = spread(_attempt, shared, jobs, self.n_jobs)
        for (trial, _), result in zip(pending, results, strict=True):
            if isinstance(result, Exception):
                trial.error = result
            else:
                trial.results.append(result)

    def score(self, trial: Trial) -> float:
        """Give the score that is reported."""
        return mean_score(self.task, trial.results, self.scorer)

    def loss(self, trial: Trial, n_folds: int | None = None) -> float:
        """Give what the choice minimises: a smooth loss, unless the user named a scorer."""
        if self.scorer is None:
            losses, shares, _ = self._row_losses(trial, n_folds)
            return float(losses @ shares)
        undefined = all(math.isnan(result.score) for result in trial.results)
        return math.inf if undefined else -float(f"{self.score(trial):.12g}")

    def trails(
        self, trial: Trial, leader: Trial, n_folds: int | None = None, errors: float = _DROP_ERRORS
    ) -> bool:
        """Tell whether a smooth loss is worse than the leader's by so many standard errors."""
        losses, shares, _ = self._row_losses(trial, n_folds)
        gaps = losses - self._row_losses(leader, n_folds)[0]
        gap = gaps @ shares
        told = n_folds is None or len(gaps) >= _ENOUGH_ROWS
        return bool(told and gap > errors * np.linalg.norm((gaps - gap) * shares))

    def sharpness(self, trial: Trial) -> float:
        """Give the power of a trial's probabilities that calibrates them."""
        return self._row_losses(trial, None)[2]

    def _row_losses(self, trial: Trial, n_folds: int | None) -> tuple[Array, Array, float]:
        """Give each validation row's loss, its share of the weight, and the best sharpness.

        The loss is the task's or the squared error, as a share of a constant prediction's.
        Probabilities are calibrated first: under- or overconfidence does not change a class.
        """
        task, results = self.task, trial.results[:n_folds]
        rows = np.concatenate([result.rows for result in results])
        predicted = np.concatenate([result.predictions for result in results])
        truth = target_matrix(task.sample.target[rows], task.classes)
        shares = np.ones(len(rows)) if task.sample.weights is None else task.sample.weights[rows]
        shares = shares / shares.sum()
        if task.loss is not None:
            likelihood = Likelihood.under(task.loss, truth[:, 0], shares)
            own = likelihood.bounded(row_losses(likelihood, truth, predicted))
            return own * (1 + trial.optimism) * likelihood.n_rows / likelihood.null_loss, shares, 1
        powers: Array = np.ones(1)
        options = [predicted]
        if task.classes is not None:
            powers, logs = _SHARPNESS_GRID, np.log(predicted + 1e-3)
            options = [softmax(power * logs, axis=1) for power in powers]
        losses = np.array([np.square(option - truth).sum(axis=1) for option in options])
        best = int(np.argmin(losses @ shares))
        return losses[best] * (1 + trial.optimism) / self._variance, shares, float(powers[best])

    @cached_property
    def _variance(self) -> float:
        rows = self.task.sample
        truth = target_matrix(rows.target, self.task.classes)
        truth = truth - np.average(truth, axis=0, weights=rows.weights)
        return float(np.average(np.square(truth).sum(axis=1), weights=rows.weights)) or 1.0


def _attempt(
    outputs: Array,
    rows: Rows,
    classes: Array | None,
    scorer: Any,
    learner: Any,
    features: list[int],
    fold: Fold,
    keep_learner: bool,
) -> FoldResult | Exception:
    try:
        result = validate_fold(outputs[features], rows, classes, learner, fold, scorer, True)
    except Exception as error:
        return error
    if not np.isfinite(result.predictions).all():
        return ValueError("Its predictions are not finite.")
    return result if keep_learner else replace(result, learner=None)
