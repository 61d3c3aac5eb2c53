"""The exact maximum of Cox's partial likelihood."""

from dataclasses import dataclass

import numpy as np

from ...gp.operators import Array
from ...losses.cox import RiskSets
from .sandwich import Solution
from .smooth import minimise


@dataclass(frozen=True)
class CoxProblem:
    """Its sandwich is that of Lin and Wei (1989)."""

    risk_sets: RiskSets
    n_outputs = 1

    def solve(self, design: Array) -> Solution:
        """Fit all but the intercept, whose place the baseline hazard takes."""
        terms = design[:, 1:]
        coef, gradients, inverse, diverging = minimise(self, terms, np.zeros((1, terms.shape[1])))
        gradients, inverse = np.pad(gradients, ((0, 0), (1, 0))), np.pad(inverse, (1, 0))
        curvature = self.risk_sets.expected(terms @ coef) * self.risk_sets.weights
        leverage, diverging = np.zeros(len(design)), np.r_[False, diverging]
        return Solution(np.r_[0, coef], gradients, inverse, leverage, diverging, curvature[None])

    def total(self, scores: Array) -> float:
        """Give the negative log partial likelihood."""
        return float(self.risk_sets.losses(scores[0]) @ self.risk_sets.weights) / 2

    def derivatives(self, design: Array, scores: Array) -> tuple[Array, Array]:
        """Give each row's gradient, and the Hessian."""
        return self.risk_sets.derivatives(design, scores[0])
