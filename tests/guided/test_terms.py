import random

import numpy as np
import pytest

from few_deap import gp
from few_deap.guided.plainer import plainer
from few_deap.guided.prices import price
from few_deap.guided.simplify import as_feature, simplified
from few_deap.guided.terms import depth, from_tree, to_nodes


@pytest.fixture(scope="module")
def random_trees(lab):
    rng = random.Random(0)
    return [gp.genTyped(lab.space.pset, 1, 4, rng=rng) for _ in range(400)]


def test_a_term_computes_what_its_tree_computes(lab, random_trees):
    pset = lab.space.pset
    for tree in random_trees:
        expected = gp.evaluate(tree, pset, lab.X)
        term = from_tree(tree, pset)
        np.testing.assert_array_equal(
            gp.evaluate(to_nodes(term, pset, float), pset, lab.X), expected
        )
        if np.abs(expected).max() < 1e10 and "exp" not in gp.to_text(tree):
            np.testing.assert_allclose(lab.space.value(term) + 0 * expected, expected)


def test_simplifying_keeps_the_values(make_lab):
    X = np.random.default_rng(1).uniform(0.5, 1.5, (40, 3))
    lab, rng = (
        make_lab(X, X[:, 0], operators=["+", "-", "*", "/", "square", "sqrt"]),
        random.Random(0),
    )
    changed = 0
    for _ in range(500):
        term = from_tree(gp.genTyped(lab.space.pset, 2, 4, rng=rng), lab.space.pset)
        short = simplified(term, lab.space)
        changed += short != term
        if not any(f"x{i} - x{i}" in lab.text(term) for i in range(3)):  # 0 / 0 is protected.
            before, after = (lab.space.value(one) + 0 * X[:, 0] for one in (term, short))
            np.testing.assert_allclose(after, before, rtol=1e-6, atol=1e-6, err_msg=lab.text(term))
    assert changed > 200


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("x1 * x0 * x1 / x1", "x0 * x1"),
        ("x0**2 * x0 * x1", "x0**3 * x1"),
        ("3 * (x1 / x0) + 2", "x1 / x0"),
        ("sin(x0 + x1 - x0)", "sin(x1)"),
        ("2 * x0 + 1 <= 5", "x0 > 2"),
        ("log(exp(x0 * x1))", "x0 * x1"),
        ("(x0 > 1) XOR (x1 > 1) XOR (x0 > 1)", "x1 > 1"),
        ("(x1 > 1) AND (x0 > 1) AND (x1 > 1)", "(x0 > 1) AND (x1 > 1)"),
    ],
)
def test_a_feature_is_written_in_its_shortest_form(lab, formula, expected):
    assert lab.text(as_feature(lab.term(formula), lab.space)) == expected


@pytest.mark.parametrize(
    ("formula", "levels"),
    [
        ("x0 * x1 * x2 / x3", 1),
        ("(x0 > 1) XOR (x1 > 1) XOR (x2 > 2)", 1),
        ("sin(3.1 * x0 * x1 + 2)", 2),
        ("(x0 + x1) * x2", 2),
        ("sqrt((x0 - x1)**2 + (x2 - x3)**2)", 3),
        ("((x0**2)**2)**2", 2),
    ],
)
def test_depth_counts_a_chain_once(lab, formula, levels):
    assert depth(lab.term(formula)) == levels


@pytest.mark.parametrize(
    ("plain", "fussy"),
    [
        ("x0 * x1", "x0 * sin(x1)"),
        ("x0 * x1", "x0 * (x1 + 0.123)"),
        ("log(x0) * sqrt(x1)", "log(x0 * sqrt(x1))"),
        ("nonzero(x4) AND nonzero(x5)", "x4 > x5"),
    ],
)
def test_the_plain_formula_is_cheaper(lab, plain, fussy):
    assert price(lab.term(plain), lab.space) < price(lab.term(fussy), lab.space)


@pytest.mark.parametrize(
    ("fussy", "plain"),
    [
        ("exp(log(x0) - log(x1) + 0.01)", "x0 / x1"),
        ("cos(3 * x0 + 1.57)", "sin(3 * x0)"),
        ("x0 / ((x1 + 6)**2 + (x2 + 6)**2 - 70)", "x0 / (x1 + x2)"),
        ("x0 * (square(x4 + x5) > 2)", "x0 * (x4 + x5 > 1.5)"),
        ("x0 * x1 * (x2 + 0.008)", "x0 * x1 * x2"),
        ("nonzero(x4) AND (NOT (nonzero(x4) XOR nonzero(x5)))", "nonzero(x4) AND nonzero(x5)"),
    ],
)
def test_plainer_forms_hold_the_obvious_one(lab, fussy, plain):
    assert plain in map(lab.text, plainer(lab.term(fussy), lab.space))
