import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from sklearn.linear_model import LinearRegression
from sklearn.metrics import roc_auc_score

from few_deap import FEWClassifier, FEWRegressor, load
from few_deap.cli import main
from few_deap.cli.dataset import Dataset
from few_deap.cli.holdout import split_rows

RAW = {"generations": 0, "population_size": 4, "max_engineered": 0, "random_state": 0}
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(400, 3)), columns=["a", "b", "c"])
Y = X.a + X.b + RNG.normal(size=400)


def run(line):
    result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result


def warnings_of(model):
    return [line for line in model.summary().splitlines() if line.startswith("Warning")]


@pytest.fixture
def line():
    days = pd.DataFrame({"day": np.arange(101.0)})
    return FEWRegressor(LinearRegression(), clip=True, **RAW).fit(days, 1 + days.day)


def test_clipping_is_stated_counted_once_and_keeps_the_sign(line, caplog):
    assert "clipped to the range from 0 to 111." in line.summary()
    line.predict(pd.DataFrame({"day": [0, 100]}))
    assert caplog.messages == []
    for _ in range(2):
        predicted = line.predict(pd.DataFrame({"day": [-5, 50, 200]}))
    np.testing.assert_allclose(predicted, [0, 51, 111])
    (message,) = caplog.messages
    assert "in 2 of 3 rows" in message
    assert "clipped" not in line.set_params(clip=False).summary()


def test_the_command_counts_clipped_rows_on_stderr(line, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    line.save("line.few")
    pd.DataFrame({"day": [50, 200]}).to_csv("new.csv", index=False)
    (note,) = run("predict line.few new.csv").stderr.splitlines()
    assert note.startswith("Note: Clipped the prediction in 1 of 2 rows")


def test_unseen_levels_are_counted_once_and_rare_ones_are_not_unseen(caplog, tmp_path):
    shops = pd.DataFrame({"shop": ["big"] * 100 + [f"s{i}" for i in range(50)] * 2})
    y = 5 * (shops.shop == "big") + np.random.default_rng(1).normal(size=200)
    FEWRegressor(**RAW).fit(shops, y).save(tmp_path / "shops.few")
    model = load(tmp_path / "shops.few")
    model.predict(shops)
    assert caplog.messages == []
    for _ in range(2):
        model.predict(pd.DataFrame({"shop": ["s49", "new", None, "new", "other"]}))
    assert caplog.messages == [
        "Column 'shop' has a value that the fit never saw in 3 rows, first 'new' in row 1.",
        "Column 'shop' has a missing value, which the fit never saw there and counts as no level, "
        "in 1 row, first in row 2.",
    ]


def test_a_rare_class_leads_with_the_area_under_the_roc_curve():
    rare, split = Y.quantile(0.95) < Y, [(np.arange(200), np.arange(200, 400))]
    model = FEWClassifier(cv=split, **RAW).fit(X[["a"]], rare)
    first, second = model.summary().splitlines()[1:3]
    area = roc_auc_score(rare[200:], X.a[200:])
    assert first.startswith(f"Validation ROC AUC: {area:.4f} on the raw columns, {area:.4f} on")
    assert second.startswith(f"Validation accuracy: {model.baseline_score_:.4f}")
    assert "ROC AUC" not in FEWClassifier(**RAW).fit(X, Y > 0).summary()


@pytest.mark.parametrize(
    ("y", "leak"),
    [
        (Y, np.exp(Y)),
        (Y > 0, Y),
        (Y.quantile(0.95) < Y, Y.where(Y.quantile(0.95) < Y)),
        (pd.qcut(Y, 4, labels=False), pd.qcut(Y, 4, labels=list("wxyz")).astype(str)),
    ],
    ids=["monotone", "threshold", "missing", "category"],
)
def test_a_column_that_gives_the_target_away_is_named(y, leak):
    kind, order = FEWRegressor if y is Y else FEWClassifier, np.argsort(Y.to_numpy())
    table, y = X.assign(flag=X.c > 0, after=leak).iloc[order], y.iloc[order]
    (warning,) = warnings_of(kind(**RAW).fit(table, y))
    assert "Column 'after' alone" in warning
    assert warnings_of(kind(**RAW).fit(table.drop(columns="after"), y)) == []


def test_a_wild_outlier_is_named_and_a_long_tail_is_not(tmp_path):
    FEWRegressor(**RAW).fit(X, Y.mask(Y.index == 7, -9999)).save(tmp_path / "wild.few")
    (warning,) = warnings_of(load(tmp_path / "wild.few"))
    assert "an extreme outlier, -9999," in warning
    assert warnings_of(FEWRegressor(**RAW).fit(X, np.exp(Y / 2))) == []


@pytest.mark.parametrize("groups", [None, np.arange(450) // 9], ids=["rows", "groups"])
def test_no_test_row_has_a_copy_among_the_training_rows(groups):
    rows = np.r_[0:400, 0:50]
    table = X.iloc[rows].assign(id=[f"row {i}" for i in range(450)])
    train, test = split_rows(Dataset(table, Y[rows], None, groups, False, "", []), 0.25, 0)
    assert 80 < len(test) < 140
    assert not set(rows[train]) & set(rows[test])


def test_the_command_counts_copies_and_does_not_learn_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pd.concat([X.assign(y=np.arange(400) % 2)] * 3).to_csv("thrice.csv", index=False)
    shown = run("fit thrice.csv --test-size .25 -t y --estimator knn --generations 0 -q").stdout
    assert "600 training rows repeat an earlier row" in shown
    assert max(map(float, re.search(r"\naccuracy +(\S+) +(\S+)", shown).groups())) < 0.65


def test_the_command_warns_of_a_test_that_lacks_a_class(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X[:41].assign(y=["a", "b"] * 20 + ["lone"]).to_csv("lone.csv", index=False)
    told = run("fit lone.csv --test-size .25 -t y --generations 0 -q").stderr
    assert "Warning: the test has no row of class 'lone'." in told
