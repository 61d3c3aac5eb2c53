"""The area under the ROC curve, for any classifier that ranks."""

from typing import Any

import numpy as np

from ..data.checks import Array


def area_under_curve(
    positive: Array, response: Array, weights: Array, folds: Array | None = None
) -> float:
    """Return the weighted share of positive-negative pairs in the right order; ties count half.

    This is `roc_auc_score` without its input checks, which take longer than a quick learner's fit.
    With ``folds``, only the pairs within a fold count.
    """
    if np.isnan(response).any():
        return float("nan")
    _, level = np.unique(response, return_inverse=True)
    if folds is not None:
        _, level = np.unique(level + folds * len(level), return_inverse=True)
    positives = np.bincount(level, weights * positive)
    negatives = np.bincount(level, weights * ~positive)
    below = np.cumsum(negatives) - negatives / 2
    if folds is None:
        return float((positives * below).sum() / (positives.sum() * negatives.sum()))
    ones, zeros = (np.bincount(folds, weights * side) for side in (positive, ~positive))
    return float((positives @ below - ones @ (zeros.cumsum() - zeros)) / (ones @ zeros))


def one_vs_rest_auc(
    model: Any, X: Any, y: Array, sample_weight: Array | None = None, folds: Array | None = None
) -> float:
    """Return ROC AUC, averaged over the classes present, from probabilities or decision values."""
    classes = list(model.classes_)
    methods = ["decision_function", "predict_proba"][:: 1 if len(classes) == 2 else -1]
    method = next((name for name in methods if hasattr(model, name)), None)
    if method is None:
        raise ValueError(
            f"ROC AUC needs predict_proba or decision_function, and {type(model).__name__} has "
            "neither. Pass another scoring, such as 'accuracy'."
        )
    response = np.asarray(getattr(model, method)(X))
    if response.ndim == 1:
        response = np.column_stack([-response, response])
    if response.shape[1] != len(classes):
        raise ValueError(f"ROC AUC needs one column per class from {method}. Pass another scoring.")
    weights = np.ones(len(y)) if sample_weight is None else sample_weight
    present = np.unique(y[weights > 0])
    if len(present) < 2:
        raise ValueError("ROC AUC needs two classes among the scored rows. Pass another scoring.")
    areas = [
        area_under_curve(y == label, response[:, classes.index(label)], weights, folds)
        if label in classes
        else 0.5
        for label in (present[1:] if list(present) == classes and len(classes) == 2 else present)
    ]
    return float(np.mean(areas))
