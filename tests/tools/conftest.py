import random

import numpy as np
import pytest

from few_deap import gp, tools


@pytest.fixture
def pset():
    return gp.make_pset(["a", "b", "c"], output_type="mixed")


@pytest.fixture
def parse(pset):
    return lambda *formulas: [gp.parse(formula, pset) for formula in formulas]


@pytest.fixture
def table():
    """Three normal columns, labelled by the sign of a * b."""
    X = np.random.default_rng(0).normal(size=(200, 3))
    return X, (X[:, 0] * X[:, 1] > 0).astype(int)


@pytest.fixture
def make_task(pset, table):
    def make(X=table[0], y=table[1], *, classification=True, **options):
        return tools.Task(
            X, y, pset, classification=classification, rng=random.Random(0), **options
        )

    return make


@pytest.fixture
def scored(pset):
    """Make an individual that has only a fitness."""

    def make(value, errors=None, parents=()):
        individual = gp.parse("a", pset)
        individual.fitness.values = tools.Score(value, errors)
        individual.parents = parents
        return individual

    return make
