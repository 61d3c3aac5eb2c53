"""Choose the parents of a generation with a scikit-learn selector."""

import warnings
from collections.abc import Sequence
from numbers import Integral
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.base import OneToOneFeatureMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.feature_selection import SelectFromModel
from sklearn.utils.validation import has_fit_parameter

from ..data.scaling import standardise
from ..data.task import Rows, Task
from ..gp.operators import Array
from ..learners.fitting import steps_of, weight_parameter
from ..parallel import one_thread
from ..seeding import seeded


def selBySelector(individuals: Sequence[Any], k: int, selector: Any, task: Task) -> list[Any]:
    """Keep the features that a scikit-learn selector chooses.

    This gives a ``select`` step to learners without importances, such as KNN or a kernel SVC::

        toolbox.register("select", selBySelector, selector=SelectKBest(), task=toolbox.task)

    A clone of the selector is fitted on the standardised outputs of the features, on the task's
    search rows. Constant and repeated outputs stay out.

    Parameters
    ----------
    individuals : sequence of deap.gp.PrimitiveTree
        The features.
    k : int
        The most to keep.
    selector : estimator
        Anything with ``get_support``, or a pipeline of such selectors and of scalers. It gets the
        task's weights and groups if it takes them. One that asks for more features than there are
        keeps them all.
    task : Task
        The data.

    Returns
    -------
    list
        Those chosen, the fittest first. If that is no one, everyone.
    """
    steps = _steps(seeded(selector, task.seed))
    ranked = sorted(individuals, key=lambda individual: individual.fitness, reverse=True)
    distinct: dict[bytes, Any] = {}
    for individual in ranked:
        if np.ptp(output := task.output(individual)):
            distinct.setdefault(output.tobytes(), individual)
    candidates = list(distinct.values())
    if len(candidates) > 1:
        outputs = np.column_stack([task.output(individual) for individual in candidates])
        standardise(outputs, task.sample_weight)
        candidates = [candidates[column] for column in _choose(steps, outputs, task.search)]
    return (candidates or ranked)[:k]


def _steps(selector: Any) -> list[Any]:
    """List the steps, and refuse any whose columns could not be traced back to features."""
    parts = steps_of(selector)
    others = [part for part in parts if not hasattr(part, "get_support")]
    mixing = [part for part in others if not isinstance(part, OneToOneFeatureMixin)]
    if mixing or len(others) == len(parts):
        raise ValueError(
            "selector must have get_support, or be a pipeline of such selectors and of scalers; "
            f"got {type((mixing or [selector])[0]).__name__}. Wrap a learner in SelectFromModel."
        )
    return parts


def _choose(steps: list[Any], outputs: Array, rows: Rows) -> Array:
    columns = np.arange(outputs.shape[1])
    with warnings.catch_warnings(), config_context(enable_metadata_routing=False), one_thread():
        warnings.simplefilter("ignore", ConvergenceWarning)  # As in the search's other trial fits.
        for step in steps:
            if len(columns) <= _size_wanted(step):
                continue
            if isinstance(step, SelectFromModel) and isinstance(step.max_features, Integral):
                step.set_params(max_features=min(int(step.max_features), len(columns)))
            step.fit(outputs, rows.y, **_metadata(step, rows))
            if hasattr(step, "get_support"):
                support = step.get_support()
                outputs, columns = outputs[:, support], columns[support]
            else:
                outputs = np.asarray(step.transform(outputs))
    return columns


def _size_wanted(step: Any) -> int:
    """Give the number of columns that a selector is set to keep, or 0 if it decides that."""
    size = getattr(step, "k", getattr(step, "n_features_to_select", None))
    return int(size) if isinstance(size, Integral) else 0


def _metadata(step: Any, rows: Rows) -> dict[str, Array]:
    weights_name = weight_parameter(step)
    metadata = {}
    if rows.weights is not None and weights_name:
        metadata[weights_name] = rows.weights
    if rows.groups is not None and has_fit_parameter(step, "groups"):
        metadata["groups"] = rows.groups
    return metadata
