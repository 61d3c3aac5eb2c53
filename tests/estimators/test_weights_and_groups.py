from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.metrics import r2_score, roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit, cross_validate
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline

from few_deap import FEWClassifier, FEWRegressor, tools
from few_deap.datasets import make_epistasis

QUICK = {"generations": 1, "population_size": 8, "random_state": 0}
both_searches = pytest.mark.parametrize("search", ["guided", "paper"])
RNG = np.random.default_rng(0)
X = RNG.normal(size=(120, 3))
Y = X[:, 0] + X[:, 1] * X[:, 2] + 0.1 * RNG.normal(size=120)
WEIGHTS = RNG.uniform(0.1, 5, 120)
GROUPS = np.arange(120) % 12
ROW_OF = {value: row for row, value in enumerate(Y)}


class Spy(LinearRegression):
    """Note the rows and weights of each fit. Each row has a target of its own."""

    fits: ClassVar[list] = []

    def fit(self, X, y, sample_weight=None):
        self.fits.append((np.array([ROW_OF[value] for value in y]), sample_weight))
        return super().fit(X, y, sample_weight)


@pytest.fixture
def fits():
    Spy.fits.clear()
    return Spy.fits


def whole_groups(rows):
    return set(np.bincount(GROUPS[rows])) <= {0, 10}


@both_searches
def test_weights_reach_the_learner_the_fitness_and_the_score(search, fits):
    seen = []

    def fitness(output, y, sample_weight):
        seen.append(([ROW_OF[value] for value in y], sample_weight))
        return tools.r2(output, y, sample_weight)

    train, test = np.arange(80), np.arange(80, 120)
    model = FEWRegressor(Spy(), search=search, fitness=fitness, cv=[(train, test)], **QUICK)
    model.fit(X, Y, sample_weight=WEIGHTS)
    assert seen
    assert len(fits[-1][0]) == 120
    for rows, weights in fits + seen:
        np.testing.assert_array_equal(weights, WEIGHTS[rows])
    predicted = LinearRegression().fit(X[train], Y[train], WEIGHTS[train]).predict(X[test])
    margin = 0.1 * np.ptp(Y[train])
    predicted = predicted.clip(Y[train].min() - margin, Y[train].max() + margin)
    expected = r2_score(Y[test], predicted, sample_weight=WEIGHTS[test])
    assert model.baseline_score_ == pytest.approx(expected)


def test_weights_decide_which_interaction_the_screen_finds():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 8)), columns=list("abcdefgh"))
    few = np.arange(600) < 150
    y = np.where(few, table["a"] * table["b"], table["c"] * table["d"])
    for weights, pair in ((np.where(few, 1, 1e-4), {"a", "b"}), (None, {"c", "d"})):
        model = FEWRegressor(max_engineered=1, operators=["*"], **QUICK)
        model.fit(table, y, sample_weight=weights)
        assert set(model.features_["inputs"][0]) == pair


@both_searches
def test_rows_of_weight_zero_take_no_part(search):
    table, y = np.r_[X, X[:20] * 50], np.r_[Y, np.full(20, 1e6)]
    model = FEWRegressor(search=search, **QUICK)
    without = model.fit(X, Y, sample_weight=WEIGHTS).predict(table)
    model.fit(table, y, sample_weight=np.r_[WEIGHTS, np.zeros(20)])
    np.testing.assert_allclose(model.predict(table), without)


@both_searches
def test_a_learner_that_takes_no_weights_is_refused(search):
    with pytest.raises(ValueError, match=r"KNeighborsRegressor\.fit takes no weights"):
        FEWRegressor(KNeighborsRegressor(), search=search).fit(X, Y, sample_weight=WEIGHTS)


@both_searches
@pytest.mark.parametrize("cv", [None, 3, GroupKFold(2)], ids=str)
def test_no_split_divides_a_group(search, cv, fits):
    model = FEWRegressor(Spy(), search=search, cv=cv, operators=["*"], **QUICK)
    model.fit(X, Y, groups=[f"g{g}" for g in GROUPS])
    assert min(len(rows) for rows, _ in fits) < 120
    assert all(whole_groups(rows) for rows, _ in fits)


@pytest.mark.parametrize("seed", range(3))
def test_columns_that_give_a_group_away_are_not_learned(seed):
    rng, groups = np.random.default_rng(seed), np.arange(600) // 20
    table = np.column_stack([rng.normal(size=(600, 2)), rng.normal(size=(30, 5))[groups]])
    y = table[:, 0] * table[:, 1] + rng.normal(size=30)[groups] + 0.2 * rng.normal(size=600)
    model = FEWRegressor(generations=2, random_state=0).fit(table, y, groups=groups)
    if seed == 1:  # Here no column of the groups has a t value over 1.
        assert set(model.features_["inputs"].sum()) == {"x0", "x1"}
    # A weak raw column may stay, shrunk. A model of the groups' errors would vary by about 1.
    formulas = [inputs for inputs in model.features_["inputs"] if len(inputs) > 1]
    assert set().union(*formulas) == {"x0", "x1"}
    new = np.column_stack([np.zeros((500, 2)), rng.normal(size=(500, 5))])
    assert model.predict(new).std() < 0.2
    model.fit(table, y + 3 * table[:, 2], groups=groups)  # A true effect of a group's column.
    assert set(model.features_["inputs"].sum()) == {"x0", "x1", "x2"}


def test_a_splitter_that_divides_groups_is_refused():
    with pytest.raises(ValueError, match="cv puts a group on both sides"):
        FEWRegressor(cv=KFold(3)).fit(X, Y, groups=GROUPS)


@both_searches
def test_a_time_series_only_trains_on_its_past(search, fits):
    FEWRegressor(Spy(), search=search, cv=TimeSeriesSplit(3), **QUICK).fit(X, Y)
    assert {tuple(rows) for rows, _ in fits} == {tuple(range(end)) for end in (30, 60, 90, 120)}


def test_metadata_routing_brings_weights_and_groups(fits):
    with config_context(enable_metadata_routing=True):
        model = FEWRegressor(Spy(), cv=GroupKFold(2), operators=["*"], **QUICK)
        model.set_fit_request(sample_weight=True, groups=True).set_score_request(sample_weight=True)
        metadata = {"sample_weight": WEIGHTS, "groups": GROUPS}
        cross_validate(model, X, Y, cv=GroupKFold(2), params=metadata, error_score="raise")
        last = DummyRegressor().set_fit_request(sample_weight=False)
        make_pipeline(model, last).fit(X, Y, **metadata)
    assert {len(rows) for rows, _ in fits} == {30, 60, 120}
    for rows, weights in fits:
        assert whole_groups(rows)
        np.testing.assert_array_equal(weights, WEIGHTS[rows])


def test_an_interaction_is_found_with_two_percent_positives():
    table, y, pair = make_epistasis(10_000, 20, noise=0, positive_share=0.02, random_state=0)
    model = FEWClassifier(generations=3, random_state=0).fit(table[:5000], y[:5000])
    assert set(pair) in [set(inputs) for inputs in model.features_["inputs"]]
    # Half of the rows are at risk and hold every positive, so the true formula scores 0.755.
    assert roc_auc_score(y[5000:], model.decision_function(table[5000:])) > 0.72
