import pytest
from sklearn.utils import estimator_checks as checks

from few_deap import FEWClassifier, FEWRegressor

QUICK = {"population_size": 4, "generations": 1, "cv": 2, "random_state": 0}
MODELS = [FEWClassifier(**QUICK), FEWRegressor(**QUICK)]


@checks.parametrize_with_checks(MODELS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("model", MODELS, ids=["classifier", "regressor"])
@pytest.mark.parametrize(
    "check",
    [
        checks.check_dataframe_column_names_consistency,
        checks.check_get_feature_names_out_error,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
    ],
)
# These checks mix arrays and DataFrames on purpose.
@pytest.mark.filterwarnings("ignore:X (does not have valid|has) feature names")
def test_the_checks_that_check_estimator_leaves_out(model, check):
    check(type(model).__name__, model)
