"""What a model does with one column, over all the terms that read it."""

from typing import Any

import numpy as np

from ..estimators.assessment.result import Assessment
from ..estimators.base import check_table
from ..gp.operators import Array
from ..model.effects import MOST_LEVELS, column_reader, donors, effects_on
from ..tables.names import list_names
from ..tables.readers import DATE_KINDS
from ._drawing import PLAIN_TEXT, Axes, axes_or_new, label, labels, legend, takes_axes
from ._features import MOST_CLASSES, check_model, scale_name


def main_columns(model: Any) -> list[str]:
    """List the columns that the model reads, the most important first."""
    read = set(model.model_.inputs)
    order = np.argsort(-model.column_importances_, kind="stable")
    return [name for at in order if (name := model.encoder_.names_[at]) in read]


def date_parts(model: Any, name: str) -> list[str | None]:
    """List the parts of a date that the model reads. Any other column has the one part None."""
    used = [model.encoder_.columns_[at] for at in model.model_.chosen.features.columns_used()]
    return [x.kind for x in used if x.source == name and x.kind in DATE_KINDS] or [None]


@takes_axes
def plot_effect(
    model: Any,
    X: Any = None,
    *,
    column: str | None = None,
    part: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a column's fitted effect, summed over all the terms that read it.

    This is the partial dependence: the column takes each value in turn, and the others stay as
    they are. The line is the mean change from a row's average, and the band holds 80% of the rows.
    The band has width only where the column interacts with others. A linear model's effect is on
    the scale of its link. A dotted line is the effect of a missing value, and the marks are
    deciles. A category shows up to 16 levels.

    For the result of :func:`few_deap.assess`, the band is the effect's 95% interval instead.

    Parameters
    ----------
    model : FEWClassifier, FEWRegressor or FEWSurvival
        A fitted model, or the result of :func:`few_deap.assess`.
    X : DataFrame or array-like of shape (n_rows, n_columns)
        Rows with the columns given to ``fit``. The result of ``assess`` needs none.
    column : str, optional
        The name of a column that the model reads. By default the most important.
    part : {"days", "year", "month", "weekday", "hour"}, optional
        For a date, the part that changes. By default the first of these that the model reads.
    """
    if isinstance(model, Assessment):
        return _plot_band(model, column, ax)
    check_model(model)
    possible = main_columns(model)
    if (name := next(iter(possible), None) if column is None else str(column)) not in possible:
        raise ValueError(f"column must be one of {list_names(possible)}; got {column!r}.")
    assert name is not None
    table, kind = check_table(model, X), model.encoder_.kinds_[name]
    reader = column_reader(model.model_, table, name)
    parts = date_parts(model, name)
    if (part := part or parts[0]) not in parts:
        raise ValueError(f"For column {name!r}, part must be one of {parts}; got {part!r}.")
    by_level, scale = kind in ("category", "flag"), part or ("days" if kind == "date" else "number")
    rows, places = donors(model.model_, reader, part)
    gap = np.flatnonzero(reader.missing)[:1]
    effects = effects_on(model.model_, table, name, part, np.r_[rows, gap])[:MOST_CLASSES]

    ax = axes_or_new(ax, 6.4, 3.8)
    ax.axhline(0, color="0.75", linewidth=0.8)
    handles = []
    for code, effect in enumerate(effects):
        mean, colour = effect.mean(axis=1), f"C{code}"
        low, high = np.percentile(effect[: len(rows)], [10, 90], axis=1)
        if by_level:
            across = np.arange(len(rows)) + 0.6 * (code - (len(effects) - 1) / 2) / len(effects)
            ax.vlines(across, low, high, color=colour, alpha=0.25, linewidth=6)
            handles += ax.plot(across, mean[: len(rows)], "o", color=colour)
        else:
            ax.fill_between(places, low, high, color=colour, alpha=0.18, linewidth=0)
            marker = "o" if len(rows) <= MOST_LEVELS else None
            handles += ax.plot(places, mean[: len(rows)], color=colour, marker=marker, ms=4)
        if len(gap):
            ax.axhline(mean[-1], color=colour, linestyle=":")
    if not by_level:
        _mark_deciles(ax, reader.values(scale))
    _name_ticks(ax, places, by_level)
    notes = " (days)" * (kind == "duration") + " (dotted: missing)" * len(gap)
    if by_level and len(rows) < len(reader.levels[1]):
        notes += f" ({len(rows)} of {len(reader.levels[1]):,} levels)"
    shown = label(name) if part in (None, "days") else f"{part}({label(name)})"
    ax.set_xlabel(shown + notes, **PLAIN_TEXT)
    ax.set_ylabel(f"Effect on {scale_name(model)}", **PLAIN_TEXT)
    if len(effects) > 1:
        names = [str(one) for one in model.classes_[: len(effects)]]
        legend(ax, handles, names, "class")
    return ax


def _plot_band(found: Assessment, column: str | None, ax: Axes | None) -> Axes:
    model, possible = found.model, found.effects["column"].unique().tolist()
    if (name := possible[0] if column is None else str(column)) not in possible:
        raise ValueError(f"column must be one of {list_names(possible)}; got {column!r}.")
    rows = found.effects[found.effects["column"] == name]
    curves = list(rows.groupby("class", sort=False) if "class" in rows else [("", rows)])
    by_level, handles = model.encoder_.kinds_[name] in ("category", "flag"), []
    places = curves[0][1]["value"].infer_objects().to_numpy()
    ax = axes_or_new(ax, 6.4, 3.8)
    ax.axhline(0, color="0.75", linewidth=0.8)
    for code, (_, curve) in enumerate(curves := curves[:MOST_CLASSES]):
        colour = f"C{code}"
        if by_level:
            across = np.arange(len(places)) + 0.6 * (code - (len(curves) - 1) / 2) / len(curves)
            ax.vlines(across, curve["low"], curve["high"], color=colour)
            handles += ax.plot(across, curve["effect"], "o", color=colour)
        else:
            ax.fill_between(places, curve["low"], curve["high"], color=colour, alpha=0.18, lw=0)
            handles += ax.plot(places, curve["effect"], color=colour)
    _name_ticks(ax, places, by_level)
    is_linear = found.effects.attrs["linear"]
    ax.set_xlabel(label(name), **PLAIN_TEXT)
    ax.set_ylabel(f"Effect on {scale_name(model, linear=is_linear)}", **PLAIN_TEXT)
    if len(curves) > 1:
        title = f"class, against {model.classes_[0]}" if is_linear else "class"
        names = [str(one) for one, _ in curves]
        legend(ax, handles, names, title)
    return ax


def _mark_deciles(ax: Axes, values: Array) -> None:
    deciles = np.nanpercentile(values, range(10, 100, 10))  # matplotlib counts dates in days too.
    ax.vlines(deciles, 0, 0.04, color="0.3", linewidth=1, transform=ax.get_xaxis_transform())


def _name_ticks(ax: Axes, places: Array, by_level: bool) -> None:
    from matplotlib.dates import ConciseDateFormatter

    if by_level:
        texts = labels(places, 18)
        slanted = len(texts) * max(map(len, texts)) > 50
        slant: Any = {"rotation": 40, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
        ax.set_xticks(range(len(texts)), texts, **slant, **PLAIN_TEXT)
        ax.set_xlim(-0.5, len(texts) - 0.5)
    elif places.dtype.kind == "M":
        locator = ax.xaxis.get_major_locator()
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
