"""Fit a form's constants by least squares, from their present values.

The linear constants are solved for exactly at each step (variable projection; Golub and Pereyra,
1973, with Kaufman's Jacobian). MINPACK's Levenberg-Marquardt moves the others.
"""

import math
from functools import cached_property
from typing import Any

import numpy as np
from scipy.linalg.lapack import dgels
from scipy.optimize import leastsq

from ..gp.expr import Expr
from ..gp.operators import Array
from ..linear.likelihood import EXACT
from .form import Form
from .many_levels import descended
from .program import Program
from .random_intercepts import random_intercepts
from .sample import Sample

#: The error of each row where the form is undefined, in the target's spread. No step goes there.
_UNDEFINED = 1e12
#: Under proportional noise the linear constants take at most so many steps, down to this size.
_LINEAR_STEPS, _LINEAR_TOLERANCE = 8, 2e-4
#: A constant is told from the others if this share of its effect is its own.
_LEAST_SINGULAR_VALUE = 1e-7
#: From so many values of constants by level, sparse algebra is the quicker.
_MANY_VALUES = 40


class FormFit:
    """A form on a sample, at the values that it has. Call it with NumPy's warnings off."""

    def __init__(self, form: Form, sample: Sample, program: Program | None = None) -> None:
        self.form, self.sample = form, sample
        self.program = program or Program(form, sample.columns)
        self.fitted: Array = self.program.run(form.vector) + np.zeros(len(sample))
        self.residual = sample.residual(self.fitted)
        squares = float(self.residual @ self.residual)
        #: Infinite if the form is undefined on some row.
        self.squares = squares if squares < math.inf else math.inf

    @cached_property
    def sensitivities(self) -> list[Any]:
        """The derivatives of the form by each part of its program."""
        return self.program.sensitivities()

    def slope(self, part: Expr) -> Array:
        """Give how fast the weighted errors fall as a part that has constants rises."""
        own = self.sensitivities[self.program.positions[part]]
        return finite(own * self.sample.slopes(self.fitted))

    @cached_property
    def jacobian(self) -> Array:
        """The same for each constant, in the order of the form's vector."""
        rows = self.program.jacobian(self.form.constants, self.sensitivities)
        return finite(rows * self.sample.slopes(self.fitted))

    @cached_property
    def _decomposed(self) -> tuple[Array, Array, Array, Array]:
        norms = np.linalg.norm(self.jacobian, axis=1) + 1e-300
        scaled = finite(self.jacobian / norms[:, None])
        return (*np.linalg.svd(scaled, full_matrices=False), norms)

    @cached_property
    def tangents(self) -> Array:
        """An orthonormal basis of what the constants can change, one vector in each row."""
        _, sizes, vectors, _ = self._decomposed
        return np.asarray(vectors[sizes > 1e-10])

    @cached_property
    def inverse(self) -> Array:
        """The covariance of the constants, for errors of variance 1."""
        directions, sizes, _, norms = self._decomposed
        root = directions / np.maximum(sizes, 1e-12) / norms[:, None]
        return finite(root @ root.T)

    @cached_property
    def confounded(self) -> Array:
        """Marks the values that can change together, and leave every prediction as it is."""
        directions, sizes, _, _ = self._decomposed
        return np.asarray((np.abs(directions[:, sizes < _LEAST_SINGULAR_VALUE]) > 0.01).any(axis=1))

    @cached_property
    def group_gain(self) -> float:
        """The deviance that is saved by letting the rows of each group share an error."""
        if self.sample.groups is None or self.squares <= EXACT * self.sample.total:
            return 0.0
        return random_intercepts(self.sample, self.residual, self.tangents).gain

    @cached_property
    def squares_without_worst_row(self) -> float:
        """The squares that a fit would leave without the row that adds most, to first order."""
        residual = self.residual - self.tangents @ self.residual @ self.tangents
        return self.squares - float((np.square(residual) / self._unfitted_shares).max())

    @property
    def _unfitted_shares(self) -> Array:
        """One minus each row's leverage: the share of its error that the fit does not absorb."""
        return np.asarray((1 - np.square(self.tangents).sum(axis=0)).clip(min=0.01))

    @property
    def spare_rows(self) -> int:
        """The degrees of freedom of the residual."""
        return len(self.sample) - len(self.form.vector)

    @cached_property
    def held_out_residual(self) -> Array:
        """Each row's weighted error in a fit without it, to first order."""
        return np.asarray(self.residual / self._unfitted_shares)


def finite(values: Array) -> Array:
    """Put 0 where a derivative does not exist, as that of a root at 0."""
    return values if math.isfinite(values.sum()) else np.where(np.isfinite(values), values, 0.0)


def solved(rows: Array, target: Array) -> Array:
    """Regress a target, or each of its columns, on some rows. NumPy's call alone takes longer."""
    if len(rows) == 1:
        return np.asarray(rows @ target / (rows[0] @ rows[0]))
    _, solution, failure = dgels(rows.T, target)
    if failure or not math.isfinite(solution.sum()):
        if not math.isfinite(rows.sum() + target.sum()):
            return np.full((len(rows), *target.shape[1:]), np.nan)
        return np.linalg.lstsq(rows.T, target)[0]
    return np.asarray(solution[: len(rows)])


class _Projection:
    """A form as a function of its nonlinear constants alone."""

    def __init__(self, form: Form, sample: Sample) -> None:
        self.form, self.sample = form, sample
        self.program, self.vector = Program(form, sample.columns), form.vector.copy()
        self.is_linear = linear_mask(form)
        self._others = [leaf for leaf in form.constants if leaf not in form.linear]
        self._at: bytes | None = None

    def residual(self, nonlinear: Array) -> Array:
        if (key := nonlinear.tobytes()) != self._at:
            self._at, self.vector[~self.is_linear] = key, nonlinear
            self.vector[self.is_linear] = 0.0
            self._fitted = self.program.run(self.vector)
            if self.form.linear:
                slopes = self.program.sensitivities(only_linear=True)
                self._basis = self.program.jacobian(self.form.linear, slopes)
                self.vector[self.is_linear], self._fitted = self._linear_fit(self._fitted)
            residual = self.sample.residual(self._fitted)
            self.is_defined = math.isfinite(residual @ residual)
            if not self.is_defined:
                residual = np.full(len(self.sample), _UNDEFINED * math.sqrt(self.sample.total))
            self._residual = residual
        return self._residual.copy()  # MINPACK writes into what it is given.

    def _linear_fit(self, rest: Any) -> tuple[Array, Array]:
        sample, basis = self.sample, self._basis
        if sample.proportional and len(basis) == 1 and not np.any(rest):
            sign = np.sign(basis[0, 0])
            level = (sample.target - np.log(sign * basis[0])) @ sample.weights
            coef = sign * np.exp([level / sample.weights.sum()])
            return coef, coef @ basis
        slopes = sample.slopes(sample.y)
        coef = solved(basis * slopes, (sample.y - rest) * slopes)
        fitted = coef @ basis + rest
        for _ in range(_LINEAR_STEPS if sample.proportional and fitted.min() > 0 else 0):
            step = solved(basis * sample.slopes(fitted), sample.residual(fitted))
            change = step @ basis
            size = np.abs(change / fitted).max()
            length = min(1.0, 0.9 / (size + 1e-300))  # The predictions must stay above 0.
            coef, fitted = coef + length * step, fitted + length * change
            if not size > _LINEAR_TOLERANCE:
                break
        return coef, fitted

    def jacobian(self, nonlinear: Array) -> Array:
        self.residual(nonlinear)
        program, slopes = self.program, self.sample.slopes(self._fitted)
        program.run(self.vector, only_linear=True)
        rows = finite(program.jacobian(self._others, program.sensitivities()) * -slopes)
        if self.form.linear:
            basis = self._basis * slopes
            rows = finite(rows - solved(basis, rows.T).T @ basis)
        return rows


def linear_mask(form: Form) -> Array:
    """Mark the linear constants in a form's vector."""
    mask = np.zeros(len(form.vector), dtype=bool)
    for leaf in form.linear:
        mask[form.spans[leaf]] = True
    return mask


def fit_form(form: Form, sample: Sample, steps: int = 400, tolerance: float = 1e-13) -> FormFit:
    """Descend until a step gains less than this share of the squares. No row may be missing."""
    problem = _Projection(form, sample)
    nonlinear = form.vector[~problem.is_linear]
    problem.residual(nonlinear)
    moves = len(nonlinear) and problem.is_defined and steps
    if moves and form.levels and len(form.vector) >= _MANY_VALUES:
        problem.vector = descended(problem.program, problem.vector, sample, steps, tolerance)
    elif moves:
        limits = {"maxfev": steps, "ftol": tolerance, "xtol": 1e-14}
        nonlinear = leastsq(
            problem.residual,
            nonlinear,
            Dfun=problem.jacobian,
            col_deriv=True,
            full_output=True,
            **limits,
        )[0]
        problem.residual(nonlinear)
    form, program = form.at(problem.vector), problem.program
    del problem  # It holds several arrays as long as the table.
    return FormFit(form, sample, program)
