"""The exact minimum of a loss that has two derivatives."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np
from scipy.optimize import nnls

from ...gp.operators import Array
from ...losses import Binomial, Loss, Tweedie
from ..newton import newton_step
from .sandwich import Solution

_MOST_STEPS = 200
#: Fewer shares than this cannot estimate a sandwich, and get the quasi-binomial errors.
_FEW_SHARES = 30


class Smooth(Protocol):
    """What Newton's method needs. Scores have the shape (outputs, rows)."""

    def total(self, scores: Array) -> float:
        """Give half the loss."""

    def derivatives(self, design: Array, scores: Array) -> tuple[Array, Array]:
        """Give each row's gradient, and the Hessian."""


class _Exact:
    """A loss with no penalty, near some scores, with its exact Hessian."""

    def __init__(self, problem: Smooth, design: Array, scores: Array) -> None:
        self.problem, self.design, self.scores = problem, design, scores
        self.gradients, hessian = problem.derivatives(design, scores)
        self.inverse = np.linalg.inv(hessian + np.diag(1e-15 * np.abs(hessian.diagonal()) + 1e-100))

    def step(self, coef: Array) -> tuple[Array, float]:
        step = -(self.inverse @ (gradient := self.gradients.sum(axis=0)))
        return step.reshape(coef.shape), abs(float(step @ gradient))

    def line(self, coef: Array, step: Array) -> tuple[Array, Callable[[float], float]]:
        change = step @ self.design.T
        return change, lambda length: self.problem.total(self.scores + length * change)


def minimise(problem: Smooth, design: Array, start: Array) -> tuple[Array, Array, Array, Array]:
    """Give the coefficients, the rows' gradients, the inverse Hessian, and what diverges."""
    coef, system = start, _Exact(problem, design, start @ design.T)
    tolerance = 1e-13 * abs(problem.total(system.scores))
    for _ in range(_MOST_STEPS):
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            moved, scores, decrement = newton_step(system, coef)
        if moved is coef or decrement <= tolerance:
            break
        coef, system = moved, _Exact(problem, design, scores)
    step, scores, gradients, inverse = (
        system.step(coef)[0],
        system.scores,
        system.gradients,
        system.inverse,
    )
    # On the way to infinity the loss stops falling, but the steps stay long.
    reach = np.abs(step) * np.abs(design).max(axis=0)
    diverging = ~(reach <= 1e-3 * (1 + np.abs(scores).mean()))
    if diverging.any():  # A coefficient that rests on the separated rows is lost with them.
        diverging |= ~(np.abs(inverse.diagonal()) < 1e6).reshape(coef.shape)
    return (coef + np.where(diverging, 0, step)).ravel(), gradients, inverse, diverging.ravel()


def _dispersions(pearson: Array, expected: Array) -> Array:
    """Fit a line in the expected variance to squared Pearson residuals, as overdispersion gives."""
    line, fitted = np.column_stack([np.ones(len(pearson)), expected / expected.mean()]), 0 * pearson
    for _ in range(4):  # A square's own spread grows with its mean, so the weights follow the fit.
        spread = fitted + 0.1 * pearson.mean() + 1e-150
        fitted = line @ nnls(line / spread[:, None], pearson / spread)[0]
    return fitted


@dataclass(frozen=True)
class SmoothProblem:
    """A loss with two derivatives. Three or more classes are compared with the first."""

    loss: Loss
    target: Array
    weights: Array
    offset: Array | float = 0.0

    @property
    def n_outputs(self) -> int:
        """The number of coefficients of each term."""
        return max(len(self.target) - 1, 1)

    def solve(self, design: Array) -> Solution:
        """Fit by Newton's method."""
        start = np.zeros((self.n_outputs, design.shape[1]))
        if len(self.target) == 1:
            mean = np.average(self.target, axis=1, weights=self.weights, keepdims=True)
            start[0, 0] = self.loss.link(mean).item() - np.mean(self.offset)
        coef, gradients, inverse, diverging = minimise(self, design, start)
        width, leverage = design.shape[1], np.zeros(len(design))
        blocks = inverse.reshape(self.n_outputs, width, self.n_outputs, width)
        curvatures = self._curvatures(scores := coef.reshape(start.shape) @ design.T)
        for a, b in np.ndindex(self.n_outputs, self.n_outputs):
            leverage += curvatures[a, b] * np.einsum("ij,ij->i", design @ blocks[a, :, b], design)
        leverage, own = leverage / self.n_outputs, curvatures.diagonal().T
        solution = Solution(coef, gradients, inverse, leverage, diverging, own)
        if not isinstance(self.loss, Binomial | Tweedie):
            return solution
        expected = self.loss.curvature(self.target, self._all(scores))[0] * self.weights
        pearson = np.square(gradients[:, 0]) / expected
        if isinstance(self.loss, Binomial) and len(design) < _FEW_SHARES:
            dispersion = pearson.sum() / (len(design) - width)
            return replace(solution, errors=np.sqrt(dispersion * np.abs(inverse.diagonal())))
        pearson /= (1 - leverage).clip(min=1e-4)
        return replace(solution, variances=expected * _dispersions(pearson, expected))

    def total(self, scores: Array) -> float:
        """Give half the loss."""
        return float(self.loss.value(self.target, self._all(scores)) @ self.weights) / 2

    def derivatives(self, design: Array, scores: Array) -> tuple[Array, Array]:
        """Give each row's gradient, and the Hessian."""
        slopes = self.loss.gradient(self.target, self._all(scores))[-len(scores) :] * self.weights
        blocks = [[design.T * one @ design for one in row] for row in self._curvatures(scores)]
        return np.hstack([design * slope[:, None] for slope in slopes]), np.block(blocks)

    def _all(self, scores: Array) -> Array:
        if len(self.target) == 1:
            return np.asarray(scores + self.offset)
        return np.vstack([np.zeros(scores.shape[1]), scores])

    def _curvatures(self, scores: Array) -> Array:
        if len(self.target) == 1:
            loss, scores = self.loss, self._all(scores)
            curvature = loss.curvature(self.target, scores)
            if isinstance(loss, Tweedie) and loss.power <= 2:
                # The observed value, unlike the expected one, holds where the model is wrong.
                curvature = curvature - (loss.power - 1) * loss.gradient(self.target, scores)
            return np.asarray(curvature * self.weights)[None]
        shares = self.loss.inverse_link(self._all(scores))[1:]
        return np.asarray(
            shares * (np.eye(len(shares))[:, :, None] - shares[:, None]) * self.weights
        )
