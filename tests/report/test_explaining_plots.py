import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.inspection import partial_dependence
from sklearn.metrics import roc_auc_score
from sklearn.tree import DecisionTreeClassifier

from few_deap import FEWClassifier, FEWRegressor, FEWSurvival, report
from few_deap.report.coefficient_plots import one_term_a_line

FIXED = {"search": "paper", "generations": 0, "population_size": 2, "random_state": 0}


@pytest.fixture(scope="module")
def rows():
    """The target rises with a, but only because b does: the effect of a is a**2 - 9 * a."""
    rng = np.random.default_rng(0)
    a, grade = rng.uniform(0, 4, 150), rng.integers(3, size=150)
    X = pd.DataFrame({"a": a, "b": a + rng.normal(size=150)})
    X["grade"] = pd.Categorical.from_codes(grade, ["low", "mid", "high"], ordered=True)
    return X, a**2 - 9 * a + 20 * X["b"] + np.array([0, 1, 5])[grade]


@pytest.fixture(scope="module")
def exact(rows):
    model = FEWRegressor(initial_features=["a**2"], generations=0, random_state=0)
    return model.fit(*rows)


@pytest.fixture(scope="module")
def two(rows):
    y = rows[1] + np.random.default_rng(1).normal(0, 20, 150) > 30
    return FEWClassifier(**FIXED).fit(rows[0], y), y


def test_an_effect_adds_up_all_the_terms_of_a_column(exact, rows, ax):
    a, effect = report.plot_effect(exact, rows[0], column="a", ax=ax).lines[1].get_data()
    assert np.corrcoef(rows[0]["a"], rows[1])[0, 1] > 0
    assert (a.min(), a.max()) == (rows[0]["a"].min(), rows[0]["a"].max())
    assert_allclose(effect, a**2 - 9 * a - np.mean(a**2 - 9 * a), atol=1e-6)


def test_a_category_has_an_effect_for_each_level_in_order(exact, rows, ax):
    report.plot_effect(exact, rows[0], column="grade", ax=ax)
    assert [tick.get_text() for tick in ax.get_xticklabels()] == ["low", "mid", "high"]
    assert_allclose(ax.lines[1].get_ydata(), [-2, -1, 3], atol=1e-6)


def test_another_learners_effect_is_its_partial_dependence(rows, two, ax):
    X = rows[0][["a", "b"]]
    model = FEWClassifier(DecisionTreeClassifier(max_depth=3), **FIXED).fit(X, two[1])
    b, effect = report.plot_effect(model, X, column="b", ax=ax).lines[1].get_data()
    (expected,) = partial_dependence(model, X, ["b"], custom_values={"b": b})["average"]
    assert np.ptp(expected) > 0.1
    assert_allclose(effect, expected - expected.mean(), atol=1e-9)


def test_a_date_has_an_effect_for_each_part(ax):
    when = pd.Series(pd.date_range("2024-01-01", periods=300, freq="29h"))
    X, y = when.to_frame("when"), 2.0 * when.dt.hour - 5 * when.dt.month
    model = FEWRegressor(generations=0, max_engineered=0, random_state=0).fit(X, y)
    hours, effect = report.plot_effect(model, X, part="hour", ax=ax).lines[1].get_data()
    assert ax.get_xlabel() == "hour(when)"
    assert_allclose([hours, effect], [np.arange(24), 2 * (np.arange(24) - 11.5)], atol=1e-3)


def test_a_missing_value_has_a_line_of_its_own(regressor, table, ax):
    report.plot_effect(regressor, table, column="b", ax=ax)
    curve, missing = ax.lines[1:]
    at_median = np.interp(table["b"].median(), *curve.get_data())
    assert missing.get_ydata()[0] == pytest.approx(at_median, abs=0.01)


def test_coefficients_are_drawn_with_their_intervals(two, rows, ax):
    model, y = two
    report.plot_coefficients(model, rows[0], y, ax=ax)
    table = model.confirm(rows[0], y).set_index("formula")
    table = table.mul(model.transform(rows[0]).std(axis=0), axis=0)
    table = table.loc[[tick.get_text() for tick in ax.get_yticklabels()]]
    assert_allclose(ax.lines[1].get_xdata(), table["coef"])
    bars = [bar[:, 0] for bar in ax.collections[0].get_segments() if len(bar)]
    assert_allclose(bars, table[["low", "high"]].dropna())


def test_the_equation_is_drawn_whole(exact, ax):
    assert (
        report.plot_equation(exact, ax=ax).texts[0].get_text().split() == exact.equation().split()
    )


def test_an_equation_breaks_only_between_its_terms():
    terms = [
        "y = exp(1e-05",
        "- 2 * (a - b)",
        '+ 3 * (c == "x + \\" - (")',
        "+ 4 * `a long - name` / d)",
    ]
    assert [line.strip() for line in one_term_a_line(" ".join(terms))] == terms


def test_residuals_are_observed_minus_predicted(exact, rows, ax):
    predicted, residuals = (
        report.plot_residuals(exact, rows[0], rows[1] + 2, ax=ax).collections[0].get_offsets().T
    )
    assert_allclose(np.sort(predicted), np.sort(rows[1]), atol=1e-6)
    assert_allclose(residuals, 2)


def test_counts_have_pearson_residuals_and_effects_on_the_log_scale(rows, ax):
    X = rows[0][["a"]]
    y = pd.Series(np.random.default_rng(0).poisson(np.exp(X["a"])), name="n")
    model = FEWRegressor(loss="poisson", generations=0, max_engineered=0, random_state=0).fit(X, y)
    drawn, mean = (
        report.plot_residuals(model, X, y, ax=ax).collections[0].get_offsets(),
        model.predict(X),
    )
    assert_allclose(np.sort(drawn[:, 1]), np.sort((y - mean) / np.sqrt(mean)))
    ax.clear()
    a, effect = report.plot_effect(model, X, ax=ax).lines[1].get_data()
    assert ax.get_ylabel() == "Effect on log(n)"
    assert_allclose(effect, a - a.mean(), atol=0.1)


def test_the_roc_curve_encloses_the_auc(two, rows, ax):
    model, y = two
    false, true = report.plot_roc(model, rows[0], y, ax=ax).lines[0].get_data()
    assert np.trapezoid(true, false) == pytest.approx(
        roc_auc_score(y, model.decision_function(rows[0]))
    )


def test_calibration_compares_probabilities_with_shares(two, rows, ax):
    model, y = two
    chance = model.predict_proba(rows[0][:100])[:, 1]
    bins = np.argsort(chance).reshape(5, 20)
    drawn = report.plot_calibration(model, rows[0][:100], y[:100], ax=ax).lines[0].get_data()
    assert_allclose(drawn, [chance[bins].mean(axis=1), y.to_numpy()[bins].mean(axis=1)])


def test_each_risk_group_has_its_kaplan_meier_curve(rows, ax):
    X, rng = rows[0][["a"]], np.random.default_rng(0)
    y = pd.DataFrame({"event": rng.random(150) < 0.7, "time": rng.exponential(np.exp(-X["a"]))})
    model = FEWSurvival(generations=0, max_engineered=0, random_state=0).fit(X, y)
    report.plot_survival(model, X, y, ax=ax)
    for line, members in zip(
        ax.lines[::2], np.argsort(X["a"].to_numpy()).reshape(3, 50), strict=True
    ):
        group = y.iloc[members].sort_values("time")
        expected = np.cumprod(1 - group["event"] / np.arange(50, 0, -1))
        assert_allclose(line.get_data(), [np.r_[0, group["time"]], np.r_[1, expected]])


def test_a_plot_that_does_not_suit_is_refused(exact, two, rows):
    with pytest.raises(ValueError, match="needs a classifier"):
        report.plot_roc(exact, *rows)
    with pytest.raises(ValueError, match="needs a FEWRegressor"):
        report.plot_residuals(two[0], *rows)
    with pytest.raises(ValueError, match="two or more"):
        report.plot_calibration(two[0], rows[0], [True] * 150)
    with pytest.raises(ValueError, match="column must be one of"):
        report.plot_effect(exact, rows[0], column="z")
