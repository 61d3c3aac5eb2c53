import pickle
import random

import numpy as np
import pytest
from deap import gp as deap_gp

from few_deap import gp

HYPOT = gp.Operator("hypot", np.hypot, (float, float), float)
ARITHMETIC = {"add", "sub", "mul", "div", "sin", "cos", "exp", "log", "sqrt", "square", "cube"}
LOGIC = {"and_", "or_", "xor", "not_", "eq", "gt", "ge", "lt", "le"}
EXTENDED = {"abs", "min", "max", "log1p", "tanh", "pow"}


def operators_of(pset):
    names = {one.name for kind in (float, bool) for one in pset.primitives[kind]}
    return names - {"nonzero", "to_float"}


@pytest.mark.parametrize(
    ("output_type", "expected"),
    [("float", ARITHMETIC), ("bool", ARITHMETIC | LOGIC), ("mixed", ARITHMETIC | LOGIC | EXTENDED)],
)
def test_default_operators(output_type, expected):
    pset = gp.make_pset(np.int64(2), output_type=output_type)
    assert type(pset) is deap_gp.PrimitiveSetTyped
    assert pset.arguments == ["x0", "x1"]
    assert operators_of(pset) == expected


def test_operators_are_chosen_by_name_symbol_or_object():
    pset = gp.make_pset(2, operators=["+", "add", "sin", "and", HYPOT, HYPOT])
    assert operators_of(pset) == {"add", "sin", "and_", "hypot"}


def test_a_primitive_added_the_deap_way_is_drawn_and_computed():
    pset = gp.make_pset(["a"], operators=[])
    pset.addPrimitive(np.tanh, [float], float, name="tanh")
    tree = gp.genTyped(pset, 1, 1, rng=random.Random(0))
    assert gp.to_text(tree) == "tanh(a)"
    assert gp.evaluate(tree, pset, [[0.5]]) == pytest.approx([0.46211716])


def test_deaps_own_generators_always_finish(any_pset):
    random.seed(0)
    bare = gp.make_pset(3, output_type="bool")
    for pset in (any_pset, bare):
        for _ in range(100):
            tree = deap_gp.genHalfAndHalf(pset, 1, 3)
            assert np.isfinite(gp.evaluate(tree, pset, np.ones((2, len(pset.arguments))))).all()


def test_sets_and_trees_pickle():
    pset = gp.make_pset(["a", "b c"], operators=["/", HYPOT])
    pset, tree = pickle.loads(pickle.dumps((pset, gp.parse("hypot(a, `b c`) / 2", pset))))
    assert gp.evaluate(tree, pset, [[3, 4]]) == [2.5]
    assert tree == gp.parse("hypot(a, `b c`) / 2", pset)


def test_a_column_name_never_reaches_deaps_eval():
    pset = gp.make_pset(["a=1/0", "__import__", "ARG0", "add", "lambda"])
    tree = gp.parse("`a=1/0` + ARG0 * add", pset)
    assert deap_gp.compile(tree, pset)(1.0, 2.0, 3.0, 4.0, 5.0) == 13


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": []}, "columns is empty"),
        ({"columns": "weight"}, "columns must be a number or a list"),
        ({"columns": [1, "1"]}, "'1' occurs 2 times"),
        ({"columns": ["a", gp.Column("a", kind="flag")]}, "'a' occurs 2 times"),
        ({"output_type": "int"}, "output_type must be one of"),
        ({"operators": "add"}, "operators must be a list"),
        ({"operators": ["tan"]}, "'tan' is unknown"),
        ({"operators": [gp.Operator("sin", np.sin, [float], float)]}, "'sin' is reserved"),
        ({"operators": [HYPOT, gp.Operator("hypot", np.abs, [float], float)]}, "two operators"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gp.make_pset(**{"columns": 2, **options})


@pytest.mark.parametrize("options", [{"kind": "text"}, {"kind": "level"}, {"level": "red"}])
def test_a_bad_column_is_refused(options):
    with pytest.raises(ValueError, match="kind"):
        gp.Column("a", **options)
