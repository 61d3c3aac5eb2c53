"""Sets, cuts, dates and powers, through each way out of a model."""

import numpy as np
import pandas as pd
import pytest
import sympy
from click.testing import CliRunner

from few_deap import FEWRegressor, gp, load
from few_deap.cli import main

RNG = np.random.default_rng(0)
GRADES = ["poor", "fair", "good", "best"]
X = pd.DataFrame(
    {
        "exp": RNG.uniform(1, 3, 120),
        "grade": pd.Categorical(RNG.choice(GRADES, 120), GRADES, ordered=True),
        "when": pd.date_range("2013-05-01", periods=120),
    }
)
DAYS = (X["when"] - pd.Timestamp("2013-07-01")).dt.days
FORMULAS = {
    'exp(exp) * (grade in {"poor", "good"})': np.exp(X["exp"]) * X["grade"].isin(["poor", "good"]),
    'exp**1.37 * (grade < "good")': X["exp"] ** 1.37 * (X["grade"] < "good"),
    'max(days(when) - date("2013-07-01"), 0)': DAYS.clip(lower=0),
    "tanh(abs(exp - 2)) + log1p(2**exp)": np.tanh(abs(X["exp"] - 2)) + np.log1p(2 ** X["exp"]),
}
PAPER = {"search": "paper", "generations": 0, "population_size": 4, "random_state": 0}
OPERATORS = ["+", "-", "*", "or", "not", "exp", "pow", "max", "tanh", "abs", "log1p"]


@pytest.mark.parametrize("formula", FORMULAS)
def test_every_export_computes_the_formula(formula, tmp_path):
    expected = FORMULAS[formula].to_numpy(float)
    model = FEWRegressor(initial_features=[formula], operators=OPERATORS, **PAPER).fit(X, expected)
    at = list(model.get_feature_names_out()).index(formula)
    model.save(tmp_path / "model.few")
    model, module = load(tmp_path / "model.few"), {}
    exec(model.to_python(), module)  # noqa: S102
    symbols, exact = sympy.symbols(list(X)), model.to_sympy(exact=True)[at]
    compute = sympy.lambdify(symbols, exact, "numpy", dummify=True)
    plain = X.astype({"grade": object})  # The model knows the order.
    np.testing.assert_allclose(model.transform(plain)[:, at], expected)
    np.testing.assert_allclose(module["transform"](plain)[:, at], expected)
    np.testing.assert_allclose(compute(*[plain[name] for name in X]), expected)


def test_a_users_operator_shadows_a_newer_built_in_in_a_file(tmp_path):
    own = gp.Operator("tanh", np.cbrt, (float,), float)
    model = FEWRegressor(initial_features=["tanh(exp)"], operators=[own], **PAPER)
    model.fit(X, np.cbrt(X["exp"])).save(tmp_path / "model.few")
    with pytest.raises(ValueError, match="your own operator 'tanh'"):
        load(tmp_path / "model.few")
    again = load(tmp_path / "model.few", operators=[own])
    np.testing.assert_array_equal(again.transform(X), model.transform(X))


def test_an_order_does_not_change_the_published_search():
    options = PAPER | {"generations": 2, "population_size": 12, "output_type": "mixed"}
    y = X["exp"] * (X["grade"] >= "good")
    one, other = (FEWRegressor(**options).fit(x, y) for x in (X, X.astype({"grade": object})))
    assert one.baseline_score_ == other.baseline_score_
    assert list(map(gp.to_text, one.population_)) == list(map(gp.to_text, other.population_))


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(y=X["exp"] * (X["grade"] >= "good")).to_csv("rows.csv", index=False)
    return lambda *words: CliRunner().invoke(main, words)


def test_the_command_keeps_an_order_in_the_model(run):
    formula = 'exp * (grade >= "good")'
    fit = [
        "fit",
        "rows.csv",
        "-t",
        "y",
        "-o",
        "m.few",
        "--generations",
        "0",
        "--operators",
        "plain",
    ]
    done = run(*fit, "--ordered", "grade=poor, fair,good,best,superb", "--initial-feature", formula)
    assert done.exit_code == 0, done.output
    pd.DataFrame({"exp": 2, "grade": ["fair", "best", "superb"], "when": "2013-07-01"}).to_csv(
        "new.csv"
    )
    predicted = run("predict", "m.few", "new.csv").stdout.split()[-3:]
    assert list(map(float, predicted)) == pytest.approx([0, 2, 2], abs=0.05)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        ("grade=poor,fair,good", "'best'"),
        ("grade", "two or more different levels"),
        ("grade=poor,poor", "two or more different levels"),
        ("y=1,2", "not an input column"),
        ("mark=a,b", "'mark'"),
    ],
)
def test_a_bad_order_names_the_cause(run, value, message):
    done = run("fit", "rows.csv", "-t", "y", "--ordered", value)
    assert done.exit_code != 0
    assert message in done.output


def test_the_summary_counts_the_levels_that_were_left_out():
    rows = pd.DataFrame({"k": [f"s{i}" for i in np.repeat(range(35), [4] * 32 + [2] * 3)]})
    model = FEWRegressor(**PAPER).fit(rows, np.arange(len(rows)) / 2)
    assert "Rare levels of k left out: 3, in 6 row(s)" in model.summary()


def test_exported_sympy_reads_back_for_any_column_name(run):
    rows = pd.DataFrame(RNG.uniform(1, 3, (40, 2)), columns=["E", "unit price"])
    model = FEWRegressor(initial_features=["E * `unit price`"], **PAPER)
    model.fit(rows, rows.prod(axis=1) / 3).save("m.few")
    export = ["export", "m.few", "--format", "sympy"]
    assert list(map(sympy.sympify, run(*export).stdout.splitlines())) == model.to_sympy()
    assert sympy.sympify(run(*export, "--equation").stdout) == model.equation("sympy")
