import io

import numpy as np
import pandas as pd
import pytest

from few_deap import load
from few_deap.losses import Quantile

pytestmark = pytest.mark.usefixtures("few_resamples")
FIT = "fit t.csv -q -o m.few --generations 0 --population-size 4 --test-size 0.25"


@pytest.fixture(autouse=True)
def table(in_an_empty_folder):
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=800), "years": rng.uniform(0.5, 1.5, 800)})
    table["claims"] = rng.poisson(table.years * np.exp(table.x / 2))
    table["days"] = rng.exponential(np.exp(-table.x))
    table["died"] = rng.choice(["Yes", "no"], 800, p=[0.8, 0.2])
    table.to_csv("t.csv", index=False)
    return table


def test_counts_with_an_exposure(run, table):
    result = run(f"{FIT} -t claims --ignore days,died --loss poisson --exposure years")
    assert "D²" in result.stdout
    assert "claims = years * exp(" in run("show m.few").stdout
    predicted = pd.read_csv(io.StringIO(run("predict m.few t.csv").stdout))["prediction"]
    np.testing.assert_allclose(predicted, table.years * np.exp(table.x / 2), rtol=0.4)


def test_a_loss_with_a_number(run):
    run(f"{FIT} -t days --loss quantile:0.9")
    assert load("m.few").loss == Quantile(0.9)


def test_boosting_predicts_the_quantile_that_the_loss_names(run, table):
    run(f"{FIT} -t days --loss quantile:0.9 --estimator boosting")
    predicted = pd.read_csv(io.StringIO(run("predict m.few t.csv").stdout))["prediction"]
    assert 0.83 < (table.days <= predicted).mean() < 0.97


def test_survival(run, table):
    result = run(f"{FIT} --time days --event died --ignore claims,years --report r.html")
    assert f"{(table.died == 'Yes').sum()} events" in result.stdout
    assert "concordance" in result.stdout.splitlines()[-1]
    output = pd.read_csv(io.StringIO(run("predict m.few t.csv --survival-at 1").stdout))
    truth = np.exp(-0.8 * np.exp(table.x))
    assert np.abs(output["survival_1"] - truth).mean() < 0.06


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-t claims --loss gamma", "above zero"),
        ("-t claims --loss quantile", "quantile:0.9"),
        ("-t claims --loss poisson --exposure x", "above 0"),
        ("-t claims --loss huber --task classification", "for regression"),
        ("-t days --loss quantile:0.9 --estimator forest", "predicts no quantile"),
        ("--time days --event claims", "for censoring"),
        ("--time x --event died", "negative"),
    ],
)
def test_refusals(refused, options, cause):
    assert cause in refused(f"{FIT} {options}")


@pytest.mark.parametrize("options", ["", "--time days", "-t x --time days --event died"])
def test_a_fit_needs_a_target_or_a_time_and_an_event(run, options):
    assert "--t" in run(f"{FIT} {options}", status=2).stderr
