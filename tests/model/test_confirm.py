from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy import stats
from scipy.special import expit, xlogy
from sklearn.linear_model import HuberRegressor, Ridge

import few_deap
from few_deap import gp, losses

FORMULAS = ["a * b", "log(c)", "a > 1"]
TRUTH = np.array([0.5, -0.8, 0.0])


def draw(n_rows, seed):
    """Give a table, and the values of FORMULAS on it."""
    rng = np.random.default_rng(seed)
    a, b, c = rng.normal(size=n_rows), rng.uniform(-2, 2, n_rows), rng.lognormal(size=n_rows)
    return pd.DataFrame({"a": a, "b": b, "c": c}), np.column_stack([a * b, np.log(c), a > 1]), rng


def noisy(terms, rng):
    return 1 + terms @ TRUTH + rng.normal(size=len(terms)) * (0.3 + np.abs(terms[:, 0]))


def coin(terms, rng):
    return np.where(rng.random(len(terms)) < expit(terms @ TRUTH), "yes", "no")


def three(terms, rng):
    scores = np.outer(terms @ TRUTH, [0, 1, -1]) + rng.gumbel(size=(len(terms), 3))
    return scores.argmax(axis=1)


@pytest.fixture(scope="module")
def fitted(best_of):
    def fitted(target, formulas=FORMULAS, **options):
        X, terms, rng = draw(2000, 10_000)
        classes = target in (coin, three)
        y = target(terms * [4, 1.5, 0], rng)  # Terms are listed by their importance.
        best = best_of(X, y, formulas, classification=classes, **options)
        model = few_deap.to_estimator(best)
        assert model.features_["formula"].tolist() == formulas
        return model

    return fitted


def holm(p):
    """Correct by the definition. statsmodels' own function forces a slow garbage collection."""
    scaled = p * (p >= p[:, None]).sum(axis=1)
    return [min(scaled[p <= one].max(), 1) for one in p]


def assert_agrees(table, reference, rtol=1e-6):
    assert_allclose(table["coef"], reference.params[1:], rtol=rtol)
    assert_allclose(table["std_err"], reference.bse[1:], rtol=rtol)
    assert_allclose(table[["low", "high"]], reference.conf_int()[1:], rtol=rtol)
    assert_allclose(table["p_value"], holm(np.asarray(reference.pvalues)[1:]), 1e-4)


def hc3(glm):
    """statsmodels has no HC3 for a GLM, but it has the parts."""
    leverage = glm.get_hat_matrix_diag(observed=True)
    gradients = glm.model.score_obs(glm.params) / (1 - leverage)[:, None]
    return np.linalg.norm(gradients @ np.linalg.inv(glm.model.hessian(glm.params)), axis=0)


def bell_mccaffrey(design, residuals, weights, groups):
    """Give CR2 errors and their degrees of freedom by the definition, with whole hat matrices."""
    X, residuals = design * np.sqrt(weights)[:, None], residuals * np.sqrt(weights)
    bread = np.linalg.inv(X.T @ X)
    maker, sums, spreads = np.eye(len(X)) - X @ bread @ X.T, [], []
    for rows in (groups == group for group in np.unique(groups)):
        values, vectors = np.linalg.eigh(maker[np.ix_(rows, rows)])
        stretched = vectors / np.sqrt(values) @ vectors.T @ X[rows] @ bread
        sums.append(residuals[rows] @ stretched)
        spreads.append(maker[:, rows] @ stretched)
    roots = np.linalg.svd(np.transpose(spreads), compute_uv=False) ** 2
    return np.linalg.norm(sums, axis=0), roots.sum(axis=1) ** 2 / (roots**2).sum(axis=1)


@pytest.mark.parametrize("target", [noisy, coin])
def test_few_groups_get_bell_and_mccaffreys_intervals(fitted, target):
    X, terms, rng = draw(240, 1)
    y, groups, design = target(terms, rng), rng.integers(8, size=240), sm.add_constant(terms)
    family = sm.families.Binomial() if target is coin else None
    glm = sm.GLM(y == "yes" if target is coin else y, design, family).fit(tol=1e-13)
    errors, freedom = bell_mccaffrey(design, glm.resid_working, glm.model.weights, groups)
    table = fitted(target).confirm(X, y, groups=groups)
    assert_allclose(table["std_err"], errors[1:], rtol=1e-5)
    assert_allclose(table["high"], (glm.params + stats.t.ppf(0.975, freedom) * errors)[1:], 1e-5)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("grouped", [False, True])
def test_least_squares_agrees_with_statsmodels(fitted, weighted, grouped):
    X, terms, rng = draw(150, 1)
    y, weights = noisy(terms, rng), rng.uniform(1, 50, 150) if weighted else None
    groups = np.arange(150) % 110 if grouped else None
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": groups}} if grouped else {}
    reference = sm.WLS(y, sm.add_constant(terms), 1.0 if weights is None else weights)
    table = fitted(noisy).confirm(X, y, weights, groups)
    assert list(table) == ["formula", "coef", "std_err", "low", "high", "p_value"]
    assert table["formula"].tolist() == FORMULAS
    assert_agrees(table, reference.fit(**robust or {"cov_type": "HC3"}, use_t=True))


def test_two_classes_agree_with_statsmodels(fitted):
    X, terms, rng = draw(400, 1)
    y, groups, model = coin(terms, rng), np.arange(400) % 130, fitted(coin)
    glm = sm.GLM(y == "yes", sm.add_constant(terms), sm.families.Binomial())
    reference = glm.fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
    assert_agrees(model.confirm(X, y, groups=groups), reference)
    table = model.confirm(X, y)
    assert_allclose(table["std_err"], hc3(reference)[1:], rtol=1e-5)
    assert_allclose(table["ratio"], np.exp(reference.params[1:] * table["step"]), rtol=1e-5)


def test_three_classes_agree_with_statsmodels(fitted):
    X, terms, rng = draw(2000, 1)
    y = three(terms, rng)
    reference = sm.MNLogit(y, sm.add_constant(terms)).fit(disp=False, cov_type="HC0")
    table = fitted(three).confirm(X, y)
    assert table["class"].tolist() == [1, 1, 1, 2, 2, 2]
    assert_allclose(table["coef"], reference.params[1:].T.ravel(), rtol=1e-6)
    assert_allclose(table["std_err"], reference.bse[1:].T.ravel(), rtol=0.01)  # HC3 against HC0


def amounts(terms, rng):
    """Positive, with a variance that no loss of ours assumes."""
    shape = 2 + 6 * (terms[:, 1] > 0)
    return np.exp(terms @ TRUTH / 2) * rng.gamma(shape, 1 / shape)


def counts(terms, rng):
    return rng.poisson(3 * amounts(terms, rng))


def above(level):
    """Make a target whose quantile is linear in the terms, with unequal variances."""

    def target(terms, rng):
        noise = rng.normal(size=len(terms)) - stats.norm.ppf(level)
        return terms @ TRUTH + noise * (0.2 + 0.1 * np.abs(terms[:, 0]))

    return target


class OwnPoisson(losses.Loss):
    link, inverse_link = staticmethod(np.log), staticmethod(np.exp)

    def value(self, target, scores):
        return 2 * (np.exp(scores) - target * scores + xlogy(target, target) - target)[0]

    def gradient(self, target, scores):
        return np.exp(scores) - target

    def curvature(self, target, scores):
        return np.exp(scores)


@pytest.mark.parametrize(
    ("loss", "target", "power"),
    [
        (losses.Poisson(), counts, 1),
        (OwnPoisson(), counts, 1),
        (losses.Tweedie(1.5), counts, 1.5),
        (losses.Gamma(), amounts, 2),
    ],
)
def test_a_log_link_agrees_with_statsmodels(fitted, loss, target, power):
    X, terms, rng = draw(400, 1)
    y, groups, model = target(terms, rng), np.arange(400) % 130, fitted(target, loss=loss)
    family = sm.families.Poisson() if power == 1 else sm.families.Tweedie(var_power=power)
    glm = sm.GLM(y, sm.add_constant(terms), family)
    options = {"use_t": True, "tol": 1e-13, "scale": 1.0}
    reference = glm.fit(cov_type="cluster", cov_kwds={"groups": groups}, **options)
    assert_agrees(model.confirm(X, y, groups=groups), reference, rtol=1e-5)
    assert_allclose(model.confirm(X, y)["std_err"], hc3(reference)[1:], rtol=1e-5)
    with pytest.raises(ValueError, match="-1 in row 0"):
        fitted(amounts, loss=losses.Gamma()).confirm(X, np.r_[-1, y[1:]])


@pytest.mark.parametrize(
    ("loss", "role"), [("poisson", "exposure"), ("poisson", "offset"), (None, "offset")]
)
def test_an_exposure_or_offset_agrees_with_statsmodels(loss, role):
    X, terms, rng = draw(400, 1)
    X["e"] = rng.uniform(0.5, 3, 400)
    y, groups = counts(terms, rng) * X["e"].round(), np.arange(400) % 130
    model = few_deap.FEWRegressor(loss=loss, generations=0, max_engineered=0, **{role: "e"})
    model.set_params(random_state=0).fit(X, y)
    family = sm.families.Poisson() if loss else None
    glm = sm.GLM(
        y.to_numpy(), sm.add_constant(model.transform(X)), family, **{role: X["e"].to_numpy()}
    )
    reference = glm.fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True, tol=1e-13)
    assert_agrees(model.confirm(X, y, groups=groups), reference, rtol=1e-5)


@pytest.mark.parametrize("loss", [losses.AbsoluteError(), losses.Quantile(0.8)])
def test_a_quantile_agrees_with_statsmodels(fitted, loss):
    X, terms, rng = draw(3000, 1)
    y = terms @ TRUTH + rng.normal(size=3000)
    rows = terms[:, 2].cumsum() <= 401  # An even number of rows has no unique median.
    X, terms, y = X[rows], terms[rows], y[rows]
    reference = sm.QuantReg(y, sm.add_constant(terms)).fit(loss.quantile, p_tol=1e-9)
    table = fitted(above(loss.quantile), loss=loss).confirm(X, y)
    assert_allclose(table["coef"], reference.params[1:], atol=1e-4)
    # statsmodels gives all rows one density, and we estimate each row's.
    assert_allclose(table["std_err"], reference.bse[1:], rtol=0.15)


def test_hubers_loss_agrees_with_statsmodels(fitted):
    X, terms, rng = draw(3000, 1)
    y = terms @ TRUTH + rng.standard_t(2, size=3000)
    scale = HuberRegressor(alpha=0, tol=1e-9).fit(terms, y).scale_
    design = sm.add_constant(terms)
    theirs = sm.RLM(y, design).fit(update_scale=False).scale  # Its scale has another definition.
    robust = sm.RLM(y, design, sm.robust.norms.HuberT(1.35 * scale / theirs))
    reference = robust.fit(update_scale=False, tol=1e-12)
    table = fitted(above(0.5), loss=losses.Huber()).confirm(X, y)
    assert_allclose(table["coef"], reference.params[1:], atol=1e-5)
    assert_allclose(table["std_err"], reference.bse[1:], rtol=0.06)  # It assumes equal variances.


def lifetimes(terms, rng):
    time, end = rng.exponential(np.exp(-terms @ TRUTH)), rng.exponential(3, len(terms))
    return np.rec.fromarrays([time < end, np.minimum(time, end)], names="event,time")


@pytest.fixture(scope="module")
def cox():
    """A survival model that holds FORMULAS, whatever the search would choose."""
    X, terms, rng = draw(200, 10_000)
    model = few_deap.FEWSurvival(generations=0, max_engineered=0, include=list(X))
    model.fit(X, lifetimes(terms, rng))
    fit = model.model_.chosen
    trees, limit = [gp.parse(x, fit.features.pset) for x in FORMULAS], np.full(3, np.inf)
    features = replace(fit.features, trees=trees, lower=-limit, upper=limit)
    model.model_ = replace(
        model.model_, chosen=replace(fit, features=features, importances=np.ones(3), holds=None)
    )
    return model


def test_cox_agrees_with_statsmodels(cox):
    X, terms, rng = draw(300, 1)
    y, groups = lifetimes(terms, rng), np.arange(300) % 120
    y["event"][y["time"].argmin()] = True  # statsmodels gives NaN if the first row is censored.
    reference = sm.PHReg(y["time"], terms, y["event"], ties="efron")
    alone, grouped = (reference.fit(groups=one) for one in (np.arange(300), groups))
    assert_allclose(cox.confirm(X, y)[["coef", "std_err"]].T, [alone.params, alone.bse], rtol=1e-6)
    correction = np.sqrt(120 / 119 * 299 / 296)  # CR1
    assert_allclose(cox.confirm(X, y, groups=groups)["std_err"], grouped.bse * correction, 1e-6)


def test_cox_with_ties_agrees_with_statsmodels_and_with_each_rows_influence(cox):
    X, terms, rng = draw(80, 1)
    y = lifetimes(terms, rng)
    y["time"] = np.ceil(y["time"] * 3)
    table = cox.confirm(X, y)
    assert_allclose(
        table["coef"], sm.PHReg(y["time"], terms, y["event"], ties="efron").fit().params, 1e-6
    )
    # A sandwich adds up the squared change in the fit for each row's weight.
    moved = [cox.confirm(X, y, 1 + 1e-4 * nudge)["coef"] - table["coef"] for nudge in np.eye(80)]
    assert_allclose(table["std_err"], np.linalg.norm(moved, axis=0) / 1e-4, rtol=1e-3)


def test_cox_in_few_groups_weighs_each_row_by_its_expected_events(cox):
    X, terms, rng = draw(240, 1)
    y, groups = lifetimes(terms, rng), rng.integers(8, size=240)
    table = cox.confirm(X, y, groups=groups)
    risks, at_risk = np.exp(terms @ table["coef"].to_numpy()), y["time"] >= y["time"][:, None]
    expected = risks * ((y["event"] / (at_risk @ risks)) @ at_risk)  # Breslow's hazard
    kept = expected > 0
    design = sm.add_constant(terms)[kept]
    _, freedom = bell_mccaffrey(design, np.zeros(len(design)), expected[kept], groups[kept])
    reach = (table["high"] - table["coef"]) / table["std_err"]
    assert_allclose(reach, stats.t.ppf(0.975, freedom[1:]), rtol=1e-5)


def test_a_group_with_no_event_has_no_hazard_ratio(cox):
    X, terms, rng = draw(200, 1)
    y = lifetimes(terms, rng)
    y["event"] &= terms[:, 2] == 0
    assert cox.confirm(X, y)["coef"].isna().tolist() == [False, False, True]
    assert cox.confirm(X.assign(a=0, c=2), y)["coef"].isna().all()


def test_a_loaded_model_confirms_alike(fitted, tmp_path):
    X, terms, rng = draw(80, 1)
    model, y = fitted(coin), coin(terms, rng)
    model.save(tmp_path / "m.few")
    loaded = few_deap.load(tmp_path / "m.few")
    pd.testing.assert_frame_equal(loaded.confirm(X, y), model.confirm(X, y))


def test_units_and_rows_of_no_weight_change_nothing(fitted):
    X, terms, rng = draw(80, 1)
    model, y = fitted(noisy), noisy(terms, rng)
    table = model.confirm(X, 1e9 + 1e3 * y, np.r_[np.full(60, 1e-9), np.zeros(20)])
    plain = model.confirm(X[:60], y[:60])
    assert_allclose(table[["coef", "std_err"]], 1e3 * plain[["coef", "std_err"]], rtol=1e-6)


def test_constant_and_collinear_terms_get_no_estimate(fitted):
    X, _, rng = draw(80, 1)
    X, y = X.assign(a=0.5, c=np.exp(X["b"])), X["b"] + rng.normal(size=80)
    table = fitted(noisy).confirm(X, y)
    assert table.iloc[1:, 1:].isna().all(axis=None)
    assert_agrees(
        table[:1],
        sm.OLS(y.to_numpy(), np.c_[np.ones(80), X["b"] / 2]).fit(cov_type="HC3", use_t=True),
    )


def test_the_commonest_level_is_the_reference():
    X = pd.DataFrame({"c": np.repeat(["p", "q", "r"], [20, 60, 10])})
    y = X["c"].map({"p": 0, "q": 9, "r": 5}) + np.random.default_rng(0).normal(size=90)
    model = few_deap.FEWRegressor(Ridge(), search="paper", generations=0, max_engineered=0).fit(
        X, y
    )
    means, table = y.groupby(X["c"]).mean(), model.confirm(X, y).set_index("formula").sort_index()
    assert_allclose(table["coef"], [means["p"] - means["q"], np.nan, means["r"] - means["q"]])


@pytest.mark.parametrize("groups", [None, np.arange(80) // 4])
def test_a_term_that_one_row_or_group_decides_gets_no_error_bar(fitted, groups):
    X, terms, rng = draw(80, 1)
    X["a"] = X["a"].clip(upper=1)
    X.loc[: 0 if groups is None else 3, "a"] = 2.0
    table = fitted(noisy).confirm(X, noisy(terms, rng), groups=groups)
    assert table["coef"].notna().all()
    assert table["p_value"].isna().tolist() == [False, False, True]


def test_a_term_that_separates_the_classes_gets_no_estimate(fitted):
    X, terms, rng = draw(300, 1)
    y, rest, model = np.where(X["a"] > 1, "yes", coin(terms, rng)), X["a"] <= 1, fitted(coin)
    reference = sm.Logit(y[rest] == "yes", sm.add_constant(terms[rest, :2])).fit(disp=False)
    assert_allclose(model.confirm(X, y)["coef"], [*reference.params[1:], np.nan], rtol=1e-5)
    assert model.confirm(X, np.where(X["c"] > 1, "yes", "no"))["p_value"].isna().all()


@pytest.mark.parametrize("loss", [None, losses.Huber(), losses.Quantile(0.8)])
def test_an_exact_law_has_no_error(fitted, loss):
    X, terms, _ = draw(50, 1)
    table = fitted(above(0.5), loss=loss).confirm(X, terms @ [2, 3, 4])
    assert_allclose(table[["low", "high"]].T, [[2, 3, 4]] * 2)


@pytest.mark.parametrize(
    ("y", "groups", "message"),
    [
        (["yes", "no", "maybe"] * 4, None, "class 'maybe', which the fit never saw"),
        (["yes"] * 12, None, "none of 'no'"),
        (["yes", "no"] * 2, None, "needs 6 rows or more"),
        (["yes", "no"] * 6, [7] * 12, "two groups or more"),
    ],
)
def test_rows_that_cannot_confirm_are_refused(fitted, y, groups, message):
    with pytest.raises(ValueError, match=message):
        fitted(coin).confirm(draw(len(y), 1)[0], y, groups=groups)
