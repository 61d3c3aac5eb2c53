"""The score test and leave-one-out, against refits."""

import numpy as np
import pytest
from scipy.special import expit
from sklearn.metrics import log_loss

from few_deap.data.scaling import standard_rows
from few_deap.linear.likelihood import Likelihood
from few_deap.linear.ridge import fit_ridge
from few_deap.linear.score_test import held_out_scores, score_tests

RNG = np.random.default_rng(0)
COLUMNS = standard_rows(RNG.normal(size=(7, 7)) @ RNG.normal(size=(7, 120)))
Y = COLUMNS[0] - 0.5 * COLUMNS[4] + RNG.normal(size=120)
WEIGHTS = RNG.uniform(0.2, 2, 120)


def fitted(weights):
    likelihood = Likelihood.of(Y, 0, weights)
    (test,) = score_tests(likelihood, COLUMNS[:3], np.zeros((1, 120)), np.zeros(4))
    return likelihood, test


def refit(positions, weights, rows=slice(None)):
    """Give the coefficients and the sum of squares of weighted least squares."""
    design = np.vstack([np.ones(120), COLUMNS[positions]]).T * np.sqrt(weights)[:, None]
    coef, (squares,), *_ = np.linalg.lstsq(design[rows], (Y * np.sqrt(weights))[rows])
    return coef, squares


@pytest.mark.parametrize("weights", [None, WEIGHTS])
def test_joining_swapping_and_dropping_equal_least_squares_refits(weights):
    likelihood, test = fitted(weights)

    def squares(*positions):
        return refit(list(positions), likelihood.weights)[1]

    before, projection = squares(0, 1, 2), test.project(COLUMNS[3:])
    joining = [before - squares(0, 1, 2, new) for new in range(3, 7)]
    swapping = [
        [before - squares(*{0, 1, 2} - {old}, new) for old in range(3)] for new in range(3, 7)
    ]
    dropping = [squares(*{0, 1, 2} - {old}) - before for old in range(3)]
    np.testing.assert_allclose(projection.gains, joining, atol=1e-7)
    np.testing.assert_allclose(test.swap_gains(projection, 1), swapping, atol=1e-7)
    np.testing.assert_allclose(test.losses_without[1:], dropping, atol=1e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_a_copy_of_a_member_gains_nothing(dtype):
    assert fitted(None)[1].project(COLUMNS[:3].astype(dtype)).gains.max() < 1e-3


def test_leave_one_out_equals_leaving_each_row_out():
    likelihood, test = fitted(WEIGHTS)
    scores = test.coef[None] @ test.design
    expected = [
        Y[row]
        - refit([0, 1, 2], likelihood.weights, np.arange(120) != row)[0] @ test.design[:, row]
        for row in range(120)
    ]
    np.testing.assert_allclose(
        Y - held_out_scores(likelihood, [test], scores)[0], expected, atol=1e-8
    )


def test_leaving_a_fold_out_equals_a_refit_without_it():
    (likelihood, test), folds = fitted(WEIGHTS), np.arange(120) % 7
    expected = np.empty(120)
    for fold in range(7):
        coef = refit([0, 1, 2], likelihood.weights, folds != fold)[0]
        expected[folds == fold] = coef @ test.design[:, folds == fold]
    found = held_out_scores(likelihood, [test], test.coef[None] @ test.design, folds)
    np.testing.assert_allclose(found[0], expected, atol=1e-7)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_small_gain_in_log_loss_is_near_that_of_a_refit(n_classes, logistic):
    rng = np.random.default_rng(0)
    X = standard_rows(rng.normal(size=(3, 3000)))
    logits = np.column_stack([X[0], 0.3 * X[2], X[1]])[:, :n_classes]
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    before, after = (
        2 * log_loss(y, logistic(1e6).fit(own, y).predict_proba(own), normalize=False)
        for own in (X[:2].T, X.T)
    )
    likelihood = Likelihood.of(y, n_classes, None)
    fit = fit_ridge(X[:2].T, likelihood)
    tests = score_tests(likelihood, X[:2], fit.scores, fit.penalty)
    gain = likelihood.overlap * sum(one.project(one.take(X[2:])).gains[0] for one in tests)
    assert before - after > 20
    assert gain == pytest.approx(before - after, rel=0.15)


def test_the_statistic_is_chi_squared_where_the_candidates_are_noise():
    rng = np.random.default_rng(0)
    X = standard_rows(rng.normal(size=(2001, 500)))
    likelihood = Likelihood.of((rng.random(500) < expit(X[0])).astype(int), 2, None)
    fit = fit_ridge(X[:1].T, likelihood)
    gains = score_tests(likelihood, X[:1], fit.scores, fit.penalty)[0].project(X[1:]).gains
    assert gains.mean() == pytest.approx(1, abs=0.12)
    assert (gains > 3.84).mean() == pytest.approx(0.05, abs=0.02)
