"""A subset score seen as a function of 0/1 membership: its full table, or a sample of it."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import compress
from typing import Any, TypeAlias

import numpy as np

from ._inputs import Array, as_names, check_integer, check_unique
from ._work import progress
from .scorer import SubsetScorer

Score: TypeAlias = Callable[[frozenset[Any]], float]

MAX_EXACT_FEATURES = 20
BATCH = 2**14


def score_all(score: Score, subsets: Sequence[frozenset[Any]]) -> Array:
    """Score subsets in one batch where the score offers that, and else one at a time."""
    if hasattr(score, "score_many"):
        values = np.asarray(score.score_many(subsets), dtype=float)
    else:
        values = np.empty(len(subsets))
        with progress("subsets", len(subsets)) as bar:
            for position, subset in enumerate(subsets):
                values[position] = score(subset)
                bar.update()
    if not np.isfinite(values).all():
        bad = int(np.isfinite(values).argmin())
        raise ValueError(f"Scores must be finite, and {set(subsets[bad])} scored {values[bad]}.")
    return values


def check_best_is_one(scoring: Any) -> None:
    """Refuse scikit-learn's negated losses, whose best value is 0."""
    if isinstance(scoring, str) and scoring.startswith("neg_"):
        raise ValueError(
            f"Global loss needs a score whose best value is 1, and that of {scoring!r} is 0. "
            "Use a scoring such as 'roc_auc', 'accuracy' or 'r2'."
        )


def check_at_most_one(values: Array) -> None:
    """Refuse scores that show their best value to be above 1."""
    if values.max() > 1 + 1e-9:
        raise ValueError(
            f"Global loss needs a score whose best value is 1, and a subset scored "
            f"{values.max():g}. Rescale the score, or use one such as ROC AUC or R²."
        )


def check_features(score: Score, features: Iterable[Hashable]) -> list[Hashable]:
    """Return the names as a list, and raise before any work if one is repeated or unknown."""
    names = as_names(features)
    if not names:
        raise ValueError("features is empty. List the columns to analyse.")
    check_unique(names, "features")
    if isinstance(score, SubsetScorer):
        score._index.positions(names, "features")
    return names


def is_exact(n_features: int, n_subsets: int | None) -> bool:
    """Tell whether to score every subset: on request, or because the budget covers them all."""
    if n_subsets is not None:
        return bool(check_integer(n_subsets, "n_subsets", 2) >= 2**n_features)
    if n_features > MAX_EXACT_FEATURES:
        raise ValueError(
            f"An exact result for {n_features} features takes 2**{n_features} scores, and the "
            f"limit is 2**{MAX_EXACT_FEATURES}. Pass a budget such as n_subsets={20 * n_features} "
            "for an estimate, or filter the features first."
        )
    return True


class Game:
    """The score of subsets of `features`, each joined by the features in `given`."""

    def __init__(
        self, score: Score, features: Sequence[Hashable], given: Iterable[Hashable] = ()
    ) -> None:
        self.score, self.features, self.given = score, features, frozenset(given)

    def values(self, members: Array) -> Array:
        """Score each row of a boolean membership matrix."""
        values = np.empty(len(members))
        with progress("subsets", len(members)):
            for start in range(0, len(members), BATCH):
                rows = members[start : start + BATCH].tolist()
                subsets = [self.given.union(compress(self.features, row)) for row in rows]
                values[start : start + BATCH] = score_all(self.score, subsets)
        return values

    def table(self) -> Array:
        """Score every subset. Axis i of the result is feature i: absent, then present."""
        n_features = len(self.features)
        return self.values(all_members(n_features)).reshape((2,) * n_features)

    def paired_values(self, members: Array) -> tuple[Array, Array]:
        """Score each row, and its complement."""
        values = self.values(np.concatenate([members, ~members]))
        return values[: len(members)], values[len(members) :]


def all_members(n_features: int) -> Array:
    """Return the membership matrix of all subsets, in the order of a flattened `Game.table`."""
    return np.indices((2,) * n_features, dtype=np.int8).reshape(n_features, 2**n_features).T > 0


def draw_pairs(n_features: int, n_pairs: int, rng: np.random.RandomState) -> Array:
    """Draw one subset from each of `n_pairs` different complementary pairs.

    With one seed a larger draw extends a smaller one, so a cache serves both.
    """
    drawn: dict[bytes, Array] = {}
    while len(drawn) < n_pairs:
        block = rng.random_sample((max(n_pairs - len(drawn), 64), n_features)) < 0.5
        for row in block ^ block[:, :1]:  # a pair is named by its half without the first feature
            drawn.setdefault(row.tobytes(), row)
    return np.array(list(drawn.values())[:n_pairs])
