import numpy as np
import pytest

from few_deap import gp
from few_deap.gp.trees import from_tree, size

GRADES = ["low", "mid", "high"]
PSET = gp.make_pset(
    [
        *(gp.Column("in", kind="level", level=level) for level in GRADES),
        *(gp.Column("in", kind="at_least", level=level) for level in GRADES[1:]),
        gp.Column("other", kind="level", level="x"),
        gp.Column("when", kind="days"),
    ],
    output_type="mixed",
)
# One row for each grade, on 30 June, 1 July and 2 July 2013.
ROWS = [[1, 0, 0, 0, 0, 0, 15886], [0, 1, 0, 1, 0, 0, 15887], [0, 0, 1, 1, 1, 1, 15888]]


@pytest.mark.parametrize(
    ("formula", "written", "values"),
    [
        ('in == "low" OR in == "high"', 'in in {"low", "high"}', [1, 0, 1]),
        ("in in{'mid'}", 'in == "mid"', [0, 1, 0]),
        ('NOT in in {"low","mid"}', 'in not in {"low", "mid"}', [0, 0, 1]),
        ('2 * (in not in {"mid", "high"})', '2 * (in not in {"mid", "high"})', [2, 0, 0]),
        ('in == "low" OR other == "x"', '(in == "low") OR (other == "x")', [1, 0, 1]),
        ('in >= "mid"', 'in >= "mid"', [0, 1, 1]),
        ('in > "low"', 'in >= "mid"', [0, 1, 1]),
        ('in > "mid"', 'in >= "high"', [0, 0, 1]),
        ('in < "high"', 'in < "high"', [1, 1, 0]),
        ('in <= "low"', 'in < "mid"', [1, 0, 0]),
        ("days(when) > 15887", 'days(when) > date("2013-07-01")', [0, 0, 1]),
        ("15886.5 >= days(when)", 'date("2013-06-30T12:00:00") >= days(when)', [1, 0, 0]),
        ("max(days(when) + -15887, 0)", 'max(days(when) - date("2013-07-01"), 0)', [0, 0, 1]),
        (
            'days(when) == date("2013-07-01T02:00+02")',
            'days(when) == date("2013-07-01")',
            [0, 1, 0],
        ),
        ("days(when) < 1e9", "days(when) < 1000000000", [1, 1, 1]),
        ("days(when) > 1e-13", "days(when) > 1e-13", [1, 1, 1]),
        ("days(when) * 2", "days(when) * 2", [31772, 31774, 31776]),
    ],
)
def test_text_reads_back_to_the_same_values(formula, written, values):
    assert gp.to_text(gp.parse(formula, PSET)) == written
    for text in (formula, written):
        assert gp.evaluate(gp.parse(text, PSET), PSET, ROWS).tolist() == values


@pytest.mark.parametrize(
    ("formula", "latex"),
    [
        (
            'in not in {"low", "mid"}',
            r"\mathrm{in} \notin \left\{\mathtt{low}, \mathtt{mid}\right\}",
        ),
        ('2 * (in >= "mid")', r"2 \cdot \left[\mathrm{in} \geq \mathtt{mid}\right]"),
        ("days(when) > 15887", r"\mathrm{days}\left(\mathrm{when}\right) > \text{2013-07-01}"),
    ],
)
def test_latex(formula, latex):
    assert gp.to_latex(gp.parse(formula, PSET)) == latex


@pytest.mark.parametrize(
    ("formula", "message"),
    [
        ('in in {"low"', "expected '}'"),
        ("in in { }", "expected text in quotes"),
        ('in in {"low", "top"}', 'in == "top" is not available'),
        ('in >= "top"', '"top" is not available'),
        ('in >= "low"', "the same for every level"),
        ('in > "high"', "the same for every level"),
        ('other >= "x"', "needs an ordered category"),
        ('date("1 July")', "is not a date"),
    ],
)
def test_a_bad_test_names_the_cause(formula, message):
    with pytest.raises(ValueError, match=message):
        gp.parse(formula, PSET)


def test_a_set_has_one_node_a_level_and_may_be_large():
    levels = [f"s{number}" for number in range(256)]
    pset = gp.make_pset([gp.Column("k", kind="level", level=x) for x in levels], output_type="bool")
    formula = "k in {" + ", ".join(f'"{level}"' for level in levels[1:]) + "}"
    tree = gp.parse(formula, pset)
    assert gp.to_text(tree) == formula
    assert size(tree) == from_tree(tree, pset).size == 255
    assert gp.evaluate(tree, pset, np.eye(256)).tolist() == [0] + [1] * 255
    assert size(gp.parse('in == "low" OR other == "x"', PSET)) == 3


def test_braces_and_date_stay_usable_as_names():
    pset = gp.make_pset(["a{1}", "in", "date"])
    assert gp.evaluate(gp.parse("a{1} + in * date", pset), pset, [[1, 2, 3]]) == [7]
