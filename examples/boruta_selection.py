"""Score Boruta, a selector from another package, honestly. It needs `pip install Boruta`.

Boruta keeps every column that beats shuffled copies of the columns. So it keeps redundant ones,
where a wrapper looks for the fewest that will do.
"""

import numpy as np
import pandas as pd
from boruta import BorutaPy
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression

from few_deap.feature_selection import SubsetSelector, evaluate_selection

rng = np.random.default_rng(0)
X = pd.DataFrame(rng.normal(size=(400, 6)), columns=["a", "b", "n1", "n2", "n3", "n4"])
X["like_a"] = X["a"] + 0.1 * rng.normal(size=400)
y = X["a"] + X["b"] + 0.5 * rng.normal(size=400) > 0

# Few trees and rounds keep this example quick. Use the package's defaults in earnest.
forest = RandomForestClassifier(max_depth=4)
selectors = {
    "Boruta": BorutaPy(forest, n_estimators=10, max_iter=12),
    "Forward search": SubsetSelector(LogisticRegression(), tol=0.005, patience=1, cv=2),
}
for name, selector in selectors.items():
    print(
        name, evaluate_selection(selector, LogisticRegression(), X, y, cv=2), sep="\n", end="\n\n"
    )
