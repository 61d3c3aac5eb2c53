"""The learners that ``estimator="auto"`` tries, and their settings."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn import ensemble, neighbors, svm

from ...learners.svc import SoftSVC
from ...linear.estimators import default_learner
from ...losses.choice import boosting_loss
from ...tools import Task

#: A point on a family's grid, in steps from its usual setting.
Setting = tuple[int, ...]
_TRIAL_TREES = 32
_FINAL_TREES = 200


@dataclass(frozen=True)
class Family:
    """One kind of learner."""

    #: ``make(task, n_features, *setting)`` gives an unfitted learner.
    make: Callable[..., Any]
    #: The steps that each part of a setting may take.
    grid: tuple[range, ...] = ()
    #: On a longer table the last fit, or predicting, would take too long.
    most_rows: float = math.inf
    takes_weights: bool = True
    #: The share of a trial's loss that the last fit is sure to shed, by having more trees.
    allowance: float = 0.0

    def suits(self, task: Task) -> bool:
        """Tell whether this learner can be tried on a task."""
        return len(task.all_rows) <= self.most_rows and (self.takes_weights or not task.is_weighted)

    def neighbours(self, setting: Setting) -> list[Setting]:
        """List the settings that are one step away."""
        return [
            (*setting[:axis], step, *setting[axis + 1 :])
            for axis, steps in enumerate(self.grid)
            for step in (setting[axis] - 1, setting[axis] + 1)
            if step in steps
        ]


def _linear(task: Task, _: int) -> Any:
    return default_learner(task.classes is not None, task.loss)


def _kernel_machine(task: Task, n_features: int, c_step: int, gamma_step: int) -> Any:
    weights = task.all_rows.weights
    C = 3.0 * 6.0**c_step / (1.0 if weights is None else float(weights.mean()))
    gamma = 3.0**gamma_step / n_features
    if task.classes is not None:
        return SoftSVC(C=C, gamma=gamma)
    # All three are in the unit of y, so this is the same as standardising y.
    unit = float(np.std(task.target)) or 1.0
    return svm.SVR(C=C * unit / 2, epsilon=0.1 * unit, tol=1e-3 * unit, gamma=gamma / 3)


def _random_forest(task: Task, n_features: int) -> Any:
    if task.classes is not None:
        return ensemble.RandomForestClassifier(_TRIAL_TREES, random_state=task.seed)
    tried = min(math.ceil(0.4 * n_features), 20)
    return ensemble.RandomForestRegressor(
        _TRIAL_TREES, max_features=tried, min_samples_leaf=2, random_state=task.seed
    )


def _extra_trees(task: Task, n_features: int) -> Any:
    if task.classes is not None:
        tried = min(math.ceil(1.5 * math.sqrt(n_features)), n_features)
        return ensemble.ExtraTreesClassifier(
            _TRIAL_TREES, max_features=tried, random_state=task.seed
        )
    return ensemble.ExtraTreesRegressor(
        _TRIAL_TREES, max_features=min(n_features, 30), min_samples_leaf=2, random_state=task.seed
    )


def _boosting(task: Task, n_features: int) -> Any:
    regression = task.classes is None
    kind = (
        ensemble.HistGradientBoostingRegressor
        if regression
        else ensemble.HistGradientBoostingClassifier
    )
    return kind(
        **boosting_loss(task.loss),
        learning_rate=0.15 if regression else 0.2,
        max_iter=40,
        max_leaf_nodes=16 if len(task.all_rows) < 5000 else 31,
        min_samples_leaf=int(np.clip(len(task.all_rows) // 30, 2, 20)),
        max_bins=63 if n_features > 30 else 255,
        early_stopping=False,  # Its own split would ignore groups.
        random_state=task.seed,
    )


def _neighbours(task: Task, _: int, step: int) -> Any:
    kind = neighbors.KNeighborsRegressor if task.classes is None else neighbors.KNeighborsClassifier
    count = min(round(8 * 2.5**step), *(len(train) for train, _ in task.folds))
    return kind(count, weights="distance", algorithm="brute", p=1)


LINEAR = Family(_linear)
#: In the order in which they are tried, which also settles ties.
FAMILIES = (
    Family(_kernel_machine, (range(-1, 3), range(-3, 4)), most_rows=15_000),
    Family(_extra_trees, most_rows=100_000, allowance=1 / _TRIAL_TREES),
    Family(_boosting),
    Family(_random_forest, most_rows=50_000, allowance=1 / _TRIAL_TREES),
    Family(_neighbours, (range(-1, 2),), most_rows=20_000, takes_weights=False),
)


def final_parameters(learner: Any, sharpness: float, n_rows: int) -> dict[str, Any]:
    """Give the winner what its trials could not afford."""
    if isinstance(learner, SoftSVC):
        return {"sharpness": sharpness}
    if hasattr(learner, "n_estimators"):
        return {"n_estimators": int(np.clip(1_000_000 // n_rows, 64, _FINAL_TREES))}
    if hasattr(learner, "learning_rate"):
        return {"learning_rate": learner.learning_rate / 2, "max_iter": learner.max_iter * 5 // 2}
    return {}
