import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.linear_model import Ridge
from statsmodels.stats.multitest import multipletests

import few_deap

FORMULAS = ["a * b", "log(c)", "a > 1"]
TRUTH = np.array([0.5, -0.8, 0.0])


def draw(n_rows, seed):
    """Give a table, and the values of FORMULAS on it."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.normal(size=n_rows), "b": rng.uniform(-2, 2, n_rows)})
    X["c"] = rng.lognormal(size=n_rows)
    return X, np.column_stack([X["a"] * X["b"], np.log(X["c"]), X["a"] > 1]), rng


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
        X, terms, rng = draw(200, 10_000)
        classes = target in (coin, three)
        y = target(terms * [4, 1.5, 0], rng)  # Terms are listed by their importance.
        best = best_of(X, y, formulas, classification=classes, **options)
        model = few_deap.to_estimator(best)
        assert model.features_["formula"].tolist() == formulas
        return model

    return fitted


def assert_agrees(table, reference, rtol=1e-6):
    assert_allclose(table["coef"], reference.params[1:], rtol=rtol)
    assert_allclose(table["std_err"], reference.bse[1:], rtol=rtol)
    assert_allclose(table[["low", "high"]], reference.conf_int()[1:], rtol=rtol)
    assert_allclose(table["p_value"], multipletests(reference.pvalues[1:], method="holm")[1], 1e-4)


def hc3(glm):
    """statsmodels has no HC3 for a GLM, but it has the parts."""
    leverage = glm.get_hat_matrix_diag(observed=True)
    gradients = glm.model.score_obs(glm.params) / (1 - leverage)[:, None]
    return np.linalg.norm(gradients @ np.linalg.inv(glm.model.hessian(glm.params)), axis=0)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("grouped", [False, True])
def test_least_squares_agrees_with_statsmodels(fitted, weighted, grouped):
    X, terms, rng = draw(150, 1)
    y, weights = noisy(terms, rng), rng.uniform(1, 50, 150) if weighted else None
    groups = rng.integers(20, size=150) if grouped else None
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": groups}} if grouped else {}
    reference = sm.WLS(y, sm.add_constant(terms), 1.0 if weights is None else weights)
    table = fitted(noisy).confirm(X, y, weights, groups)
    assert list(table) == ["formula", "coef", "std_err", "low", "high", "p_value"]
    assert table["formula"].tolist() == FORMULAS
    assert_agrees(table, reference.fit(**robust or {"cov_type": "HC3"}, use_t=True))


def test_two_classes_agree_with_statsmodels(fitted):
    X, terms, rng = draw(400, 1)
    y, groups, model = coin(terms, rng), rng.integers(40, size=400), fitted(coin)
    glm = sm.GLM(y == "yes", sm.add_constant(terms), sm.families.Binomial())
    reference = glm.fit(cov_type="cluster", cov_kwds={"groups": groups}, use_t=True)
    assert_agrees(model.confirm(X, y, groups=groups), reference)
    assert_allclose(model.confirm(X, y)["std_err"], hc3(reference)[1:], rtol=1e-5)


def test_three_classes_agree_with_statsmodels(fitted):
    X, terms, rng = draw(2000, 1)
    y = three(terms, rng)
    reference = sm.MNLogit(y, sm.add_constant(terms)).fit(disp=False, cov_type="HC0")
    table = fitted(three).confirm(X, y)
    assert table["class"].tolist() == [1, 1, 1, 2, 2, 2]
    assert_allclose(table["coef"], reference.params[1:].T.ravel(), rtol=1e-6)
    assert_allclose(table["std_err"], reference.bse[1:].T.ravel(), rtol=0.01)  # HC3 against HC0


def coverage(model, simulate, truth=TRUTH):
    tables = [model.confirm(*simulate(*draw(300, seed))) for seed in range(1000)]
    return np.mean([(one["low"] <= truth) & (truth <= one["high"]) for one in tables], axis=0)


def even(X, terms, rng):
    return X, terms @ TRUTH + rng.normal(size=len(X))


def clustered(X, terms, rng):
    groups = np.argsort(np.argsort(terms[:, 1])) % 100
    return X, noisy(terms, rng) + rng.normal(size=100)[groups] * terms[:, 1], None, groups


@pytest.mark.slow
@pytest.mark.parametrize(
    ("target", "simulate"),
    [
        (noisy, even),
        (noisy, lambda X, terms, rng: (X, noisy(terms, rng))),
        (noisy, clustered),
        (coin, lambda X, terms, rng: (X, coin(terms, rng))),
    ],
    ids=["equal variances", "unequal variances", "groups", "classes"],
)
def test_the_intervals_cover_the_truth(fitted, target, simulate):
    covered = coverage(fitted(target), simulate)
    print("COVER", covered)
    assert ((covered >= 0.93) & (covered <= 0.97)).all(), covered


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


def test_an_exact_law_has_no_error(fitted):
    X, terms, _ = draw(50, 1)
    table = fitted(noisy).confirm(X, terms @ [2, 3, 4])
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
