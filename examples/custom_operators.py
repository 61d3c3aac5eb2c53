"""Plug in your own primitive, fitness measure and survival operator."""

import numpy as np
import pandas as pd
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression

from few_deap import FEWClassifier, gp, tools

# A primitive works on whole columns. NaN and infinities in its result are made finite for you.
HYPOT = gp.Operator("hypot", np.hypot, inputs=(float, float), output=float)


def rank_correlation(output, y, sample_weight):
    """Judge a feature by the order of its values alone. Return the fitness and per-row errors."""
    return tools.correlation(rankdata(output), y, sample_weight)


def selFittestSmall(individuals, k):
    """Keep the fittest, at a price of 0.01 for each node."""
    return sorted(individuals, key=lambda one: 0.01 * len(one) - one.fitness.values[0])[:k]


rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(800, 4)), columns=["east", "north", "speed", "heading"])
y = np.where(np.hypot(X["east"], X["north"]) < 1.2, "inside", "outside")

model = FEWClassifier(
    LogisticRegression(),
    search="paper",
    operators=["+", "-", "*", HYPOT],
    fitness=rank_correlation,
    survival=selFittestSmall,
    generations=10,
    max_engineered=1,
    random_state=0,
).fit(X[:600], y[:600])

print(model.summary())
print(f"Test accuracy: {model.score(X[600:], y[600:]):.3f}")
