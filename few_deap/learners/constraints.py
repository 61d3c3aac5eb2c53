"""Which learners can meet the user's constraints, and how they are told."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import clone
from sklearn.linear_model import RANSACRegressor

from ..data.constraints import Constraints
from ..data.task import Task
from ..gp.trees import Tree, from_tree
from .names import is_default

_LINEAR = ("sklearn.linear_model.", "sklearn.svm._classes.Linear")
#: Boosting under these losses resets its leaves afterwards, which can undo their order.
_UNORDERED_LOSSES = ("absolute_error", "quantile")


def check_learner(learner: Any, constraints: Constraints) -> None:
    """Refuse a learner that could undo a constraint."""
    if is_default(learner):
        return
    kind, parameters = type(learner), learner.get_params(deep=False)
    if constraints.directions and (
        "monotonic_cst" not in parameters or parameters.get("loss") in _UNORDERED_LOSSES
    ):
        raise ValueError(
            f"monotonic_cst cannot be kept by {learner!r:.80}. Use the default learner, or "
            "scikit-learn's trees, forests or histogram boosting (not on quantiles)."
        )
    limits_terms = constraints.groups is not None or constraints.most_columns is not None
    while isinstance(learner, RANSACRegressor) and learner.estimator is not None:
        kind = type(learner := learner.estimator)
    if limits_terms and not f"{kind.__module__}.{kind.__name__}".startswith(_LINEAR):
        raise ValueError(
            f"interaction_cst cannot be kept by {kind.__name__}, which may combine any features. "
            "Use the default learner, or another linear model."
        )


def signed(learner: Any, trees: Sequence[Tree], task: Task) -> Any:
    """Tell a learner in which direction each of its inputs may act."""
    constraints = task.constraints
    if constraints is None or not constraints.directions:
        return learner
    signs = [constraints.sign(from_tree(tree, task.pset)) for tree in trees]
    if None in signs:
        formula = from_tree(trees[signs.index(None)], task.pset)
        raise ValueError(f"The feature {str(formula)!r} cannot be shown to meet monotonic_cst.")
    return clone(learner).set_params(monotonic_cst=signs)


def unsigned(learner: Any) -> Any:
    """Copy a learner without the directions, which belong to the inputs that it last had."""
    twin = clone(learner)
    return twin.set_params(monotonic_cst=None) if hasattr(twin, "monotonic_cst") else twin
