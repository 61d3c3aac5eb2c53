"""Rediscover the flow through a thin pipe from noisy measurements, with the help of units."""

import numpy as np
import pandas as pd

from few_deap import FEWRegressor

rng = np.random.default_rng(0)
ranges = {
    "pressure": (200, 2000),
    "radius": (0.001, 0.003),
    "length": (0.5, 2),
    "viscosity": (0.01, 0.1),
    "density": (800, 1200),  # The flow does not depend on it.
}
X = pd.DataFrame({name: rng.uniform(*span, 400) for name, span in ranges.items()})
flow = np.pi * X.pressure * X.radius**4 / (8 * X.viscosity * X.length)
flow += 0.02 * flow.std() * rng.normal(size=len(X))

units = {"pressure": "Pa", "radius": "m", "length": "m", "viscosity": "Pa*s", "density": "kg/m**3"}
model = FEWRegressor(units=units, target_unit="m**3/s", random_state=0).fit(X, flow)

print(model.features_[["formula", "unit"]].to_string(index=False))
print(f"Coefficient: {model.coef_[0]:.4f}, against pi / 8 = {np.pi / 8:.4f}")
