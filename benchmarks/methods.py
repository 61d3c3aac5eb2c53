"""The methods that the runner knows. A method takes a split and returns a record."""

import json
import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any

import baselines
import numpy as np
import suites
from environments import PEERS, run_peer
from problems import Split
from sklearn import ensemble, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from timing import stopwatch

from few_deap import FEWClassifier, FEWRegressor
from few_deap.seeding import seeded

HERE = Path(__file__).resolve().parent
Method = Callable[[Split], dict[str, Any]]

#: Each learner's classifier and regressor. These are also the values of the option `estimator`.
LEARNERS = {
    "nb": (naive_bayes.GaussianNB, None),
    "lr": (linear_model.LogisticRegression, None),
    "sag": (partial(linear_model.LogisticRegression, solver="sag"), None),
    "lasso": (None, linear_model.LassoCV),
    "knn": (neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor),
    "svc": (svm.SVC, svm.SVR),
    "tree": (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor),
    "tree4": (
        partial(tree.DecisionTreeClassifier, max_depth=4),
        partial(tree.DecisionTreeRegressor, max_depth=4),
    ),
    "rf": (ensemble.RandomForestClassifier, ensemble.RandomForestRegressor),
    "hgb": (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor),
}
PRESETS = {"default": {}, "auto": {"estimator": "auto"}, "paper": {"search": "paper"}}
BASELINES = {"linear": baselines.linear, "boosting": baselines.boosting}
NAMES = (*PRESETS, *LEARNERS, "svc_tuned", "m4gp", *BASELINES, *PEERS)
#: On the applied tables, the front is scored at each of these limits on its terms.
CAPS = (1, 2, 3, 4, 6, 8, 12, 16, 24, 32)
_STANDARDISED = ("lr", "sag", "lasso", "knn", "svc")


def method(text: str, peers: Path | None = None, timeout: float | None = None) -> Method:
    """Read `name` or `name:option=value,option=value`. A value is JSON, or else text."""
    name, _, tail = text.partition(":")
    pairs = [item.partition("=") for item in tail.split(",") if item]
    if name not in NAMES or not all(sign for _, sign, _ in pairs):
        raise SystemExit(f"{text!r} is not NAME or NAME:option=value,... Names: {' '.join(NAMES)}")
    options = {key: _value(value) for key, _, value in pairs}
    if name in PEERS:
        python = (peers or Path()) / name / "bin" / "python"
        if not python.exists():
            raise SystemExit(f"{name} needs --peers DIR, where DIR/{name} is its environment.")
        return partial(run_peer, python.absolute(), name, options, timeout)
    if name in BASELINES:
        return partial(BASELINES[name], **options)
    return fitting(partial(make_model, name, **options))


def fitting(make: Callable[[Split], Any]) -> Method:
    """Make a method that times the fit of `make(split)`, and scores it on the test rows."""

    def measure(split: Split) -> dict[str, Any]:
        model = seeded(make(split), split.seed)
        _warm_up(split.classification)
        with stopwatch() as times:
            model.fit(split.X_train, split.y_train)
        record = {"score": suites.score(split, suites.predict(model, split)), **times}
        if split.task and isinstance(model, FEWClassifier | FEWRegressor):
            record |= _sizes(model, split)
        return record | describe(getattr(model, "best_estimator_", model))

    return measure


@cache
def _warm_up(classification: bool) -> None:
    """Pay the costs of a process's first fit off the clock, as the peer `release` does."""
    kind = FEWClassifier if classification else FEWRegressor
    kind(generations=1).fit(np.random.RandomState(0).rand(40, 3), np.arange(40) % 2)


def _sizes(model: Any, split: Split) -> dict[str, Any]:
    """Give a linear model's size, and on an applied table the test scores along its front."""
    if model.estimator is not None:
        return {}
    if split.task == "blackbox":
        return {"size": suites.count_nodes(model)}
    smaller = {cap: model.at(terms=cap) for cap in CAPS if cap >= model.front_["terms"].min()}
    front = {cap: suites.score(split, suites.predict(one, split)) for cap, one in smaller.items()}
    return {"size": len(model.features_), "front": front}


def make_model(name: str, split: Split, **options: Any) -> Any:
    """Build a named method's estimator."""
    if name in PRESETS:
        counts = {"loss": "poisson", "exposure": split.exposure} if split.task == "count" else {}
        options = PRESETS[name] | counts | options
        if options.get("estimator") in LEARNERS:
            options["estimator"] = learner(options["estimator"], split.classification)
        return (FEWClassifier if split.classification else FEWRegressor)(**options)
    if name == "m4gp":
        if str(examples := HERE.parent / "examples") not in sys.path:
            sys.path.append(str(examples))
        from m4gp import M4GPClassifier

        return M4GPClassifier(**options)
    if name == "svc_tuned":
        grid = {"C": [0.1, 1, 10, 100], "gamma": np.array([0.1, 1, 10]) / split.X_train.shape[1]}
        search = GridSearchCV(learner("svc", split.classification), grid, cv=3)
        return make_pipeline(StandardScaler(), search.set_params(**options))
    model = learner(name, split.classification).set_params(**options)
    return make_pipeline(StandardScaler(), model) if name in _STANDARDISED else model


def learner(name: str, classification: bool) -> Any:
    """Build a scikit-learn learner at its defaults."""
    make = LEARNERS[name][not classification]
    if make is None:
        raise ValueError(f"{name} does no {'classification' if classification else 'regression'}.")
    return make()


def _value(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        return text


def describe(model: Any) -> dict[str, Any]:
    """Record the learner and the features of one of our estimators."""
    if not isinstance(model, FEWClassifier | FEWRegressor):
        return {}
    engineered = model.features_[model.features_["engineered"]]
    return {
        "learner": type(model.estimator_[-1]).__name__,
        "generations": len(model.logbook_) - 1,
        "n_features": len(model.features_),
        "n_engineered": len(engineered),
        "sizes": engineered["size"].tolist(),
        "formulas": engineered["formula"].tolist(),
        "inputs": [list(columns) for columns in engineered["inputs"]],
    }
