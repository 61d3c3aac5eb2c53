"""Check that the 95% intervals of `confirm` hold the truth under each loss and kind of noise.

python benchmarks/confirmation_by_loss.py

It fails if a term's coverage is more than three standard errors from 95%.
"""

import argparse

import numpy as np
import pandas as pd
from confirmation import FORMULAS, TRUTH, draw
from scipy import stats
from scipy.special import expit

from few_deap import FEWClassifier, FEWRegressor, FEWSurvival
from few_deap.losses import Quantile


def equal_variances(X, score, rng):
    """Add normal noise. Like the others, give the arguments that follow ``X`` in a fit."""
    return [score + rng.normal(size=len(X))]


def unequal_variances(X, score, rng):
    """Add noise that grows with the first term."""
    return [score + rng.normal(size=len(X)) * (0.3 + abs(X["a"] * X["b"]).to_numpy())]


def groups(X, score, rng):
    """Give each of 100 groups its own slope in the second term."""
    term = np.log(X["c"].to_numpy())
    group = np.argsort(np.argsort(term)) % 100
    return [unequal_variances(X, score, rng)[0] + rng.normal(size=100)[group] * term, None, group]


def classes(X, score, rng):
    """Take the score for the log odds."""
    return [rng.random(len(X)) < expit(score)]


def amounts(X, score, rng):
    """Make positive values, with a variance that no loss of ours assumes."""
    shape = 2 + 6 * (X["c"].to_numpy() > 1)
    return [np.exp(score) * rng.gamma(shape, 1 / shape)]


def counts(X, score, rng):
    """Make overdispersed counts."""
    return [rng.poisson(3 * amounts(X, score, rng)[0])]


def quantile(level):
    """Make a target whose quantile is the score, with unequal variances."""

    def target(X, score, rng):
        noise = rng.normal(size=len(X)) - stats.norm.ppf(level)
        return [score + noise * (0.2 + 0.1 * abs(X["a"] * X["b"]).to_numpy())]

    return target


def lifetimes(X, score, rng):
    """Take the score for the log hazard, and censor at random."""
    time, end = rng.exponential(np.exp(-score)), rng.exponential(3, len(X))
    return [np.rec.fromarrays([time < end, np.minimum(time, end)], names="event,time")]


#: The estimator, the target and the number of rows.
CASES = {
    "equal variances": (FEWRegressor(), equal_variances, 300),
    "unequal variances": (FEWRegressor(), unequal_variances, 300),
    "groups": (FEWRegressor(), groups, 300),
    "classes": (FEWClassifier(), classes, 300),
    "poisson": (FEWRegressor(loss="poisson"), counts, 500),
    "gamma": (FEWRegressor(loss="gamma"), amounts, 500),
    "huber": (FEWRegressor(loss="huber"), quantile(0.5), 500),
    "median": (FEWRegressor(loss="absolute_error"), quantile(0.5), 500),
    "quantile": (FEWRegressor(loss=Quantile(0.8)), quantile(0.8), 500),
    "cox": (FEWSurvival(), lifetimes, 500),
}


def confirmed(case, n_tables):
    """Confirm one model on fresh tables. Add each term's ``truth``, and whether it is ``held``."""
    (model, target, n_rows), rng = CASES[case], np.random.default_rng(0)

    def table():
        X, score = draw(n_rows, rng)
        return X, *target(X, score, rng)

    model.set_params(include=FORMULAS, max_terms=3, generations=0, population_size=4)
    model.set_params(random_state=0).fit(*table())
    rows = pd.concat([model.confirm(*table()) for _ in range(n_tables)], ignore_index=True)
    rows["truth"] = rows["formula"].map(dict(zip(FORMULAS, TRUTH, strict=True)))
    return rows.assign(held=rows["truth"].between(rows["low"], rows["high"]))


def main():
    """Print each term's coverage."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=1000, help="for each case (%(default)s)")
    n_tables, missed = parser.parse_args().tables, []
    for case in CASES:
        held = confirmed(case, n_tables).groupby("formula")["held"].mean()
        print(f"{case:18}", held.round(3).to_dict())
        if (abs(held - 0.95) > 3 * np.sqrt(0.95 * 0.05 / n_tables)).any():
            missed.append(case)
    if missed:
        raise SystemExit(f"Too far from 95%: {', '.join(missed)}.")


if __name__ == "__main__":
    main()
