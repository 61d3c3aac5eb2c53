"""Generated tables whose true formula is known, for numbers, classes and counts."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import expit, ndtr

from few_deap import FEWClassifier, FEWRegressor

TASKS, SIZES = ("regression", "classes", "counts"), (100, 300)
#: The terms of each truth, as pandas evaluates them.
TRUTHS = {
    "noise": (),
    "linear": ("a", "c", "g == 'p'"),
    "weak": ("a", "b", "c", "d", "g == 'p'"),
    "product": ("a * b", "c"),
    "bend": ("a**2", "log(d)", "g == 'p'"),
    "ratio": ("c / d", "b"),
}
#: The range of the true score's standard deviation. The noise of a regression has 1.
STRENGTHS = {"regression": (0.6, 1.8), "classes": (0.9, 2.0), "counts": (0.3, 0.7)}


def columns(n_rows, rng):
    """Draw five numbers of several shapes and a category, all correlated by about 0.3."""
    z = np.sqrt(0.7) * rng.normal(size=(6, n_rows)) + np.sqrt(0.3) * rng.normal(size=n_rows)
    numbers = {"a": z[0], "b": z[1], "c": 1 + 4 * ndtr(z[2]), "d": np.exp(0.4 * z[3]), "e": z[4]}
    levels = np.array(["p", "q", "r"])[np.digitize(z[5], [-0.4, 0.4])]
    return pd.DataFrame(numbers | {"g": levels})


@dataclass(frozen=True)
class Truth:
    """One table's generator. Its number decides the task, the size and the formula."""

    number: int

    @property
    def task(self):
        """One of TASKS."""
        return TASKS[self.number % 3]

    @property
    def n_rows(self):
        """The rows to learn from."""
        return SIZES[self.number // 3 % 2]

    @property
    def name(self):
        """One of TRUTHS."""
        return list(TRUTHS)[self.number // 6 % len(TRUTHS)]

    def terms(self, X):
        """Compute the true terms."""
        values = [X.eval(term, engine="python") for term in TRUTHS[self.name]]
        return np.array(values, dtype=float).reshape(-1, len(X)).T

    def score(self, X):
        """Give each row's true mean, log odds or log mean."""
        rng = np.random.default_rng([self.number, 0])
        sample = self.terms(columns(2000, rng))
        if not (width := sample.shape[1]):
            return np.full(len(X), float(self.task == "counts"))
        coef = rng.uniform(0.5, 1, width) * rng.choice([-1, 1], width) / sample.std(axis=0)
        strength = rng.uniform(*STRENGTHS[self.task]) / (2 if self.name == "weak" else 1)
        coef *= strength / (sample @ coef).std()
        # A far row must not get a count in the thousands.
        centred = (self.terms(X) - sample.mean(axis=0)) @ coef
        return centred.clip(max=4) + 1 if self.task == "counts" else centred

    def draw(self, n_rows=None, stream=1):
        """Draw X and y: by default the rows to learn from."""
        rng = np.random.default_rng([self.number, stream])
        score = self.score(X := columns(n_rows or self.n_rows, rng))
        if self.task == "regression":
            return X, score + rng.normal(size=len(X))
        if self.task == "classes":
            return X, (rng.random(len(X)) < expit(score)).astype(int)
        extra = rng.gamma(4, 1 / 4, len(X)) if self.number // 36 % 2 else 1  # Overdispersion.
        return X, rng.poisson(np.exp(score) * extra)

    def estimator(self):
        """Make the default estimator for the task."""
        if self.task == "classes":
            return FEWClassifier(random_state=self.number)
        loss = "poisson" if self.task == "counts" else None
        return FEWRegressor(loss=loss, random_state=self.number)
