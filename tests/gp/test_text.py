import random

import numpy as np
import pytest
from deap import gp as deap_gp
from hypothesis import given, settings
from hypothesis import strategies as st

from few_deap import gp

ODD_NAMES = [
    *["body mass", "a+b", "a`b", "`", "", " ", 'say "hi"', "it's", "back\\slash", '\\"', "\\"],
    *["line\nbreak", "\x1b[2J", "\u202e", "体重", "é", "1", "1e5", "-3", "sin", "missing"],
    *["AND", "not", "True", "nan", "ARG1", "__import__('os')", "x0) + (x1", "\ud800"],
]
SEEDED = settings(max_examples=100, derandomize=True, database=None, deadline=None)


@pytest.mark.parametrize(
    ("formula", "written"),
    [
        ("a+b*c", "a + b * c"),
        ("(a+b)*c", "(a + b) * c"),
        ("(a-b)-c", "a - b - c"),
        ("a-(b-c)", "a - (b - c)"),
        ("a/(b*c)", "a / (b * c)"),
        ("div(a, cube(b))", "a / b**3"),
        ("(a**2)**3", "(a**2)**3"),
        ("(-2)**2", "(-2)**2"),
        ("-a**2", "-a**2"),
        ("a**1.37*b**-.5", "a**1.37 * b**-0.5"),
        ("-2**a", "-2**a"),
        ("2**-a", "2**(-a)"),
        ("pow(pow(a, b), c + 1)", "(a**b)**(c + 1)"),
        ("a**(3)", "pow(a, 3)"),
        ("exp(-1 * a)", "exp(-a)"),
        ("-1 * a * b", "-a * b"),
        ("-1 * (a * b)", "-(a * b)"),
        ("(-1 * a)**2", "(-a)**2"),
        ("-1 * (-1 * a)", "-(-a)"),
        ("-1 * 2", "-1 * 2"),
        ("a*-2.50", "a * -2.5"),
        ("a*b>c", "a * b > c"),
        ("(a>b)>c", "(a > b) > c"),
        ("a>b and not c<=1", "(a > b) AND (NOT (c <= 1))"),
        ("a or b and c", "nonzero(a) OR (nonzero(b) AND nonzero(c))"),
        (" \n.5e1 + True ", "5 + True"),
    ],
)
def test_precedence_and_spelling(pset, formula, written):
    assert gp.to_text(gp.parse(formula, pset)) == written


def test_random_trees_read_back_with_the_same_output(any_pset, extreme_rows):
    rng = random.Random(0)
    for _ in range(150):
        tree = gp.genTyped(any_pset, 0, 4, rng=rng)
        again = gp.parse(gp.to_text(tree), any_pset)
        assert gp.to_text(again) == gp.to_text(tree)
        np.testing.assert_array_equal(
            gp.evaluate(again, any_pset, extreme_rows), gp.evaluate(tree, any_pset, extreme_rows)
        )


def assert_name_reads_back(name):
    columns = [
        gp.Column(name),
        gp.Column(name, kind="level", level=name),
        gp.Column(name, kind="missing"),
        gp.Column(name, kind="year"),
    ]
    pset = gp.make_pset(columns)
    for index, variable in enumerate(pset.variables):
        text = gp.to_text([variable])
        assert text.isprintable()
        tree = gp.parse(f"({text}) * 2", pset)
        assert gp.evaluate(tree, pset, np.eye(4)).tolist() == (2 * np.eye(4)[index]).tolist()


@pytest.mark.parametrize("name", ODD_NAMES, ids=ascii)
def test_odd_column_names_read_back(name):
    assert_name_reads_back(name)


@SEEDED
@given(st.text("`\"'\\ a1=(),\n\x00é😀\U000e0001", max_size=6))
def test_any_column_name_reads_back(name):
    assert_name_reads_back(name)


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ("", "found the end"),
        ("a +", "character 4.*found the end"),
        ("(a + b", "expected '\\)'"),
        ("a + b)", "unexpected '\\)'"),
        ("a b", "backticks"),
        ("a + d", "character 5: there is no usable column 'd'"),
        ("tan(a)", "'tan' is not among the operators"),
        ("a(b)", "'a' is not among the operators"),
        ("sin(a, b)", "sin takes 1 argument"),
        ("a**", "found the end"),
        ("a**b**c", "repeated power"),
        ("a**2**2", "repeated power"),
        ("a < b < c", "do not chain"),
        ("1e999", "too large"),
        ("`a\\q`", "backslash"),
        ("a + `b", "character 5: the quote ` is never closed"),
        ('a == "red', 'character 6: the quote " is never closed'),
        ("a = b", "character 3: unexpected '='"),
        ('a == "red"', 'a == "red" is not available; use a'),
        ("year(a)", "year\\(a\\) is not available"),
        ("__import__('os').getcwd()", "expected a column"),
        ("a.__class__", "no usable column"),
    ],
)
def test_a_malformed_formula_names_the_cause(pset, formula, message):
    with pytest.raises(ValueError, match=message):
        gp.parse(formula, pset)


@SEEDED
@given(
    st.lists(
        st.sampled_from(
            [
                "a",
                "2",
                "-",
                "**",
                "==",
                "(",
                ")",
                ",",
                "`",
                '"',
                "NOT",
                "AND",
                "sin(",
                "year(",
                '"x"',
            ]
        ),
        max_size=6,
    )
)
def test_any_text_gives_a_tree_or_a_value_error(tokens):
    pset = gp.make_pset(["a"], output_type="mixed")
    try:
        outcome = gp.evaluate(gp.parse(" ".join(tokens), pset), pset, [[1.0]])
    except ValueError as error:
        outcome = str(error)
    assert outcome.startswith("Cannot read") if isinstance(outcome, str) else np.isfinite(outcome)


NESTS = {
    "calls": lambda n: "sin(" * n + "a" + ")" * n,
    "left": lambda n: "a" + " + a" * n,
    "right": lambda n: "a - (" * n + "a" + ")" * n,
    "not": lambda n: "NOT " * n + "a",
    "signs": lambda n: "-" * n + "a",
    "powers": lambda n: "(" * n + "a" + ")**2" * n,
}


@pytest.mark.parametrize("nest", NESTS.values(), ids=NESTS)
def test_the_nesting_limit_is_100(pset, nest):
    tree = gp.parse(nest(100), pset)
    assert gp.depth(tree) == 100
    assert gp.parse(gp.to_text(tree), pset) == tree
    for depth in (101, 2000):
        with pytest.raises(ValueError, match="nested more than 100 deep"):
            gp.parse(nest(depth), pset)


def test_the_length_limit_is_100_000(pset):
    assert gp.to_text(gp.parse("a".ljust(100_000), pset)) == "a"
    with pytest.raises(ValueError, match="100,001 characters; the limit is 100,000"):
        gp.parse("a".ljust(100_001), pset)


def test_reading_stops_at_the_first_open_quote(pset):
    # Trying each later quote as an opening one would take quadratic time.
    with pytest.raises(ValueError, match="character 1: the quote"):
        gp.parse('"\\' * 49_000, pset)


def test_parse_needs_text_and_a_primitive_set(pset):
    with pytest.raises(TypeError, match="must be text"):
        gp.parse(3, pset)
    with pytest.raises(TypeError, match="must be a DEAP primitive set"):
        gp.parse("ARG0", ["ARG0"])
    assert str(gp.parse("ARG0", deap_gp.PrimitiveSetTyped("plain", [float], float))) == "ARG0"
