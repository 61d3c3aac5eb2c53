import numpy as np
import pytest

from few_deap import gp, make_toolbox
from few_deap.gp.trees import from_tree
from few_deap.guided.front.linear_model import LinearModel
from few_deap.guided.front.rival import Rival
from few_deap.guided.space.space import Space


class Lab:
    """A task's space, with formulas as text. ``X`` and ``y`` are in the space's order."""

    def __init__(self, X, y, **options):
        self.toolbox = make_toolbox(X, y, random_state=0, **options)
        self.pset, self.space = self.toolbox.pset, Space.of(self.toolbox.task)
        self.X, self.y = self.space.table.T, self.space.y

    def term(self, text):
        return from_tree(gp.parse(text, self.pset), self.pset)

    def model(self, *members):
        return LinearModel.of(self.space, list(map(self.term, members)))

    def rival(self, *members, kind="best"):
        return Rival.of(kind, self.model(*members), self.model(*members))


@pytest.fixture(scope="session")
def make_lab():
    return Lab


@pytest.fixture(scope="session")
def lab():
    """Four positive columns, two of 0 and 1, and a target with a product in it."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(0.5, 3, (300, 4)), rng.integers(2, size=(300, 2))])
    return Lab(X, X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(scale=0.3, size=300))


@pytest.fixture
def quietly():
    """The operators turn NumPy's warnings off, so their parts are tested that way too."""
    with np.errstate(all="ignore"):
        yield
