"""Simplifying, the limits on terms, and their penalties."""

import random

import numpy as np
import pandas as pd
import pytest

from few_deap import FEWRegressor, gp
from few_deap.gp.trees import from_tree
from few_deap.guided.cost.cost import Cost
from few_deap.guided.emitters.factoring import factored
from few_deap.guided.space.limits import depth, is_sound, may_be_term

pytestmark = pytest.mark.usefixtures("quietly")


def test_simplifying_keeps_the_values(lab):
    rng, space, changed = random.Random(0), lab.space, 0
    for _ in range(2500):
        formula = from_tree(gp.genTyped(lab.pset, 1, 3, float, rng=rng), lab.pset)
        if rng.random() < 0.7:
            path, part = rng.choice(list(formula.parts()))
            number = rng.choice((-2.0, 0.5, 3.0))
            formula = formula.replaced(
                path, rng.choice([part + number, number * part, part**number])
            )
        if is_sound(formula, space) and np.abs(space.values(formula)).max() < 1e6:
            short = space.simplifier.simplified(formula)
            changed += short is not formula
            expected = pytest.approx(space.values(formula), rel=1e-6, abs=1e-6)
            assert space.values(short) == expected, (formula, short)
    assert changed > 200


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("x1 * x0 * x1 / x1", "x0 * x1"),
        ("x0**2 * x0 * x1", "x0**3 * x1"),
        ("3 * (x1 / x0) + 2", "x1 / x0"),
        ("sin(x0 + x1 - x0)", "sin(x1)"),
        ("2 * x0 + 1 <= 5", "x0 > 2"),
        ("x4 + x5 >= 0.7", "x4 + x5 > 0"),
        ("log(exp(x0 * x1))", "x0 * x1"),
        ("exp(x0)**2 / exp(x1)", "exp(2 * x0 - x1)"),
        ("sqrt(x0) / x1**0.5", "sqrt(x0 / x1)"),
        ("x0 / (0.5 * x1 + 1)", "x0 / (x1 + 2)"),
        ("sqrt((x1 - x0)**2)", "abs(x0 - x1)"),
        ("cos(3 * x0 + 1.5707963267949)", "sin(3 * x0)"),
        ("max((x0 - 2) / x1, 0)", "max(x0 - 2, 0) / x1"),
        ("min(x0, 2)", "max(2 - x0, 0)"),
        ("(x0 > 1) XOR (x1 > 1) XOR (x0 > 1)", "x1 > 1"),
        ("(x1 > 1) AND (x0 > 1) AND (x1 > 1)", "(x0 > 1) AND (x1 > 1)"),
        ("(x0 > 2) OR (x0 > 1)", "x0 > 1"),
        ("(x0 > 2) AND (x1 > 1) AND (x0 > 1)", "(x0 > 2) AND (x1 > 1)"),
        ("(x0 <= 2) OR (x0 <= 1) OR (x1 > 2)", "(x0 <= 2) OR (x1 > 2)"),
        ("(x1 > 1) * (x0 > 1)", "(x0 > 1) AND (x1 > 1)"),
        ("max((x1 > 1) + (x0 > 1) - 1, 0)", "(x0 > 1) AND (x1 > 1)"),
        ("(x1 > 1) * x2 * (x0 > 1)", "x2 * ((x0 > 1) AND (x1 > 1))"),
    ],
)
def test_a_feature_is_written_in_its_shortest_form(lab, formula, expected):
    assert str(lab.space.simplifier.feature(lab.term(formula))) == expected


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("x2 / (x0 * (x1 / x0 + 1))", "x2 / (x0 + x1)"),
        ("sqrt(x0**2 * x1**2 + x0**2 * x2**2)", "x0 * sqrt(x1**2 + x2**2)"),
    ],
)
def test_common_factors_come_out(lab, formula, expected):
    assert str(factored(lab.term(formula), lab.space)) == expected


@pytest.mark.parametrize(
    ("formula", "levels"),
    [
        ("x0 * x1 * x2 / x3", 1),
        ("(x0 > 1) XOR (x1 > 1) XOR (x2 > 2)", 1),
        ("sin(3.1 * x0 * x1 + 2)", 2),
        ("(x0 + x1) * x2", 2),
        ("sqrt((x0 - x1)**2 + (x2 - x3)**2)", 3),
        ("((x0**2)**2)**2", 2),
        ("x0**1.5 * x1", 1),
    ],
)
def test_depth_counts_a_chain_once(lab, formula, levels):
    assert depth(lab.term(formula)) == levels


@pytest.mark.parametrize(
    ("refused", "allowed"),
    [
        ("x0 / x4", "x0 / x1"),
        ("sqrt(x0 - 2)", "sqrt(x0 - 0.5)"),
        ("sqrt(abs(x0 - 2))", "abs(x0 - 2)"),
        ("log((x0 - 2)**2)", "log(x0)"),
        ("x0 / (x4 * x1 + 1e-9)", "x0 / (x4 * x1 + 1)"),
        ("(x1 > 2) / x0", "x2 * (x1 > 2) / x0"),
        ("x4 * x0 > 0", "x4 * x0 > 1"),
        ("x4 / x0", "x4 * x0"),
        ("x4 * x5", "nonzero(x4) AND nonzero(x5)"),
        ("x0 * sqrt(x4)", "x4 * sqrt(x0)"),
        ("x1 * (x0 >= x0)", "x1 * (x0 >= x2)"),
        ("(x0 > 0.1) AND (x1 > 2)", "(x0 > 1) AND (x1 > 2)"),
        ("(x0 > 2) OR (x0 * x1 > 0.9)", "(x0 > 2) OR (x0 * x1 > 4)"),
        ("max(x0 - 2, 0) * (x0 > 1)", "max(x0 - 2, 0) * (x1 > 1)"),
        ("log(x0 * x4 + 0.0001)", "log1p(x0 * x4)"),
        ("(x0 - 2)**1.5", "x0**1.5"),
        ("sin(500 * x0 * x1)", "sin(5 * x0 * x1)"),
        ("x0 > 2.999", "x0 > 2.5"),
        ("tanh(x0 + 2)", "tanh(x0 - 2)"),
        ("exp(-0.008 / (x0 + 2))", "exp(-8 / (x0 + 2))"),
    ],
)
def test_a_term_is_true_as_printed_and_rests_on_enough_rows(lab, refused, allowed):
    assert not may_be_term(lab.term(refused), lab.space)
    assert may_be_term(lab.term(allowed), lab.space)


def test_a_domain_holds_on_the_rows_that_the_search_does_not_see():
    rng = np.random.default_rng(0)
    X = rng.uniform(0.05, 5, (4400, 2))
    y = np.log(X[:, 0]) + 0.05 * rng.normal(size=4400)
    split = [(np.arange(400), np.arange(400, 800))]
    options = {"generations": 1, "cv": split, "random_state": 0}
    assert FEWRegressor(**options).fit(X, y).features_["formula"].tolist() == ["log(x0)"]
    X[-1, 0] = -3.0
    assert "log(x0)" not in " ".join(FEWRegressor(**options).fit(X, y).features_["formula"])


@pytest.mark.parametrize(
    ("plain", "fussy"),
    [
        ("x0 * x1", "x0 * sin(x1)"),
        ("x0 * (x1 + 2)", "x0 * (x1 + 2.123)"),
        ("log(x0)", "max(x0 - 1.5, 0)"),
        ("nonzero(x4) AND nonzero(x5)", "nonzero(x4) XOR nonzero(x5)"),
    ],
)
def test_the_plain_formula_is_cheaper(lab, plain, fussy):
    cheap, dear = Cost(lab.space).terms([lab.term(plain), lab.term(fussy)])
    assert cheap < dear


@pytest.mark.parametrize(("noise", "crosses"), [(0, True), (10, False)])
def test_only_an_exact_law_crosses_a_pole(noise, crosses):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"a": rng.uniform(1, 3, 300), "b": rng.choice([-1, 1], 300) * rng.uniform(0.1, 1, 300)}
    )
    model = FEWRegressor(generations=2, random_state=0).fit(
        X, X.a / X.b + noise * rng.normal(size=300)
    )
    assert ("a / b" in model.features_["formula"].tolist()) == crosses
