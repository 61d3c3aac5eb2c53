import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.model_selection import ShuffleSplit
from sklearn.utils import check_array, estimator_checks

from few_deap.feature_selection import (
    CFSSelector,
    GlobalLossSelector,
    RegularizedForestSelector,
    RuleFitClassifier,
    RuleFitRegressor,
    SubsetImportanceSelector,
    SubsetSelector,
)


class QuickLearner(RegressorMixin, BaseEstimator):
    """Checks its input as a real learner does. The checks make thousands of fits."""

    def fit(self, X, y, sample_weight=None):
        self.merit_ = np.tanh(np.average(check_array(X), axis=0, weights=sample_weight).sum())
        return self


def merit(model, X, y, sample_weight=None):
    return getattr(model, "merit_", 0.0)


OPTIONS = {"n_features_to_select": 1, "cv": ShuffleSplit(1, random_state=0), "scoring": merit}
SELECTORS = [
    CFSSelector(),
    RegularizedForestSelector(n_estimators=2, min_samples_leaf=1, min_gain=0),
    RuleFitClassifier(n_estimators=2, alpha=0.05),
    RuleFitRegressor(n_estimators=2, alpha=0.05),
    SubsetSelector(QuickLearner(), **OPTIONS),
    SubsetImportanceSelector(QuickLearner(), n_subsets=64, **OPTIONS),
    GlobalLossSelector(QuickLearner(), n_subsets=64, **OPTIONS),
]
each_selector = pytest.mark.parametrize("selector", SELECTORS, ids=lambda s: type(s).__name__)


@each_selector
def test_scikit_learn_checks(selector):
    expected = {}
    if hasattr(selector, "n_estimators"):
        reason = "Trees sample rows and break ties at random, so a weight is not a repeat."
        expected["check_sample_weight_equivalence_on_dense_data"] = reason
    estimator_checks.check_estimator(selector, expected_failed_checks=expected, on_skip=None)


# These checks fit on a DataFrame and transform an array, and the reverse.
@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
@each_selector
def test_names_and_set_output(selector):
    for check in (
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_global_output_transform_pandas,
    ):
        check(type(selector).__name__, selector)
