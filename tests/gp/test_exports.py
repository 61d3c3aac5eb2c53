import pickle
import random

import numpy as np
import pytest
import sympy
from matplotlib.mathtext import MathTextParser

from few_deap import gp
from few_deap.gp.operators import EVERY_BUILTIN
from few_deap.gp.printers import python
from few_deap.gp.printers.sympy_readable import Level, indicator
from few_deap.gp.trees import from_tree

a, b, c = sympy.symbols("a b c")
SYMBOLS = [a, b, sympy.Symbol("c d"), sympy.Symbol('colour == "red"')]


def random_trees(pset, count, depth=4):
    rng = random.Random(0)
    return [gp.genTyped(pset, 1, depth, rng=rng) for _ in range(count)]


def run_python(tree, pset, rows):
    scope = {"np": np}
    for variable, values in zip(pset.variables, np.transpose(rows), strict=True):
        scope[f"x{variable.index}"] = values.astype(variable.ret)
    expr = from_tree(tree, pset)
    lines = [*python.definitions([expr]), *python.statements(expr, "y")]
    with np.errstate(all="ignore"):
        exec("\n".join(lines), scope)  # noqa: S102
    return scope["y"] + np.zeros(len(rows))


def run_sympy(expression, symbols, rows):
    with np.errstate(all="ignore"):
        values = sympy.lambdify(symbols, expression, "numpy")(*np.transpose(rows))
    return values + np.zeros(len(rows))


def test_python_and_exact_sympy_equal_the_interpreter_to_the_bit(any_pset, extreme_rows):
    rows = np.asfortranarray(np.r_[extreme_rows, np.random.default_rng(0).normal(size=(50, 4))])
    trees = random_trees(any_pset, 100)
    assert {node.name for tree in trees for node in tree} >= set(EVERY_BUILTIN)
    for tree in trees:
        expected, text = gp.evaluate(tree, any_pset, rows), gp.to_text(tree)
        np.testing.assert_array_equal(run_python(tree, any_pset, rows), expected, text)
        exact = gp.to_sympy(tree, any_pset, exact=True)
        np.testing.assert_array_equal(run_sympy(exact, SYMBOLS, rows), expected, text)


@pytest.mark.parametrize(
    ("formula", "values", "expected"),
    [
        ("a / b", (5, 0), 1),
        ("a / b", (1e300, 1e-300), np.finfo(float).max),
        ("log(a) + sqrt(b)", (0, -9), 3),
        ("log(a)", (-np.e, 0), 1),
        ("exp(a) - exp(b)", (1000, 2000), 0),
        ("(a > b) XOR (a == 1)", (1, 0), 0),
        ("(a <= b) OR (a < 0 AND b >= 2)", (3, 2), 0),
    ],
)
def test_exact_sympy_can_be_substituted_and_rewritten(pset, formula, values, expected):
    exact = gp.to_sympy(gp.parse(formula, pset), pset, exact=True)
    point = dict(zip((a, b), values, strict=True))
    assert float(exact.subs(point)) == pytest.approx(expected)
    plain = exact.rewrite(sympy.Piecewise)
    assert all(type(one).__module__.startswith("sympy") for one in plain.atoms(sympy.Function))
    assert float(plain.subs(point)) == pytest.approx(expected)
    assert pickle.loads(pickle.dumps(exact)) == exact


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("a / b**2", a / b**2),
        ("log(a) * sqrt(b) - 2 * c", sympy.log(a) * sympy.sqrt(b) - 2 * c),
        ("a > 0.5 AND NOT nonzero(b)", (a > 0.5) & sympy.Eq(b, 0)),
        ("c * (a > b)", c * indicator(a > b)),
        ("(a / 2.5)**1.3", (a / 2.5) ** 1.3),
        # Where SymPy's own algebra would undo a protection.
        ("sqrt(a)**2", abs(a)),
        ("exp(log(a))", abs(a)),
        ("a * sqrt(a)", a * sympy.sqrt(abs(a))),
        ("a / (b - b)", 1),
        ("a + log(b - b) + sqrt(-4)", a + 2),
    ],
)
def test_readable_sympy(pset, formula, expected):
    assert gp.to_sympy(gp.parse(formula, pset), pset) == expected


def test_readable_sympy_has_the_value_of_the_tree_under_the_documented_protections():
    operators = ["+", "-", "*", "/", "log", "sqrt", "square", "cube", "sin"]
    pset = gp.make_pset(["a", "b", "c"], operators=operators)
    rows = np.random.default_rng(0).normal(size=(20, 3))
    protected = {"log": lambda x: np.log(np.abs(x)), "sqrt": lambda x: np.sqrt(np.abs(x))}
    compared = 0
    for tree in random_trees(pset, 80, depth=3):
        function = sympy.lambdify([a, b, c], gp.to_sympy(tree, pset), [protected, "numpy"])
        with np.errstate(all="ignore"):
            values = function(*rows.T) + np.zeros(len(rows))
        if np.isfinite(values).all():  # x**(1/4) and the like are printed as powers.
            compared += 1
            expected = gp.evaluate(tree, pset, rows)
            np.testing.assert_allclose(values, expected, 1e-6, 1e-9, err_msg=gp.to_text(tree))
    assert compared > 70


def test_every_tree_has_readable_forms(any_pset):
    for tree in random_trees(any_pset, 40):
        names = {symbol.name for symbol in gp.to_sympy(tree, any_pset).free_symbols}
        assert names <= {"a", "b", "c d", "colour"}
        latex = gp.to_latex(tree)
        assert latex.count("{") == latex.count("}")
        assert latex.count(r"\left") == latex.count(r"\right")


def test_names_and_levels_are_never_parsed():
    name, level = "__import__('os').getcwd()", "') + 1/0 + ('"
    columns = ["sin", "E", "2", name, gp.Column("k", kind="level", level=level)]
    pset = gp.make_pset([*columns, gp.Column("born", kind="year")], output_type="mixed")
    formula = f'sin(sin) + E + `2` + `{name}` + (k == "{level}") + year(born)'
    sin, e, two, odd, k, born = map(sympy.Symbol, ["sin", "E", "2", name, "k", "born"])
    is_level, year = indicator(sympy.Eq(k, Level(level))), sympy.Function("year")(born)
    readable = gp.to_sympy(gp.parse(formula, pset), pset)
    assert readable == sympy.sin(sin) + e + two + odd + is_level + year
    assert pickle.loads(pickle.dumps(is_level)) == is_level
    assert sympy.lambdify(k, is_level, "numpy")(np.array([level, "x"])).tolist() == [1, 0]


@pytest.mark.parametrize(
    ("formula", "latex"),
    [
        ("(a + b) * c / 2", r"\frac{\left(A + B\right) \cdot C}{2}"),
        ("a - (b - c)", r"A - \left(B - C\right)"),
        ("(a / b)**2 + sqrt(c)**3", r"\left(\frac{A}{B}\right)^{2} + \left(\sqrt{C}\right)^{3}"),
        ("a * -1.5e-7", r"A \cdot \left(-1.5 \cdot 10^{-7}\right)"),
        ("a / a", r"\frac{A}{A}"),
        ("log(a) * (b >= c)", r"\log\left(A\right) \cdot \left[B \geq C\right]"),
        (
            "NOT a > b OR nonzero(c)",
            r"\left(\neg \left(A > B\right)\right) \vee \left(C \neq 0\right)",
        ),
    ],
)
def test_latex(pset, formula, latex):
    for name in "abc":
        latex = latex.replace(name.upper(), rf"\mathrm{{{name}}}")
    assert gp.to_latex(gp.parse(formula, pset)) == latex


@pytest.mark.parametrize(
    ("name", "latex"),
    [
        ("body mass_2", r"body\ mass\_2"),
        ("größe", r"gr\text{öß}e"),
        ("2", r"\text{‘}2\text{’}"),
        ("a--b", r"\text{‘}a\text{-}\text{-}b\text{’}"),
        (r"\input{x}", r"\text{‘}{\backslash}input\{x\}\text{’}"),
        ("$%#^~<", r"\text{‘}\$\%\#\hat{\ }{\sim}{<}\text{’}"),
        ("a\nb", r"\text{‘}a{\backslash}nb\text{’}"),
    ],
)
def test_latex_shows_a_name_and_obeys_none_of_it(name, latex):
    written = gp.to_latex(gp.make_pset([name]).variables)
    assert written == rf"\mathrm{{{latex}}}"
    assert MathTextParser("path").parse(f"${written}$").width > 0


def test_the_deepest_formula_exports(pset):
    formula = "a"
    for _ in range(50):
        formula = f"sin({formula} > b)"
    tree, rows = gp.parse(formula, pset), np.random.default_rng(0).normal(size=(9, 3))
    expected = gp.evaluate(tree, pset, rows)
    np.testing.assert_array_equal(run_python(tree, pset, rows), expected)
    exact = gp.to_sympy(tree, pset, exact=True)
    np.testing.assert_array_equal(run_sympy(exact, [a, b, c], rows), expected)
    assert gp.to_sympy(tree, pset).count(sympy.sin) == gp.to_latex(tree).count(r"\sin") == 50


def ratio(x, y, offset=-1.0):
    return np.where(x > 0, x / y, [abs(value) + offset for value in y])


def is_big(x):
    return x > 2


LIMIT = 3


def capped(x):
    return np.minimum(x, LIMIT)


def test_users_operators_are_exported_with_their_protection():
    own = [
        gp.Operator("ratio", ratio, (float, float), float),
        gp.Operator("Max", np.fmod, (float, float), float),
        gp.Operator("big", is_big, (float,), bool),
    ]
    pset = gp.make_pset(["a", "b"], operators=["+", *own])
    tree = gp.parse("ratio(a, b) + Max(a, b) + big(a)", pset)
    rows, expected = np.array([[7.0, 2], [-1, 0], [1, 0]]), [5.5, -1, np.finfo(float).max]
    assert run_python(tree, pset, rows).tolist() == expected
    assert run_sympy(gp.to_sympy(tree, pset, exact=True), [a, b], rows).tolist() == expected
    assert str(gp.to_sympy(tree, pset)) == "Max(a, b) + big(a) + ratio(a, b)"
    assert gp.to_latex(tree).startswith(r"\mathrm{ratio}\left(\mathrm{a}, \mathrm{b}\right)")


@pytest.mark.parametrize(
    ("function", "cause"), [(capped, "uses 'LIMIT'"), (lambda x: x, "not defined by def")]
)
def test_an_operator_that_cannot_be_copied_says_why(function, cause):
    pset = gp.make_pset(["a"], operators=[gp.Operator("own", function, (float,), float)])
    with pytest.raises(ValueError, match=f"operator 'own': it .*{cause}"):
        python.definitions([from_tree(gp.parse("own(a)", pset), pset)])
