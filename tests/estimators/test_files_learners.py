import json
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble, linear_model, neighbors, svm
from sklearn.base import BaseEstimator, RegressorMixin, is_classifier
from sklearn.metrics.pairwise import linear_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, PolynomialFeatures
from sklearn.tree import DecisionTreeRegressor

from few_deap import FEWClassifier, FEWRegressor, gp, load, make_toolbox
from few_deap.estimators.auto.candidates import FAMILIES, LINEAR
from few_deap.model.files.learner import Saved, read
from few_deap.model.files.trust import Trust
from few_deap.model.files.values import Decoder

X = np.random.default_rng(0).normal(size=(60, 3))
Y = X[:, 0] * X[:, 1] + X[:, 2] + 9
LABELS = np.array(["a", "b", "c"])[pd.qcut(Y, 3, labels=False)]
METHODS = ("predict", "predict_proba", "decision_function")
VERSION_1 = Path(__file__).with_name("version_1")
LEARNERS_2 = Path(__file__).with_name("learners_2")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.few"


def fitted(learner):
    kind, y = (FEWClassifier, LABELS) if is_classifier(learner) else (FEWRegressor, Y)
    return kind(learner, search="paper", generations=0, population_size=4, random_state=0).fit(X, y)


def assert_same_predictions(loaded, model):
    for method in METHODS:
        assert hasattr(loaded, method) == hasattr(model, method)
        if hasattr(model, method):
            np.testing.assert_array_equal(getattr(loaded, method)(X), getattr(model, method)(X))


def assert_close(actual, expected):
    if actual.dtype.kind == "f":
        np.testing.assert_allclose(actual, expected, rtol=1e-10, atol=1e-12)
    else:
        np.testing.assert_array_equal(actual, expected)


def members(path):
    with zipfile.ZipFile(path) as file:
        return {name: file.read(name) for name in file.namelist()}


def edit_learner(path, change, **others):
    content = members(path)
    document = json.loads(content["model.json"])
    change(document["learner"])
    with zipfile.ZipFile(path, "w") as file:
        for name, data in (content | others | {"model.json": json.dumps(document)}).items():
            file.writestr(name, data)


@pytest.mark.parametrize(
    "learner",
    [
        linear_model.LogisticRegression(tol=1e-3),
        linear_model.RidgeClassifier(),
        linear_model.SGDClassifier(loss="log_loss", alpha=1.0),
        svm.LinearSVC(),
        linear_model.Ridge(2.0),
        linear_model.Lasso(0.01),
        linear_model.LassoLarsCV(cv=2),
        linear_model.PoissonRegressor(),
    ],
    ids=repr,
)
def test_a_linear_learner_is_plain_json(learner, path):
    model = fitted(learner)
    model.save(path)
    assert list(members(path)) == ["model.json"]
    loaded = load(path)
    assert repr(loaded.estimator_[-1]) == repr(model.estimator_[-1])
    assert_same_predictions(loaded, model)

    # As if another version of scikit-learn had dropped one of its parameters.
    edit_learner(path, lambda saved: saved["object"]["parameters"].update(dropped=1))
    before, loaded = members(path), load(path)
    assert type(loaded.estimator_[-1]) is not type(learner)
    for method in METHODS:
        assert hasattr(loaded, method) == hasattr(model, method)
        if hasattr(model, method):
            assert_close(getattr(loaded, method)(X), getattr(model, method)(X))
    loaded.save(path)
    assert json.loads(members(path)["model.json"]) == json.loads(before["model.json"])


@pytest.mark.parametrize("y", [Y, LABELS], ids=["regression", "classes"])
@pytest.mark.parametrize("family", [LINEAR, *FAMILIES], ids=lambda family: family.make.__name__)
def test_every_candidate_of_auto_reopens_with_no_argument(family, y, path):
    learner = family.make(make_toolbox(X, y).task, 3, *[0] * len(family.grid))
    for name in {"n_estimators", "max_iter"} & learner.get_params().keys():
        learner.set_params(**{name: min(learner.get_params()[name], 3)})
    model = fitted(learner)
    model.save(path)
    assert_same_predictions(load(path), model)


@pytest.mark.parametrize(
    "learner",
    [
        ensemble.GradientBoostingClassifier(n_estimators=2),
        ensemble.GradientBoostingRegressor(n_estimators=2, loss="huber"),
        ensemble.AdaBoostClassifier(n_estimators=2),
        ensemble.BaggingRegressor(n_estimators=2, max_features=1),
        neighbors.KNeighborsClassifier(algorithm="kd_tree"),
        neighbors.KNeighborsRegressor(algorithm="ball_tree", p=1),
        svm.SVC(),
        DecisionTreeRegressor(ccp_alpha=1e9),
        DecisionTreeRegressor(max_leaf_nodes=5),
        make_pipeline(PolynomialFeatures(), DecisionTreeRegressor()),
    ],
    ids=lambda learner: type(learner).__name__,
)
def test_other_learners_reopen_with_no_argument(learner, path):
    model = fitted(learner)
    model.save(path)
    assert_same_predictions(load(path), model)


class Median(RegressorMixin, BaseEstimator):
    def __init__(self, shift=0.0):
        self.shift = shift

    def fit(self, X, y):
        self.value_ = np.median(y) + self.shift
        return self

    def predict(self, X):
        return np.full(len(X), self.value_)


def test_any_other_type_needs_trust(path):
    model, name = fitted(Median(0.5)), f"{__name__}.Median"
    model.save(path)
    with pytest.raises(ValueError, match=rf"model\.few.*not trusted: '{name}'.*trusted="):
        load(path)
    for trusted in ([name], [Median], name):
        loaded = load(path, trusted=trusted)
        assert_same_predictions(loaded, model)
        assert loaded.estimator.shift == 0.5
    with pytest.raises(TypeError, match="trusted must be a list"):
        load(path, trusted=True)


def test_a_learner_that_cannot_be_checked_needs_trust(path):
    model = fitted(svm.SVR(kernel=linear_kernel))
    model.save(path)
    kernel = "sklearn.metrics.pairwise.linear_kernel"
    with pytest.raises(ValueError, match=r"not trusted: 'sklearn\.svm\._classes\.SVR'"):
        load(path, trusted=[kernel])
    assert_same_predictions(load(path, trusted=[kernel, svm.SVR]), model)


def test_a_learner_that_could_not_be_read_back_is_not_saved(path):
    model = fitted(make_pipeline(FunctionTransformer(lambda X: X**2), linear_model.Ridge()))
    with pytest.raises(ValueError, match=r"Cannot save .*model\.few.*lambda"):
        model.save(path)
    assert not path.exists()


def set_root(tree, field, value):
    state = tree.tree_.__getstate__()
    state["nodes"] = state["nodes"].copy()
    state["nodes"][field][0] = value
    tree.tree_.__setstate__(state)


def set_predictor(model, field, value):
    model._predictors[0][0].nodes[field][0] = value


FOREST = ensemble.RandomForestRegressor(2)
BOOSTING = ensemble.GradientBoostingRegressor(n_estimators=2)
HISTOGRAM = ensemble.HistGradientBoostingRegressor(max_iter=2, min_samples_leaf=5)


@pytest.mark.parametrize(
    ("learner", "damage", "cause"),
    [
        (FOREST, lambda m: set_root(m[1], "left_child", 10**6), "child index"),
        (FOREST, lambda m: set_root(m[1], "right_child", 0), "child index"),
        (FOREST, lambda m: set_root(m[1], "right_child", -1), "child index"),
        (FOREST, lambda m: set_root(m[1], "feature", m.n_features_in_), "feature index"),
        (FOREST, lambda m: set_root(m[1], "feature", -2), "feature index"),
        (FOREST, lambda m: m.estimators_.append(m[0].tree_), "not trusted: .*Tree"),
        (BOOSTING, lambda m: set_root(m[1][0], "left_child", -7), "child index"),
        (BOOSTING, lambda m: setattr(m, "estimators_", m.estimators_.T), "number of boosted trees"),
        (HISTOGRAM, lambda m: set_predictor(m, "left", 999), "child index"),
        (HISTOGRAM, lambda m: set_predictor(m, "feature_idx", 99), "feature index"),
        (HISTOGRAM, lambda m: set_predictor(m, "is_categorical", 1), "category"),
        (svm.SVC(), lambda m: m._n_support.fill(10**6), "number of support vectors"),
        (svm.SVR(), lambda m: setattr(m, "_dual_coef_", np.ones((1, 1))), "shape of the support"),
        (neighbors.KNeighborsClassifier(), lambda m: m._y.fill(3), "class index"),
    ],
    ids=lambda value: value if isinstance(value, str) else type(value).__name__,
)
def test_an_index_out_of_range_is_refused_before_it_is_followed(learner, damage, cause, path):
    import skops.io

    model = fitted(learner)
    model.save(path)
    damage(model.estimator_[-1])
    edit_learner(path, dict, **{"learner.skops": skops.io.dumps(model.estimator_[-1])})
    with pytest.raises(ValueError, match=rf"model\.few.*{cause}"):
        load(path)


def test_a_stored_search_tree_is_not_used(path):
    model = fitted(neighbors.KNeighborsRegressor(algorithm="kd_tree"))
    expected, learner = model.predict(X), model.estimator_[-1]
    learner._tree = neighbors.KDTree(learner._fit_X[::-1])
    model.save(path)
    np.testing.assert_array_equal(load(path).predict(X), expected)


def from_another_version(saved):
    saved["versions"]["scikit-learn"] = "1.7.9"


def test_under_another_version_a_learner_that_still_works_is_used(path):
    model = fitted(FOREST)
    model.save(path)
    edit_learner(path, from_another_version)
    assert_same_predictions(load(path), model)


@pytest.mark.parametrize("fault", ["other results", "KeyError|BadZipFile"])
def test_under_another_version_a_learner_that_does_not_work_says_so(fault, path):
    model = fitted(ensemble.BaggingClassifier(n_estimators=2))
    model.save(path)
    edit_learner(path, from_another_version)
    if fault == "other results":
        edit_learner(path, lambda saved: saved["check"]["rows"].reverse())
    else:
        edit_learner(path, dict, **{"learner.skops": b"unreadable"})
    before, loaded = members(path), load(path)
    np.testing.assert_array_equal(loaded.transform(X), model.transform(X))
    assert (loaded.summary(), loaded.to_python()) == (model.summary(), model.to_python())
    assert not hasattr(loaded, "decision_function")
    for method in (loaded.predict, loaded.predict_proba):
        with pytest.raises(ValueError, match=rf"Bagging.*scikit-learn 1\.7\.9.*({fault})"):
            method(X)
    loaded.save(path)
    assert members(path)["learner.skops"] == before["learner.skops"]
    assert json.loads(members(path)["model.json"]) == json.loads(before["model.json"])
    assert_same_predictions(loaded.fit(X, LABELS), model)


TARGETS = {"regression": Y, "two": LABELS == "a", "three": LABELS}


def chosen_by_auto(family, target):
    y = TARGETS[target]
    task = make_toolbox(X, y, classification=target != "regression", random_state=0).task
    learner = family.make(task, X.shape[1], *[0] * len(family.grid))
    smaller = {"n_estimators": 3, "max_iter": 3, "sharpness": 1.7}
    own = {key: smaller[key] for key in smaller if learner.get_params().get(key, -1) > 0}
    kind = FEWRegressor if target == "regression" else FEWClassifier
    raw = {"search": "paper", "generations": 0, "population_size": 3, "max_engineered": 0}
    return kind(learner.set_params(**own), cv=2, random_state=0, **raw).fit(X, y)


@pytest.mark.parametrize("source", ["numbers", "skops' arrays"])
@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize("family", FAMILIES, ids=lambda family: family.make.__name__)
def test_what_auto_can_choose_outlasts_its_class(family, target, source, path, monkeypatch):
    model = chosen_by_auto(family, target)
    model.save(path)
    edit_learner(path, from_another_version)
    if source == "numbers":
        edit_learner(path, dict, **{"learner.skops": b"unreadable"})
    else:
        edit_learner(path, lambda saved: saved.pop("numbers"))
        monkeypatch.setattr("skops.io.loads", None)
    loaded, rows = load(path), np.vstack([X, np.random.default_rng(1).normal(size=(200, 3))])
    assert loaded.summary() == model.summary()
    for method in METHODS:
        assert hasattr(loaded, method) == hasattr(model, method)
        if hasattr(model, method):
            assert_close(getattr(loaded, method)(rows), getattr(model, method)(rows))
    monkeypatch.undo()
    loaded.save(path)
    assert_close(load(path).predict(rows), model.predict(rows))


def test_numbers_are_not_saved_where_they_would_predict_otherwise(path):
    fitted(ensemble.HistGradientBoostingRegressor(loss="poisson", max_iter=2)).save(path)
    assert "learner.bin" not in members(path)


@pytest.mark.parametrize(("at", "value"), [(0, 10**6), (2, 0), (2, -(10**6))])
def test_a_root_or_child_out_of_range_is_refused(at, value, path):
    fitted(ensemble.ExtraTreesRegressor(2)).save(path)
    numbers = np.frombuffer(members(path)["learner.bin"], "<i4").copy()
    numbers[at] = value
    damaged = {"learner.skops": b"unreadable", "learner.bin": numbers.tobytes()}
    edit_learner(path, from_another_version, **damaged)
    with pytest.raises(ValueError, match="the learner's numbers is not valid"):
        load(path)


# Each file holds the learner's part of a model file, written under scikit-learn 1.8.0, with the
# predictions of then as its "check". Never write them again.
@pytest.mark.parametrize("file", sorted(LEARNERS_2.glob("*.zip")), ids=lambda file: file.stem)
@pytest.mark.parametrize("damage", [{}, {"learner.skops": b"unreadable"}], ids=["whole", "numbers"])
def test_saved_choices_of_auto_predict_what_they_did(file, damage):
    content = members(file) | damage
    section, decoder = json.loads(content.pop("learner.json")), Decoder(Trust(()), {})
    classes, rows = decoder.decode(section.pop("classes")), np.array(section["check"]["rows"])
    from_another_version(section)
    learner = read(Saved(section, content), decoder, rows.shape[1], classes)
    for method, expected in section["check"]["outputs"].items():
        assert_close(getattr(learner, method)(rows), decoder.decode(expected))


def test_every_choice_of_auto_has_such_a_file():
    names = {f"{family.make.__name__[1:]}_{target}" for family in FAMILIES for target in TARGETS}
    assert names == {file.stem for file in LEARNERS_2.glob("*.zip")}


def test_a_linear_pipeline_falls_back_on_its_coefficients(path):
    model = fitted(make_pipeline(MinMaxScaler(), linear_model.Ridge()))
    model.save(path)
    edit_learner(path, dict, **{"learner.skops": b"unreadable"})
    with pytest.raises(ValueError, match=r"model\.few.*learner cannot be rebuilt"):
        load(path)
    edit_learner(path, from_another_version)
    np.testing.assert_allclose(load(path).predict(X), model.predict(X), rtol=1e-12)


# The files of version_1 were written under scikit-learn 1.8.0. Never write them again: they stand
# for the files that users hold.
EXPECTED = json.loads((VERSION_1 / "expected.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize("name", EXPECTED["models"])
def test_version_1_files_predict_what_they_did(name):
    rows, expected = pd.DataFrame(EXPECTED["rows"]), EXPECTED["models"][name]
    rows["born"] = pd.to_datetime(rows["born"])
    hypot = gp.Operator("hypot", np.hypot, (float, float), float)
    model = load(VERSION_1 / f"{name}.few", operators=[hypot])
    assert model.get_feature_names_out().tolist() == expected["formulas"]
    np.testing.assert_allclose(model.transform(rows), expected["transform"], rtol=1e-12)
    for method in expected.keys() & METHODS:
        assert_close(getattr(model, method)(rows), expected[method])
