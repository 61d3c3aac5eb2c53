"""The contracts of scikit-learn's meta-estimators and scorers, and of other data frames."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import ensemble
from sklearn.base import BaseEstimator, RegressorMixin, clone
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from few_deap import FEWClassifier, FEWRegressor
from few_deap.learners import timing

RNG = np.random.default_rng(0)
X, WEIGHTS = RNG.uniform(1, 3, (60, 2)), RNG.uniform(0.1, 5, 60)
Y = X[:, 0] * X[:, 1] + RNG.normal(0, 0.3, 60)
QUICK = {"generations": 0, "population_size": 2, "max_engineered": 0, "cv": 2, "random_state": 0}


@pytest.mark.parametrize(
    "learner",
    [
        ensemble.StackingRegressor([("r", Ridge()), ("gone", "drop")], cv=2),
        ensemble.VotingRegressor([("r", Ridge())]),
        TransformedTargetRegressor(func=np.log, inverse_func=np.exp),
        RFE(Ridge(), n_features_to_select=1),
    ],
)
def test_meta_estimators_get_the_weights(learner):
    model = FEWRegressor(learner, clip=False, **QUICK).fit(X, Y, sample_weight=WEIGHTS)
    inputs = model.estimator_[0].transform(model.transform(X))
    expected = clone(learner).fit(inputs, Y, sample_weight=WEIGHTS).predict(inputs)
    np.testing.assert_allclose(model.predict(X), expected)
    assert not np.allclose(expected, clone(learner).fit(inputs, Y).predict(inputs))


def test_a_stacking_classifier_gives_probabilities():
    learner = ensemble.StackingClassifier([("l", LogisticRegression())], cv=2)
    model = FEWClassifier(learner, **QUICK).fit(X, Y > 4)
    assert ((model.predict_proba(X)[:, 1] > 0.5) == (Y > 4)).mean() > 0.8


def test_the_part_that_takes_no_weights_is_named():
    committee = ensemble.VotingRegressor([("r", Ridge()), ("k", KNeighborsRegressor())])
    with pytest.raises(ValueError, match=r"KNeighborsRegressor\.fit takes no weights"):
        FEWRegressor(make_pipeline(committee), **QUICK).fit(X, Y, sample_weight=WEIGHTS)
    with pytest.raises(ValueError, match="without metadata routing"):
        FEWClassifier(OneVsRestClassifier(LogisticRegression())).fit(X, Y > 4, WEIGHTS)


@pytest.mark.parametrize("learner", [None, "auto", Ridge()])
@pytest.mark.parametrize("scoring", ["neg_max_error", lambda model, X, y: model.score(X, y)])
def test_a_scorer_that_takes_no_weights_is_refused(scoring, learner):
    with pytest.raises(ValueError, match=r"^scoring=.* takes no sample_weight"):
        FEWRegressor(learner, scoring=scoring, **QUICK).fit(X, Y, sample_weight=WEIGHTS)


def test_a_column_transformer_names_integer_labels_by_position():
    few = FEWRegressor(initial_features=["`1` * `2`"], generations=0, random_state=0)
    step = ColumnTransformer([("f", few, [1, 2])]).set_output(transform="pandas")
    product = X[:, 0] * X[:, 1]
    features = step.fit_transform(pd.DataFrame(np.c_[WEIGHTS, X]), product)
    np.testing.assert_allclose(features["f__x1 * x2"], product)


@pytest.mark.parametrize("dtype", [pl.Categorical, pl.Enum(["10", "20", "30"])])
def test_polars_categories_of_digits_are_categories(dtype):
    table = pl.DataFrame({"code": pl.Series(["10", "20", "30", None] * 15, dtype=dtype)})
    y = np.tile([0.0, 1, 0, 0], 15)
    model = FEWRegressor(**QUICK).fit(table, y)
    assert model.encoder_.kinds_ == {"code": "category"}
    np.testing.assert_allclose(model.predict(table), y, atol=0.01)
    with pytest.raises(TypeError, match=r"lazy LazyFrame.*collect"):
        model.predict(table.lazy())


class Quadratic(RegressorMixin, BaseEstimator):
    """Moves a made-up clock on by a microsecond for each pair of rows."""

    clock = 0.0

    def fit(self, X, y):
        Quadratic.clock += 1e-6 * len(X) ** 2
        self.mean_ = np.mean(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def test_a_limit_that_the_learner_cannot_meet_is_warned_of(monkeypatch):
    monkeypatch.setattr(timing, "perf_counter", lambda: Quadratic.clock)
    rows = np.random.default_rng(1).normal(size=(2000, 2))
    model = FEWRegressor(Quadratic(), **QUICK)
    # One fit on 2,000 rows, and two on 1,000.
    with pytest.warns(UserWarning, match="max_time is 2 s, but Quadratic alone needs 6 s or more"):
        model.set_params(max_time=2).fit(rows, rows[:, 0])
    model.set_params(max_time=6).fit(rows, rows[:, 0])
