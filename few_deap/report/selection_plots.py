"""Plots of feature importance, interactions, and score against subset size."""

from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from ._drawing import (
    PLAIN_TEXT,
    Axes,
    axes_or_new,
    check_limit,
    cut_note,
    labels,
    name_rows,
    takes_axes,
)

MAX_NUMBERED_FEATURES = 10


@takes_axes
def plot_subset_importance(
    importance: pd.DataFrame, *, max_features: int | None = 20, ax: Axes | None = None
) -> Axes:
    """Draw each feature's mean gain as a bar, with two standard errors either side.

    Parameters
    ----------
    importance : DataFrame
        The result of `subset_importance`, or a `SubsetImportanceSelector`'s `importance_`.
    max_features : int or None, default=20
        How many of the most important features to show. None shows all.
    """
    _require(importance, ["mean_gain", "std_error"], "the table from subset_importance")
    ranked = importance.sort_values("mean_gain", ascending=False, kind="stable")
    shown = ranked.iloc[: check_limit(max_features)]
    ax = axes_or_new(ax, 6.4, 1.3 + 0.28 * len(shown))
    sampled = bool(shown["std_error"].any())
    errors = 2 * shown["std_error"].to_numpy() if sampled else None
    ax.barh(range(len(shown)), shown["mean_gain"], xerr=errors, capsize=2)
    name_rows(ax, shown.index, 40)
    ax.axvline(0, color="0.3", linewidth=0.8)
    ax.set_xlabel("Mean gain in score" + (" (± 2 standard errors)" if sampled else ""))
    ax.set_title("Subset importance" + cut_note(len(shown), len(importance)))
    return ax


@takes_axes
def plot_interactions(
    interactions: pd.DataFrame, *, max_features: int | None = 20, ax: Axes | None = None
) -> Axes:
    """Draw a map of interactions: partners red, and stand-ins for each other blue.

    Parameters
    ----------
    interactions : DataFrame
        The result of `interaction_strength`.
    max_features : int or None, default=20
        How many features to show: those in the strongest interactions. None shows all.
    """
    if not (
        isinstance(interactions, pd.DataFrame)
        and len(interactions)
        and interactions.index.equals(interactions.columns)
    ):
        raise ValueError("Expected the square table from interaction_strength.")
    strongest = np.argsort(-interactions.abs().max().to_numpy(), kind="stable")
    kept = np.sort(strongest[: check_limit(max_features)])
    values = np.ma.masked_array(interactions.iloc[kept, kept], mask=np.eye(len(kept), dtype=bool))
    reach = float(np.abs(values.filled(0)).max()) or 1.0
    names = labels(interactions.index[kept])
    side = max(4.0, 1.5 + 0.3 * len(kept)) + 0.06 * max(map(len, names))
    ax = axes_or_new(ax, side + 1.4, side)
    ax.set_facecolor("0.85")
    image = ax.imshow(values, cmap="RdBu_r", vmin=-reach, vmax=reach, interpolation="nearest")
    slant: dict[str, Any] = {"rotation": 45, "ha": "right", "rotation_mode": "anchor"}
    ax.set_xticks(range(len(kept)), names, **slant, **PLAIN_TEXT)
    ax.set_yticks(range(len(kept)), names, **PLAIN_TEXT)
    if len(kept) <= MAX_NUMBERED_FEATURES:
        digits = max(0, 1 - int(np.floor(np.log10(reach))))
        for row, column in permutations(range(len(kept)), 2):
            value = values[row, column]
            colour = "white" if abs(value) > 0.6 * reach else "black"
            text = f"{value:z.{digits}f}"
            ax.text(column, row, text, ha="center", va="center", color=colour, fontsize=7)
    ax.figure.colorbar(image, ax=ax, shrink=0.8, label="stand-ins  ←  interaction  →  partners")
    ax.set_title("Interactions" + cut_note(len(kept), len(interactions)))
    return ax


@takes_axes
def plot_subset_sizes(selector: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the score that a selector found at each subset size, and ring its choice.

    These are the scores that guided the search, so they are on the high side.

    Parameters
    ----------
    selector : fitted selector or DataFrame
        A `SubsetSelector`, `SubsetImportanceSelector` or `GlobalLossSelector`, or its `path_`.
    """
    from matplotlib.ticker import MaxNLocator

    path = getattr(selector, "path_", selector)
    _require(path, ["score", "selected"], "a fitted selector that has a path_, or that table")
    ax = axes_or_new(ax, 6.4, 4.0)
    ax.plot(path.index, path["score"], marker="o", markersize=4, label="score of the subset")
    if "global_loss" in path:
        ax.plot(path.index, 1 - path["global_loss"], "s--", markersize=4, label="1 − global loss")
    chosen = path[path["selected"]]
    ax.plot(chosen.index, chosen["score"], "o", color="C3", mfc="none", ms=12, label="selected")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True, min_n_ticks=1))
    ax.set_xlabel("Number of features")
    ax.set_ylabel("Cross-validated score in the search")
    ax.set_title("Score by subset size")
    ax.legend()
    return ax


def _require(table: Any, columns: list[str], expected: str) -> None:
    if not (isinstance(table, pd.DataFrame) and len(table) and set(columns) <= set(table.columns)):
        raise ValueError(f"Expected {expected}, with rows and the columns {columns}.")
