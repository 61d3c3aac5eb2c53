import numpy as np
import pytest
from scipy.special import softmax
from sklearn.metrics import log_loss

from few_deap.linear.elimination import eliminate
from few_deap.linear.likelihood import Likelihood
from few_deap.linear.ridge import fit_ridge

RNG = np.random.default_rng(0)
X = RNG.normal(size=(80, 6)) + 0.6 * RNG.normal(size=(80, 1))
Y = X @ [1, 0.4, 0.2, 0, 0, -0.3] + RNG.normal(size=80)
DESIGN = np.c_[np.ones(80), X]


def closed_form(columns, penalty):
    """Give ridge coefficients, and the penalised squared error that they reach."""
    design, penalty = DESIGN[:, columns], penalty[columns]
    coef = np.linalg.solve(design.T @ design + np.diag(penalty), design.T @ Y)
    return coef, np.square(Y - design @ coef).sum() + penalty @ coef**2


def test_a_regression_is_the_closed_form_for_its_own_penalty():
    fit = fit_ridge(X, Likelihood.of(Y, 0, None))
    np.testing.assert_allclose(fit.coef[0], closed_form(np.arange(7), fit.penalty)[0])
    inverse = np.linalg.inv(DESIGN.T @ DESIGN + np.diag(fit.penalty))
    np.testing.assert_allclose(fit.covariance[0], inverse, atol=1e-12)
    np.testing.assert_allclose(fit.scores[0], DESIGN @ fit.coef[0])


@pytest.mark.parametrize("price", [0.5, 3, 12, 1000])
def test_elimination_equals_backward_selection_by_refitting(price):
    fit = fit_ridge(X, Likelihood.of(Y, 0, None))
    kept = list(range(1, 7))
    while kept:
        whole = closed_form([0, *kept], fit.penalty)[1]
        rise, worst = min(
            (closed_form([0, *(k for k in kept if k != one)], fit.penalty)[1] - whole, one)
            for one in kept
        )
        if rise / fit.noise >= price:
            break
        kept.remove(worst)
    assert (np.flatnonzero(eliminate(fit, np.full(6, price), 1.0)) + 1).tolist() == kept


def test_elimination_ends_when_only_protected_columns_are_left():
    fit = fit_ridge(X, Likelihood.of(Y, 0, None))
    prices = np.array([1e9, 1e9, 1e9, -np.inf, 1e9, 1e9])
    assert np.flatnonzero(eliminate(fit, prices, 1.0)).tolist() == [3]


@pytest.mark.parametrize("n_classes", [2, 4])
def test_losses_are_twice_the_log_loss(n_classes):
    codes = np.arange(80) % n_classes
    scores = X.T[: 1 if n_classes == 2 else n_classes]
    chances = softmax(np.r_[0 * scores, scores] if n_classes == 2 else scores, axis=0).T
    losses = Likelihood.of(codes, n_classes, None).losses(scores)
    assert losses.mean() == pytest.approx(2 * log_loss(codes, chances))


def test_weights_add_up_to_the_effective_number_of_rows():
    weights = Likelihood.of(np.zeros(3), 0, np.array([10.0, 10.0, 40.0])).weights
    np.testing.assert_allclose(weights, [1 / 3, 1 / 3, 4 / 3])


def test_elimination_ends_when_only_fixed_columns_remain():
    X, y = np.split(np.random.default_rng(0).normal(size=(50, 3)), [2], axis=1)
    fit = fit_ridge(X, Likelihood.of(y[:, 0], 0, None))
    assert eliminate(fit, np.array([100.0, -np.inf]), 1.0).tolist() == [False, True]
