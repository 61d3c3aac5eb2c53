import itertools

import numpy as np
import pytest

from few_deap import gp
from few_deap.gp.operators import ARITHMETIC, EXTENDED, LOGIC

COLUMNS = ["a", "b", "c d", gp.Column("colour", kind="level", level="red")]


@pytest.fixture(params=["float", "bool", "mixed"])
def any_pset(request):
    """Every operator, float and bool columns, and constants."""
    operators = [*ARITHMETIC, *LOGIC, *EXTENDED]
    pset = gp.make_pset(COLUMNS, output_type=request.param, operators=operators)
    pset.addTerminal(-2.5, float)
    return pset


@pytest.fixture
def pset():
    return gp.make_pset(["a", "b", "c"], output_type="mixed")


@pytest.fixture(scope="session")
def extreme_rows():
    values = [0.0, -3.0, 0.5, 1e-300, 1e300, -1e300]
    return np.array(list(itertools.product(values, values, values, [0, 1])))
