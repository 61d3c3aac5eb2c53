import io

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from few_deap.feature_selection import GlobalLossSelector
from few_deap.report import (
    plot_interactions,
    plot_subset_importance,
    plot_subset_sizes,
)


def importance(names):
    return pd.DataFrame({"mean_gain": [0.1, 0.3, -0.05], "std_error": [0.01, 0.02, 0.03]}, names)


def interactions(names):
    return pd.DataFrame([[0, 0.01, -0.4], [0.01, 0, 0.2], [-0.4, 0.2, 0]], names, names)


def texts(artists):
    return [artist.get_text() for artist in artists]


def test_bars_are_ranked_from_the_top_with_two_standard_errors(ax):
    assert plot_subset_importance(importance(list("abc")), max_features=2, ax=ax) is ax
    assert texts(ax.get_yticklabels()) == ["b", "a"]
    assert ax.yaxis_inverted()
    assert [bar.get_width() for bar in ax.patches] == [0.3, 0.1]
    spans = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(spans, [[0.26, 0.34], [0.08, 0.12]])
    assert "top 2 of 3" in ax.get_title()


def test_an_exact_result_has_no_error_bars(ax):
    plot_subset_importance(importance(list("abc")).assign(std_error=0.0), ax=ax)
    assert not ax.collections
    assert "error" not in ax.get_xlabel()


def test_the_map_keeps_the_strongest_pair_and_centres_its_colours_on_zero(ax):
    assert plot_interactions(interactions(list("abc")), max_features=2, ax=ax) is ax
    assert texts(ax.get_xticklabels()) == texts(ax.get_yticklabels()) == ["a", "c"]
    assert ax.images[0].get_array().tolist() == [[None, -0.4], [-0.4, None]]
    assert ax.images[0].get_clim() == (-0.4, 0.4)
    assert texts(ax.texts) == ["-0.40", "-0.40"]


def test_sizes_show_the_path_and_ring_the_choice(ax):
    X = np.random.default_rng(0).normal(size=(40, 3))
    selector = GlobalLossSelector(LinearRegression(), n_features_to_select=2, cv=2)
    path = selector.fit(X, X[:, 0] + X[:, 1]).path_
    assert plot_subset_sizes(selector, ax=ax) is ax
    scores, losses, ring = (line.get_xydata() for line in ax.lines)
    np.testing.assert_allclose(scores, path["score"].reset_index())
    np.testing.assert_allclose(losses[:, 1], 1 - path["global_loss"])
    np.testing.assert_allclose(ring, [[2, 1]])


@pytest.mark.parametrize(
    ("plot", "table"), [(plot_subset_importance, importance), (plot_interactions, interactions)]
)
def test_names_are_drawn_as_plain_text_on_a_new_figure(plot, table):
    plt.close("all")
    plt.switch_backend("agg")
    ax = plot(table([r"$\oops$", "start" + "-" * 200 + "end", 7]))
    ax.figure.savefig(io.BytesIO(), dpi=20)
    plt.close(ax.figure)
    assert set(texts(ax.get_yticklabels())) == {r"$\oops$", f"start{'-' * 15}…{'-' * 16}end", "7"}


@pytest.mark.parametrize(
    ("plot", "table", "options", "message"),
    [
        (plot_subset_importance, interactions(list("abc")), {}, "from subset_importance"),
        (plot_subset_importance, importance(list("abc")), {"max_features": 0}, "at least 1"),
        (plot_interactions, importance(list("abc")), {}, "square table"),
        (plot_subset_sizes, GlobalLossSelector(LinearRegression()), {}, "fitted selector"),
    ],
)
def test_the_wrong_input_is_named(plot, table, options, message):
    with pytest.raises(ValueError, match=message):
        plot(table, **options)
