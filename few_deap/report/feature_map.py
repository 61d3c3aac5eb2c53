"""A feature of two columns, as a map."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..gp.operators import Array
from ..model.effects import bulk
from ..tables.readers import ColumnReader
from ._drawing import PLAIN_TEXT, Axes, axes_or_new, label, labels, legend, takes_axes
from ._features import (
    Target,
    check_model,
    compute,
    find_feature,
    input_columns,
    is_flag,
    read_target,
    some_rows,
)

_CELLS = 150
_MOST_STEPS = 12
_MOST_POINTS = 1000


@dataclass(frozen=True)
class _Side:
    """One column along one side of the map."""

    cells: pd.Series  # The column's value in each cell.
    edges: Array
    places: Array  # Where each row stands, or NaN.
    ticks: list[float]
    texts: list[str]


def two_column_features(model: Any) -> list[int]:
    """List the features that can be drawn as a map, the most important first."""
    inputs = model.features_["inputs"]
    return [row for row in model.model_.chosen.by_importance if len(inputs.iloc[row]) == 2]


@takes_axes
def plot_feature_map(
    model: Any, X: Any, y: Any = None, *, feature: int | str | None = None, ax: Axes | None = None
) -> Axes:
    """Shade the plane of two columns by a feature that reads both, and draw the rows on it.

    A category has a band for each level. Missing values have a band of their own.

    Parameters
    ----------
    model : FEWClassifier or FEWRegressor
        A fitted model.
    X : DataFrame or array-like of shape (n_rows, n_columns)
        Rows with the columns given to ``fit``. They set the extent of the map.
    y : array-like of shape (n_rows,), optional
        Their target, which colours the points. Without it no points are drawn.
    feature : int or str, optional
        A position in ``features_``, or a formula as it stands there. By default the most important
        that reads two columns.
    """
    index = _choose(model, feature)
    inputs = input_columns(model, X, index)
    rng = np.random.default_rng(0)
    across, up = (_side(model, index, name, series, rng) for name, series in inputs.items())
    target = None if y is None else read_target(model, y, len(across.places))
    rows, columns = np.indices((len(up.cells), len(across.cells))).reshape(2, -1)
    grid = dict(zip(inputs, (across.cells.iloc[columns], up.cells.iloc[rows]), strict=True))
    values = compute(model, index, grid, len(rows)).reshape(len(up.cells), -1)

    ax = axes_or_new(ax, 6.8, 5.2)
    _shade(ax, across, up, values, is_flag(model, index))
    if target is not None:
        _points(ax, across, up, target)
    slanted = sum(map(len, across.texts)) > 45
    slant: Any = {"rotation": 35, "ha": "right", "rotation_mode": "anchor"} if slanted else {}
    ax.set_xticks(across.ticks, across.texts, **slant, **PLAIN_TEXT)
    ax.set_yticks(up.ticks, up.texts, **PLAIN_TEXT)
    ax.set(xlim=across.edges[[0, -1]], ylim=up.edges[[0, -1]])
    for name, axis in zip(inputs, (ax.xaxis, ax.yaxis), strict=True):
        unit = " (days)" if model.encoder_.kinds_[name] == "duration" else ""
        axis.set_label_text(label(name) + unit, **PLAIN_TEXT)
    ax.set_title(label(model.features_["formula"].iloc[index], 60), fontsize=11, **PLAIN_TEXT)
    return ax


def _choose(model: Any, feature: int | str | None) -> int:
    check_model(model)
    possible = two_column_features(model)
    if feature is None:
        if not possible:
            raise ValueError(
                "No feature of this model reads exactly two columns: use plot_feature."
            )
        return possible[0]
    if (index := find_feature(model, feature)) not in possible:
        formula, inputs = model.features_[["formula", "inputs"]].iloc[index]
        raise ValueError(f"A map needs a feature of two columns; {formula!r} reads {len(inputs)}.")
    return index


def _side(model: Any, index: int, name: str, series: pd.Series, rng: np.random.Generator) -> _Side:
    kind, reader = model.encoder_.kinds_[name], model.encoder_.reader(series)
    if kind == "category":
        return _levels(model, index, name, reader, rng)
    values = reader.values({"date": "days", "flag": "flag"}.get(kind, "number"))
    reader.refuse(np.isinf(values), "infinite values cannot be used")
    steps = np.unique(values[~reader.missing])
    if len(steps) > _MOST_STEPS:
        side = _continuous(values, kind, rng)
    else:
        cells = np.r_[steps, [np.nan] * int(reader.missing.any())]
        texts = [_tick_text(cell, kind) for cell in cells]
        side = _bands(_as_column(cells, kind), np.searchsorted(cells, values), texts, rng)
    if zones := model.encoder_.reading(name).get("zones"):
        return replace(side, cells=side.cells.dt.tz_localize("UTC").dt.tz_convert(zones[0]))
    return side


def _levels(
    model: Any, index: int, name: str, reader: ColumnReader, rng: np.random.Generator
) -> _Side:
    """Give a band to each level in the formula and to the most common others."""
    tree = model.model_.chosen.features.trees[index]
    read = [getattr(node, "column", None) for node in tree]
    named = [column.level for column in read if column and column.name == name and column.level]
    codes, texts = reader.levels
    common = texts[np.argsort(-np.bincount(codes + 1)[1:], kind="stable")]
    shown = sorted(list(dict.fromkeys([*named, *common]))[: max(_MOST_STEPS, len(named))])
    others = [text for text in texts if text not in shown][:1]
    missing = [None] * int(reader.missing.any())
    band_of = [shown.index(text) if text in shown else len(shown) for text in texts]
    bands = np.array([*band_of, len(shown) + len(others)])[codes]
    names = [*labels(shown, 20), *["(others)"] * len(others), *["(missing)"] * len(missing)]
    return _bands(pd.Series([*shown, *others, *missing], dtype=object), bands, names, rng)


def _bands(cells: pd.Series, bands: Array, texts: list[str], rng: np.random.Generator) -> _Side:
    places = bands + rng.uniform(-0.35, 0.35, len(bands))
    return _Side(cells, np.arange(len(cells) + 1) - 0.5, places, list(range(len(cells))), texts)


def _continuous(values: Array, kind: str, rng: np.random.Generator) -> _Side:
    from matplotlib.ticker import MaxNLocator

    missing = np.isnan(values)
    low, high = bulk(values[~missing])
    edges = np.linspace(low - (high - low) / 50, high + (high - low) / 50, _CELLS + 1)
    cells = (edges[:-1] / 2 + edges[1:] / 2).clip(low, high)
    if (values[~missing] == values[~missing].round()).all():  # A test such as `n == 3` must show.
        cells = cells.round()
    places = np.where((low <= values) & (values <= high), values, np.nan)
    round_numbers = MaxNLocator(7, steps=[1, 2, 5, 10]).tick_values(low, high)
    ticks = [t for t in round_numbers if edges[0] <= t <= edges[-1]]
    if missing.any():
        width = (high - low) / 10
        # A blank cell parts the band from the numbers.
        edges = np.r_[edges, edges[-1] + width / 4, edges[-1] + 1.25 * width]
        cells, middle = np.r_[cells, np.nan, np.nan], edges[-2:].mean()
        places[missing] = middle + width * rng.uniform(-0.35, 0.35, missing.sum())
        ticks = [tick for tick in ticks if tick < middle - 1.3 * width]
        texts = [*(_tick_text(tick, kind) for tick in ticks), "(missing)"]
        return _Side(_as_column(cells, kind), edges, places, [*ticks, middle], texts)
    return _Side(
        _as_column(cells, kind), edges, places, ticks, [_tick_text(t, kind) for t in ticks]
    )


def _as_column(cells: Array, kind: str) -> pd.Series:
    if kind == "duration":
        return pd.Series(pd.to_timedelta(cells, unit="D"))
    if kind != "date":
        return pd.Series(cells)
    return pd.Series((cells * 86_400).round().astype("datetime64[s]"))


def _tick_text(value: float, kind: str) -> str:
    if np.isnan(value):
        return "(missing)"
    if kind == "date":
        return str(np.datetime64(round(value * 1440), "m")).removesuffix("T00:00").replace("T", " ")
    return str(bool(value)).lower() if kind == "flag" else f"{value:z.10g}"


def _shade(ax: Axes, across: _Side, up: _Side, values: Array, flag: bool) -> None:
    from matplotlib.colors import LinearSegmentedColormap

    low, high = (-0.5, 1.5) if flag else np.percentile(values, [2, 98])
    if low == high:
        low, high = values.min(), values.max()
    greys = LinearSegmentedColormap.from_list(
        "", ["0.96", "0.7" if flag else "0.4"], 2 if flag else 12
    )
    shown = np.ma.masked_array(values, mask=np.zeros(values.shape, dtype=bool))
    if len(across.cells) > _CELLS:
        shown[:, _CELLS] = np.ma.masked
    if len(up.cells) > _CELLS:
        shown[_CELLS] = np.ma.masked
    mesh = ax.pcolormesh(
        across.edges, up.edges, shown, cmap=greys, vmin=low, vmax=high, rasterized=True
    )
    beyond = values.min() < low or values.max() > high
    below: dict[str, Any] = {"location": "bottom", "shrink": 0.6, "aspect": 30, "pad": 0.04}
    ends = "both" if beyond else "neither"
    bar = ax.figure.colorbar(mesh, ax=ax, label="Value of the feature", extend=ends, **below)
    if flag:
        bar.set_ticks([0, 1], labels=["false", "true"])


def _points(ax: Axes, across: _Side, up: _Side, target: Target) -> None:
    from matplotlib.lines import Line2D

    rows = some_rows(len(target.values), _MOST_POINTS)
    style: dict[str, Any] = {"s": 16, "edgecolors": "white", "linewidths": 0.3, "rasterized": True}
    places, values = (across.places[rows], up.places[rows]), target.values[rows]
    if target.classes is None:
        low, high = bulk(target.values)
        points = ax.scatter(*places, c=values, cmap="viridis", vmin=low, vmax=high, **style)
        bar = ax.figure.colorbar(points, ax=ax, shrink=0.8)
        bar.set_label(label(target.name), **PLAIN_TEXT)
        return
    ax.scatter(*places, c=[f"C{code}" for code in values], **style)
    marks = [Line2D([], [], marker="o", ls="", color=f"C{i}") for i in range(len(target.classes))]

    legend(ax, marks, target.classes, target.name)
