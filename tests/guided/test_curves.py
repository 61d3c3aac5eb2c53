"""The search for one whole formula, against the curves that made the rows."""

import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import r2_score

from few_deap import FEWRegressor, gp, guided, make_toolbox
from few_deap.gp.expr import call, variable
from few_deap.guided.cost.curve_cost import CurveCost
from few_deap.guided.curves.moves import squares_beside
from few_deap.guided.curves.reductions import reductions
from few_deap.nonlinear.form import Form, constant
from few_deap.nonlinear.least_squares import FormFit, fit_form
from few_deap.nonlinear.sample import Sample
from few_deap.nonlinear.terms import tidied

QUICK = {"generations": 1, "population_size": 20, "random_state": 0}
PEAK = "c * exp(-c * ((x - c) / c)**2)"


def peak(x, centre, width):
    return np.exp(-0.5 * ((x - centre) / width) ** 2)


def skeleton(model):
    """Give the equation with c for each fitted number."""
    return re.sub(
        r"(?<!\*\*)\b(?!1\b(?!\.))\d[\d.]*(e-\d+)?", "c", model.equation().split(" = ")[1]
    )


@pytest.mark.parametrize(
    ("truth", "spelling"),
    [
        (lambda x: 212 * x / (1.3 + x), "c * x / (c + x)"),
        (lambda x: 70 / (1 + np.exp(-1.2 * (x - 4.6))), "c / (1 + exp(-c * (x - c)))"),
        (lambda x: 20 + 83 * np.exp(-0.55 * x), "c + c * exp(-c * x)"),
        (lambda x: 7 * peak(x, 6.2, 0.8), PEAK),
        (lambda x: 3.3 * peak(x, 3, 0.6) + 1.9 * peak(x, 6.5, 0.9), f"{PEAK} + {PEAK}"),
        (lambda x: 3.3 * np.exp(0.23 * x), "c * exp(c * x)"),
    ],
    ids=["saturation", "logistic", "decay", "peak", "two peaks", "growth"],
)
def test_a_curve_is_found_in_its_fields_spelling_and_holds_beyond_the_rows(truth, spelling):
    rng = np.random.default_rng(0)
    X, far = pd.DataFrame({"x": rng.uniform(0.1, 10, 60)}), pd.DataFrame({"x": np.arange(1, 20.0)})
    model = FEWRegressor(**QUICK).fit(X, truth(X.x) + rng.normal(0, 0.02 * truth(X.x).std(), 60))
    assert skeleton(model) == spelling
    assert r2_score(truth(far.x), model.predict(far)) > 0.995


def test_a_curve_is_a_factor_of_a_law_beside_a_spare_column():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0.2, 8, (60, 3)), columns=["E", "S", "spare"])
    y = 4.7 * X.E * X.S / (0.8 + X.S) * rng.normal(1, 0.03, 60)
    model = FEWRegressor(**QUICK).fit(X, y)
    assert (skeleton(model), model.noise_) == ("c * E * S / (c + S)", "proportional")
    assert model.constants_["value"].tolist() == pytest.approx([4.7, 0.8], rel=0.05)


@pytest.mark.parametrize("seed", [0, 1])
@pytest.mark.parametrize(
    ("truth", "spelling"),
    [
        (
            lambda x: 2.6 * np.exp(-0.4 * x) * np.sin(3.3 * x + 0.7),
            "c * sin(c * x + c) * exp(-c * x)",
        ),
        (lambda x: 2.6 * x**1.6 * np.exp(-0.7 * x), "c * x**c * exp(-c * x)"),
        (lambda x: 3.3 + 0.4 * x + 1.5 * np.sin(2.3 * x + 0.7), "c + c * x + c * sin(c * x + c)"),
        (lambda x: 5.5 - 0.3 * x + 4.4 * peak(x, 6.2, 0.6), f"c - c * x + {PEAK}"),
        (lambda x: 40 - 1.3 * (x - 4.4) ** 2, "c - c * (x - c)**2"),
        (lambda x: 2.6 * peak(x, 2.4, 0.7) + 2.3 * peak(x, 5, 0.8), f"{PEAK} + {PEAK}"),
    ],
    ids=[
        "damped wave",
        "rise and decay",
        "wave on a line",
        "peak on a line",
        "parabola",
        "near peaks",
    ],
)
def test_curves_of_one_column_combine(truth, spelling, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"x": rng.uniform(0.1, 10, 60)})
    y = truth(X.x)
    model = FEWRegressor(**QUICK).fit(X, y + rng.normal(0, 0.03 * y.std(), 60))
    found = re.sub(r"\*\*\d\.c", "**c", skeleton(model))
    assert sorted(found.replace("- ", "+ ").split()) == sorted(spelling.replace("- ", "+ ").split())
    assert r2_score(y, model.predict(X)) > 0.9995


@pytest.mark.parametrize(
    "truth",
    [
        lambda x: np.sin(3 * x) + 0.7 * np.sin(3.9 * x),
        lambda x: 31 * np.exp(-1.6 * x) + 9 * np.exp(-0.17 * x),
    ],
    ids=["two waves", "two decays"],
)
def test_a_sum_of_curves_is_found_beside_spare_columns_and_reads_none(truth):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 10, (80, 3)), columns=["spare", "x", "other"])
    model = FEWRegressor(**QUICK).fit(X, truth(X.x) + rng.normal(0, 0.02 * truth(X.x).std(), 80))
    assert [set(inputs) for inputs in model.features_["inputs"]] == [{"x"}, {"x"}]
    assert r2_score(truth(X.x), model.predict(X)) > 0.9995


@pytest.mark.parametrize("rate", [0.03, 0.17, 0.4, -0.4])
def test_growth_over_calendar_years_is_measured_from_a_round_year(rate):
    X = pd.DataFrame({"year": np.arange(1991, 2022.0)})
    truth = 120 * np.exp(rate * (X.year - 1990))
    model = FEWRegressor(**QUICK).fit(X, truth * np.random.default_rng(0).lognormal(0, 0.01, 31))
    assert re.fullmatch(r"y = [\d.]+ \* exp\([-\d.]+ \* \(year - 1990\)\)", model.equation())
    np.testing.assert_allclose(model.predict(X), truth, rtol=0.02)


def test_a_wave_over_calendar_years_keeps_the_error_of_its_frequency():
    X = pd.DataFrame({"year": 1974 + np.arange(72) / 12})
    y = 20 + 7 * np.sin(2 * np.pi * X.year + 0.8) + np.random.default_rng(0).normal(0, 2, 72)
    constants = FEWRegressor(**QUICK).fit(X, y).constants_
    frequency = constants.loc[(constants["value"] - 2 * np.pi).abs().idxmin()]
    assert frequency["value"] == pytest.approx(2 * np.pi, abs=0.1)
    assert frequency["std_err"] == pytest.approx(2 / 7 / np.sqrt(72 / 2) / X.year.std(), rel=0.3)


def test_a_few_large_rows_do_not_veto_a_law_with_proportional_noise():
    for seed in range(3):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(np.exp(rng.uniform(0, 5, (60, 4))), columns=["a", "b", "d", "spare"])
        y = 0.8 * X.a**1.2 * X.b**0.85 / X.d**1.15 * rng.normal(1, 0.03, 60)
        values = FEWRegressor(**QUICK).fit(X, y).constants_["value"].tolist()
        assert values == pytest.approx([0.8, 1.2, 0.85, -1.15], rel=0.05)


def test_a_law_over_decades_fits_its_small_values():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": np.geomspace(0.01, 5000, 50)})
    model = FEWRegressor(**QUICK).fit(X, 8 * X.x**0.75 * rng.lognormal(0, 0.3, 50))
    assert re.fullmatch(r"y = [\d.]+ \* x\*\*0\.7\d*", model.equation())
    np.testing.assert_allclose(model.predict(X), 8 * X.x**0.75, rtol=0.25)


def test_a_smooth_misfit_of_precise_rows_is_not_patched():
    X = pd.DataFrame({"x": np.linspace(0, 10, 25)})
    wobble = 0.4 * np.sin(X.x**2 / 9) + np.random.default_rng(0).normal(0, 0.15, 25)
    model = FEWRegressor(**QUICK).fit(X, 70 / (1 + np.exp(-0.9 * (X.x - 4.6))) + wobble)
    assert len(model.features_) == 1


def test_a_grid_does_not_hide_the_plainest_curve():
    X = pd.DataFrame({"x": np.repeat([0.2, 0.5, 1, 2, 4, 8], 4)})
    y = 200 * X.x / (1 + X.x) + np.tile([-2, -0.5, 0.5, 2], 6)
    assert re.fullmatch(
        r"y = 200\S* \* x / \(\S+ \+ x\)", FEWRegressor(**QUICK).fit(X, y).equation()
    )


@pytest.mark.parametrize(("rate", "is_refused"), [(2.0, False), (200.0, True)])
def test_a_step_in_disguise_is_no_whole_formula(rate, is_refused):
    x, column = np.linspace(0, 20, 150), gp.Column("x")
    y = 5 / (1 + np.exp(np.minimum(rate * (8 - x), 500))) + np.resize([0.1, -0.1], 150)
    height, steepness, centre = leaves = list(map(constant, "abc"))
    formula = height / (1.0 + call("exp", steepness * (centre - variable(0, column))))
    form = Form(formula, {}).edited(formula, dict(zip(leaves, [5, rate, 8], strict=True)))
    sample = Sample.of(x[:, None], y, None)
    with np.errstate(all="ignore"):
        price = CurveCost(sample, guided.Settings(), 1).conduct(FormFit(form, sample))
    assert (price == np.inf) == is_refused


@pytest.mark.parametrize(("width", "is_refused"), [(0.2, True), (2.0, False)])
def test_a_peak_is_wider_than_its_columns_steps(width, is_refused):
    x, (height, centre, scale) = variable(0, gp.Column("x")), map(constant, "abc")
    values = {height: np.array([5.0]), centre: np.array([4.1]), scale: np.array([width])}
    form = Form(height * call("exp", -0.5 * ((x - centre) / scale) ** 2), values)
    X = np.repeat(np.arange(9.0), 10)[:, None]
    y = 5 * peak(X[:, 0], 4.1, width) + np.random.default_rng(0).normal(0, 0.1, 90)
    sample = Sample.of(X, y, None)
    cost = CurveCost(sample, guided.Settings(), 1).conduct(FormFit(form, sample))
    assert (cost == np.inf) == is_refused


@pytest.mark.parametrize("scale", [1.0, 1e200])
def test_the_gain_of_a_further_constant_does_not_depend_on_its_scale(scale):
    x, slope = np.arange(1.0, 9), constant("a")
    y = 2 * x + np.sin(x)
    form = Form(slope * variable(0, gp.Column("x")), {slope: np.array([x @ y / (x @ x)])})
    left = np.linalg.lstsq(np.column_stack([x, x**2]), y)[1][0]
    fit = FormFit(form, Sample.of(x[:, None], y, None))
    assert squares_beside(fit, scale * x[None] ** 2) == pytest.approx(left)


def test_a_log_linear_target_gets_a_product_and_not_a_sum_that_goes_below_zero():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.uniform(0, 3, (600, 6)), columns=list("abcdef"))
    logs = 0.4 * (X.a + X.b - X.c + X.d)
    model = FEWRegressor(**QUICK).fit(X[:100], np.exp(logs[:100] + rng.normal(0, 0.5, 100)))
    assert r2_score(logs[100:], np.log(model.set_params(clip=False).predict(X[100:]))) > 0.85


@pytest.mark.parametrize(("pair", "slope"), [("a * b", 0.6), ("b**2", -0.4)])
def test_an_interaction_or_a_peak_on_the_log_scale_is_found(pair, slope):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(100, 5)), columns=list("abcde"))
    logs = 1 + 0.7 * X.c + slope * X.b * (X.a if "a" in pair else X.b)
    model = FEWRegressor(**QUICK).fit(X, np.exp(logs + rng.normal(0, 0.4, 100)))
    assert np.abs(np.log(model.predict(X)) - logs).mean() < 0.1


def test_few_noisy_rows_of_a_product_seldom_get_a_tangle():
    tangles = 0
    for rng in map(np.random.default_rng, range(12)):
        X = pd.DataFrame(rng.lognormal(1, 0.5, (16, 4)), columns=list("abcd"))
        y = 3 * X.a**0.7 * X.b**0.35 * X.c**-0.3 * rng.lognormal(0, 0.12, 16)
        features = FEWRegressor(**QUICK).fit(X, y).features_
        tangles += len(features) > 1 and features["engineered"].any()
    assert tangles <= 1


@pytest.mark.parametrize("n_rows", [4, 5, 6, 7])
def test_every_row_of_a_tiny_table_is_searched(n_rows):
    x = np.linspace(1, 10, n_rows)
    y = 9 * np.exp(-0.35 * x)
    assert sorted(make_toolbox(x[:, None], y, random_state=0).task.search.y) == sorted(y)
    assert "9 * exp(-0.35 * x0)" in FEWRegressor(**QUICK).fit(x[:, None], y).equation()


@pytest.mark.parametrize("row", [4, 9, 14])
def test_one_stray_row_gets_no_shape_of_its_own(row):
    x = np.linspace(1, 10, 15)
    y = np.random.default_rng(0).normal(10 * x / (2 + x), 0.1) + 3 * (np.arange(15) == row)
    assert len(FEWRegressor(**QUICK).fit(x[:, None], y).constants_) == 2


def test_the_squares_without_the_worst_row_are_those_of_a_refit():
    x, y = np.arange(9.0), np.random.default_rng(0).normal(size=9)
    a, b = map(constant, "ab")
    form = Form(a + b * variable(0, gp.Column("x")), {a: np.zeros(1), b: np.zeros(1)})
    refits = [np.polyfit(np.delete(x, at), np.delete(y, at), 1, full=True)[1] for at in range(9)]
    fit = fit_form(form, Sample.of(x[:, None], y, None))
    assert fit.squares_without_worst_row == pytest.approx(np.min(refits))


@pytest.mark.parametrize("centre", [5.4, 6.6, 7.2])
def test_a_steep_logistic_on_few_rows_is_not_imitated(centre):
    X = pd.DataFrame({"pH": np.linspace(2, 12, 11)})
    y = np.random.default_rng(0).normal(0.1 + 0.8 / (1 + 10 ** (centre - X.pH)), 0.003)
    model = FEWRegressor(**QUICK).fit(X, y)
    assert "/ (1 + exp(" in model.equation()
    assert np.abs(model.constants_["value"] - centre).min() < 0.1


def test_a_coefficient_is_not_tied_to_an_exponent_that_it_happens_to_equal():
    X = pd.DataFrame({"x": np.geomspace(1, 100, 30)})
    y = 1.3 * X.x**1.3 * np.random.default_rng(0).lognormal(0, 0.03, 30)
    found = FEWRegressor(**QUICK).fit(X, y).constants_
    assert found["value"].tolist() == pytest.approx([1.3, 1.3], rel=0.03)


def test_a_curve_keeps_to_the_users_operators():
    X = pd.DataFrame({"x": np.linspace(0.1, 10, 40)})
    y = 5 * np.exp(-0.4 * X.x) + np.random.default_rng(0).normal(0, 0.02, 40)
    assert "exp" not in FEWRegressor(operators=list("+-*/"), **QUICK).fit(X, y).equation()


def test_a_sharply_known_constant_of_two_digits_is_round():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"t": np.linspace(0, 12, 40)})
    y = 7.318 * np.exp(-0.25 * X.t) * rng.lognormal(0, 1e-5, 40)
    assert "exp(-0.25 * t)" in FEWRegressor(**QUICK).fit(X, y).equation()


def test_a_laws_factors_stand_in_the_order_of_the_table():
    for seed in range(4):
        rng = np.random.default_rng(seed)
        X = pd.DataFrame(rng.uniform(-1.5, 1.5, (300, 2)), columns=["a", "b"])
        model = FEWRegressor(**QUICK).fit(X, rng.normal(X.a * X.b, 0.3))
        assert model.features_.query("engineered")["formula"].tolist() == ["a * b"]


def test_a_step_that_is_written_from_its_top_can_lose_its_baseline():
    rng, x = np.random.default_rng(0), np.linspace(0, 10, 50)
    y = 70 / (1 + np.exp(-1.2 * (x - 4.6))) + rng.normal(0, 0.3, 50)
    sample, (top, height, rate, centre) = Sample.of(x[:, None], y, None), map(constant, "0123")
    step = height / (1.0 + call("exp", rate * (variable(0, gp.Column("x")) - centre)))
    starts = {top: 70.0, height: -70.0, rate: 1.2, centre: 4.6}
    fit = fit_form(Form(top, {}).edited(top + step, starts), sample)
    moves = reductions(fit, CurveCost(sample, guided.Settings(), 1))
    plainer = fit_form(min(moves, key=lambda move: move.squares).build(), sample)
    assert plainer.form.vector == pytest.approx([70, -1.2, 4.6], rel=0.02)


def test_a_factor_on_both_sides_of_the_line_cancels():
    x, y = (variable(at, gp.Column(name)) for at, name in enumerate("xy"))
    assert tidied(x**1.0 * (y + 2.0) * x / x) is x * (y + 2.0)
