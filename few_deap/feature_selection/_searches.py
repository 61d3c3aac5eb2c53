"""Searches for good subsets. Each leaves its best subset of every size in a `Search`."""

from collections.abc import Iterable, Sequence
from itertools import combinations, islice
from math import ceil, comb
from typing import TypeAlias

import numpy as np

from ._games import (
    BATCH,
    MAX_EXACT_FEATURES,
    Game,
    Score,
    all_members,
    check_at_most_one,
    is_exact,
    score_all,
)
from ._work import progress
from .analysis import sampled_gains

Subset: TypeAlias = frozenset[int]

ROUNDING = 1e-12  # scores closer than this are tied
MOVES_PER_BATCH = 16  # fixed, so that a climb does not depend on the number of workers
SHARE_DROPPED_PER_ROUND = 0.25


class Search:
    """A search for a subset of `size` columns (None: any) that holds `keep` and some of `free`."""

    def __init__(
        self, score: Score, free: Sequence[int], keep: Sequence[int] = (), size: int | None = None
    ) -> None:
        self.score, self.free, self.keep, self.size = score, list(free), frozenset(keep), size
        self.smallest, self.largest = max(len(keep), 1), len(keep) + len(free)
        self.best: dict[int, tuple[float, Subset]] = {}

    def best_of(self, candidates: Sequence[Subset]) -> tuple[float, Subset]:
        """Score candidates, record them, and return the first of the best with its score."""
        values = score_all(self.score, candidates)
        for value, subset in zip(values, candidates, strict=True):
            if value > self.record(len(subset)) + ROUNDING:
                self.best[len(subset)] = float(value), subset
        winner = int(np.argmax(values >= values.max() - ROUNDING))
        return float(values[winner]), candidates[winner]

    def record(self, size: int) -> float:
        """Return the best score so far at a size."""
        return self.best[size][0] if size in self.best else -np.inf

    def additions(self, subset: Subset) -> list[Subset]:
        """Return the subsets with one more column."""
        return [subset | {column} for column in self.free if column not in subset]

    def removals(self, subset: Subset) -> list[Subset]:
        """Return the allowed subsets with one column less."""
        if len(subset) <= self.smallest:
            return []
        return [subset - {column} for column in self.free if column in subset]


def smallest_within(values: dict[int, float], tol: float) -> int:
    """Return the smallest size whose value is within `tol` of the highest."""
    enough = max(values.values()) - tol - ROUNDING
    return min(size for size, value in values.items() if value >= enough)


def exhaustive(search: Search) -> None:
    """Score every allowed subset."""
    sizes = [search.size] if search.size else range(search.smallest, search.largest + 1)
    extras = [size - len(search.keep) for size in sizes]
    total = 0
    for extra in extras:
        total += comb(len(search.free), extra)
        if total > 2**MAX_EXACT_FEATURES:
            raise ValueError(
                f"An exhaustive search of {len(search.free)} columns takes more than "
                f"2**{MAX_EXACT_FEATURES} scores. Use search='floating', ask for fewer features, "
                "or filter the columns first."
            )
    subsets = (search.keep.union(more) for n in extras for more in combinations(search.free, n))
    with progress("subsets", total):
        while batch := list(islice(subsets, BATCH)):
            search.best_of(batch)


def forward(search: Search, *, floating: bool, patience: int | None, tol: float) -> None:
    """Add the best column, again and again; if floating, drop columns while that sets a record.

    The floating search is that of Pudil, Novovičová and Kittler (1994). It goes one column past a
    given size, because only a step back from there can revise a subset of that size.
    """
    last = min(search.size + floating, search.largest) if search.size else search.largest
    current = search.keep
    with progress("subsets"):
        if current:
            search.best_of([current])
        while len(current) < last:
            _, current = search.best_of(search.additions(current))
            while floating and (smaller := search.removals(current)):
                record = search.record(len(current) - 1)
                value, subset = search.best_of(smaller)
                if value <= record + ROUNDING:
                    break
                current = subset
            if search.size is None and patience is not None:
                chosen = smallest_within({size: search.record(size) for size in search.best}, tol)
                if len(current) >= chosen + patience:
                    break


def backward(search: Search) -> None:
    """Start from every column, and drop the one that is missed least, again and again."""
    last = search.size or search.smallest
    steps = range(last + 1, search.largest + 1)
    with progress("subsets", 1 + sum(size - len(search.keep) for size in steps)):
        _, current = search.best_of([search.keep.union(search.free)])
        while len(current) > last:
            _, current = search.best_of(search.removals(current))


def hill_climbing(search: Search, *, n_restarts: int, rng: np.random.RandomState) -> None:
    """From random subsets, make random moves that raise the score until none does."""
    with progress("subsets"):
        for _ in range(1 + n_restarts):
            size = search.size or rng.randint(search.smallest, search.largest + 1)
            start = rng.permutation(search.free)[: size - len(search.keep)].tolist()
            position: tuple[float, Subset] | None = search.best_of([search.keep.union(start)])
            while position is not None:
                position = _step_up(search, *position, rng)


def _step_up(
    search: Search, height: float, current: Subset, rng: np.random.RandomState
) -> tuple[float, Subset] | None:
    """Return a better neighbour: one swap away at a fixed size, or else one column away."""
    moves: list[tuple[int, ...]] = [(column,) for column in search.free]
    if search.size:
        outside = [column for column in search.free if column not in current]
        moves = [(old, new) for old in sorted(current - search.keep) for new in outside]
    order = rng.permutation(len(moves))
    for start in range(0, len(order), MOVES_PER_BATCH):
        moved = (current ^ set(moves[move]) for move in order[start : start + MOVES_PER_BATCH])
        if batch := sorted(filter(None, moved), key=len):
            value, subset = search.best_of(batch)
            if value > height + ROUNDING or (value >= height and len(subset) < len(current)):
                return value, subset
    return None


def budget(n_subsets: int | str | None, n_features: int) -> int | None:
    """Resolve a selector's `n_subsets`."""
    if not isinstance(n_subsets, str):
        return n_subsets
    if n_subsets != "auto":
        raise ValueError(f"n_subsets must be 'auto', an integer or None; got {n_subsets!r}.")
    return max(256, 10 * n_features)


def least_global_loss(
    search: Search, n_subsets: int | str | None, rng: np.random.RandomState
) -> dict[int, tuple[float, float, Subset]]:
    """Return the lowest global loss found at each size, its standard error, and its subset.

    Removing a column raises the loss by half of its mean gain. So while there are too many subsets
    to score, the columns of least gain go first, and the gains are estimated again each round.
    """
    remaining = sorted(search.keep.union(search.free))
    last = search.size or search.smallest
    found = {}
    with progress("subsets"):
        while not is_exact(len(remaining), n_scores := budget(n_subsets, len(remaining))):
            assert n_scores is not None
            gains, _, values = sampled_gains(Game(search.score, remaining), n_scores, rng)
            check_at_most_one(values)
            pair_means = values.reshape(2, -1).mean(axis=0)
            loss = 1 - float(pair_means.mean())
            error = float(pair_means.std(ddof=1) / len(pair_means) ** 0.5)
            found[len(remaining)] = loss, error, frozenset(remaining)
            if len(remaining) == last:
                return found
            n_dropped = min(ceil(SHARE_DROPPED_PER_ROUND * len(remaining)), len(remaining) - last)
            weakest = [
                pair for pair in zip(gains, remaining, strict=True) if pair[1] in search.free
            ]
            for gain, column in sorted(weakest)[:n_dropped]:
                remaining.remove(column)
                loss += gain / 2
                found[len(remaining)] = loss, error, frozenset(remaining)
    return found | _exact_global_loss(search, remaining, range(last, len(remaining) + 1))


def _exact_global_loss(
    search: Search, columns: list[int], sizes: Iterable[int]
) -> dict[int, tuple[float, float, Subset]]:
    sums = Game(search.score, columns).table()
    check_at_most_one(sums)
    for axis in range(len(columns)):  # afterwards each entry sums the scores of all its subsets
        sums = sums.cumsum(axis=axis)
    members = all_members(len(columns))
    counts = members.sum(axis=1)
    losses = 1 - sums.ravel() / 2.0**counts
    allowed = members[:, np.isin(columns, list(search.keep))].all(axis=1)
    found = {}
    for size in sizes:
        best = np.where(allowed & (counts == size), losses, np.inf).argmin()
        subset = frozenset(np.compress(members[best], columns).tolist())
        found[size] = float(losses[best]), 0.0, subset
    return found
