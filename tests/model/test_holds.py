"""What the default ``clip="auto"`` does past the training rows."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from few_deap import FEWClassifier, FEWRegressor, load

QUICK = {"generations": 1, "population_size": 20, "random_state": 0}
RNG = np.random.default_rng(0)
LOANS = pd.DataFrame(RNG.uniform(1, 10, (200, 2)), columns=["debt", "income"])
RATIO = LOANS.debt / LOANS.income + RNG.normal(0, 0.05, 200)
POOR = pd.DataFrame({"debt": 9.0, "income": [1.0, 0.0, -3.0]})


def test_a_trend_goes_on_and_a_weak_column_is_held():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"year": np.arange(1980.0, 2040), "rain": rng.uniform(0, 1, 60)})
    y = 100 + 5 * (X.year - 1980) + 10 * X.rain + rng.normal(0, 15, 60)
    model = FEWRegressor(include=["year", "rain"], max_terms=2, **QUICK).fit(X, y)
    new = pd.DataFrame({"year": [2060.0, 2060, 9999], "rain": [0.5, 50, 0.5]})
    held = pd.DataFrame({"year": [2060.0, 2060, 2039 + 590], "rain": [0.5, X.rain.max(), 0.5]})
    assert_allclose(model.predict(new), model.transform(held) @ model.coef_ + model.intercept_)
    assert "Extrapolates as printed in year" in model.summary()
    assert "Held to the training range in rain" in model.summary()
    bare = model.set_params(clip=False).predict(new)
    assert_allclose(bare, model.transform(new) @ model.coef_ + model.intercept_)


def test_an_exact_law_has_no_limit():
    model = FEWRegressor(**QUICK).fit(LOANS, LOANS.debt * LOANS.income)
    assert model.predict(pd.DataFrame({"debt": [1e4], "income": 3.0})) == pytest.approx(3e4)


def test_a_divisor_is_held_short_of_zero_in_the_export_too():
    model, module = FEWRegressor(**QUICK).fit(LOANS, RATIO), {}
    at_one, at_zero, below = model.predict(POOR)
    assert at_one == pytest.approx(9, rel=0.02)
    assert at_one < at_zero == below < np.inf
    exec(model.to_python(), module)  # noqa: S102
    assert_allclose(module["predict"](POOR), [at_one, at_zero, below])


def test_a_classifier_meets_no_protection():
    model = FEWClassifier(include=["debt / income"], max_terms=1, **QUICK).fit(LOANS, RATIO > 2)
    assert model.predict(POOR).all()
    assert (model.transform(POOR) >= 9).all()


def test_a_root_does_not_mirror():
    model = FEWRegressor(**QUICK).fit(LOANS, np.sqrt(LOANS.debt) + RNG.normal(0, 0.01, 200))
    small, negative = model.predict(pd.DataFrame({"debt": [1.0, -9.0], "income": 5.0}))
    assert 0 <= negative < small


@pytest.mark.parametrize("seed", range(4))
def test_a_positive_target_is_predicted_above_zero(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(580, 3)), columns=list("abc"))
    truth = np.exp(3 + 0.8 * X.a + 0.5 * X.b)
    model = FEWRegressor(**QUICK).fit(X[:80], truth[:80] * rng.lognormal(0, 0.5, 80))
    assert_allclose(np.log(model.predict(X[80:]) / truth[80:]), 0, atol=0.7)


def test_a_sum_that_would_cross_zero_bends_as_the_rows_do(tmp_path):
    rng, module = np.random.default_rng(0), {}
    X = pd.DataFrame(rng.normal(size=(1400, 3)), columns=list("abc"))
    truth = np.logaddexp(0, 3 + 2 * X.a + 1.5 * X.b + X.c)
    y = truth * rng.lognormal(0, 0.3, 1400)
    model = FEWRegressor(include=["a", "b", "c"], max_terms=3, **QUICK).fit(X[:400], y[:400])
    predicted, bare = model.predict(X), model.transform(X) @ model.coef_ + model.intercept_
    assert (below := bare < 0).sum() > 50
    assert np.median(predicted[below] / truth[below]) == pytest.approx(1.5, abs=1)
    assert len(np.unique(predicted[below])) == below.sum()
    assert_allclose(predicted[:400][bare[:400] > 3], bare[:400][bare[:400] > 3])
    exec(model.to_python(), module)  # noqa: S102
    assert_allclose(module["predict"](X), predicted)
    model.save(tmp_path / "model.few")
    assert_allclose(load(tmp_path / "model.few").predict(X), predicted)


def test_a_noisy_product_of_many_powers_is_not_followed_into_its_pole():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.lognormal(2, 0.5, (150, 4)), columns=list("abcd"))
    model = FEWRegressor(**QUICK).fit(X, X.b * X.c * X.d / X.a * rng.lognormal(0, 0.5, 150))
    assert model.noise_ == "proportional"
    edge, pole = model.predict(pd.DataFrame({"a": [X.a.min(), 0], "b": 7.0, "c": 7.0, "d": 7.0}))
    assert edge <= pole < 3 * edge
