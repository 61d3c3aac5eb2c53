"""What a model does with one column, over all the terms that read it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from ..estimators.base import check_table
from ..gp.operators import Array
from ..tables.inputs import Table, column_at
from ..tables.names import list_names
from ..tables.readers import DATE_KINDS, ColumnReader
from ._drawing import PLAIN_TEXT, axes_or_new, label, labels, legend
from ._features import MOST_CLASSES, bulk, check_model, scale_name, some_rows

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_GRID_POINTS, _AVERAGED_ROWS, _MOST_LEVELS = 60, 200, 16


def main_columns(model: Any) -> list[str]:
    """List the columns that the model reads, the most important first."""
    read = {name for inputs in model.features_["inputs"] for name in inputs}
    order = np.argsort(-model.column_importances_, kind="stable")
    return [name for at in order if (name := model.encoder_.names_[at]) in read]


def date_parts(model: Any, name: str) -> list[str | None]:
    """List the parts of a date that the model reads. Any other column has the one part None."""
    used = [model.encoder_.columns_[at] for at in model.model_.chosen.features.columns_used()]
    return [x.kind for x in used if x.source == name and x.kind in DATE_KINDS] or [None]


def plot_effect(
    model: Any,
    X: Any,
    *,
    column: str | None = None,
    part: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a column's fitted effect, summed over all the terms that read it.

    This is the partial dependence: the column takes each value in turn, and the others stay as
    they are. The line is the mean change from a row's average, and the band holds 80% of the rows.
    The band has width only where the column interacts with others.

    Parameters
    ----------
    model : FEWClassifier, FEWRegressor or FEWSurvival
        A fitted model.
    X : DataFrame or array-like of shape (n_rows, n_columns)
        Rows with the columns given to ``fit``.
    column : str, optional
        The name of a column that the model reads. By default the most important.
    part : {"days", "year", "month", "weekday", "hour"}, optional
        For a date, the part that changes. By default the first of these that the model reads.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes
        The plot.
    """
    check_model(model)
    possible = main_columns(model)
    if (name := next(iter(possible), None) if column is None else str(column)) not in possible:
        raise ValueError(f"column must be one of {list_names(possible)}; got {column!r}.")
    assert name is not None
    table, kind = check_table(model, X), model.encoder_.kinds_[name]
    reader = model.encoder_.reader(column_at(table, model.encoder_.names_.index(name), name))
    if reader.missing.all():
        raise ValueError(f"Column {name!r} has no value in these rows.")
    parts = date_parts(model, name)
    if (part := part or parts[0]) not in parts:
        raise ValueError(f"For column {name!r}, part must be one of {parts}; got {part!r}.")
    by_level, scale = kind in ("category", "flag"), part or ("days" if kind == "date" else "number")
    rows, places = _levels(model, name, reader) if by_level else _grid(reader, scale)
    gap = np.flatnonzero(reader.missing)[:1]
    effects = _effects(model, table, name, part, np.r_[rows, gap])[:MOST_CLASSES]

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
            marker = "o" if len(rows) <= _MOST_LEVELS else None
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
        legend(ax, handles, names, "class", loc="upper left", bbox_to_anchor=(1, 1))
    return ax


def _grid(reader: ColumnReader, scale: str) -> tuple[Array, Array]:
    """Choose rows whose values span the column, both evenly and where rows are many."""
    values = reader.values(scale)
    present = np.flatnonzero(~reader.missing)
    low, high = bulk(values[present])
    present = present[(low <= values[present]) & (values[present] <= high)]
    steps, first = np.unique(values[present], return_index=True)
    shares = np.linspace(0, 1, _GRID_POINTS)
    wanted = np.r_[np.quantile(values[present], shares), low + (high - low) * shares]
    rows = present[first[np.unique(np.searchsorted(steps, wanted).clip(max=len(steps) - 1))]]
    if scale == "days":
        return rows, pd.to_datetime(values[rows], unit="D").to_numpy()
    return rows, values[rows]


def _levels(model: Any, name: str, reader: ColumnReader) -> tuple[Array, Array]:
    """Choose a row for each level that a formula names, and for the most common others."""
    codes, texts = reader.levels
    encoded = model.encoder_.columns_
    used = [encoded[at] for at in model.model_.chosen.features.columns_used()]
    named = {one.level for one in used if one.source == name}
    counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
    shown = sorted(np.flatnonzero(counts), key=lambda at: (texts[at] not in named, -counts[at]))
    order = next((one.order for one in encoded if one.source == name and one.order), ())
    ranks = {level: rank for rank, level in enumerate(order)}
    shown = sorted(shown[:_MOST_LEVELS], key=lambda at: (ranks.get(texts[at], -1), texts[at]))
    return np.array([np.argmax(codes == at) for at in shown]), texts[shown]


def _effects(model: Any, table: Table, name: str, part: str | None, donors: Array) -> Array:
    """Give some rows each donor's value of the column. The shape is (outputs, donors, rows)."""
    fit, rows = model.model_.chosen, some_rows(len(table), _AVERAGED_ROWS)
    encoded = enumerate(model.encoder_.columns_)
    moved = {
        at for at, x in encoded if x.source == name and (not part or x.kind in (part, "missing"))
    }
    columns = {
        at: np.repeat(values[donors], len(rows))
        if at in moved
        else np.tile(values[rows], len(donors))
        for at, values in model.encoder_.columns(table, fit.features.columns_used()).items()
    }
    terms = fit.features.transform(columns, len(donors) * len(rows))
    if hasattr(model, "coef_"):
        scores = terms @ np.atleast_2d(model.coef_).T
    elif hasattr(model, "predict_proba"):
        scores = fit.pipeline.predict_proba(terms)[:, int(len(model.classes_) == 2) :]
    elif hasattr(model, "classes_"):
        chosen = fit.pipeline.predict(terms)[:, None] == model.classes_
        scores = chosen[:, int(len(model.classes_) == 2) :].astype(np.float64)
    else:
        scores = fit.pipeline.predict(terms)
    effects = scores.T.reshape(-1, len(donors), len(rows))
    return np.asarray(effects - effects.mean(axis=1, keepdims=True))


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
