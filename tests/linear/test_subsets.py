"""Subset selection, against trying every subset."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

from few_deap.linear.subsets import Selection, best_subsets


class Problem:
    def __init__(self, X, Y, penalties, counted=None, most_counted=99):
        self.X, self.Y, self.penalties = X - X.mean(axis=0), Y - Y.mean(axis=0), penalties
        gram = np.repeat([self.X.T @ self.X + 1e-11 * np.eye(X.shape[1])], Y.shape[1], axis=0)
        counted = np.zeros(X.shape[1], dtype=bool) if counted is None else counted
        self.selection = Selection(
            gram,
            self.Y.T @ self.X,
            self.deviance,
            penalties,
            counted,
            most_counted,
            lambda k: 0.1 * k**2,
        )

    def deviance(self, explained):
        return len(self.X) * np.log(np.abs(np.square(self.Y).sum() - explained) + 1e-8)

    def cost(self, subset):
        design = self.X[:, list(subset)]
        explained = np.square(design @ np.linalg.lstsq(design, self.Y)[0]).sum()
        return (
            self.deviance(explained) + self.penalties[list(subset)].sum() + 0.1 * len(subset) ** 2
        )

    def brute_force(self, size):
        return min(combinations(range(self.X.shape[1]), size), key=self.cost)


def random_problem(seed, n_outputs=1, **limits):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 9)) + rng.normal(size=(60, 2)) @ rng.normal(size=(2, 9))
    Y = X[:, :4] @ rng.normal(size=(4, n_outputs)) + rng.normal(size=(60, n_outputs))
    return Problem(X, Y, rng.uniform(2, 10, 9), **limits)


@pytest.mark.parametrize("n_outputs", [1, 3])
def test_each_size_has_nearly_always_the_best_of_all_subsets(n_outputs):
    hits = []
    for seed in range(12):
        problem = random_problem(seed, n_outputs)
        found = best_subsets(problem.selection, 5, range(9))
        assert [len(subset) for subset in found] == list(range(len(found)))
        assert list(found.values()) == pytest.approx(list(map(problem.cost, found)))
        truths = [problem.brute_force(size) for size in range(len(found))]
        assert min(found, key=found.get) == min(truths, key=problem.cost)
        hits += [subset == truth for subset, truth in zip(found, truths, strict=True)]
    assert np.mean(hits) > 0.95


def test_columns_that_pay_only_together_are_found_from_behind():
    rng = np.random.default_rng(0)
    shared, signal = rng.normal(size=(2, 200))
    decoys = signal[:, None] + 2 * rng.normal(size=(200, 12))
    X = np.column_stack([100 * shared + signal, 100 * shared, decoys])
    problem = Problem(X, (signal + 0.01 * rng.normal(size=200))[:, None], np.full(14, 5.0))
    assert (0, 1) not in best_subsets(problem.selection, 2)
    assert (0, 1) in best_subsets(problem.selection, 2, range(14))


def test_a_limit_on_counted_columns_binds():
    problem = random_problem(0, counted=np.arange(9) < 4, most_counted=1)
    found = best_subsets(problem.selection, 3, range(9))
    allowed = [one for one in combinations(range(9), 3) if sum(at < 4 for at in one) <= 1]
    assert list(found)[-1] == min(allowed, key=problem.cost) != problem.brute_force(3)


def test_columns_that_conflict_are_never_together():
    problem = random_problem(0)
    first, second, _ = problem.brute_force(3)
    conflicts = np.zeros((9, 9), dtype=bool)
    conflicts[first, second] = conflicts[second, first] = True
    found = best_subsets(replace(problem.selection, conflicts=conflicts), 3, range(9))
    allowed = [one for one in combinations(range(9), 3) if not {first, second} <= set(one)]
    assert list(found)[-1] == min(allowed, key=problem.cost)


def test_of_two_equal_columns_only_the_cheaper_is_taken():
    rng = np.random.default_rng(0)
    a, b, noise = rng.normal(size=(3, 50))
    problem = Problem(
        np.column_stack([a, 2 * a, b]), (a + b + noise)[:, None], np.array([5, 3, 3.0])
    )
    assert list(best_subsets(problem.selection, 3, range(3)))[-1] == (1, 2)
