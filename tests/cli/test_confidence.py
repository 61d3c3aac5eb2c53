import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from statsmodels.stats.proportion import proportion_confint

from few_deap import assess, load
from few_deap.cli import results

FIT = "fit t.csv --search paper --generations 0 --population-size 2 --max-engineered 0"


@pytest.fixture(autouse=True)
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=2000)})
    table["y"] = table["x"] + rng.normal(size=2000)
    table.to_csv("t.csv", index=False)
    return table


def interval(result):
    line = re.search(r"^The 95% interval .* from (\S+) to (\S+)\.$", result.stdout, re.M)
    return float(line[1]), float(line[2])


def test_the_test_rows_confirm_the_terms_and_bound_the_score(run, table, monkeypatch):
    tests, confirm_on = [], results.confirm_on
    monkeypatch.setattr(results, "confirm_on", lambda m, t: tests.append(t) or confirm_on(m, t))
    result = run(f"{FIT} -t y -o m.few --report r.html")
    assert len(tests[0]) == 500
    row = load("m.few").confirm(tests[0].X, tests[0].y).iloc[0]
    span = f"{row['low']:.4g} to {row['high']:.4g}"
    assert re.search(rf"{row['coef']:.4g} +{span} +<0.001 +x$", result.stdout, re.M)
    assert f"<td>{span}</td>" in Path("r.html").read_text(encoding="utf-8")
    low, high = interval(result)
    r2 = float(re.search(r"^R² +\S+ +(\S+)$", result.stdout, re.M)[1])
    error = np.sqrt(4 * r2 * (1 - r2) ** 2 / 500)  # for normal data
    assert [low, high] == pytest.approx([r2 - 1.96 * error, r2 + 1.96 * error], abs=0.015)


def test_groups_widen_the_interval(run, table):
    table = table.iloc[np.arange(2000) // 10].assign(site=np.arange(2000) // 10)
    table.assign(x=table["x"] + np.arange(2000) * 1e-9).to_csv("t.csv", index=False)
    by_row, by_group = (
        np.ptp(interval(run(f"{FIT} -t y --{x} site"))) for x in ("ignore", "group")
    )
    assert by_group > 2 * by_row


@pytest.mark.usefixtures("few_resamples")
def test_accuracy_has_wilsons_interval(run, table):
    table.assign(y=table["y"] > 0).to_csv("t.csv", index=False)
    result = run(f"{FIT} -t y")
    n_rows = int(re.search(r"Test on (\d+)", result.stdout)[1])
    accuracy = float(re.search(r"^accuracy +\S+ +(\S+)$", result.stdout, re.M)[1])
    expected = proportion_confint(round(accuracy * n_rows), n_rows, method="wilson")
    assert interval(result) == pytest.approx(expected, abs=1e-4)
    assert "test roc_auc is from 0." in run(f"{FIT} -t y --scoring roc_auc").stdout


def test_a_test_that_cannot_confirm_says_so(run, table):
    table[:12].to_csv("t.csv", index=False)
    assert (
        "no intervals for the coefficients: X has 3 sample"
        in run(f"{FIT} -t y --test-size 0.25").stderr
    )


@pytest.mark.usefixtures("few_resamples")
def test_stability_is_printed_and_reported(run):
    result = run(f"{FIT} -t y --stability 2 --report r.html")
    assert "2/2" in result.stderr
    assert re.search(r"100% +yes +x$", result.stdout, re.M)
    assert "<td>100%</td>" in Path("r.html").read_text(encoding="utf-8")


@pytest.mark.usefixtures("few_resamples")
def test_interrupted_stability_keeps_the_other_results(run, monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(results, "stability", interrupt)
    assert "Test on 500 rows" in run(f"{FIT} -t y --stability 2", status=130).stdout


@pytest.mark.usefixtures("few_resamples")
def test_a_survival_report_has_hazard_ratios_and_curves(run, table):
    time = np.random.default_rng(1).exponential(np.exp(-table["x"]))
    table.assign(y=time.clip(max=2), dead=time < 2).to_csv("t.csv", index=False)
    result = run(f"{FIT} --time y --event dead --stability 1 --report r.html")
    low, high = re.search(r"(\S+) to (\S+) +<0.001 +x$", result.stdout, re.M).groups()
    assert 0.7 < float(low) < 1 < float(high) < 1.3
    page = Path("r.html").read_text(encoding="utf-8")
    for picture in (
        "The effect of x",
        "Coefficients with their intervals",
        "Survival by risk group",
    ):
        assert f'alt="{picture}"' in page


@pytest.mark.usefixtures("few_resamples")
def test_a_small_file_is_fitted_whole_and_tested_by_resampling(run, table):
    table = table[:150].assign(y=np.where(table["y"][:150] > 0, "yes", "no"))
    table.to_csv("t.csv", index=False)
    result = run(f"{FIT} -t y -o m.few --report r.html")
    found = assess(load("m.few"), table[["x"]], table["y"], verbose=False)
    assert "Learning from 150 rows" in result.stderr
    assert re.search(r"^Test on 150 rows +raw columns +features$", result.stdout, re.M)
    assert interval(result) == pytest.approx(
        found.scores.iloc[0][["low", "high"]].tolist(), abs=1e-4
    )
    page = Path("r.html").read_text(encoding="utf-8")
    for text in ("The formulas do no better than the raw columns", "odds ratio"):
        assert text in result.stdout
        assert text in page
    assert 'alt="Calibration on unseen rows"' in page
    assert "Test on 30 rows" in run(f"{FIT} -t y --test-size 0.2").stdout
    assert "Test on" not in run(f"{FIT} -t y --test-size 0").stdout


def test_a_test_says_when_the_formulas_do_worse(run, table):
    table.assign(z=table["y"] - table["x"] + table.index % 2).to_csv("t.csv", index=False)
    result = run("fit t.csv -t y --generations 0 --max-engineered 0 --max-terms 1")
    assert "The formulas do worse than the raw columns: R² differs by -0." in result.stdout


@pytest.mark.usefixtures("few_resamples")
def test_predict_adds_an_interval_and_reads_the_column_of_the_noise(run, refused, table):
    noise = table["y"] - table["x"]
    table = table.assign(s=1 + table.index % 5, y=table["x"] + noise * (1 + table.index % 5) / 10)
    table.to_csv("t.csv", index=False)
    run("fit t.csv -t y --generations 0 --max-engineered 0 --max-terms 1 -o m.few")
    run("predict m.few t.csv --interval 0.8 -o p.csv")
    found = pd.read_csv("p.csv")
    inside = table["y"].between(found["low"], found["high"]).groupby(table["s"]).mean()
    assert inside.tolist() == pytest.approx([0.8] * 5, abs=0.12)
    run(f"{FIT} -t s --test-size 0 -o c.few")
    assert "--interval needs a regression" in refused("predict c.few t.csv --interval 0.8")


def test_a_small_file_gets_one_table_of_intervals(run, table):
    table[:60].to_csv("t.csv", index=False)
    searched = run("fit t.csv -t y --generations 0 --max-engineered 0 --stability 1").stdout
    assert "chosen in  term" in searched
    assert "std_err" not in searched
    given = run("fit t.csv -t y --form {a}*x --stability 1").stdout
    assert "std_err" in given
    assert "chosen in  term" not in given
