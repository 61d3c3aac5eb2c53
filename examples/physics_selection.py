"""Choose the inputs of a signal-against-background classifier from weighted events.

A filter thins the columns, a wrapper searches the rest, interactions and global loss say what may
go, and the whole procedure is scored honestly. The plots go to physics_selection.png.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from few_deap.feature_selection import (
    SubsetScorer,
    SubsetSelector,
    evaluate_selection,
    global_loss,
    interaction_strength,
    relieff,
    subset_importance,
)
from few_deap.report import (
    plot_interactions,
    plot_subset_importance,
    plot_subset_sizes,
)


def generate_events(n_events, seed):
    """Return columns, labels (1 is signal) and weights.

    Pile-up is the same in both classes, but it smears the isolation, so the two are partners.
    The jet's energy nearly repeats its momentum. The angles say nothing.
    """
    rng = np.random.default_rng(seed)
    signal = rng.integers(2, size=n_events)
    pileup = rng.poisson(30, n_events)
    jet_pt = rng.gamma(6 + 2.5 * signal, 10)
    events = pd.DataFrame(
        {
            "isolation": 0.5 * pileup + rng.normal(3 - 1.8 * signal, 1),
            "pileup": pileup,
            "jet_pt": jet_pt,
            "jet_energy": jet_pt * rng.normal(1.3, 0.08, n_events),
            "missing_et": rng.gamma(4 + 1.5 * signal, 12),
            **{f"angle_{i}": rng.normal(size=n_events) for i in range(5)},
        }
    )
    return events, signal, rng.lognormal(0, 0.4, n_events) * np.where(signal, 0.5, 1.5)


X, y, weights = generate_events(1000, seed=0)
learner = LogisticRegression(solver="newton-cholesky")

# 1. Filter. ReliefF sees partners, where a test of one column at a time would drop the pile-up.
thin = SelectKBest(relieff, k=6).set_output(transform="pandas")
candidates = thin.fit_transform(X, y)
print("After the filter:", *candidates.columns)

# 2. Wrapper: the smallest subset within 0.003 of the best AUC.
wrapper = SubsetSelector(learner, search="backward", tol=0.003, cv=2)
wrapper.fit(candidates, y, sample_weight=weights)
print("After the wrapper:", *wrapper.get_feature_names_out())

# 3. Importance and interactions. The scorer's cache serves these and the next step.
score = SubsetScorer(learner, candidates, y, sample_weight=weights, cv=2)
importance = subset_importance(score, score.features, n_subsets=40, random_state=0)
interactions = interaction_strength(score, score.features)
print("Strongest partners:", *interactions.stack().idxmax())
print("Strongest stand-ins:", *interactions.stack().idxmin())

# 4. Global loss: the lower it stays without a column, the less that column is missed.
print(f"\nGlobal loss with every column: {global_loss(score, score.features, []):.3f}")
for name in score.features:
    print(f"  without {name:<11} {global_loss(score, score.features, [name]):.3f}")

# 5. The honest score: filter and wrapper are redone in each fold, and a second sample checks it.
X_test, y_test, weights_test = generate_events(5000, seed=1)
result = evaluate_selection(
    make_pipeline(thin, wrapper),
    learner,
    X,
    y,
    cv=2,
    sample_weight=weights,
    X_test=X_test,
    y_test=y_test,
    sample_weight_test=weights_test,
)
print(f"\n{result}")

figure, axes = plt.subplots(1, 3, figsize=(13, 3.8), layout="constrained")
plot_subset_importance(importance, ax=axes[0])
plot_interactions(interactions, ax=axes[1])
plot_subset_sizes(wrapper, ax=axes[2])
figure.savefig("physics_selection.png", dpi=80)
