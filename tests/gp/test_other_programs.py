"""What we print, read by the program that it is for."""

import random
import shutil
import subprocess

import numpy as np
import pytest
import sympy

from few_deap import gp
from few_deap.gp.operators import ARITHMETIC, EXTENDED
from few_deap.gp.printers.latex_escape import escaped
from few_deap.gp.printers.sympy_source import sympy_source

NAMES = ["E", "I", "S", "lambda", "gamma", "a-b", "unit price", "sin", "x", "ﬁ", "1", "it's", "sum"]


def test_sympy_text_reads_back_as_the_same_expression():
    own = gp.Operator("beta", np.hypot, (float, float), float)
    pset = gp.make_pset(NAMES, operators=[*ARITHMETIC, *EXTENDED, own])
    for value in (2.0, -0.1, 1 / 3, -2e-7 / 3, 1e22):
        pset.addTerminal(value, float)
    rng = random.Random(0)
    formulas = [gp.to_text(gp.genTyped(pset, 1, 3, rng=rng)) for _ in range(150)]
    for formula in [
        *formulas,
        "(x + E) * I * 2",
        "x / (E + I) / 2",
        "-((x + E) * I)",
        "abs(2 * x)",
    ]:
        expression = gp.to_sympy(gp.parse(formula, pset), pset)
        assert sympy.sympify(sympy_source(expression)) == expression, formula


def test_sympy_text_of_conditions_reads_back_and_runs_no_level():
    level = "1/0 + exit()"
    columns = ["a", "year", gp.Column("k", kind="level", level=level), gp.Column("d", kind="year")]
    pset = gp.make_pset(columns, output_type="mixed")
    a, k, d, year = sympy.symbols("a k d year")
    for formula, expected in {
        "a > 1 XOR a < year": sympy.Xor(a > 1, a < year),
        "year * year(d)": year * sympy.Function("year")(d),
        "a * (a > 1)": a * sympy.Piecewise((1, a > 1), (0, True)),
        f'k == "{level}"': sympy.Eq(k, sympy.Symbol(repr(level))),
    }.items():
        assert sympy.sympify(sympy_source(gp.to_sympy(gp.parse(formula, pset), pset))) == expected


@pytest.mark.parametrize("name", ["exp", "sin", "tanh", "saturated", "protected_div", "larger"])
def test_lambdify_works_for_a_column_with_a_functions_name(name):
    pset = gp.make_pset([name, f"{name}_"], output_type="mixed")
    tree = gp.parse(f"max(exp({name}) / sin({name}_), tanh({name}))", pset)
    rows, symbols = np.array([[0.5, 1], [2, 0]]), sympy.symbols([name, f"{name}_"])
    exact = gp.to_sympy(tree, pset, exact=True)
    expected = [np.exp(0.5) / np.sin(1), 1]
    assert sympy.lambdify(symbols, exact, "numpy", dummify=True)(*rows.T) == pytest.approx(expected)
    point = dict(zip(symbols, rows[0], strict=True))
    assert float(exact.rewrite(sympy.Piecewise).subs(point)) == pytest.approx(expected[0])


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="needs pdflatex")
def test_pdflatex_compiles_any_name_level_and_operator(tmp_path):
    texts = [
        "≥65",
        "CO₂",
        "miesiąc",
        "µg/m³",
        "体重",
        "вес",
        "e\u0301",
        "😀",
        "\\end{x}%",
        "",
        "a\n",
    ]
    columns = [gp.Column(text) for text in texts]
    columns += [gp.Column("k", kind=kind, level=x) for x in texts for kind in ("level", "at_least")]
    pset, rng = gp.make_pset(columns, output_type="mixed"), random.Random(0)
    trees = [[one] for one in pset.variables] + [
        gp.genTyped(pset, 1, 3, rng=rng) for _ in range(99)
    ]
    formulas = [gp.to_latex(tree) for tree in trees]
    characters = "".join(map(chr, [*range(0x500), *range(0x2000, 0x2300)]))
    formulas += [escaped(characters[at : at + 16]) for at in range(0, len(characters), 16)]
    body = "\n\n".join(f"${formula}$" for formula in formulas)
    page = (
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "page.tex").write_text(page, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "page.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    log = (tmp_path / "page.log").read_text(errors="replace").splitlines()
    assert [line for line in log if line.startswith(("!", "Missing character"))] == []
    assert done.returncode == 0
