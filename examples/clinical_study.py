"""From a small clinical table to a paper's results table and figure, with no rows held out.

The 240 patients are made up. The odds of a complication rise with age, with smoking and with the
body mass index, which is no column. The pulse has no effect.
"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from scipy.special import expit

from few_deap import FEWClassifier, assess
from few_deap.report import plot_calibration, plot_effect

rng, n_patients = np.random.default_rng(1), 240
X = pd.DataFrame(
    {
        "age": rng.integers(35, 85, n_patients),
        "height": rng.normal(1.7, 0.1, n_patients).round(2),
        "weight": rng.normal(80, 14, n_patients).round(1),
        "smoker": rng.choice(["no", "yes"], n_patients, p=[0.65, 0.35]),
        "pulse": rng.normal(72, 10, n_patients).round(),
    }
)
log_odds = -9.5 + 0.05 * X.age + 0.2 * X.weight / X.height**2 + 1.0 * (X.smoker == "yes")
y = pd.Series(np.where(rng.random(n_patients) < expit(log_odds), "yes", "no"), name="complication")

# The protocol adjusts for age. The search chooses the other terms.
model = FEWClassifier(adjust_for=["age"], random_state=0).fit(X, y)
found = assess(model, X, y)
print(found.summary())

table = found.coefficients.merge(found.terms[["formula", "frequency"]])
table = table[["formula", "step", "ratio", "ratio_low", "ratio_high", "frequency"]]
table.round(3).to_csv("odds_ratios.csv", index=False)

figure, axes = plt.subplots(2, 2, figsize=(9, 7), layout="constrained")
for column, ax in zip(["age", "weight", "smoker"], axes.flat, strict=False):
    plot_effect(found, column=column, ax=ax)
plot_calibration(found, ax=axes[1, 1])
figure.savefig("figure.png", dpi=150)
print("\nWrote odds_ratios.csv and figure.png.")
