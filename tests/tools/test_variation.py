import random
from types import SimpleNamespace

import numpy as np
import pytest
from deap import base

from few_deap import gp, tools


@pytest.fixture
def toolbox(pset):
    toolbox, rng = base.Toolbox(), random.Random(0)
    toolbox.register("mate", gp.cxSubtree, rng=rng)
    toolbox.register("mutate", gp.mutPoint, pset=pset, rng=rng)
    return toolbox


@pytest.fixture
def vary(toolbox, make_task):
    ensemble, rng = tools.Ensemble([], None, 0.0, task=make_task()), random.Random(0)
    return lambda parents, k, **options: tools.varFEW(
        parents, k, ensemble, toolbox, rng=rng, **options
    )


def test_offspring_are_new_and_know_their_parents(vary, parse):
    formulas = ["a + b", "sin(c)", "a > c"]
    parents = parse(*formulas)
    for parent in parents:
        parent.fitness.values = tools.Score(1.0, [0.0])
    offspring = vary(parents, 400, crossover_rate=0.25)
    assert [gp.to_text(parent) for parent in parents] == formulas
    assert all(parent.fitness.valid for parent in parents)
    assert len(set(map(id, offspring)) - set(map(id, parents))) == 400
    assert not any(child.fitness.valid or child.fitness.errors is not None for child in offspring)
    assert {id(one) for child in offspring for one in child.parents} == set(map(id, parents))
    assert np.mean([len(child.parents) == 2 for child in offspring]) == pytest.approx(
        0.25, abs=0.06
    )


def test_the_more_similar_parent_comes_first(vary, toolbox, parse):
    toolbox.register("mate", lambda one, other: parse("0.1 * a - b", "c"))
    offspring = vary(parse("a", "b"), 10, crossover_rate=1)
    assert {tuple(map(gp.to_text, child.parents)) for child in offspring} == {("b", "a")}


def test_one_parent_is_enough(vary, parse):
    offspring = vary(parse("a + b"), 30, crossover_rate=1)
    assert "a + b + b" in {gp.to_text(child) for child in offspring}


def test_no_parent_is_an_error_that_names_select(vary):
    with pytest.raises(ValueError, match="select"):
        vary([], 3)


def test_links_do_not_chain(vary, parse):
    grandchildren = vary(vary(parse("a", "b"), 4), 4)
    assert {parent.parents for child in grandchildren for parent in child.parents} == {()}


def test_a_child_that_is_always_too_deep_gives_way_to_its_parents_copy(vary, toolbox, parse):
    toolbox.register("mutate", lambda one: parse("sin(sin(a))"))
    (parent,) = parse("b")
    with pytest.warns(UserWarning, match="mutate breaks the depth limit of 1"):
        (child,) = vary([parent], 1, crossover_rate=0, max_depth=1)
    assert child == parent
    assert child is not parent


@pytest.mark.parametrize(
    ("output_type", "start"),
    [("float", ["a * b", "c", "a"]), ("bool", ["nonzero(a * b)", "nonzero(c)", "nonzero(a)"])],
)
def test_the_first_population_is_seeds_then_used_columns_then_random(make_task, output_type, start):
    pset = gp.make_pset(["a", "b", "c"], output_type=output_type)
    columns = [gp.parse(name, pset) for name in "abc"]
    baseline = tools.Ensemble(columns, None, 0.5, np.array([0.1, 0, 0.4]), task=make_task())
    toolbox = SimpleNamespace(baseline=lambda: baseline)
    options = {"seeds": [gp.parse("a * b", pset)], "max_depth": 2, "rng": random.Random(0)}
    population = tools.initSeeded(20, toolbox, pset, **options)
    assert len(population) == 20
    assert [gp.to_text(tree) for tree in population[:3]] == start
    assert {gp.depth(tree) for tree in population[3:]} == {1, 2}
    assert [gp.to_text(tree) for tree in tools.initSeeded(2, toolbox, pset, **options)] == start[:2]
