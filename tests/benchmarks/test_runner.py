import json
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from sklearn.naive_bayes import GaussianNB


def command(folder, *words):
    return [str(folder), "--results", str(folder / "results.jsonl"), *words]


def records_in(folder):
    return [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]


def test_a_run_records_the_test_score_and_the_formulas(script, folder, capsys):
    paper = "paper:generations=5,output_type=bool,max_depth=1,estimator=lr"
    script("run").main(command(folder, "--tables", "first", "--methods", "nb", paper))
    records = records_in(folder)
    table = pd.read_csv(folder / "first.tsv.gz", sep="\t").to_numpy()
    for seed in range(3):
        train, test = np.split(table[np.random.RandomState(seed).permutation(201)], [100])
        score = GaussianNB().fit(train[:, :-1], train[:, -1]).score(test[:, :-1], test[:, -1])
        assert (records[2 * seed]["seed"], records[2 * seed]["score"]) == (seed, score)
    few = records[1]
    assert few["score"] == 1
    assert few["n_engineered"] == len(few["sizes"]) == len(few["formulas"]) > 0
    assert f"{np.mean([one['score'] for one in records[::2]]):.3f}" in capsys.readouterr().out


def test_a_run_resumes_after_a_torn_line_and_retries_failures(script, folder):
    calls = []

    def flaky(split):
        calls.append(split.seed)
        warnings.warn("careful", stacklevel=1)
        return {"score": 1 / (len(calls) - 1)}

    def run(seeds, **options):
        problems = script("problems").in_folder(folder, ["first"])
        return script("run").run(problems, {"flaky": flaky}, seeds, path, **options)

    path = folder / "results.jsonl"
    first = run([0, 1])
    assert first["error"][0].startswith("ZeroDivisionError")
    assert first["warnings"][1] == ["UserWarning: careful"]
    path.write_text(path.read_text() + '{"problem": "fir')
    assert run([0, 1, 2])["score"].tolist() == [1 / 2, 1, 1 / 3]
    assert run([0, 1, 2])["score"].tolist() == [1 / 2, 1, 1 / 3]
    assert calls == [0, 1, 0, 2]
    run([1], redo=["flaky"])
    run([2], shuffle_columns=True)
    assert calls[4:] == [1, 2]


def test_shuffling_moves_columns_and_no_rows(script, folder):
    problem = script("problems").in_folder(folder)[0]
    plain, shuffled = problem.split(0), problem.split(0, shuffle_columns=True)
    assert list(plain.X_test) != list(shuffled.X_test)
    assert plain.X_test.equals(shuffled.X_test[plain.X_test.columns])


def test_the_summary_has_worked_ranks_and_ratios(script):
    rows = [
        *[("t", "a", 0.9, 1), ("t", "b", 0.8, 2), ("u", "a", 0.7, 3), ("u", "b", 0.7, 24)],
        *[("v", "a", 0.2, 50), ("v", "b", None, None)],
    ]
    records = pd.DataFrame(rows, columns=["table", "method", "score", "seconds"])
    records = records.assign(wall_seconds=1.0, n_engineered=None, sizes=None, warnings="")
    records["error"] = [None] * 5 + ["failed"]
    summary = script("results").summary(records)
    assert summary["score"].tolist() == pytest.approx([0.6, 0.75])
    assert summary["rank"].tolist() == [1.25, 1.75]
    assert summary.loc["b", ["vs first", "ratio", "geometric", "failed"]].tolist() == pytest.approx(
        [-0.05, 26 / 4, 4, 1]
    )


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script")
@pytest.mark.parametrize(
    ("body", "limit", "expected"),
    [
        ('echo \'{"seconds": 2, "predictions": %s}\' > answer.json' % ([1] * 101), "30", None),
        ("echo broken >&2; exit 3", "30", "status 3: broken"),
        ("sleep 60", "0.1", "unfinished after 0.1 s"),
    ],
    ids=["answers", "fails", "stalls"],
)
@pytest.mark.slow
def test_a_peer_runs_in_its_own_environment(script, folder, body, limit, expected):
    python = folder / "gplearn" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(f"#!/bin/sh\n{body}\n")
    python.chmod(0o755)
    words = ["--methods", "gplearn", "--peers", str(folder), "--seeds", "1", "--timeout", limit]
    script("run").main(command(folder, *words))
    record = records_in(folder)[0]
    if expected:
        assert expected in record["error"]
    else:
        assert record["score"] == script("problems").in_folder(folder)[0].split(0).y_test.mean()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--methods", "forest"], "'forest' is not NAME"),
        (["--methods", "paper:quick"], "'paper:quick' is not NAME"),
        (["--methods", "openfe"], "needs --peers"),
        (["--methods", "nb", "--tables", "third"], "no third.tsv.gz"),
        (["--methods", "nb", "--results", "notes.txt"], "not a results file"),
    ],
)
def test_a_wrong_command_is_refused(script, folder, words, message, monkeypatch):
    monkeypatch.chdir(folder)
    (folder / "notes.txt").write_text("my notes")
    with pytest.raises(SystemExit, match=message):
        script("run").main(command(folder, *words))
