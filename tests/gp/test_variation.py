import copy
import random

import numpy as np
import pytest

from few_deap import gp


def checked_depth(tree, root_type):
    """Check types and arities by recursion, and count the operators on the longest path."""
    nodes = iter(tree)

    def visit(expected):
        node = next(nodes)
        assert expected in (object, node.ret)
        if not node.arity:
            return 0
        return max(map(visit, node.args)) + (node.name not in ("nonzero", "to_float"))

    depth = visit(root_type)
    assert next(nodes, None) is None
    return depth


def mutants(formula, pset, max_depth, count):
    rng, tree = random.Random(0), gp.parse(formula, pset)
    return [gp.mutPoint(copy.deepcopy(tree), pset, max_depth, rng=rng)[0] for _ in range(count)]


@pytest.mark.parametrize("max_depth", [0, 1, 3])
def test_trees_stay_typed_shallow_and_finite(any_pset, extreme_rows, max_depth):
    rng = random.Random(max_depth)
    trees = [gp.Feature(gp.genTyped(any_pset, 0, max_depth, rng=rng)) for _ in range(30)]
    for _ in range(200):
        first, second, third = rng.sample(trees, 3)
        gp.cxSubtree(first, second, max_depth, rng=rng)
        gp.mutPoint(third, any_pset, max_depth, rng=rng)
        for tree in (first, second, third):
            assert gp.depth(tree) == checked_depth(tree, any_pset.ret) <= max_depth
            assert np.isfinite(gp.evaluate(tree, any_pset, extreme_rows)).all()
            assert len(tree) <= 3 * (2 ** (max_depth + 1) - 1)  # Conversions do not pile up.


@pytest.mark.parametrize("output_type", ["float", "bool", "mixed"])
@pytest.mark.parametrize("operators", [None, ["xor"], ["+"], [">"], []], ids=str)
@pytest.mark.parametrize("kind", ["number", "flag"])
def test_generation_finishes_whatever_types_are_missing(output_type, operators, kind):
    pset = gp.make_pset([gp.Column("a", kind=kind)], output_type=output_type, operators=operators)
    rng = random.Random(0)
    trees = [gp.genTyped(pset, 1, 3, rng=rng) for _ in range(40)]
    assert {checked_depth(tree, pset.ret) for tree in trees} == (
        {0} if operators == [] else {1, 2, 3}
    )
    assert {node.name for tree in trees for node in tree if not node.arity} == {"a"}


def test_mixed_output_draws_both_root_types(pset):
    rng = random.Random(0)
    assert {gp.genTyped(pset, 1, 2, rng=rng)[0].ret for _ in range(20)} == {float, bool}


def test_shape_does_not_depend_on_the_number_of_columns():
    def mean_size(n_columns):
        pset, rng = gp.make_pset(n_columns), random.Random(0)
        return np.mean([len(gp.genTyped(pset, 1, 3, rng=rng)) for _ in range(1500)])

    assert mean_size(1000) == pytest.approx(mean_size(2), rel=0.08)


@pytest.mark.parametrize(("least", "most"), [(-1, 2), (3, 2)])
def test_bad_depths_are_refused(pset, least, most):
    with pytest.raises(ValueError, match="min_ <= max_"):
        gp.genTyped(pset, least, most)


def test_crossover_reaches_roots_and_one_node_trees(pset):
    rng, outcomes = random.Random(0), set()
    for _ in range(30):
        pair = gp.cxSubtree(gp.parse("a", pset), gp.parse("b * c", pset), rng=rng)
        outcomes.add(tuple(map(gp.to_text, pair)))
    assert outcomes == {("b", "a * c"), ("c", "b * a")}


def test_crossover_without_a_common_type_changes_nothing():
    pset = gp.make_pset(["a", gp.Column("b", kind="flag")], output_type="mixed")
    pair = gp.cxSubtree(gp.parse("a", pset), gp.parse("b", pset))
    assert list(map(gp.to_text, pair)) == ["a", "b"]


def test_mutation_changes_one_node_and_reaches_the_root():
    pset = gp.make_pset(["a", "b"], operators=["+", "*", "sin"])
    found = {gp.to_text(tree) for tree in mutants("a + b", pset, 1, 60)}
    assert found - {"a + b"} == {"a * b", "b + b", "a + a"}


def test_half_of_a_leafs_mutations_grow_it():
    depths = [gp.depth(tree) for tree in mutants("x0", gp.make_pset(5), 3, 1000)]
    assert set(depths) == {0, 1}
    assert np.mean(depths) == pytest.approx(0.5, abs=0.05)


def test_xor_of_two_columns_is_one_mutation_from_a_seed():
    pset = gp.make_pset(["a", "b"], output_type="bool")
    found = {gp.to_text(tree) for tree in mutants("nonzero(a)", pset, 1, 600)}
    assert "nonzero(a) XOR nonzero(b)" in found
