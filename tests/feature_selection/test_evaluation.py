import numpy as np
import pytest
from joblib import parallel_config
from sklearn import config_context
from sklearn.feature_selection import (
    RFE,
    RFECV,
    SelectFromModel,
    SelectKBest,
    SequentialFeatureSelector,
    f_regression,
)
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.model_selection import KFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from few_deap import FEWRegressor
from few_deap.feature_selection import RuleFitRegressor, SubsetSelector, evaluate_selection


def top(k):
    return SelectKBest(f_regression, k=k)


@pytest.mark.parametrize("method", ["cv", "bootstrap"])
def test_on_pure_noise_the_honest_auc_is_near_half_and_the_flattered_is_high(method):
    honest = []
    for seed in range(4):
        X, y = np.random.default_rng(seed).normal(size=(100, 2000)), np.arange(100) % 2
        result = evaluate_selection(
            SelectKBest(k=20), GaussianNB(), X, y, method=method, n_bootstrap=5
        )
        assert result.flattered_score > 0.8
        honest.append(result.honest_score)
    assert np.mean(honest) == pytest.approx(0.5, abs=0.07)


def test_scores_and_frequencies_match_a_loop_written_out(linear):
    X, y = linear
    folds, learner = KFold(5), LinearRegression()
    result = evaluate_selection(top(3), learner, X, y, cv=folds)
    honest = cross_val_score(make_pipeline(top(3), learner), X, y, cv=folds)
    flattered = cross_val_score(learner, top(3).fit_transform(X, y), y, cv=folds)
    masks = [top(3).fit(X.iloc[train], y[train]).get_support() for train, _ in folds.split(X)]
    assert result.honest_scores == pytest.approx(honest)
    assert result.honest_std == pytest.approx(honest.std(ddof=1))
    assert result.flattered_scores == pytest.approx(flattered)
    assert result.frequency.to_dict() == dict(zip("abcd", np.mean(masks, axis=0), strict=True))
    assert result.selected == tuple(top(3).fit(X, y).get_feature_names_out())
    assert result.test_score is None
    assert f"honest score     {honest.mean():.3f}" in repr(result)


def test_a_second_sample_is_only_scored_and_keeps_its_weights(linear):
    X, y = linear
    weights = np.arange(90) % 4 + 1.0
    second = {"X_test": X[60:], "y_test": y[60:], "sample_weight_test": weights[60:]}
    result = evaluate_selection(
        top(2), LinearRegression(), X[:60], y[:60], cv=2, sample_weight=weights[:60], **second
    )
    model = LinearRegression().fit(X[:60][["a", "b"]], y[:60], weights[:60])
    assert result.test_score == pytest.approx(model.score(X[60:][["a", "b"]], y[60:], weights[60:]))


@pytest.mark.parametrize("method", ["cv", "bootstrap"])
def test_groups_stay_whole(method):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 6)
    X, y = rng.normal(size=(30, 2))[groups], rng.normal(size=30)[groups]
    X += rng.normal(0, 1e-6, X.shape)  # Exact copies would stay together with no groups.
    arguments, options = (top(1), KNeighborsRegressor(1), X, y), {"cv": 3, "n_bootstrap": 3}
    assert evaluate_selection(*arguments, method=method, **options).honest_score > 0.8
    assert evaluate_selection(*arguments, method=method, groups=groups, **options).honest_score < 0


def test_bootstrap_copies_of_a_row_never_face_each_other_inside_the_selector(linear):
    scores = []

    def scoring(model, X, y):
        scores.append(np.mean(model.predict(X) == y))
        return 0.0

    selector = SubsetSelector(KNeighborsRegressor(1), keep=list("abcd"), scoring=scoring, cv=2)
    evaluate_selection(selector, LinearRegression(), *linear, method="bootstrap", n_bootstrap=2)
    assert scores == [0] * 6


@pytest.mark.parametrize(
    ("kind", "routing", "expected"),
    [
        (RFE, False, "b"),
        (RFECV, False, "a"),
        (SequentialFeatureSelector, False, "a"),
        (SequentialFeatureSelector, True, "b"),
    ],
)
def test_scikit_learn_wrappers_get_weights_where_they_take_them(linear, kind, routing, expected):
    X, heavy = linear[0][["a", "b"]], np.arange(90) % 9 == 0
    y, weights = np.where(heavy, X["b"], X["a"]), np.where(heavy, 1000, 1)
    with config_context(enable_metadata_routing=routing):
        learner = LinearRegression()
        if routing:
            learner.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        result = evaluate_selection(kind(learner), learner, X, y, sample_weight=weights, cv=2)
    assert result.selected[0] == expected


def test_names_are_traced_through_a_pipeline(linear):
    wrapper = SubsetSelector(LinearRegression(), exclude=["a"], n_features_to_select=1, cv=2)
    result = evaluate_selection(make_pipeline(top(3), wrapper), LinearRegression(), *linear, cv=2)
    assert result.selected == ("b",)
    lasso = make_pipeline(StandardScaler(), SelectFromModel(Lasso(alpha=0.5)))
    assert evaluate_selection(lasso, LinearRegression(), *linear, cv=2).selected == ("a", "b")


def test_an_empty_selection_scores_as_no_features(linear):
    result = evaluate_selection(SelectFromModel(Lasso(alpha=99)), LinearRegression(), *linear)
    assert result.selected == ()
    assert -0.3 < result.honest_score <= 0


def test_a_model_that_selects_can_be_its_own_learner(linear):
    model = RuleFitRegressor(n_estimators=3, alpha=0.1)
    result = evaluate_selection(model, None, *linear, cv=KFold(2))
    assert result.honest_scores == pytest.approx(cross_val_score(model, *linear, cv=KFold(2)))


@pytest.mark.slow
def test_worker_processes_do_not_change_the_result(linear):
    selector = SubsetSelector(LinearRegression(), n_features_to_select=1, cv=2)
    serial = evaluate_selection(selector, LinearRegression(), *linear, cv=2)
    with parallel_config(backend="loky"):
        parallel = evaluate_selection(selector, LinearRegression(), *linear, cv=2, n_jobs=2)
    assert parallel.honest_scores == pytest.approx(serial.honest_scores, rel=1e-12)
    assert parallel.selections.equals(serial.selections)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "jackknife"}, "'cv' or 'bootstrap'"),
        ({"estimator": None}, "cannot predict"),
        ({"selector": LinearRegression()}, "has no transform"),
        ({"X_test": np.ones((5, 4))}, "both X_test and y_test"),
        ({"X_test": np.ones((5, 3)), "y_test": np.ones(5)}, "same columns"),
        ({"sample_weight": -np.ones(90)}, "Negative weights"),
    ],
)
def test_bad_input_names_its_cause(linear, options, message):
    valid = {"selector": top(1), "estimator": LinearRegression(), "X": linear[0], "y": linear[1]}
    with pytest.raises(ValueError, match=message):
        evaluate_selection(**valid | options)


@pytest.mark.parametrize("learner", [None, LinearRegression()])
def test_a_few_model_has_chosen_the_columns_that_its_features_read(linear, learner):
    X = linear[0].assign(city=np.tile(["Oslo", "Lima"], 45))
    y = X["a"] * X["b"] + (X["city"] == "Oslo")
    model = FEWRegressor(
        Lasso(alpha=0.1),
        search="paper",
        population_size=4,
        generations=0,
        initial_features=["a * b", "city == 'Oslo'"],
        random_state=0,
    )
    result = evaluate_selection(model, learner, X, y, cv=KFold(2))
    assert result.selected == ("a", "b", "city")
    assert result.frequency[["a", "b", "city"]].tolist() == [1, 1, 1]
    whole = model if learner is None else make_pipeline(model, learner)
    assert result.honest_scores == pytest.approx(cross_val_score(whole, X, y, cv=KFold(2)))
