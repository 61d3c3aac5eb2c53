import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import StackingRegressor
from sklearn.linear_model import Ridge

from few_deap import feature_selection as selection

X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 2)), columns=["a", "b"])
FITS = [
    selection.rank_sum,
    selection.relieff,
    selection.CFSSelector().fit,
    selection.RegularizedForestSelector().fit,
    selection.RuleFitRegressor().fit,
    lambda X, y: selection.SubsetScorer(Ridge(), X, y)(list(X.columns)),
]


@pytest.mark.parametrize("fit", FITS)
@pytest.mark.parametrize(
    ("values", "fault"),
    [
        (["x", "y"] * 15, "does not hold numbers"),
        (pd.Categorical(["x", "y"] * 15), "does not hold numbers"),
        (pd.date_range("2020", periods=30), "does not hold numbers"),
        ([1.0, np.nan] * 15, "has missing values"),
        (pd.array([1, None] * 15), "has missing values"),
        ([1.0, np.inf] * 15, "has infinite values"),
    ],
)
def test_the_column_is_named(fit, values, fault):
    with pytest.raises((ValueError, TypeError), match=f"^Column 'odd' {fault}"):
        fit(X.assign(odd=values), X["a"])


@pytest.mark.parametrize("fit", FITS)
def test_a_lazy_frame_is_refused(fit):
    with pytest.raises(TypeError, match="collect"):
        fit(pl.DataFrame(X.to_dict("list")).lazy(), X["a"])


def test_stacking_takes_weights_but_a_plain_scorer_does_not():
    learner, weights = StackingRegressor([("r", Ridge())], cv=2), np.arange(1.0, 31)
    assert selection.SubsetScorer(learner, X, X["a"], sample_weight=weights, cv=2)(["a"]) > 0.9
    scorer = selection.SubsetScorer(
        Ridge(), X, X["a"], sample_weight=weights, scoring="neg_max_error"
    )
    with pytest.raises(ValueError, match="takes no sample_weight"):
        scorer(["a"])
