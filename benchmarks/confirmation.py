"""Measure how often the 95% intervals of `confirm` hold the truth, where rows say little.

python benchmarks/confirmation.py
"""

import argparse

import numpy as np
import pandas as pd
from scipy import stats

from few_deap import FEWRegressor
from few_deap.losses import Quantile

FORMULAS, TRUTH = ["a * b", "log(c)", "a > 1"], np.array([0.25, -0.4, 0.0])


def draw(n_rows, rng):
    """Give a table, and its true score."""
    a, b, c = rng.normal(size=n_rows), rng.uniform(-2, 2, n_rows), rng.lognormal(size=n_rows)
    return pd.DataFrame({"a": a, "b": b, "c": c}), np.c_[a * b, np.log(c), a > 1] @ TRUTH


def few_groups(rng):
    """Make 8 groups of 30 rows, which differ in a column and in their noise's level."""
    X, score = draw(240, rng)
    groups = np.argsort(np.argsort(np.log(X["c"].to_numpy()) + rng.normal(size=240))) // 30
    return X, score + rng.normal(size=240) + rng.normal(size=8)[groups] / 2, None, groups


def overdispersed(rng):
    """Make 300 negative binomial counts, whose variance is about six times their mean."""
    X, score = draw(300, rng)
    return X, rng.poisson(5 * np.exp(score) * rng.gamma(1, 1, 300))


def far_quantile(rng):
    """Make 300 rows whose 0.9 quantile is the score."""
    X, score = draw(300, rng)
    return X, score + rng.normal(size=300) - stats.norm.ppf(0.9)


CASES = {few_groups: None, overdispersed: "poisson", far_quantile: Quantile(0.9)}


def main():
    """Print each term's coverage."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=1000, help="for each case (%(default)s)")
    n_tables = parser.parse_args().tables
    for case, loss in CASES.items():
        rng = np.random.default_rng(0)
        model = FEWRegressor(loss=loss, include=FORMULAS, max_terms=3, generations=0)
        model.set_params(random_state=0).fit(*case(rng))
        tables = pd.concat([model.confirm(*case(rng)) for _ in range(n_tables)])
        truth = tables["formula"].map(dict(zip(FORMULAS, TRUTH, strict=True)))
        inside = (tables["low"] <= truth) & (truth <= tables["high"])
        print(case.__name__, inside.groupby(tables["formula"].to_numpy()).mean().round(3).to_dict())


if __name__ == "__main__":
    main()
