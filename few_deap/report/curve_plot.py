"""The points, the curve, its band and the residuals of a regression on one or two columns."""

from typing import Any

import numpy as np
import pandas as pd

from ..data.checks import check_target
from ..estimators.base import check_table
from ..gp.expr import Expr
from ..gp.operators import Array
from ..losses import SquaredError
from ..tables.inputs import column_at
from ._drawing import PLAIN_TEXT, Axes, axes_or_new, label, legend
from ._features import check_model
from .effect_plot import main_columns

_GRID_POINTS, _MOST_POINTS = 200, 2000
#: A column of amounts has a curve for each of so many values, and a legend names so many levels.
_FEW_VALUES, _MOST_NAMED = 8, 20
#: A positive axis is logarithmic if its end is this many times its median.
_SKEW = 20


def has_curve(model: Any) -> bool:
    """Tell whether a model predicts a number from one column of numbers, and perhaps one more."""
    target, names = model.model_.target, main_columns(model)
    kinds = [model.encoder_.kinds_[name] for name in names]
    is_plain = target.task == "regression" and not target.offsets.roles
    return is_plain and len(names) <= 2 and "number" in kinds and "date" not in kinds


def plot_curve(model: Any, X: Any, y: Any, *, ax: Axes | None = None) -> Axes:
    """Draw the rows and the fitted curve, with the residuals below.

    The band is the curve's 95% interval. Like ``constants_``, it takes the formula as given. A
    second column gets a curve for each of its levels, or for the middle of each of its thirds.
    Of a long table, about 2,000 rows are drawn.

    Parameters
    ----------
    model : FEWRegressor
        A fitted model that reads one or two columns.
    X : DataFrame or array-like of shape (n_rows, n_columns)
        Rows with the columns given to ``fit``.
    y : array-like of shape (n_rows,)
        Their targets.
    ax : matplotlib Axes, optional
        Where to draw. By default, on a new figure.

    Returns
    -------
    matplotlib Axes
        The plot. Its one child holds the residuals.
    """
    from matplotlib import colormaps

    check_model(model)
    if not has_curve(model):
        raise ValueError(
            "This plot needs a regression with no exposure or offset, whose formulas read one "
            "column of numbers and at most one other. Try plot_effect."
        )
    table, encoder = check_table(model, X), model.encoder_
    truth = check_target(y, len(table), False)
    predicted = model.model_.predict_numbers(table, clip=model.clip)
    columns = {name: column_at(table, at, name) for at, name in enumerate(encoder.names_)}
    readers = {name: encoder.reader(columns[name]) for name in main_columns(model)}
    amounts = {
        x: own.values("number") for x, own in readers.items() if encoder.kinds_[x] == "number"
    }
    numbered = _numbered_groups(model.model_.chosen.features.terms)
    sizes = {x: min(len(np.unique(own)), _FEW_VALUES + 1) for x, own in amounts.items()}
    name = max(amounts, key=lambda x: (x not in numbered, sizes[x]))
    other, x = next((own for own in readers if own != name), None), amounts[name]
    if np.isnan(x).all():
        raise ValueError(f"Column {name!r} has no value in these rows.")
    is_relative = model.model_.chosen.is_proportional and min(truth.min(), predicted.min()) > 0
    residuals = np.log(truth / predicted) if is_relative else truth - predicted

    ax = axes_or_new(ax, 6.4, 5.2)
    below = _panel_below(ax)
    below.axhline(0, color="0.5", linewidth=0.8)
    if is_logarithmic := _spans_decades(x):
        ax.set_xscale("log")
    if is_relative and _spans_decades(truth):
        ax.set_yscale("log")
    grid = (np.geomspace if is_logarithmic else np.linspace)(
        np.nanmin(x), np.nanmax(x), _GRID_POINTS
    )
    groups = [("", 0, np.arange(len(x)))]
    if other is not None:
        groups = _groups(readers[other], None if other in numbered else amounts.get(other))
    handles, colours = [], [f"C{code}" for code in range(len(groups))]
    if len(groups) > 10:  # The usual colours would repeat.
        colours = list(colormaps["turbo"](np.linspace(0, 1, len(groups))))
    for colour, (_, typical, rows) in zip(colours, groups, strict=True):
        frame = pd.DataFrame({x: _repeated(own, typical) for x, own in columns.items()})
        frame[name] = grid
        handles.append(_draw_curve(ax, model, frame, grid, colour))
        rows = rows[:: len(x) // _MOST_POINTS + 1]
        for axes, heights in ((ax, truth), (below, residuals)):
            axes.plot(x[rows], heights[rows], "o", color=colour, ms=4, alpha=0.7)
    if len(groups) > _MOST_NAMED:
        ax.set_title(f"{len(groups)} levels of {label(other)}", **PLAIN_TEXT)
    elif other is not None:
        place = "best" if len(groups) <= _FEW_VALUES else None
        legend(ax, handles, [text for text, _, _ in groups], other, loc=place)
    ax.tick_params(labelbottom=False)
    ax.set_ylabel(label(model.target_name_ or "y"), **PLAIN_TEXT)
    below.set_xlabel(label(name), **PLAIN_TEXT)
    below.set_ylabel("Residual of the log" if is_relative else "Residual")
    return ax


def _numbered_groups(terms: list[Expr]) -> set[str]:
    """Name the columns that the formulas only test for equality."""
    parts = [part for term in terms for _, part in term.parts()]
    tested = [x for part in parts if part.name == "eq" for x in part.args if x.column]
    return {x.column.name for x in set(tested) if tested.count(x) == parts.count(x)}


def _panel_below(ax: Axes) -> Axes:
    """Add a child. Its height is in inches, so it stays when a layout resizes the plot."""
    from matplotlib.transforms import ScaledTranslation, blended_transform_factory

    figure: Any = ax.figure
    if figure.get_layout_engine() is None:
        box = ax.get_position()
        ax.set_position(box.shrunk(1, 0.7).anchored("N", box))
    height = 0.36 * ax.bbox.height / figure.dpi
    inches = figure.dpi_scale_trans + ScaledTranslation(0, 0, ax.transAxes)  # type: ignore[arg-type]
    scale = blended_transform_factory(ax.transAxes, inches)
    return ax.inset_axes((0, -1.15 * height, 1, height), transform=scale, sharex=ax)


def _spans_decades(values: Array) -> bool:
    least, middle, largest = np.nanquantile(values, [0, 0.5, 1])
    return bool(least > 0 and largest > _SKEW * middle)


def _repeated(column: Any, row: int) -> pd.Series:
    return pd.Series(column).iloc[[row] * _GRID_POINTS].reset_index(drop=True)


def _groups(reader: Any, values: Array | None) -> list[tuple[str, int, Array]]:
    """Split the rows by a column. Each part has a name, and a row that stands for it."""
    if values is not None and len(np.unique(values)) > _FEW_VALUES:
        thirds = np.array_split(np.argsort(values)[: np.isfinite(values).sum()], 3)
        parts = [(f"{values[rows[len(rows) // 2]]:.4g}", rows) for rows in thirds]
    else:
        codes, texts = reader.levels
        parts = [(str(text), np.flatnonzero(codes == code)) for code, text in enumerate(texts)]
    parts.append(("missing", np.flatnonzero(reader.missing)))
    return [(text, int(rows[len(rows) // 2]), rows) for text, rows in parts if len(rows)]


def _draw_curve(ax: Axes, model: Any, frame: pd.DataFrame, grid: Array, colour: Any) -> Any:
    fitted = model.model_
    curve, constants = fitted.predict_numbers(frame, clip=model.clip), fitted.chosen.constants
    if constants is not None and constants.steps:
        columns = fitted.encoder.columns(frame, fitted.chosen.features.columns_used())
        reach, loss = constants.band(columns), fitted.target.loss or SquaredError()
        low, high = (loss.inverse_link(loss.link(curve) + sign * reach) for sign in (-1, 1))
        ax.fill_between(grid, low, high, color=colour, alpha=0.2, linewidth=0)
    return ax.plot(grid, curve, color=colour)[0]
