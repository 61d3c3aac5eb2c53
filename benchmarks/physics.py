"""Measure the search for a resonance, and what ShiftSelector finds and falsely drops.

python benchmarks/physics.py resonance
python benchmarks/physics.py shifts
"""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import results
from command import Commands
from sklearn.metrics import roc_auc_score

from few_deap import FEWClassifier, compare
from few_deap.feature_selection import ShiftSelector

VECTORS = {f"mu{i}": (f"pt{i}", f"eta{i}", f"phi{i}") for i in "1234"}
#: Each changes the first two of ten standard normal columns.
CHANGES = {"nothing": "a = a", "shift": "a = a + 0.2", "correlation": "a = 0.96 * a + 0.28 * b"}


def _events(n_events: int, pair: Sequence[int], rng) -> tuple[pd.DataFrame, np.ndarray, np.ndarray]:
    """Give events, labels and the pair's mass. In half of them that is 91 +- 2.5."""
    shape = (30 * n_events, 4)
    pt, eta = 20 + rng.exponential(25, shape), rng.uniform(-2.4, 2.4, shape)
    phi = rng.uniform(-np.pi, np.pi, shape)
    opening = np.cosh(np.subtract(*eta.T[pair])) - np.cos(np.subtract(*phi.T[pair]))
    mass, half = np.sqrt(2 * pt.T[pair].prod(axis=0) * opening), n_events // 2
    peak = np.flatnonzero(rng.random(len(mass)) < np.exp(-0.5 * ((mass - 91) / 2.5) ** 2))
    rows = np.r_[peak[peak >= half][:half], np.arange(half)]
    names = [name for vector in VECTORS.values() for name in vector]
    table = pd.DataFrame(np.stack([pt, eta, phi], axis=2)[rows].reshape(-1, 12), columns=names)
    return table, np.repeat([1, 0], half), mass[rows]


def _search(model, n_events: int, seed: int) -> dict:
    rng = np.random.default_rng(seed)
    pair = rng.choice(4, 2, replace=False)
    model.fit(*_events(n_events, pair, rng)[:2])
    X, y, mass = _events(n_events, pair, rng)
    score, window = (roc_auc_score(y, x) for x in (model.decision_function(X), -abs(mass - 91)))
    return {"score": score, "window": window, "gap": window - score, "model": model}


def resonance(args) -> None:
    """Search for a peak in a random pair of four particles."""
    variants = {"vectors": FEWClassifier(vectors=VECTORS)}
    seeds = range(args.first, args.first + args.seeds)
    runs = compare(variants, [args.events], seeds=seeds, max_evaluations=None, measure=_search).runs
    figures = runs[["score", "window", "gap", "terms", "seconds"]]
    results.show(figures.agg(["min", "mean", "max"]), "Test AUC, and that of a window on the mass")


def shifts(args) -> None:
    """Compare two samples of ten columns, one of them with log-normal weights."""
    rows = []
    for change, formula in CHANGES.items():
        for seed in range(args.seeds if change == "nothing" else args.seeds // 10):
            rng = np.random.default_rng(seed)
            samples = rng.normal(size=(2, args.events, 10))
            data, simulation = (pd.DataFrame(x, columns=list("abcdefghij")) for x in samples)
            weights = rng.lognormal(0, 0.5, args.events)
            kept = ShiftSelector(data).fit(simulation.eval(formula), None, weights).support_
            rows.append((change, 1, kept.all(), kept[:2].sum() == 1, not kept[2:].all()))
    names = ["change", "runs", "dropped nothing", "dropped one of the two", "dropped another"]
    results.show(pd.DataFrame(rows, columns=names).groupby("change", sort=False).sum())


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command."""
    commands = Commands(__doc__)
    commands.add(resonance, first=100, seeds=10, events=4000)
    commands.add(shifts, seeds=100, events=5000)
    commands.run(arguments)


if __name__ == "__main__":
    main()
