import io
import sys

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from scipy import sparse
from sklearn import config_context
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, Ridge, RidgeClassifier
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import KFold, StratifiedKFold, cross_val_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeRegressor

from few_deap.feature_selection import SubsetScorer, _work, subset_importance

HALVES = [(np.arange(45), np.arange(45, 90))]


@pytest.mark.parametrize(
    ("learner", "n_classes", "scoring"),
    [
        (GaussianNB(), 3, "roc_auc_ovr"),
        (DecisionTreeClassifier(max_depth=2, random_state=0), 2, "roc_auc"),
        (RidgeClassifier(), 2, "roc_auc"),
    ],
)
def test_the_default_is_auc_on_shuffled_stratified_folds(learner, n_classes, scoring):
    X, y = (part[-50 * n_classes :] for part in load_iris(return_X_y=True))
    y = np.array(["x", "y", "z"])[y]
    folds = StratifiedKFold(3, shuffle=True, random_state=0)
    expected = cross_val_score(learner, X[:, :2], y, cv=folds, scoring=scoring).mean()
    score = SubsetScorer(learner, X, y, cv=3)
    assert score(["x1", "x0"]) == pytest.approx(expected)
    assert score([]) == 0.5


def test_a_regressor_scores_r2_and_the_empty_set_predicts_the_mean(linear):
    X, y = linear
    folds = KFold(5, shuffle=True, random_state=0)
    score = SubsetScorer(LinearRegression(), X, y)
    expected = cross_val_score(LinearRegression(), X[["a"]], y, cv=folds).mean()
    assert score(["a"]) == pytest.approx(expected)
    means = [r2_score(y[test], np.full(18, y[train].mean())) for train, test in folds.split(X)]
    assert score([]) == pytest.approx(np.mean(means))


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_every_step_and_the_score(linear, routing):
    X, y = linear[0].to_numpy(), linear[1] > 0
    weights = np.random.default_rng(1).exponential(size=90)
    learner = make_pipeline(StandardScaler(), RidgeClassifier(alpha=50))
    with config_context(enable_metadata_routing=routing):
        found = SubsetScorer(learner, X, y, cv=HALVES, sample_weight=weights)([1, 2, 3])
    keywords = {f"{name}__sample_weight": weights[:45] for name in learner.named_steps}
    decision = learner.fit(X[:45, 1:], y[:45], **keywords).decision_function(X[45:, 1:])
    assert found == pytest.approx(roc_auc_score(y[45:], decision, sample_weight=weights[45:]))


def test_groups_keep_near_copies_of_a_row_on_one_side():
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(40), 4)
    X, y = rng.normal(size=(40, 1))[groups], rng.normal(size=40)[groups]
    X += rng.normal(0, 1e-6, X.shape)  # Exact copies would stay together with no groups.
    assert SubsetScorer(KNeighborsRegressor(1), X, y)(["x0"]) > 0.9
    assert SubsetScorer(KNeighborsRegressor(1), X, y, groups=groups)(["x0"]) < 0


def test_a_subset_is_fitted_once_however_it_is_spelled(linear):
    score = SubsetScorer(LinearRegression(), *linear, cv=2)
    values = score.score_many([["a", "b"], ("b", "a"), [0, 1], iter("ab"), ["c"]])
    assert len(set(values[:4])) == 1
    assert score("c") == values[4]
    assert score.n_evaluations == 2


def test_sparse_and_dense_tables_agree(linear):
    X, y = linear[0].to_numpy(), linear[1]
    dense, packed = (SubsetScorer(Ridge(), each, y, cv=2) for each in (X, sparse.coo_array(X)))
    assert packed(["x0", "x3"]) == pytest.approx(dense(["x0", "x3"]), abs=1e-4)


def test_workers_do_not_change_the_scores_of_a_random_learner(linear, subsets_of):
    def scores(n_jobs):
        score = SubsetScorer(ExtraTreeRegressor(), *linear, cv=2, n_jobs=n_jobs)
        return score.score_many(subsets_of("abc")).tolist()

    with parallel_config(backend="threading"):
        assert scores(2) == scores(None)


@pytest.mark.parametrize("terminal", [True, False])
def test_long_work_shows_a_bar_only_on_a_terminal(monkeypatch, worked, terminal):
    stream = type("Stream", (io.StringIO,), {"isatty": lambda self: terminal})()
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    monkeypatch.setattr(sys, "stderr", stream)
    monkeypatch.setattr(_work, "SECONDS_BEFORE_BAR", 0)
    subset_importance(worked, list("abc"))
    assert ("/8" in stream.getvalue()) == terminal


def test_folds_with_one_class_are_left_out_with_a_warning():
    X, y = np.arange(8.0)[:, None], np.array([0, 0, 0, 0, 1, 1, 1, 1])
    splits = [([0, 1, 6, 7], [2, 5]), ([0, 1, 6, 7], [2, 3])]
    with pytest.warns(UserWarning, match="1 of 2 test folds"):
        assert SubsetScorer(GaussianNB(), X, y, cv=splits)(["x0"]) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sample_weight": np.r_[-1, np.ones(89)]}, "Negative weights are not supported"),
        ({"sample_weight": np.zeros(90)}, "is zero"),
        ({"sample_weight": np.ones(3)}, "one value for each of the 90 rows"),
        ({"estimator": KNeighborsRegressor(), "sample_weight": np.ones(90)}, "does not take"),
        ({"groups": np.arange(90) % 3}, "as many groups"),
        ({"estimator": Ridge}, "must be a scikit-learn classifier or regressor"),
        ({"estimator": StandardScaler()}, "must be a scikit-learn classifier or regressor"),
        ({"cv": 1}, "cv must be an integer of at least 2"),
        ({"cv": [([0, 1], [2, 900])]}, "not a list of splits"),
        ({"scoring": ["r2"]}, "one name"),
        ({"y": np.full(90, np.nan)}, "y contains NaN"),
        ({"estimator": GaussianNB(), "y": np.ones(90)}, "only one class"),
        ({"X": pd.DataFrame(np.ones((90, 2)), columns=["a", "a"])}, "repeats the names"),
    ],
)
def test_bad_input_names_its_cause(linear, options, message):
    with pytest.raises(ValueError, match=message):
        SubsetScorer(**{"estimator": Ridge(), "X": linear[0], "y": linear[1], **options})
