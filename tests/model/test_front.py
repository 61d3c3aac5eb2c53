import io
import json
import pickle
import zipfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure
from sklearn.feature_selection import RFE, SelectFromModel
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.neighbors import KNeighborsRegressor
from sklearn.tree import DecisionTreeRegressor

from few_deap import FEWRegressor, eaFEW, gp, load, make_toolbox, to_estimator, tools
from few_deap.cli import main
from few_deap.estimators.auto import candidates, contest
from few_deap.learners import front as front_fits
from few_deap.linear.estimators import LinearRegressor
from few_deap.report import plot_front
from few_deap.report.model_report import model_report

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 3, (200, 5)), columns=list("abcde"))
Y = (3 * X.a * X.b + 2 * X.c + X.d + X.e / 2 + RNG.normal(0, 0.05, 200)).rename("size")
FRONT = [["a * b", "c", "d", "e"][:n] for n in (1, 2, 3, 4)]
QUICK = {"generations": 1, "population_size": 8, "random_state": 0}
VERSION_1 = Path(__file__).parents[1] / "estimators" / "version_1"


@pytest.fixture(scope="module")
def best(best_of):
    return best_of(X, Y, FRONT[2], FRONT)


@pytest.fixture(scope="module")
def model(best):
    return to_estimator(best)


def least_squares(*columns):
    design = np.column_stack(columns)
    return LinearRegression().fit(design, Y).predict(design)


def test_the_front_lists_each_size_and_marks_the_result(best, model):
    front = model.front_
    assert list(front) == ["terms", "nodes", "score", "formulas", "chosen"]
    assert (front.terms.tolist(), front.nodes.tolist()) == ([1, 2, 3, 4], [3, 4, 5, 6])
    assert front.formulas.tolist() == FRONT
    assert front.chosen.tolist() == [False, False, True, False]
    assert front.score.is_monotonic_increasing
    assert front.score[2] == model.best_score_
    pd.testing.assert_frame_equal(best.front, front)


def test_a_toolbox_result_predicts_the_same_and_holds_no_rows(best, model):
    np.testing.assert_array_equal(model.predict(X * 3), best.predict(X * 3))
    assert model.baseline_score_ == make_toolbox(X, Y, random_state=0).baseline().score
    assert model.target_name_ == "size"
    pickled = pickle.dumps(model)
    assert sum(value.tobytes() in pickled for value in X.to_numpy().ravel()) == 0
    assert not any(value.tobytes() in pickled for value in Y.to_numpy())


def test_a_run_on_arrays_with_a_scorer_becomes_an_estimator(tmp_path):
    rows, scoring = X.to_numpy(), "neg_mean_absolute_error"
    toolbox = make_toolbox(rows, Y, Ridge(), search="paper", scoring=scoring, random_state=0)
    best = tools.BestEnsemble()
    with pytest.raises(ValueError, match="is empty"):
        to_estimator(best)
    eaFEW(toolbox.population(n=8), toolbox, 1, best=best)
    to_estimator(best).save(tmp_path / "run.few")
    model = load(tmp_path / "run.few")
    np.testing.assert_array_equal(model.predict(rows), best.predict(rows))
    assert f"{scoring}: {toolbox.baseline().score:.4f} on the raw" in model.summary()


def test_at_gives_the_fit_of_that_size_and_leaves_the_model(model):
    small = model.at(terms=2)
    assert small.get_feature_names_out().tolist() == FRONT[1]
    np.testing.assert_allclose(small.predict(X), least_squares(X.a * X.b, X.c), rtol=0.01)
    np.testing.assert_allclose(
        small.transform(X) @ small.coef_ + small.intercept_, small.predict(X)
    )
    assert small.best_score_ == model.front_.score[1]
    assert small.front_.chosen.tolist() == [False, True, False, False]
    assert len(small.at(terms=99).features_) == 4
    np.testing.assert_array_equal(small.at(terms=3).predict(X), model.predict(X))
    assert len(model.features_) == 3
    with pytest.raises(ValueError, match="terms must be a whole number of 1 or more"):
        model.at(terms=0)


def test_another_learner_is_a_row_of_its_own(best_of, tmp_path):
    tree = DecisionTreeRegressor(max_depth=3)
    to_estimator(best_of(X, Y, FRONT[1], FRONT, tree)).save(tmp_path / "tree.few")
    model = load(tmp_path / "tree.few")
    assert model.front_.terms.tolist() == [1, 2, 2, 3, 4]
    assert model.front_.chosen.sum() == 1
    linear = model.at(terms=2)
    assert (linear.estimator, linear.front_.terms.tolist()) == (None, [1, 2, 3, 4])
    np.testing.assert_allclose(linear.predict(X), least_squares(X.a * X.b, X.c), rtol=0.01)


def test_a_long_table_fits_the_other_models_on_a_sample(best, model, monkeypatch):
    sizes, fit = [], front_fits.fit_pipeline
    monkeypatch.setattr(front_fits, "FRONT_ROWS", 50)
    monkeypatch.setattr(front_fits, "fit_pipeline", lambda *a: sizes.append(len(a[1])) or fit(*a))
    sampled = to_estimator(best)
    assert sizes == [50, 50, 50]
    np.testing.assert_array_equal(sampled.predict(X), model.predict(X))
    assert sampled.at(terms=4).score(X, Y) > 0.999


def test_a_file_holds_the_front(model, tmp_path):
    model.save(path := tmp_path / "model.few")
    loaded = load(path)
    pd.testing.assert_frame_equal(loaded.front_, model.front_, check_exact=True)
    for terms in (1, 2, 3, 4):
        np.testing.assert_array_equal(loaded.at(terms).predict(X), model.at(terms).predict(X))
        assert loaded.at(terms).summary() == model.at(terms).summary()


def test_an_operator_of_another_model_is_needed_only_for_that_model(best_of, tmp_path):
    operators = ["mul", gp.Operator("hypot", np.hypot, (float, float), float)]
    best = best_of(X, Y, FRONT[1], [["hypot(a, b)"], FRONT[1]], operators=operators)
    to_estimator(best).save(path := tmp_path / "model.few")
    np.testing.assert_array_equal(load(path).predict(X), best.predict(X))
    with pytest.raises(ValueError, match=r"'hypot' was not loaded.*operators="):
        load(path).at(terms=1).predict(X)


@pytest.mark.parametrize("name", ["default_regressor", "default_classifier", "svc", "auto"])
def test_a_version_1_file_has_a_front_of_one_and_saves_as_version_3(name, tmp_path):
    old = load(VERSION_1 / f"{name}.few")
    old.save(path := tmp_path / "new.few")
    with zipfile.ZipFile(path) as file:
        assert json.loads(file.read("model.json"))["version"] == 3
    for model in (old, load(path)):
        ((terms, _, score, formulas, chosen),) = model.front_.itertuples(index=False)
        assert (score, formulas, chosen) == (old.best_score_, old.features_.formula.tolist(), True)
        assert model.at(terms=terms).summary() == old.summary()
        with pytest.raises(ValueError, match=f"smallest model on the front has {terms}"):
            model.at(terms=terms - 1)


def test_a_version_1_file_of_auto_predicts_what_it_did():
    model = load(VERSION_1 / "auto.few")
    expected = json.loads((VERSION_1 / "auto.json").read_text(encoding="utf-8"))
    assert model.estimator == "auto"
    assert "for SVC" in model.summary()
    np.testing.assert_allclose(model.predict_proba(expected["rows"]), expected["predict_proba"])


@pytest.mark.parametrize("search", ["guided", "paper"])
@pytest.mark.parametrize("learner", [None, Ridge(), KNeighborsRegressor(), "auto"], ids=repr)
def test_max_terms_binds_even_where_the_raw_columns_are_best(search, learner, monkeypatch):
    monkeypatch.setattr(contest, "FAMILIES", candidates.FAMILIES[:1])
    y = X @ [1, 1, 1, 4, 5]
    options = {"search": search, "max_terms": 2, "max_engineered": 0, "operators": ["*"]}
    model = FEWRegressor(learner, **options, **QUICK).fit(X, y)
    assert set(model.features_.formula) == {"d", "e"}
    assert model.front_.terms[model.front_.chosen].tolist() == [2]
    if learner is None:
        assert model.baseline_score_ == pytest.approx(1, abs=1e-3)
        assert model.best_score_ < 0.96


@pytest.mark.parametrize("search", ["guided", "paper"])
def test_the_baseline_alone_obeys_max_terms(search):
    best = tools.BestEnsemble()
    best.update(make_toolbox(X, Y, search=search, max_terms=2, random_state=0).baseline())
    assert set(best.formulas) == {"a", "b"}
    with pytest.raises(ValueError, match="max_terms must be None or a whole number of 1"):
        make_toolbox(X, Y, search=search, max_terms=0)


def test_auto_keeps_the_front_of_the_search(best_of, monkeypatch):
    monkeypatch.setattr(contest, "FAMILIES", candidates.FAMILIES[:1])
    found = best_of(X, np.sin(3 * X.a), ["a", "b"], [["a"], ["a", "b"]]).ensemble
    raw = tools.EnsembleEvaluator(found.task, LinearRegressor()).baseline()
    race = contest.Contest(raw, replace(found), scoring=None, max_terms=None, n_jobs=None)
    race.run(np.inf, verbose=False)
    best = tools.BestEnsemble()
    best.update(race.result()[0])
    assert best.front.chosen.tolist() == [False, False, True]
    assert best.front.score[2] > 0.9 > best.front.score[1]


def test_the_summary_the_plot_and_the_report_show_score_against_size(model):
    rows = {line.split()[0]: line.split()[1:] for line in model.summary().splitlines() if line}
    assert rows["terms"] == ["1", "2", "*3", "4"]
    assert rows["score"] == [f"{score:.4f}" for score in model.front_.score]
    curve, star, raw = plot_front(model, ax=Figure().subplots()).lines
    np.testing.assert_array_equal(curve.get_xydata(), model.front_[["terms", "score"]])
    assert star.get_xydata().tolist() == [[3, model.best_score_]]
    assert raw.get_ydata()[0] == model.baseline_score_
    page = model_report(model)
    assert all(text in page for text in ("Score by size", "(chosen) 3", "adds e", model.equation()))


def test_the_command_takes_terms(model, tmp_path, monkeypatch):
    def run(line, status=0):
        result = CliRunner().invoke(main, line.split(), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.stderr if status else result.stdout

    monkeypatch.chdir(tmp_path)
    model.save("m.few")
    X[["a", "b"]].to_csv("two.csv", index=False)
    X.assign(size=Y).to_csv("all.csv", index=False)
    one = model.at(terms=1)
    predicted = pd.read_csv(io.StringIO(run("predict m.few two.csv --terms 1")))
    np.testing.assert_allclose(predicted["prediction"], one.predict(X))
    assert run("transform m.few all.csv --terms 2").splitlines()[0] == "a * b,c"
    assert run("export m.few --format text --terms 2") == "a * b\nc\n"
    assert run("export m.few --equation --terms 1") == one.equation() + "\n"
    assert run("export m.few --equation --format latex") == model.equation("latex") + "\n"
    assert "--equation is text" in run("export m.few --equation --format python", 1)
    shown = run("show m.few --terms 1")
    assert one.summary() in shown
    assert one.equation() in shown
    run(
        "fit all.csv -t size --search paper --generations 0 --max-terms 2 -o small.few -q "
        "--test-size 0.25"
    )
    assert len(load("small.few").features_) == 2
    assert "Error: --terms is 1, but the smallest" in run("show small.few --terms 1", 1)


def test_a_columns_importance_is_its_share_of_the_features(model):
    product, c, d = model.features_.importance
    np.testing.assert_allclose(model.column_importances_, [product / 2, product / 2, c, d, 0])


@pytest.mark.parametrize("selector", [SelectFromModel, RFE])
def test_scikit_learns_selectors_read_the_column_importances(selector):
    model = FEWRegressor(
        initial_features=["x2 * x4"], operators=["*"], **QUICK | {"generations": 0}
    )
    selecting = selector(model, importance_getter="column_importances_")
    if selector is RFE:
        selecting.set_params(n_features_to_select=2, step=3, estimator__initial_features=None)
    assert selecting.fit(X.to_numpy(), X.c * X.e).get_support(indices=True).tolist() == [2, 4]
