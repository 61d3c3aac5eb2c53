"""Decide which rows train and which validate."""

from numbers import Integral
from typing import Any

import numpy as np
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold, check_cv

from .checks import Array

Fold = tuple[Array, Array]


def make_folds(
    cv: Any, X: Array, y: Array, codes: Array | None, groups: Array | None, seed: int
) -> list[Fold]:
    """Turn ``cv`` into (training rows, validation rows) pairs.

    ``codes`` holds class numbers, and is None for regression.
    """
    n_units = len(y) if groups is None else len(np.unique(groups))
    unit = "rows" if groups is None else "groups"
    if n_units < 2:
        raise ValueError("groups has one distinct value; validation needs at least two groups.")
    if cv is None:
        folds = shuffled_folds(min(4, n_units, len(y) // 2), len(y), codes, groups, seed)
        return _usable(folds, codes)[:1]
    if isinstance(cv, Integral):
        if not 2 <= int(cv) <= n_units:
            raise ValueError(f"cv must be between 2 and the {n_units} {unit}; got {cv}.")
        return _usable(shuffled_folds(int(cv), len(y), codes, groups, seed), codes)

    try:
        splitter = check_cv(cv)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"cv must be None, a number of folds, a splitter or a list of splits; got {cv!r}."
        ) from error
    # Splitters warn when they get groups that they ignore.
    routing = getattr(splitter, "get_metadata_routing", None)
    takes_groups = routing is None or routing().consumes("split", ["groups"])
    rows = np.arange(len(y))
    try:
        splits = splitter.split(X, y, groups if takes_groups else None)
        folds = [(rows[train], rows[test]) for train, test in splits]
    except (IndexError, TypeError) as error:
        raise ValueError(
            f"cv must give pairs of training and validation positions among the {len(y)} rows "
            f"({error})."
        ) from error
    if groups is not None and any(np.isin(groups[b], groups[a]).any() for a, b in folds):
        raise ValueError(
            "cv puts a group on both sides of a split. With groups, use a group splitter such as "
            "GroupKFold, a number of folds, or cv=None."
        )
    return _usable(folds, codes)


def shuffled_folds(
    n_folds: int, n_rows: int, codes: Array | None, groups: Array | None, seed: int
) -> list[Fold]:
    """Split into shuffled folds that keep groups whole and classes balanced."""
    rows = np.arange(n_rows)
    if groups is not None:
        stratify = codes is not None and np.unique(codes, return_counts=True)[1].min() >= n_folds
        kind = StratifiedGroupKFold if stratify and len(np.unique(groups)) < 2000 else GroupKFold
        return list(kind(n_folds, shuffle=True, random_state=seed).split(rows, codes, groups))
    order = np.random.default_rng(seed).permutation(n_rows)
    if codes is not None:
        # scikit-learn's splitters refuse a class of one row. Here that row always trains.
        order = order[np.bincount(codes)[codes[order]] > 1]
        order = order[np.argsort(codes[order], kind="stable")]
    fold_of = np.full(n_rows, -1)
    fold_of[order] = np.arange(len(order)) % n_folds
    return [(rows[fold_of != fold], rows[fold_of == fold]) for fold in range(n_folds)]


def purged(folds: list[Fold], first: Array, codes: Array | None) -> list[Fold]:
    """Put each row's first copy in its place, and train on no copy of a validation row."""
    apart = [(np.setdiff1d(first[a], first[b]), np.unique(first[b])) for a, b in folds]
    try:
        return _usable(apart, codes)
    except ValueError:
        raise ValueError(
            "Too few rows to validate: in each split of cv and groups, the training rows are "
            "copies of the validation rows. Drop the repeated rows, or leave out cv and groups."
        ) from None


def among(rows: Array, fold: Fold) -> Fold:
    """Number a split of a table by its observations, each of which comes from one of its rows."""
    return np.flatnonzero(np.isin(rows, fold[0])), np.flatnonzero(np.isin(rows, fold[1]))


def _usable(folds: list[Fold], codes: Array | None) -> list[Fold]:
    kept = [
        (train, test)
        for train, test in folds
        if len(train) and len(test) and (codes is None or np.ptp(codes[train]) > 0)
    ]
    if not kept:
        raise ValueError(
            "Too few rows to validate: cv gives no split with rows on both sides"
            + ("." if codes is None else " and two classes to train on.")
        )
    return kept


def sample_rows(
    rows: Array, limit: int, codes: Array | None, rng: np.random.Generator, *, balance: bool = False
) -> Array:
    """Draw at most about ``limit`` rows, in their order, with every class among them.

    With ``balance``, small classes stay whole and only the large ones are thinned.
    """
    if len(rows) <= limit:
        return rows
    if codes is None:
        return np.sort(rng.choice(rows, limit, replace=False))
    classes = sorted((rows[codes[rows] == code] for code in np.unique(codes[rows])), key=len)
    drawn, room = [], limit
    for position, members in enumerate(classes):
        share = room // (len(classes) - position) if balance else limit * len(members) // len(rows)
        drawn.append(rng.choice(members, min(len(members), max(share, 2)), replace=False))
        room -= len(drawn[-1])
    return np.sort(np.concatenate(drawn))
