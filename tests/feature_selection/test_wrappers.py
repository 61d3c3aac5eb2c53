import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.feature_selection import SelectKBest, SequentialFeatureSelector, f_regression
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeRegressor

from few_deap.feature_selection import (
    GlobalLossSelector,
    SubsetImportanceSelector,
    SubsetSelector,
    global_loss,
)

SEARCHES = ["exhaustive", "forward", "backward", "floating", "hill_climbing"]
WRAPPERS = [(SubsetSelector, {"search": search}) for search in SEARCHES]
WRAPPERS += [(SubsetImportanceSelector, {}), (GlobalLossSelector, {})]


def chosen(selector):
    return "".join(selector.get_feature_names_out())


@pytest.mark.parametrize(
    ("wrapper", "expected"),
    list(zip(WRAPPERS, ["bc", "ac", "bc", "bc", "bc", "ab", "ab"], strict=True)),
)
def test_worked_choice_of_two_features(select_on, worked, wrapper, expected):
    selector = select_on(wrapper[0], worked, "abc", n_features_to_select=2, **wrapper[1])
    assert chosen(selector) == expected
    assert selector.score_ == worked(expected)


def test_exhaustive_search_finds_the_best_of_every_size(select_on, random_score, subsets_of):
    score = random_score("abcde", 0)
    selector = select_on(SubsetSelector, score, "abcde", search="exhaustive")
    for size, row in selector.path_.iterrows():
        assert row["score"] == max(score(S) for S in subsets_of("abcde") if len(S) == size)
    assert set(chosen(selector)) == max(subsets_of("abcde")[1:], key=score)


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_greedy_searches_match_scikit_learn(direction):
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(40, 5)) @ rng.normal(size=(5, 5)), rng.normal(size=40)
    options = {"n_features_to_select": 2, "cv": KFold(2)}
    ours = SubsetSelector(LinearRegression(), search=direction, **options).fit(X, y)
    theirs = SequentialFeatureSelector(LinearRegression(), direction=direction, **options)
    assert ours.support_.tolist() == theirs.fit(X, y).support_.tolist()


@pytest.mark.parametrize("seed", range(3))
def test_hill_climbing_ends_where_no_single_move_helps(select_on, random_score, seed):
    score = random_score("abcdef", seed)
    options = {"search": "hill_climbing", "n_restarts": 0, "random_state": seed}
    top = frozenset(chosen(select_on(SubsetSelector, score, "abcdef", **options)))
    assert all(score(top ^ {name}) <= score(top) for name in "abcdef" if top ^ {name})


def test_exact_global_loss_selection_matches_brute_force(select_on, random_score, subsets_of):
    score = random_score("abcde", 1)
    path = select_on(GlobalLossSelector, score, "abcde", n_subsets=None).path_
    for size, loss in path["global_loss"].items():
        removals = [S for S in subsets_of("abcde") if len(S) == 5 - size]
        assert loss == pytest.approx(min(global_loss(score, list("abcde"), S) for S in removals))


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", [SubsetImportanceSelector, GlobalLossSelector])
def test_a_budget_finds_the_useful_columns_of_a_wide_table(select_on, kind, seed):
    def score(subset):
        return 0.5 + 0.2 * ("k" in subset) + 0.2 * ({"c", "h"} <= subset)

    selector = select_on(kind, score, "abcdefghijkl", n_subsets=64, random_state=seed)
    assert chosen(selector) == "chk"
    assert selector.n_evaluations_ < 300


def test_a_sampled_global_loss_has_its_standard_error(select_on):
    # A subset and its complement average 0.6 if c and h stay together, and else 0.5.
    def score(subset):
        return 0.5 + 0.2 * ({"c", "h"} <= subset)

    path = select_on(GlobalLossSelector, score, "abcdefghijkl", n_subsets=64).path_
    assert path["std_error"][12] == pytest.approx(0.05 / 32**0.5, rel=0.1)
    assert path["std_error"][6] == 0


def test_tol_buys_a_smaller_subset_and_patience_stops_the_search(select_on, worked):
    assert chosen(select_on(SubsetSelector, worked, "abc", search="backward")) == "abc"
    assert chosen(select_on(SubsetSelector, worked, "abc", search="backward", tol=0.03)) == "bc"
    selector = select_on(SubsetSelector, lambda subset: float("c" in subset), "abcdef", patience=2)
    assert selector.path_["selected"].to_dict() == {1: True, 2: False, 3: False}


@pytest.mark.parametrize(("kind", "options"), WRAPPERS)
def test_keep_is_always_chosen_and_exclude_is_never_seen(select_on, kind, options):
    def score(subset):
        assert "a" not in subset
        return 0.5 + 0.3 * ("b" in subset) - 0.1 * ("d" in subset)

    assert chosen(select_on(kind, score, "abcd", keep=["d"], exclude=["a"], **options)) == "bd"
    assert chosen(select_on(kind, score, "abc", keep=["b", "c"], exclude=[0], **options)) == "bc"


def test_weights_decide_which_rows_matter(linear):
    X, first = linear[0], np.arange(90) < 45
    y = np.where(first, X["a"], X["b"])
    selector = SubsetSelector(LinearRegression(), n_features_to_select=1, cv=2)
    assert chosen(selector.fit(X, y, sample_weight=np.where(first, 50, 1))) == "a"
    assert chosen(selector.fit(X, y, sample_weight=np.where(first, 1, 50))) == "b"


def test_text_columns_reach_a_learner_that_encodes_them(linear):
    X = linear[0][["c"]].assign(city=np.tile(["Oslo", "Lima", "Pune"], 30))
    y = X["city"].map({"Oslo": 0.0, "Lima": 5.0, "Pune": 1.0})
    encoder = make_column_transformer(
        (OneHotEncoder(), make_column_selector(dtype_exclude="number")), remainder="passthrough"
    )
    selector = SubsetSelector(make_pipeline(encoder, LinearRegression()), cv=2).fit(X, y)
    pd.testing.assert_frame_equal(selector.transform(X), X[["city"]])


def test_missing_values_reach_a_learner_that_takes_them(linear):
    X, y = linear[0].assign(c=lambda table: table["c"].where(table["d"] > 0)), linear[0]["d"] > 0
    selector = SubsetSelector(DecisionTreeRegressor(), n_features_to_select=1, exclude="d", cv=2)
    np.testing.assert_array_equal(selector.fit_transform(X, y.astype(float)), X[["c"]])


def test_a_name_is_not_a_learner(linear):
    with pytest.raises(ValueError, match="classifier or regressor, such as"):
        SubsetSelector("ridge").fit(*linear)


def test_a_filter_then_a_wrapper_keeps_names_in_a_pipeline(linear):
    wrapper = SubsetSelector(LinearRegression(), tol=0.01, cv=2)
    model = make_pipeline(SelectKBest(f_regression, k=3), wrapper, LinearRegression())
    model.set_output(transform="pandas").fit(*linear)
    assert list(model[-1].feature_names_in_) == ["a", "b"]
    assert model[-1].coef_ == pytest.approx([3, 2], abs=0.15)


@pytest.mark.parametrize(
    ("kind", "options", "message"),
    [
        (SubsetSelector, {"keep": ["x11x"]}, "Unknown column 'x11x' in keep. Did you mean 'x11'"),
        (SubsetSelector, {"keep": ["x1"], "exclude": [1]}, "both keep and exclude"),
        (SubsetSelector, {"exclude": range(30)}, "Leave at least one"),
        (SubsetSelector, {"keep": np.ones(30, dtype=bool)}, "not a boolean mask"),
        (SubsetSelector, {"n_features_to_select": 31}, "from 1 to 30"),
        (SubsetSelector, {"n_features_to_select": 1, "keep": [0, 1]}, "from 2 to 30"),
        (SubsetSelector, {"search": "sideways"}, "search must be one of"),
        (SubsetSelector, {"search": "exhaustive"}, "Use search='floating'"),
        (SubsetImportanceSelector, {"n_subsets": None}, "Pass a budget"),
        (SubsetImportanceSelector, {"n_subsets": "all"}, "'auto', an integer or None"),
        (GlobalLossSelector, {"n_subsets": None}, "Pass a budget"),
        (GlobalLossSelector, {"scoring": "neg_mean_squared_error"}, "best value is 1"),
    ],
)
def test_bad_requests_fail_before_any_fit(kind, options, message):
    unfittable = DecisionTreeRegressor(max_depth=-1)
    with pytest.raises(ValueError, match=message):
        kind(unfittable, **options).fit(np.eye(30), np.arange(30.0))
