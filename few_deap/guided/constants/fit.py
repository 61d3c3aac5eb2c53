"""Fit all constants of a sum of terms together, by Levenberg-Marquardt.

The terms' coefficients and the rival's are linear, so they are projected out (variable
projection; Golub and Pereyra, 1973). SciPy's solvers spend longer on a call than a whole fit here.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import Any

import numpy as np

from ...gp.expr import Expr, number
from ...gp.operators import Array
from ...gp.simplify import sum_of, summands
from ..front.rival import Rival
from .tape import Tape

_DAMPINGS = (1e-8, 1e-3, 0.05, 1.0, 30.0)


class Fit:
    """Terms beside a rival with one output. Their constants change in place."""

    def __init__(self, terms: Sequence[Expr], rival: Rival) -> None:
        self.rival, (self.test,) = rival, rival.tests
        self.tapes = [Tape(term, rival.space, self.test) for term in terms]
        self._spans = list(pairwise([0, *accumulate(len(tape.slots) for tape in self.tapes)]))
        self.constants = np.array([value for tape in self.tapes for value in tape.constants()])
        self.deviance = np.inf
        self.coef = np.zeros(len(terms))
        self.move_to(self.constants)

    @classmethod
    def of(cls, formula: Expr, rival: Rival) -> "Fit":
        """Start from a simplified formula. Each of its summands is a term."""
        return cls([part for part in summands(formula) if part.columns], rival)

    @property
    def cost(self) -> float:
        """The deviance, and about the price of the constants and coefficients before rounding."""
        return self.deviance + self.rival.constant_cost * (len(self.constants) + len(self.tapes))

    @property
    def is_promising(self) -> bool:
        """Whether the terms come near enough to paying for themselves to be worth more work."""
        gain = self.rival.deviance(self.rival.squares) - self.deviance
        return gain > -np.inf and self.rival.is_promising(self.terms(), gain)

    def beside_rival(self, columns: Sequence[Any], *, strictly: bool = False) -> Array:
        """Weight columns, and project the rival's out of them."""
        rows = np.empty((len(columns), len(self.test.roots)))
        for row, column in zip(rows, columns, strict=True):
            np.multiply(column, self.test.roots, out=row)
        if not strictly and not math.isfinite(rows.sum()):  # A root has no slope at 0.
            rows[~np.isfinite(rows)] = 0.0
        rows -= (rows @ self.test.basis.T) @ self.test.basis
        return rows

    def move_to(self, constants: Array, *, below: float = np.inf) -> bool:
        """Take other constants, if the deviance there is below a limit."""
        computed: list[Any] = [
            tape.computed(constants[start:stop])
            for tape, (start, stop) in zip(self.tapes, self._spans, strict=True)
        ]
        if not computed:
            return False
        outputs = self.beside_rival([values[-1] for values in computed], strictly=True)
        gram = outputs @ outputs.T
        if not math.isfinite(gram.sum()):
            return False
        gram.flat[:: len(gram) + 1] = gram.diagonal() * (1 + 1e-13) + 1e-200
        try:
            inverse = 1 / gram if len(gram) == 1 else np.linalg.inv(gram)
        except np.linalg.LinAlgError:
            return False
        coef = inverse @ (outputs @ self.test.residual)
        residual = self.test.residual - coef @ outputs
        squares = float(residual @ residual)
        if not (deviance := float(self.rival.deviance(squares))) < below:
            return False
        for tape, values in zip(self.tapes, computed, strict=True):
            tape.values = values
        self.constants, self.coef, self.residual = constants, coef, residual
        self.squares, self.deviance = squares, deviance
        self._outputs, self._inverse = outputs, inverse
        return True

    def beside_terms(self, columns: Sequence[Any]) -> Array:
        """Weight columns, and project the rival's and the terms' out of them."""
        rows = self.beside_rival(columns)
        return np.asarray(rows - (rows @ self._outputs.T) @ self._inverse @ self._outputs)

    def jacobian(self) -> list[Any]:
        """Differentiate the sum by each constant."""
        columns = []
        for tape, coef in zip(self.tapes, self.coef, strict=True):
            if tape.slots:
                sensitivities = tape.sensitivities()
                columns += [coef * sensitivities[slot] for slot in tape.slots]
        return columns

    def normal_equations(self) -> tuple[Array, Array]:
        """Give the Gauss-Newton matrix of the constants, and its right-hand side."""
        rows = self.beside_terms(self.jacobian())
        return rows @ rows.T, rows @ self.residual

    def minimise(self, steps: int, free: Any = slice(None)) -> "Fit":
        """Take at most some steps, and stop when the deviance does."""
        level = slow = 0
        for _ in range(steps if len(self.constants[free]) and self.deviance < np.inf else 0):
            matrix, right = self.normal_equations()
            matrix, right = matrix[free][:, free], right[free]
            scales = 1 / np.sqrt(matrix.diagonal() + 1e-200)
            matrix, before = matrix * scales * scales[:, None], self.deviance
            if not np.isfinite(matrix).all():
                break
            while level < len(_DAMPINGS):
                damped = matrix + _DAMPINGS[level] * np.eye(len(matrix))
                trial = self.constants.copy()
                trial[free] += scales * np.linalg.solve(damped, scales * right)
                if self.move_to(trial, below=before):
                    break
                level += 1
            # Near a minimum, steps gain a lot or nothing. Anything between is a flat valley.
            slow = slow + 1 if self.deviance > before - 0.01 * len(self.residual) else 0
            if self.deviance > before - 0.2 or slow == 3:
                break
            level = max(level - 1, 0)
        return self

    def terms(self) -> list[Expr]:
        """Write the terms with the present constants."""
        return [tape.formula() for tape in self.tapes]

    def formula(self) -> Expr:
        """Write the terms as one simplified formula. A single one needs no coefficient."""
        simplifier = self.rival.space.simplifier
        terms = [tape.formula(pruned=True) for tape in self.tapes]
        if len(terms) == 1:
            return simplifier.feature(terms[0])
        scaled = zip(terms, self.coef.tolist(), strict=True)
        return joined([simplifier.simplified(scale * term) for term, scale in scaled])


def joined(formulas: Sequence[Expr]) -> Expr:
    """Add up simplified formulas, without the offset."""
    total: dict[Expr, float] = {}
    for formula in formulas:
        for part, scale in summands(formula).items():
            total[part] = total.get(part, 0.0) + scale
    total.pop(number(1.0), None)
    return sum_of(total)
