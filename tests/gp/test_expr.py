import copy
import pickle
import random

import numpy as np
import pytest
from deap import gp as deap_gp

from few_deap import gp, make_toolbox
from few_deap.gp.expr import call, number, variable
from few_deap.gp.interpreter import apply, compute
from few_deap.gp.operators import ARITHMETIC, BUILTIN, EXTENDED, LOGIC
from few_deap.gp.pset import operators_of
from few_deap.gp.trees import from_tree, to_nodes

A, B = variable(0, gp.Column("a")), variable(1, gp.Column("b"))


def third(a, b, c):
    return c


def test_trees_and_formulas_convert_both_ways(any_pset):
    rng = random.Random(0)
    for _ in range(100):
        tree = gp.genTyped(any_pset, 0, 4, rng=rng)
        expr = from_tree(tree, any_pset)
        assert to_nodes(expr, any_pset, tree[0].ret) == tree
        assert pickle.loads(pickle.dumps(expr)) is expr


def test_a_formula_converts_only_to_a_set_that_has_its_operators():
    own = gp.Operator("max", np.fmin, (float, float), float)
    for operators in (["+"], [own]):
        with pytest.raises(ValueError, match="'max' is not among"):
            to_nodes(call("max", A, B), gp.make_pset(["a", "b"], operators=operators), float)


def test_each_primitive_has_one_record():
    own = gp.Operator("hypot", np.hypot, (float, float), float, penalty=7)
    pset = gp.make_pset(2, operators=["+", own])
    pset.addPrimitive(third, [float] * 3, float)
    records = dict(operators_of(pset))
    assert records["hypot"] is own
    assert records["third"].function is third
    pset.addPrimitive(np.cbrt, [float], float)
    assert all(operators_of(pset)[name] is record for name, record in records.items())
    for twin in (pickle.loads(pickle.dumps(pset)), copy.deepcopy(pset)):
        assert operators_of(twin)["add"] is BUILTIN["add"]
        assert operators_of(twin)["hypot"].penalty == 7
        twin.addPrimitive(np.sign, [float], float)
        assert "sign" in operators_of(twin)
        assert "sign" not in operators_of(pset)


def test_compute_broadcasts_gives_floats_and_uses_the_cache():
    columns, cache = np.array([[1.0, 4], [2, 3]]), {}
    test = call("gt", A, B)
    assert compute(test + test, columns, cache).tolist() == [0, 2]
    assert cache[test].dtype == np.float64
    assert compute(test * 2, columns, {test: np.array([5.0, 6])}).tolist() == [10, 12]
    assert np.ndim(compute(call("gt", 2.0, 1.0), columns)) == 0
    own = gp.Operator("pick", lambda p, a: np.where(~p, a, -a), (bool, float), float)
    assert apply(own, [np.array([0.0, 1]), np.array([[1.0], [2]])]).tolist() == [[1, -1], [2, -2]]


def test_what_a_user_adds_takes_the_place_of_an_unpublished_built_in():
    pset = gp.make_pset(["a", "b"], output_type="mixed")
    pset.addPrimitive(third, [float] * 3, float, name="max")
    pset.addTerminal(7.0, float, name="min")
    tree = gp.parse("max(a, a, b) + min", pset)
    assert gp.evaluate(tree, pset, [[5, 1]]) == deap_gp.compile(tree, pset)(5, 1) == 8
    assert [p.arity for p in pset.primitives[float] if p.name in ("max", "min")] == [3]
    own = gp.Operator("tanh", np.negative, (float,), float)
    for operators in (["tanh", own], [own, "tanh"]):
        assert operators_of(gp.make_pset(1, operators=operators))["tanh"] is own


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"search": "paper", "output_type": "mixed"}, {*ARITHMETIC, *LOGIC}),
        ({"search": "paper", "operators": "plain"}, {*ARITHMETIC} - {"sin", "cos"}),
        ({"output_type": "float"}, {*ARITHMETIC, *EXTENDED}),
        ({"operators": "plain"}, {*ARITHMETIC, *EXTENDED, *LOGIC} - {"sin", "cos", "xor"}),
    ],
)
def test_each_search_has_its_operators(options, expected):
    X = np.random.default_rng(0).normal(size=(20, 2))
    pset = make_toolbox(X, X[:, 0], **options).pset
    assert operators_of(pset).keys() - {"nonzero", "to_float"} == expected


@pytest.mark.parametrize("name", ["div", "pow", "max"])
def test_a_users_primitive_is_never_printed_as_the_built_in_of_its_name(name):
    pset = gp.make_pset(["a", "b"], operators=["+", "pow", "max"])
    pset.addPrimitive(np.hypot, [float, float], float, name=name)
    tree = pickle.loads(pickle.dumps([pset.mapping[name], *pset.variables]))
    assert gp.to_text(tree) == f"{name}(a, b)"
    assert gp.to_latex(tree).startswith(rf"\mathrm{{{name}}}")
    assert str(gp.to_sympy(tree, pset)) == f"{name}(a, b)"
    assert float(gp.to_sympy(tree, pset, exact=True).subs({"a": 3, "b": 4})) == 5
    assert gp.evaluate(gp.parse(gp.to_text(tree), pset), pset, [[3, 4]]) == [5]


def test_a_power_needs_the_built_in():
    own = gp.Operator("pow", np.hypot, (float, float), float)
    for operators in (["square"], [own]):
        with pytest.raises(ValueError, match="exponent must be 2 or 3"):
            gp.parse("a**4", gp.make_pset(["a"], operators=operators))
    pset = gp.make_pset(["a"], operators=["**"])
    assert gp.evaluate(gp.parse("a**2", pset), pset, [[3]]) == [9]


def test_formulas_are_built_with_signs_and_apply():
    assert str((A - 40).apply("max", 0) * -(B**2) / 2**A) == "max(a - 40, 0) * -b**2 / 2**a"
    assert str(A.apply("and_", B.apply("gt", 1))) == "nonzero(a) AND (b > 1)"
    pset = gp.make_pset(["a", "b"])
    pset.addPrimitive(third, [float] * 3, float)
    tree = to_nodes(A.apply("third", 1, B**3, pset=pset), pset, float)
    assert gp.evaluate(tree, pset, [[1, 2]]) == [8]
    with pytest.raises(ValueError, match="'third' is not one of"):
        A.apply("third", 1, 2)
    with pytest.raises(ValueError, match="max takes 2 argument"):
        number(1).apply("max")
