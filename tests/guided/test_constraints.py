import itertools
import pickle
import random

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.optimize import lsq_linear
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.linear_model import Lasso
from sklearn.svm import SVR
from sklearn.tree import DecisionTreeRegressor

from few_deap import (
    FEWClassifier,
    FEWRegressor,
    FEWSurvival,
    eaFEW,
    gp,
    load,
    make_toolbox,
    to_estimator,
    tools,
)
from few_deap.cli import main
from few_deap.gp.interpreter import compute
from few_deap.gp.monotony import trend
from few_deap.gp.operators import EVERY_BUILTIN
from few_deap.gp.trees import from_tree
from few_deap.linear.estimators import LinearRegressor

GRADES = ["poor", "fair", "good", "best"]
QUICK = {"generations": 1, "random_state": 0}
PSET = gp.make_pset(
    [gp.Column(name) for name in "xps"], output_type="mixed", operators=list(EVERY_BUILTIN)
)
LOWS, HIGHS = np.array([0.5, 1.0, -2.0]), np.array([3.0, 2.0, 2.0])


@pytest.fixture(scope="module")
def X():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.uniform(1, 3, (300, 4)), columns=list("abcd"))
    table["grade"] = pd.Categorical(rng.choice(GRADES, 300), GRADES, ordered=True)
    table["site"] = rng.choice(["north", "south", "west"], 300)
    return table


@pytest.fixture(scope="module")
def y(X):
    """It rises and then falls with a and with the grade, and c acts through a product."""
    by_grade = np.array([0, 2, 1, 3])[X.grade.cat.codes]
    noise = np.random.default_rng(1).normal(size=len(X))
    return -3 * (X.a - 2.4) ** 2 + 2 * X.b * X.c + by_grade + 0.3 * noise


def front(model):
    return [model, *(model.at(terms=int(terms)) for terms in model.front_["terms"])]


def steps(predict, X, column):
    values = GRADES if column == "grade" else np.linspace(X[column].min(), X[column].max(), 15)
    rows = pd.concat([X] * len(values)).assign(**{column: np.repeat(values, len(X))})
    return np.diff(predict(rows).reshape(len(values), len(X)), axis=0)


def moves(expr):
    return trend(expr, LOWS, HIGHS, {0: frozenset([1])}).moves


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        *((one, {1}) for one in ("x * p", "log(x) + s", "max(x - 1, 0)", "x * s**2", "x > s")),
        *((one, {-1}) for one in ("p / x", "exp(-x * p)", "(x - 4)**2", "NOT (x > 1)", "0.5**x")),
        *((one, {1, -1}) for one in ("x * s", "(x - 1)**2", "1 / (x - 1)", "sin(x)", "x == 1")),
        ("sin(s) * p", set()),
    ],
)
def test_the_trend_of_a_formula(formula, expected):
    assert moves(from_tree(gp.parse(formula, PSET), PSET)) == expected


def test_no_random_formula_moves_against_its_trend():
    rng, draw = np.random.default_rng(0), random.Random(0)
    rows = rng.uniform(LOWS, HIGHS, (300, 3))
    moved = np.column_stack([rng.uniform(rows[:, 0], HIGHS[0]), rows[:, 1:]])
    leaves = [from_tree(gp.parse(one, PSET), PSET) for one in ("x", "x - 1", "p", "s", "s * x")]

    def formula(depth):
        if not depth:
            return draw.choice(leaves)
        operator = draw.choice(list(EVERY_BUILTIN.values()))
        others = [draw.choice([formula(depth - 1), 2.0, -0.5]) for _ in operator.inputs[1:]]
        return formula(depth - 1).apply(operator, *others)

    proven = 0
    for expr in (formula(1 + count % 3) for count in range(900)):
        before, after = (np.asarray(compute(expr, one.T), float) for one in (rows, moved))
        changed = ~np.isclose(before, after, rtol=1e-9)
        assert set(np.where(after > before, 1, -1)[changed]) <= moves(expr), str(expr)
        proven += len(moves(expr)) == 1
    assert proven > 100


def test_signed_coefficients_are_those_of_bounded_least_squares():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(2000, 5)) @ rng.normal(size=(5, 5))
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    y = X @ [1, -2, 3, -1, 2] + 0.1 * rng.normal(size=2000)
    for signs in map(np.array, itertools.product([1, -1], [1], [0, -1], [1, -1], [0])):
        bounds = np.where(signs > 0, 0, -np.inf), np.where(signs < 0, 0, np.inf)
        expected = lsq_linear(X, y - y.mean(), bounds, method="bvls").x
        found = LinearRegressor(monotonic_cst=signs).fit(X, y).coef_
        np.testing.assert_allclose(found, expected, atol=0.03)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_terms": 3},
        {"scoring": "r2"},
        {"loss": "huber"},
        {"estimator": DecisionTreeRegressor(max_depth=5)},
    ],
)
def test_every_model_is_monotone(X, y, options, tmp_path):
    directions = {"a": 1, "grade": 1, "d": -1}
    FEWRegressor(monotonic_cst=directions, **QUICK, **options).fit(X, y).save(tmp_path / "m.few")
    model = load(tmp_path / "m.few")
    assert model.monotonic_cst == directions
    assert model.score(X, y) > 0.7
    for one, (column, sign) in itertools.product(front(model), directions.items()):
        assert (sign * steps(one.predict, X, column)).min() > -1e-9


def test_a_free_model_of_that_table_is_not_monotone(X, y):
    model = FEWRegressor(**QUICK).fit(X, y)
    assert max(steps(model.predict, X, column).min() for column in ("a", "grade")) < -0.05


def test_two_classes_are_monotone_in_the_second(X, y):
    model = FEWClassifier(monotonic_cst={"a": 1, "grade": 1}, **QUICK).fit(X, y > y.median())
    assert model.score(X, y > y.median()) > 0.8
    for one, column in itertools.product(front(model), ("a", "grade")):
        assert steps(one.decision_function, X, column).min() > -1e-9


def test_a_risk_is_monotone(X, y):
    time = np.random.default_rng(0).exponential(np.exp(-(y - y.mean()) / 3))
    events = np.rec.fromarrays([time < 3, time.clip(max=3)], names="event,time")
    model = FEWSurvival(monotonic_cst={"a": 1}, adjust_for=["d"], **QUICK).fit(X, events)
    assert model.score(X, events) > 0.7
    for one in front(model):
        assert steps(one.predict, X, "a").min() > -1e-9
        assert "d" in set(one.features_["formula"])


def test_an_exact_model_is_monotone_too(X):
    model = FEWRegressor(include=["a"], monotonic_cst={"a": 1}, **QUICK)
    model.fit(X, 100 * X.b - 0.01 * X.a)
    assert steps(model.predict, X, "a").min() > -1e-9


def test_a_column_that_only_acts_the_wrong_way_gives_a_constant(X):
    model = FEWRegressor(monotonic_cst=[-1], **QUICK).fit(X[["a"]].to_numpy(), X.a)
    np.testing.assert_allclose(model.predict([[1], [3]]), X.a.mean())


def test_the_model_of_all_columns_is_monotone():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 40))
    y = X.sum(axis=1) + rng.normal(size=150)
    model = FEWRegressor(monotonic_cst={"x0": -1, 1: 1}, generations=0, random_state=0).fit(X, y)
    slopes = model.predict(np.eye(40)) - model.predict(np.zeros((1, 40)))
    assert slopes[0] == pytest.approx(0, abs=1e-12)
    assert slopes[1:].min() > 0.3


@pytest.mark.parametrize(
    "options",
    [{}, {"max_terms": 5}, {"max_terms": 6, "scoring": "r2"}, {"estimator": Lasso(0.3)}],
)
def test_every_model_has_the_required_terms(X, y, options):
    demands = {"include": ["d", "sqrt(a * d)"], "adjust_for": ["c", "site"]}
    model = FEWRegressor(**demands, **QUICK, **options).fit(X, y)
    assert len(model.features_) <= options.get("max_terms", 99)
    for one in front(model):
        features = one.features_
        assert {"d", "sqrt(a * d)", "c"} <= set(features["formula"])
        assert features["formula"].str.startswith("site ==").sum() >= 2
        for inputs in features["inputs"][features["engineered"]]:
            assert {"c", "site"}.isdisjoint(inputs)


def test_a_classifier_keeps_a_useless_column_and_finds_the_rest(X):
    model = FEWClassifier(include=["d"], **QUICK).fit(X, X.a * X.b > 4)
    assert all("d" in formulas for formulas in model.front_["formulas"])
    assert model.score(X, X.a * X.b > 4) > 0.97


def test_an_included_number_stays_one_among_bools(X, y):
    model = FEWRegressor(include=["a / d"], output_type="bool", **QUICK).fit(X, y)
    assert all("a / d" in formulas for formulas in model.front_["formulas"])


def test_a_long_law_is_found_with_one_of_its_columns_included(X):
    y = X.a**2 * X.b * np.exp(-X.c) / X.d
    model = FEWRegressor(include=["d"], clip=False, **QUICK).fit(X, y)
    assert len(model.features_) == 2
    np.testing.assert_allclose(model.predict(X), y, atol=1e-6)


def test_a_law_is_found_beside_a_column_that_is_adjusted_for(X):
    model = FEWRegressor(adjust_for=["d"], **QUICK).fit(X, X.a * X.b / X.c + 2 * X.d)
    assert sorted(model.features_["formula"]) == ["a * b / c", "d"]


@pytest.mark.parametrize(
    ("groups", "allowed"),
    [
        ([["a", "b"]], [{"a", "b"}, {"c", "d"}]),
        ([{0, 1}, {2}], [{"a", "b"}, {"c"}, {"d"}]),
        ("pairwise", list(map(set, itertools.combinations("abcd", 2)))),
        ("no_interactions", list(map(set, "abcd"))),
    ],
)
def test_terms_stay_within_a_group(X, groups, allowed):
    X = X[list("abcd")]
    model = FEWRegressor(interaction_cst=groups, **QUICK).fit(X, X.a * X.b * (X.c + 5) + X.c / X.d)
    for one in front(model):
        assert all(any(set(x) <= group for group in allowed) for x in one.features_["inputs"])
    assert (("a", "b") in set(model.features_["inputs"])) == ({"a", "b"} in allowed)


def test_a_toolbox_takes_constraints(X, y):
    X = X[list("abcd")]
    toolbox = make_toolbox(X, y, include=["d"], monotonic_cst={"a": 1}, random_state=0)
    best = tools.BestEnsemble()
    eaFEW(toolbox.population(n=20), toolbox, 1, best=best)
    assert "d" in best.formulas
    for model in (pickle.loads(pickle.dumps(best)), to_estimator(best)):
        assert steps(model.predict, X, "a").min() > -1e-9


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"include": "a"}, "include must be a list"),
        ({"include": ["a * z"]}, "include: .*z"),
        ({"include": ["a - a"]}, "constant"),
        ({"include": ["a * b"], "adjust_for": ["a"]}, "breaks adjust_for"),
        ({"include": ["a * b"], "max_engineered": 0}, "max_engineered is 0"),
        ({"initial_features": ["sin(a)"], "monotonic_cst": {"a": 1}}, "meet monotonic_cst"),
        ({"adjust_for": ["z"]}, "adjust_for names 'z'"),
        ({"adjust_for": ["site", "a"], "max_terms": 2}, "need 3"),
        ({"monotonic_cst": {"site": 1}}, "'site', a category with no order"),
        ({"monotonic_cst": {"a": 2}}, "1, -1 or 0"),
        ({"monotonic_cst": [1, 0]}, "each of the 6 columns"),
        ({"monotonic_cst": {"a": 1}, "estimator": SVR()}, "kept by SVR"),
        ({"monotonic_cst": {"a": 1}, "estimator": "auto"}, "'auto'"),
        ({"interaction_cst": ["a", "b"]}, "list of lists"),
        ({"interaction_cst": "pairwise", "estimator": HistGradientBoostingRegressor()}, "kept by"),
        ({"include": ["a"], "search": "paper"}, "has no include"),
    ],
)
def test_what_cannot_be_kept_is_refused_by_name(X, y, options, message):
    with pytest.raises(ValueError, match=message):
        FEWRegressor(**options).fit(X, y)


def test_three_classes_have_no_monotony(X):
    with pytest.raises(ValueError, match="3 classes"):
        FEWClassifier(monotonic_cst={"a": 1}).fit(X, X.site)


def test_the_command_takes_constraints(X, y, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    X.assign(y=y).to_csv("rows.csv", index=False)
    line = (
        f"fit rows.csv -t y -o m.few --generations 1 --ordered grade={','.join(GRADES)} "
        "--test-size 0.25 "
        "--include a*d --adjust-for site,c --interaction a,d --monotonic a=-1 --monotonic grade="
    )
    result = CliRunner().invoke(main, f"{line}1")
    assert result.exit_code == 0, result.output
    model = load("m.few")
    assert (model.include, model.adjust_for) == (["a*d"], ["site", "c"])
    assert (model.monotonic_cst, model.interaction_cst) == ({"a": -1, "grade": 1}, [["a", "d"]])
    assert "a * d" in set(model.features_["formula"])
    assert "must be 1, -1 or 0" in CliRunner().invoke(main, f"{line}up").stderr
