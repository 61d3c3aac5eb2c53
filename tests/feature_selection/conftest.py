from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin

WORKED = {"": 0.5, "a": 0.7, "b": 0.66, "c": 0.52, "ab": 0.72, "ac": 0.74, "bc": 0.88, "abc": 0.9}


class ColumnReader(RegressorMixin, BaseEstimator):
    """Learns nothing but which columns it was given; each is filled with its own position."""

    def fit(self, X, y):
        self.columns_ = np.asarray(X)[0].astype(int).tolist()
        return self


@pytest.fixture
def worked():
    """The three-feature score table of the documentation."""
    return lambda subset: WORKED["".join(sorted(subset))]


@pytest.fixture
def subsets_of():
    return lambda names: [
        frozenset(each) for size in range(len(names) + 1) for each in combinations(names, size)
    ]


@pytest.fixture
def random_score(subsets_of):
    def make(names, seed):
        subsets = subsets_of(names)
        values = np.random.default_rng(seed).random(len(subsets))
        return dict(zip(subsets, values, strict=True)).__getitem__

    return make


@pytest.fixture
def select_on():
    """Fit a wrapper selector on a table whose subset scores are those of a plain function."""

    def fit(kind, score, names, **options):
        def scoring(model, X, y):
            return score(frozenset(names[i] for i in getattr(model, "columns_", [])))

        X = np.tile(np.arange(len(names), dtype=float), (4, 1))
        selector = kind(ColumnReader(), scoring=scoring, cv=[([0, 1], [2, 3])], **options)
        return selector.fit(pd.DataFrame(X, columns=list(names)), np.arange(4.0))

    return fit


@pytest.fixture
def xor():
    """The label is the XOR of the signs of `left` and `right`. `hint` leans weakly towards it."""
    rng = np.random.default_rng(0)
    names = ["noise1", "left", "noise2", "right", "hint"]
    X = pd.DataFrame(rng.normal(size=(400, 5)), columns=names)
    y = (X["left"] * X["right"] > 0).to_numpy().astype(int)
    X["hint"] += 0.5 * y
    return X, y


@pytest.fixture
def linear():
    """y = 3a + 2b + noise, beside two useless columns."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(90, 4)), columns=list("abcd"))
    return X, (3 * X["a"] + 2 * X["b"]).to_numpy() + 0.5 * rng.normal(size=90)
