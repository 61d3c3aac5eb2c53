import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config

from few_deap import FEWClassifier, FEWRegressor, gp, stability
from few_deap.estimators.assessment.terms import Term, _take_apart, count_terms
from few_deap.gp.trees import from_tree

QUICK = {"generations": 0, "population_size": 4, "random_state": 0}


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(1, 5, (120, 3)), columns=list("abc"), index=range(500, 620))
    return X, X["a"] * X["b"] + rng.normal(0, 0.1, 120)


@pytest.mark.parametrize("backend", ["threading", pytest.param("loky", marks=pytest.mark.slow)])
def test_a_planted_formula_always_comes_back_with_any_n_jobs(rows, backend, capsys):
    model = FEWRegressor(initial_features=["a * b"], operators=["*"], **QUICK)
    table = stability(model, *rows, n_repeats=3)
    assert table.iloc[0].tolist() == ["a * b", 1.0, ()]
    assert "3/3" in capsys.readouterr().err
    # The published search keeps what it draws, so each half's rows and seed show in the table.
    model = FEWRegressor(search="paper", **QUICK | {"population_size": 20})
    table = stability(model, *rows, n_repeats=3, verbose=False)
    assert table["frequency"].min() < 1
    with parallel_config(backend):
        again = stability(model, *rows, n_repeats=3, n_jobs=2, verbose=False)
    pd.testing.assert_frame_equal(again, table)
    assert not capsys.readouterr().err
    assert not hasattr(model, "model_")


def test_a_term_that_one_group_needs_is_as_frequent_as_the_halves_with_that_group(monkeypatch):
    rng, groups = np.random.default_rng(0), np.arange(120) // 30
    X = pd.DataFrame({"a": rng.normal(size=120), "b": rng.normal(size=120) * (groups == 0)})
    y = X["a"] + X["b"] + rng.normal(0, 0.1, 120)
    model = FEWRegressor(max_engineered=0, operators=["*"], **QUICK).fit(X, y)
    halves, fit = [], FEWRegressor.fit

    def recording(self, X, y, weights, groups):
        halves.append(set(groups))
        return fit(self, X, y)  # Folds of whole groups could not confirm what only one shows.

    monkeypatch.setattr(FEWRegressor, "fit", recording)
    table = stability(model, X, y, n_repeats=9, groups=groups, verbose=False)
    share = np.mean([0 in half for half in halves])
    assert [len(half) for half in halves] == [2] * 9
    assert 0 < share < 1
    assert table.to_numpy().tolist() == [["a", 1, ()], ["b", share, ()]]


def test_a_formula_that_no_half_chose_has_a_row_only_if_the_model_is_fitted(rows):
    X, y = rows
    model = FEWRegressor(max_terms=1, max_engineered=0, operators=["*"], **QUICK)
    options = {"n_repeats": 2, "verbose": False}
    assert stability(model, X, y + 9 * X["a"], **options).to_numpy().tolist() == [["a", 1, ()]]
    table = stability(model.fit(X, X["c"]), X, y + 9 * X["a"], **options)
    assert table.to_numpy().tolist() == [["a", 1, ()], ["c", 0, ()]]


def test_formulas_that_differ_in_constants_or_order_count_as_one():
    pset = gp.make_pset(["a", "b"])

    def terms(*texts):
        formulas = [from_tree(gp.parse(text, pset), pset) for text in texts]
        return [Term(str(x), *_take_apart(x, ())) for x in formulas]

    found = [
        terms("(a + 1) * (b + 10)", "a / b"),
        terms("(b + 30) * (a + 2)", "(b + 20) * (3 + a)"),
        terms("b / a"),
        terms("a / b", "(a + 2) * (b + 15)"),
    ]
    table = count_terms(found, terms("(b + 12) * (a + 2)", "sin(2 * a)"))
    assert table.to_numpy().tolist() == [
        ["(b + 12) * (a + 2)", 0.75, ((10, 30), (1, 3))],
        ["a / b", 0.5, ()],
        ["b / a", 0.25, ()],
        ["sin(2 * a)", 0.0, ()],
    ]


def test_halves_keep_groups_whole_and_classes_in_proportion(rows, monkeypatch):
    seen, fit = [], FEWClassifier.fit

    def recording(self, X, y, weights, groups):
        seen.append((y, weights, groups))
        return fit(self, X, y, weights, groups)

    monkeypatch.setattr(FEWClassifier, "fit", recording)
    model, y = FEWClassifier(search="paper", **QUICK), np.arange(120) % 4 == 0
    stability(model, rows[0], y, n_repeats=2, sample_weight=np.arange(1, 121), verbose=False)
    assert [(len(y), y.sum()) for y, _, _ in seen] == [(60, 15)] * 2
    assert all((y == (weights % 4 == 1)).all() for y, weights, _ in seen)
    assert set(seen[0][1]) != set(seen[1][1])
    stability(model, rows[0], y, n_repeats=1, groups=np.arange(120) // 6, verbose=False)
    assert np.unique(seen[2][2], return_counts=True)[1].tolist() == [6] * 10


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (object(), {}, "needs a FEW estimator"),
        (FEWRegressor(cv=[([0], [1])]), {}, "cv lists rows"),
        (FEWRegressor(), {"n_repeats": 0}, "n_repeats must be"),
    ],
)
def test_bad_arguments_are_refused(rows, model, options, message):
    with pytest.raises(ValueError, match=message):
        stability(model, *rows, **options)
