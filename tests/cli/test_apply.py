import csv
import io
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge

from few_deap import FEWRegressor
from few_deap.cli.output import inert

pytestmark = pytest.mark.usefixtures("saved")


class OwnLearner(Ridge):
    pass


def new(text):
    Path("new.csv").write_text(text, encoding="utf-8", newline="")


def rows(result):
    return list(csv.reader(io.StringIO(result.stdout_bytes.decode(), newline="")))


def predictions(result):
    return [float(row[-1]) for row in rows(result)[1:]]


def raw_model(X, y, **options):
    options |= {"search": "paper", "generations": 0, "max_engineered": 0, "population_size": 4}
    FEWRegressor(random_state=0, **options).fit(X, y).save("m.few")


def test_columns_are_found_by_name_and_rows_keep_their_order(run, shop, regressor):
    table = shop[["shop", "count", "price"]].rename(columns={"price": " PRICE "})
    table.assign(junk=[*range(119), "oops"]).to_csv("new.csv", index=False)
    result = run("predict total.few new.csv")
    assert rows(result)[0] == ["prediction"]
    expected = regressor.predict(shop.drop(columns="total").assign(spare=1))
    assert predictions(result) == expected.tolist()
    assert result.stderr == ""


@pytest.mark.parametrize(("code", "total"), [("007", 150), ("120", 100), ("120.0", 100)])
def test_a_file_of_one_row_is_read_as_the_fit_was(run, code, total):
    new(f"price,count,shop\n10,10,{code}\n")
    result = run("predict total.few new.csv")
    assert predictions(result) == pytest.approx([total], abs=0.5)
    assert "Column" not in result.stderr


def test_categories_survive_what_writing_a_file_does_to_them(run):
    X = pd.DataFrame({"k": pd.Categorical([1, 2, 3] * 10), "b": ["True", "False"] * 15})
    raw_model(X, 10 * (X["k"] == 2) + 100 * (X["b"] == "True"))
    new("k,b\n2.0,TRUE\n1.0,FALSE\n")
    assert predictions(run("predict m.few new.csv")) == pytest.approx([110, 0], abs=0.5)


@pytest.mark.parametrize(
    ("cells", "note"),
    [
        (["1,2,7", "1,2,007"], "'7' in row 2, which counts as a new value: the model knows '007'"),
        (["1,2,007", "1,,999"], "never saw in 1 row, first '999' in row 3"),
        (["1,2,", "1,2,"], "'shop' is empty"),
    ],
)
def test_new_and_missing_values_are_predicted_with_a_note(run, cells, note):
    new("\n".join(["price,count,shop", *cells]))
    result = run("predict total.few new.csv")
    assert np.isfinite(predictions(result)).tolist() == [True, True]
    assert note in result.stderr


def test_dates_and_unnamed_columns(run, refused):
    raw_model(np.arange(40.0)[:, None], np.arange(40.0) * 2)
    new("x0\n10\n")
    assert predictions(run("predict m.few new.csv")) == pytest.approx([20], abs=0.1)
    raw_model(pd.DataFrame({"day": pd.date_range("2024-01-01", periods=60)}), np.arange(60.0))
    new("day\n01/02/2024\n")
    assert "--date-order" in refused("predict m.few new.csv")
    assert predictions(run("predict m.few new.csv --date-order dmy")) == pytest.approx(
        [31], abs=0.5
    )
    new("day\n45323\n")
    assert "format the column as dates" in refused("predict m.few new.csv")


def test_text_stays_text_and_numbers_stay_numbers(run, classifier):
    new('id,@p\n=HYPERLINK("x"),19\n-5,-2.5\n"a,\n""b""",3\n0012,1\n,1\n')
    head, *body = rows(run("predict band.few new.csv --keep id,@p --probabilities"))
    assert head == ["id", "'@p", "prediction", "probability_007", "probability_=1+1"]
    assert [row[:3] for row in body] == [
        ['\'=HYPERLINK("x")', "19", "'=1+1"],
        ["-5", "-2.5", "007"],
        ['a,\n"b"', "3", "007"],
        ["0012", "1", "007"],
        ["", "1", "007"],
    ]
    expected = classifier.predict_proba(pd.DataFrame({"@p": [19, -2.5, 3, 1, 1]}))
    assert [[float(x) for x in row[3:]] for row in body] == expected.tolist()
    assert rows(run("predict band.few new.csv --verbatim"))[1] == ["=1+1"]


@pytest.mark.parametrize("text", ["=A1", "+A1", "-2+3", "@SUM(A1)", " =A1", "\t=A1", "＝A1", "-a"])
def test_a_formula_is_disarmed(text):
    assert inert(text) == f"'{text}"


@pytest.mark.parametrize("text", ["-1", "+1.5e-3", "-1,5", "-5%", "+", "-", "a=b", "007", ""])
def test_what_runs_nothing_is_left_alone(text):
    assert inert(text) == text


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz"])
def test_transform_writes_the_features_under_their_formulas(run, shop, regressor, name):
    shop.to_csv("new.csv", index=False)
    assert run(f"transform total.few new.csv -o {name}").stdout == ""
    written = pd.read_csv(name, sep="\t" if "tsv" in name else ",", dtype=object).map(float)
    assert list(written) == list(regressor.get_feature_names_out())
    expected = regressor.transform(shop.drop(columns="total").assign(spare=1))
    np.testing.assert_array_equal(written, expected)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict band.few new.csv", "there is no column '@p'"),
        ("predict total.few bad.csv", "'ten' in row 2: that is not a number"),
        ("predict new.csv new.csv", "Cannot load 'new.csv'"),
        ("predict cut.few new.csv", "Cannot load 'cut.few'"),
        ("predict total.few new.csv --probabilities", "it is a regression"),
        ("predict total.few new.csv --keep prediction", "already has a column"),
        ("predict total.few new.csv -o new.csv", "would overwrite an input"),
        ("transform total.few new.csv -o total.few", "would overwrite an input"),
        ("transform total.few new.csv -o out.xlsx", "the output is CSV"),
        ("export cut.few", "Cannot load 'cut.few'"),
    ],
)
def test_a_mistake_is_one_line_and_changes_no_file(refused, line, message):
    new("price,count,shop,prediction\n1,2,007,3\n")
    Path("bad.csv").write_text("price,count,shop\nten,2,007\n")
    Path("cut.few").write_bytes(Path("total.few").read_bytes()[:200])
    Path("out.csv").write_text("old")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in refused(line.replace(" ", " -o out.csv ", 1))
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_foreign_learner_needs_trust(run, refused, monkeypatch):
    monkeypatch.setattr(OwnLearner, "__module__", "own_learners")
    Path("own_learners.py").write_text("")
    monkeypatch.syspath_prepend(Path.cwd())
    monkeypatch.setattr("own_learners.OwnLearner", OwnLearner, raising=False)
    raw_model(np.arange(40.0)[:, None], np.arange(40.0), estimator=OwnLearner(alpha=1e-9))
    new("x0\n10\n")
    message = refused("predict m.few new.csv")
    assert "--trust" in message
    assert "own_learners.OwnLearner" in message
    result = run("predict m.few new.csv --trust own_learners.OwnLearner")
    assert predictions(result) == pytest.approx([10])


def test_show_names_the_columns_that_are_needed(run, regressor):
    result = run("show total.few --report r.html")
    assert regressor.summary() in result.stdout
    needed = "Target: total\nColumns needed: price (number), count (number), shop (category)\n"
    assert result.stdout.endswith(needed)
    assert "price * count" in Path("r.html").read_text(encoding="utf-8")
    assert "Classes: '007', '=1+1'" in run("show band.few").stdout


def test_export_writes_each_format(run, shop, regressor):
    run("export total.few -o module.py")
    X = shop.drop(columns="total").assign(spare=1)
    np.testing.assert_allclose(runpy.run_path("module.py")["predict"](X), regressor.predict(X))
    assert run("export total.few").stdout == Path("module.py").read_text(encoding="utf-8")
    run("export total.few -o f.tex")
    assert Path("f.tex").read_text(encoding="utf-8").splitlines() == regressor.to_latex()
    assert "price * count" in run("export total.few --format text").stdout.splitlines()
    assert "count*price" in run("export total.few --format sympy").stdout.splitlines()
