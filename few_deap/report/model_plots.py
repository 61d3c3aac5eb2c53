"""Plots of a fitted model: its score by generation and by size, and its features' importances."""

from typing import Any

import numpy as np

from ..model.summary import validation_scores
from ._drawing import (
    PLAIN_TEXT,
    Axes,
    axes_or_new,
    check_limit,
    cut_note,
    label,
    name_rows,
    takes_axes,
)
from ._features import check_model

_MOST_EVEN_TERMS = 30


@takes_axes
def plot_history(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the validation score by generation, beside that of the raw columns.

    These scores were used for choosing, so they are on the high side.

    Parameters
    ----------
    model : FEWClassifier or FEWRegressor
        A fitted model.
    """
    from matplotlib.ticker import MaxNLocator

    check_model(model)
    generations, scores, kept = model.logbook_.select("gen", "score", "best_score")
    ax = axes_or_new(ax, 6.4, 3.6)
    marker = "o" if len(generations) <= 30 else None
    ax.plot(generations, scores, color="C0", alpha=0.35, label="each generation")
    ax.plot(generations, kept, "C0", drawstyle="steps-post", marker=marker, ms=4, label="kept")
    ax.axhline(model.baseline_score_, color="0.4", linestyle="--", label="raw columns")
    low, high = min([model.baseline_score_, *kept]), max([model.baseline_score_, *kept])
    reach = max(high - low, 0.1 * abs(high))
    if reach > 0 and min(scores, default=low) < low - 2 * reach:  # R² has no floor.
        ax.set_ylim(low - reach, max(high, *scores) + 0.1 * reach)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_xlabel("Generation")
    ax.set_ylabel(f"Validation {model.model_.search.score_name}", **PLAIN_TEXT)
    ax.set_title("Score by generation")
    ax.legend(loc="best")
    return ax


@takes_axes
def plot_front(model: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the validation score against the number of terms, and mark the chosen model.

    Where a class is rare the score is ROC AUC, as in ``summary()``.

    Parameters
    ----------
    model : FEWClassifier or FEWRegressor
        A fitted model.
    """
    from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

    check_model(model)
    front, chosen = model.model_.front, model.model_.chosen
    name, baseline, _ = validation_scores(model.model_)[0]
    ax = axes_or_new(ax, 6.4, 3.6)
    if linear := [fit for fit in front if fit.default_learner]:
        sizes, scores = [fit.terms for fit in linear], [fit.leading_score for fit in linear]
        ax.plot(sizes, scores, "C0", marker="o", ms=4, label="best linear model of each size")
    mark = "chosen" if chosen.default_learner else f"chosen: {label(chosen.learner_name)}"
    ax.plot([chosen.terms], [chosen.leading_score], "C1*", ms=14, label=mark)
    ax.axhline(baseline, color="0.4", linestyle="--", label="raw columns")
    if front[-1].terms > _MOST_EVEN_TERMS:  # Or all raw columns would squash the small models.
        ax.set_xscale("log")
        ax.xaxis.set(major_locator=LogLocator(subs=(1, 2, 5)), minor_formatter=NullFormatter())
        ax.xaxis.set_major_formatter("{x:g}")
    else:
        ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_xlabel("Terms")
    ax.set_ylabel(f"Validation {name}", **PLAIN_TEXT)
    ax.set_title("Score by size")
    ax.legend(loc="best")
    return ax


@takes_axes
def plot_importances(model: Any, *, max_features: int | None = 20, ax: Axes | None = None) -> Axes:
    """Draw each feature's share of the importance as a bar.

    Parameters
    ----------
    model : FEWClassifier or FEWRegressor
        A fitted model.
    max_features : int or None, default=20
        How many of the most important features to show. None shows all.
    """
    check_model(model)
    shown = model.features_.iloc[model.model_.chosen.by_importance[: check_limit(max_features)]]
    ax = axes_or_new(ax, 7.0, 1.5 + 0.28 * len(shown))
    for engineered, colour, name in ((True, "C0", "engineered"), (False, "0.65", "raw column")):
        if len(rows := np.flatnonzero(shown["engineered"] == engineered)):
            ax.barh(rows, shown["importance"].iloc[rows], color=colour, label=name)
    name_rows(ax, shown["formula"], 48)
    ax.set_xlabel("Share of the importance")
    ax.set_title("Importance" + cut_note(len(shown), len(model.features_)))
    ax.legend(loc="lower right", fontsize="small")
    return ax
