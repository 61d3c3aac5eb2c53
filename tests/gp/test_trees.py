import copy
import pickle

import pytest
from deap import gp as deap_gp

from few_deap import gp, tools
from few_deap.gp.trees import is_raw, size, tree_key


@pytest.mark.parametrize(
    ("formula", "depth", "nodes", "raw"),
    [
        ("a", 0, 1, True),
        ("2", 0, 1, False),
        ("nonzero(a)", 0, 2, False),
        ("a XOR b", 1, 5, False),
        ("(a > b) * c", 2, 5, False),
        ("a + sin(b * c)", 3, 6, False),
    ],
)
def test_measures(pset, formula, depth, nodes, raw):
    tree = gp.parse(formula, pset)
    assert (gp.depth(tree), size(tree), is_raw(tree)) == (depth, nodes, raw)


def test_keys_tell_columns_from_constants(pset):
    formulas = ["a", "b", "0", "1", "a + b", "b + a", "a + 1", "a - b"]
    assert len({tree_key(gp.parse(text, pset)) for text in formulas * 2}) == len(formulas)


def test_a_clone_shares_errors_and_forgets_parents(pset):
    tree = gp.parse("a + b", pset)
    tree.fitness.values = tools.Score(0.5, [1, 2])
    tree.parents, tree.notes = (gp.parse("a", pset),), ["mine"]
    twin = copy.deepcopy(tree)
    assert isinstance(twin, deap_gp.PrimitiveTree)
    assert (twin, twin.fitness.values, twin.parents) == (tree, (0.5,), ())
    assert twin.fitness.errors is tree.fitness.errors
    twin.notes.clear()
    del twin.fitness.values
    assert twin.fitness.errors is None
    assert (tree.fitness.errors.tolist(), tree.notes) == ([1, 2], ["mine"])


def test_a_pickle_keeps_fitness_and_errors(pset):
    tree = gp.parse("a + b", pset)
    tree.fitness.values = tools.Score(0.5, [1, 2])
    twin = pickle.loads(pickle.dumps(tree))
    assert (twin, twin.fitness.values, twin.fitness.errors.tolist()) == (tree, (0.5,), [1, 2])
