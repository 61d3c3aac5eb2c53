"""How good one feature is on its own. Larger is better.

The measures follow La Cava and Moore (2017), doi:10.1145/3071178.3071215.
"""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from ..data.task import Task
from ..gp.operators import Array
from ..gp.trees import Tree

Measure = Callable[[Array, Array, Array | None], tuple[float, Array]]

_WORST = 1e250


class Cased(float):
    """A value that keeps its per-case errors when a ``deap.base.Fitness`` weights it.

    DEAP's loops store nothing but the weighted values, and its clones copy nothing else.
    """

    errors: Array | None = None

    def __mul__(self, weight: Any) -> Any:
        product = float(self) * weight
        return cased(product, self.errors) if isinstance(product, float) else product


def cased(value: float, errors: Array | None) -> Cased:
    """Attach errors to a value."""
    result = Cased(value)
    result.errors = errors
    return result


class Score(tuple[float, ...]):
    """A fitness tuple that carries per-case errors.

    Parameters
    ----------
    value : float
        The fitness, to maximise. NaN becomes a very low finite value.
    errors : array-like of shape (n_cases,), optional
        Errors to minimise. NaN becomes a very high finite value.

    Attributes
    ----------
    errors : ndarray or None
        The errors.
    """

    errors: Array | None

    def __new__(cls, value: float, errors: Any = None) -> Self:
        """Make the tuple."""
        finite = -_WORST if math.isnan(value) else min(max(float(value), -_WORST), _WORST)
        if errors is not None:
            # fmin also turns NaN into the worst error.
            errors = np.fmax(np.fmin(np.asarray(errors, dtype=np.float64).ravel(), _WORST), -_WORST)
        score = super().__new__(cls, (cased(finite, errors),))
        score.errors = errors
        return score

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (float(self[0]), self.errors)


def r2(output: Any, y: Any, sample_weight: Any = None) -> tuple[float, Array]:
    """Score a feature as if it were the prediction, so that sign and offset matter.

    Parameters
    ----------
    output : array-like of shape (n_rows,)
        The feature.
    y : array-like of shape (n_rows,)
        Numbers, or classes coded 0..k-1.
    sample_weight : array-like of shape (n_rows,), optional
        The rows' weights.

    Returns
    -------
    value : float
        The coefficient of determination.
    errors : ndarray of shape (n_rows,)
        Squared errors.
    """
    y = np.asarray(y, dtype=np.float64)
    errors, centred = y - output, y - _mean(y, sample_weight)
    errors *= errors
    if sample_weight is None:  # A dot product is one pass, and this runs for every offspring.
        variance = float(centred @ centred) / len(y)
    else:
        variance = _mean(centred * centred, sample_weight)
    return 1.0 - _mean(errors, sample_weight) / (variance or 1.0), errors


def correlation(output: Any, y: Any, sample_weight: Any = None) -> tuple[float, Array]:
    """Score a feature by :func:`r2` after its least-squares rescaling.

    Parameters
    ----------
    output, y, sample_weight
        As for :func:`r2`.

    Returns
    -------
    value : float
        The squared correlation with ``y``.
    errors : ndarray of shape (n_rows,)
        Squared errors of the rescaled feature.
    """
    output, y = np.asarray(output, dtype=np.float64), np.asarray(y, dtype=np.float64)
    centred = output - output[0]  # Exactly zero for a constant, which a mean would not give.
    centred -= _mean(centred, sample_weight)
    mean_y, variance = _mean(y, sample_weight), _mean(centred * centred, sample_weight)
    slope = _mean(centred * (y - mean_y), sample_weight) / variance if variance else 0.0
    return r2(mean_y + slope * centred, y, sample_weight)


def fisher(output: Any, y: Any, sample_weight: Any = None) -> tuple[float, Array]:
    """Score how far apart a feature puts the class means, for their spread.

    Parameters
    ----------
    output, y, sample_weight
        As for :func:`r2`. ``y`` holds classes.

    Returns
    -------
    value : float
        The sum over class pairs of ``|mean_i - mean_j| / sqrt(var_i + var_j)``. 0/0 is 0, and a
        term is at most 1e12, which a perfect separation reaches.
    errors : ndarray of shape (n_pairs,)
        Minus each pair's term.
    """
    _, _, means, variances, present = _class_moments(output, y, sample_weight)
    means, variances = means[present], variances[present]
    i, j = np.triu_indices(len(means), 1)
    gaps = np.abs(means[i] - means[j])
    terms = _ratio(gaps, np.maximum(np.sqrt(variances[i] + variances[j]), gaps * 1e-12))
    return float(terms.sum()), -terms


def silhouette(output: Any, y: Any, sample_weight: Any = None) -> tuple[float, Array]:
    """Score how much nearer each row lies to its own class than to the next one.

    Distances are mean squared distances, and the next class is the one with the nearest
    centroid. So this is not scikit-learn's silhouette, and it needs no pairwise matrix.

    Parameters
    ----------
    output, y, sample_weight
        As for :func:`r2`. ``y`` holds classes.

    Returns
    -------
    value : float
        The mean of ``s = (b - a) / max(a, b)``.
    errors : ndarray of shape (n_rows,)
        ``1 - s``.
    """
    output, codes, means, variances, present = _class_moments(output, y, sample_weight)
    gaps = np.where(present, np.abs(means[:, None] - means), np.inf)
    np.fill_diagonal(gaps, np.inf)
    nearest = gaps.argmin(axis=1)[codes]
    own = np.square(output - means[codes]) + variances[codes]
    other = np.square(output - means[nearest]) + variances[nearest]
    scores = _ratio(other - own, np.maximum(own, other))
    return _mean(scores, sample_weight), 1.0 - scores


MEASURES: dict[str, Measure] = {
    "r2": r2,
    "correlation": correlation,
    "fisher": fisher,
    "silhouette": silhouette,
}


def evalFeature(individual: Tree, task: Task, fitness: Measure = r2) -> Score:
    """Score one feature on the search rows. Register it as ``evaluate``.

    Parameters
    ----------
    individual : deap.gp.PrimitiveTree
        The feature.
    task : Task
        The data.
    fitness : callable, default=r2
        ``fitness(output, y, sample_weight) -> (value, errors)``.

    Returns
    -------
    Score
        Per-row errors are cut to one fixed sample of 1,000 rows.
    """
    weights = task.sample_weight
    with np.errstate(all="ignore"):
        result = fitness(task.output(individual), task.target, weights)
    if not (isinstance(result, tuple | list) and len(result) == 2):
        raise ValueError(f"fitness must return (value, errors); got {result!r:.80}.")
    value, errors = result
    if errors is not None and np.shape(errors) == task.target.shape:
        errors = np.asarray(errors)[task.cases]
    return Score(value, errors)


def _mean(values: Array, weights: Any) -> float:
    if weights is None:
        return float(values.sum() / len(values))
    return float(np.dot(values, weights) / np.sum(weights))


def _ratio(numerator: Array, denominator: Array) -> Array:
    return np.divide(numerator, denominator, out=np.zeros(len(numerator)), where=denominator > 0)


def _class_moments(output: Any, y: Any, weights: Any) -> tuple[Array, ...]:
    """Give the shifted output, class codes, class means and variances, and which have weight."""
    output = np.asarray(output, dtype=np.float64)
    output = output - output[0]  # Keeps a constant feature's moments exactly zero.
    codes = _class_codes(np.asarray(y))
    weights = np.ones(len(codes)) if weights is None else np.asarray(weights, dtype=np.float64)
    totals = np.bincount(codes, weights)
    means = _ratio(np.bincount(codes, weights * output), totals)
    variances = _ratio(np.bincount(codes, weights * np.square(output - means[codes])), totals)
    return output, codes, means, variances, totals > 0


def _class_codes(y: Array) -> Array:
    if y.dtype.kind == "i" and y.min() >= 0 and y.max() < len(y):
        return np.cumsum(np.bincount(y) > 0)[y] - 1  # Spares the sort that np.unique needs.
    if y.dtype.kind == "f" and (y != np.round(y)).any():
        raise ValueError("The fisher and silhouette measures need classes, but y is continuous.")
    return np.unique(y, return_inverse=True)[1]
