"""Plots of a linear model: its equation, and its coefficients with their intervals."""

import re
from typing import Any

import numpy as np
import pandas as pd

from ..tables.names import printable
from ._drawing import (
    PLAIN_TEXT,
    Axes,
    axes_or_new,
    check_limit,
    cut_note,
    legend,
    name_rows,
    takes_axes,
)
from ._features import MOST_CLASSES, check_model

#: A quoted name or level, a bracket, or a sign between two terms.
_PIECE = re.compile(r"""`(?:\\.|[^`\\])*`|"(?:\\.|[^"\\])*"|[()]| [-+] """)


def one_term_a_line(equation: str) -> list[str]:
    """Break an equation before each term of its outermost sum, or of the sum in its link."""
    depth, signs = 0, []
    for piece in _PIECE.finditer(equation):
        depth += (piece[0] == "(") - (piece[0] == ")")
        signs += [(depth, piece.start())] * piece[0].startswith(" ")
    cuts = [at for depth, at in signs if depth == min(signs)[0] and len(equation) > 70]
    lines = [equation[start:end] for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
    return [lines[0], *(f"   {line}" for line in lines[1:])]


@takes_axes
def plot_equation(model: Any, *, ax: Axes | None = None) -> Axes:
    """Write ``model.equation()`` as a panel of a figure.

    Parameters
    ----------
    model : FEWClassifier, FEWRegressor or FEWSurvival
        A fitted linear model.
    """
    check_model(model)
    lines = [x for line in model.equation().splitlines() for x in one_term_a_line(printable(line))]
    ax = axes_or_new(ax, 6.4, 0.3 + 0.17 * len(lines))
    ax.text(0, 1, "\n".join(lines), va="top", family="monospace", fontsize=9, **PLAIN_TEXT)
    ax.set_axis_off()
    return ax


@takes_axes
def plot_coefficients(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    groups: Any = None,
    max_features: int | None = 20,
    ax: Axes | None = None,
) -> Axes:
    """Draw the coefficients of ``model.confirm(X, y)`` with their 95% intervals.

    Each is multiplied by its term's standard deviation, so that they share one scale.

    Parameters
    ----------
    model : FEWClassifier, FEWRegressor or FEWSurvival
        A fitted model.
    X, y, sample_weight, groups
        As for ``confirm``: rows that the fit never saw.
    max_features : int or None, default=20
        How many of the most important features to show. None shows all.
    """
    check_model(model)
    confirmed = model.confirm(X, y, sample_weight, groups)
    return draw_coefficients(model, X, confirmed, check_limit(max_features), ax=ax)


def draw_coefficients(
    model: Any, X: Any, confirmed: pd.DataFrame, max_features: int | None, ax: Axes | None
) -> Axes:
    """Draw a table that ``confirm`` has given for these rows."""
    shown, n_terms = model.model_.chosen.by_importance[:max_features], len(model.features_)
    spread = np.asarray(model.transform(X)).std(axis=0)
    values = confirmed[["coef", "low", "high"]].to_numpy().reshape(-1, n_terms, 3)
    values = (values * spread[:, None])[:MOST_CLASSES, shown]
    ax = axes_or_new(ax, 7.0, 1.5 + 0.28 * len(shown))
    ax.axvline(0, color="0.3", linewidth=0.8)
    handles = []
    for code, (coef, low, high) in enumerate(values.transpose(0, 2, 1)):
        up = np.arange(len(shown)) + 0.7 * (code - (len(values) - 1) / 2) / len(values)
        # The first class keeps the colour that it has in the other plots.
        colour = f"C{code + (len(values) > 1)}"
        handles += ax.plot(coef, up, "o", color=colour, ms=5)
        ax.hlines(up, low, high, color=colour)
    if reach := 4 * np.nan_to_num(np.abs(values[..., 0])).max():  # Or one long bar squashes all.
        ax.set_xlim(max(ax.get_xlim()[0], -reach), min(ax.get_xlim()[1], reach))
    name_rows(ax, model.features_["formula"].iloc[shown], 48)
    ax.set_xlabel("Coefficient × standard deviation of the term")
    ax.set_title("95% intervals" + cut_note(len(shown), n_terms))
    if len(values) > 1:
        first, *others = map(str, model.classes_[: len(values) + 1])
        legend(ax, handles, others, f"against {first}")
    return ax
