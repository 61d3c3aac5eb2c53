from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import sympy
from scipy.stats import norm
from sklearn import ensemble, linear_model, metrics
from sklearn.pipeline import make_pipeline

from few_deap import FEWRegressor, eaFEW, load, make_toolbox, to_estimator, tools
from few_deap.guided import Rival
from few_deap.guided.front.linear_model import LinearModel
from few_deap.guided.space.space import Space
from few_deap.learners.scores import explained_loss
from few_deap.linear.estimators import LinearRegressor
from few_deap.losses import AbsoluteError, Gamma, Huber, Loss, Poisson, Quantile, Tweedie
from few_deap.losses.choice import choose_loss

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(-1.5, 1.5, (400, 3)), columns=list("abc"))
SCORE = (X.a * X.b).to_numpy()
YEARS = RNG.uniform(0.2, 5, 400)
COUNTS = RNG.poisson(YEARS * np.exp(1 + SCORE))
AMOUNTS = RNG.gamma(5, 100 * np.exp(SCORE))
CLAIMS = RNG.gamma(RNG.poisson(3 * np.exp(SCORE / 2)), np.exp(SCORE / 2))
NOISY = SCORE + 0.1 * RNG.normal(size=400)
WILD = NOISY + 100 * (np.arange(400) % 20 == 0)
TABLE = X.assign(years=YEARS)
FIXED = {"initial_features": ["a * b"], "generations": 0, "population_size": 4, "random_state": 0}


@dataclass(frozen=True)
class LogCosh(Loss):
    width: float = 1.0
    name = "log cosh"

    def value(self, target, scores):
        residual = (scores[0] - target[0]) / self.width
        return 2 * (np.logaddexp(residual, -residual) - np.log(2))

    def gradient(self, target, scores):
        return np.tanh((scores - target) / self.width) / self.width

    def curvature(self, target, scores):
        return (1 - np.tanh((scores - target) / self.width) ** 2) / self.width**2


@pytest.mark.parametrize(
    ("loss", "y", "family"),
    [
        (Poisson(), COUNTS, sm.families.Poisson()),
        (Gamma(), AMOUNTS * YEARS, sm.families.Gamma(sm.families.links.Log())),
        (Tweedie(1.5), CLAIMS * YEARS, sm.families.Tweedie(var_power=1.5)),
    ],
)
def test_coefficients_agree_with_statsmodels(loss, y, family):
    terms, weights = np.column_stack([SCORE]), 1.0 + np.arange(400) % 3
    theirs = sm.GLM(y, sm.add_constant(terms), family, exposure=YEARS, var_weights=weights).fit()
    ours = LinearRegressor(loss=loss).fit(terms, y, weights, np.log(YEARS))
    np.testing.assert_allclose([ours.intercept_, *ours.coef_], theirs.params, atol=0.005)


@pytest.mark.parametrize(
    ("loss", "peer"),
    [
        (Huber(), linear_model.HuberRegressor(alpha=0)),
        (AbsoluteError(), linear_model.QuantileRegressor(alpha=0)),
        (Quantile(0.2), linear_model.QuantileRegressor(quantile=0.2, alpha=0)),
    ],
)
def test_robust_coefficients_agree_with_scikit_learn(loss, peer):
    terms = SCORE[:, None]
    ours, theirs = LinearRegressor(loss=loss).fit(terms, WILD), peer.fit(terms, WILD)
    np.testing.assert_allclose(ours.predict(terms), theirs.predict(terms), atol=0.01)


@pytest.mark.parametrize(
    ("loss", "y", "options"),
    [
        ("absolute_error", WILD, {}),
        ("huber", WILD, {}),
        ("huber", WILD, {"cv": 3, "scoring": "neg_median_absolute_error", "max_terms": 1}),
        (Quantile(0.8), NOISY, {}),
        ("poisson", COUNTS, {"exposure": "years"}),
        ("gamma", AMOUNTS, {}),
        (Tweedie(1.5), CLAIMS, {}),
        (LogCosh(0.2), WILD, {}),
    ],
)
def test_a_planted_formula_is_recovered(loss, y, options):
    model = FEWRegressor(loss=loss, generations=2, random_state=0, **options).fit(TABLE, y)
    coefficients = dict(zip(model.get_feature_names_out(), model.coef_, strict=True))
    assert coefficients["a * b"] == pytest.approx(1, abs=0.1)
    assert model.features_["importance"].max() > 0.85


@pytest.mark.parametrize(
    ("loss", "draw"),
    [
        ("poisson", lambda rng: rng.poisson(0.05, 2000)),
        ("poisson", lambda rng: rng.negative_binomial(1, 0.05, 2000)),
        ("gamma", lambda rng: rng.lognormal(size=2000)),
        ("huber", lambda rng: rng.standard_cauchy(2000)),
        (Quantile(0.9), lambda rng: rng.permutation(norm.ppf(np.arange(0.5, 2000) / 2000))),
    ],
)
def test_a_useless_column_gains_one_on_average(loss, draw):
    rng = np.random.default_rng(0)
    toolbox = make_toolbox(rng.normal(size=(2000, 1)), draw(rng), loss=loss, random_state=0)
    space = Space.of(toolbox.task)
    empty, likelihood = LinearModel.of(space, ()), space.likelihood
    rival, columns = Rival.of("empty", empty, empty), rng.normal(size=(1000, space.n_rows))
    assert rival.screen(columns).mean() == pytest.approx(1, abs=0.2)
    columns -= columns.mean(axis=1, keepdims=True)
    projection = rival.tests[0].project(columns)
    steps = columns * (projection.slopes / projection.lengths)[:, None]
    totals = np.array([likelihood.bounded_total(empty.scores + step) for step in steps])
    gains = likelihood.deviance(likelihood.bounded_total(empty.scores)) - likelihood.deviance(
        totals
    )
    assert gains.mean() == pytest.approx(1, abs=0.2)


def test_the_score_is_scikit_learns_d2():
    predicted, weights = 2 * np.exp(SCORE), YEARS
    assert explained_loss(Tweedie(1.5), CLAIMS, predicted, weights) == pytest.approx(
        metrics.d2_tweedie_score(CLAIMS, predicted, sample_weight=weights, power=1.5)
    )
    assert explained_loss(Quantile(0.8), NOISY, SCORE, None) == pytest.approx(
        metrics.d2_pinball_score(NOISY, SCORE, alpha=0.8), abs=1e-4
    )


@pytest.mark.parametrize(
    ("learner", "loss"),
    [
        (make_pipeline(linear_model.GammaRegressor()), Gamma()),
        (linear_model.TweedieRegressor(power=1.2), Tweedie(1.2)),
        (linear_model.HuberRegressor(epsilon=2), Huber(2)),
        (linear_model.QuantileRegressor(quantile=0.1), Quantile(0.1)),
        (ensemble.HistGradientBoostingRegressor(loss="quantile", quantile=0.7), Quantile(0.7)),
        (ensemble.GradientBoostingRegressor(loss="quantile", alpha=0.6), Quantile(0.6)),
        (linear_model.TweedieRegressor(), choose_loss("squared_error")),
    ],
)
def test_a_learners_loss_is_followed(learner, loss):
    assert choose_loss(None, learner) == loss
    assert choose_loss("absolute_error", learner) == AbsoluteError()


def test_a_poisson_learner_shows_its_coefficients():
    learner = linear_model.PoissonRegressor(alpha=0, tol=1e-8)
    model = FEWRegressor(learner, exposure="years", **FIXED).fit(TABLE, COUNTS)
    design = sm.add_constant(model.transform(TABLE))
    theirs = sm.GLM(COUNTS, design, sm.families.Poisson(), exposure=YEARS).fit().params
    np.testing.assert_allclose([model.intercept_, *model.coef_], theirs, atol=1e-4)
    assert f"{model.coef_[0]:.6g}" in model.summary()
    assert "Poisson deviance" in model.summary()


@pytest.mark.parametrize(
    "options",
    [
        {"loss": "poisson", "exposure": "years"},
        {"loss": Tweedie(1.3), "exposure": "years", "offset": "c"},
        {"loss": "poisson", "offset": "c", "estimator": linear_model.LinearRegression()},
        {"loss": Quantile(0.3), "offset": "years"},
        {"offset": "years", "scoring": "neg_mean_absolute_error"},
        {"loss": "poisson", "search": "paper"},
    ],
)
def test_files_and_exports_predict_the_same(options, tmp_path):
    model = FEWRegressor(**FIXED, **options).fit(TABLE, COUNTS)
    model.save(tmp_path / "m.few")
    loaded, module = load(tmp_path / "m.few"), {}
    exec(model.to_python(), module)  # noqa: S102
    np.testing.assert_allclose(loaded.predict(TABLE), model.predict(TABLE))
    np.testing.assert_allclose(module["predict"](TABLE), model.predict(TABLE))
    assert (loaded.loss, loaded.summary()) == (model.loss, model.summary())
    if loaded.model_.others:
        np.testing.assert_allclose(loaded.at(1).predict(TABLE), model.at(1).predict(TABLE))
    read = {name for names in model.features_["inputs"] for name in names}
    assert read.isdisjoint([model.exposure, model.offset])
    unclipped = model.set_params(clip=False).predict(TABLE)
    text = sympy.parse_expr(model.equation().partition(" = ")[2])
    for written in (model.equation("sympy"), text):
        values = sympy.lambdify(sympy.symbols(list(TABLE)), written)(*TABLE.to_numpy().T)
        np.testing.assert_allclose(values, unclipped, rtol=1e-4, atol=1e-4)


def test_a_prediction_follows_its_exposure_past_the_clip():
    model = FEWRegressor(loss="poisson", exposure="years", **FIXED).fit(TABLE, COUNTS)
    longer = TABLE.assign(years=1000 * YEARS)
    np.testing.assert_allclose(model.predict(longer), 1000 * model.predict(TABLE))
    assert not model.predict(TABLE.assign(years=0)).any()
    assert model.predict(TABLE).sum() == pytest.approx(COUNTS.sum(), rel=1e-3)


def test_a_users_loss_needs_no_trust_to_predict(tmp_path):
    model = FEWRegressor(loss=LogCosh(0.2), **FIXED).fit(X, WILD)
    model.save(tmp_path / "m.few")
    np.testing.assert_allclose(load(tmp_path / "m.few").predict(X), model.predict(X))
    assert load(tmp_path / "m.few", trusted=[LogCosh]).loss == LogCosh(0.2)


def test_a_toolbox_takes_a_loss_and_hands_it_on():
    toolbox = make_toolbox(X, COUNTS, loss="poisson", offset=np.log(YEARS), random_state=0)
    eaFEW(toolbox.population(n=20), toolbox, ngen=1, best=(best := tools.BestEnsemble()))
    model = to_estimator(best)
    assert model.loss == Poisson()
    np.testing.assert_allclose(model.predict(X), np.exp(1 + SCORE), rtol=0.1)


def test_auto_keeps_the_quantile():
    y = SCORE + np.random.default_rng(1).normal(size=400)
    model = FEWRegressor("auto", loss=Quantile(0.9), cv=2, **FIXED).fit(X[:200], y[:200])
    assert np.mean(y[200:] < model.predict(X[200:])) == pytest.approx(0.9, abs=0.06)


def test_groups_are_validated_under_the_loss():
    model = FEWRegressor(loss="gamma", **FIXED).fit(X, AMOUNTS, groups=np.arange(400) // 4)
    assert model.get_feature_names_out().tolist() == ["a * b"]
    assert "the validation gamma deviance" in model.summary()


@pytest.mark.parametrize(
    ("y", "advice"),
    [(COUNTS, "'poisson'"), (AMOUNTS, "'gamma'"), (CLAIMS, "Tweedie"), (NOISY + 9, None)],
)
def test_the_summary_suggests_a_loss(y, advice):
    summary = FEWRegressor(**FIXED).fit(X, y).summary()
    assert f"try loss={advice}" in summary if advice else "try loss" not in summary


@pytest.mark.parametrize(
    ("options", "y", "message"),
    [
        ({"loss": "gamma"}, np.r_[AMOUNTS[:7], 0, AMOUNTS[8:]], "above zero.* 0 in row 7"),
        ({"loss": "poisson"}, np.r_[1, -2, COUNTS[2:]], "-2 in row 1"),
        ({"loss": "poisson"}, 0 * COUNTS, "all 0"),
        ({"loss": "hinge"}, COUNTS, "loss must be"),
        ({"exposure": "years"}, COUNTS, "log link"),
        ({"loss": "poisson", "exposure": "a"}, COUNTS, "'a' has -.* in row 1.*above 0"),
        ({"offset": "nowhere"}, COUNTS, "name of a column"),
        ({"offset": "c", "search": "paper"}, COUNTS, "paper.*offset"),
    ],
)
def test_bad_input_names_its_cause(options, y, message):
    with pytest.raises(ValueError, match=message):
        FEWRegressor(**options).fit(TABLE, y)


@pytest.mark.parametrize("loss", ["absolute_error", "huber", "poisson", "gamma"])
def test_a_constant_target_and_a_tiny_table_fit(loss):
    for rows, y in ((X[:30], np.full(30, 3.0)), (X[:5], np.array([3.0, 3, 3, 3, 4]))):
        model = FEWRegressor(loss=loss, generations=1, random_state=0).fit(rows, y)
        assert np.median(model.predict(rows)) == pytest.approx(3, abs=0.3)


class RootError(Loss):
    """The squared error of the target's root, so its link is neither the identity nor the log."""

    def link(self, mean):
        return np.sqrt(mean)

    def inverse_link(self, scores):
        return scores**2

    def value(self, target, scores):
        return (np.sqrt(target[0]) - scores[0]) ** 2

    def gradient(self, target, scores):
        return scores - np.sqrt(target)

    def curvature(self, target, scores):
        return np.ones_like(scores)


def test_a_model_with_its_own_link_is_saved_with_its_front(tmp_path):
    rng, path = np.random.default_rng(0), tmp_path / "m.few"
    rows = pd.DataFrame(rng.uniform(1, 3, (100, 2)), columns=["u", "v"])
    truth = (rows.u + 2 * rows.v) ** 2
    model = FEWRegressor(loss=RootError(), max_engineered=0, generations=0, random_state=0)
    model.fit(rows, truth * rng.uniform(0.99, 1.01, 100)).save(path)
    with pytest.raises(ValueError, match="identity, log or logit link"):
        model.equation()

    untrusting = load(path)
    assert "v" in untrusting.summary()
    with pytest.raises(ValueError, match=r"link of its loss .*RootError.*trusted="):
        untrusting.predict(rows)
    untrusting.save(path)
    loaded = load(path, trusted=[RootError])
    np.testing.assert_allclose(loaded.predict(rows), truth, rtol=0.01)
    np.testing.assert_array_equal(loaded.at(1).predict(rows), model.at(1).predict(rows))
