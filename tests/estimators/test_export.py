import random
import subprocess
import sys
import types
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sympy
from sklearn import linear_model, svm
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.tree import DecisionTreeClassifier
from sympy.core.symbol import Str

from few_deap import FEWClassifier, FEWRegressor, gp, load
from few_deap.estimators.base import adopt
from few_deap.gp.operators import BUILTIN
from few_deap.learners.representation import Representation
from few_deap.learners.representation import make_pipeline as scaled

NUMBER, TEXT, FLAG, DATE = "sin", 'say """hi"""\n\\ `#`', "да", "1/0 {x}"
LEVELS = ["'); raise SystemExit #", 'a"b\\', "紅\n"]
QUICK = {"search": "paper", "generations": 1, "population_size": 12, "random_state": 0}


def table(seed, n=90):
    rng = np.random.default_rng(seed)
    hours = pd.to_timedelta(rng.integers(0, 30_000, n), unit="h")
    X = pd.DataFrame(
        {
            NUMBER: rng.normal(size=n),
            7: pd.array(rng.integers(-2, 3, n), dtype="Int64"),
            TEXT: pd.Series(rng.choice(LEVELS, n), dtype=object),
            FLAG: pd.array(rng.random(n) < 0.5, dtype="boolean"),
            DATE: (pd.Timestamp("2019", tz="UTC") + hours).tz_convert("Asia/Tokyo"),
            "wait": hours / 7,
        }
    )
    return X.mask(rng.random(X.shape) < 0.1)


X, NEW = table(0), table(1)
NEW.loc[:2, NUMBER], NEW.loc[3, TEXT] = [1e300, -1e300, 0], "unseen"
Y = (X[NUMBER].fillna(0) * 3 + (X[TEXT] == LEVELS[0])).to_numpy(float)


def imported(model):
    module = types.ModuleType("exported")
    exec(model.to_python(), vars(module))  # noqa: S102
    return module


def lambdified(model, rows):
    symbols = [sympy.Symbol(str(name)) for name in rows]
    function = sympy.lambdify(symbols, model.to_sympy(exact=True), "numpy", dummify=True)
    with np.errstate(all="ignore"):
        outputs = function(*[rows[name] for name in rows])
    return np.column_stack([one + np.zeros(len(rows)) for one in outputs])


@pytest.fixture(scope="module")
def every_kind():
    """A model whose features are each encoded column, and random trees of every operator."""
    model = FEWRegressor(output_type="mixed", **QUICK).fit(X, Y)
    pset, rng = model.model_.chosen.features.pset, random.Random(0)
    trees = [gp.Feature([one]) for one in pset.variables]
    trees += [gp.Feature(gp.genTyped(pset, 1, 4, rng=rng)) for _ in range(60)]
    assert {node.name for tree in trees for node in tree} >= set(BUILTIN)
    assert len({one.column.kind for one in pset.variables}) == 9
    width = len(trees)
    limit = np.where(np.arange(width) % 3 == 2, 0.75, 1e100)
    learner = linear_model.Ridge().fit(np.eye(width), np.arange(width))
    fit = replace(
        model.model_.chosen,
        features=Representation(trees, pset, -limit, limit),
        importances=np.ones(width),
        pipeline=scaled(np.zeros(width), np.ones(width), learner),
        linear=(learner.coef_, learner.intercept_),
    )
    adopt(model, replace(model.model_, chosen=fit))
    return model


@pytest.mark.parametrize("rows", [X, NEW], ids=["training", "new"])
def test_each_exact_form_equals_transform_to_the_bit(every_kind, rows, tmp_path):
    expected = every_kind.transform(rows)
    np.testing.assert_array_equal(imported(every_kind).transform(rows), expected)
    np.testing.assert_array_equal(lambdified(every_kind, rows), expected)
    every_kind.save(tmp_path / "model.few")  # The file holds the formulas as text.
    np.testing.assert_array_equal(load(tmp_path / "model.few").transform(rows), expected)


def test_exact_sympy_takes_one_row_through_subs():
    rows = pd.DataFrame(
        {
            "a": [1, 2, np.nan, 7] * 3,
            "k": ["u", "v", "v"] * 4,
            "d": pd.date_range("2020", periods=12),
        }
    )
    formula = '(k == "u") * weekday(d) / a'
    model = FEWRegressor(initial_features=[formula], **QUICK | {"search": "guided"})
    model.fit(
        pd.concat([rows] * 4),
        np.tile((rows.k == "u") * rows.d.dt.day_of_week / rows.a.fillna(2), 4),
    )
    expression = model.to_sympy(exact=True)[model.features_["size"].argmax()]
    a, k, d = sympy.symbols("a k d")
    friday = {k: Str("u"), d: Str("2024-03-01")}
    values = [float(expression.subs({**friday, a: value})) for value in (8, sympy.nan, 0)]
    assert values[:2] == [0.5, 2]
    assert values[2] > 1e6  # Held short of the pole.
    unguarded = model.set_params(clip=False).to_sympy(exact=True)[model.features_["size"].argmax()]
    assert float(unguarded.subs({**friday, a: 0})) == 1


def test_there_is_one_readable_form_for_each_feature(every_kind):
    expressions, latex = every_kind.to_sympy(), every_kind.to_latex()
    assert len(expressions) == len(latex) == len(every_kind.features_)
    assert (expressions[0], latex[0]) == (sympy.Symbol("sin"), r"\mathrm{sin}")
    for expression, inputs in zip(expressions, every_kind.features_["inputs"], strict=True):
        assert {symbol.name for symbol in expression.free_symbols} <= set(inputs)


@pytest.mark.slow
def test_the_module_stands_alone_and_the_package_imports_little(every_kind, tmp_path):
    (tmp_path / "exported.py").write_text(every_kind.to_python(), encoding="ascii")
    NEW.to_pickle(tmp_path / "rows.pkl")
    every_kind.save(tmp_path / "model.few")
    script = """
import sys, numpy, pandas, exported
rows = pandas.read_pickle("rows.pkl")
numpy.save("predicted.npy", exported.predict(rows))
print(sorted({"few_deap", "sklearn", "deap", "scipy"} & set(sys.modules)))
import few_deap
model = few_deap.load("model.few")
model.predict(rows), model.to_latex(), model.to_python(), model.save("model.few")
print(sorted({"sympy", "skops", "matplotlib"} & set(sys.modules)))
"""
    command = [sys.executable, "-W", "error", "-c", script]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.split() == ["[]", "[]"], result.stderr
    np.testing.assert_allclose(np.load(tmp_path / "predicted.npy"), every_kind.predict(NEW))


def test_the_module_finds_columns_by_name_and_refuses_wrong_ones(every_kind):
    module = imported(every_kind)
    shuffled = NEW[NEW.columns[::-1]].assign(extra=1).set_axis(NEW.index[::-1])
    np.testing.assert_array_equal(module.transform(shuffled), every_kind.transform(NEW))
    for rows, message in [
        (NEW.drop(columns="wait"), "one column 'wait'; it has 0"),
        (NEW.assign(sin=np.inf), "'sin' has inf in row 0"),
        (NEW.assign(**{TEXT: 1}), "another type"),
        (NEW.assign(wait=1.5), "another type"),
        (np.zeros((2, 3)), "must have 6 columns"),
    ]:
        with pytest.raises(ValueError, match=message):
            module.transform(rows)


def test_a_model_of_an_array_exports_by_position():
    rows = np.random.default_rng(0).normal(size=(40, 3))
    model = FEWRegressor(**QUICK).fit(rows, rows[:, 0] * rows[:, 1])
    for given in (rows, rows.tolist(), pd.DataFrame(rows, columns=list("pqr"))):
        np.testing.assert_array_equal(imported(model).transform(given), model.transform(rows))


@pytest.mark.parametrize(
    ("learner", "labels"),
    [
        (None, [False, True]),
        (None, np.array(LEVELS, dtype=object)),
        (linear_model.LogisticRegression(), np.array([3, 5, 9], dtype=np.uint8)),
        (linear_model.SGDClassifier(loss="log_loss", alpha=1), [1.0, 2.0, 3.0]),
        (linear_model.SGDClassifier(loss="modified_huber", alpha=0.1), [1, 2, 3]),
        (linear_model.RidgeClassifier(), LEVELS),
        (make_pipeline(MinMaxScaler(), svm.LinearSVC()), ["a", "b"]),
    ],
)
def test_a_linear_classifier_predicts_in_the_module(learner, labels):
    y = np.asarray(labels)[pd.qcut(Y, len(labels), labels=False)]
    model = FEWClassifier(learner, **QUICK).fit(X, y)
    module = imported(model)
    np.testing.assert_array_equal(module.predict(NEW), model.predict(NEW), strict=True)
    assert hasattr(module, "predict_proba") == hasattr(model, "predict_proba")
    for name in filter(vars(module).get, ("predict_proba", "decision_function")):
        np.testing.assert_allclose(getattr(module, name)(X), getattr(model, name)(X), atol=1e-9)


@pytest.mark.parametrize(
    "learner", [None, linear_model.Lasso(0.1), linear_model.PoissonRegressor()]
)
def test_a_linear_regressor_predicts_in_the_module(learner):
    model = FEWRegressor(learner, **QUICK).fit(X, Y + 20)
    far = X.assign(sin=X[NUMBER] * 10)
    predicted = []
    for clip in (True, False):
        predicted.append(imported(model.set_params(clip=clip)).predict(far))
        np.testing.assert_allclose(predicted[-1], model.predict(far), rtol=1e-9)
    assert predicted[0].max() < predicted[1].max()


@pytest.mark.parametrize(
    "learner", [DecisionTreeClassifier(), svm.SVC(kernel="linear", decision_function_shape="ovo")]
)
def test_another_learner_exports_only_the_features(learner):
    model = FEWClassifier(learner, **QUICK).fit(X, pd.qcut(Y, 3, labels=False))
    module = imported(model)
    assert not hasattr(module, "predict")
    np.testing.assert_array_equal(module.transform(NEW), model.transform(NEW))


@pytest.mark.parametrize("method", ["to_sympy", "to_latex", "to_python"])
def test_exports_need_a_fitted_model(method):
    with pytest.raises(NotFittedError):
        getattr(FEWRegressor(), method)()
