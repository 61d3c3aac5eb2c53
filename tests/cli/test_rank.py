import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

from few_deap.cli.ranker import ColumnRanker
from few_deap.feature_selection import SubsetScorer, subset_importance

RANK = "rank t.csv -t y --estimator tree --cv 2"


@pytest.fixture
def xor():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"a": rng.choice(["on", "off"], 240), "<b>": rng.integers(0, 2, 240)})
    table["y"] = np.where((table["a"] == "on") ^ (table["<b>"] == 1), "odd", "even")
    table["noise"] = np.where(rng.random(240) < 0.1, np.nan, rng.integers(0, 3, 240))
    table["same"] = 1
    table.to_csv("t.csv", index=False)
    return table


def honest(result):
    return float(re.search(r"^Honest [^:]+: (\S+),", result.stdout, re.M)[1])


def test_an_xor_pair_leads_interacts_and_is_suggested(run, xor):
    result = run(f"{RANK} --report r.html")
    _, importance, pairs, suggestion = (part.splitlines() for part in result.stdout.split("\n\n"))
    assert "exact" in importance[0]
    assert {line.split()[0] for line in importance[2:4]} == {"a", "`<b>`"}
    assert pairs[2].split()[:2] == ["a", "`<b>`"]
    assert float(pairs[2].split()[2]) == pytest.approx(0.5, abs=0.1)
    assert suggestion[0].startswith("Suggested subset (2 of 3 columns)")
    assert honest(result) == 1
    assert "'same' is not ranked: constant" in result.stderr
    report = Path("r.html").read_text(encoding="utf-8")
    assert (report.count("<img"), "<b>" in report, "&lt;b&gt;" in report) == (3, False, True)


def test_the_ranking_never_sees_the_test_rows_or_their_groups(run, xor, monkeypatch):
    seen, fit = [], ColumnRanker.fit
    monkeypatch.setattr(ColumnRanker, "fit", lambda *given: seen.append(given) or fit(*given))
    xor.assign(g=np.arange(240) % 8, w=2.5).to_csv("t.csv", index=False)
    result = run(f"{RANK} --group g --weight w --ignore noise -q")
    ((_, X, _, weights, groups),) = seen
    assert (len(X), len(set((X.index - 2) % 8)), len(set(groups)), set(weights)) == (
        180,
        6,
        6,
        {2.5},
    )
    assert "on 60 test rows" in result.stdout
    assert "Learning" not in result.stderr


def test_resamples_say_how_often_a_column_is_chosen(run, xor):
    result = run(f"{RANK} --resamples 2")
    chosen = dict(re.findall(r"^(\S+) +\S+ +(\d+)%$", result.stdout, re.M))
    assert chosen == {"a": "100", "`<b>`": "100", "noise": "0"}
    assert honest(result) == 1


def test_a_sample_of_subsets_has_error_bars(run):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 5))).add_prefix("x")
    X.assign(y=3 * X["x2"] + X["x4"]).to_csv("t.csv", index=False)
    line = "rank t.csv -t y --estimator linear --cv 2 --max-rows 50"
    result, exact = run(f"{line} --subsets 20"), run(line)
    name, gain, error = result.stdout.split("\n\n")[1].splitlines()[2].split()
    exact_name, exact_gain = exact.stdout.split("\n\n")[1].splitlines()[2].split()
    assert name == exact_name == "x2"
    assert float(gain) == pytest.approx(float(exact_gain), abs=1.5 * float(error))
    assert 0 < float(error) < 0.2
    assert "(2 of 5 columns): x2, x4" in result.stdout
    assert "a sample of 50 rows" in result.stderr


def test_the_default_learner_ranks_a_single_column(run, xor):
    result = run("rank t.csv -t y --ignore a,noise --cv 2")
    assert "(1 of 1 columns)" in result.stdout
    assert 0.3 < honest(result) < 0.7


def test_the_ranker_agrees_with_subset_importance(xor):
    X, y = pd.DataFrame({"a": (xor["a"] == "on") * 1.0, "b": xor["<b>"]}), xor["y"].to_numpy()
    tree, shared = DecisionTreeClassifier(), {"scoring": None, "cv": 2, "random_state": 0}
    ranker = ColumnRanker(tree, n_subsets=None, tol=0, max_rows=999, n_jobs=None, **shared)
    expected = subset_importance(SubsetScorer(tree, X, y, **shared), X.columns)
    pd.testing.assert_frame_equal(ranker.fit(X, y).importance_.sort_index(), expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--test-size 0", "--resamples"),
        ("--subsets 3", "at least 12"),
        ("--cv 200", "too few for 200 folds"),
        ("--report nowhere/r.html", "does not exist"),
        ("--scoring r3", "not a scikit-learn score"),
    ],
)
def test_a_mistake_is_one_line(refused, xor, options, message):
    assert message in refused(f"{RANK} {options}")
