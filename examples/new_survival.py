"""Try out a new survival operator, from the idea to a table and a figure.

The idea: a linear model gains most from features that differ, so let the fittest survive first, and
count a feature's fitness for less the more it correlates with one that has already survived.
Run it again to resume from new_survival.jsonl. The figure goes to new_survival.png.
"""

from functools import partial

import numpy as np
from sklearn.datasets import make_friedman1, make_friedman2, make_friedman3

from few_deap import compare


def selUnlike(individuals, k, task):
    """Pick greedily by fitness, times the share that no earlier pick explains."""
    outputs = np.array([task.output(one) for one in individuals])
    with np.errstate(all="ignore"):  # A constant has no correlation, and counts as a copy.
        likeness = np.nan_to_num(np.corrcoef(outputs) ** 2, nan=1.0)
    merit = np.argsort(np.argsort([one.fitness.values[0] for one in individuals])) + 1.0
    explained, picks = np.zeros(len(individuals)), []
    for _ in range(min(k, len(individuals))):
        worth = merit * (1 - explained)
        worth[picks] = -np.inf
        picks.append(int(worth.argmax()))
        explained = np.maximum(explained, likeness[picks[-1]])
    return [individuals[at] for at in picks]


def unlike(toolbox):
    """Put the operator into an estimator's toolbox."""
    toolbox.register("survive", selUnlike, task=toolbox.task)


def table(make, noise, seed):
    """Draw a fresh table for each seed."""
    return make(300, noise=noise, random_state=seed)


shared = {"search": "paper", "population_size": 20}
variants = {
    "unlike": shared | {"configure": unlike},
    "lexicase": shared,
    "random": shared | {"survival": "random"},
}
problems = {
    "friedman1": partial(table, make_friedman1, 0.5),
    "friedman2": partial(table, make_friedman2, 20),
    "friedman3": partial(table, make_friedman3, 0.05),
}

result = compare(variants, problems, seeds=3, max_evaluations=200, path="new_survival.jsonl")
print(result.summary().round(3).to_string())  # Test R², and a paired test against the first.
print(result.tests().round(3).to_string())
result.plot("evaluations").figure.savefig("new_survival.png", dpi=80)
