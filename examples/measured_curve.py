"""From measurements to a figure and a table of constants, with no model and no starting values."""

import pandas as pd

from few_deap import FEWRegressor
from few_deap.report import plot_curve

# The vapour pressure of water in kPa, to three digits, against its temperature in degrees Celsius.
X = pd.DataFrame({"celsius": range(0, 101, 10)})
y = pd.Series([0.611, 1.23, 2.34, 4.25, 7.38, 12.3, 19.9, 31.2, 47.4, 70.1, 101], name="pressure")

model = FEWRegressor(random_state=0).fit(X, y)
print(model.equation())
print(f"Errors: {model.noise_}")
print(f"At 120 degrees: {model.predict(pd.DataFrame({'celsius': [120]}))[0]:.1f}")

# For the paper, the same curve as Antoine's equation, whose constants have the field's names.
antoine = FEWRegressor(form="exp({A} - {B} / ({C} + celsius))", noise="proportional").fit(X, y)
print(antoine.constants_.drop(columns="level").to_string(index=False))
plot_curve(antoine, X, y).figure.savefig("vapour_pressure.png", dpi=200)
