import json
import os
import pickle
import stat
import zipfile
from functools import partial

import numpy as np
import pandas as pd
import pytest
from deap import tools as deap_tools
from sklearn import config_context, linear_model, metrics, model_selection
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest, f_regression
from sklearn.pipeline import make_pipeline

from few_deap import FEWClassifier, FEWRegressor, gp, load, tools
from few_deap.model.files import archive, write_atomically

QUICK = {"search": "paper", "generations": 1, "population_size": 8, "random_state": 0}
RNG = np.random.default_rng(0)
X = pd.DataFrame(
    {
        "a": np.where(RNG.random(80) < 0.1, np.nan, RNG.normal(size=80)),
        "b `c`": RNG.normal(size=80),
        "colour": RNG.choice(["red", 'gr"ün\n'], 80),
        "same": 1.0,
    }
)
Y = pd.Series(np.hypot(X["a"].fillna(0), X["b `c`"]) + (X["colour"] == "red"), name="size")
HYPOT = gp.Operator("hypot", np.hypot, (float, float), float)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.few"


@pytest.fixture(scope="module")
def model():
    return FEWRegressor(generations=1, population_size=10, random_state=0).fit(X, Y)


def reopened(model, path, **options):
    model.save(path)
    return load(path, **options)


def document_of(path):
    with zipfile.ZipFile(path) as file:
        return json.loads(file.read("model.json"))


def rewrite(path, document):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as file:
        file.writestr("model.json", document if isinstance(document, str) else json.dumps(document))


def refuses(path, cause, **options):
    with pytest.raises(ValueError, match=cause) as caught:
        load(path, **options)
    assert path.name in str(caught.value)


@pytest.mark.parametrize("kind", [FEWClassifier, FEWRegressor])
@pytest.mark.parametrize("search", ["guided", "paper"])
def test_a_loaded_model_is_whole(kind, search, path):
    y = (Y > 1.5).rename("big") if kind is FEWClassifier else Y
    model = kind(operators=["+", "*", "sqrt"], **QUICK | {"search": search})
    model.set_output(transform="pandas").fit(X, y)
    loaded = reopened(model, path)
    assert type(loaded) is kind
    assert vars(loaded).keys() == vars(model).keys()
    assert loaded.get_params() == model.get_params()
    assert (loaded.summary(), loaded.target_name_) == (model.summary(), y.name)
    assert loaded.logbook_ == model.logbook_
    assert str(loaded.logbook_) == str(model.logbook_)
    assert loaded.to_python() == model.to_python()
    pd.testing.assert_frame_equal(loaded.features_, model.features_, check_exact=True)
    pd.testing.assert_frame_equal(loaded.transform(X), model.transform(X), check_exact=True)
    for name in ("coef_", "intercept_", "feature_names_in_", "best_score_", "baseline_score_"):
        np.testing.assert_array_equal(getattr(loaded, name), getattr(model, name), strict=True)
    for ours, theirs in zip(loaded.population_, model.population_, strict=True):
        assert (gp.to_text(ours), ours[0].ret) == (gp.to_text(theirs), theirs[0].ret)
        assert (ours.fitness, ours.importance) == (theirs.fitness, theirs.importance)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(loaded)).predict(X), model.predict(X))

    first = path.read_bytes()
    loaded.save(path)
    assert path.read_bytes() == first

    for one in (model, loaded):
        one.set_params(warm_start=True).fit(X, y)
    for row, other in zip(loaded.logbook_, model.logbook_, strict=True):
        assert row | {"seconds": 0} == other | {"seconds": 0}
    assert loaded.logbook_[-1]["gen"] == 2
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array([3, 200], dtype=np.uint8),
        np.array([2**62, 2**62 + 1]),
        np.array([1, 2], dtype=np.float32),
        np.array(["1", "é\n\ud800"]),
        np.array(["no", "yes"], dtype=object),
        np.array(["2020-01-01", "2021-01-01"], dtype="M8[ns]"),
    ],
    ids=lambda labels: labels.dtype.name,
)
def test_labels_keep_their_type(labels, path):
    rows = X[["a", "b `c`"]].to_numpy()
    model = FEWClassifier(**QUICK).fit(rows, labels[(Y > 1.5).astype(int)])
    loaded = reopened(model, path)
    np.testing.assert_array_equal(loaded.classes_, labels, strict=True)
    np.testing.assert_array_equal(loaded.predict(rows), model.predict(rows), strict=True)
    assert loaded.target_name_ is None
    assert not hasattr(loaded, "feature_names_in_")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("estimator", "auto"),
        ("estimator", linear_model.LogisticRegression(tol=np.inf, class_weight={0: 2.0, "b": 1})),
        ("estimator", make_pipeline(SelectKBest(f_regression, k=2), linear_model.Ridge(3.0))),
        ("cv", model_selection.TimeSeriesSplit(3, gap=2)),
        ("cv", model_selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=1)),
        ("cv", model_selection.GroupShuffleSplit(2, test_size=0.3)),
        ("cv", model_selection.PredefinedSplit([0, 1, -1])),
        ("cv", model_selection.LeaveOneGroupOut()),
        ("cv", [(np.arange(3), np.array([3, 4], dtype=np.int32))]),
        ("scoring", metrics.make_scorer(metrics.fbeta_score, beta=2)),
        ("scoring", metrics.get_scorer("neg_log_loss")),
        ("survival", partial(deap_tools.selTournament, tournsize=3)),
        ("fitness", tools.correlation),
        ("operators", ("+", "log")),
        ("max_time", float("inf")),
        ("population_size", 2.0),
    ],
    ids=lambda value: type(value).__name__,
)
def test_parameters_come_back(model, name, value, path):
    twin = pickle.loads(pickle.dumps(model)).set_params(**{name: value})
    loaded = getattr(reopened(twin, path), name)
    assert (type(loaded), repr(loaded)) == (type(value), repr(value))


def test_formulas_of_another_model_come_back_as_a_list(model, path):
    formulas = model.features_["formula"]
    second = FEWRegressor(initial_features=formulas, output_type="mixed", **QUICK).fit(X, Y)
    assert reopened(second, path).initial_features == formulas.tolist()


@pytest.mark.parametrize("make", [np.random.RandomState, np.random.default_rng])
def test_a_random_generator_goes_on_where_it_was(make, path):
    model = FEWRegressor(**QUICK | {"random_state": make(1)}).fit(X, Y)
    assert reopened(model, path).random_state.normal() == model.random_state.normal()


def test_metadata_requests_come_back(model, path):
    with config_context(enable_metadata_routing=True):
        twin = pickle.loads(pickle.dumps(model)).set_fit_request(groups=True, sample_weight="w")
    requests = reopened(twin, path).get_metadata_routing().fit.requests
    assert requests == {"groups": True, "sample_weight": "w"}


def own_fitness(output, y, sample_weight):
    return tools.r2(output, y, sample_weight)


def test_a_users_callable_needs_trust_only_to_fit_again(path):
    model = FEWRegressor(fitness=own_fitness, **QUICK).fit(X, Y)
    loaded = reopened(model, path)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    for one in (loaded, clone(loaded)):
        with pytest.raises(ValueError, match=r"'fitness' needs .*own_fitness.*pass trusted="):
            one.fit(X, Y)
    assert reopened(loaded, path, trusted=[own_fitness]).fit(X, Y).fitness is own_fitness


def test_a_lambda_is_left_out_and_can_be_set_again(path):
    model = FEWRegressor(survival=lambda pool, k: pool[:k], **QUICK).fit(X, Y)
    loaded = reopened(model, path)
    with pytest.raises(ValueError, match=r"lambda cannot be saved.*set_params\(survival="):
        loaded.fit(X, Y)
    assert loaded.set_params(survival=model.survival).fit(X, Y).summary() == model.summary()


def test_a_file_imports_only_what_is_trusted(model, path, tmp_path, monkeypatch):
    marker = tmp_path / "imported"
    source = f"open({str(marker)!r}, 'w').close()\nclass Folds:\n    pass\n"
    (tmp_path / "named_in_a_file.py").write_text(source)
    monkeypatch.syspath_prepend(tmp_path)
    model.save(path)
    document = document_of(path)
    document["parameters"]["cv"] = {
        "type": "object",
        "name": "named_in_a_file.Folds",
        "parameters": {},
    }
    rewrite(path, document)
    assert "not loaded" in repr(load(path).cv)
    assert not marker.exists()
    assert type(load(path, trusted=["named_in_a_file.Folds"]).cv).__name__ == "Folds"


def test_operators_are_saved_by_name(path):
    seeds = ["hypot(a, `b ``c```)"]
    model = FEWRegressor(operators=["+", HYPOT], initial_features=seeds, **QUICK).fit(X, Y)
    assert seeds[0] in model.get_feature_names_out()
    loaded = reopened(model, path, operators=[HYPOT])
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    assert loaded.operators == ["+", HYPOT]
    refuses(path, "your own operator 'hypot'.*operators=")
    refuses(path, "'hypot'.*other types", operators=[gp.Operator("hypot", abs, (float,), float)])


def test_an_operator_that_no_feature_uses_is_needed_only_to_fit_again(path):
    model = FEWRegressor(operators=[HYPOT], max_engineered=0, **QUICK).fit(X, Y)
    loaded = reopened(model, path)
    np.testing.assert_array_equal(loaded.predict(X), model.predict(X))
    with pytest.raises(ValueError, match="needs the operator 'hypot'"):
        loaded.fit(X, Y)
    assert reopened(loaded, path, operators=[HYPOT]).operators == [HYPOT]


def test_a_truncated_or_flipped_file_is_refused(model, path):
    model.save(path)
    whole = path.read_bytes()
    for length in (0, 2, 40, len(whole) // 2, len(whole) - 1):
        path.write_bytes(whole[:length])
        refuses(path, "truncated" if length else "empty")
    for position in range(len(whole))[:: len(whole) // 50]:
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 0x55]) + whole[position + 1 :])
        try:
            loaded = load(path)
        except ValueError:
            refuses(path, "damaged|not a few-deap")
        else:  # The byte was one that means nothing, such as a time stamp.
            np.testing.assert_array_equal(loaded.predict(X), model.predict(X))


def test_foreign_and_newer_files_are_refused(model, path):
    path.write_text("a,b\n1,2\n")
    refuses(path, "not a few-deap model file")
    path.write_bytes(pickle.dumps(model))
    refuses(path, "looks like a pickle")
    with path.open("wb") as file:
        np.savez(file, a=[1])
    refuses(path, "holds no model.json")
    for document, cause in [
        ({"format": "other"}, "not a few-deap model file"),
        ({"format": "few-deap model", "version": 4}, "version is 4, which is newer.*Upgrade"),
        ({"format": "few-deap model", "version": 1}, "damaged: it lacks 'task'"),
        ("[" * 200_000, "not valid JSON"),
    ]:
        rewrite(path, document)
        refuses(path, cause)
    with pytest.raises(FileNotFoundError):
        load(path.with_name("absent.few"))


@pytest.mark.parametrize(
    ("key", "value", "cause"),
    [
        ("formula", "__import__('os')", "Cannot read the formula"),
        ("formula", "sin(" * 300 + "a" + ")" * 300, "nested more than 100 deep"),
        ("formula", "a" * 100_001, "limit is 100,000"),
        ("scale", 0, "feature's 'scale'"),
        ("mean", float("nan"), "feature's 'mean'"),
        ("lower", 1e300, "feature's 'lower'"),
    ],
    ids=lambda value: str(value)[:12],
)
def test_an_edited_feature_is_refused(model, path, key, value, cause):
    model.save(path)
    document = document_of(path)
    document["features"][0][key] = value
    rewrite(path, document)
    refuses(path, cause)


def places(node):
    """Yield each container and key, and of a list only its first item."""
    for key in list(node) if isinstance(node, dict) else range(min(len(node), 1)):
        yield node, key
        if isinstance(node[key], dict | list):
            yield from places(node[key])


def test_a_wrong_value_anywhere_is_refused_or_harmless(path):
    FEWClassifier(**QUICK | {"population_size": 3}).fit(X, Y > 1.5).save(path)
    document, refusals = document_of(path), []
    for node, key in places(document):
        right = node[key]
        for wrong in (None, "x", [[]]):
            node[key] = wrong
            rewrite(path, document)
            try:
                loaded = load(path)
            except ValueError as error:
                refusals.append(str(error))
            else:
                assert loaded.predict(X).shape == (len(X),), key
                assert "FEWClassifier" in loaded.summary()
        node[key] = right
    assert len(refusals) > 100
    assert all(path.name in message for message in refusals)


def test_the_size_limit_is_checked_before_unpacking(model, path, monkeypatch):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("model.json", "{}")
        file.getinfo("model.json").file_size = 2**28 + 1
    refuses(path, "unpacks to 268,435,457 bytes, and the limit is 268,435,456")
    before = path.read_bytes()
    monkeypatch.setitem(archive.LIMITS, "model.json", 100)
    with pytest.raises(ValueError, match=r"Cannot save .*the limit is 100"):
        model.save(path)
    assert path.read_bytes() == before


def test_saving_needs_a_fitted_model(path):
    with pytest.raises(NotFittedError):
        FEWRegressor().save(path)
    assert not path.exists()


@pytest.mark.parametrize("failure", [OSError(28, "No space left"), KeyboardInterrupt()], ids=repr)
def test_a_failed_write_leaves_the_old_file_and_nothing_else(model, path, monkeypatch, failure):
    def fail(descriptor):
        raise failure

    path.write_bytes(b"old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(type(failure)):
        model.save(path)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], b"old")


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions and links")
def test_writing_keeps_permissions_and_follows_links(path):
    usual, link = path.with_name("usual"), path.with_name("link")
    usual.touch()
    link.symlink_to(path.name)
    write_atomically(link, b"first")
    assert path.stat().st_mode == usual.stat().st_mode
    for mode in (0o600, 0o666):
        path.chmod(mode)
        write_atomically(link, b"second")
        assert stat.S_IMODE(path.stat().st_mode) == mode
    assert (link.is_symlink(), path.read_bytes()) == (True, b"second")


def test_a_write_error_names_the_users_path(tmp_path):
    for target in (tmp_path / "absent" / "model.few", tmp_path):
        with pytest.raises(OSError, match=target.name) as caught:
            write_atomically(target, b"")
        assert caught.value.filename == str(target)
    assert list(tmp_path.iterdir()) == []
