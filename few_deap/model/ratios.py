"""Coefficients as the odds, rate or hazard ratios that a paper's table holds."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..gp.operators import Array
from ..learners.representation import REACH
from ..losses import Loss, Tweedie
from ..losses.choice import link_name
from .fitted import Fit, Model, Target
from .linear_form import linear_form


def ratio_name(target: Target) -> str | None:
    """Name the exponential of a coefficient under a task's own link, if it means anything."""
    if target.task != "regression":
        return "hazard ratio" if target.task == "survival" else "odds ratio"
    link = link_name(target.loss) if isinstance(target.loss, Loss) else None
    if link == "log":
        is_amount = isinstance(target.loss, Tweedie) and target.loss.power > 1
        return "ratio of means" if is_amount else "rate ratio"
    return "odds ratio" if link == "logit" else None


def has_ratios(model: Model) -> bool:
    """Tell whether the learner is linear under the task's own link, and that link gives ratios."""
    name, classes = ratio_name(model.target), model.target.classes
    if name is None or model.chosen.linear is None:
        return False
    if model.chosen.default_learner:
        return True
    link = getattr(linear_form(model.chosen, classes), "link", None)
    if classes is None:
        return link == "exp" and name != "odds ratio"
    return link == "softmax"


def steps(fit: Fit) -> Array:
    """Give each term's step: the power of ten nearest its standard deviation.

    A term whose range is a whole number, as a condition's or a count's is, steps by at least 1.
    """
    powers = 10.0 ** np.round(np.log10(fit.pipeline[0].scale_))
    with np.errstate(invalid="ignore"):
        ranges = (fit.features.upper - fit.features.lower) / (1 + 2 * REACH)
        is_whole = (ranges > 0.5) & (np.abs(ranges - ranges.round()) < 1e-9)
    return np.asarray(np.where(is_whole, np.maximum(powers, 1), powers))


def contrasts(coef: Array) -> Array:
    """Give a row for each output. Three or more classes are compared with the first."""
    coef = np.atleast_2d(coef)
    return coef if len(coef) == 1 else coef[1:] - coef[0]


def ratios(coefficients: pd.DataFrame, step: Array) -> pd.DataFrame:
    """Turn ``coef``, ``low`` and ``high`` into ratios for a step of each term."""
    with np.errstate(over="ignore"):
        values = np.exp(coefficients[["coef", "low", "high"]].to_numpy() * step[:, None])
    columns = ["step", "ratio", "ratio_low", "ratio_high"]
    return pd.DataFrame(np.column_stack([step, values]), coefficients.index, columns)


def ratio_cells(model: Model, order: Sequence[int]) -> list[list[str]]:
    """Give a head, and each term's ratio and step, if the model has one score."""
    if not has_ratios(model) or model.chosen.linear is None:
        return []
    if len(coef := np.atleast_2d(model.chosen.linear[0])) > 1:
        return []
    with np.errstate(over="ignore"):
        values = np.exp(coef[0] * (step := steps(model.chosen)))
    rows = ([ratio_text(values[at]), f"{step[at]:g}"] for at in order)
    return [[str(ratio_name(model.target)), "per"], *rows]


def ratio_text(ratio: float) -> str:
    """Write a ratio with three digits, or four where it is near 1."""
    return f"{ratio:#.{4 if 1 <= ratio < 1.1 else 3}g}".removesuffix(".")
