"""Designed experiments: few replicates, coded factors and a handful of rows."""

from itertools import product

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import r2_score

from few_deap import FEWRegressor
from few_deap.guided.space.levels import rare_levels
from few_deap.guided.space.space import Space

QUICK = {"generations": 2, "population_size": 20, "random_state": 0}


def crossed(replicates=1, **factors):
    return pd.DataFrame(list(product(*factors.values())) * replicates, columns=list(factors))


@pytest.mark.parametrize(
    ("counts", "options", "n_rare"),
    [
        ([3, 3, 3, 2], {}, 0),
        ([8, 8, 4, 3], {}, 1),
        ([100, 50, 5, 4, 3], {}, 2),
        ([1] * 20 + [2, 3], {}, 22),
        ([3] * 40, {}, 32),
        ([3] * 8, {"groups": np.arange(24) // 3}, 8),
        ([3] * 8, {"groups": np.arange(24) % 3}, 0),
    ],
)
def test_a_level_needs_half_the_rows_of_a_typical_one_unless_it_identifies(counts, options, n_rare):
    X = pd.DataFrame({"k": np.repeat([f"k{at}" for at in range(len(counts))], counts)})
    rng, found = np.random.default_rng(0), []
    model = FEWRegressor(generations=0, configure=lambda box: found.append(Space.of(box.task)))
    model.fit(X.assign(x=rng.normal(size=len(X))), rng.normal(size=len(X)), **options)
    assert len(rare_levels(found[0])) == n_rare


@pytest.mark.parametrize(("n_levels", "replicates"), [(8, 2), (15, 3), (30, 4)])
def test_treatments_with_few_replicates_get_their_means(n_levels, replicates):
    X = crossed(replicates, variety=[f"v{at}" for at in range(n_levels)])
    rng = np.random.default_rng(0)
    means = np.tile(rng.permutation(np.linspace(-4, 4, n_levels)), replicates)
    model = FEWRegressor(**QUICK).fit(X, rng.normal(means, 0.3))
    assert r2_score(means, model.predict(X)) > 0.95
    assert "XOR" not in model.equation()


@pytest.mark.parametrize("seed", range(3))
def test_coded_factors_interact_by_their_product_with_the_least_squares_effects(seed):
    X = crossed(2, a=[-1, 1], b=[-1, 1], c=[-1, 1], d=[-1, 1])
    terms = pd.DataFrame({"a": X.a, "a * c": X.a * X.c, "d": X.d, "c": X.c})
    y = np.random.default_rng(seed).normal(terms @ [10.7, -8.6, 7.4, 5.3], 1.5)
    model = FEWRegressor(**QUICK).fit(X, y)
    assert model.features_["formula"].tolist() == list(terms)
    assert_allclose(model.coef_, terms.T @ y / len(y), atol=0.35)  # The standard error is 0.27.


def test_three_coded_levels_bend_by_their_square():
    X = crossed(2, a=[-1, 0, 1], b=[-1, 0, 1])
    y = np.random.default_rng(0).normal(2 * X.b - 5 * X.a**2, 0.7)
    assert FEWRegressor(**QUICK).fit(X, y).features_["formula"][0] == "a**2"


def test_two_short_curves_share_their_shape():
    X = crossed(enzyme=["wild", "mutant"], S=[0.5, 2, 8, 32])
    rate = np.where(X.enzyme == "wild", 100, 40) * X.S / (3 + X.S)
    model = FEWRegressor(**QUICK).fit(X, np.random.default_rng(0).normal(rate, 1))
    assert_allclose(model.predict(X), rate, atol=2.5)


def test_a_calibration_line_keeps_its_error_bar_and_a_sensible_score():
    x = np.linspace(1, 10, 6)
    y = 2 * x + [0.1, -0.1, 0.05, -0.1, 0.1, -0.05]
    model = FEWRegressor(noise="additive", **QUICK).fit(x[:, None], y)
    error = np.sqrt(np.linalg.lstsq(x[:, None], y)[1][0] / 5 / (x @ x))
    assert_allclose(model.constants_[["value", "std_err"]], [[x @ y / (x @ x), error]], rtol=1e-4)
    assert model.best_score_ > 0.5  # Validation holds the end rows to the range of the others.
