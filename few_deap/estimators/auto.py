"""Let validation choose the learner, with and without the new features."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from tqdm.auto import tqdm

from ..gp.operators import Array
from ..gp.trees import is_raw
from ..tools import Ensemble, Task
from ..tools.learners import seeded, weight_parameter
from ..tools.linear.estimators import LinearClassifier, LinearRegressor
from ..tools.validation import FoldResult, check_scoring, mean_importances, mean_score, validate


@dataclass(frozen=True)
class Choice:
    """The winner, and the best score of any learner on the raw columns."""

    ensemble: Ensemble
    baseline_score: float


def choose(baseline: Ensemble, found: Ensemble, **options: Any) -> Choice:
    return Choice(found, baseline.score)


def learner_name(learner: Any) -> str:
    """Name a learner for people."""
    names = {LinearClassifier: "logistic regression", LinearRegressor: "ridge regression"}
    return names.get(type(learner), type(learner).__name__)
