import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.linear_model import LinearRegression
from sklearn.neighbors import KNeighborsClassifier

from few_deap import FEWClassifier, FEWRegressor

QUICK = {"generations": 1, "population_size": 10, "random_state": 0}
both_searches = pytest.mark.parametrize("search", ["guided", "paper"])
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(40, 3)), columns=["a", "b", "c"])
LABELS = np.where(X["a"] > 0, "high", "low")


def messy_table(n_rows):
    rng = np.random.default_rng(1)
    table = pd.DataFrame(
        {
            "body mass": np.where(rng.random(n_rows) < 0.2, np.nan, rng.normal(size=n_rows)),
            "colour": rng.choice(["red", "green", "blue"], n_rows),
            "sin": pd.Categorical(rng.choice([10, 20, 30], n_rows)),
            'a+"b"': rng.random(n_rows) < 0.5,
            7: pd.array(rng.choice([1, 2, 5, None], n_rows), dtype="Int64"),
            "重さ": pd.array(rng.normal(size=n_rows), dtype="double[pyarrow]"),
            "seen": pd.Timestamp("2020-01-01")
            + pd.to_timedelta(rng.integers(900, size=n_rows), "D"),
            "same": 1.0,
        }
    )
    y = 3.0 * (table["colour"] == "red") + 2.0 * table["body mass"].isna() + table['a+"b"']
    y += table["重さ"].astype(float) + 0.05 * rng.normal(size=n_rows)
    table.index = y.index = [f"row {number % 7}" for number in range(n_rows)]
    return table, y


@pytest.fixture(scope="module", params=["guided", "paper"])
def messy(request):
    table, y = messy_table(300)
    before = table.copy()
    model = FEWRegressor(search=request.param, **QUICK | {"population_size": 20})
    model.fit(table[:200], y[:200])
    pd.testing.assert_frame_equal(table, before)
    return model, table[200:], y[200:]


def test_a_messy_table_fits_as_it_is(messy):
    model, table, y = messy
    assert model.score(table, y) > 0.98
    assert list(model.feature_names_in_) == [str(name) for name in table.columns]
    assert {"colour", "body mass", 'a+"b"', "重さ"} <= set(model.features_["inputs"].sum())
    assert "Columns dropped (constant): same" in model.summary()


def test_categories_and_gaps_are_leaves_of_their_own():
    table, y = messy_table(200)
    model = FEWRegressor(max_engineered=0, operators=["*"], **QUICK).fit(table, y)
    features = model.set_output(transform="pandas").transform(table)
    assert features.index.equals(table.index)
    assert list(features.columns) == list(model.features_["formula"])
    assert not model.features_["engineered"].any()
    assert (features['colour == "red"'] == (table["colour"] == "red")).all()
    assert any((features[name] == table["body mass"].isna()).all() for name in features)


def test_a_row_does_not_depend_on_its_company(messy):
    model, table, _ = messy
    alone = [model.predict(table[row : row + 1])[0] for row in range(12)]
    np.testing.assert_allclose(alone, model.predict(table)[:12], atol=1e-10)


def test_an_unseen_category_and_a_first_gap_just_work(messy):
    model, table, y = messy
    changed = table.assign(colour=table["colour"].replace("blue", "mauve"))
    changed["重さ"] = changed["重さ"].mask(changed["重さ"].abs() < 0.05)
    assert changed["重さ"].isna().any()
    assert model.score(changed, y) > 0.9


def test_formulas_parse_back_as_initial_features(messy):
    model, table, y = messy
    formulas = list(model.get_feature_names_out())
    options = {"search": "paper", "generations": 0, "output_type": "mixed", "random_state": 0}
    again = FEWRegressor(initial_features=formulas, population_size=len(formulas), **options)
    assert len(again.fit(table, y).population_) == len(formulas)
    assert again.best_score_ > 0.98


def test_other_columns_at_predict_time_are_refused(messy):
    model, table, _ = messy
    with pytest.raises(ValueError, match="colour"):
        model.predict(table.drop(columns="colour"))
    with pytest.raises(ValueError, match="same order"):
        model.predict(table[table.columns[::-1]])
    with pytest.raises(ValueError, match=r"重さ.*infinite"):
        model.predict(table.assign(重さ=np.inf))


def test_unusable_columns_are_set_aside_with_one_warning():
    table = X.assign(empty=np.nan, key=[f"patient {row}" for row in range(40)])
    with pytest.warns(UserWarning, match="'empty'.*'key'") as caught:
        model = FEWClassifier(**QUICK).fit(table, LABELS)
    assert len(caught) == 1
    assert model.score(table, LABELS) > 0.9


@both_searches
@pytest.mark.parametrize(
    ("table", "y", "least"),
    [
        (X[["a"]], LABELS, 0.9),
        (X.assign(b=0.0, c=7), LABELS, 0.9),
        (X * 0, LABELS, 0.5),
        (X, np.r_[["rare"], LABELS[1:]], 0.9),
        (X * [1e300, 1e-300, 1], LABELS, 0.9),
        (X[:4], np.array([0, 1, 0, 1]), 0.5),
        (X.to_numpy().tolist(), pd.Series(LABELS, dtype="category"), 0.9),
    ],
    ids=["one column", "constants", "only constants", "lone row", "extremes", "four rows", "lists"],
)
def test_awkward_tables_fit(table, y, least, search):
    model = FEWClassifier(search=search, **QUICK).fit(table, y)
    assert model.score(table, y) >= least
    assert list(model.classes_) == sorted(set(y))
    np.testing.assert_allclose(model.predict_proba(table).sum(axis=1), 1)


@both_searches
def test_a_constant_target_fits(search):
    model = FEWRegressor(search=search, **QUICK).fit(X, np.full(40, 2.5))
    np.testing.assert_allclose(model.predict(X), 2.5)


class NeverFitted(ClassifierMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None):
        pytest.fail("The work began before the input was checked.")

    def predict(self, X):
        raise NotImplementedError


@both_searches
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("estimator", "forest"),
        ("estimator", KNeighborsClassifier),
        ("estimator", LinearRegression()),
        ("search", "blind"),
        ("population_size", 0),
        ("population_size", -0.5),
        ("population_size", "50"),
        ("generations", 2.5),
        ("max_depth", 0),
        ("output_type", "int"),
        ("operators", ["add", "tan"]),
        ("fitness", "accuracy"),
        ("survival", "best"),
        ("crossover_rate", float("nan")),
        ("max_engineered", -1),
        ("initial_features", "a * b"),
        ("initial_features", ["a * d"]),
        ("scoring", "acuracy"),
        ("cv", 1),
        ("cv", "five"),
        ("patience", 0),
        ("max_time", -1),
        ("warm_start", "yes"),
        ("n_jobs", 0),
        ("random_state", "seed"),
        ("verbose", -1),
    ],
)
def test_a_bad_parameter_is_named_before_any_work(name, value, search):
    model = FEWClassifier(NeverFitted(), search=search).set_params(**{name: value})
    with pytest.raises(ValueError, match=name):
        model.fit(X, LABELS)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"y": ["high"] * 40}, "only one class"),
        ({"y": X["a"]}, "continuous"),
        ({"y": LABELS[1:]}, "y must have one value for each of the 40 rows"),
        ({"y": pd.Series(LABELS, name="level").mask(X.index == 3)}, "'level'.*missing.*row 3"),
        ({"X": X[:3], "y": [0, 1, 0]}, "at least 4 rows"),
        ({"X": X.assign(b=X["b"].mask(X.index == 5, np.inf))}, "'b'.*row 5.*infinite"),
        ({"X": X.set_axis(["a", "b", "a"], axis=1)}, "Duplicate column name 'a'"),
        ({"X": sparse.csr_array(X)}, "Sparse input is not supported"),
        ({"sample_weight": -np.ones(40)}, "sample_weight must add up to more than zero"),
        ({"groups": np.zeros(40)}, "groups has one distinct value"),
    ],
)
def test_bad_data_is_named_before_any_work(change, message):
    with pytest.raises((ValueError, TypeError), match=message):
        FEWClassifier(NeverFitted()).fit(**{"X": X, "y": LABELS} | change)


def test_a_failed_fit_leaves_the_last_model_whole():
    model = FEWClassifier(**QUICK).fit(X, LABELS)
    before = model.predict_proba(X)
    with pytest.raises(ValueError, match="only one class"):
        model.fit(X[["c"]], ["high"] * 40)
    np.testing.assert_array_equal(model.predict_proba(X), before)
