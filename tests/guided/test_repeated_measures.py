"""Whole formulas where the rows of a group share an error."""

import numpy as np
import pandas as pd
import pytest
from statsmodels.api import OLS, MixedLM

from few_deap import FEWRegressor
from few_deap.nonlinear.random_intercepts import random_intercepts
from few_deap.nonlinear.sample import Sample

QUICK = {"generations": 1, "population_size": 20, "random_state": 0}
SUBJECTS = np.arange(144) // 12


def intercepts_of(design, y, groups, weights=None):
    sample = Sample.of(design, y, weights, groups=groups)
    basis, target = np.linalg.qr(design * sample.roots[:, None])[0].T, y * sample.roots
    return random_intercepts(sample, target - basis @ target @ basis, basis), sample


def test_the_gain_is_the_likelihood_ratio_of_a_mixed_model():
    rng = np.random.default_rng(0)
    groups = 3 * rng.integers(15, size=120)
    design = np.column_stack([np.ones(120), rng.normal(size=120), rng.normal(size=45)[groups]])
    y = design @ [1, 2, 3] + 2 * rng.normal(size=45)[groups] + rng.normal(size=120)
    ratio = 2 * (MixedLM(y, design, groups).fit(reml=False).llf - OLS(y, design).fit().llf)
    assert intercepts_of(design, y, groups)[0].gain == pytest.approx(ratio, abs=0.2)


def test_weighted_errors_are_whitened():
    rng = np.random.default_rng(0)
    groups, weights = rng.integers(5, size=40), rng.uniform(0.5, 3, 40)
    y = 3 * groups + rng.normal(size=40)
    found, sample = intercepts_of(np.ones((40, 1)), y, groups, weights)
    ratio = found.shares[0] / (1 - found.shares[0]) / sample.weights[groups == 0].sum()
    shared = (groups[:, None] == groups) * np.outer(sample.roots, sample.roots)
    assert ratio > 1
    whitened = found.whitened(found.whitened(np.eye(40) + ratio * shared).T)
    assert whitened == pytest.approx(np.eye(40), abs=1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_no_curve_is_drawn_through_the_subjects_errors(seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(20, 70, (12, 2))[SUBJECTS], columns=["weight", "age"])
    X["time"] = rng.uniform(0.2, 10, 144)
    errors = rng.normal(0, 0.2, 12)[SUBJECTS] + rng.normal(0, 0.05, 144)
    model = FEWRegressor(**QUICK).fit(X, 50 * np.exp(errors - 0.3 * X.time), groups=SUBJECTS)
    assert model.features_["inputs"].sum() == ("time",)
    assert model.constants_["value"].abs().tolist() == pytest.approx([50, 0.3], rel=0.2)


@pytest.mark.parametrize("seed", range(3))
def test_a_product_of_powers_keeps_only_the_subjects_columns_that_matter(seed):
    rng = np.random.default_rng(seed)
    own, shared = rng.uniform(1, 9, (144, 4)), rng.uniform(1, 9, (12, 3))[SUBJECTS]
    X = pd.DataFrame(np.hstack([own, shared]), columns=[*"pqrs", "weight", "a", "b"])
    errors = rng.normal(0, 0.3, 12)[SUBJECTS] + rng.normal(0, 0.1, 144)
    y = X.p**0.7 * X.q**-0.8 * X.r**0.6 * X.s**1.3 * X.weight**1.4 * np.exp(errors)
    model = FEWRegressor(**QUICK).fit(X, y, groups=SUBJECTS)
    assert set(model.features_["inputs"].sum()) == {*"pqrs", "weight"}
