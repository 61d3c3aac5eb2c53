import json
import os
import pickle
import random
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from sklearn.base import clone
from sklearn.exceptions import FitFailedWarning, NotFittedError
from sklearn.linear_model import Ridge

from few_deap import FEWRegressor, tools

both_searches = pytest.mark.parametrize("search", ["guided", "paper"])
RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.uniform(1, 3, size=(120, 4)), columns=list("abcd"))
Y = X["a"] * X["b"] / X["c"] + 0.02 * RNG.normal(size=120)


def small(search="guided", **options):
    defaults = {"generations": 2, "population_size": 12, "random_state": 0}
    return FEWRegressor(search=search, **defaults | options)


def outcome(model):
    return [list(model.get_feature_names_out()), model.predict(X).tolist()]


@pytest.fixture(scope="module")
def fitted():
    return {search: small(search, cv=3, patience=5).fit(X, Y) for search in ("guided", "paper")}


IN_A_NEW_PROCESS = """
import json, pickle, sys
from sklearn.base import clone

X, y, models = pickle.load(sys.stdin.buffer)
models += [clone(model).fit(X, y) for model in models]
print(json.dumps([[list(m.get_feature_names_out()), m.predict(X).tolist()] for m in models]))
"""


@pytest.mark.slow
def test_another_process_loads_a_pickle_and_finds_the_same_formulas(fitted):
    models = list(fitted.values())
    process = subprocess.run(
        [sys.executable, "-c", IN_A_NEW_PROCESS],
        input=pickle.dumps((X, Y, models)),
        env={**os.environ, "PYTHONHASHSEED": "2" if os.getenv("PYTHONHASHSEED") == "1" else "1"},
        stdout=subprocess.PIPE,
        check=True,
    )
    assert json.loads(process.stdout) == [outcome(model) for model in models] * 2


@both_searches
def test_a_pickle_holds_no_training_rows(fitted, search):
    assert not any(value.tobytes() in pickle.dumps(fitted[search]) for value in Y.to_numpy()[:9])


def global_states():
    return random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002


@both_searches
def test_n_jobs_changes_nothing_and_the_global_generators_are_left_alone(fitted, search):
    before = global_states()
    with parallel_config(backend="threading"):
        again = clone(fitted[search]).set_params(n_jobs=2).fit(X, Y)
    assert outcome(again) == outcome(fitted[search])
    assert global_states() == before


def test_another_seed_gives_another_run(fitted):
    other = clone(fitted["paper"]).set_params(random_state=np.random.default_rng(5)).fit(X, Y)
    assert outcome(other) != outcome(fitted["paper"])


@both_searches
def test_warm_start_continues_a_fit(fitted, search):
    first = fitted[search]
    model = pickle.loads(pickle.dumps(first)).set_params(warm_start=True, generations=0).fit(X, Y)
    assert set(model.get_feature_names_out()) == set(first.get_feature_names_out())
    model.set_params(generations=3, patience=5).fit(X, Y)
    assert model.logbook_.select("gen") == [0, 1, 2, 3, 4, 5]
    assert model.baseline_score_ == first.baseline_score_
    assert model.best_score_ >= first.best_score_ - 1e-3 * (search == "guided")
    with pytest.raises(ValueError, match="feature names should match"):
        model.fit(X.rename(columns={"a": "z"}), Y)
    with pytest.raises(ValueError, match="warm_start needs the operators of the last fit"):
        model.set_params(operators=["sin"]).fit(X, Y)


@both_searches
def test_after_ctrl_c_the_estimator_holds_the_best_so_far(search):
    calls = []

    def interrupted(individuals, k):
        calls.append(k)
        if len(calls) == 3:
            raise KeyboardInterrupt
        return individuals[-k:]

    options = {"patience": 5, "operators": ["*", "/"]}
    model = small(search, generations=50, survival=interrupted, **options)
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, Y)
    finished = small(search, survival=lambda individuals, k: individuals[-k:], **options).fit(X, Y)
    assert outcome(model) == outcome(finished)
    for row, other in zip(model.logbook_, finished.logbook_, strict=True):
        assert row | {"seconds": 0} == other | {"seconds": 0}


class Touchy(Ridge):
    """Raise once, at the first fit that ``when`` accepts."""

    when = None

    def fit(self, X, y, sample_weight=None):
        if Touchy.when and (error := Touchy.when(X)):
            Touchy.when = None
            raise error
        return super().fit(X, y, sample_weight)


def test_ctrl_c_in_the_last_refit_does_not_lose_the_search():
    expected = outcome(small("paper", estimator=Touchy()).fit(X, Y))
    Touchy.when = lambda features: len(features) == len(X) and KeyboardInterrupt
    with pytest.raises(KeyboardInterrupt):
        (model := small("paper", estimator=Touchy())).fit(X, Y)
    assert outcome(model) == expected


@both_searches
@pytest.mark.parametrize("error", [KeyboardInterrupt, ArithmeticError])
def test_a_fit_that_ends_on_the_raw_columns_raises_and_leaves_no_model(search, error):
    Touchy.when = lambda _: error
    with pytest.raises(error):
        (model := small(search, estimator=Touchy())).fit(X, Y)
    with pytest.raises(NotFittedError):
        model.predict(X)


def test_a_learner_that_fails_later_costs_one_generation():
    Touchy.when = lambda features: features.shape[1] > 4 and ArithmeticError("too wide")
    with pytest.warns(FitFailedWarning, match="too wide"):
        model = small("paper", estimator=Touchy()).fit(X, Y)
    assert np.isnan(model.logbook_.select("score")).tolist() == [True, False, False]


def test_patience_counts_generations_without_a_gain():
    best = small("paper", generations=50, patience=3).fit(X, Y).logbook_.select("best_score")
    assert best.index(max(best)) == len(best) - 4


def test_the_guided_search_stops_by_itself():
    noise = np.random.default_rng(0).normal(scale=0.1, size=len(X))
    # The first model is a law that leaves only noise, so one more generation is tried.
    assert small(generations=100).fit(X, X["a"] + noise).logbook_[-1]["gen"] == 1
    # This one is right too, and leaves between 0.5% and 5% of the loss: a patience of 3.
    assert small(generations=100).fit(X, X @ [1, -1, 1, 0] + noise).logbook_[-1]["gen"] == 3


def test_the_guided_search_stops_at_once_when_it_is_exact():
    assert small(generations=100).fit(X, X["a"] + 1).logbook_[-1]["gen"] == 1


@both_searches
def test_max_time_stops_after_the_current_generation(search):
    model = small(search, generations=100, max_time=0).fit(X, Y)
    assert model.logbook_.select("gen") == [0]
    assert model.score(X, Y) > 0.8


def test_only_verbose_shows_progress_and_only_on_stderr(capsys):
    small("paper").fit(X, Y)
    assert capsys.readouterr() == ("", "")
    small("paper", verbose=1).fit(X, Y)
    out, err = capsys.readouterr()
    assert out == ""
    assert "2/2" in err


@pytest.mark.parametrize(
    "options",
    [
        {"survival": "crowding"},
        {"survival": "tournament", "fitness": "r2"},
        {"survival": "random", "fitness": tools.correlation},
    ],
    ids=lambda options: options["survival"],
)
def test_the_guided_search_takes_any_survival_and_fitness(options):
    model = small(operators=["*", "/"], **options).fit(X, Y)
    assert model.best_score_ > model.baseline_score_ + 0.02
