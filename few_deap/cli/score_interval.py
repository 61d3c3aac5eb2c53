"""The 95% interval of a test score."""

import copy
import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import binomtest

from ..model.linear_form import METHODS
from .dataset import Dataset

#: Between 200 and 1,000 resamples are drawn, with about this many rows in all.
_RESAMPLED_ROWS = 1_000_000


def score_interval(
    name: str, scorer: Callable[..., float], model: Any, test: Dataset
) -> tuple[float, float] | None:
    """Bootstrap the test's rows, or its groups. Plain accuracy has Wilson's interval."""
    y = np.asarray(test.target)
    if name == "accuracy" and test.weights is None and test.groups is None:
        low, high = binomtest(int((model.predict(test.X) == y).sum()), len(y)).proportion_ci(
            method="wilson"
        )
        return low, high
    units = np.arange(len(y)) if test.groups is None else pd.factorize(test.groups)[0]
    if (n_units := units.max() + 1) < 2:
        return None
    model, rng = _predicting_once(model, test.X), np.random.default_rng(0)
    weights, scores = 1.0 if test.weights is None else test.weights, []
    with warnings.catch_warnings(action="ignore"):  # A resample may lack a class.
        for _ in range(np.clip(_RESAMPLED_ROWS // len(y), 200, 1000)):
            counts = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
            try:
                scores.append(scorer(model, test.X, y, counts[units] * weights))
            except ValueError:
                scores.append(np.nan)
        low, high = np.nanpercentile(scores, [2.5, 97.5])
    return None if np.isnan(low) else (low, high)


def _predicting_once(model: Any, X: Any) -> Any:
    """Give a twin that remembers its answers for these rows."""

    def remembered(method: Any) -> Any:
        answer = functools.cache(lambda: method(X))
        return functools.wraps(method)(lambda _: answer())

    twin = copy.copy(model)
    vars(twin).update({x: remembered(getattr(model, x)) for x in METHODS if hasattr(model, x)})
    return twin
