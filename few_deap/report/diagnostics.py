"""How well a model's predictions fit rows: residuals, calibration and ROC curves."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.base import is_regressor
from sklearn.calibration import calibration_curve
from sklearn.metrics import auc, roc_curve

from ..data.checks import check_target
from ..estimators.assessment.result import Assessment
from ..gp.operators import Array
from ..losses import Quantile, Tweedie
from ._drawing import PLAIN_TEXT, Axes, axes_or_new, label, legend, takes_axes
from ._features import MOST_CLASSES, Target, check_model, read_target
from .feature_plot import points_and_mean


@takes_axes
def plot_residuals(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the target minus the prediction against the prediction, with the mean residual.

    Under a Poisson, gamma or Tweedie loss these are Pearson residuals. Under a quantile loss the
    line is that quantile.

    Parameters
    ----------
    model : FEWRegressor
        A fitted model.
    X, y
        Rows and their target, best those that the fit never saw.
    """
    check_model(model)
    if not is_regressor(model):
        raise ValueError(f"plot_residuals needs a FEWRegressor; got a {type(model).__name__}.")
    predicted = model.predict(X)
    target = read_target(model, y, len(predicted))
    residuals, name = target.values - predicted, "Observed − predicted"
    loss = model.model_.target.loss
    ax = axes_or_new(ax, 6.4, 3.8)
    if isinstance(loss, Tweedie) and (predicted > 0).all():
        residuals, name = residuals / predicted ** (loss.power / 2), "Pearson residual"
    level = loss.quantile if isinstance(loss, Quantile) else None
    points_and_mean(ax, predicted, Target(target.name, residuals, None), level)
    ax.axhline(0, color="0.3", linewidth=0.8)
    ax.set_xlabel(f"Predicted {label(target.name)}", **PLAIN_TEXT)
    ax.set(ylabel=name, title="Residuals")
    return ax


@takes_axes
def plot_calibration(model: Any, X: Any = None, y: Any = None, *, ax: Axes | None = None) -> Axes:
    """Draw how often a class occurs against its predicted probability, in bins of equal size.

    Parameters
    ----------
    model : FEWClassifier
        A fitted model that has ``predict_proba``. Or the result of :func:`few_deap.assess`, for
        any task, which is drawn with 95% intervals.
    X, y
        Rows and their classes, best those that the fit never saw. ``assess`` needs none.
    """
    if isinstance(model, Assessment):
        return _plot_assessed(model, ax)
    curves = {}
    for name, truth, chance in _by_class(model, X, y, ["predict_proba"]):
        n_bins = int(np.clip(len(truth) // 20, 2, 10))
        curves[name] = calibration_curve(truth, chance, n_bins=n_bins, strategy="quantile")[::-1]
    ax = _draw(ax, curves, "o-", "upper left")
    ax.set(xlabel="Predicted probability", ylabel="Share of the rows", title="Calibration")
    return ax


def _plot_assessed(found: Assessment, ax: Axes | None) -> Axes:
    if found.calibration is None:
        raise ValueError("This plot needs a classifier that has predict_proba.")
    predicted, observed, low, high = found.calibration.curve.to_numpy().T
    target, ax = found.model.model_.target, axes_or_new(ax, 5.0, 4.4)
    ends = [min(predicted.min(), observed.min()), max(predicted.max(), observed.max())]
    ax.plot(ends, ends, color="0.5", linestyle="--", linewidth=0.8)
    ax.vlines(predicted, low, high, color="C0", alpha=0.5)
    ax.plot(predicted, observed, "o-", ms=4)
    name = "share" if target.offsets.has_trials else label(target.name or "target", 24)
    name = {"classification": "probability", "survival": "events per row"}.get(target.task, name)
    ax.set_xlabel(f"Predicted {name}", **PLAIN_TEXT)
    ax.set_ylabel("Observed share" if name == "probability" else f"Observed {name}", **PLAIN_TEXT)
    ax.set_title("Calibration on unseen rows")
    return ax


@takes_axes
def plot_roc(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the ROC curve. With three or more classes, each has one against the rest.

    Parameters
    ----------
    model : FEWClassifier
        A fitted model that has ``predict_proba`` or ``decision_function``.
    X, y
        Rows and their classes, best those that the fit never saw.
    """
    curves = {}
    for name, truth, response in _by_class(model, X, y, ["predict_proba", "decision_function"]):
        rates = roc_curve(truth, response)[:2]
        curves[f"{name} (AUC {auc(*rates):.3f})"] = rates
    ax = _draw(ax, curves, "-", "lower right")
    ax.set(xlabel="False positive rate", ylabel="True positive rate", title="ROC curve")
    return ax


def _by_class(model: Any, X: Any, y: Any, methods: list[str]) -> Iterator[tuple[str, Array, Array]]:
    """Yield the commonest classes, or the second of two: the name, the rows, the responses."""
    check_model(model)
    method = next((getattr(model, name) for name in methods if hasattr(model, name)), None)
    if method is None:
        raise ValueError(f"This plot needs a classifier that has {' or '.join(methods)}.")
    response = method(X)
    if response.ndim == 1:
        response = np.column_stack([-response, response])
    if response.shape[1] != len(model.classes_):
        raise ValueError("This plot needs one decision value for each class.")
    truth = check_target(y, len(response), True).astype(object)[:, None] == model.classes_
    counts = truth.sum(axis=0)
    if np.count_nonzero(counts) < 2:
        raise ValueError("This plot needs rows of two or more of the model's classes.")
    common = np.sort(np.argsort(-counts, kind="stable")[:MOST_CLASSES])
    for at in [1] if len(counts) == 2 else common[counts[common] > 0]:
        yield str(model.classes_[at]), truth[:, at], response[:, at]


def _draw(ax: Axes | None, curves: dict[str, Any], style: str, corner: str) -> Axes:
    ax = axes_or_new(ax, 5.0, 4.4)
    handles = [ax.plot(*curve, style, ms=4)[0] for curve in curves.values()]
    reach = max(np.max(curve) for curve in curves.values())  # A rare class never nears 1.
    ax.plot([0, reach], [0, reach], color="0.5", linestyle="--", linewidth=0.8)
    legend(ax, handles, list(curves), "class", loc=corner)
    return ax
