import math
import operator
import random
import sys

import numpy as np
import pytest
from deap import gp as deap_gp

from few_deap import gp

PLAIN = {
    **{
        name: getattr(operator, name)
        for name in ["add", "sub", "mul", "eq", "gt", "ge", "lt", "le"]
    },
    **{name: getattr(operator, name) for name in ["and_", "or_", "xor", "not_"]},
    "div": lambda a, b: a / b if b else 1.0,
    # NumPy's and libm's last bits differ, which a comparison or a sine would blow up.
    "sin": lambda a: float(np.sin(a)),
    "cos": lambda a: float(np.cos(a)),
    "exp": lambda a: float(np.exp(a)) if a <= math.log(sys.float_info.max) else math.inf,
    "log": lambda a: float(np.log(abs(a))) if a else 0.0,
    "sqrt": lambda a: math.sqrt(abs(a)),
    "square": lambda a: a * a,
    "cube": lambda a: a * a * a,
    **{"abs": abs, "min": min, "max": max, "tanh": lambda a: float(np.tanh(a))},
    "log1p": lambda a: float(np.log1p(a)) if a > -1 else PLAIN["log"](1 + a),
    "pow": lambda a, b: plain_power(a, b),
    "nonzero": bool,
    "to_float": float,
}


def plain_power(a, b):
    with np.errstate(over="ignore"):
        return 1.0 if a == 0 and b < 0 else float(np.power(abs(a) if b % 1 else a, b))


def plain_value(nodes, row):
    node = next(nodes)
    if not node.arity:
        return node.ret(row[node.index]) if hasattr(node, "index") else node.value
    value = PLAIN[node.name](*[plain_value(nodes, row) for _ in range(node.arity)])
    return max(-sys.float_info.max, min(value, sys.float_info.max))


def with_operator(function, inputs=(float,), output=float):
    return gp.make_pset(["a"], operators=["+", gp.Operator("f", function, inputs, output)])


def test_agrees_with_recursion_row_by_row(any_pset, extreme_rows):
    rng, rows = random.Random(0), extreme_rows[::23]
    for _ in range(150):
        tree = gp.genTyped(any_pset, 0, 3, rng=rng)
        expected = [plain_value(iter(tree), row) for row in rows]
        np.testing.assert_allclose(gp.evaluate(tree, any_pset, rows), expected, rtol=1e-12)


def test_agrees_with_deaps_compile():
    pset = gp.make_pset(["a", "body mass", "sin", "import"], output_type="mixed")
    rng, X = random.Random(0), np.random.default_rng(0).normal(size=(20, 4))
    for _ in range(30):
        tree = gp.Feature(gp.genTyped(pset, 1, 3, rng=rng))
        np.testing.assert_array_equal(gp.evaluate(tree, pset, X), deap_gp.compile(tree, pset)(*X.T))


def test_a_constant_fills_every_row(pset):
    assert gp.evaluate(gp.parse("2 + 3", pset), pset, np.zeros((3, 3))).tolist() == [5, 5, 5]


def test_named_and_ephemeral_constants():
    pset = gp.make_pset(["a"])
    pset.addTerminal(math.pi, float, name="pi")
    pset.addEphemeralConstant("unit", random.random, float)
    assert gp.evaluate(gp.parse("a * pi", pset), pset, [[2]]) == [2 * math.pi]
    drawn = pset.mapping["unit"]()
    assert gp.evaluate([drawn], pset, [[2]]) == [drawn.value]
    assert float(gp.to_text([drawn])) == drawn.value


def test_a_users_operator_is_made_total():
    pset = with_operator(np.log)
    output = gp.evaluate(gp.parse("f(a)", pset), pset, [[-1], [0], [1]])
    assert output.tolist() == [0, -sys.float_info.max, 0]


def test_a_users_operator_gets_whole_columns_and_the_declared_types():
    pset = with_operator(lambda flag, a: np.stack([~flag, a > 1]).sum(axis=0), (bool, float), bool)
    assert gp.evaluate(gp.parse("f(a, 0)", pset), pset, [[0], [3]]).tolist() == [1, 0]
    assert gp.evaluate(gp.parse("f(a, 2)", pset), pset, [[0], [3]]).tolist() == [1, 1]


def test_an_operator_that_works_in_place_cannot_change_the_data():
    pset, X = with_operator(lambda a: np.negative(a, out=a)), np.array([[1.0], [2.0]])
    assert gp.evaluate(gp.parse("a + f(a)", pset), pset, X).tolist() == [0, 0]
    assert X.tolist() == [[1], [2]]


def test_an_operator_that_reduces_is_named():
    pset = with_operator(np.sum)
    with pytest.raises(ValueError, match="'f' must return one value for each row"):
        gp.evaluate(gp.parse("f(a)", pset), pset, [[1], [2]])


@pytest.mark.parametrize("X", [[1, 2, 3], [[1, 2]]])
def test_the_table_must_match_the_set(pset, X):
    with pytest.raises(ValueError, match="3 columns"):
        gp.evaluate(gp.parse("a", pset), pset, X)
