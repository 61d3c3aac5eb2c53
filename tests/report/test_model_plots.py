import copy
import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from deap.tools import Logbook
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import Ridge

from few_deap import FEWRegressor
from few_deap.report import plot_feature, plot_feature_map, plot_history, plot_importances


def texts(artists):
    return [artist.get_text() for artist in artists]


def shades(ax):
    mesh = ax.collections[0]
    corners = np.asarray(mesh.get_coordinates())
    return mesh.get_array(), (corners[:-1, :-1] + corners[1:, 1:]) / 2


def test_history_shows_the_logbook_and_is_not_squashed_by_one_bad_score(ax, regressor):
    model = copy.copy(regressor)
    model.baseline_score_, model.logbook_ = 0.5, Logbook()
    for gen, (score, best) in enumerate([(0.6, 0.6), (-1e6, 0.6), (0.9, 0.9)]):
        model.logbook_.record(gen=gen, score=score, best_score=best)
    assert plot_history(model, ax=ax) is ax
    drawn = [list(line.get_ydata()) for line in ax.lines]
    assert drawn == [[0.6, -1e6, 0.9], [0.6, 0.6, 0.9], [0.5, 0.5]]
    assert 0 < ax.get_ylim()[0] < 0.5
    assert ax.get_ylabel() == "Validation R²"


def test_a_search_that_was_interrupted_at_once_has_a_history(ax, regressor):
    model = copy.copy(regressor)
    model.logbook_ = Logbook()
    assert list(plot_history(model, ax=ax).lines[-1].get_ydata()) == [model.baseline_score_] * 2


def test_importances_are_ranked_from_the_top(ax, regressor):
    assert plot_importances(regressor, max_features=2, ax=ax) is ax
    top = regressor.features_.nlargest(2, "importance")
    assert texts(ax.get_yticklabels()) == top["formula"].tolist()
    assert [bar.get_width() for bar in ax.patches] == top["importance"].tolist()
    assert ax.yaxis_inverted()
    assert "top 2 of" in ax.get_title()


def test_a_regressors_feature_is_drawn_against_the_target(ax, regressor, table, amount, formulas):
    assert plot_feature(regressor, table, amount, feature=formulas["ratio"], ax=ax) is ax
    ratio = table[r"$\a$"] / table["b"].fillna(table["b"].median())
    assert set(map(tuple, ax.collections[0].get_offsets())) == set(zip(ratio, amount, strict=True))


def test_far_values_are_counted_and_left_out(ax, regressor, table, amount, formulas):
    table = table.copy()
    table.loc[20, "b"] = 1e-5
    plot_feature(regressor, table, amount, feature=formulas["ratio"], ax=ax)
    n_outside = 200 - len(ax.collections[0].get_offsets())
    assert f"{n_outside} of 200 rows lie further out" in ax.get_xlabel()
    assert ax.get_xlim()[1] < 10


def test_a_flag_gets_a_box_for_each_value(ax, regressor, table, amount, formulas):
    plot_feature(regressor, table, amount, feature=formulas["both"], ax=ax)
    both = (table["<i>色\x01"] == "</td><script>") & table["flag"]
    assert texts(ax.get_xticklabels()) == [f"false\n({(~both).sum()})", f"true\n({both.sum()})"]
    medians = [line.get_ydata()[0] for line in ax.lines if line.get_color() == "C3"]
    assert medians == pytest.approx(amount.groupby(both).median().tolist())


def test_a_flag_gets_the_shares_of_the_classes(ax, classifier, table, band, formulas):
    plot_feature(classifier, table, band, feature=formulas["both"], ax=ax)
    both = (table["<i>色\x01"] == "</td><script>") & table["flag"]
    expected = pd.crosstab(band, both, normalize="columns")
    np.testing.assert_allclose([bar.get_height() for bar in ax.patches], expected.values.ravel())
    assert texts(ax.get_legend().get_texts()) == expected.index.tolist()


def test_each_class_gets_a_histogram(ax, classifier, table, band, formulas):
    plot_feature(classifier, table, band, feature=formulas["ratio"], ax=ax)
    ratio = table[r"$\a$"] / table["b"].fillna(table["b"].median())
    for patch, (_, values) in zip(ax.patches, ratio.groupby(band), strict=True):
        shares, edges, _ = patch.get_data()
        np.testing.assert_allclose(shares, np.histogram(values, edges)[0] / len(values))


def test_many_classes_are_merged(ax, classifier, table):
    plot_feature(classifier, table, np.arange(200) % 25, ax=ax)
    assert texts(ax.get_legend().get_texts()) == [*"012345678", "(16 others)"]


def test_a_map_shades_by_the_formula_with_a_band_for_missing(
    ax, regressor, table, amount, formulas
):
    assert plot_feature_map(regressor, table, amount, feature=formulas["ratio"], ax=ax) is ax
    values, centres = shades(ax)
    inner = np.s_[5:-7, 5:-5]
    np.testing.assert_allclose(values[inner], (centres[..., 0] / centres[..., 1])[inner])
    np.testing.assert_allclose(values[-1, 5:-5], centres[-1, 5:-5, 0] / table["b"].median())
    assert (ax.get_xlabel(), ax.get_ylabel()) == (r"$\a$", "b")
    assert texts(ax.get_yticklabels())[-1] == "(missing)"
    heights = ax.collections[1].get_offsets()[:, 1]
    assert (len(heights), (heights > table["b"].max()).sum()) == (200, 10)


def test_a_map_of_categories_has_a_band_for_each(ax, classifier, table, formulas):
    plot_feature_map(classifier, table, feature=formulas["both"], ax=ax)
    assert texts(ax.get_xticklabels()) == [r"$\red$", "</td><script>", "z", "(missing)"]
    assert texts(ax.get_yticklabels()) == ["false", "true"]
    assert shades(ax)[0].tolist() == [[0, 0, 0, 0], [0, 1, 0, 0]]
    assert len(ax.collections) == 1


def test_a_map_keeps_the_formulas_level_among_many(ax, classifier, table, formulas):
    many = table.assign(**{"<i>色\x01": [f"k{i % 40}" for i in range(200)]})
    plot_feature_map(classifier, many, feature=formulas["both"], ax=ax)
    ticks = texts(ax.get_xticklabels())
    assert (len(ticks), ticks[0], ticks[-1]) == (13, "</td><script>", "(others)")


def test_a_map_of_dates(ax, regressor, table, formulas):
    plot_feature_map(regressor, table, feature=formulas["dated"], ax=ax)
    assert np.unique(shades(ax)[0][1]).tolist() == [1, 2, 3, 4, 5, 6, 7]
    assert all(text.startswith("2024-0") for text in texts(ax.get_xticklabels()))


def test_an_array_is_drawn_on_a_new_figure():
    plt.close("all")
    plt.switch_backend("agg")
    X = np.random.default_rng(0).normal(size=(60, 2))
    model = FEWRegressor(search="paper", generations=0, initial_features=["x0 * x1"])
    y = X.prod(axis=1).tolist()
    ax = plot_feature_map(model.set_params(population_size=3, random_state=0).fit(X, y), X, y)
    ax.figure.savefig(io.BytesIO(), dpi=20)
    plt.close(ax.figure)
    assert (ax.get_xlabel(), ax.get_ylabel(), ax.get_title()) == ("x0", "x1", "x0 * x1")


def test_the_wrong_input_is_named(ax, regressor, table, amount):
    with pytest.raises(NotFittedError):
        plot_history(FEWRegressor(), ax=ax)
    with pytest.raises(ValueError, match="got a Ridge"):
        plot_importances(Ridge(), ax=ax)
    for feature in [99, "b / c"]:
        with pytest.raises(ValueError, match="feature must be a position"):
            plot_feature(regressor, table, amount, feature=feature, ax=ax)
    with pytest.raises(ValueError, match="each of the 200 rows"):
        plot_feature(regressor, table, amount[1:], ax=ax)
    single = regressor.features_["inputs"].map(len).tolist().index(1)
    with pytest.raises(ValueError, match="needs a feature of two columns"):
        plot_feature_map(regressor, table, feature=single, ax=ax)
