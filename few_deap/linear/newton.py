"""One step of Newton's method, for every fit of a linear model."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from scipy.linalg import lapack

from ..gp.operators import Array
from .likelihood import Likelihood

#: Past this many columns, only the Hessian's diagonal is formed.
WIDE = 400
_BLOCK_ROWS = 4096
_SHORTEST_STEP = 1e-8
_PROBE_CELLS = 2_000_000


def scores_of(X: Array, coef: Array) -> Array:
    """Give each output's score for each row."""
    return np.asarray(coef[:, 1:].astype(X.dtype, copy=False) @ X.T + coef[:, :1])


def _moments(X: Array, values: Array) -> Array:
    return np.concatenate(
        [values.sum(axis=1, keepdims=True), values.astype(X.dtype, copy=False) @ X], axis=1
    )


def hessians_of(X: Array, curvature: Array) -> Array:
    """Give each output's own block of the Hessian."""
    if X.shape[1] > WIDE:
        squares = [np.einsum("ij,ij,i->j", X, X, row) for row in curvature.astype(X.dtype)]
        return np.column_stack([curvature.sum(axis=1), squares])
    width, several = X.shape[1] + 1, len(curvature) > 1
    if not several and len(X) <= _BLOCK_ROWS:
        design = np.empty((width, len(X)))
        design[0] = np.sqrt(curvature[0])
        np.multiply(X.T, design[0], out=design[1:])
        return np.asarray(design @ design.T)[None]
    hessians = np.zeros((len(curvature), width, width))
    # With several outputs the blocks only precondition the exact step, so single precision does.
    kind, order = (np.float32, "C") if several else (np.float64, "F")
    for start in range(0, len(X), _BLOCK_ROWS):  # Blocks spare a copy of a long table.
        rows = slice(start, start + _BLOCK_ROWS)
        block = np.ones((len(X[rows]), width), dtype=kind, order=order)  # type: ignore[call-overload]
        block[:, 1:] = X[rows]
        for hessian, roots in zip(hessians, np.sqrt(curvature[:, rows]).astype(kind), strict=True):
            used = np.flatnonzero(roots) if several else slice(None)
            part = block[used]
            part *= roots[used, None]
            hessian += part.T @ part
    return hessians


def inverses_of(hessians: Array, penalty: Array) -> Array:
    """Invert each penalised block, or each penalised diagonal."""
    if hessians.ndim == 2:
        return np.asarray(1 / (hessians + penalty))
    inverses = np.empty_like(hessians)
    for inverse, hessian in zip(inverses, hessians, strict=True):
        root = inverse_root(hessian, penalty)
        np.matmul(root.T, root, out=inverse)
    return inverses


def inverse_root(hessian: Array, penalty: Array) -> Array:
    """Invert the lower Cholesky factor of a penalised Hessian."""
    jitter = 1e-13
    while True:  # Rounding can make copies of one column look indefinite.
        matrix = hessian.copy()
        matrix.ravel()[:: len(matrix) + 1] += penalty + jitter * hessian.diagonal()
        factor, failed = lapack.dpotrf(matrix.T, lower=True, overwrite_a=True)
        if not failed or jitter > 1:
            return np.asarray(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0])
        jitter *= 1e3


class Linearisation(Protocol):
    """An objective near some scores."""

    @property
    def scores(self) -> Array:
        """Where it holds."""

    def step(self, coef: Array) -> tuple[Array, float]:
        """Give Newton's step, and the fall in the objective that it promises."""

    def line(self, coef: Array, step: Array) -> tuple[Array, Callable[[float], float] | None]:
        """Give a step's change of the scores, and the objective along it unless it must fall."""


def newton_step(system: Linearisation, coef: Array) -> tuple[Array, Array, float]:
    """Give the next coefficients and scores, and the promised fall. At rest, ``coef`` comes back.

    A step is shortened until it gains a tenth of its promise (Armijo's rule).
    """
    step, decrement = system.step(coef)
    (change, objective), length = system.line(coef, step), 1.0
    start = 0.0 if objective is None else objective(0.0)
    while objective and not -np.inf < objective(length) <= start - 0.1 * length * decrement:
        if (length := length / 3) < _SHORTEST_STEP:
            return coef, system.scores, decrement
    return coef + length * step, system.scores + length * change, decrement


@dataclass(frozen=True)
class NewtonSystem:
    """A loss with a ridge penalty, near some scores. Its Hessian may be approximate."""

    X: Array
    likelihood: Likelihood
    scores: Array
    penalty: Array
    covariance: Array
    #: Taken off each row's residual: see :func:`~few_deap.linear.ridge.project`.
    tilt: Array | float = 0.0

    @property
    def _has_dispersion(self) -> bool:
        return self.likelihood.loss.has_dispersion

    @cached_property
    def _probabilities(self) -> Array:
        return self.likelihood.loss.inverse_link(self.scores)

    @cached_property
    def _row_weights(self) -> Array:
        if len(self.scores) > 1:
            return np.asarray(self._probabilities * self.likelihood.weights)
        return self.likelihood.curvature(self.scores)

    def step(self, coef: Array) -> tuple[Array, float]:
        """Give Newton's step, and the fall in the loss that it promises."""
        residual = self.likelihood.residual(self.scores) - self.tilt
        gradient = _moments(self.X, residual) - self.penalty * coef
        if len(coef) == 1 and self.covariance.ndim == 3:
            step = self.precondition(gradient)
        else:
            step = _conjugate_gradients(self.times, self.precondition, gradient)
        return step, float(np.vdot(step, gradient))

    def line(self, coef: Array, step: Array) -> tuple[Array, Callable[[float], float] | None]:
        """Give a step's change of the scores, and the objective along it unless it must fall."""
        likelihood, change = self.likelihood, scores_of(self.X, step)
        if likelihood.loss.is_quadratic or (likelihood.is_default and np.abs(change).max() < 1):
            return change, None
        slope = 2 * float((self.tilt * change).sum())

        def objective(length: float) -> float:
            loss = likelihood.total(self.scores + length * change) + length * slope
            return float(loss + (np.square(coef + length * step) @ self.penalty).sum())

        return change, objective

    def freedom(self) -> Array:
        """Count the effective parameters of each column."""
        wide = self.covariance.ndim == 2
        variances = self.covariance if wide else self.covariance.diagonal(axis1=1, axis2=2)
        freedom: Array = np.maximum(1 - self.penalty * variances, 1e-9)[:, 1:].sum(axis=0)
        if not wide:
            return np.asarray(freedom * self.likelihood.overlap)
        # A diagonal counts correlated columns many times; random probes measure the total.
        # With too low a count, a regression would slide to interpolation.
        count = min(_PROBE_CELLS // self.X.size + 1, 16 if self._has_dispersion else 1)
        probes = np.random.default_rng(0).choice([-1.0, 1.0], (count, *variances.shape))
        probes[:, :, 0] = 0
        total = float(np.mean([self._trace_along(probe) for probe in probes]))
        return np.asarray(freedom * min(max(total / float(freedom.sum()), 1e-3), 1.0))

    def _trace_along(self, signs: Array) -> float:
        probe = self.centred(signs) * np.sqrt(self.penalty)
        pushed = self.times(probe / self.penalty) - probe
        tolerance = 1e-4 if self._has_dispersion else 0.01
        solved = _conjugate_gradients(self.times, self.precondition, pushed, tolerance)
        return float(np.vdot(probe, solved))

    def times(self, direction: Array) -> Array:
        """Multiply by the exact Hessian."""
        change = scores_of(self.X, direction)
        if len(change) > 1:
            change -= np.einsum("kn,kn->n", self._probabilities, change)
        pushed: Array = _moments(self.X, change * self._row_weights)
        pushed += self.penalty * direction
        return pushed

    def precondition(self, gradient: Array) -> Array:
        """Multiply by the inverse of the Hessian's blocks."""
        if self.covariance.ndim == 2:
            return self.centred(self.covariance * gradient)
        return self.centred(np.matmul(self.covariance, gradient[:, :, None])[:, :, 0])

    @staticmethod
    def centred(direction: Array) -> Array:
        """Remove a shift of all classes alike, which changes no probability."""
        return direction - direction.mean(axis=0) if len(direction) > 1 else direction


def _conjugate_gradients(
    times: Callable[[Array], Array],
    precondition: Callable[[Array], Array],
    right: Array,
    tolerance: float = 0.01,
) -> Array:
    solution, residual = np.zeros_like(right), right.copy()
    direction = precondition(residual)
    size = first = np.vdot(residual, direction)
    for _ in range(25):
        if size <= tolerance * first or size < 1e-30:
            break
        product = times(direction)
        length = size / max(float(np.vdot(direction, product)), 1e-300)
        solution += length * direction
        residual -= length * product
        improved = precondition(residual)
        size, previous = np.vdot(residual, improved), size
        direction = improved + size / previous * direction
    return solution
