import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from few_deap import FEWRegressor
from few_deap.report import plot_curve
from few_deap.report.model_report import model_report

RNG = np.random.default_rng(0)
X = pd.DataFrame({"t": RNG.uniform(0, 5, 40), "kind": ["$a", "<b>"] * 20, "z": RNG.random(40)})
Y = (1 + (X.kind == "$a")) * np.exp(-0.5 * X.t) + RNG.normal(0, 0.03, 40)


@pytest.fixture(scope="module")
def model():
    return FEWRegressor(form="{a[kind]} * exp(-{k} * t)", noise="additive").fit(X, Y)


def test_each_level_has_its_points_its_curve_and_a_band_around_that(model):
    ax = plot_curve(model, X, Y)
    *heights, rate = model.constants_["value"]
    for at, (kind, height) in enumerate(zip(["$a", "<b>"], heights, strict=True)):
        (grid, curve), rows = ax.lines[2 * at].get_data(), X.kind == kind
        assert_allclose(curve, height * np.exp(-rate * grid), rtol=1e-5)
        assert_allclose(ax.lines[2 * at + 1].get_data(), [X.t[rows], Y[rows]])
        assert_allclose(ax.child_axes[0].lines[1 + at].get_ydata(), (Y - model.predict(X))[rows])
        band = ax.collections[at].get_paths()[0]
        assert band.contains_point((grid[50], curve[50]))
        assert not band.contains_point((grid[50], curve[50] + 0.1))


def test_the_report_leads_with_the_curve_and_its_constants(model):
    page = model_report(model, rows=(X, Y))
    assert page.index("The curve") < page.index("a[&lt;b&gt;]") < page.index("Scores")


def test_three_columns_are_refused():
    with pytest.raises(ValueError, match="Try plot_effect"):
        plot_curve(FEWRegressor(form="{a[kind]} * t + {b} * z").fit(X, Y), X, Y)


@pytest.mark.parametrize("kind", ["int64", "category"])
def test_every_numbered_group_has_its_own_curve_and_all_its_points(kind):
    runs, t = np.repeat(np.arange(1, 12), 4), np.tile([1.0, 2, 3, 4], 11)
    table, y = pd.DataFrame({"run": runs, "t": t}).astype({"run": kind}), runs * t
    ax = plot_curve(FEWRegressor(form="{a[run]} * t").fit(table, y), table, y)
    assert ax.child_axes[0].get_xlabel() == "t"
    assert [text.get_text() for text in ax.get_legend().texts] == list(map(str, range(1, 12)))
    assert_allclose([line.get_ydata()[-1] for line in ax.lines[::2]], 4 * np.arange(1, 12), 1e-4)
    assert_allclose(np.concatenate([line.get_ydata() for line in ax.lines[1::2]]), y)
    assert len({tuple(line.get_color()) for line in ax.lines}) == 11


@pytest.mark.parametrize("is_given", [False, True])
def test_the_residuals_and_their_labels_lie_inside_the_figure(model, is_given):
    ax = plot_curve(model, X, Y, ax=Figure().subplots() if is_given else None)
    ax.figure.draw_without_rendering()
    assert min(ax.child_axes[0].get_tightbbox().min) >= 0
