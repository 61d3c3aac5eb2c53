"""Give each new row a 90% interval: by two quantile models, and by MAPIE's conformal prediction."""

import numpy as np
from mapie.regression import SplitConformalRegressor

from few_deap import FEWRegressor
from few_deap.losses import Quantile

rng = np.random.default_rng(0)
X = rng.uniform(1, 5, (6000, 3))
length, width, age = X.T
y = length * width + age**2 / 10 * rng.normal(size=len(X))
train, calibration, test = slice(0, 2000), slice(2000, 3000), slice(3000, None)


def few(loss=None):
    """Make a quick search."""
    return FEWRegressor(loss=loss, generations=2, random_state=0)


def show(name, low, high):
    """Say how often an interval holds a test row, and how wide it is."""
    inside = (low <= y[test]) & (y[test] <= high)
    print(f"{name} coverage: {inside.mean():.3f}, mean width: {np.mean(high - low):.2f}")


# Quantiles follow noise that grows with age, but their coverage is not guaranteed.
lower, upper = (few(Quantile(level)).fit(X[train], y[train]) for level in (0.05, 0.95))
show("Quantile", lower.predict(X[test]), upper.predict(X[test]))

# A conformal interval has one width. Rows that the fit never saw guarantee its mean coverage.
conformal = SplitConformalRegressor(few(), confidence_level=0.9, prefit=False)
conformal.fit(X[train], y[train])
_, intervals = conformal.conformalize(X[calibration], y[calibration]).predict_interval(X[test])
show("Conformal", *intervals[:, :, 0].T)
