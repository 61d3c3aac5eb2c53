"""One feature against the target."""

from functools import partial
from typing import Any

import numpy as np

from ..estimators.base import check_table
from ..gp.operators import Array
from ..model.effects import bulk
from ._drawing import PLAIN_TEXT, Axes, axes_or_new, label, legend, takes_axes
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

_MOST_STEPS = 8


@takes_axes
def plot_feature(
    model: Any, X: Any, y: Any, *, feature: int | str | None = None, ax: Axes | None = None
) -> Axes:
    """Draw a feature against the target.

    A regressor gets the rows as points, with their mean. A classifier gets each class's
    distribution. A feature of few values gets a box, or the classes' shares, for each value.

    Parameters
    ----------
    model : FEWClassifier or FEWRegressor
        A fitted model.
    X : DataFrame or array-like of shape (n_rows, n_columns)
        Rows with the columns given to ``fit``.
    y : array-like of shape (n_rows,)
        Their target.
    feature : int or str, optional
        A position in ``features_``, or a formula as it stands there. By default the most important.
    """
    check_model(model)
    index = (
        model.model_.chosen.by_importance[0] if feature is None else find_feature(model, feature)
    )
    n_rows = len(check_table(model, X))
    values = compute(model, index, input_columns(model, X, index), n_rows)
    target = read_target(model, y, n_rows)
    ax = axes_or_new(ax, 6.4, 3.8)
    name = label(model.features_["formula"].iloc[index], 60)
    steps, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(steps) <= _MOST_STEPS:
        (_boxes if target.classes is None else _shares)(ax, codes, target)
        flag = is_flag(model, index)
        texts = [str(bool(step)).lower() if flag else f"{step:z.4g}" for step in steps]
        ticks = [f"{text}\n({count:,})" for text, count in zip(texts, counts, strict=True)]
        ax.set_xticks(range(len(steps)), ticks)
        name += "\n(number of rows)"
    else:
        low, high = bulk(values)
        inside = (low <= values) & (values <= high)
        shown = Target(target.name, target.values[inside], target.classes)
        (points_and_mean if target.classes is None else _histograms)(ax, values[inside], shown)
        if n_outside := int((~inside).sum()):
            name += f"\n({n_outside:,} of {n_rows:,} rows lie further out)"
    ax.set_xlabel(name, **PLAIN_TEXT)
    if target.classes is None:
        ax.set_ylabel(label(target.name), **PLAIN_TEXT)
    return ax


def points_and_mean(ax: Axes, values: Array, target: Target, quantile: float | None = None) -> None:
    """Draw rows as points, and their mean, or a quantile, in bins of equal size."""
    rows = some_rows(len(values))
    ax.scatter(values[rows], target.values[rows], s=10, alpha=0.45, linewidths=0, rasterized=True)
    n_bins = int(np.clip(len(values) // 20, 2, 15))
    bins = np.digitize(values, np.quantile(values, np.arange(1, n_bins) / n_bins))
    members = [bins == one for one in np.unique(bins)]
    centre: Any = np.mean if quantile is None else partial(np.quantile, q=quantile)
    line = (
        [values[rows].mean() for rows in members],
        [centre(target.values[rows]) for rows in members],
    )
    name = "mean" if quantile is None else f"{quantile:g} quantile"
    ax.plot(*line, "o-", color="C3", markersize=4, label=name)
    ax.legend(loc="best", fontsize="small")


def _boxes(ax: Axes, codes: Array, target: Target) -> None:
    groups = [target.values[codes == code] for code in range(codes.max() + 1)]
    ax.boxplot(
        groups,
        positions=range(len(groups)),
        widths=0.5,
        medianprops={"color": "C3"},
        flierprops={"markersize": 3, "alpha": 0.4, "rasterized": True},
    )


def _histograms(ax: Axes, values: Array, target: Target) -> None:
    from matplotlib.colors import to_rgba
    from matplotlib.ticker import MaxNLocator

    assert target.classes is not None
    n_bins = int(np.clip(np.sqrt(len(values) / len(target.classes)), 6, 40))
    low, high = values.min(), values.max()
    if (values == values.round()).all():  # Each bin must hold as many whole numbers as the next.
        width = np.ceil((high - low + 1) / n_bins)
        edges = low - 0.5 + width * np.arange(np.ceil((high - low + 1) / width) + 1)
    else:
        # Round edges, since classes often part at a round number such as 0.
        edges = MaxNLocator(2 * n_bins, steps=[1, 2, 5, 10]).tick_values(low, high)
    handles = []
    for code in range(len(target.classes)):
        counts = np.histogram(values[target.values == code], edges)[0]
        colours: dict[str, Any] = {"facecolor": to_rgba(f"C{code}", 0.25), "edgecolor": f"C{code}"}
        shares = counts / max(counts.sum(), 1)
        handles.append(ax.stairs(shares, edges, fill=True, linewidth=1.3, **colours))
    ax.set_ylabel("Share of the class's rows")
    legend(ax, handles, target.classes, target.name)


def _shares(ax: Axes, codes: Array, target: Target) -> None:
    assert target.classes is not None
    counts = np.zeros((len(target.classes), codes.max() + 1))
    np.add.at(counts, (target.values, codes), 1)
    shares = counts / counts.sum(axis=0)
    floors = shares.cumsum(axis=0) - shares
    handles = [
        ax.bar(range(len(share)), share, bottom=floor, width=0.7, color=f"C{code}")
        for code, (share, floor) in enumerate(zip(shares, floors, strict=True))
    ]
    ax.set_ylim(0, 1)
    ax.set_ylabel("Share of the rows")
    legend(ax, handles, target.classes, target.name)
