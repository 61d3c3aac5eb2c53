"""Text that the command and pandas, or the command and a reader, could take differently."""

import io
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import sympy

from few_deap import FEWRegressor, load
from few_deap.cli.output import inert

QUICK = "--generations 0 --population-size 4 --test-size 0 -q"


def write(levels):
    table = pd.DataFrame({"a": np.linspace(1, 3, 60).round(2), "k": levels * (60 // len(levels))})
    table["y"] = table["a"] + 5 * (table["k"] == levels[0])
    table.to_csv("d.csv", index=False)
    return table["y"]


def predicted(result):
    return pd.read_csv(io.StringIO(result.stdout))["prediction"]


@pytest.mark.parametrize("order", ["", "--ordered k=low,{},top"])
@pytest.mark.parametrize("word", ["None", "NA"])
def test_a_level_that_pandas_makes_missing_predicts_the_same(run, caplog, word, order):
    y = write([word, "low", "top"])
    assert "keep_default_na" in run(f"fit d.csv -t y -o m.few {QUICK} {order.format(word)}").stderr
    model, X = load("m.few"), pd.read_csv("d.csv")[["a", "k"]]
    Path("module.py").write_text(model.to_python(), "utf-8")
    module = runpy.run_path("module.py")
    for result in [predicted(run("predict m.few d.csv")), model.predict(X), module["predict"](X)]:
        np.testing.assert_allclose(result, y, atol=0.05)
    assert f"count as its level {word!r}" in caplog.text
    compute = sympy.lambdify(sympy.symbols("a k"), model.to_sympy(exact=True), "numpy")
    np.testing.assert_allclose(np.transpose(compute(X["a"], X["k"])), model.transform(X))


def test_a_level_that_cannot_be_told_from_a_gap_is_logged(run, caplog):
    write(["None", "", "top"])
    run(f"fit d.csv -t y -o m.few {QUICK}")
    assert "missing values" not in run("predict m.few d.csv").stderr
    load("m.few").predict(pd.read_csv("d.csv")[["a", "k"]])
    assert "do not count as its level 'None'" in caplog.text


def test_the_command_reads_a_gap_as_pandas_did_in_the_fit(run):
    y = write(["None", "low", "top"])
    X = pd.read_csv("d.csv")[["a", "k"]]
    model = FEWRegressor(initial_features=["a + 5 * missing(k)"], generations=0, random_state=0)
    model.fit(X, y).save("m.few")
    result = run("predict m.few d.csv")
    np.testing.assert_allclose(predicted(result), y, atol=0.05)
    assert "'None', read as missing" in result.stderr


@pytest.mark.parametrize(
    ("form", "noted"),
    [("{}.5 kg", True), ("XOF {}00", True), ("<{}", True), ("Q{}", False), ("0{}", False)],
)
def test_text_that_is_nearly_numbers_is_noted(run, form, noted):
    write([form.format(number) for number in range(1, 7)])
    assert ("looks like numbers" in run(f"fit d.csv -t y {QUICK}").stderr) == noted
    assert "looks like numbers" not in run(f"fit d.csv -t y --categorical k {QUICK}").stderr


def test_an_amount_that_is_also_a_cell_reference_stays_text():
    assert [inert(text) for text in ["-A$1", "+EUR5", "-$1"]] == ["'-A$1", "'+EUR5", "-$1"]
