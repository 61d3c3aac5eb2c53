"""Fit one peer, in its own environment. The runner calls this, and it must run on Python 3.7.

    python peer.py NAME OPTIONS_AS_JSON

It reads job.json, train.csv and test.csv, and writes answer.json, in the working directory. Each
peer's function returns its `fit(X, y)`, which returns its `predict(X)`. Only `fit` is timed.
"""

import json
import os
import sys
import time
from types import SimpleNamespace

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def release(job, **options):
    """Set up the few-deap that this environment holds."""
    from few_deap import FEWClassifier, FEWRegressor

    kind = FEWClassifier if job.classification else FEWRegressor
    # The costs of a process's first fit go untimed, here and in the runner.
    kind(generations=1).fit(np.random.RandomState(0).rand(40, 3), np.arange(40) % 2)

    if job.task == "count":
        options = {"loss": "poisson", "exposure": job.exposure, **options}

    def fit(X, y):
        model = kind(random_state=job.seed, **options).fit(X, y)
        job.size = len(model.features_)
        return model.predict_proba if job.task == "class" else model.predict

    return fit


def ebm(job, **options):
    """Set up an explainable boosting machine. Its size is its lookup tables."""
    from interpret.glassbox import ExplainableBoostingClassifier, ExplainableBoostingRegressor

    kind = ExplainableBoostingClassifier if job.classification else ExplainableBoostingRegressor
    counts = {"objective": "poisson_deviance"} if job.task == "count" else {}
    model = kind(**{"outer_bags": 4, "n_jobs": 1, "random_state": job.seed, **counts, **options})

    def fit(X, y):
        job.size = len(model.fit(X, y, sample_weight=job.weights).term_names_)
        return model.predict_proba if job.task == "class" else model.predict

    return fit


def operon(job, **options):
    """Set up Operon."""
    from pyoperon.sklearn import SymbolicRegressor

    settings = {"max_evaluations": 500_000, "optimizer_iterations": 5, **options}
    model = SymbolicRegressor(n_threads=1, random_state=job.seed, **settings)

    def fit(X, y):
        model.fit(X, y.astype(float))
        return model.predict

    return fit


def few_original(job, estimator="sag", **options):
    """Set up FEW 0.0.51."""
    from few import FEW

    # The second is what `LogisticRegression()` means in today's scikit-learn.
    learners = {"sag": {"solver": "sag"}, "lr": {"solver": "lbfgs", "multi_class": "auto"}}
    settings = {"population_size": 50, "generations": 100, "max_depth": 3, "otype": "f", **options}
    ml = LogisticRegression(**learners[estimator])
    model = FEW(
        ml=ml, classification=True, random_state=job.seed, disable_update_check=True, **settings
    )

    def fit(X, y):
        model.fit(X, y)
        return model.predict

    return fit


def gplearn(job, **options):
    """Set up SymbolicTransformer. Its features and the raw columns feed a logistic regression."""
    from gplearn.genetic import SymbolicTransformer

    def fit(X, y):
        transformer = SymbolicTransformer(random_state=job.seed, **options).fit(X, y)

        def widened(rows):
            return np.hstack([rows, np.nan_to_num(transformer.transform(rows)).clip(-1e100, 1e100)])

        model = make_pipeline(StandardScaler(), LogisticRegression()).fit(widened(X), y)
        return lambda rows: model.predict(widened(rows))

    return fit


def openfe(job, n_features=10):
    """Set up OpenFE. Its top features and the raw columns feed LightGBM."""
    from lightgbm import LGBMClassifier
    from openfe import OpenFE, transform

    def frame(rows):
        return pd.DataFrame(rows).add_prefix("x")

    def fit(X, y):
        label = pd.DataFrame({"target": y})
        found = OpenFE().fit(frame(X), label, task="classification", n_jobs=1, seed=job.seed)

        # OpenFE transforms both sides in one call, so LightGBM's fit goes untimed.
        def predict(rows):
            train, test = transform(frame(X), frame(rows), found[:n_features], n_jobs=1)
            return LGBMClassifier(n_jobs=1, random_state=job.seed).fit(train, y).predict(test)

        return predict

    return fit


def read(name, job):
    """Read the rows of a file, with the types that the runner's table has."""
    types = {"parse_dates": job.dates, "dtype": dict.fromkeys(job.texts, str)}
    exact = {"keep_default_na": False, "na_values": [""], "float_precision": "round_trip"}
    return pd.read_csv(name, **types, **exact)


def cpu_time():
    """Give the CPU seconds of this process and its children."""
    return time.process_time() + sum(os.times()[2:4])


def main():
    """Time the fit, and predict the test rows."""
    name, options = sys.argv[1:]
    with open("job.json") as file:
        job = SimpleNamespace(size=None, **json.load(file))
    peers = {one.__name__: one for one in (release, ebm, operon, few_original, gplearn, openfe)}
    fit = peers[name](job, **json.loads(options))
    train, test = read("train.csv", job), read("test.csv", job)
    if name not in ("release", "ebm"):
        train, test = train.to_numpy(dtype=float), test.to_numpy(dtype=float)
    cpu, wall = cpu_time(), time.perf_counter()
    predict = fit(train, np.array(job.y))
    record = {"seconds": cpu_time() - cpu, "wall_seconds": time.perf_counter() - wall}
    record.update(size=job.size, predictions=np.squeeze(predict(test)).tolist())
    with open("answer.json", "w") as file:
        json.dump(record, file)


if __name__ == "__main__":
    main()
