"""What people call a learner."""

from typing import Any

from ..linear.estimators import LinearClassifier, LinearRegressor
from ..losses import SquaredError
from ..losses.cox import Cox
from .svc import SoftSVC

_NAMES = {
    LinearClassifier: "logistic regression",
    LinearRegressor: "ridge regression",
    SoftSVC: "SVC",
}


def learner_name(learner: Any) -> str:
    """Name a learner for people."""
    if isinstance(getattr(learner, "loss", None), Cox):
        return "Cox regression"
    if isinstance(learner, LinearRegressor) and learner.loss not in (None, SquaredError()):
        return f"ridge regression under the {learner.loss.name}"
    return _NAMES.get(type(learner), type(learner).__name__)


def is_default(learner: Any) -> bool:
    """Tell whether a learner is the one that ``estimator=None`` stands for."""
    return isinstance(learner, LinearClassifier | LinearRegressor)
