"""Epsilon-lexicase survival on a matrix of errors."""

import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..gp.generate import or_global
from ..gp.operators import Array


def selEpsilonLexicaseSurvival(
    individuals: Sequence[Any], k: int, *, rng: random.Random | None = None
) -> list[Any]:
    """Pick survivors by epsilon-lexicase, without replacement (La Cava and Moore, 2017).

    Each case's epsilon is the median absolute deviation of its errors over the whole pool. A
    pick goes through the cases in a fresh random order, and keeps the candidates within epsilon
    of the best remaining error. When one is left or the cases run out, it picks at random.

    Parameters
    ----------
    individuals : sequence
        The pool. Cases are each one's ``fitness.errors``. Without those, each of
        ``fitness.values`` is a case, in the direction of its weight.
    k : int
        How many survive. A smaller pool survives whole.
    rng : random.Random, optional
        By default the ``random`` module.

    Returns
    -------
    list
        The survivors, in the order of their picks.
    """
    if not individuals:
        return []
    generator = np.random.default_rng(or_global(rng).getrandbits(64))
    return [individuals[row] for row in lexicase_picks(_error_matrix(individuals), k, generator)]


def _error_matrix(individuals: Sequence[Any]) -> Array:
    rows: list[Any] = [getattr(individual.fitness, "errors", None) for individual in individuals]
    if any(row is None for row in rows):
        if not all(individual.fitness.valid for individual in individuals):
            raise ValueError("Lexicase survival needs every individual to have a fitness.")
        errors = -np.array([individual.fitness.wvalues for individual in individuals], dtype=float)
    elif len({np.shape(row) for row in rows}) > 1:
        raise ValueError("Lexicase survival needs the same number of errors for each individual.")
    else:
        errors = np.array(rows, dtype=np.float64)
    return np.fmax(np.fmin(errors, 1e300), -1e300)  # type: ignore[no-any-return]


def epsilons(errors: Array) -> Array:
    """Give each case's median absolute deviation, for errors of shape (individuals, cases)."""
    by_case = np.ascontiguousarray(errors.T)
    return _row_medians(np.abs(by_case - _row_medians(by_case)[:, None]))


def _row_medians(values: Array) -> Array:
    # A vectorised sort is several times faster than np.median's selection on short rows.
    ordered, n = np.sort(values, axis=1), values.shape[1]
    medians: Array = (ordered[:, (n - 1) // 2] + ordered[:, n // 2]) / 2
    return medians


def lexicase_picks(errors: Array, k: int, rng: np.random.Generator) -> list[int]:
    """Pick ``k`` distinct rows of an error matrix."""
    epsilon = epsilons(errors)
    # Equal rows never separate, so they compete as one.
    twins: dict[bytes, list[int]] = {}
    for row in rng.permutation(len(errors)).tolist():
        twins.setdefault(errors[row].tobytes(), []).append(row)
    groups = list(twins.values())
    by_case = np.ascontiguousarray(errors[[group[0] for group in groups]].T)
    left = np.array([len(group) for group in groups])

    picks = []
    for _ in range(min(k, len(errors))):
        finalists = _filter(by_case, epsilon, left.nonzero()[0], rng.permutation(len(epsilon)))
        winner = finalists[0]
        if len(finalists) > 1:
            tickets = np.repeat(finalists, left[finalists])
            winner = tickets[rng.integers(len(tickets))]
        left[winner] -= 1
        picks.append(groups[winner].pop())
    return picks


def _filter(by_case: Array, epsilon: Array, alive: Array, order: Array) -> Array:
    position, idle = 0, 0
    while len(alive) > 1 and position < len(order):
        if idle < 3:
            case = order[position]
            errors = by_case[case].take(alive)
            kept = alive[errors <= errors[errors.argmin()] + epsilon[case]]
            idle = idle + 1 if len(kept) == len(alive) else 0
            alive, position = kept, position + 1
        else:
            # Alike candidates pass many cases together: jump to the next one that parts them.
            cases = order[position : position + 8 * idle]
            block = by_case[cases, alive[:, None]]
            parts = block.max(axis=0) > block.min(axis=0) + epsilon[cases]
            first = int(parts.argmax())
            position, idle = (
                (position + first, 2) if parts[first] else (position + len(cases), 8 * idle)
            )
    return alive
