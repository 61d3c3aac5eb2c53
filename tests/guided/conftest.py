import numpy as np
import pytest

from few_deap import gp, make_toolbox
from few_deap.guided.space import Space
from few_deap.guided.terms import from_tree, to_nodes


class Lab:
    """A task's space, with formulas as text."""

    def __init__(self, X, y, **options):
        self.toolbox = make_toolbox(X, y, random_state=0, **options)
        self.space = Space.of(self.toolbox.task)
        self.X, self.y = self.toolbox.task.search.X, self.toolbox.task.search.y

    def term(self, text):
        return from_tree(gp.parse(text, self.space.pset), self.space.pset)

    def text(self, term):
        return gp.to_text(to_nodes(term, self.space.pset, object))


@pytest.fixture(scope="session")
def make_lab():
    return Lab


@pytest.fixture(scope="session")
def lab():
    """Four positive columns, two of 0 and 1, and a target with a product in it."""
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.uniform(0.5, 3, (300, 4)), rng.integers(2, size=(300, 2))])
    return Lab(X, X[:, 0] * X[:, 1] + X[:, 2] + rng.normal(scale=0.3, size=300))
