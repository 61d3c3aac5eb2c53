import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from sklearn.model_selection import cross_val_score

from few_deap import FEWClassifier, FEWRegressor, FEWSurvival, load
from few_deap.data.survival import survival_target
from few_deap.learners.scores import concordance
from few_deap.linear.estimators import LinearRegressor
from few_deap.losses.cox import Cox, RiskSets

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(1500, 3)), columns=list("abc"))
SCORE = (X.a * X.b + 0.7 * X.c).to_numpy()
TIME, END = RNG.exponential(np.exp(-SCORE)), RNG.exponential(3, 1500)
Y = survival_target(TIME < END, np.ceil(10 * np.minimum(TIME, END)) / 10)
FIXED = {"initial_features": ["a * b"], "generations": 0, "population_size": 4, "random_state": 0}


@pytest.fixture(scope="module")
def model():
    return FEWSurvival(generations=2, random_state=0).fit(X, Y)


def test_the_likelihood_and_the_coefficients_are_efrons():
    terms = np.column_stack([X.a * X.b, X.c])
    peer = sm.PHReg(Y["time"], terms, Y["event"], ties="efron")
    coef, sets = np.array([0.5, -0.2]), RiskSets(Y)
    np.testing.assert_allclose((Y["event"] - sets.expected(terms @ coef)) @ terms, peer.score(coef))
    assert sets.losses(terms @ coef).sum() == pytest.approx(-2 * peer.loglike(coef))
    ours = LinearRegressor(loss=Cox()).fit(terms, Y)
    np.testing.assert_allclose(ours.coef_, peer.fit().params, rtol=0.01)


def test_the_concordance_counts_every_pair():
    y, risks, weights = Y[:75], SCORE[:75].round(), RNG.uniform(size=75)
    time, event = y["time"], y["event"]
    known = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    pairs = known * np.outer(weights, weights)
    agreeing = (np.sign(risks[:, None] - risks) + 1) / 2
    assert concordance(y, risks, weights) == pytest.approx((pairs * agreeing).sum() / pairs.sum())


def test_a_planted_formula_and_its_survival_curves_are_recovered(model):
    importances = model.features_.set_index("formula")["importance"]
    assert model.features_.query("engineered")["formula"].tolist() == ["a * b"]
    assert importances[["a * b", "c"]].sum() > 0.95
    np.testing.assert_allclose(
        model.transform(X) @ model.coef_ + model.intercept_, model.predict(X)
    )
    times = np.array([0, 0.5, 1, 2])
    truth = np.exp(-np.outer(np.exp(SCORE), times))
    assert np.abs(model.predict_survival_function(X, times) - truth).mean() < 0.025
    assert model.score(X, Y) == pytest.approx(concordance(Y, SCORE, None), abs=0.01)


def test_files_and_exports_predict_the_same(model, tmp_path):
    model.save(tmp_path / "m.few")
    loaded, module = load(tmp_path / "m.few"), {}
    exec(model.to_python(), module)  # noqa: S102
    curves = model.predict_survival_function(X)
    assert curves.shape == (len(X), len(np.unique(Y["time"][Y["event"]])))
    np.testing.assert_allclose(loaded.predict_survival_function(X), curves)
    np.testing.assert_allclose(module["predict_survival_function"](X), curves)
    np.testing.assert_allclose(
        loaded.at(1).predict_survival_function(X), model.at(1).predict_survival_function(X)
    )
    assert loaded.summary() == model.summary()
    assert loaded.equation().startswith("log_risk = ")


@pytest.mark.parametrize(
    ("options", "data"),
    [
        ({"search": "paper"}, {}),
        ({}, {"groups": np.arange(1500) // 3, "sample_weight": np.arange(1500) % 3}),
    ],
)
def test_other_ways_to_search(options, data):
    model = FEWSurvival(**FIXED, **options).fit(X, pd.DataFrame(Y), **data)
    assert "a * b" in model.get_feature_names_out()


def test_cross_validation_scores_by_concordance():
    assert cross_val_score(FEWSurvival(**FIXED), X, Y, cv=2).min() > 0.7


def test_two_events_are_enough():
    y = survival_target(np.arange(40) < 2, np.arange(40.0))
    curves = FEWSurvival(generations=1, random_state=0).fit(X[:40], y).predict_survival_function(X)
    assert ((curves >= 0) & (curves <= 1)).all()


@pytest.mark.parametrize(
    ("estimator", "y", "message"),
    [
        (FEWRegressor(), Y, "FEWSurvival"),
        (FEWClassifier(), pd.DataFrame(Y), "FEWSurvival"),
        (FEWSurvival(), Y["time"], "structured array"),
        (FEWSurvival(), survival_target(Y["event"], np.r_[1, -1, Y["time"][2:]]), "in row 1"),
        (FEWSurvival(), pd.DataFrame({"status": Y["event"] + 1, "time": TIME}), "0 or 1"),
        (FEWSurvival(), survival_target(False, TIME), "0 event"),
        (FEWSurvival("auto"), Y, "estimator must be None"),
    ],
)
def test_bad_input_names_its_cause(estimator, y, message):
    with pytest.raises(ValueError, match=message):
        estimator.fit(X, y)
