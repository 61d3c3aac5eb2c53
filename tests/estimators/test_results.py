import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.feature_selection import SelectKBest, SelectPercentile, f_regression
from sklearn.linear_model import Lasso, LogisticRegression, Ridge
from sklearn.metrics import mean_absolute_error
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeRegressor

from few_deap import FEWClassifier, FEWRegressor, gp

QUICK = {"generations": 1, "population_size": 10, "random_state": 0}
both_searches = pytest.mark.parametrize("search", ["guided", "paper"])
RNG = np.random.default_rng(0)
PEOPLE = pd.DataFrame(
    {
        "weight": RNG.uniform(45, 120, 160),
        "height": RNG.uniform(1.2, 2.1, 160),
        "age": RNG.uniform(20, 80, 160),
    }
)
BMI = PEOPLE["weight"] / PEOPLE["height"] ** 2
Y = 2 * BMI + 0.5 * PEOPLE["age"] + 10 + 0.001 * RNG.normal(size=160)
IRIS, SPECIES = load_iris(return_X_y=True, as_frame=True)


@pytest.fixture(scope="module", params=["guided", "paper"])
def seeded(request):
    options = {"search": request.param, "generations": 0, "population_size": 4, "random_state": 0}
    return FEWRegressor(initial_features=["weight / height**2"], **options).fit(PEOPLE, Y)


def test_an_initial_feature_reaches_the_result_with_its_true_coefficient(seeded):
    table = seeded.features_.assign(coef=seeded.coef_).set_index("formula")[:2]
    assert list(seeded.features_) == ["formula", "engineered", "inputs", "size", "importance"]
    assert table["coef"].to_dict() == pytest.approx({"weight / height**2": 2, "age": 0.5}, abs=1e-3)
    assert seeded.intercept_ == pytest.approx(10, abs=0.02)
    assert table.iloc[:, :3].to_numpy().tolist() == [
        [True, ("weight", "height"), 4],
        [False, ("age",), 1],
    ]
    effects = np.array([2 * BMI.std(), 0.5 * PEOPLE["age"].std()])
    np.testing.assert_allclose(table["importance"], effects / effects.sum(), atol=1e-3)
    np.testing.assert_allclose(seeded.transform(PEOPLE)[:, :2], np.c_[BMI, PEOPLE["age"]])


def test_the_summary_has_scores_a_caveat_and_features_by_importance(seeded):
    text = seeded.summary()
    assert f"R²: {seeded.baseline_score_:.4f} on the raw columns, {seeded.best_score_:.4f}" in text
    assert "no test score" in text
    assert ("squared error" in text) == (seeded.search == "guided")
    lines = text.partition("formula\n")[2].partition("\n\n")[0].splitlines()
    first, second, *_, last = (line.split(maxsplit=2) for line in lines)
    assert (float(first[1]), first[2]) == (pytest.approx(2, abs=1e-3), "weight / height**2")
    assert second[2] == "age"
    assert (float(last[0]), last[1]) == (pytest.approx(10, abs=0.02), "(intercept)")


def test_clip_holds_predictions_near_the_training_range(seeded, monkeypatch):
    giant = pd.DataFrame({"weight": [900.0], "height": [1.0], "age": [40.0]})
    monkeypatch.setattr(seeded, "clip", True)
    assert seeded.predict(giant) == pytest.approx(Y.max() + 0.1 * np.ptp(Y))
    monkeypatch.setattr(seeded, "clip", False)
    assert seeded.predict(giant) == pytest.approx(1830, rel=1e-3)


def test_the_fitted_learner_takes_what_transform_gives(seeded):
    predicted = seeded.estimator_.predict(seeded.transform(PEOPLE))
    np.testing.assert_allclose(predicted, seeded.predict(PEOPLE))


@pytest.mark.parametrize(
    ("learner", "y"),
    [
        (None, SPECIES),
        (None, SPECIES == 1),
        (LinearSVC(), SPECIES),
        (make_pipeline(MinMaxScaler(), LogisticRegression()), SPECIES == 1),
        (GridSearchCV(LogisticRegression(), {"fit_intercept": [True]}, cv=2), SPECIES),
    ],
)
def test_coefficients_reproduce_the_decision_function(learner, y):
    model = FEWClassifier(learner, search="paper", **QUICK).fit(IRIS, y)
    by_hand = model.transform(IRIS) @ model.coef_.T + model.intercept_
    np.testing.assert_allclose(by_hand.squeeze(), model.decision_function(IRIS), atol=1e-6)
    assert f"{model.coef_[0, 0]:.6g}" in model.summary()


def test_a_kernel_learner_has_only_its_own_methods():
    model = FEWClassifier(search="paper", **QUICK).fit(IRIS, SPECIES)
    model.set_params(estimator=SVC()).fit(IRIS, SPECIES)
    assert not hasattr(model, "coef_")
    assert not hasattr(model, "predict_proba")
    assert model.decision_function(IRIS).shape == (150, 3)


def test_a_learner_without_importances_gets_them_by_permutation():
    model = FEWRegressor(KNeighborsRegressor(), search="paper", max_engineered=0, **QUICK)
    table = model.fit(PEOPLE, PEOPLE["weight"] + PEOPLE["age"] / 2).features_
    importance = table.set_index("formula")["importance"]
    assert importance.sum() == pytest.approx(1)
    assert importance["weight"] > 0.7 > importance["age"] > 0.05 > importance.get("height", 0)


@pytest.mark.parametrize("learner", [None, Lasso(1.0), DecisionTreeRegressor(max_depth=3)])
def test_no_listed_feature_is_ignored_by_the_learner(learner):
    noisy = Y + 10 * np.random.default_rng(0).normal(size=160)
    model = FEWRegressor(learner, search="paper", cv=4, **QUICK | {"population_size": 30})
    assert model.fit(PEOPLE, noisy).features_["importance"].min() > 0


@pytest.mark.parametrize(
    "selector", [SelectPercentile(f_regression, percentile=50), SelectKBest(f_regression, k=2)]
)
def test_a_selector_inside_the_learner_is_not_applied_twice(selector):
    table = PEOPLE.assign(noise=np.random.default_rng(0).normal(size=160))
    y = table["weight"] + table["age"]
    model = FEWRegressor(make_pipeline(selector, Ridge()), search="paper", **QUICK).fit(table, y)
    assert model.score(table, y) > 0.99


@both_searches
@pytest.mark.parametrize("limit", [0, 1])
def test_max_engineered_caps_the_result(search, limit):
    formulas = ["weight / height**2", "sin(age)"]
    model = FEWRegressor(search=search, initial_features=formulas, max_engineered=limit, **QUICK)
    assert model.fit(PEOPLE, BMI + 5 * np.sin(PEOPLE["age"])).features_["engineered"].sum() == limit


def test_no_initial_feature_is_lost_to_a_small_population():
    formulas = pd.Series(["weight * age", "sin(age)", "weight / height**2"])
    model = FEWRegressor(
        initial_features=formulas, population_size=2, generations=0, random_state=0
    )
    assert model.fit(PEOPLE, BMI).features_["formula"].tolist() == ["weight / height**2"]
    with pytest.raises(ValueError, match="initial_features must be a list"):
        FEWRegressor(initial_features=iter(formulas)).fit(PEOPLE, BMI)


@both_searches
def test_scores_are_those_of_scoring_on_the_given_split(search):
    train, test = np.arange(100), np.arange(100, 160)
    options = {"scoring": "neg_mean_absolute_error", "cv": [(train, test)], "search": search}
    model = FEWRegressor(Ridge(1e-9), **options, **QUICK).fit(PEOPLE, Y)
    predicted = Ridge(1e-9).fit(PEOPLE[:100], Y[:100]).predict(PEOPLE[100:])
    assert model.baseline_score_ == pytest.approx(-mean_absolute_error(Y[100:], predicted))
    assert model.baseline_score_ <= model.best_score_ == model.logbook_[-1]["best_score"]
    assert "neg_mean_absolute_error" in model.summary()


@both_searches
def test_formulas_use_only_the_chosen_operators(search):
    operators = ["mul", gp.Operator("larger", np.maximum, (float, float), float)]
    model = FEWRegressor(search=search, operators=operators, **QUICK | {"generations": 3})
    model.fit(PEOPLE, np.maximum(PEOPLE["weight"] - 20, PEOPLE["age"]))
    trees = [*model.population_, *model.model_.chosen.features.trees]
    used = {node.name for tree in trees for node in tree if node.arity}
    assert "larger" in used
    assert used <= {"larger", "mul", "to_float"}


def test_a_float_population_size_is_a_multiple_of_the_columns():
    model = FEWRegressor(search="paper", **QUICK | {"population_size": 2.0}).fit(PEOPLE, Y)
    assert len(model.population_) == 6


def test_the_columns_of_an_array_can_be_named_afterwards():
    model = FEWRegressor(initial_features=["x0 / x1**2"], **QUICK).fit(PEOPLE.to_numpy(), BMI)
    assert list(model.get_feature_names_out(["body mass", "h", "age"])) == ["`body mass` / h**2"]
