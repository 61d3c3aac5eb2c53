"""Whether predictions of unseen rows come true at their face value."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats
from scipy.special import logit

from ...gp.operators import Array
from ...linear.inference.sandwich import Problem, coefficient_table
from ...linear.inference.smooth import SmoothProblem
from ...losses import Huber, Logistic, Quantile, SquaredError
from ...losses.choice import scores_for
from ...losses.cox import RiskSets
from ...model.confirmation import problem_of
from ...model.fitted import Model
from .scores import Answers, wilson

_BIN_ROWS, _MOST_BINS = 20, 10
#: A forest's probability may be 0, whose log odds are infinite.
_LEAST_CHANCE = 1e-4


@dataclass(frozen=True, eq=False)
class Calibration:
    """The target regressed on its predictions, under the task's link."""

    #: Ideally 1. Below 1 the predictions are too extreme, and above 1 too timid.
    slope: float
    slope_low: float
    slope_high: float
    #: What the predictions lack on average, with the slope held at 1. Ideally 0.
    intercept: float
    #: For bins of equal size: ``predicted``, ``observed``, and its ``low`` and ``high``.
    curve: pd.DataFrame


def calibrate(
    model: Model, answers: Answers, y: Array, weights: Array, units: Array, trials: Array | None
) -> Calibration | None:
    """Regress and bin. A classifier that gives no probabilities has no calibration."""
    predicted, classes = answers["predict"], model.target.classes
    problem: Problem
    if classes is not None:
        if "predict_proba" not in answers:
            return None
        # More than two classes are stacked, each against the rest.
        shown = slice(int(len(classes) == 2), None)
        predicted = answers["predict_proba"][:, shown].ravel()
        y = (y.astype(object)[:, None] == classes[shown]).ravel().astype(np.float64)
        weights, units = (part.repeat(len(classes[shown])) for part in (weights, units))
        scores = logit(predicted.clip(_LEAST_CHANCE, 1 - _LEAST_CHANCE))
        problem = SmoothProblem(Logistic(), y[None], weights)
        intercept = _level(SmoothProblem(Logistic(), y[None], weights, scores), len(y))
    elif model.target.task == "survival":
        scores, problem, intercept = predicted, problem_of(model, y, weights, 0.0), np.nan
        predicted, y = RiskSets(y, weights).expected(scores), y["event"].astype(np.float64)
    else:
        if trials is not None:
            y, predicted, weights = y / trials, predicted / trials, weights * trials
        loss = model.target.loss or SquaredError()
        scores, problem = scores_for(loss, predicted, y)[0], problem_of(model, y, weights, 0.0)
        if isinstance(loss, Quantile):
            intercept = _quantile(y - predicted, weights, loss.quantile)
        else:
            intercept = _level(problem_of(model, y, weights, scores), len(y))
            # Huber's problem takes the median off its target.
            intercept += float(np.median(y - scores)) * isinstance(loss, Huber)
    groups = units if 1 < len(np.unique(units)) < len(units) else None
    slope = coefficient_table(scores[:, None], problem, groups).iloc[0]
    curve = _curve(model, scores, predicted, y, weights, units)
    return Calibration(slope["coef"], slope["low"], slope["high"], intercept, curve)


def _curve(
    model: Model, scores: Array, predicted: Array, y: Array, weights: Array, units: Array
) -> pd.DataFrame:
    """Compare means in bins of the score. Under a quantile loss, compare that quantile."""
    curve = []
    n_bins = np.clip(len(y) // _BIN_ROWS, 2, _MOST_BINS)
    for rows in np.array_split(np.argsort(scores, kind="stable"), n_bins):
        share = weights[rows] / weights[rows].sum()
        mean, ends = share @ y[rows], np.full(2, np.nan)
        parts = pd.Series(share * (y[rows] - mean)).groupby(units[rows]).sum()
        if isinstance(model.target.loss, Quantile):
            mean = _quantile(y[rows] - predicted[rows], share, model.target.loss.quantile)
            mean += share @ predicted[rows]
        elif (freedom := len(parts) - 1) > 0:
            error = np.sqrt(parts @ parts * len(parts) / freedom)
            ends = mean + np.array([-1, 1]) * stats.t.ppf(0.975, freedom) * error
        if model.target.task != "regression":
            least = wilson(mean, 1 / (share @ share))
            hull = np.clip([min(ends[0], least[0]), max(ends[1], least[1])], 0, 1)
            ends = least if len(parts) == len(rows) else hull
        curve.append([share @ predicted[rows], mean, *ends])
    return pd.DataFrame(curve, columns=["predicted", "observed", "low", "high"])


def _level(problem: Problem, n_rows: int) -> float:
    return float(problem.solve(np.ones((n_rows, 1))).coef[0])


def _quantile(values: Array, weights: Array, level: float) -> float:
    return float(np.quantile(values, level, weights=weights, method="inverted_cdf"))
