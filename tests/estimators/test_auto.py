import pickle

import numpy as np
import pytest
from joblib import parallel_config
from sklearn.base import clone
from sklearn.datasets import load_iris, make_circles
from sklearn.exceptions import FitFailedWarning
from sklearn.metrics import log_loss
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from few_deap import FEWClassifier, FEWRegressor, make_toolbox
from few_deap.estimators.auto import candidates, contest, trials
from few_deap.learners.svc import SoftSVC

KERNEL, _, BOOSTING, _, NEIGHBOURS = candidates.FAMILIES
#: With no engineered feature, only another learner can bend the boundary.
RAW_ONLY = {"generations": 0, "population_size": 2, "max_engineered": 0, "cv": 2, "random_state": 0}
RINGS, INSIDE = make_circles(600, noise=0.2, factor=0.4, random_state=0)
INSIDE = np.where(INSIDE, "in", "out")
X, Y = RINGS[:150], INSIDE[:150]
WAVE = np.sin(3 * RINGS[:, 0]) * np.cos(2 * RINGS[:, 1])


@pytest.fixture(scope="module", autouse=True)
def small_forests():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(candidates, "_TRIAL_TREES", 6)
        patch.setattr(candidates, "_FINAL_TREES", 12)
        yield


@pytest.fixture
def only(monkeypatch):
    """Keep a test quick by entering only some families."""
    return lambda *families: monkeypatch.setattr(contest, "FAMILIES", families)


@pytest.fixture
def fits(monkeypatch):
    """Note the learner, the number of features and the fold of each trial fit."""
    seen, validate = [], trials.validate_fold

    def spy(outputs, rows, classes, learner, fold, *rest):
        seen.append((type(learner).__name__, len(outputs), rows.y[fold[0]]))
        return validate(outputs, rows, classes, learner, fold, *rest)

    monkeypatch.setattr(trials, "validate_fold", spy)
    return seen


@pytest.fixture(scope="module")
def rings():
    return FEWClassifier("auto", **RAW_ONLY).fit(X, Y)


def test_a_curved_boundary_gets_a_learner_that_bends(rings):
    assert rings.logbook_[-1]["best_score"] < 0.7
    assert rings.score(RINGS[150:], INSIDE[150:]) > 0.88
    assert rings.best_score_ == rings.baseline_score_ > 0.85
    assert not hasattr(rings, "coef_")
    assert rings.features_["importance"].between(0.3, 0.7).all()
    assert "Brier score" in rings.summary()


def test_workers_choose_the_same_model_and_it_pickles(rings):
    with parallel_config(backend="threading"):
        again = pickle.loads(pickle.dumps(clone(rings).set_params(n_jobs=2).fit(X, Y)))
    np.testing.assert_array_equal(again.predict_proba(RINGS), rings.predict_proba(RINGS))


@pytest.mark.parametrize("family", candidates.FAMILIES, ids=lambda family: family.make.__name__)
def test_each_family_can_win_either_task(family, only):
    only(family)
    model = FEWClassifier("auto", **RAW_ONLY)
    assert hasattr(model, "predict_proba")
    chances = model.fit(X, np.r_[["lone"], Y[1:]]).predict_proba(RINGS)
    assert (model.classes_[chances.argmax(axis=1)] == model.predict(RINGS)).all()
    assert np.mean(model.predict(RINGS) == INSIDE) > 0.85
    np.testing.assert_allclose(model.predict_proba(RINGS[7:8]), chances[7:8], atol=1e-12)
    model = FEWRegressor("auto", **RAW_ONLY).fit(X, WAVE[:150])
    assert model.score(RINGS, WAVE) > 0.8


def test_a_straight_boundary_keeps_the_linear_model(only):
    only(KERNEL, NEIGHBOURS)
    noise = np.random.default_rng(0).normal(size=150)
    model = FEWRegressor("auto", **RAW_ONLY).fit(X, X @ [2, -1] + 0.3 * noise)
    assert model.coef_ == pytest.approx([2, -1], abs=0.15)
    assert "ridge regression" in model.summary()


def test_a_perfect_linear_model_ends_the_contest(fits):
    options = RAW_ONLY | {"max_engineered": 1, "initial_features": ["x0 * x1"]}
    model = FEWRegressor("auto", **options).fit(X.clip(-0.5, 0.5), X.clip(-0.5, 0.5).prod(axis=1))
    assert model.get_feature_names_out()[0] == "x0 * x1"
    assert {name for name, _, _ in fits} == {"LinearRegressor"}


def test_a_flexible_learner_gets_the_engineered_feature(only, fits):
    only(NEIGHBOURS)
    table = np.random.default_rng(0).uniform(-1, 1, size=(200, 5))
    product = table[:, 0] * table[:, 1]
    options = {"max_engineered": 1, "initial_features": ["x0 * x1"], "operators": ["mul"]}
    model = FEWRegressor("auto", **RAW_ONLY | options).fit(table, np.tanh(20 * product))
    assert list(model.get_feature_names_out()) == ["x0 * x1"]
    assert model.best_score_ > 0.97 > 0.7 > model.baseline_score_
    assert {width for name, width, _ in fits if name == "KNeighborsRegressor"} == {1, 5, 6}


def test_the_units_of_y_and_of_the_weights_do_not_matter_to_the_svr(only):
    only(KERNEL)
    model = FEWRegressor("auto", **RAW_ONLY)
    plain = model.fit(X, WAVE[:150]).predict(RINGS)
    model.fit(X, WAVE[:150] * 1e6 + 1e9, sample_weight=np.full(150, 1e-4))
    np.testing.assert_allclose((model.predict(RINGS) - 1e9) / 1e6, plain, atol=0.02)


def test_scoring_chooses_and_is_reported(only):
    only(NEIGHBOURS)
    folds = [(np.arange(100), np.arange(100, 150)), (np.arange(50, 150), np.arange(50))]
    model = FEWClassifier("auto", **RAW_ONLY | {"cv": folds, "scoring": "roc_auc"}).fit(X, Y)
    by_hand = make_pipeline(StandardScaler(), model.estimator_[-1])
    scores = cross_val_score(by_hand, X, Y, cv=folds, scoring="roc_auc")
    assert model.best_score_ == pytest.approx(scores.mean())
    # Under a scorer that sees no difference, the tie goes to the linear model.
    assert hasattr(model.set_params(scoring=lambda *_: 1.0).fit(X, Y), "coef_")


def test_weights_leave_out_neighbours_and_groups_stay_whole(only, fits):
    only(BOOSTING, NEIGHBOURS)
    groups = np.arange(150) // 15
    FEWRegressor("auto", **RAW_ONLY).fit(X, WAVE[:150], np.linspace(1, 2, 150), groups)
    assert {name for name, _, _ in fits} == {"LinearRegressor", "HistGradientBoostingRegressor"}
    for _, _, trained in fits:
        assert set(np.bincount(groups, np.isin(WAVE[:150], trained))) == {0, 15}


def test_a_long_table_is_spared_the_learners_that_grow_fast():
    table = np.arange(200_000.0)[:, None]
    task = make_toolbox(table, table[:, 0] + 0.5).task
    assert [family for family in candidates.FAMILIES if family.suits(task)] == [BOOSTING]


def test_a_long_table_is_tuned_on_a_sample_and_judged_whole(only, fits, monkeypatch):
    only(KERNEL)
    monkeypatch.setattr(contest, "_TUNING_ROWS", 100)
    model = FEWClassifier("auto", **RAW_ONLY).fit(RINGS, INSIDE)
    lengths = [len(trained) for name, _, trained in fits if name == "SoftSVC"]
    assert lengths == sorted(lengths)
    assert set(lengths) == {100, 300}
    assert lengths.count(300) <= 4 < lengths.count(100)
    assert model.best_score_ > 0.9


def test_with_no_time_left_the_linear_model_stays(fits):
    assert hasattr(FEWClassifier("auto", max_time=0, **RAW_ONLY).fit(X, Y), "coef_")
    assert fits == []


def failing(error):
    class Failing(SVC):
        def fit(self, X, y):
            raise error

    return candidates.Family(lambda *_: Failing())


def test_ctrl_c_keeps_the_winner_so_far(only):
    only(NEIGHBOURS, failing(KeyboardInterrupt))
    with pytest.raises(KeyboardInterrupt):
        (model := FEWClassifier("auto", **RAW_ONLY)).fit(X, Y)
    assert model.score(RINGS, INSIDE) > 0.88


def test_a_learner_that_fails_is_skipped_with_a_warning(only, capsys):
    only(failing(ArithmeticError("no luck")), NEIGHBOURS)
    with pytest.warns(FitFailedWarning, match="Failing.*no luck"):
        model = FEWClassifier("auto", verbose=1, **RAW_ONLY).fit(X, Y)
    assert model.score(RINGS, INSIDE) > 0.88
    assert "Learners: 100%" in capsys.readouterr().err


def test_four_rows_are_enough():
    model = FEWClassifier("auto", **RAW_ONLY).fit([[0], [1], [8], [9]], [0, 0, 1, 1])
    assert model.predict([[0], [9]]).tolist() == [0, 1]


@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_the_svc_couples_libsvms_own_margins(n_classes):
    table, species = load_iris(return_X_y=True)
    y = species if n_classes == 3 else np.arange(150) * n_classes // 150
    ours = SoftSVC(C=2, gamma=0.5, sharpness=1.5).fit(table, y)
    margins = (
        SVC(C=2, gamma=0.5, decision_function_shape="ovo").fit(table, y).decision_function(table)
    )
    pairwise = np.zeros((150, n_classes, n_classes))
    pairwise[:, *np.triu_indices(n_classes, 1)] = margins if n_classes > 2 else -margins[:, None]
    odds = np.exp(-2 * (pairwise - pairwise.transpose(0, 2, 1))).sum(axis=2) ** -1.5
    np.testing.assert_allclose(ours.predict_proba(table), odds / odds.sum(axis=1, keepdims=True))
    if n_classes == 2:
        np.testing.assert_allclose(ours.decision_function(table), 3 * margins)


def test_the_svcs_probabilities_are_calibrated(only):
    only(KERNEL)
    table, y = make_circles(2300, noise=0.35, factor=0.4, random_state=0)
    model = FEWClassifier("auto", **RAW_ONLY).fit(table[:300], y[:300])

    def loss(sharpness):
        model.estimator_[-1].sharpness = sharpness
        return log_loss(y[300:], model.predict_proba(table[300:]))

    assert loss(model.estimator_[-1].sharpness) < min(map(loss, np.geomspace(0.2, 5, 9))) + 0.02
