import runpy

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit

from few_deap import FEWRegressor, load


def doses(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"dose": rng.uniform(0, 4, n_rows), "n": rng.integers(10, 60, n_rows)})
    return X, rng.binomial(X["n"], expit(1.2 * X["dose"] - 2))


def glm(X, killed, **options):
    outcome, design = np.c_[killed, X["n"] - killed], sm.add_constant(X["dose"].to_numpy())
    return sm.GLM(outcome, design, sm.families.Binomial()).fit(tol=1e-13, **options)


@pytest.fixture(scope="module")
def model():
    model = FEWRegressor(loss="binomial", trials="n", generations=0, max_engineered=0)
    return model.set_params(random_state=0).fit(*doses(80, 0))


def test_trials_give_expected_successes_and_are_no_feature(model):
    X, killed = doses(80, 0)
    assert model.features_["formula"].tolist() == ["dose"]
    assert_allclose(model.predict(X), X["n"] * glm(X, killed).fittedvalues, rtol=0.03)
    assert f"{np.exp(model.coef_[0]):.3g}" in model.summary().split("odds ratio")[1]


@pytest.mark.parametrize("n_rows", [8, 200])
def test_confirm_agrees_with_statsmodels(model, n_rows):
    X, killed = doses(n_rows, 1)
    reference, row = glm(X, killed), model.confirm(X, killed).iloc[0]
    assert row["coef"] == pytest.approx(reference.params[1], rel=1e-6)
    assert row["ratio"] == pytest.approx(np.exp(reference.params[1] * row["step"]), rel=1e-6)
    quasi = reference.bse[1] * np.sqrt(reference.pearson_chi2 / reference.df_resid)
    # A few shares get the quasi-binomial errors, and more get a sandwich.
    assert row["std_err"] == pytest.approx(quasi, rel=1e-5 if n_rows == 8 else 0.15)


def test_a_share_needs_no_trials():
    X, killed = doses(500, 0)
    model = FEWRegressor(loss="binomial", generations=0, max_engineered=0, random_state=0)
    predicted = model.fit(X[["dose"]], killed / X["n"]).predict(X[["dose"]])
    assert_allclose(predicted, expit(1.2 * X["dose"] - 2), atol=0.03)


def test_the_file_and_the_exports_predict_alike(model, tmp_path):
    X, _ = doses(20, 2)
    model.save(tmp_path / "m.few")
    assert_allclose(load(tmp_path / "m.few").predict(X), model.predict(X))
    (tmp_path / "m.py").write_text(model.to_python(), encoding="utf-8")
    module = runpy.run_path(str(tmp_path / "m.py"))
    assert_allclose(module["predict"](X), model.predict(X))
    assert "n / (1 + exp(-(" in model.equation()


@pytest.mark.parametrize(
    ("options", "target", "message"),
    [
        ({"trials": None}, lambda X, y: y, "a share from 0 to 1"),
        ({}, lambda X, y: y + 60, "between 0 and these trials"),
        ({}, lambda X, y: y / X["n"], "looks like a share"),
        ({}, lambda X, y: 0 * y, "successes and failures"),
        ({"loss": "poisson"}, lambda X, y: y, "trials needs the loss 'binomial'"),
        ({"offset": "dose"}, lambda X, y: y, "no exposure or offset"),
    ],
)
def test_bad_input_is_refused(options, target, message):
    X, y = doses(30, 0)
    with pytest.raises(ValueError, match=message):
        FEWRegressor(**{"loss": "binomial", "trials": "n"} | options).fit(X, target(X, y))


@pytest.mark.parametrize("n_rows", [8, 60])
def test_a_form_agrees_with_statsmodels(n_rows):
    X, killed = doses(n_rows, 1)
    model = FEWRegressor(loss="binomial", trials="n", form="{a} + {b} * dose").fit(X, killed)
    reference, constants = glm(X, killed), model.constants_.set_index("name").loc[["a", "b"]]
    assert_allclose(constants["value"], reference.params, rtol=1e-4)
    quasi = reference.bse * np.sqrt(reference.pearson_chi2 / reference.df_resid)
    assert_allclose(constants["std_err"], quasi, rtol=1e-3)
    assert_allclose(model.predict(X), X["n"] * reference.fittedvalues, rtol=1e-4)
    assert f"{np.exp(reference.params[1]):.3g}" in model.summary().split("odds ratio")[1]
