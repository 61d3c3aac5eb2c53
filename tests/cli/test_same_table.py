"""One table gives one model, however it arrives, and that model reads new files alike."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from few_deap import FEWRegressor, load

QUICK = "--generations 0 --population-size 4 --test-size 0 -q"


def random_table(seed):
    rng, n_rows = np.random.default_rng(seed), 60
    hours = pd.to_timedelta(rng.integers(0, 9000, n_rows), "h")
    columns = {
        "amount": rng.normal(0, 10.0 ** rng.integers(-2, 5), n_rows).round(4),
        "count": pd.array(rng.integers(-9, 99, n_rows), dtype="Int64"),
        "member": pd.array(rng.random(n_rows) < 0.5, dtype="boolean"),
        "town": rng.choice(["Köln", "a, b", 'the "Bay"'], n_rows),
        "zip": rng.choice(["01234", "90210"], n_rows),
        "seen": (pd.Timestamp("2020-01-01") + hours).tz_localize("UTC" if seed % 2 else None),
        "wait": pd.to_timedelta(rng.integers(1, 200_000, n_rows), "s"),
    }
    X = pd.DataFrame(columns)[rng.permutation(list(columns))]
    y = X["amount"] / X["amount"].std() + (X["town"] == "Köln") + X["wait"].dt.days
    return X.mask(rng.random(X.shape) < 0.05), (y + rng.normal(0, 0.1, n_rows)).rename("y")


@pytest.mark.parametrize("seed", range(3))
def test_every_source_gives_the_same_model_and_predictions(run, seed):
    X, y = random_table(seed)
    X.assign(y=y).to_csv("t.csv", index=False)
    X.assign(y=y).to_parquet("t.parquet")
    tables = [X, pl.from_pandas(X), pa.table(X)]
    options = {"generations": 0, "population_size": 4, "random_state": 0, "include": list(X)}
    models = [FEWRegressor(**options).fit(table, y) for table in tables]
    models[0].save("python.few")
    for name in ("t.csv", "t.parquet"):
        run(f"fit {name} -t y -o {name}.few {QUICK}", *(f"--include={column}" for column in X))
    paths, expected = sorted(Path().glob("*.few")), models[0].predict(X)
    for model in [*models, *map(load, paths)]:
        assert model.equation() == models[0].equation()
        for table in tables:
            np.testing.assert_allclose(model.predict(table), expected, rtol=1e-9)
    for path, name in zip(paths, ["t.csv", "t.parquet", "t.csv"], strict=True):
        written = pd.read_csv(io.StringIO(run(f"predict {path} {name}").stdout))
        np.testing.assert_allclose(written["prediction"], expected, rtol=1e-9)


def test_a_model_keeps_the_options_that_its_training_file_needed(run):
    rows = [f"{i % 9 + 1}.{i:03};0{i % 3 + 1}/0{i % 4 + 1}/2024;{i}" for i in range(40)]
    Path("t.csv").write_text("\n".join(["a;d;y", *rows, "none given;01/01/2024;3"]))
    options = ["--decimal=comma", "--date-order=dmy", "--missing=none given", "--max-terms=3"]
    run(f"fit t.csv -t y -o m.few {QUICK} --include a --include month(d)", *options)
    Path("new.csv").write_text("a;d\n2.500;01/03/2024\nnone given;01/03/2024\n")
    found = pd.read_csv(io.StringIO(run("transform m.few new.csv").stdout))
    assert (found["a"][0], found["missing(a)"][1], found["month(d)"][0]) == (2500, 1, 3)


def test_a_target_of_clock_times_is_predicted_in_days(run):
    Path("t.csv").write_text("km,y\n" + "".join(f"{i},{i}:00:00\n" for i in range(1, 40)))
    assert "counted in days" in run(f"fit t.csv -t y --task regression -o m.few {QUICK}").stderr
    assert load("m.few").predict(pd.DataFrame({"km": [12]})) == pytest.approx(0.5, abs=1e-3)
