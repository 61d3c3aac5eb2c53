import json
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import d2_tweedie_score

from few_deap import FEWRegressor
from few_deap.comparison import journal


@pytest.fixture
def applied(tmp_path):
    """A count with an exposure, text and a date; and a table of survival times."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"x": rng.normal(size=120), "years": rng.uniform(1, 30, 120)})
    table["kind"] = rng.choice(["NA", "b"], 120)
    table["when"] = pd.date_range("2020-01-01", periods=120)
    table["n"] = rng.poisson(table.years * np.exp(table.x + (table.kind == "NA")))
    table.to_csv(tmp_path / "claims.csv.gz", index=False)
    (tmp_path / "tables.csv").write_text("name,task,target\nclaims,count,n/years\nb,survival,t+e")
    return tmp_path


def measure(script, folder, *words):
    common = ["--suite", "applied", "--seeds", "1", "--results", str(folder / "results.jsonl")]
    script("run").main([str(folder), *common, *words])
    return [json.loads(line) for line in (folder / "results.jsonl").read_text().splitlines()]


def test_counts_are_fitted_with_their_exposure(script, applied):
    ours, linear = measure(script, applied, "--methods", "default:generations=1", "linear")
    split = script("suites").applied_tables(applied, ["claims"])[0].split(0)
    model = FEWRegressor(loss="poisson", exposure="years", generations=1, random_state=0)
    model.fit(split.X_train, split.y_train)
    for score, one in (ours["score"], model), (ours["front"]["1"], model.at(terms=1)):
        assert score == pytest.approx(
            d2_tweedie_score(split.y_test, one.predict(split.X_test), power=1)
        )
    assert ours["front"]["1"] < 0.9 < min(ours["score"], linear["score"])


@pytest.mark.skipif(sys.platform == "win32", reason="needs a shell script")
@pytest.mark.slow
def test_a_peer_reads_the_same_rows_and_gives_the_same_score(script, applied):
    python = applied / "release" / "bin" / "python"
    python.parent.mkdir(parents=True)
    root = script("methods").HERE.parent
    python.write_text(f'#!/bin/sh\nPYTHONPATH="{root}" exec "{sys.executable}" "$@"\n')
    python.chmod(0o755)
    (peer,) = measure(
        script, applied, "--methods", "release:generations=1", "--peers", str(applied)
    )
    table = script("suites").applied_tables(applied, ["claims"])[0]
    split = table.split(0)
    model = FEWRegressor(generations=1, random_state=0, loss="poisson", exposure=split.exposure)
    model.fit(split.X_train, split.y_train)
    assert peer["score"] == pytest.approx(table.score(model, split))


def test_the_picture_compares_on_shared_tables_only(script, tmp_path):
    picture, path = script("score_against_size"), tmp_path / "results.jsonl"
    rows = [
        ("t", "default", 0.8, 2, {"1": 0.5, "2": 0.8}),
        ("u", "default", 0.6, 4, {"2": 0.4}),
        ("v", "default", 0.0, 90, {"2": 0.0}),
        *[(table, name, 0.5, 10, None) for table in "tu" for name in picture.OTHERS],
    ]
    for row in rows:
        record = dict(zip(["problem", "variant", "score", "size", "front"], row, strict=True))
        journal.append(path, record | {"seed": 0, "setup": ""})
    records = picture.finished(path, ["default", *picture.OTHERS])
    assert picture.points(records).loc["default"].tolist() == pytest.approx([0.7, 3])
    assert picture.front(records).to_dict() == pytest.approx({2: 0.6})

    others = tmp_path / "published.csv"
    others.write_text(
        "algorithm,dataset,r2_test,model_size\nA,t,-3,1\nA,u,0.9,2\nA,v,0.6,9\nA,w,1,9\nB,t,1,1"
    )
    found = picture.points(picture.published(others, list("tuv")))
    assert found.to_dict("index") == {"A": {"score": 0.5, "size": 2}}
    picture.main([str(path), str(path), str(others), "--output", str(tmp_path / "a.png")])
    assert (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
