"""Hold out test rows, and describe the split."""

import numpy as np
import pandas as pd
from sklearn.model_selection import GroupShuffleSplit

from ..data.checks import MIN_ROWS
from ..data.table_evidence import table_evidence
from ..gp.operators import Array
from ..tables.names import counted, list_names
from .console import tell
from .dataset import Dataset

FEW_TEST_ROWS = 50
_GROUP_DRAWS = 20


def split_rows(data: Dataset, share: float, seed: int) -> tuple[Array, Array]:
    """Give the positions of training and test rows. Groups stay whole, and classes balanced.

    No test row has a copy among the training rows.
    """
    held = np.zeros(len(data), dtype=bool)
    codes = pd.factorize(data.y)[0] if data.classify else np.zeros(len(data), dtype=int)
    if data.events is not None:
        codes = pd.factorize(data.events)[0]
    if len(data) < MIN_ROWS:
        raise ValueError(
            f"the table has {counted(len(data), 'row')}; it needs at least {MIN_ROWS}."
        )
    first = table_evidence(data.X, data.target, None).first if share else None
    first = np.arange(len(data)) if first is None else first
    if share and data.groups is not None:
        held[_test_groups(data.groups, codes, share, seed)] = True
    elif share:
        order = np.random.default_rng(seed).permutation(np.unique(first))
        for code in range(codes.max() + 1):
            members = order[codes[order] == code]
            held[members[: min(round(share * len(members)), len(members) - 1)]] = True
        held = held[first]
    test = np.flatnonzero(held & ~np.isin(first, first[~held]))  # Groups may share a copy.
    if share and (len(test) < 2 or (~held).sum() < MIN_ROWS):
        raise ValueError(
            f"--test-size {share:g} leaves {(~held).sum()} of {len(data)} rows to learn from, and "
            f"{len(test)} to test on: too few. Change it; 0 learns from every row."
        )
    return np.flatnonzero(~held), test


def _test_groups(groups: Array, codes: Array, share: float, seed: int) -> Array:
    """Draw several sets of groups, and keep the one that is nearest to the share of each class."""
    if (n_groups := len(np.unique(groups))) < 3:
        raise ValueError(f"--group has {counted(n_groups, 'value')}; a test needs at least 3.")
    n_held = int(np.clip(round(share * n_groups), 1, n_groups - 2))
    draws = GroupShuffleSplit(_GROUP_DRAWS, test_size=n_held, random_state=seed)
    sizes = np.bincount(codes)

    def misfit(rows: Array) -> tuple[int, float]:
        shares = np.bincount(codes[rows], minlength=len(sizes)) / sizes
        return int((shares == 1).sum()), float(np.abs(shares - share).sum())

    return np.asarray(min((test for _, test in draws.split(codes, groups=groups)), key=misfit))


def describe_split(train: Dataset, test: Dataset) -> str:
    """Say how many rows learn and how many test."""
    line = f"Learning from {counted(len(train), 'row')} and {counted(train.X.shape[1], 'column')}"
    if not len(test):
        return f"{line}, with none held out for a test."
    whole = "" if test.groups is None else f" in {counted(len(np.unique(test.groups)), 'group')}"
    rough = ", so its scores are rough" if len(test) < FEW_TEST_ROWS else ""
    return f"{line}. The test has {counted(len(test), 'other row')}{whole}{rough}."


def warn_of_missing_classes(train: Dataset, test: Dataset) -> list[str]:
    """Warn of the classes that the test cannot speak for, and give what was said."""
    absent = sorted(map(str, set(train.y) - set(test.y))) if train.classify and len(test) else []
    if not absent:
        return []
    tell(warning := f"Warning: the test has no row of class {list_names(absent, 5)}.")
    return [warning]
