import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.feature_selection import (
    RFE,
    SelectFromModel,
    SelectKBest,
    SequentialFeatureSelector,
    chi2,
    f_regression,
)
from sklearn.linear_model import Lasso, LinearRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC

from few_deap import eaFEW, gp, make_toolbox, tools
from few_deap.feature_selection import CFSSelector, SubsetSelector

X = pd.DataFrame(np.random.default_rng(0).normal(size=(120, 4)), columns=list("abcd"))
Y = (3 * X["a"] * X["b"] + 2 * X["c"]).to_numpy()
FORMULAS = ["d", "c", "a", "a * b"]


def select(selector, formulas=FORMULAS, k=10, y=Y, **options):
    toolbox = make_toolbox(X, y, search="paper", random_state=0, **options)
    features = [gp.parse(formula, toolbox.pset) for formula in formulas]
    for feature in features:
        feature.fitness.values = toolbox.evaluate(feature)
    chosen = tools.selBySelector(features, k, selector, toolbox.task)
    given = dict(zip(map(id, features), formulas, strict=True))
    return [given[id(feature)] for feature in chosen]


@pytest.mark.parametrize(
    "selector",
    [
        SelectKBest(f_regression, k=2),
        SelectFromModel(Lasso(alpha=0.5), max_features=9),
        RFE(LinearRegression(), n_features_to_select=2),
        SequentialFeatureSelector(LinearRegression(), n_features_to_select=2, cv=2),
        CFSSelector(),
        make_pipeline(SelectKBest(f_regression, k=3), SubsetSelector(Lasso(0.1), tol=0.01, cv=2)),
    ],
    ids=lambda selector: type(selector).__name__,
)
def test_any_selector_finds_the_features_behind_the_target(selector):
    assert select(selector) == ["a * b", "c"]
    assert not hasattr(selector, "n_features_in_"), "the user's selector is not fitted"


def test_k_keeps_the_fittest():
    assert select(SelectKBest(f_regression, k=3), k=1) == ["a * b"]


def test_a_pipeline_may_rescale_for_its_selector():
    selector = make_pipeline(MinMaxScaler(), SelectKBest(chi2, k=1))
    assert select(selector, y=X["c"] > 0) == ["c"]


def test_units_do_not_sway_a_selector_that_reads_coefficients():
    selector = RFE(LinearRegression(), n_features_to_select=1)
    assert select(selector, ["c * 0.001", "a * b * 1000.0"]) == ["a * b * 1000.0"]


def test_constants_and_repeats_stay_out_and_a_large_size_keeps_the_rest():
    assert select(SelectKBest(f_regression, k=10), ["a * b", "b * a", "a - a", "c"]) == [
        "a * b",
        "c",
    ]


def test_choosing_no_one_keeps_everyone():
    assert sorted(select(SelectFromModel(Lasso(alpha=99)))) == sorted(FORMULAS)
    assert select(SelectKBest(), ["a - a"]) == ["a - a"]


@pytest.mark.parametrize(
    "selector",
    [CFSSelector(n_features_to_select=1), RFE(LinearRegression(), n_features_to_select=1)],
)
def test_weights_reach_the_selector(selector):
    first = np.arange(120) < 60
    y = np.where(first, X["c"], X["d"])
    assert select(selector, y=y, sample_weight=np.where(first, 50, 1)) == ["c"]
    assert select(selector, y=y, sample_weight=np.where(first, 1, 50)) == ["d"]


def test_the_selector_gets_groups_and_no_validation_row():
    seen = {}

    class Spy(CFSSelector):
        def fit(self, X, y, groups=None):
            seen.update(y=y, groups=groups)
            return super().fit(X, y)

    groups = np.arange(120) // 10
    select(Spy(), groups=groups, cv=[(np.arange(80), np.arange(80, 120))])
    assert dict(zip(seen["y"], seen["groups"], strict=True)) == dict(
        zip(Y[:80], groups[:80], strict=True)
    )


@pytest.mark.parametrize(
    ("selector", "named"), [(Lasso(), "Lasso"), (make_pipeline(PCA(), SelectKBest()), "PCA")]
)
def test_what_does_not_select_is_refused(selector, named):
    with pytest.raises(ValueError, match=f"must have get_support.*got {named}"):
        select(selector)


@pytest.mark.parametrize("learner", [KNeighborsClassifier(), SVC()])
def test_it_is_the_select_step_of_a_learner_without_importances(learner):
    toolbox = make_toolbox(X, X["a"] * X["b"] > 0, learner, search="paper", random_state=0)
    toolbox.register("select", tools.selBySelector, selector=SelectKBest(k=3), task=toolbox.task)
    n_parents, vary = [], toolbox.vary

    def counting_vary(parents, k, ensemble):
        n_parents.append(len(parents))
        return vary(parents, k, ensemble)

    toolbox.register("vary", counting_vary)
    _, logbook = eaFEW(toolbox.population(n=20), toolbox, ngen=3)
    assert n_parents == [3, 3, 3]
    assert np.isfinite(logbook.select("score")).all()
