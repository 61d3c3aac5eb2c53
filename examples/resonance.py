"""Search for a resonance: from simulated events to a vetoed model, selected from its front.

The signal decays to two of the four muons. Some events have negative weights. The simulation gets
the isolation wrong, and it would be a strong feature, so the comparison with data must veto it.
"""

import numpy as np
import pandas as pd
from sklearn.metrics import roc_auc_score

from few_deap import FEWClassifier
from few_deap.feature_selection import ShiftSelector

rng = np.random.default_rng(0)
MUONS = {f"mu{i}": (f"pt{i}", f"eta{i}", f"phi{i}") for i in "1234"}


def background(n_events, isolation):
    """Draw four unrelated muons, and two other columns."""
    events = {"isolation": rng.normal(isolation, 1, n_events), "jets": rng.poisson(2, n_events)}
    for pt, eta, phi in MUONS.values():
        events[pt] = 20 + rng.exponential(25, n_events)
        events[eta] = rng.uniform(-2.4, 2.4, n_events)
        events[phi] = rng.uniform(-np.pi, np.pi, n_events)
    return pd.DataFrame(events)


def true_mass(e):
    """Give the mass of the second and the fourth muon, which the search is not told."""
    return np.sqrt(2 * e.pt2 * e.pt4 * (np.cosh(e.eta2 - e.eta4) - np.cos(e.phi2 - e.phi4)))


def sample(n_each, isolation):
    """Give signal with a mass of 91 +- 2.5, then background, and their labels."""
    pool = background(60 * n_each, 0)
    signal = pool[rng.random(len(pool)) < np.exp(-0.5 * ((true_mass(pool) - 91) / 2.5) ** 2)]
    events = pd.concat([signal[:n_each], background(n_each, isolation)], ignore_index=True)
    return events, np.repeat([1, 0], n_each)


X, y = sample(2000, isolation=1)
weights = np.where(rng.random(len(X)) < 0.1, -1.0, 1.0)
control_data = background(5000, isolation=0)

# 1. Veto what the simulated background gets wrong, judged on data from a region with no signal.
veto = ShiftSelector(control_data).set_output(transform="pandas")
veto.fit(X[y == 0], sample_weight=weights[y == 0])
print(veto.ranking_.head(3).round(3).to_string())
kept = set(veto.get_feature_names_out())
print("Vetoed:", *sorted(set(X.columns) - kept))

# 2. Search. A particle is declared only if all its columns have passed.
vectors = {name: columns for name, columns in MUONS.items() if kept.issuperset(columns)}
model = FEWClassifier(vectors=vectors, scoring="roc_auc", random_state=0)
model.fit(veto.transform(X), y, sample_weight=weights)

# 3. Select the smallest model within 0.003 of the best validation AUC.
front = model.front_
selected = model.at(terms=front["terms"][front["score"] > front["score"].max() - 0.003].min())
print("Selected:", selected.equation())

# 4. Test it on events as nature makes them.
X_test, y_test = sample(2000, isolation=0)
scores = selected.decision_function(veto.transform(X_test))
print(f"Test AUC: {roc_auc_score(y_test, scores):.3f}")
print(f"A window on the true mass: {roc_auc_score(y_test, -abs(true_mass(X_test) - 91)):.3f}")
