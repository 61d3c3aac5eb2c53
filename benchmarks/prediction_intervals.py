"""Measure how many new rows the 90% prediction intervals hold.

python benchmarks/prediction_intervals.py --small FOLDER
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from known_truth import columns
from sklearn.ensemble import ExtraTreesRegressor
from suites import applied_tables

from few_deap import FEWRegressor

NEW_ROWS = 3000


def held(model, X, y):
    """Mark the rows whose target lies in their interval."""
    low, high = model.predict_interval(X).to_numpy().T
    return (low <= y) & (y <= high)


def by_thirds(model, X, y, order=None):
    """Give the coverage of all rows, and of each third of the prediction or of another order."""
    inside = held(model, X, y)[np.argsort(model.predict(X) if order is None else order)]
    thirds = [part.mean() for part in np.array_split(inside, 3)]
    return {"all": inside.mean(), **dict(zip(("low", "middle", "high"), thirds, strict=True))}


def proportional(n_rows, rng):
    """Make errors of 20% of a mean that spans a factor of about 20."""
    X = columns(n_rows, rng)
    return X, (X.c * X.d * np.where(X.g == "p", 2, 1) * rng.lognormal(0, 0.2, n_rows)).to_numpy()


def by_column(n_rows, rng):
    """Make noise that grows with a column which has no effect."""
    X = columns(n_rows, rng)
    return X, (X.a * X.b + X.c / 3 * rng.normal(size=n_rows)).to_numpy()


def wide(n_rows, rng):
    """Give the search 200 columns to be lucky with, of which three have an effect."""
    X = rng.normal(size=(n_rows, 200))
    return X, X[:, :3].sum(axis=1) / 2 + rng.normal(size=n_rows)


def trials(n_rows, rng):
    """Make overdispersed successes out of 5 to 60 trials."""
    X = columns(n_rows, rng).assign(n=rng.integers(5, 61, n_rows))
    return X, rng.binomial(X.n, 1 / (1 + np.exp(-X.a - 0.4 * rng.normal(size=n_rows))))


FOREST = ExtraTreesRegressor(30, min_samples_leaf=3)
CASES = {
    "proportional noise": (proportional, {}),
    "noise by a column": (by_column, {}),
    "200 columns": (wide, {}),
    "trials": (trials, {"loss": "binomial", "trials": "n"}),
    "a forest": (proportional, {"estimator": FOREST, "generations": 1}),
    "the published search": (by_column, {"search": "paper", "generations": 10}),
}


def generated(n_seeds):
    """Yield the coverage on each generated table."""
    for case, (draw, options) in CASES.items():
        for seed in range(2 * n_seeds):
            rng, n_rows = np.random.default_rng(seed), (100, 300)[seed % 2]
            model = FEWRegressor(random_state=seed, **options).fit(*draw(n_rows, rng))
            X, y = draw(NEW_ROWS, rng)
            order = X.c if draw is by_column else None
            yield {"case": case, "rows": n_rows, **by_thirds(model, X, y, order)}


def real(folder):
    """Yield whether each test row of the small tables is held, for three splits."""
    for table in applied_tables(folder):
        for seed in range(3 * (table.task in ("amount", "count"))):
            split, loss = table.split(seed), "poisson" if table.task == "count" else None
            model = FEWRegressor(loss=loss, random_state=seed).fit(split.X_train, split.y_train)
            inside = held(model, split.X_test, split.y_test)
            yield pd.DataFrame({"task": table.task, "table": table.name, "held": inside})


def main():
    """Print the tables."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=4, help="tables of each size, for each case")
    parser.add_argument("--small", type=Path, help="the folder of the small real tables")
    arguments = parser.parse_args()
    runs = pd.DataFrame(generated(arguments.seeds))
    print(runs.groupby(["case", "rows"], sort=False).mean().round(3).to_string())
    if arguments.small:
        rows = pd.concat(real(arguments.small))
        for keys in (["task", "table"], "task"):
            print(rows.groupby(keys)["held"].agg(["mean", "size"]).round(3).to_string())


if __name__ == "__main__":
    main()
