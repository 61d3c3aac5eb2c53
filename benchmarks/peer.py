"""Fit one peer, in its own environment. The runner calls this, and it must run on Python 3.7.

    python peer.py NAME SEED OPTIONS_AS_JSON

It reads split.npz and writes answer.json, in the working directory. Imports are not timed.
"""

import json
import os
import sys
import time

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler


def few_original(seed, estimator="sag", **options):
    """Set up FEW 0.0.51."""
    from few import FEW

    # The second is what `LogisticRegression()` means in today's scikit-learn.
    learners = {"sag": {"solver": "sag"}, "lr": {"solver": "lbfgs", "multi_class": "auto"}}
    settings = {"population_size": 50, "generations": 100, "max_depth": 3, "otype": "f", **options}
    ml = LogisticRegression(**learners[estimator])
    model = FEW(
        ml=ml, classification=True, random_state=seed, disable_update_check=True, **settings
    )

    def fit(X, y):
        model.fit(X, y)
        return model.predict

    return fit


def gplearn(seed, **options):
    """Set up SymbolicTransformer. Its features and the raw columns feed a logistic regression."""
    from gplearn.genetic import SymbolicTransformer

    def fit(X, y):
        transformer = SymbolicTransformer(random_state=seed, **options).fit(X, y)

        def widened(rows):
            return np.hstack([rows, np.nan_to_num(transformer.transform(rows)).clip(-1e100, 1e100)])

        model = make_pipeline(StandardScaler(), LogisticRegression()).fit(widened(X), y)
        return lambda rows: model.predict(widened(rows))

    return fit


def openfe(seed, n_features=10):
    """Set up OpenFE. Its top features and the raw columns feed LightGBM."""
    import pandas as pd
    from lightgbm import LGBMClassifier
    from openfe import OpenFE, transform

    def frame(rows):
        return pd.DataFrame(rows).add_prefix("x")

    def fit(X, y):
        label = pd.DataFrame({"target": y})
        found = OpenFE().fit(frame(X), label, task="classification", n_jobs=1, seed=seed)

        # OpenFE transforms both sides in one call, so LightGBM's fit goes untimed.
        def predict(rows):
            train, test = transform(frame(X), frame(rows), found[:n_features], n_jobs=1)
            return LGBMClassifier(n_jobs=1, random_state=seed).fit(train, y).predict(test)

        return predict

    return fit


def main():
    """Time the fit, and predict the test rows."""
    name, seed, options = sys.argv[1:]
    peers = {"few_original": few_original, "gplearn": gplearn, "openfe": openfe}
    fit = peers[name](int(seed), **json.loads(options))
    split = dict(np.load("split.npz"))
    cpu, wall = sum(os.times()[:4]), time.perf_counter()
    predict = fit(split["X_train"], split["y_train"])
    record = {"seconds": sum(os.times()[:4]) - cpu, "wall_seconds": time.perf_counter() - wall}
    record["predictions"] = np.ravel(predict(split["X_test"])).tolist()
    with open("answer.json", "w") as file:
        json.dump(record, file)


if __name__ == "__main__":
    main()
