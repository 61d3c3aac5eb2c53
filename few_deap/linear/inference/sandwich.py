"""From the minimum of a loss to standard errors, intervals and p-values."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
import pandas as pd
from scipy import stats

from ...data.scaling import standardise
from ...gp.operators import Array

#: A term that the earlier ones explain but for this share of its spread is collinear.
_COLLINEAR = 1e-6
_MOST_PARAMETERS = 2000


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
    errors, freedom = _standard_errors(solution, groups, len(kept))
    errors[np.tile(_decided_by_one(design[:, kept], groups), n_outputs)] = np.nan

    def by_term(values: Array) -> Array:
        whole = np.full((n_outputs, n_terms + 1), np.nan)
        whole[:, kept] = np.where(solution.diverging, np.nan, values).reshape(n_outputs, -1)
        return np.ravel((whole[:, 1:] / scale)[:, n_unlisted:])

    coef, errors = by_term(solution.coef), by_term(errors)
    margin = stats.t.ppf(0.975, freedom) * errors
    with np.errstate(divide="ignore", invalid="ignore"):  # An exact law has no error.
        p_values = 2 * stats.t.sf(np.abs(coef / errors), freedom)
    return pd.DataFrame(
        {
            "coef": coef,
            "std_err": errors,
            "low": coef - margin,
            "high": coef + margin,
            "p_value": _holm(p_values),
        }
    )


def _standard_errors(solution: Solution, groups: Array | None, width: int) -> tuple[Array, int]:
    """Give HC3 errors, or with groups CR1 errors, and their degrees of freedom."""
    influence = solution.gradients @ solution.inverse_hessian
    n_rows = len(influence)
    if groups is None:
        influence /= (1 - solution.leverage).clip(min=1e-4)[:, None]
        variance, freedom = np.square(influence).sum(axis=0), n_rows - width
    else:
        sums = pd.DataFrame(influence).groupby(groups, sort=False).sum().to_numpy()
        if (freedom := len(sums) - 1) < 1:
            raise ValueError("confirm needs two groups or more; all these rows are of one.")
        variance = np.square(sums).sum(axis=0) * len(sums) / freedom
        variance *= (n_rows - 1) / (n_rows - width)
    return np.sqrt(variance), freedom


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


def _holm(p_values: Array) -> Array:
    """Adjust for the number of tests, by Holm's step-down method."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = p_values.copy()
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)
