"""The user's own form, against SciPy and statsmodels."""

import re

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.optimize import curve_fit

from few_deap import FEWClassifier, FEWRegressor, FEWSurvival, load

SATURATION = "{Vmax} * x / ({K} + x)"
CURVES = {
    SATURATION: (lambda x, a, b: a * x / (b + x), (200, 0.8)),
    "{a} + {b} * exp(-{c} * x)": (lambda x, a, b, c: a + b * np.exp(-c * x), (20, 80, 0.6)),
    "{h} * exp(-((x - {m}) / {w})**2)": (
        lambda x, h, m, w: h * np.exp(-(((x - m) / w) ** 2)),
        (90, 4.5, 0.7),
    ),
}


def measured(form=SATURATION, n=40, seed=0):
    rng, (function, truth) = np.random.default_rng(seed), CURVES[form]
    X = pd.DataFrame({"x": rng.uniform(0.1, 8, n)})
    return X, function(X.x, *truth) + rng.normal(0, 2, n)


def batches(n=90):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"t": rng.uniform(0, 5, n), "batch": np.resize(list("ABC"), n)})
    rates = X.batch.map({"A": 0.2, "B": 0.6, "C": 1.1})
    return X, 5 * np.exp(-rates * X.t) + rng.normal(0, 0.03, n)


@pytest.mark.parametrize("form", CURVES)
def test_constants_and_errors_agree_with_curve_fit(form):
    X, y = measured(form)
    values, covariance = curve_fit(CURVES[form][0], X.x, y, CURVES[form][1])
    errors = np.sqrt(covariance.diagonal())
    found = FEWRegressor(form=form, noise="additive").fit(X, y).constants_
    assert_allclose(found[["value", "std_err"]].T, [values, errors], rtol=1e-4)
    reach = stats.t.ppf(0.975, len(y) - len(values)) * errors
    assert_allclose(found[["low", "high"]].T, [values - reach, values + reach], rtol=1e-4)


@pytest.mark.parametrize("noise", ["additive", "proportional"])
def test_constants_of_many_levels_agree_with_a_fit_of_each_level(noise):
    rng, site = np.random.default_rng(0), np.repeat(np.arange(30), 10)
    X = pd.DataFrame({"x": np.tile(np.geomspace(0.2, 20, 10), 30), "site": site})
    height, half = rng.uniform(5, 15, 30)[site], rng.uniform(0.5, 6, 30)[site]
    y = height * X.x / (half + X.x) * rng.lognormal(0, 0.05, 300)
    model = FEWRegressor(form="{V[site]} * x / ({K[site]} + x)", noise=noise)
    found = model.fit(X.astype({"site": "category"}), y).constants_
    scale = np.log if noise == "proportional" else np.asarray
    for level, own in found.groupby("level"):
        rows = site == int(level)
        values = curve_fit(
            lambda x, V, K: scale(V * x / (K + x)),
            X.x[rows],
            scale(y[rows]),
            [height[rows][0], half[rows][0]],
        )
        assert_allclose(own["value"], values[0], rtol=1e-4)
    assert len(found) == 60


def test_the_band_is_the_delta_methods():
    X, y = measured()
    (top, half), covariance = curve_fit(CURVES[SATURATION][0], X.x, y, (200, 1))
    x = np.array([0.2, 1.0, 7.0])
    slopes = np.array([x / (half + x), -top * x / (half + x) ** 2])
    expected = stats.t.ppf(0.975, 38) * np.sqrt((slopes * (covariance @ slopes)).sum(axis=0))
    constants = FEWRegressor(form=SATURATION, noise="additive").fit(X, y).model_.chosen.constants
    assert_allclose(constants.band({0: x}), expected, rtol=1e-3)


def test_proportional_noise_is_recognised_and_fitted_on_the_log_scale():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": np.geomspace(0.01, 1000, 40)})
    y = 3 * X.x**0.7 * rng.lognormal(0, 0.2, 40)
    model = FEWRegressor(form="{a} * x**{b}").fit(X, y)
    slope, level = np.polyfit(np.log(X.x), np.log(y), 1)
    assert model.noise_ == "proportional"
    assert_allclose(model.constants_["value"], [np.exp(level), slope], rtol=1e-5)
    assert FEWRegressor(form=SATURATION).fit(*measured()).noise_ == "additive"


@pytest.mark.parametrize("kind", ["classes", "poisson", "survival"])
def test_under_a_link_the_form_is_the_linear_predictor(kind):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.uniform(0.5, 4, 200)})
    design, form = sm.add_constant(np.log(X.x)), "{a} + {b} * log(x)"
    if kind == "classes":
        y = rng.random(200) < X.x**2 / (3 + X.x**2)
        model, reference = FEWClassifier(form=form), sm.GLM(y, design, sm.families.Binomial())
    elif kind == "poisson":
        model, y = FEWRegressor(form=form, loss="poisson"), rng.poisson(2 * X.x)
        reference = sm.GLM(y, design, sm.families.Poisson())
    else:
        y = pd.DataFrame({"time": rng.exponential(1 / X.x), "event": rng.random(200) < 0.8})
        model = FEWSurvival(form="{b} * log(x)")
        reference = sm.PHReg(y["time"], np.log(X[["x"]]), y["event"], ties="efron")
    found = model.fit(X, y).constants_
    fitted = reference.fit(scale="X2") if kind == "poisson" else reference.fit()
    assert_allclose(found[["value", "std_err"]].T, [fitted.params, fitted.bse], rtol=1e-3)


@pytest.mark.parametrize(
    "options",
    [{"form": "{a} * exp(-{k[batch]} * t)"}, {"form": "{a} * exp(-{k} * t)", "by": "batch"}],
)
def test_a_constant_differs_by_level_only_where_it_must(options):
    found = FEWRegressor(**options).fit(*batches()).constants_
    assert found["name"].tolist() == ["a", "k", "k", "k"]
    assert found["level"].tolist() == [None, "A", "B", "C"]
    assert_allclose(found["value"], [5, 0.2, 0.6, 1.1], rtol=0.03)


@pytest.mark.parametrize("by", [None, "batch"])
def test_the_search_finds_a_rate_for_each_level(by):
    found = FEWRegressor(by=by, generations=1, random_state=0).fit(*batches()).constants_
    assert_allclose(found["value"], [5, -0.2, -0.6, -1.1], rtol=0.03)


@pytest.mark.parametrize("option", ["include", "initial_features"])
def test_named_constants_are_fitted_beside_the_other_terms(option):
    X, y = measured(n=80)
    X["z"] = np.random.default_rng(1).normal(size=80)
    y = y + 15 * X.z
    model = FEWRegressor(**{option: [SATURATION]}, generations=1, random_state=0).fit(X, y)
    values, _ = curve_fit(
        lambda _, c, top, half, b: c + top * X.x / (half + X.x) + b * X.z, None, y, (0, 200, 1, 0)
    )
    found = model.constants_.set_index("name")["value"]
    assert_allclose(found[["intercept", "Vmax", "K", "z"]], values, rtol=1e-3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"form": "{a} * {b} * x"}, "cannot tell a and b apart"),
        ({"form": "Vmax * x"}, r"no usable column 'Vmax'; write a constant to fit as \{Vmax\}"),
        ({"form": "2 * x"}, "must have a constant to fit"),
        ({"form": "{a} * log(x - 3)"}, r"log\(x - 3\) is undefined in \d+ row"),
        ({"form": "{a=one} * x"}, "starting value of a must be a number"),
        ({"form": "{a[x]} * x"}, "too many levels"),
        ({"form": SATURATION, "max_terms": 2}, "does not go with max_terms"),
        ({"by": "nothing"}, "nothing"),
        ({"noise": "loud"}, "noise must be"),
        ({"noise": "proportional", "loss": "gamma"}, "is for the squared error"),
        ({"clip": "yes"}, "clip must be"),
    ],
)
def test_a_refusal_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        FEWRegressor(**options).fit(*measured())


def test_a_gap_in_a_column_of_the_form_is_refused():
    X, y = measured()
    X.loc[3, "x"] = np.nan
    with pytest.raises(ValueError, match="'x', which is missing in 1 row"):
        FEWRegressor(form=SATURATION).fit(X, y)


def test_a_constant_target_has_no_slope():
    found = FEWRegressor(form="{a} + {b} * x").fit(measured()[0], np.full(40, 3.0)).constants_
    assert_allclose(found["value"], [3, 0], atol=1e-12)


def test_a_form_survives_a_file_and_an_export(tmp_path):
    X, y = batches()
    model = FEWRegressor(form="{a} * exp(-{k[batch]} * t)").fit(X, y)
    model.save(tmp_path / "m.few")
    loaded, module = load(tmp_path / "m.few"), {}
    exec(model.to_python(), module)  # noqa: S102
    new = X.assign(t=30 * X.t - 70)
    pd.testing.assert_frame_equal(loaded.constants_, model.constants_)
    assert (loaded.summary(), loaded.equation()) == (model.summary(), model.equation())
    assert_allclose([loaded.predict(new), module["predict"](new)], [model.predict(new)] * 2, 1e-9)


@pytest.mark.parametrize("form", ["{a} + {b} * exp(-{c} * x)", None])
def test_printed_digits_are_those_of_the_constants(form):
    X, y = measured("{a} + {b} * exp(-{c} * x)")
    model = FEWRegressor(form=form, noise="additive", generations=1, random_state=0).fit(X, y)
    printed = re.findall(r"\d+\.?\d*", model.equation())
    for text, value in zip(printed, model.constants_["value"], strict=True):
        assert float(text) == round(abs(value), len(text.partition(".")[2]))


def test_arithmetic_on_constants_is_printed_as_it_was_written(tmp_path):
    X = pd.DataFrame({"t": np.linspace(0, 20, 30)})
    model = FEWRegressor(form="{A} * exp(-log(2) * t / {half})").fit(X, 5 * 0.5 ** (X.t / 4))
    model.save(tmp_path / "model.json")
    assert load(tmp_path / "model.json").equation() == "y = 5 * exp(-log(2) * t / 4)"


@pytest.mark.parametrize("option", ["form", "include"])
@pytest.mark.parametrize("rate", [0.17, -0.17])
def test_a_huge_exponential_with_a_tiny_coefficient_predicts_as_fitted(option, rate):
    X, form = pd.DataFrame({"year": np.arange(1990, 2021.0)}), "{a} * exp({b} * year)"
    truth = 3 * np.exp(rate * (X.year - 1990))
    y = truth + np.random.default_rng(0).normal(0, 0.001 * truth.std(), 31)
    options = {"form": form} if option == "form" else {"include": [form], "generations": 0}
    assert_allclose(FEWRegressor(**options).fit(X, y).predict(X), truth, atol=0.003 * truth.std())


@pytest.mark.parametrize("rate", [0.3, 0.5, -0.5])
def test_a_constant_past_the_range_of_floats_is_refused(rate):
    X = pd.DataFrame({"year": np.arange(1990, 2021.0)})
    with pytest.raises(ValueError, match=r"a would be outside .* origin"):
        FEWRegressor(form="{a} * exp({b} * year)").fit(X, np.exp(rate * (X.year - 1990)))


def test_a_difference_of_constants_is_printed_without_rounding_error():
    X = pd.DataFrame({"x": np.tile([1.0, 2, 3], 2), "g": np.repeat(["p", "q"], 3)})
    model = FEWRegressor(form="{a[g]} * x").fit(X, X.x * np.repeat([0.0679, 0.0682], 3))
    assert "0.0679 + 0.0003 " in model.equation("latex")
    model = FEWRegressor(form="{a} + ({b} - {a}) / x").fit(X, 100.1 + 0.2 / X.x)
    assert model.equation() == "y = 100.1 + 0.2 / x"


def test_the_front_ends_with_a_curve_that_the_search_found():
    X, y = measured()
    model = FEWRegressor(generations=1, random_state=0).fit(X, y)
    assert model.front_[["terms", "chosen"]].to_numpy().tolist() == [[1, True]]
    assert model.at(terms=2).equation() == model.equation()


@pytest.mark.parametrize(("gain", "n_constants"), [(5.0, 2), (6.5, 3)])
def test_a_split_by_level_pays_for_its_value_and_for_the_choice_of_constant(gain, n_constants):
    X = pd.DataFrame({"x": np.arange(80.0) % 40, "g": np.repeat(["p", "q"], 40)})
    step = np.sqrt(np.expm1(gain / 80)) * np.repeat([-1, 1], 40)  # The price is log(80 * 2**2).
    y = X.x + step + np.tile([1, -1, -1, 1], 20)
    assert len(FEWRegressor(form="{a} + {b} * x", by="g").fit(X, y).constants_) == n_constants
