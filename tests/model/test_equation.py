import re
import shutil
import subprocess

import numpy as np
import pandas as pd
import pytest
import sympy
from scipy.special import expit, softmax
from sklearn import linear_model, svm, tree

from few_deap import FEWRegressor, gp, load, to_estimator

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 3, (150, 3)), columns=["a", "b", "c"]).assign(
    far=1e6 + RNG.normal(size=150), on=RNG.random(150) < 0.5
)
FORMULAS = ["a / b", "a - c", "b > c", "far", "on"]
SIGNAL = 3 * X.a / X.b - 2 * (X.a - X.c) - (X.b > X.c) + (X.far - 1e6) + X.on
Y = (SIGNAL + RNG.normal(size=150)).rename("size")
PSET = gp.make_pset(
    [*map(gp.Column, X.columns[:4]), gp.Column("on", kind="flag")], output_type="mixed"
)


def from_text(side, rows=X):
    return gp.evaluate(gp.parse(side, PSET), PSET, rows)


def from_latex(side):
    """Translate the few constructs that occur here."""
    side = re.sub(r"\\mathrm\{(\w+)\}", r"\1", side).replace(r"\cdot", "*").removesuffix(r" \\")
    side = re.sub(r" \* 10\^\{(-?\d+)\}", r"e\1", side)
    side = re.sub(r"\\frac\{(\w+)\}\{(\w+)\}", r"(\1 / \2)", side).replace(r"\exp", "exp")
    return from_text(re.sub(r"\\right.", ")", re.sub(r"\\left.", "(", side)))


def from_sympy(expression):
    function = sympy.lambdify(sympy.symbols(list(X)), expression)
    return np.transpose(function(*(X[name].to_numpy() for name in X)))


@pytest.mark.parametrize("learner", [None, linear_model.PoissonRegressor(alpha=0.01)], ids=repr)
def test_each_form_of_a_regression_computes_predict(best_of, learner, tmp_path):
    y = Y if learner is None else np.exp(Y / 4)
    to_estimator(best_of(X, y, FORMULAS, learner=learner)).save(tmp_path / "model.few")
    model = load(tmp_path / "model.few").set_params(clip=False)
    name, _, side = model.equation().partition(" = ")
    assert (name, side.startswith("exp(")) == ("size", learner is not None)
    expected = model.predict(X)
    np.testing.assert_allclose(from_text(side), expected, atol=1e-4)
    latex = model.equation("latex").partition(" = ")[2]
    np.testing.assert_allclose(from_latex(latex), expected, atol=1e-4)
    np.testing.assert_allclose(from_sympy(model.equation("sympy")), expected, atol=1e-7)
    protected = X.assign(b=0.0)
    np.testing.assert_allclose(from_text(side, protected), model.predict(protected), atol=1e-4)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "learner",
    [
        None,
        linear_model.SGDClassifier("log_loss", alpha=0.1),
        linear_model.SGDClassifier("modified_huber", alpha=0.1),
        svm.LinearSVC(),
    ],
    ids=repr,
)
def test_each_form_of_a_classifier_computes_its_scores(best_of, learner, n_classes):
    labels = pd.qcut(Y, n_classes, labels=["k", "m", "n"][:n_classes]).astype(str)
    model = to_estimator(best_of(X, labels, FORMULAS, learner=learner))
    expected = model.decision_function(X).reshape(len(X), -1)
    *lines, link = model.equation().splitlines()
    scores = np.column_stack([from_text(line.partition(" = ")[2]) for line in lines])
    np.testing.assert_allclose(scores, expected, atol=1e-4)
    latex = [line.partition(" &= ")[2] for line in model.equation("latex").splitlines()[1:-2]]
    np.testing.assert_allclose(np.column_stack([*map(from_latex, latex)]), expected, atol=1e-4)
    values = from_sympy(model.equation("sympy")).reshape(len(X), -1)
    if not hasattr(model, "predict_proba"):
        np.testing.assert_allclose(values, expected, atol=1e-7)
        assert "P(" not in link
        return
    shares = model.predict_proba(X)[:, int(n_classes == 2) :]
    np.testing.assert_allclose(values, shares, atol=1e-7)
    if learner is None and n_classes == 2:
        assert link == 'P(size == "m") = 1 / (1 + exp(-score))'
        np.testing.assert_allclose(expit(scores), shares, atol=1e-4)
    elif learner is None:
        assert [line.split()[0] for line in lines] == ['score("k")', 'score("m")', 'score("n")']
        np.testing.assert_allclose(softmax(scores, axis=1), shares, atol=1e-4)


def test_an_exact_law_has_no_intercept_and_no_coefficient_of_one(best_of):
    y, learner = X.a * X.b - 2.5 * X.c, linear_model.LinearRegression()
    model = to_estimator(best_of(X, y, ["a * b", "c"], learner=learner))
    assert model.equation() == "y = a * b - 2.5 * c"
    assert model.equation("latex") == (
        r"\mathrm{y} = \mathrm{a} \cdot \mathrm{b} - 2.5 \cdot \mathrm{c}"
    )
    a, b, c = sympy.symbols("a b c")
    assert model.equation("sympy") == a * b - 2.5 * c


def test_a_level_is_an_indicator():
    table = pd.DataFrame({"hue": ["red", "blue"] * 20})
    model = FEWRegressor(linear_model.LinearRegression(), search="paper", generations=0)
    model.set_params(max_terms=1, max_engineered=0, population_size=2, random_state=0)
    model.fit(table, 4 + 3 * (table.hue == "red"))
    assert model.equation() in ('y = 4 + 3 * (hue == "red")', 'y = 7 - 3 * (hue == "blue")')
    function = sympy.lambdify([sympy.Symbol("hue")], model.equation("sympy"))
    np.testing.assert_allclose(function(np.array(["red", "blue"])), [7, 4])


def test_what_has_no_equation_says_so(best_of):
    model = to_estimator(best_of(X, Y, FORMULAS, learner=tree.DecisionTreeRegressor()))
    with pytest.raises(ValueError, match=r"Only a linear learner.*DecisionTreeRegressor"):
        model.equation()
    with pytest.raises(ValueError, match=r"form must be one of \['text', 'latex', 'sympy'\]"):
        model.equation("html")


@pytest.mark.skipif(shutil.which("pdflatex") is None, reason="needs pdflatex")
def test_pdflatex_compiles_an_equation_with_awkward_labels(best_of, tmp_path):
    labels = ["50% & up", "\\end{x} @y", "≥65_#"]
    targets = [Y, *(pd.qcut(Y, n, labels=labels[:n]).astype(str) for n in (2, 3))]
    models = [to_estimator(best_of(X, y.rename("$ per m^2 @k"), FORMULAS)) for y in targets]
    body = "\n".join(rf"\[{model.equation('latex')}\]" for model in models)
    page = (
        rf"\documentclass{{article}}\usepackage{{amsmath}}\begin{{document}}{body}\end{{document}}"
    )
    (tmp_path / "page.tex").write_text(page, encoding="utf-8")
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "page.tex"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, check=False)
    assert result.returncode == 0, result.stdout[-500:]
