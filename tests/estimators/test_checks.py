import pytest
from sklearn.utils import estimator_checks as checks

from few_deap import FEWClassifier, FEWRegressor

QUICK = {"population_size": 4, "generations": 1, "cv": 2, "random_state": 0}
# The checks make hundreds of fits. Both searches share the interface, so the quicker takes all.
MODELS = [kind(search="paper", **QUICK) for kind in (FEWClassifier, FEWRegressor)]
#: The checks whose odd data reaches the search, or that judge what it found.
OF_THE_SEARCH = {
    "check_classifiers_classes",
    "check_classifiers_one_label_sample_weights",
    "check_classifiers_train",
    "check_estimators_dtypes",
    "check_estimators_overwrite_params",
    "check_f_contiguous_array_estimator",
    "check_fit2d_1feature",
    "check_fit_idempotent",
    "check_methods_subset_invariance",
    "check_readonly_memmap_input",
    "check_regressors_int",
    "check_regressors_train",
    "check_sample_weight_equivalence_on_dense_data",
    "check_sample_weights_not_overwritten",
}


@checks.parametrize_with_checks(MODELS)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("kind", [FEWClassifier, FEWRegressor])
def test_the_default_search_passes_the_checks_that_reach_it(kind):
    waiting = set(OF_THE_SEARCH)
    for model, check in checks.estimator_checks_generator(kind(operators=["*", "/"], **QUICK)):
        if (name := check.func.__name__) in waiting:
            waiting.remove(name)
            check(model)
    other = "check_regressors" if kind is FEWClassifier else "check_classifiers"
    assert [name for name in waiting if not name.startswith(other)] == []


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
