import random

import numpy as np
import pytest

from few_deap import tools

RANDOMISED = [
    tools.selEpsilonLexicaseSurvival,
    tools.selTournamentSurvival,
    tools.selRandomSurvival,
]


def values(individuals):
    return sorted(individual.fitness.values[0] for individual in individuals)


@pytest.mark.parametrize("survive", RANDOMISED)
@pytest.mark.parametrize(("size", "k"), [(0, 3), (1, 1), (12, 0), (12, 5), (12, 12), (12, 20)])
def test_no_one_survives_twice(survive, size, k, scored):
    pool = [scored(index % 3, [index % 2, index % 3]) for index in range(size)]
    before = list(map(id, pool))
    survivors = list(map(id, survive(pool, k, rng=random.Random(0))))
    assert len(survivors) == len(set(survivors) & set(before)) == min(k, size)
    assert list(map(id, pool)) == before


@pytest.mark.parametrize(
    ("survive", "chances"),
    [
        (tools.selTournamentSurvival, [0, 1 / 6, 2 / 6, 3 / 6]),
        (tools.selRandomSurvival, [1 / 4] * 4),
    ],
)
def test_chances_of_the_first_pick(survive, chances, scored):
    pool, rng = [scored(value) for value in range(4)], random.Random(0)
    firsts = [int(values(survive(pool, 1, rng=rng))[0]) for _ in range(3000)]
    np.testing.assert_allclose(np.bincount(firsts) / 3000, chances, rtol=0.12)


def test_a_child_replaces_only_its_nearer_parent_and_only_if_strictly_fitter(scored):
    weak, strong, tied = scored(1), scored(8), scored(5)
    children = [scored(7, parents=(strong, weak)), scored(5, parents=(tied,))]
    survivors = tools.selDeterministicCrowding([weak, strong, tied, *children], 3)
    assert list(map(id, survivors)) == [id(weak), id(strong), id(tied)]
    children.append(scored(2, parents=(weak, strong)))
    assert values(tools.selDeterministicCrowding([weak, strong, tied, *children], 3)) == [2, 5, 8]


def test_emptied_places_go_to_the_fittest_remaining_children(scored):
    parent = scored(5)
    pool = [parent, *(scored(value, parents=(parent,)) for value in (1, 6, 9, 3))]
    kept = [values(tools.selDeterministicCrowding(pool, k)) for k in (1, 3, 9)]
    assert kept == [[9], [3, 6, 9], [1, 3, 5, 6, 9]]


def test_crowding_needs_parent_links(scored):
    with pytest.raises(ValueError, match="know their parents"):
        tools.selDeterministicCrowding([scored(1), scored(2)], 1)


@pytest.mark.parametrize(
    ("importances", "k", "kept"),
    [([0.2, 0, 0.7, 1e-9], 4, [2, 0, 3]), ([0.2, 0, 0.7, 0.1], 1, [2]), ([0, 0, 0], 3, [0, 1, 2])],
)
def test_selection_drops_unused_features_unless_that_is_all(scored, importances, k, kept):
    pool = [scored(index) for index in range(len(importances))]
    for individual, importance in zip(pool, importances, strict=True):
        individual.importance = importance
    assert [one.fitness.values[0] for one in tools.selImportant(pool, k)] == kept
