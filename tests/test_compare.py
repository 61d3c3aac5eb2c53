import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import train_test_split

from few_deap import FEWRegressor, compare
from few_deap.comparison.significance import pairwise_wilcoxon
from few_deap.linear.inference.sandwich import holm


def problem(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(80, 3))
    return X, X[:, 0] + X[:, 1] * X[:, 2] + rng.normal(size=80)


LEARNERS = {"line": LinearRegression(), "mean": DummyRegressor()}
SEARCHES = {name: {"search": "paper", "survival": name} for name in ("crowding", "random")}


def test_scores_ranks_and_tests_are_those_worked_by_hand():
    result = compare(LEARNERS, [problem(at) for at in range(8)], seeds=[3], verbose=False)
    expected = np.empty((8, 2))
    for at, row in enumerate(expected):
        X, X_test, y, y_test = train_test_split(*problem(at), test_size=0.25, random_state=3)
        row[:] = [
            one().fit(X, y).score(X_test, y_test) for one in (LinearRegression, DummyRegressor)
        ]
    summary = result.summary()
    np.testing.assert_allclose(summary["score"], expected.mean(axis=0))
    np.testing.assert_allclose(summary["rank"], stats.rankdata(-expected, axis=1).mean(axis=0))
    assert summary.loc["mean", "p"] == pytest.approx(stats.wilcoxon(*expected.T).pvalue)
    assert summary.loc["mean", "difference"] == pytest.approx(np.diff(expected).mean())


def test_holm_on_worked_values():
    corrected = holm([0.01, 0.04, 0.03, 0.005, 0.6, 0.9])
    np.testing.assert_allclose(corrected, [0.05, 0.12, 0.12, 0.03, 1, 1])


def test_wilcoxon_is_paired_and_corrected():
    base = np.arange(8.0)
    scores = pd.DataFrame({"a": base + np.arange(1, 9) / 100, "b": base, "c": base})
    table = pairwise_wilcoxon(scores)
    # Eight wins of eight have a two-sided chance of 2 / 2**8, and there are three pairs.
    np.testing.assert_allclose(table["p_holm"], [3 * 2 / 2**8, 3 * 2 / 2**8, 1])
    np.testing.assert_allclose(table["difference"], [0.045, 0.045, 0])


def test_searches_get_equal_budgets_and_a_plot():
    result = compare(SEARCHES, {"p": problem}, seeds=2, max_evaluations=150, verbose=False)
    assert result.runs["evaluations"].tolist() == [150] * 4
    lines = result.plot().get_lines()
    assert [line.get_label() for line in lines] == list(SEARCHES)
    last = [history["best_score"][-1] for history in result.runs["history"][::2]]
    assert lines[0].get_ydata()[-1] == pytest.approx(np.mean(last))


def test_it_resumes_after_an_interruption_and_redoes_what_changed(tmp_path):
    calls, limit = [], [3]

    def measure(variant, data, seed):
        if len(calls) == limit[0]:
            raise KeyboardInterrupt
        calls.append((variant, seed))
        return {"score": variant * data + seed}

    options = {"seeds": 3, "measure": measure, "path": tmp_path / "runs.jsonl", "verbose": False}
    with pytest.raises(KeyboardInterrupt):
        compare({"a": 1, "b": 2}, {"p": 10}, **options)
    with options["path"].open("a") as file:
        file.write('{"problem": "p", "vari')
    limit[0] = 100
    runs = compare({"a": 1, "b": 2}, {"p": 10}, **options).runs
    assert (runs["score"].tolist(), len(calls)) == ([10, 20, 11, 21, 12, 22], 6)
    compare({"a": 1, "b": 5}, {"p": 10}, **options)
    assert calls[6:] == [(5, 0), (5, 1), (5, 2)]


def test_a_failed_run_is_reported_and_not_averaged():
    variants = LEARNERS | {"bad": {"max_depth": -1}}
    with pytest.warns(UserWarning, match="2 of 6 runs failed.*max_depth"):
        summary = compare(variants, {"p": problem}, seeds=2, verbose=False).summary()
    assert summary["failed"].tolist() == [0, 0, 2]
    assert summary["score"].isna().tolist() == [False, False, True]


@pytest.mark.slow
def test_workers_change_no_score():
    one, two = (
        compare(SEARCHES, [problem(0)], seeds=2, max_evaluations=100, n_jobs=n_jobs).runs
        for n_jobs in (1, 2)
    )
    pd.testing.assert_frame_equal(one[["score", "formulas"]], two[["score", "formulas"]])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"variants": {}}, "variants must be a dict"),
        ({"variants": {"a": {"survivl": "random"}}}, "unknown parameters"),
        ({"problems": {"p": (np.eye(3), [1, 2])}}, "Cannot use the problem 'p'"),
        ({"seeds": [1, 1]}, "none twice"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        compare(**{"variants": LEARNERS, "problems": [problem]} | options)


def test_a_variant_that_always_fails_adds_no_test_to_correct_for():
    base = np.arange(8.0)
    table = pairwise_wilcoxon(pd.DataFrame({"a": base + 1 + base / 100, "b": base, "c": np.nan}))
    np.testing.assert_allclose(table["p_holm"], [2 / 2**8, np.nan, np.nan])


def test_runs_write_nothing_across_the_bar(capsys, caplog):
    X, y = problem(0)
    variants = {"loud": {"search": "paper", "verbose": 1}}
    result = compare(variants, [(X, y, 100 * X, y)], seeds=1, max_evaluations=50)
    assert "FEW" not in capsys.readouterr().err
    assert not caplog.records
    assert result.runs["warnings"][0][0].startswith("Notice: Clipped the prediction")


def test_whole_amounts_are_not_scored_as_classes():
    X, y = problem(0)
    y, options = (10 * y).round(), {"generations": 0, "population_size": 4}
    variants, run = (
        {"dict": options, "own": FEWRegressor(**options)},
        {"seeds": 1, "verbose": False},
    )
    first, second = compare(variants, [(X, y)], **run).runs["score"]
    assert first == second
    with pytest.raises(ValueError, match=r"amounts or classes\. Give y\.astype\(float\)"):
        compare(variants, [(X, y.astype(int))], **run)
    with pytest.warns(UserWarning, match="some variants classify and others do not"):
        compare(variants, [(X, np.sign(y + 0.5))], **run)
