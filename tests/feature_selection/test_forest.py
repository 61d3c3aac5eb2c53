import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from few_deap.feature_selection import RegularizedForestSelector, SubsetImportanceSelector, relieff
from few_deap.feature_selection.forest import best_splits


def chosen(X, y, sample_weight=None, **options):
    selector = RegularizedForestSelector(n_estimators=10, **options).fit(X, y, sample_weight)
    return list(selector.get_feature_names_out())


@pytest.mark.parametrize("classify", [True, False])
def test_split_gains_match_a_scikit_learn_stump(classify):
    rng = np.random.default_rng(0)
    X, y, weights = rng.integers(9, size=(50, 3)), rng.integers(3, size=50), rng.random(50)
    gains, cuts = best_splits(X.T, np.eye(3)[y] if classify else y[:, None], weights, 4)
    kind = DecisionTreeClassifier if classify else DecisionTreeRegressor
    for i in range(3):
        tree = kind(max_depth=1, min_samples_leaf=4).fit(X[:, [i]], y, weights).tree_
        assert gains[i] == pytest.approx(tree.impurity * tree.weighted_n_node_samples @ [1, -1, -1])
        assert ((X[:, i] <= cuts[i]) == (X[:, i] <= tree.threshold[0])).all()


@pytest.fixture
def long_table():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(500, 4)), columns=list("abcd"))
    return X, 3 * X["a"] + 2 * X["b"]


def test_it_keeps_the_useful_columns_for_both_tasks(long_table):
    X, y = long_table
    assert chosen(X, y) == ["a", "b"]
    assert chosen(X, np.where(y > 0, "high", "low")) == ["a", "b"]


def test_a_short_table_needs_a_lower_min_gain_to_show_its_weaker_column(linear):
    assert chosen(*linear) == ["a"]
    assert chosen(*linear, min_gain=0.05) == ["a", "b"]


def test_the_factor_keeps_near_copies_out(long_table):
    X, y = long_table[0], long_table[0]["a"]  # no copy is nearer to it than another
    X = pd.DataFrame({f"a{i}": X["a"] + 0.05 * X[name] for i, name in enumerate("bcd")})
    assert len(chosen(X, y, new_feature_factor=1, max_features=3)) == 3
    assert len(chosen(X, y, new_feature_factor=0.8, max_features=3)) == 1


def test_importances_set_the_factors_by_name(linear):
    importances = pd.Series({"d": -1.0, "c": 1.0, "b": 2.0, "a": 4.0})
    selector = RegularizedForestSelector(n_estimators=1, importances=importances, gamma=0.25)
    assert selector.fit(*linear).factors_ == pytest.approx([0.85, 0.725, 0.6625, 0.6])


def test_importances_decide_between_copies(linear):
    X, y = linear[0][["a"]].assign(copy=linear[0]["a"]), linear[1]
    assert chosen(X, y, importances=[1, 0], max_features=2) == ["a"]
    assert chosen(X, y, importances=[0, 1], max_features=2) == ["copy"]


def test_importances_can_be_computed_inside_fit(linear):
    X, y = linear
    groups = np.arange(90) % 7
    ranker = SubsetImportanceSelector(LinearRegression(), cv=2)
    sources = [
        (ranker, ranker.fit(X, y, groups=groups).importance_["mean_gain"].to_numpy()),
        (tree := DecisionTreeRegressor(random_state=0), tree.fit(X, y).feature_importances_),
        (relieff, relieff(X, y)),
    ]
    for source, values in sources:
        selector = RegularizedForestSelector(n_estimators=1, importances=source, gamma=1)
        factors = selector.fit(X, y, groups=groups).factors_
        assert factors == pytest.approx(values.clip(0) / values.max())


def test_weights_decide_which_rows_matter(linear):
    X, first = linear[0], np.arange(90) < 45
    y = np.where(first, X["a"], X["b"])
    assert chosen(X, y, np.where(first, 1, 1e-3), max_features=4) == ["a"]
    assert chosen(X, y, np.where(first, 1e-3, 1), max_features=4) == ["b"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"new_feature_factor": 2}, "from 0 to 1"),
        ({"importances": [1, 2]}, "4 finite numbers"),
        ({"importances": pd.Series({"a": 1.0})}, "no value for"),
        ({"importances": LinearRegression()}, "no feature_importances_"),
        ({"sample_weight": -np.ones(90)}, "Negative weights"),
    ],
)
def test_bad_input_names_its_cause(linear, options, message):
    with pytest.raises(ValueError, match=message):
        chosen(*linear, **options)
