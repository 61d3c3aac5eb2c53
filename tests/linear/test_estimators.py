import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn.linear_model import LinearRegression, RidgeCV
from sklearn.metrics import log_loss

from few_deap.linear.estimators import LinearClassifier, LinearRegressor
from few_deap.linear.newton import WIDE

RNG = np.random.default_rng(0)
X = RNG.normal(size=(3000, 4))
SIGNAL = X @ [2.0, -1.0, 0.5, 0.0]
NUMBERS = 7 + SIGNAL + RNG.normal(size=3000)
TWO = np.where(RNG.random(3000) < expit(SIGNAL + 1), "yes", "no")
THREE = (np.c_[SIGNAL, X[:, 1], 0 * SIGNAL] + RNG.gumbel(size=(3000, 3))).argmax(axis=1)
WEIGHTS = RNG.uniform(0.2, 3, 3000) * np.where(SIGNAL > 1, 3, 1)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
def test_on_many_rows_the_regressor_is_least_squares(weights):
    ours, theirs = (one.fit(X, NUMBERS, weights) for one in (LinearRegressor(), LinearRegression()))
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=0.005)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X), atol=0.02)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["plain", "weighted"])
@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
def test_on_many_rows_the_classifier_is_maximum_likelihood(y, weights, logistic):
    ours = LinearClassifier().fit(X, y, weights)
    theirs = logistic(1e6, tol=1e-8).fit(X, y, weights)
    assert list(ours.classes_) == list(theirs.classes_)
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X), atol=0.01)
    np.testing.assert_allclose(ours.coef_, theirs.coef_, atol=0.04)


@pytest.mark.parametrize("y", [TWO, THREE], ids=["two", "three"])
def test_coefficients_decisions_probabilities_and_labels_agree(y):
    model = LinearClassifier().fit(X, y)
    scores = X @ model.coef_.T + model.intercept_
    np.testing.assert_allclose(model.decision_function(X), scores.squeeze())
    expected = softmax(scores if y is THREE else np.c_[0 * scores, scores], axis=1)
    np.testing.assert_allclose(model.predict_proba(X), expected)
    assert (model.predict(X) == model.classes_[expected.argmax(axis=1)]).all()


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_units_of_y_and_of_the_weights_do_not_matter(unit):
    plain = LinearRegressor().fit(X[:40], NUMBERS[:40], WEIGHTS[:40])
    scaled = LinearRegressor().fit(X[:40], NUMBERS[:40] * unit, WEIGHTS[:40] / unit)
    np.testing.assert_allclose(scaled.coef_ / unit, plain.coef_, rtol=1e-6)


def test_an_exact_line_is_recovered_even_with_a_copied_and_a_constant_column():
    table = np.c_[X[:50], X[:50, 0], np.zeros(50)]
    model = LinearRegressor().fit(table, SIGNAL[:50])
    np.testing.assert_allclose(model.predict(table), SIGNAL[:50], atol=1e-5)


def test_a_constant_target_is_predicted():
    np.testing.assert_allclose(LinearRegressor().fit(X[:9], np.full(9, 3.5)).predict(X), 3.5)


def test_separable_classes_give_a_finite_and_right_model():
    model = LinearClassifier().fit(X[:200], SIGNAL[:200] > 0)
    assert np.isfinite(model.coef_).all()
    assert model.score(X, SIGNAL > 0) > 0.97


@pytest.mark.parametrize(
    ("kind", "y"), [(LinearRegressor, NUMBERS), (LinearClassifier, TWO), (LinearClassifier, THREE)]
)
def test_pruning_zeroes_exactly_the_column_that_adds_nothing(kind, y):
    # Each row comes with both signs of the last column, so its effect is exactly nil.
    table = np.r_[X, X * [1, 1, 1, -1]]
    coef = np.atleast_2d(kind(prune=True).fit(table, np.r_[y, y]).coef_)
    assert (coef != 0).any(axis=0).tolist() == [True, True, True, False]


@pytest.mark.parametrize("n_columns", [60, WIDE + 20])
def test_the_tuned_penalty_predicts_as_well_as_a_grid_search(n_columns, logistic):
    rng = np.random.default_rng(1)
    table = rng.normal(size=(1150, 5)) @ rng.normal(size=(5, n_columns)) / 3
    table += rng.normal(size=table.shape) * 0.7
    noisy = table[:, :20].sum(axis=1) / 4 + rng.normal(size=1150)
    train, test = slice(150), slice(150, None)
    ours = LinearRegressor().fit(table[train], noisy[train])
    theirs = RidgeCV(np.logspace(-2, 4, 13)).fit(table[train], noisy[train])
    assert ours.score(table[test], noisy[test]) > theirs.score(table[test], noisy[test]) - 0.03

    def loss(model):
        model.fit(table[train], noisy[train] > 0)
        return log_loss(noisy[test] > 0, model.predict_proba(table[test]))

    best = min(loss(logistic(C)) for C in (0.003, 0.01, 0.03, 0.1, 1))
    assert loss(LinearClassifier()) < best + 0.04


def test_a_long_table_starts_from_a_pilot_and_ends_at_the_same_fit(logistic):
    table, y = np.tile(X, (21, 1)), np.tile(TWO, 21)
    theirs = logistic(1e6, tol=1e-8).fit(X, TWO)
    np.testing.assert_allclose(LinearClassifier().fit(table, y).coef_, theirs.coef_, atol=0.005)
