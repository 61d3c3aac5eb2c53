"""Shrink, then simplify: the reference model, and its projection onto a few terms."""

import gc

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.neighbors import KNeighborsRegressor

from few_deap import FEWClassifier, FEWRegressor, FEWSurvival, make_toolbox
from few_deap.data.scaling import standard_rows
from few_deap.guided.front.front import Front
from few_deap.guided.front.linear_model import LinearModel
from few_deap.guided.front.reference import Reference
from few_deap.guided.space.forms import conflicts
from few_deap.guided.space.limits import may_be_term
from few_deap.guided.space.space import Space
from few_deap.linear.likelihood import Likelihood
from few_deap.linear.ridge import project
from few_deap.losses import Poisson, Quantile, Tweedie
from few_deap.losses.cox import Cox

pytestmark = pytest.mark.usefixtures("quietly")
RNG = np.random.default_rng(0)
X = standard_rows(RNG.normal(size=(4, 4)) @ RNG.normal(size=(4, 150))).T
SCORES = (X @ [0.5, -0.3, 0.3, 0.2])[None]
TIMES = np.rec.fromarrays([RNG.random(150) < 0.7, RNG.exponential(size=150)], names="event,time")
QUICK = {"generations": 1, "population_size": 20, "random_state": 0}


@pytest.mark.parametrize(
    ("likelihood", "family", "mean"),
    [
        (Likelihood.of(RNG.normal(size=150), 0, None), sm.families.Gaussian(), SCORES[0]),
        (Likelihood.of(RNG.random(150) < 0.5, 2, None), sm.families.Binomial(), expit(SCORES[0])),
        (
            Likelihood.under(Poisson(), RNG.poisson(2, 150), None),
            sm.families.Poisson(),
            np.exp(SCORES[0]),
        ),
        (
            Likelihood.under(Tweedie(3), RNG.gamma(1, 1, 150), None),
            sm.families.InverseGaussian(sm.families.links.Log()),
            np.exp(SCORES[0]),
        ),
    ],
    ids=["squared", "logistic", "poisson", "tweedie"],
)
def test_a_projection_is_a_fit_to_the_references_means(likelihood, family, mean):
    expected = sm.GLM(mean, sm.add_constant(X[:, :2]), family).fit()
    fit = project(X[:, :2], likelihood, SCORES)
    np.testing.assert_allclose(fit.coef[0], expected.params, atol=2e-3)
    assert likelihood.divergence(fit.scores, SCORES) == pytest.approx(expected.deviance, rel=1e-3)


@pytest.mark.parametrize(("loss", "y"), [(Cox(), TIMES), (Quantile(0.9), RNG.normal(size=150))])
def test_all_the_references_columns_give_it_back(loss, y):
    fit = project(X, Likelihood.under(loss, y, RNG.uniform(1, 2, 150)), SCORES)
    np.testing.assert_allclose(fit.scores, SCORES, atol=1e-3)


def test_models_are_weighted_by_their_costs(lab):
    one, other = lab.model("x0 * x1", "x2"), lab.model("x0 * x1", "x2", "x3")
    weight = expit((other.objective - one.objective) / 2)
    assert 0.5 < weight < 0.9999
    expected = weight * one.scores + (1 - weight) * other.scores
    np.testing.assert_allclose(Reference([other, one]).scores, expected, atol=1e-12)


def weak_effects(seed, n_rows):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame(rng.normal(size=(n_rows, 6)), columns=list("abcdef"))
    return table, 0.35 * table.sum(axis=1).to_numpy(), rng


def test_many_weak_effects_rank_as_well_as_under_logistic_regression():
    gaps = []
    for seed in range(4):
        table, score, rng = weak_effects(seed, 2150)
        y = rng.random(2150) < expit(score)
        ours, plain = (
            roc_auc_score(y[150:], one.fit(table[:150], y[:150]).decision_function(table[150:]))
            for one in (FEWClassifier(**QUICK), LogisticRegression())
        )
        gaps.append(plain - ours)
    assert np.mean(gaps) < 0.01


@pytest.mark.parametrize("kind", ["squared", "weighted", "grouped", "poisson", "cox"])
def test_weak_effects_are_shrunk_but_not_by_confirm(kind):
    table, score, rng = weak_effects(1, 80)
    model, y, options = FEWRegressor(**QUICK), score + rng.normal(0, 1.5, 80), {}
    if kind == "poisson":
        model, y = FEWRegressor(loss="poisson", **QUICK), rng.poisson(np.exp(score / 2))
    elif kind == "cox":
        times = rng.exponential(np.exp(-score / 1.5))
        model, y = FEWSurvival(**QUICK), np.rec.fromarrays([times < 3, times], names="event,time")
    elif kind != "squared":
        weights, groups = rng.uniform(1, 2, 80), np.arange(80) // 2
        options = {"sample_weight": weights} if kind == "weighted" else {"groups": groups}
    model.fit(table, y, **options)
    for one in (model, model.at(terms=2)):
        free = one.confirm(table, y, **options)["coef"].to_numpy()
        assert 0.1 < one.coef_ @ free / (free @ free) < 0.92
    if kind == "squared":
        plain = sm.OLS(y, sm.add_constant(model.transform(table))).fit().params[1:]
        np.testing.assert_allclose(model.confirm(table, y)["coef"], plain)


def test_a_law_is_not_shrunk():
    table = pd.DataFrame(RNG.uniform(1, 4, (40, 3)), columns=list("abc"))
    y = 7.31 * table.a / table.b + RNG.normal(0, 1.0, 40)
    model = FEWRegressor(**QUICK).fit(table, y)
    assert model.features_["formula"][0] == "a / b"
    ratio = table.a / table.b
    assert model.intercept_ == 0
    assert model.coef_[0] == pytest.approx(ratio @ y / (ratio @ ratio), rel=0.001)


def test_a_law_under_a_link_is_exact():
    table = np.random.default_rng(0).uniform(1, 4, (150, 5))
    model = FEWRegressor(loss="gamma", **QUICK).fit(table, table[:, 0] * table[:, 1])
    np.testing.assert_allclose(model.predict(table), table[:, 0] * table[:, 1], rtol=1e-7)


def test_a_cap_keeps_as_many_equal_effects_as_it_allows():
    rng = np.random.default_rng(0)
    table = rng.normal(size=(700, 60))
    y = table.sum(axis=1) + rng.normal(size=700)
    model = FEWRegressor(max_terms=50, **QUICK).fit(table[:200], y[:200])
    assert (len(model.features_), model.features_["engineered"].sum()) == (50, 0)
    assert model.score(table[200:], y[200:]) > 0.65


def test_a_cap_is_not_met_by_a_sum_in_disguise(lab):
    pool = [lab.term("exp(0.02 * (x0 + x1 + x2))"), lab.term("sqrt(x0 + x1 + 40)")]
    assert all(may_be_term(one, lab.space) for one in pool)
    assert not Front(lab.space, pool, max_terms=1).chosen.engineered


def test_a_product_that_is_only_hinted_at_comes_with_its_main_effects(make_lab):
    rng = np.random.default_rng(0)
    table = rng.uniform(1, 3, (60, 3))
    lab = make_lab(table, table[:, 0] + table[:, 1] + rng.normal(size=60))
    front = Front(lab.space, [lab.term("x0 * x1")])
    assert not front.reference.supports(lab.term("x0 * x1"))
    for model in front.models():
        assert not model.engineered or {lab.term("x0"), lab.term("x1")} <= set(model.members)
    assert set(map(str, front.chosen.members)) >= {"x0", "x1"}


def test_a_column_has_one_scale_unless_the_target_paid_for_two(lab):
    terms = [lab.term(one) for one in ("x0", "x0**2", "max(x0 - 2, 0)", "log(x0)", "log(x1)")]
    pairs = np.argwhere(np.triu(conflicts(terms, [], lab.space))).tolist()
    assert pairs == [[0, 3], [1, 3], [2, 3]]
    assert not conflicts(terms, [terms[0], terms[3]], lab.space)[0, 3]


def test_noise_that_grows_with_a_column_brings_no_feature():
    false = 0
    for rng in map(np.random.default_rng, range(100, 108)):
        table = rng.lognormal(0, 0.6, (200, 4))
        y = table[:, 0] * (2 + rng.normal(size=200)) + table[:, 1]
        false += FEWRegressor(**QUICK).fit(table, y).features_["engineered"].any()
    assert false <= 1


@pytest.mark.parametrize("seed", range(3))
def test_a_class_of_small_weights_is_fitted(seed):
    rng = np.random.default_rng(seed)
    table = rng.normal(size=(1500, 3))
    y = rng.random(1500) < expit(2 * table[:, 0] * table[:, 1])
    model = FEWClassifier(**QUICK).fit(table, y, sample_weight=np.where(y, 0.01, 1))
    assert model.features_["formula"][0] == "x0 * x1"


def test_a_light_class_has_as_much_loss_to_gain_as_without_weights():
    y = np.arange(600) < 300
    likelihood = Likelihood.of(y, 2, np.where(y, 0.01, 1))
    losses = likelihood.losses(np.full((1, 600), np.log(0.01))) * likelihood.weights
    assert losses[y].sum() == pytest.approx(300 * 2 * np.log(2))


@pytest.mark.parametrize("scoring", [None, "neg_mean_absolute_error"])
def test_a_term_pays_under_another_learner_too(scoring):
    for rng in map(np.random.default_rng, range(3)):
        table = rng.normal(size=(150, 4))
        y = table[:, 0] + table[:, 1] + rng.normal(size=150)
        model = FEWRegressor(KNeighborsRegressor(), scoring=scoring, **QUICK).fit(table, y)
        assert not model.features_["engineered"].any()


def test_a_term_pays_for_noise_that_grows_on_both_sides_of_zero():
    rng = np.random.default_rng(0)
    X = rng.uniform(-2, 2, (2000, 2))
    y = X[:, 0] * (1 + 0.1 * rng.normal(size=2000))
    space = Space.of(make_toolbox(X, y, random_state=0).task)
    _, (_, _, trend) = LinearModel.of(space, space.columns[:1])._noise
    # The variance of this noise is proportional to the square of the column.
    assert np.corrcoef(trend, space.table[0] ** 2)[0, 1] > 0.99


def test_a_fit_leaves_the_garbage_collector_as_it_was():
    usual, seen = gc.get_threshold(), []
    table = np.random.default_rng(0).normal(size=(30, 2))
    model = FEWRegressor(configure=lambda _: seen.append(gc.get_threshold()), **QUICK)
    model.fit(table, table[:, 0])
    assert seen[0][0] > usual[0]
    assert gc.get_threshold() == usual
