import gzip
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score, r2_score, roc_auc_score
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from few_deap import FEWRegressor, load
from few_deap.cli import commands, results
from few_deap.estimators.base import BaseFEW
from few_deap.estimators.fitting import Run
from few_deap.estimators.stopping import Monitor

pytestmark = pytest.mark.usefixtures("shop_file", "few_resamples")
QUICK = "--search paper --generations 0 --population-size 4 --test-size 0.25"
FIT = f"fit shop.csv --target total {QUICK}"


@pytest.fixture
def fits(monkeypatch):
    """Record what reaches each fit."""
    calls, fit = [], BaseFEW.fit

    def spy(self, X, y, sample_weight=None, groups=None):
        calls.append({"X": X, "y": y, "weights": sample_weight, "groups": groups})
        return fit(self, X, y, sample_weight, groups)

    monkeypatch.setattr(BaseFEW, "fit", spy)
    return calls


def scores(result, name):
    return [float(x) for x in re.search(rf"^{name} +(\S+) +(\S+)$", result.stdout, re.M).groups()]


def test_results_go_to_stdout_and_progress_to_stderr(run):
    line = "fit shop.csv -t total -o m.few --report r.html --generations 1 --population-size 8"
    result = run(f"{line} --test-size 0.25", "--initial-feature", "price * count")
    assert result.stdout.startswith("Task: regression, since 'total' has")
    assert load("m.few").summary() in result.stdout
    raw, engineered = scores(result, "R²")
    assert raw < 0.95 < 0.999 < engineered
    for progress in ["gen", "Learning from 90 rows", "leading zeros", "Saved the model to m.few"]:
        assert progress in result.stderr
    assert "%|" not in result.stdout
    report = Path("r.html").read_text(encoding="utf-8")
    assert f"<td>{raw:.4f}</td><td>{engineered:.4f}</td>" in report
    assert "leading zeros" in report


def test_quiet_keeps_only_notes_and_warnings(run, shop):
    shop.assign(name=[f"n{i}" for i in range(120)]).to_csv("shop.csv", index=False)
    lines = run(f"{FIT} -q").stderr.splitlines()
    assert [line.split(":")[0] for line in lines] == ["Note", "Note", "Warning"]
    assert "not saved without -o" in lines[1]
    assert lines[2] == "Warning: Columns set aside: 'name' (ID-like text)."


def test_both_scores_are_those_of_one_learner_on_rows_that_it_never_saw(run, shop, fits):
    result = run(f"{FIT} --estimator knn -o m.few --initial-feature price*count")
    X, y = shop.drop(columns="total"), shop["total"]
    trained = shop.index.isin(fits[0]["X"].index - 2)
    assert (len(fits), trained.sum()) == (1, 90)
    raw = pd.get_dummies(X).astype(float)
    peer = make_pipeline(StandardScaler(), KNeighborsRegressor()).fit(raw[trained], y[trained])
    expected = [
        peer.score(raw[~trained], y[~trained]),
        load("m.few").score(X[~trained], y[~trained]),
    ]
    assert scores(result, "R²") == pytest.approx(expected, abs=5e-5)


def test_groups_stay_on_one_side_and_weights_reach_the_fit_and_the_test(run, shop, fits):
    table = shop.assign(till=np.arange(120) % 12, w=1 + np.arange(120) % 5, junk=1, more=2)
    table.to_csv("shop.csv", index=False)
    result = run(f"{FIT} --group Till --weight w --ignore junk,more -o m.few")
    (call,) = fits
    trained = table.index.isin(call["X"].index - 2)
    train, test = table[trained], table[~trained]
    assert list(call["X"]) == ["price", "count", "shop"]
    assert set(train["till"]).isdisjoint(test["till"])
    assert test["till"].nunique() == 3
    assert call["weights"].tolist() == train["w"].tolist()
    assert pd.crosstab(call["groups"], train["till"].to_numpy()).gt(0).sum().tolist() == [1] * 9
    predicted = load("m.few").predict(test[list(call["X"])])
    expected = r2_score(test["total"], predicted, sample_weight=test["w"])
    assert scores(result, "R²")[1] == pytest.approx(expected, abs=5e-5)


def test_the_test_is_stratified_and_a_lone_class_trains(run, shop, fits):
    table = shop.assign(total=["a"] * 99 + ["b"] * 20 + ["c"])
    table.loc[99:, "price"] += 10  # So that the classes can be told apart, though not always.
    table.to_csv("shop.csv", index=False)
    result = run(f"{FIT} --scoring f1_macro -o m.few")
    assert fits[0]["y"].value_counts().to_dict() == {"a": 74, "b": 15, "c": 1}
    assert "no row of class 'c'" in result.stderr
    test = table[~table.index.isin(fits[0]["X"].index - 2)]
    model, X, y = load("m.few"), test.drop(columns="total"), test["total"]
    predicted, chances = model.predict(X), model.predict_proba(X)
    expected = {
        "f1_macro": f1_score(y, predicted, average="macro"),
        "accuracy": np.mean(predicted == y),
        "balanced accuracy": (predicted == y).groupby(y).mean().mean(),
        "ROC AUC": np.mean(
            [roc_auc_score(y == one, chances[:, at]) for at, one in enumerate("ab")]
        ),
    }
    assert {name: scores(result, name)[1] for name in expected} == pytest.approx(expected, abs=5e-5)


def test_without_a_test_every_row_trains(run, fits):
    assert "Test on" not in run(f"{FIT} --test-size 0").stdout
    assert len(fits[0]["X"]) == 120


def test_a_run_repeats_unless_the_seed_differs(run):
    first, second, other = (run(f"{FIT} {seed}").stdout for seed in ["", "--seed 0", "--seed 1"])
    assert first == second != other


def test_options_mirror_the_estimator(run):
    names = {option.name for option in commands.fit.params}
    assert set(FEWRegressor().get_params()) - names == {"verbose", "configure"}
    run(
        "fit shop.csv -t total -o m.few --search paper --population-size 1.5x --generations 1 "
        "--test-size 0.25 "
        "--max-depth 2 --output-type mixed --operators add,mul --operators > --fitness correlation "
        "--survival tournament --crossover-rate 0 --max-engineered 0 --initial-feature price*count "
        "--scoring neg_mean_absolute_error --cv 2 --patience 3 --max-time 60 --no-clip --jobs 1 "
        "--seed 7"
    )
    expected = FEWRegressor(
        search="paper",
        population_size=1.5,
        generations=1,
        max_depth=2,
        output_type="mixed",
        operators=["add", "mul", ">"],
        fitness="correlation",
        survival="tournament",
        crossover_rate=0,
        max_engineered=0,
        initial_features=["price*count"],
        scoring="neg_mean_absolute_error",
        cv=2,
        patience=3,
        max_time=60,
        clip=False,
        n_jobs=1,
        random_state=7,
    )
    assert load("m.few").get_params() == expected.get_params()


@pytest.mark.parametrize("learner", ["tree", "svm", "boosting"])
def test_a_named_learner_learns_and_reopens(run, learner):
    assert scores(run(f"{FIT} --estimator {learner} -o m.few"), "R²")[1] > 0.6
    assert len(run("predict m.few shop.csv").stdout.splitlines()) == 121


def test_a_warm_start_continues_on_the_same_training_rows(run, refused, fits):
    run(f"{FIT} --generations 1 --seed 3 -o m.few")
    run("fit shop.csv -t total --warm-start m.few --generations 2 --test-size .25 -o m.few")
    assert load("m.few").logbook_.select("gen") == [0, 1, 2, 3]
    pd.testing.assert_frame_equal(fits[0]["X"], fits[1]["X"])
    assert "Drop --seed" in refused("fit shop.csv -t total --warm-start m.few --seed 4")
    assert "is an input" in refused("fit shop.csv -t price --warm-start m.few")


def test_ctrl_c_saves_the_best_model_so_far(run, monkeypatch):
    watch = Monitor.__call__

    def interrupt(self, gen, *arguments):
        watch(self, gen, *arguments)
        if gen == 1:
            raise KeyboardInterrupt

    monkeypatch.setattr(Monitor, "__call__", interrupt)
    result = run(f"{FIT} --generations 50 -o m.few", status=130)
    assert "best model so far" in result.stderr
    assert load("m.few").logbook_.select("gen") == [0, 1]
    assert "Test on 30 rows" in result.stdout


def test_ctrl_c_before_any_model_keeps_the_old_file(run, monkeypatch):
    def interrupt(self):
        raise KeyboardInterrupt

    monkeypatch.setattr(Run, "search", interrupt)
    Path("m.few").write_text("old")
    assert run(f"{FIT} -o m.few", status=130).stderr.endswith("Interrupted.\n")
    assert Path("m.few").read_text() == "old"


def test_the_model_is_saved_before_a_report_can_fail(run, monkeypatch):
    def full(path, _):
        raise OSError(28, "No space left on device", str(path))

    monkeypatch.setattr(results, "write", full)
    monkeypatch.setattr(results, "model_report", lambda *_, **__: "")
    result = run(f"{FIT} -o m.few --report r.html", status=1)
    assert result.stderr.endswith("Error: r.html: No space left on device\n")
    assert load("m.few").target_name_ == "total"


def test_every_format_gives_the_result_of_the_clean_file(run, shop):
    expected = run(FIT).stdout
    european = "sep=;\r\nSales\r\n\r\n" + shop.to_csv(sep=";", decimal=",", index=False)
    Path("a.csv").write_bytes(european.encode("utf-16"))
    Path("b.tsv.gz").write_bytes(gzip.compress(shop.to_csv(sep="\t", index=False).encode()))
    shop.to_parquet("c.parquet")
    shop.to_excel("d.xlsx", index=False)
    for name in ["a.csv", "b.tsv.gz", "c.parquet", "d.xlsx"]:
        assert run(FIT.replace("shop.csv", name)).stdout == expected


@pytest.mark.parametrize(
    ("options", "status", "message"),
    [
        ("-t totl", 1, "no column 'totl'. Did you mean 'total'?"),
        ("--ignore total", 1, "is the target"),
        ("--ignore price,count,shop", 1, "no column is left"),
        ("--group nope", 1, "no column 'nope'"),
        ("--weight shop --categorical price --numeric price", 1, "cannot be both"),
        ("--scoring acuracy", 1, "Try accuracy"),
        ("--scoring accuracy", 1, "--scoring accuracy does not suit regression"),
        ("-t shop --scoring roc_auc", 1, "does not suit 3 classes"),
        ("-t shop --estimator svm --scoring neg_log_loss", 1, "needs probabilities"),
        ("--jobs 0", 1, "--jobs cannot be 0"),
        ("--initial-feature price*cnt", 1, "--initial-feature"),
        ("--operators add,frobnicate", 1, "frobnicate"),
        ("--fitness fisher", 1, "--fitness"),
        ("--cv 500", 1, "--cv must be between"),
        ("--estimator knn --weight count", 1, "takes no weights"),
        ("-t shop --no-clip", 1, "for regression"),
        ("--test-size 0.99", 1, "leaves 1 of 120 rows"),
        ("--test-size nan", 2, "--test-size"),
        ("--generations -1", 2, "--generations"),
        ("--population-size lots", 2, "--population-size"),
        ("--separator ab", 2, "one character"),
        ("--decimal x", 2, "'point' or 'comma'"),
        ("--nonsense", 2, "No such option"),
    ],
)
def test_a_mistake_is_one_line_and_keeps_the_old_files(refused, options, status, message):
    for name in ["m.few", "r.html"]:
        Path(name).write_text("old")
    line = f"{FIT} -q --categorical shop -o m.few --report r.html {options}"
    assert message in refused(line, status=status)
    assert [path.read_text() for path in Path().iterdir() if path.stem != "shop"] == ["old"] * 2


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("-o nowhere/m.few", "the folder nowhere does not exist"),
        ("-o m.few --report shop.csv/r.html", "--report shop.csv/r.html cannot be written"),
        ("-o ./shop.csv", "would overwrite an input"),
        ("--report link.csv", "would overwrite an input"),
        ("-o same --report same", "would overwrite the file of --output"),
        ("--output=", "Is a directory"),
        ("-o -", "needs a file's name"),
    ],
)
def test_an_unusable_output_is_noticed_before_the_fit(refused, fits, options, message):
    Path("link.csv").symlink_to("shop.csv")
    assert message in refused(f"{FIT} {options}")
    assert not fits


def test_every_option_finds_a_column_whatever_its_case(run, tmp_path):
    rows = [f"{at % 7},{at % 5},{'pq'[at % 2]},{3 * (at % 7) + at % 5 + 0.5}" for at in range(30)]
    (path := tmp_path / "t.csv").write_text("\n".join(["DOSE,Body Mass,SITE,Y", *rows]))
    line = f"fit {path} --target y --task regression --test-size 0 -o {tmp_path / 'm.few'}"
    run(f"{line} --generations 0 --adjust-for body_mass --monotonic dose=1 --unit dose=kg")
    model = load(tmp_path / "m.few")
    assert (model.adjust_for, model.monotonic_cst) == (["Body Mass"], {"DOSE": 1})
    assert model.units == {"DOSE": "kg"}
    run(f"{line} --by site --form {{a}}*DOSE")
    assert load(tmp_path / "m.few").by == "SITE"
