import numpy as np
import pandas as pd
import pytest
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.feature_selection import SelectKBest, SelectPercentile, f_regression
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold, cross_val_predict, cross_val_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

from few_deap import gp, tools

FOLDS = KFold(3)


class ThreeColumnsOnly(LogisticRegression):
    def fit(self, X, y):
        if X.shape[1] != 3:
            raise ArithmeticError("singular")
        return super().fit(X, y)


def scaled(learner):
    return make_pipeline(StandardScaler(), learner)


@pytest.mark.parametrize("scoring", [None, "neg_log_loss"])
def test_the_score_is_scikit_learns_on_standardised_outputs(make_task, table, parse, scoring):
    X, y = table
    learner = LogisticRegression()
    evaluator = tools.EnsembleEvaluator(make_task(cv=FOLDS), learner, scoring=scoring)
    outputs = np.column_stack([100 * X[:, 0] * X[:, 1], np.exp(X[:, 2])])
    ensembles = evaluator.baseline(), evaluator(parse("100 * a * b", "exp(c)"))
    for ensemble, inputs in zip(ensembles, (X, outputs), strict=True):
        expected = cross_val_score(scaled(learner), inputs, y, cv=FOLDS, scoring=scoring).mean()
        assert ensemble.score == pytest.approx(expected)
    assert evaluator.baseline() is ensembles[0]
    assert not hasattr(learner, "coef_")


def test_weights_reach_the_fit_and_the_score(make_task, table, parse):
    X, weights = table[0], np.arange(1, 201) ** 2
    y, train, test = np.sin(X[:, 0]) + X[:, 1], slice(150), slice(150, None)
    cv = [(np.arange(200)[train], np.arange(200)[test])]
    task = make_task(X, y, classification=False, cv=cv, sample_weight=weights)
    model = LinearRegression().fit(X[train, :1], y[train], weights[train])
    score = tools.EnsembleEvaluator(task, LinearRegression())(parse("a")).score
    assert score == pytest.approx(model.score(X[test, :1], y[test], weights[test]))
    with pytest.raises(ValueError, match=r"KNeighborsClassifier\.fit takes no weights"):
        tools.EnsembleEvaluator(task, KNeighborsClassifier())


def test_the_residual_is_out_of_fold(make_task, table):
    X, y = table
    learner = KNeighborsClassifier(3)
    residual = tools.EnsembleEvaluator(make_task(cv=FOLDS), learner).baseline().residual
    predicted = cross_val_predict(scaled(learner), X, y, cv=FOLDS, method="predict_proba")
    np.testing.assert_allclose(residual, np.eye(2)[y] - predicted)


def test_constants_and_repeats_stay_out(make_task, parse):
    ensemble = tools.EnsembleEvaluator(make_task(), SVC())(parse("a - a", "a * b", "c", "a * b"))
    assert [gp.to_text(member) for member in ensemble.members] == ["a * b", "c"]


@pytest.mark.parametrize(
    "learner",
    [
        LogisticRegression(),
        DecisionTreeClassifier(),
        SVC(kernel="linear"),
        OneVsRestClassifier(LogisticRegression()),
        make_pipeline(SelectKBest(k=2), LogisticRegression()),
        GridSearchCV(scaled(LogisticRegression()), {"logisticregression__tol": [1e-3]}, cv=2),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_importance_is_a_magnitude_through_any_wrapper(make_task, table, learner):
    y = np.digitize(-table[0][:, 1], [-0.5, 0.5])
    importances = tools.EnsembleEvaluator(make_task(y=y), learner).baseline().importances
    assert importances.shape == (3,)
    assert importances.min() >= 0
    assert importances[1] > 0.7 * importances.sum()


@pytest.mark.parametrize(
    "learner", [SVC(), KNeighborsClassifier(), make_pipeline(PCA(), LogisticRegression())]
)
def test_a_learner_without_importances_uses_every_member(make_task, learner):
    ensemble = tools.EnsembleEvaluator(make_task(), learner).baseline()
    assert ensemble.importances is None
    assert len(ensemble.used()) == 3


@pytest.mark.parametrize("learner", [DecisionTreeClassifier(), LinearSVC()])
@pytest.mark.parametrize("formula", ["a * 1e60", "a * 1e-60", "a + 1e10"])
def test_huge_tiny_and_far_offset_features_work(make_task, table, parse, learner, formula):
    X = table[0]
    best = tools.BestEnsemble()
    best.update(tools.EnsembleEvaluator(make_task(y=X[:, 0] > 0), learner)(parse(formula)))
    assert best.score > 0.95
    assert best.predict([[1e300, 0, 0], [-1e300, 0, 0], [1, 0, 0]]).tolist() == [True, False, True]


@pytest.mark.parametrize("scoring", ["roc_auc", "neg_log_loss"])
def test_a_split_that_lacks_a_class_is_left_out_of_the_score(make_task, table, scoring):
    X, y = table[0], np.isin(np.arange(200), [0, 1, 100, 199])
    splits = list(KFold(4).split(X))  # The second has no positive row to validate on.
    evaluator = tools.EnsembleEvaluator(
        make_task(y=y, cv=splits), LogisticRegression(), scoring=scoring
    )
    learner = make_pipeline(StandardScaler(), LogisticRegression())
    expected = cross_val_score(learner, X, y, scoring=scoring, cv=[splits[0], *splits[2:]])
    assert evaluator.baseline().score == pytest.approx(expected.mean())


def test_a_scorer_that_does_not_suit_the_task_is_named(make_task, table):
    task = make_task(y=table[0][:, 0], classification=False)
    with pytest.raises(ValueError, match=r"scoring=.*accuracy.* does not suit"):
        tools.EnsembleEvaluator(task, LinearRegression(), scoring="accuracy").baseline()


def test_a_failure_on_new_features_warns(make_task, parse):
    evaluator = tools.EnsembleEvaluator(make_task(), ThreeColumnsOnly())
    with pytest.warns(FitFailedWarning, match="ThreeColumnsOnly failed.*ArithmeticError: singular"):
        ensemble = evaluator(parse("a * b"))
    assert np.isnan(ensemble.score)


def test_max_engineered_keeps_the_most_important(make_task, parse):
    evaluator = tools.EnsembleEvaluator(make_task(), LogisticRegression(), max_engineered=1)
    members = evaluator(parse("sin(c)", "a * b", "c", "a + b")).members
    assert sorted(map(gp.to_text, members)) == ["a * b", "c"]


def test_the_best_is_the_highest_score_then_the_smallest(make_task, parse):
    task, best = make_task(), tools.BestEnsemble()
    offers = [("a + b", 0.6), ("a", np.nan), ("a", 0.5), ("b * c", 0.6), ("c", 0.6), ("a * b", 0.7)]
    ensembles = [tools.Ensemble(parse(text), None, score, task=task) for text, score in offers]
    assert [best.update(one) for one in ensembles] == [True, False, False, False, True, True]
    ensembles[-1].members[0].reverse()
    assert (best.score, best.formulas) == (0.7, ["a * b"])


def test_the_best_is_refitted_on_all_rows_and_predicts_each_row_alone(make_task, table, parse):
    X, _ = table
    y, best = X[:, 0] * X[:, 1] + X[:, 2], tools.BestEnsemble()
    task = make_task(X, y, classification=False)
    best.update(tools.EnsembleEvaluator(task, LinearRegression())(parse("a * b")))
    new = np.array([[1, 2, 3], [-20, 30, 0], [0.5, 0, 0]])
    line = np.polyfit(X[:, 0] * X[:, 1], y, 1)
    np.testing.assert_allclose(best.predict(new, clip=False), np.polyval(line, [2, -600, 0]))
    assert [best.predict([row])[0] for row in new] == best.predict(new).tolist()
    with pytest.raises(ValueError, match="the search had"):
        best.predict(pd.DataFrame(new, columns=["b", "a", "c"]))


def test_the_best_does_not_apply_a_selector_twice(make_task, table, parse):
    X, best = table[0], tools.BestEnsemble()
    task = make_task(X, X[:, 0] + X[:, 1], classification=False)
    learner = make_pipeline(SelectPercentile(f_regression, percentile=50), LinearRegression())
    best.update(tools.EnsembleEvaluator(task, learner)(parse("a", "b", "c", "c**2")))
    np.testing.assert_allclose(best.predict(X), X[:, 0] + X[:, 1], atol=1e-9)


def test_the_best_drops_what_the_refit_ignores(make_task, table, parse):
    X, best = table[0], tools.BestEnsemble()
    task = make_task(X, X[:, 1], classification=False)
    best.update(tools.Ensemble(parse("a", "b"), Lasso(0.1), 0.9, np.ones(2), task=task))
    assert best.formulas == ["b"]
    np.testing.assert_array_equal(best.transform(X), X[:, [1]])


def test_an_empty_best_says_how_to_fill_it():
    with pytest.raises(ValueError, match="pass it to eaFEW"):
        tools.BestEnsemble().predict([[1]])
