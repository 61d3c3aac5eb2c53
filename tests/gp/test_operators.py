import itertools
import math
import sys

import numpy as np
import pytest

from few_deap import gp
from few_deap.gp.operators import EVERY_BUILTIN

LARGEST = sys.float_info.max


def value_of(formula, pset, a, b=0.0):
    return gp.evaluate(gp.parse(formula, pset), pset, [[a, b, 0]])[0]


@pytest.mark.parametrize(
    ("formula", "a", "b", "expected"),
    [
        ("a / b", 6, -3, -2),
        ("a / b", 5, 0, 1),
        ("a / b", 0, 0, 1),
        ("a / b", 1, 1e-12, 1e12),
        ("a / b", -1e300, 1e-300, -LARGEST),
        ("log(a)", -math.e, 0, 1),
        ("log(a)", 0, 0, 0),
        ("sqrt(a)", -9, 0, 3),
        ("exp(a)", 1000, 0, LARGEST),
        ("exp(a)", -1000, 0, 0),
        ("a * b", 1e300, -1e300, -LARGEST),
        ("a + b", LARGEST, LARGEST, LARGEST),
        ("a**2", -1e300, 0, LARGEST),
        ("a**3", -1e300, 0, -LARGEST),
        ("a**b", 4, -0.5, 0.5),
        ("a**b", -2, 5, -32),
        ("a**b", -4, 0.5, 2),
        ("a**b", 0, -1, 1),
        ("a**b", -10, 1001, -LARGEST),
        ("log1p(a)", 1e-20, 0, 1e-20),
        ("log1p(a)", -1, 0, 0),
        ("log1p(a)", -1 - math.e, 0, 1),
        ("max(a, b) - min(a, b) + abs(b)", 2, -3, 8),
        ("exp(a) - exp(b)", 1000, 2000, 0),
    ],
)
def test_protections(pset, formula, a, b, expected):
    assert value_of(formula, pset, a, b) == pytest.approx(expected, rel=1e-15, abs=0)


@pytest.mark.parametrize("name", EVERY_BUILTIN)
def test_every_operator_is_total(name):
    operator = EVERY_BUILTIN[name]
    floats = [0.0, -0.0, 1.0, -2.5, 5e-324, 710.0, 1e300, -1e300, LARGEST, -LARGEST]
    domains = [floats if kind is float else [False, True] for kind in operator.inputs]
    rows = list(itertools.product(*domains))
    output = operator.function(*map(np.array, zip(*rows, strict=True)))
    assert output.dtype == operator.output
    assert np.isfinite(output).all()
    # One row's overflow must not change another row's value.
    np.testing.assert_allclose(output, [operator.function(*row) for row in rows], rtol=1e-14)


def test_bools_count_as_numbers_in_arithmetic(pset):
    assert value_of("(a > 0) + (b > 0)", pset, 1, 1) == 2
    assert value_of("(a > 0) - (b > 0)", pset, -1, 1) == -1


def test_xor_applies_to_genotypes(pset):
    values = [value_of("a XOR b", pset, a, b) for a in (0, 1, 2) for b in (0, 1, 2)]
    assert values == [0, 1, 1, 1, 0, 0, 1, 0, 0]


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        (("my op", np.abs, [float], float), ValueError, "ASCII identifier"),
        (("f", 3, [float], float), TypeError, "not callable"),
        (("f", np.abs, [], float), ValueError, "non-empty sequence"),
        (("f", np.abs, float, float), ValueError, "non-empty sequence"),
        (("f", np.abs, [int], float), ValueError, "float and bool"),
        (("f", np.abs, [float], str), ValueError, "float or bool"),
    ],
)
def test_a_bad_operator_is_refused(arguments, error, message):
    with pytest.raises(error, match=message):
        gp.Operator(*arguments)
