"""Check each loss: on planted formulas, and on noise.

python benchmarks/losses.py planted|noise|gains [--tables 20] [--only NAME ...]
"""

import argparse

import numpy as np
import pandas as pd

from few_deap import FEWRegressor, FEWSurvival, make_toolbox
from few_deap.guided import Rival
from few_deap.guided.front.linear_model import LinearModel
from few_deap.guided.space.space import Space
from few_deap.losses import Quantile, Tweedie
from few_deap.losses.cox import Cox

N_ROWS = 300


def with_outliers(score, rng):
    """Add noise, and a wild value to one row in twenty."""
    return score + 0.3 * rng.normal(size=len(score)) + 50 * (rng.random(len(score)) < 0.05)


def censored(score, rng):
    """Draw times with ties, of which about a third are censored."""
    time, end = rng.exponential(np.exp(-score)), rng.exponential(2, len(score))
    return np.rec.fromarrays([time < end, np.minimum(time, end).round(2)], names="event,time")


#: For each kind of target: its loss, and how to draw it around a score.
KINDS = {
    "squared error": ("squared_error", lambda s, rng: rng.normal(s, 0.3)),
    "absolute error": ("absolute_error", with_outliers),
    "Huber": ("huber", with_outliers),
    "quantile 0.9": (Quantile(0.9), lambda s, rng: rng.normal(s, 0.3)),
    "Poisson": ("poisson", lambda s, rng: rng.poisson(3 * np.exp(s))),
    "rare counts": ("poisson", lambda s, rng: rng.poisson(0.15 * np.exp(s))),
    "overdispersed counts": ("poisson", lambda s, rng: rng.poisson(rng.gamma(1, 10 * np.exp(s)))),
    "gamma": ("gamma", lambda s, rng: rng.gamma(3, np.exp(s))),
    "Tweedie 1.5": (
        Tweedie(1.5),
        lambda s, rng: rng.gamma(rng.poisson(2 * np.exp(s / 2)), np.exp(s / 2)),
    ),
    "Cox": (Cox(), censored),
}


def table(kind, seed, *, shuffled):
    """Draw five columns, and a target whose score is a * b."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.uniform(-1.5, 1.5, (N_ROWS, 5)), columns=list("abcde"))
    y = KINDS[kind][1]((X.a * X.b).to_numpy(), rng)
    return X, rng.permutation(y) if shuffled else y


def engineered(kind, seed, *, shuffled):
    """List the engineered features of a short search."""
    model = FEWSurvival() if kind == "Cox" else FEWRegressor(loss=KINDS[kind][0])
    model.set_params(generations=4, random_state=seed).fit(*table(kind, seed, shuffled=shuffled))
    return model.features_.query("engineered")["formula"].tolist()


def useless_gains(kind, seed):
    """Give the fall in deviance from each column of a shuffled table: in the fit, and held out."""
    X, y = table(kind, seed, shuffled=True)
    space = Space.of(make_toolbox(X, y, loss=KINDS[kind][0], random_state=seed).task)
    empty, likelihood = LinearModel.of(space, ()), space.likelihood
    tested = Rival.of("empty", empty, empty).gains(space.columns)
    held = [LinearModel.of(space, [column]).held_out_loss for column in space.columns]
    return tested, likelihood.deviance(empty.held_out_loss) - likelihood.deviance(np.array(held))


def main():
    """Run one check."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("check", choices=["planted", "noise", "gains"])
    parser.add_argument("--tables", type=int, default=20)
    parser.add_argument("--only", nargs="+", choices=KINDS, default=list(KINDS))
    options = parser.parse_args()
    seeds, shuffled = range(options.tables), options.check == "noise"
    for kind in options.only:
        if options.check == "gains":
            tested, held = np.mean([useless_gains(kind, seed) for seed in seeds], axis=(0, 2))
            print(f"{kind}: {tested:.2f} by the score test, {held:.2f} held out", flush=True)
            continue
        found = [engineered(kind, seed, shuffled=shuffled) for seed in seeds]
        others = [rest for one in found if (rest := [x for x in one if shuffled or x != "a * b"])]
        planted = "" if shuffled else f"a * b in {sum('a * b' in one for one in found)}, "
        print(f"{kind}: {planted}a false feature in {len(others)} of {len(found)}", flush=True)


if __name__ == "__main__":
    main()
