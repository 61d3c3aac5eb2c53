"""Observed and predicted survival, by predicted risk."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ..data.survival import check_survival
from ..options import check_count
from ._drawing import Axes, axes_or_new, takes_axes
from ._features import check_model

_TIMES = 200


@takes_axes
def plot_survival(model: Any, X: Any, y: Any, *, n_groups: int = 3, ax: Axes | None = None) -> Axes:
    """Sort the rows into groups by predicted risk, and draw how each group survives.

    A solid line is the Kaplan-Meier estimate, and a dashed one the mean predicted curve.

    Parameters
    ----------
    model : FEWSurvival
        A fitted model.
    X, y
        Rows with their events and times, best those that the fit never saw.
    n_groups : int, default=3
        The number of groups, of about equal size. Rows of one risk stay together.
    """
    check_model(model)
    check_count("n_groups", n_groups, 1)
    if model.model_.target.task != "survival":
        raise ValueError(f"plot_survival needs a FEWSurvival; got a {type(model).__name__}.")
    risks = model.predict(X)
    y = check_survival(y, len(risks), least_events=0)
    shares = (stats.rankdata(risks) - 0.5) / len(risks)
    codes, groups = pd.factorize((shares * n_groups).astype(int), sort=True)
    times = np.linspace(0, y["time"].max(), _TIMES)
    predicted = model.predict_survival_function(X, times)
    ax = axes_or_new(ax, 6.4, 4.2)
    for code in range(len(groups)):
        rows, colour = codes == code, f"C{code}"
        time, event = y["time"][rows], y["event"][rows]
        curve = stats.ecdf(stats.CensoredData.right_censored(time, ~event)).sf
        rank = {0: "lowest", len(groups) - 1: "highest"}.get(code, "middle")
        name = f"{rank} risk" if len(groups) > 1 else "all"
        steps = np.r_[0, curve.quantiles], np.r_[1, curve.probabilities]
        ax.step(*steps, where="post", color=colour, label=f"{name} ({rows.sum():,} rows)")
        seen = times <= time.max()
        ax.plot(times[seen], predicted[rows].mean(axis=0)[seen], "--", color=colour, linewidth=1)
    ax.set(xlabel="Time", ylabel="Share with no event", ylim=(0, 1.02))
    ax.set_title("Survival: observed (solid) and predicted (dashed)")
    ax.legend(loc="lower left", fontsize="small")
    return ax
