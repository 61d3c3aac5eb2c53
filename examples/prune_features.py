"""Rank the features of a fitted FEW model, show how they interact, and prune them by global loss.

The plots go to prune_features.png.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline

from few_deap import FEWRegressor
from few_deap.feature_selection import (
    GlobalLossSelector,
    SubsetScorer,
    interaction_strength,
    subset_importance,
)
from few_deap.report import plot_interactions, plot_subset_importance

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.uniform(-2, 2, size=(900, 4)), columns=["a", "b", "c", "d"])
y = X["a"] * X["b"] + X["c"] ** 2 + rng.normal(0, 0.3, size=900)
# The features were fitted to the first rows, which would flatter them. Others judge them.
search, prune, test = slice(0, 300), slice(300, 600), slice(600, 900)

few = FEWRegressor(
    LinearRegression(),
    search="paper",
    population_size=10,
    generations=20,
    max_depth=2,
    operators=["add", "sub", "mul"],
    random_state=3,
)
few.set_output(transform="pandas").fit(X[search], y[search])
features = few.transform(X[prune])

score = SubsetScorer(LinearRegression(), features, y[prune], cv=2)
importance = subset_importance(score, score.features, n_subsets=64, random_state=0)
ranking = importance.sort_values("mean_gain", ascending=False)
print(ranking[["mean_gain", "std_error"]].round(3))
interactions = interaction_strength(score, ranking.index[:5])  # exact, among the best five
print("\nStrongest stand-ins:", " and ".join(interactions.stack().idxmin()))

# Global loss likes stand-ins, since they keep every subset strong. So say how many may stay.
selector = GlobalLossSelector(LinearRegression(), n_features_to_select=3, n_subsets=32, cv=2)
pruned = make_pipeline(selector, LinearRegression()).fit(features, y[prune])
whole = LinearRegression().fit(features, y[prune])
unseen = few.transform(X[test])
print("Kept:", "; ".join(selector.get_feature_names_out()))
print(f"Test R² of all {features.shape[1]} features: {whole.score(unseen, y[test]):.3f}")
print(f"Test R² of the {selector.support_.sum()} kept: {pruned.score(unseen, y[test]):.3f}")

figure, axes = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
plot_subset_importance(importance, ax=axes[0])
plot_interactions(interactions, ax=axes[1])
figure.savefig("prune_features.png", dpi=80)
