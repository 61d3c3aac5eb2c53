"""From the minimum of a loss to standard errors, intervals and p-values."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
import pandas as pd
from scipy import stats

from ...data.scaling import standardise
from ...gp.operators import Array

#: A term that the earlier ones explain but for this share of its spread is collinear.
_COLLINEAR = 1e-6
_MOST_PARAMETERS = 2000
#: With this many groups, the correction for few of them changes little, and would take long.
_MANY_GROUPS = 100


@dataclass(frozen=True)
class Solution:
    """A minimum of the loss. The parameters run through the design's columns, output by output."""

    coef: Array
    #: What each row adds to the gradient, with the shape (rows, parameters).
    gradients: Array
    inverse_hessian: Array
    #: Each row's pull on its own fitted value, from 0 to 1.
    leverage: Array
    #: The parameters that have no finite estimate, as where a term separates the classes.
    diverging: Array
    #: Each row's weight in each output's own block of the Hessian.
    curvatures: Array
    #: For independent rows: errors from the loss's own variance, where that beats the sandwich.
    errors: Array | None = None
    #: For independent rows: the variance of each one's slope, where a few may have most of it.
    variances: Array | None = None


class Problem(Protocol):
    """A target and its loss."""

    @property
    def n_outputs(self) -> int:
        """The number of coefficients of each term."""

    def solve(self, design: Array) -> Solution:
        """Fit a design of full rank, whose first column is the intercept's."""


def independent_columns(design: Array) -> list[int]:
    """List the standardised columns that are no linear combination of earlier ones."""
    basis = np.zeros(design.shape, order="F")
    kept: list[int] = []
    for index, column in enumerate(design.T):
        earlier = basis[:, : len(kept)]
        rest = column - earlier @ (column @ earlier)
        rest -= earlier @ (rest @ earlier)  # A second pass removes the rounding of the first.
        if (size := np.linalg.norm(rest)) > _COLLINEAR * np.sqrt(len(design)):
            basis[:, len(kept)] = rest / size
            kept.append(index)
    return kept


def coefficient_table(
    terms: Array, problem: Problem, groups: Array | None, n_unlisted: int = 0
) -> pd.DataFrame:
    """Estimate each term's coefficient, output by output. What the rows cannot tell is NaN.

    The first ``n_unlisted`` terms are fitted but not listed, as the intercept is.
    """
    (n_rows, n_terms), n_outputs = terms.shape, problem.n_outputs
    if n_terms * n_outputs > _MOST_PARAMETERS:
        raise ValueError(
            f"confirm takes at most {_MOST_PARAMETERS:,} coefficients; this model has "
            f"{n_terms * n_outputs:,}. Take a smaller one with at(terms=)."
        )
    if n_rows < n_terms + 3:
        raise ValueError(f"confirm needs {n_terms + 3} rows or more for this model; got {n_rows}.")
    terms = np.array(terms, dtype=np.float64)
    _, scale = standardise(terms, None)
    design = np.column_stack([np.ones(n_rows), terms])
    kept = independent_columns(design)
    solution = problem.solve(design[:, kept])
    errors, freedom = _standard_errors(solution, design[:, kept], groups)
    errors[np.tile(_decided_by_one(design[:, kept], groups), n_outputs)] = np.nan

    def by_term(values: Array, unit: Any = scale) -> Array:
        whole = np.full((n_outputs, n_terms + 1), np.nan)
        whole[:, kept] = np.where(solution.diverging, np.nan, values).reshape(n_outputs, -1)
        return np.ravel((whole[:, 1:] / unit)[:, n_unlisted:])

    coef, errors, freedom = by_term(solution.coef), by_term(errors), by_term(freedom, 1.0)
    margin = stats.t.ppf(0.975, freedom) * errors
    with np.errstate(divide="ignore", invalid="ignore"):  # An exact law has no error.
        p_values = 2 * stats.t.sf(np.abs(coef / errors), freedom)
    return pd.DataFrame(
        {
            "coef": coef,
            "std_err": errors,
            "low": coef - margin,
            "high": coef + margin,
            "p_value": holm(p_values),
        }
    )


def contrast_intervals(
    terms: Array, contrasts: Array, problem: Problem, groups: Array | None
) -> Array:
    """Give the lower and the upper ends for each output and each combination of the terms.

    They are NaN if the rows are too few for the terms, or if a coefficient is infinite.
    """
    terms = np.array(terms, dtype=np.float64)
    _, scale = standardise(terms, None)
    design = np.column_stack([np.ones(len(terms)), terms])
    unknown = np.full((2, problem.n_outputs, len(contrasts)), np.nan)
    if design.shape[1] * problem.n_outputs > min(_MOST_PARAMETERS, len(terms) / 2):
        return unknown
    kept = independent_columns(design)
    if (solution := problem.solve(design[:, kept])).diverging.any():
        return unknown
    contrasts = np.pad(contrasts / scale, ((0, 0), (1, 0)))[:, kept]
    contrasts = np.kron(np.eye(problem.n_outputs), contrasts).T
    influence = solution.gradients @ solution.inverse_hessian @ contrasts
    influence /= (1 - solution.leverage).clip(min=0.1)[:, None]
    freedom = len(terms) - len(kept)
    if groups is not None:
        influence = pd.DataFrame(influence).groupby(groups).sum().to_numpy()
        influence = influence * np.sqrt(len(influence) / (freedom := max(len(influence) - 1, 1)))
    margin = stats.t.ppf(0.975, freedom) * np.linalg.norm(influence, axis=0)
    return np.reshape(solution.coef @ contrasts + np.outer([-1, 1], margin), unknown.shape)


def _standard_errors(
    solution: Solution, design: Array, groups: Array | None
) -> tuple[Array, Array]:
    """Give HC3 errors, or with groups CR2 or CR1 errors, and their degrees of freedom."""
    influence = solution.gradients @ solution.inverse_hessian
    (n_rows, width), freedom = design.shape, np.ones(len(solution.coef))
    if groups is None:
        influence /= (1 - solution.leverage).clip(min=1e-4)[:, None]
        errors = np.linalg.norm(influence, axis=0) if solution.errors is None else solution.errors
        if solution.variances is None:
            return errors, freedom * (n_rows - width)
        # Satterthwaite's approximation: a sum that a few rows dominate is a poor estimate.
        parts = np.square(design @ solution.inverse_hessian) * solution.variances[:, None]
        parts = parts / (parts.sum(axis=0) + 1e-300)
        return errors, (1 / (np.square(parts).sum(axis=0) + 1e-300)).clip(max=n_rows - width)
    codes = pd.factorize(groups)[0]
    if (n_groups := codes.max() + 1) < 2:
        raise ValueError("confirm needs two groups or more; all these rows are of one.")
    if n_groups < _MANY_GROUPS:
        return _bias_reduced(solution, design, codes)
    sums = pd.DataFrame(influence).groupby(codes).sum().to_numpy()
    factor = n_groups / (n_groups - 1) * (n_rows - 1) / (n_rows - width)
    return np.sqrt(np.square(sums).sum(axis=0) * factor), freedom * (n_groups - 1)


def _bias_reduced(solution: Solution, design: Array, codes: Array) -> tuple[Array, Array]:
    """Give the CR2 errors and degrees of freedom of Bell and McCaffrey (2002).

    A group's gradient is stretched by as much as the group has pulled the fit towards itself.
    """
    gradients = pd.DataFrame(solution.gradients).groupby(codes).sum().to_numpy(copy=True)
    stretched, freedoms = [], []
    blocks = np.hsplit(gradients, len(solution.curvatures))
    for sums, curvature in zip(blocks, solution.curvatures, strict=True):
        curvature = curvature.clip(min=1e-12 * curvature.max() + 1e-300)
        basis, triangle = np.linalg.qr(design * np.sqrt(curvature)[:, None])
        inverse, own, shared = np.linalg.inv(triangle), [], []
        for code, gradient in enumerate(sums):
            _, sizes, directions = np.linalg.svd(basis[codes == code], full_matrices=False)
            left = 1 - np.square(sizes)
            stretch = np.where(left > 1e-9, left, np.inf) ** -0.5
            gradient += (gradient @ inverse @ directions.T * (stretch - 1)) @ directions @ triangle
            contrasts = inverse @ directions.T * stretch * sizes
            own.append(np.square(contrasts).sum(axis=1))
            shared.append(contrasts * sizes @ directions)
        by_term = np.stack(shared, axis=1)
        covariances = np.transpose(own)[:, :, None] * np.eye(len(sums)) - by_term @ by_term.mT
        squares = np.square(covariances).sum(axis=(1, 2)) + 1e-300
        freedoms.append(np.square(covariances.trace(axis1=1, axis2=2)) / squares)
        stretched.append(sums)
    errors = np.linalg.norm(np.hstack(stretched) @ solution.inverse_hessian, axis=0)
    return errors, np.concatenate(freedoms).clip(1, codes.max())


def _decided_by_one(design: Array, groups: Array | None) -> Array:
    """Find the columns that one row or group decides. It fits itself, which hides the error."""
    basis, triangle = np.linalg.qr(design)
    units = np.arange(len(design)) if groups is None else pd.factorize(groups)[0]
    decided = np.zeros(design.shape[1], dtype=bool)
    for unit in np.flatnonzero(np.bincount(units, np.square(basis).sum(axis=1)) > 1 - 1e-9):
        _, sizes, directions = np.linalg.svd(basis[units == unit], full_matrices=False)
        own = np.abs(np.linalg.solve(triangle, directions[sizes > 1 - 1e-9].T))
        decided |= (own > 1e-6 * own.max(axis=0)).any(axis=1)
    return decided


def holm(p_values: Any) -> Array:
    """Adjust for the number of tests, by Holm's step-down method. A NaN is no test."""
    adjusted = np.array(p_values, dtype=np.float64)
    order = np.argsort(adjusted)[: np.count_nonzero(~np.isnan(adjusted))]
    adjusted[order] = np.maximum.accumulate(adjusted[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
