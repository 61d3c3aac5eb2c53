import itertools
import random
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest
from deap import base
from scipy.stats import median_abs_deviation

from few_deap import tools
from few_deap.tools.lexicase import _finalists, epsilons, lexicase_picks

WORKED = np.array([(0, 5, 5), (1, 1, 6), (4, 0, 4), (6, 6, 0), (3, 3, 3)], dtype=float)


def plain_finalists(errors, epsilon, alive, order):
    for case in order:
        best = min(errors[row][case] for row in alive)
        alive = [row for row in alive if errors[row][case] <= best + epsilon[case]]
    return alive


def exact_chances(errors, alive):
    """Go through every order of the cases."""
    epsilon, chances = median_abs_deviation(errors), np.zeros(len(errors))
    for order in itertools.permutations(range(errors.shape[1])):
        finalists = plain_finalists(errors, epsilon, alive, order)
        chances[finalists] += 1 / len(finalists)
    return chances / chances.sum()


def test_worked_values(scored):
    assert epsilons(WORKED).tolist() == [2, 2, 1]
    pool, rng = [scored(index, errors) for index, errors in enumerate(WORKED)], random.Random(0)
    firsts = [tools.selEpsilonLexicaseSurvival(pool, 1, rng=rng)[0] for _ in range(1500)]
    shares = np.bincount([int(one.fitness.values[0]) for one in firsts], minlength=5) / 1500
    np.testing.assert_allclose(shares, [0, 1 / 2, 1 / 6, 1 / 3, 0], rtol=0.15)


@pytest.mark.parametrize("n_individuals", [1, 2, 7, 10])
def test_epsilon_is_the_median_absolute_deviation(n_individuals):
    errors = np.random.default_rng(0).exponential(size=(n_individuals, 30))
    np.testing.assert_allclose(epsilons(errors), median_abs_deviation(errors))


@pytest.mark.parametrize("n_idle", [0, 10, 500])
def test_cases_that_part_no_one_change_no_chance(n_idle):
    rng = np.random.default_rng(0)
    errors = rng.exponential(size=(8, 6))
    padded = np.hstack([np.ones((8, n_idle)), errors])[:, rng.permutation(6 + n_idle)]
    epsilon, draw, seen = epsilons(padded), random.Random(0), np.zeros(8)
    for _ in range(2000):
        finalists = _finalists(padded, epsilon, np.arange(8), draw)
        seen[finalists] += 1 / len(finalists)
    expected = 2000 * exact_chances(errors, range(8))
    assert np.count_nonzero(expected) > 2
    assert (abs(seen - expected) <= 4 * np.sqrt(expected)).all()


def test_two_picks_among_twins_follow_the_definition():
    # Twins each get a ticket, epsilon stays that of the whole pool, and cases are refilled.
    errors = np.array(
        [(0, 1, 4), (0, 1, 4), (1, 0, 5), (5, 4, 0), (3, 6, 2), (2, 9, 1)], dtype=float
    )
    rng, rows = random.Random(0), set(range(6))
    counts = Counter(tuple(lexicase_picks(errors, 2, rng)) for _ in range(3000))
    for first, chance in enumerate(exact_chances(errors, rows)):
        expected = 3000 * chance * exact_chances(errors, rows - {first})
        seen = np.array([counts[first, second] for second in range(6)])
        assert (abs(seen - expected) <= 4 * np.sqrt(expected)).all()


def test_without_errors_each_value_is_a_case_in_its_weights_direction():
    class Fitness(base.Fitness):
        weights = (1.0, -1.0)

    values = [(9, 5), (0, -9), (1, 4), (0, 5), (1, 5)]
    pool = [SimpleNamespace(fitness=Fitness(pair)) for pair in values]
    rng = random.Random(0)
    firsts = {
        tools.selEpsilonLexicaseSurvival(pool, 1, rng=rng)[0].fitness.values for _ in range(30)
    }
    assert firsts == {(9, 5), (0, -9)}


def test_nan_and_infinite_errors_come_last(scored):
    pool = [scored(index) for index in range(5)]
    for individual, error in zip(pool, [np.nan, 1, np.inf, 2, 3], strict=True):
        individual.fitness.errors = np.array([error])
    survivors = tools.selEpsilonLexicaseSurvival(pool, 3, rng=random.Random(0))
    assert sorted(one.fitness.values[0] for one in survivors) == [1, 3, 4]


def test_an_unusable_pool_is_refused(scored, parse):
    with pytest.raises(ValueError, match="same number of errors"):
        tools.selEpsilonLexicaseSurvival([scored(0, [1]), scored(0, [1, 2])], 1)
    with pytest.raises(ValueError, match="every individual to have a fitness"):
        tools.selEpsilonLexicaseSurvival(parse("a", "b"), 1)
