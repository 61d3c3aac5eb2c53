"""Importance, interaction and global loss: averages of a subset score over all subsets."""

from collections.abc import Hashable, Iterable
from itertools import combinations

import numpy as np
import pandas as pd
from scipy.sparse.linalg import LinearOperator, lsqr
from sklearn.utils import check_random_state

from ._games import (
    Game,
    Score,
    check_at_most_one,
    check_best_is_one,
    check_features,
    draw_pairs,
    is_exact,
)
from ._inputs import Array, Seed, as_names, check_integer, unknown_column
from .scorer import SubsetScorer


def subset_importance(
    score: Score,
    features: Iterable[Hashable],
    *,
    n_subsets: int | None = None,
    random_state: Seed = None,
) -> pd.DataFrame:
    """Measure what each feature adds to the score, over all subsets of the others.

    Parameters
    ----------
    score : callable
        A `SubsetScorer`, or any function of a frozenset of names.
    features : iterable of names
        The features to rank.
    n_subsets : int, optional
        A budget of scores for an estimate: at least 2 * (features + 2), and best above 10 per
        feature. None is exact, and is refused above 20 features.
    random_state : int, RandomState or None
        Seeds the choice of subsets.

    Returns
    -------
    DataFrame
        A row per feature, in the order given. `mean_gain` is the mean rise in score when the
        feature joins a subset (its Banzhaf value): rank by it. `importance` is the sum of those
        rises, which is infinite beyond about 1,000 features. `std_error` is the error of
        `mean_gain` that comes from sampling subsets, and is 0 for an exact result.

    Examples
    --------
    >>> subset_importance(lambda subset: 0.5 + 0.25 * ("a" in subset), ["a", "b"]).mean_gain["a"]
    np.float64(0.25)
    """
    game = Game(score, check_features(score, features))
    return importance_table(game, n_subsets, check_random_state(random_state))


def importance_table(game: Game, n_subsets: int | None, rng: np.random.RandomState) -> pd.DataFrame:
    """Return `subset_importance` for a game."""
    n_features = len(game.features)
    if is_exact(n_features, n_subsets) or n_subsets is None:
        table = game.table()
        gain = np.array([np.diff(table, axis=axis).mean() for axis in range(n_features)])
        error = np.zeros(n_features)
    else:
        gain, error, _ = sampled_gains(game, n_subsets, rng)
    with np.errstate(over="ignore"):
        total = np.ldexp(gain, n_features - 1)
    return pd.DataFrame(
        {"importance": total, "mean_gain": gain, "std_error": error},
        index=pd.Index(game.features, name="feature", tupleize_cols=False),
    )


def sampled_gains(
    game: Game, n_subsets: int, rng: np.random.RandomState
) -> tuple[Array, Array, Array]:
    """Return estimated mean gains, their standard errors, and the scores that were drawn.

    With membership coded as ±1, a subset's score minus its complement's is the signed sum of the
    mean gains. The mean and every pairwise interaction cancel, which is why pairs are drawn.
    """
    n_features = len(game.features)
    least = min(2 * (n_features + 2), 2**n_features)
    n_pairs = check_integer(n_subsets, "n_subsets", least, why=f" for {n_features} features") // 2
    while True:
        members = draw_pairs(n_features, n_pairs, rng)
        left, singular, right = np.linalg.svd(2.0 * members - 1, full_matrices=False)
        if singular[-1] > 1e-8 * singular[0]:  # or some features could not be told apart
            break
    inside, outside = game.paired_values(members)
    difference = inside - outside
    solver = (right.T / singular) @ left.T
    residual = difference - left @ (left.T @ difference)

    # Each pair has its own variance (HC2), since higher interactions are far from uniform noise.
    freedom = 1 - (left**2).sum(axis=1)
    variance = np.full(n_pairs, residual @ residual / (n_pairs - n_features))
    np.divide(residual**2, freedom, out=variance, where=freedom > 1e-8)
    unseen_share = 1 - n_pairs / 2 ** (n_features - 1)
    error = np.sqrt(unseen_share * (solver**2 @ variance))
    return solver @ difference, error, np.concatenate([inside, outside])


def interaction_strength(
    score: Score,
    features: Iterable[Hashable],
    *,
    n_subsets: int | None = None,
    random_state: Seed = None,
) -> pd.DataFrame:
    """Measure how much more each pair of features adds together than apart.

    Parameters
    ----------
    score : callable
        A `SubsetScorer`, or any function of a frozenset of names.
    features : iterable of names
        The features to pair.
    n_subsets : int, optional
        A budget of scores for an estimate, which is much sharper from 2 * features**2 on. None is
        exact, and is refused above 20 features.
    random_state : int, RandomState or None
        Seeds the choice of subsets. With the seed and budget of `subset_importance`, the same
        subsets are drawn, and a `SubsetScorer` fits nothing more.

    Returns
    -------
    DataFrame
        The symmetric matrix of Banzhaf interaction indices, with zeros on its diagonal. Partners
        are positive, and features that stand in for each other are negative.

    Examples
    --------
    >>> interaction_strength(lambda subset: float(len(subset) == 2), ["a", "b"]).loc["a", "b"]
    np.float64(1.0)
    """
    names = check_features(score, features)
    game, n_features = Game(score, names), len(names)
    upper = np.zeros((n_features, n_features))
    if is_exact(n_features, n_subsets) or n_subsets is None:
        table = game.table()
        for first, second in combinations(range(n_features), 2):
            upper[first, second] = np.diff(np.diff(table, axis=first), axis=second).mean()
    else:
        n_pairs = check_integer(n_subsets, "n_subsets", 4) // 2
        members = draw_pairs(n_features, n_pairs, check_random_state(random_state))
        inside, outside = game.paired_values(members)
        upper = _pair_coefficients(2.0 * members - 1, 2 * (inside + outside))
    index = pd.Index(names, tupleize_cols=False)
    return pd.DataFrame(upper + upper.T, index=index, columns=index)


def _pair_coefficients(signs: Array, values: Array) -> Array:
    """Estimate the coefficient of each product of two sign columns, as an upper triangle."""
    n_rows, n_features = signs.shape
    pairs = np.triu_indices(n_features, 1)
    upper = np.zeros((n_features, n_features))

    def correlate(vector: Array) -> Array:
        return np.asarray((signs.T * (vector - vector.mean())) @ signs)[pairs]

    def predict(coefficients: Array) -> Array:
        upper[pairs] = coefficients
        fitted = ((signs @ upper) * signs).sum(axis=1)
        return np.asarray(fitted - fitted.mean())

    if n_rows < 2 * len(pairs[0]):
        # Too few rows for a steady regression. The products are uncorrelated over all subsets, so
        # each one's own covariance with the score estimates its coefficient.
        upper[pairs] = correlate(values) / (n_rows - 1)
    else:
        design = LinearOperator((n_rows, len(pairs[0])), predict, correlate, dtype=float)
        upper[pairs] = lsqr(design, values - values.mean(), atol=1e-12, btol=1e-12, iter_lim=500)[0]
    return upper


def global_loss(
    score: Score,
    features: Iterable[Hashable],
    removed: Iterable[Hashable],
    *,
    n_subsets: int | None = None,
    random_state: Seed = None,
) -> float:
    """Return one minus the mean score of all subsets of the features that remain.

    Parameters
    ----------
    score : callable
        A `SubsetScorer`, or any function of a frozenset of names. Its best value must be 1.
    features : iterable of names
        All the features.
    removed : iterable of names
        Those to take away.
    n_subsets : int, optional
        A budget of scores for an estimate. None is exact, and is refused if more than 20 remain.
    random_state : int, RandomState or None
        Seeds the choice of subsets.

    Returns
    -------
    float
        The loss. Lower is better.

    Examples
    --------
    >>> global_loss(lambda subset: 0.5 + 0.25 * len(subset), ["a", "b"], ["b"])
    0.375
    """
    names, gone = check_features(score, features), as_names(removed)
    for name in gone:
        if name not in names:
            raise ValueError(unknown_column(name, names, "removed"))
    if isinstance(score, SubsetScorer):
        check_best_is_one(score._scoring)
    game = Game(score, [name for name in names if name not in gone])
    if is_exact(len(game.features), n_subsets) or n_subsets is None:
        values = game.table()
    else:
        members = draw_pairs(len(game.features), n_subsets // 2, check_random_state(random_state))
        values = np.concatenate(game.paired_values(members))
    check_at_most_one(values)
    return float(1 - values.mean())
