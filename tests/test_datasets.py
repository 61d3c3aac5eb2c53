from functools import partial

import numpy as np
import pandas as pd
import pytest

from few_deap import gp
from few_deap.datasets import PLANTED_FORMULAS, make_epistasis, make_parity, make_planted

GENERATORS = [make_epistasis, make_parity, partial(make_planted, "distance")]


@pytest.mark.parametrize("make", GENERATORS)
def test_one_seed_gives_one_problem(make):
    X, y, true = make(50, 12, random_state=3)
    X_again, y_again, true_again = make(50, 12, random_state=np.random.default_rng(3))
    assert X.shape == (50, 12)
    pd.testing.assert_frame_equal(X, X_again)
    np.testing.assert_array_equal(y, y_again)
    assert true == true_again
    assert not X.equals(make(50, 12, random_state=4)[0])


@pytest.mark.parametrize("make", GENERATORS)
def test_true_columns_are_distinct_and_lie_anywhere(make):
    found = [make(4, 6, random_state=seed)[2] for seed in range(60)]
    assert all(len(set(true)) == len(true) for true in found)
    assert {true[0] for true in found} == {f"x{index}" for index in range(6)}


@pytest.mark.parametrize(("share", "noise"), [(0.5, 0.0), (0.5, 0.2), (0.02, 0.0), (0.1, 0.25)])
def test_epistasis_is_a_pure_interaction(share, noise):
    X, y, (a, b) = make_epistasis(200_000, 3, noise=noise, positive_share=share, random_state=0)
    at_risk = (X[a] > 0) ^ (X[b] > 0)
    assert y.mean() == pytest.approx(share, rel=0.05)
    assert 1 - at_risk[y == 1].mean() == pytest.approx(noise, abs=0.01)
    for column in X:
        labels = pd.Series(y).groupby(X[column])
        assert list(labels.groups) == [0, 1, 2]
        assert (abs(labels.mean() - share) < 4 * labels.sem()).all()


def test_parity_flips_the_stated_share_of_labels():
    X, y, bits = make_parity(20_000, 8, n_bits=4, noise=0.2, random_state=0)
    assert len(bits) == 4
    assert (X[bits].sum(axis=1) % 2 != y).mean() == pytest.approx(0.2, abs=0.01)


@pytest.mark.parametrize("name", PLANTED_FORMULAS)
def test_planted_signal_is_the_listed_formula(name):
    X, y, true = make_planted(name, random_state=1)
    X_clean, signal, true_clean = make_planted(name, noise=0, random_state=1)
    pd.testing.assert_frame_equal(X, X_clean)
    assert true == true_clean
    assert 2 <= len(true) <= 4
    pset = gp.make_pset(list("abcd")[: len(true)], output_type="mixed")
    formula = gp.parse(PLANTED_FORMULAS[name], pset)
    np.testing.assert_allclose(signal, gp.evaluate(formula, pset, X[true]))
    assert (y - signal).std() / signal.std() == pytest.approx(0.1, rel=0.05)
    assert f"``{PLANTED_FORMULAS[name]}``" in make_planted.__doc__


@pytest.mark.parametrize(
    ("make", "option", "value"),
    [
        (make_epistasis, "n_rows", 0),
        (make_epistasis, "n_rows", 10.5),
        (make_epistasis, "n_columns", 1),
        (make_epistasis, "noise", 0.6),
        (make_epistasis, "positive_share", 0),
        (make_epistasis, "positive_share", 0.7),
        (make_parity, "n_bits", 0),
        (make_parity, "n_columns", 4),
        (make_parity, "noise", "high"),
        (make_planted, "formula_name", "spiral"),
        (partial(make_planted, "distance"), "n_columns", 3),
        (partial(make_planted, "distance"), "noise", np.inf),
    ],
)
def test_a_bad_option_is_named(make, option, value):
    with pytest.raises(ValueError, match=f"^{option} must"):
        make(**{option: value})
