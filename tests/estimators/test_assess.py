import warnings

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from joblib import parallel_config
from scipy.special import expit
from sklearn import metrics
from sklearn.model_selection import KFold, TimeSeriesSplit
from sklearn.svm import LinearSVC
from sklearn.tree import DecisionTreeRegressor

from few_deap import FEWClassifier, FEWRegressor, FEWSurvival, assess, report
from few_deap.estimators.assessment import assessing

QUICK = {"generations": 0, "max_engineered": 0, "population_size": 4, "random_state": 0}
QUICK["operators"] = ["*"]
FEW = {"cv": 2, "n_repeats": 2, "verbose": False}


def draw(n_rows):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(n_rows, 3)), columns=["a", "b", "c"])
    return X.assign(g=rng.choice(["p", "q"], n_rows)), rng


@pytest.fixture
def refits(monkeypatch):
    """Record the rows and the result of each refit."""
    seen, refit = [], assessing.refit

    def recorded(template, rows, seed):
        seen.append((rows.rows, refit(template, rows, seed)))
        return seen[-1][1]

    monkeypatch.setattr(assessing, "refit", recorded)
    return seen


def test_a_product_beats_the_raw_columns_and_its_effects_are_held():
    X, rng = draw(150)
    y = 2 * X["a"] * X["b"] + X["c"] + rng.normal(size=150) / 2
    estimator = FEWRegressor(
        generations=1, population_size=10, operators=["*", "/"], random_state=0
    )
    found = assess(estimator, X, y, cv=3, n_repeats=4, verbose=False)
    assert not hasattr(estimator, "model_")
    row = found.scores.loc["R²"]
    assert row["low"] < 5 / 5.25 < row["high"]
    assert row["difference_low"] > 0.4
    assert "The formulas do better than the raw columns" in found.summary()
    assert found.terms.set_index("formula").loc["a * b", "frequency"] == 1
    for column, slope in (("c", 1), ("a", 2 * X["b"].mean())):
        band = found.effects[found.effects["column"] == column]
        truth = slope * (band["value"] - band["value"].mean()).astype(float)
        assert ((band["low"] <= truth) & (truth <= band["high"])).all()
        assert (band["high"] - band["low"]).max() < 1
    unused = found.effects[found.effects["column"] == "g"]  # Left out, which is not known to be 0.
    assert (unused["high"] - unused["low"]).min() > 0.1


def test_scores_and_calibration_are_those_of_the_held_out_predictions(refits):
    X, rng = draw(200)
    X = X[["a"]]  # With no useless column to drop, the model cannot beat the raw ones.
    y, weights = (rng.random(200) < expit(X["a"])).astype(int), rng.uniform(1, 3, 200)
    found = assess(FEWClassifier(**QUICK), X, y, sample_weight=weights, **FEW)
    odds, areas, pairs = np.full(200, np.nan), [], []
    for rows, model in refits[:2]:
        rest = np.setdiff1d(np.arange(200), rows)
        odds[rest] = model.decision_function(X.iloc[rest])
        areas.append(metrics.roc_auc_score(y[rest], odds[rest], sample_weight=weights[rest]))
        pairs.append(np.bincount(y[rest], weights[rest]).prod())
    expected = [
        metrics.accuracy_score(y, odds > 0, sample_weight=weights),
        metrics.balanced_accuracy_score(y, odds > 0, sample_weight=weights),
        np.average(areas, weights=pairs),
    ]
    assert found.scores["score"].tolist() == pytest.approx(expected)
    options = {"family": sm.families.Binomial(), "var_weights": weights}
    slope = sm.GLM(y, sm.add_constant(odds), **options).fit().params.iloc[1]
    level = sm.GLM(y, np.ones(200), offset=odds, **options).fit().params.iloc[0]
    assert (found.calibration.slope, found.calibration.intercept) == pytest.approx((slope, level))
    assert "no better than the raw columns" in found.summary()
    row = found.coefficients.set_index("formula").loc["a"]
    assert row["ratio"] == pytest.approx(np.exp(row["coef"]))
    assert row["ratio_low"] < np.e < row["ratio_high"]


def test_groups_stay_whole_and_widen_the_interval(refits):
    X, rng = draw(200)
    groups = np.arange(200) // 20
    y = X["a"] + np.geomspace(0.1, 3, 10)[groups] * rng.normal(size=200)
    model = FEWRegressor(**QUICK).fit(X, y)
    grouped = assess(model, X, y, groups=groups, **FEW).scores.loc["mean absolute error"]
    assert all(set(np.bincount(groups[rows])) <= {0, 20} for rows, _ in refits)
    plain = assess(model, X, y, **FEW).scores.loc["mean absolute error"]
    assert grouped["high"] - grouped["low"] > 2 * (plain["high"] - plain["low"])


@pytest.mark.usefixtures("few_resamples")
def test_time_ordered_folds_test_the_future_and_halves_hold_blocks(refits):
    X, rng = draw(100)
    model = FEWRegressor(cv=TimeSeriesSplit(3), **QUICK)
    found = assess(model, X, X["a"] + rng.normal(size=100), n_repeats=1, verbose=False)
    assert [rows.tolist() for rows, _ in refits[:3]] == [list(range(n)) for n in (25, 50, 75)]
    assert found.n_tested == 75
    assert set(np.bincount(refits[3][0] // 10)) == {0, 10}


@pytest.mark.usefixtures("few_resamples")
def test_no_refit_sees_a_copy_of_its_test_rows(refits):
    X, rng = draw(40)
    X, y = pd.concat([X, X]), np.tile(rng.normal(size=40), 2)
    assess(FEWRegressor(**QUICK), X, y, **FEW | {"cv": KFold(4)})
    assert [len(rows) for rows, _ in refits] == [40] * 6


def mirrored(X, noise):
    """Give neighbours in ``a`` opposite errors, so that no draw can tilt the slope of 1."""
    return X["a"] + np.outer(noise, [1, -1]).ravel()[X["a"].rank().astype(int) - 1]


def lifetimes(X, rng):
    time = rng.exponential(np.exp(-X["a"]))
    return np.rec.fromarrays([time < 2, time.clip(max=2)], names="event,time")


@pytest.mark.usefixtures("few_resamples")
@pytest.mark.parametrize(
    ("estimator", "target", "ratio"),
    [
        (FEWSurvival(), lifetimes, "hazard ratio"),
        (FEWRegressor(loss="poisson"), lambda X, rng: rng.poisson(np.exp(X["a"])), "rate ratio"),
        (
            FEWRegressor(loss="binomial", trials="n"),
            lambda X, rng: rng.binomial(X["n"], expit(X["a"])),
            "odds ratio",
        ),
        (FEWRegressor(loss="huber"), lambda X, rng: 50 + mirrored(X, rng.standard_t(3, 75)), None),
        (
            FEWRegressor(loss="absolute_error"),
            lambda X, rng: mirrored(X, rng.normal(size=75)),
            None,
        ),
    ],
)
def test_every_loss_finds_a_slope_of_one(estimator, target, ratio):
    X, rng = draw(150)
    X["n"] = rng.integers(5, 20, 150)
    found = assess(estimator.set_params(**QUICK), X, target(X, rng), **FEW)
    row = found.coefficients.set_index("formula").loc["a"]
    assert 0 < row["low"] < 1 < row["high"] < 2
    assert found.calibration.slope == pytest.approx(1, abs=0.35)
    assert not abs(found.calibration.intercept) > 0.2
    assert (ratio or "coefficient") in found.summary()
    assert ("ratio" in row) == bool(ratio)
    assert len(report.plot_calibration(found).lines[1].get_xdata()) == 7


@pytest.mark.usefixtures("few_resamples")
def test_three_classes_are_compared_with_the_first():
    X, rng = draw(240)
    y = np.array(list("xyz"))[(np.outer(X["a"], [0, 2, -2]) + rng.gumbel(size=(240, 3))).argmax(1)]
    found = assess(FEWClassifier(**QUICK), X, y, **FEW)
    rows = found.coefficients[found.coefficients["formula"] == "a"]
    assert rows["class"].tolist() == ["y", "z"]
    assert ((rows["low"] < [2, -2]) & (rows["high"] > [2, -2])).all()
    lines = report.plot_effect(found, column="a").lines[1:]
    assert [np.sign(np.diff(line.get_ydata())).mean() for line in lines] == [1, -1]


@pytest.mark.usefixtures("few_resamples")
def test_the_first_class_is_the_reference_even_at_one_end():
    X, rng = draw(1000)
    y = (np.outer(X["a"], [0, 1, 2]) + rng.gumbel(size=(1000, 3))).argmax(axis=1)
    found = assess(FEWClassifier(**QUICK), X[["a"]], y, **FEW)
    assert found.coefficients["coef"].tolist() == pytest.approx([1, 2], abs=0.45)


@pytest.mark.usefixtures("few_resamples")
def test_other_learners_get_what_they_allow():
    X, rng = draw(80)
    y = X["a"] + rng.normal(size=80) / 4
    tree = assess(FEWRegressor(DecisionTreeRegressor(max_depth=3), **QUICK), X, y, **FEW)
    assert tree.coefficients is None
    assert np.ptp(tree.effects.query("column == 'a'")["effect"]) > 2
    assert "The model does" in tree.summary()
    svm = assess(FEWClassifier(LinearSVC(), **QUICK), X, y > 0, **FEW)
    assert svm.calibration is None
    assert svm.scores.loc["ROC AUC", "score"] > 0.9
    assert "ratio" not in svm.coefficients


@pytest.mark.usefixtures("few_resamples")
def test_the_result_does_not_depend_on_the_workers(capsys):
    X, rng = draw(60)
    X, y = X[["a", "b"]].to_numpy(), X["a"].to_numpy() + rng.normal(size=60)
    alone = assess(FEWRegressor(**QUICK), X, y, **FEW)
    with parallel_config(backend="threading"):
        shared = assess(FEWRegressor(**QUICK), X, y, n_jobs=2, **FEW | {"verbose": True})
    assert shared.summary() == alone.summary()
    assert "4/4" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_repeats": 0}, "n_repeats"),
        ({"cv": 1}, "cv"),
        ({"cv": 50}, "50 different rows"),
        ({"groups": np.arange(30) % 2}, "three groups"),
        ({"estimator": LinearSVC()}, "needs a FEW estimator"),
    ],
)
def test_bad_input_is_refused(options, message):
    X, _ = draw(30)
    with pytest.raises(ValueError, match=message):
        assess(**{"estimator": FEWRegressor(), "X": X, "y": X["a"]} | options)


def test_a_warning_of_the_refits_comes_once_and_after_the_bar(capsys):
    X, rng = draw(40)
    y = rng.normal(size=40)
    model = FEWRegressor(**QUICK).fit(X, y)
    model.configure = lambda _: warnings.warn("Look out.", UserWarning, stacklevel=1)
    said = []
    with warnings.catch_warnings(action="always"):
        warnings.showwarning = lambda text, *_: said.append((str(text), capsys.readouterr().err))
        assess(model, X, y, cv=2, n_repeats=2)
    assert [text for text, _ in said] == ["Look out."]
    assert "4/4" in said[0][1]


@pytest.mark.parametrize("n_straight", [1, 5])
def test_halves_that_write_a_skewed_column_another_way_do_not_blow_up_its_interval(
    monkeypatch, n_straight
):
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"marker": rng.lognormal(0, 1.5, 300)})
    y = (rng.logistic(size=300) < 1.2 * np.log(X["marker"])).astype(int)
    bent, straight = "{a} + {b} * log(marker)", "{a} + {b} * marker"
    forms = iter([bent] * (7 - n_straight) + [straight] * n_straight)
    monkeypatch.setattr(
        assessing,
        "refit",
        lambda _, rows, __: FEWClassifier(form=next(forms)).fit(rows.table, rows.y),
    )
    found = assess(FEWClassifier(form=bent), X, y, **FEW | {"n_repeats": 5})
    low, high = found.coefficients.loc[0, ["low", "high"]]
    assert 0 < low < 1.2 < high < 2.4
    if n_straight == 1:
        assert (found.effects["low"].iloc[-5:] > 0).all()
