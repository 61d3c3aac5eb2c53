"""Primitive sets as DEAP's users write them. DEAP's own `compile` gives the right values."""

import math
import operator
import random
from functools import partial

import numpy as np
import pandas as pd
import pytest
from deap import gp as deap_gp

from few_deap import eaFEW, gp, load, make_toolbox, to_estimator, tools

RNG = np.random.default_rng(0)
X = np.c_[RNG.uniform(0.5, 2, (150, 2)), RNG.uniform(-3, 3, 150)]
Y = X[:, 0] ** 3 * X[:, 1] + 4 * np.cos(X[:, 2]) + 0.1 * RNG.normal(size=150)
both_searches = pytest.mark.parametrize("search", ["paper", "guided"])


class Angle:
    pass


def div(a, b):
    return a / (1 + b * b)


def raised(base, exponent):
    return base**exponent


def untyped():
    pset = deap_gp.PrimitiveSet("MAIN", 3)
    for function in (operator.add, operator.mul, div):
        pset.addPrimitive(function, 2)
    for function in (operator.neg, np.cos):
        pset.addPrimitive(function, 1)
    pset.addEphemeralConstant("small", partial(random.randint, -2, 2))
    pset.addTerminal(math.pi, name="pi")
    pset.renameArguments(ARG0="a", ARG1="b", ARG2="turn")
    return pset


def typed():
    pset = deap_gp.PrimitiveSetTyped("MAIN", [float, float, Angle], float)
    pset.addPrimitive(np.add, [float, float], float, name="plus")
    pset.addPrimitive(np.multiply, [float, float], float, name="times")
    pset.addPrimitive(raised, [float, int], float)
    pset.addPrimitive(np.cos, [Angle], float)
    pset.addPrimitive(np.less, [float, float], bool, name="below")
    pset.addPrimitive(np.where, [bool, float, float], float, name="choose")
    pset.addEphemeralConstant("power", partial(random.randint, 2, 4), int)
    pset.renameArguments(ARG0="a", ARG1="b", ARG2="turn")
    return pset


def searched(pset, search, generations=2, y=Y):
    random.seed(0)
    toolbox = make_toolbox(X, y, search=search, pset=pset, random_state=0)
    best = tools.BestEnsemble()
    return eaFEW(toolbox.population(n=24), toolbox, generations, best=best)[0], best


@both_searches
@pytest.mark.parametrize("build", [untyped, typed])
def test_a_hand_built_set_runs_prints_saves_and_loads(build, search, tmp_path):
    pset = build()
    _, best = searched(pset, search)
    assert best.score > 0.9
    assert "turn" in " ".join(best.formulas)
    for tree, text, values in zip(best.features, best.formulas, best.transform(X).T, strict=True):
        np.testing.assert_allclose(deap_gp.compile(tree, pset)(*X.T), values)
        np.testing.assert_allclose(gp.evaluate(gp.parse(text, pset), pset, X), values)
    model = to_estimator(best)
    model.save(tmp_path / "model.few")
    loaded = load(tmp_path / "model.few", operators=build())
    np.testing.assert_allclose(loaded.predict(X), best.predict(X))
    assert loaded.summary()
    assert model.equation()


@both_searches
def test_slots_get_only_their_own_type(search):
    population, best = searched(typed(), search)
    names = set()
    for tree in (*population, *best.features):
        for at, node in enumerate(tree):
            names.add(node.name)
            if node.name == "cos":
                assert tree[at + 1].value == "turn"
            if node.name == "raised":
                exponent = tree[tree.searchSubtree(at + 1).stop]
                assert exponent.ret is bool or exponent.value in (2, 3, 4)
            if node.arity:
                assert node.name == "cos" or tree[at + 1].ret is not Angle
    assert {"cos", "raised"} <= names
    with pytest.raises(ValueError, match=r"raised needs the type int in place of 2\.5"):
        gp.parse("raised(a, 2.5)", typed())


def test_an_int_constant_arrives_as_deap_would_pass_it():
    pset = gp.make_pset(3, operators=["+"])
    pset.addPrimitive(np.round, [float, int], float, name="rounded")
    pset.addTerminal(1, int)
    _, best = searched(pset, "guided", 1, X[:, 0].round(1))
    assert best.formulas == ["rounded(x0, 1)"]


def test_trees_that_deap_made_beforehand():
    pset = untyped()
    trees = [deap_gp.PrimitiveTree.from_string(x, pset) for x in ("mul(a, b)", "cos(turn)", "a")]
    toolbox, best = make_toolbox(X, Y, search="paper", pset=pset), tools.BestEnsemble()
    eaFEW([gp.Feature(tree) for tree in trees], toolbox, 0, best=best)
    assert "cos(turn)" in best.formulas
    np.testing.assert_allclose(to_estimator(best).predict(X), best.predict(X))


def test_deap_draws_the_same_trees_after_we_have_seen_its_set():
    def drawn():
        random.seed(0)
        return [str(deap_gp.PrimitiveTree(deap_gp.genFull(pset, 1, 3))) for _ in range(20)]

    pset = untyped()
    before = drawn()
    make_toolbox(X, Y, pset=pset)
    assert drawn() == before


def test_renamed_arguments():
    pset = gp.make_pset(3, operators=["*"])
    pset.renameArguments(x0="mass", x1="speed")
    assert searched(pset, "guided", 1, X[:, 0] * X[:, 1])[1].formulas == ["mass * speed"]
    with pytest.raises(ValueError, match="before make_toolbox"):
        pset.renameArguments(x2="late")
    with pytest.raises(ValueError, match="the arguments of pset are"):
        make_toolbox(pd.DataFrame(X, columns=["speed", "mass", "x2"]), Y, pset=pset)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (
            lambda pset: pset.addADF(deap_gp.PrimitiveSetTyped("F", [float], float)),
            "'F' is an .*ADF",
        ),
        (lambda pset: pset.addTerminal("fast", str), "'fast' of the type str"),
        (lambda pset: pset.addPrimitive(div, [float, complex], float), "'div' needs .* complex"),
        (lambda pset: pset.addPrimitive(math.sinh, [float], float), "'sinh' must take whole"),
    ],
)
def test_what_cannot_work_is_named(spoil, message):
    spoil(pset := typed())
    with pytest.raises((ValueError, TypeError), match=message):
        searched(pset, "paper")
