"""Generated problems with a known answer.

Each generator returns ``(X, y, true_columns)``. The columns are named ``x0``, ``x1`` and so on,
and the true ones lie at random positions.
"""

import math
from collections.abc import Callable, Mapping
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

__all__ = ["PLANTED_FORMULAS", "make_epistasis", "make_parity", "make_planted"]

_Problem = tuple[pd.DataFrame, NDArray[Any], list[str]]
_Seed = int | np.random.Generator | None

# At this allele frequency half of all genotypes are 0, which leaves an XOR no main effect.
_ALLELE_FREQUENCY = 1 - math.sqrt(0.5)


class _Planted(NamedTuple):
    text: str
    low: float
    high: float
    signal: Callable[..., NDArray[Any]]


_PLANTED = {
    "product": _Planted("a * b * c", -2, 2, lambda a, b, c: a * b * c),
    "ratio": _Planted("a * b / c**2", 1, 4, lambda a, b, c: a * b / c**2),
    "comparison": _Planted("a * b > c * d", 1, 4, lambda a, b, c, d: a * b > c * d),
    "threshold": _Planted("(a > 41.5) * b", 0, 100, lambda a, b: (a > 41.5) * b),
    "distance": _Planted(
        "sqrt((a - b)**2 + (c - d)**2)", -2, 2, lambda a, b, c, d: np.hypot(a - b, c - d)
    ),
    "decay": _Planted("a * exp(-b * c)", 0, 2, lambda a, b, c: a * np.exp(-b * c)),
    "bell": _Planted("exp(-(a**2 + b**2))", -2, 2, lambda a, b: np.exp(-(a**2 + b**2))),
    "wave": _Planted("a * sin(2.5 * b)", -3, 3, lambda a, b: a * np.sin(2.5 * b)),
    "sine_of_product": _Planted("sin(3.1 * a * b)", 0, 1.5, lambda a, b: np.sin(3.1 * a * b)),
    "sine_of_difference": _Planted("c * sin(a - b)", 0, 6, lambda a, b, c: c * np.sin(a - b)),
}

#: The problems of :func:`make_planted`, by name. ``a`` to ``d`` are the true columns, in order.
PLANTED_FORMULAS: Mapping[str, str] = {name: problem.text for name, problem in _PLANTED.items()}


def make_epistasis(
    n_rows: int = 1600,
    n_columns: int = 20,
    *,
    noise: float = 0.1,
    positive_share: float = 0.5,
    random_state: _Seed = None,
) -> _Problem:
    """Generate genotypes in which one pair decides the label, and no single column tells anything.

    Columns are independent and coded 0/1/2, in Hardy-Weinberg proportions. A row is at risk when
    exactly one of the pair is not 0, which holds for half of the rows.

    Parameters
    ----------
    n_rows, n_columns : int, default=1600 and 20
        The shape of the table.
    noise : float, default=0.1
        The expected share of positives that are not at risk, from 0 to 0.5. With balanced classes
        it is the share of flipped labels, so the best accuracy is ``1 - noise``.
    positive_share : float, default=0.5
        The expected share of positives, above 0 and at most 0.5.
    random_state : int or numpy.random.Generator, optional
        The seed.

    Returns
    -------
    X : DataFrame of shape (n_rows, n_columns)
        Genotypes, as ``int8``.
    y : ndarray of shape (n_rows,)
        0 and 1.
    true_columns : list of str
        The pair.

    Examples
    --------
    >>> X, y, (a, b) = make_epistasis(noise=0, random_state=0)
    >>> bool((((X[a] > 0) ^ (X[b] > 0)) == y).all())
    True
    """
    _check_shape(n_rows, n_columns, 2)
    _check_range("noise", noise, 0.5)
    if not (isinstance(positive_share, Real) and 0 < positive_share <= 0.5):
        raise ValueError(f"positive_share must be above 0 and at most 0.5; got {positive_share!r}.")
    rng = np.random.default_rng(random_state)
    values = np.zeros((n_rows, n_columns), dtype=np.int8)
    for _ in range(2):
        values += rng.random(values.shape, dtype=np.float32) < _ALLELE_FREQUENCY
    X, true_columns, (a, b) = _table(values, 2, rng)
    chance = 2 * positive_share * np.where((a > 0) ^ (b > 0), 1 - noise, noise)
    return X, (rng.random(n_rows) < chance).astype(np.int64), true_columns


def make_parity(
    n_rows: int = 1000,
    n_columns: int = 10,
    *,
    n_bits: int = 5,
    noise: float = 0.0,
    random_state: _Seed = None,
) -> _Problem:
    """Generate random bits, labelled by whether an odd number of the true ones is set.

    Parameters
    ----------
    n_rows, n_columns : int, default=1000 and 10
        The shape of the table.
    n_bits : int, default=5
        The number of true columns. No smaller set of columns tells anything.
    noise : float, default=0
        The chance that a label is flipped, from 0 to 0.5.
    random_state : int or numpy.random.Generator, optional
        The seed.

    Returns
    -------
    X : DataFrame of shape (n_rows, n_columns)
        0 and 1, as ``int8``.
    y : ndarray of shape (n_rows,)
        0 and 1.
    true_columns : list of str
        The bits that count.

    Examples
    --------
    >>> X, y, bits = make_parity(n_bits=3, random_state=0)
    >>> bool((X[bits].sum(axis=1) % 2 == y).all())
    True
    """
    _check_count("n_bits", n_bits, 1)
    _check_shape(n_rows, n_columns, n_bits)
    _check_range("noise", noise, 0.5)
    rng = np.random.default_rng(random_state)
    X, true_columns, bits = _table(
        rng.integers(2, size=(n_rows, n_columns), dtype=np.int8), n_bits, rng
    )
    flipped = rng.random(n_rows) < noise
    return X, (bits.sum(axis=0, dtype=np.int64) + flipped) % 2, true_columns


def make_planted(
    formula_name: str,
    n_rows: int = 2000,
    n_columns: int = 20,
    *,
    noise: float = 0.1,
    random_state: _Seed = None,
) -> _Problem:
    """Generate a regression problem: one formula of a few columns, plus Gaussian noise.

    All columns are independent and uniform on the same range, so none stands out by itself.

    ====================  =================================  ========
    ``formula_name``      Signal                             Range
    ====================  =================================  ========
    product               ``a * b * c``                      -2 to 2
    ratio                 ``a * b / c**2``                   1 to 4
    comparison            ``a * b > c * d``                  1 to 4
    threshold             ``(a > 41.5) * b``                 0 to 100
    distance              ``sqrt((a - b)**2 + (c - d)**2)``  -2 to 2
    decay                 ``a * exp(-b * c)``                0 to 2
    bell                  ``exp(-(a**2 + b**2))``            -2 to 2
    wave                  ``a * sin(2.5 * b)``               -3 to 3
    sine_of_product       ``sin(3.1 * a * b)``               0 to 1.5
    sine_of_difference    ``c * sin(a - b)``                 0 to 6
    ====================  =================================  ========

    Parameters
    ----------
    formula_name : str
        A key of :data:`PLANTED_FORMULAS`.
    n_rows, n_columns : int, default=2000 and 20
        The shape of the table.
    noise : float, default=0.1
        The noise's standard deviation, as a multiple of the signal's. With the same seed,
        ``noise=0`` gives the same ``X`` and the bare signal.
    random_state : int or numpy.random.Generator, optional
        The seed.

    Returns
    -------
    X : DataFrame of shape (n_rows, n_columns)
        Floats.
    y : ndarray of shape (n_rows,)
        Floats.
    true_columns : list of str
        The columns that stand for ``a``, ``b`` and so on.

    Examples
    --------
    >>> X, y, (a, b, c) = make_planted("product", noise=0, random_state=0)
    >>> bool((X[a] * X[b] * X[c] == y).all())
    True
    """
    if not isinstance(formula_name, str) or formula_name not in _PLANTED:
        raise ValueError(f"formula_name must be one of {list(_PLANTED)}; got {formula_name!r}.")
    problem = _PLANTED[formula_name]
    n_true = problem.signal.__code__.co_argcount
    _check_shape(n_rows, n_columns, n_true)
    _check_range("noise", noise, math.inf)
    rng = np.random.default_rng(random_state)
    values = rng.uniform(problem.low, problem.high, (n_rows, n_columns))
    X, true_columns, inputs = _table(values, n_true, rng)
    signal = problem.signal(*inputs).astype(np.float64)
    return X, signal + noise * signal.std() * rng.standard_normal(n_rows), true_columns


def _table(
    values: NDArray[Any], n_true: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, list[str], NDArray[Any]]:
    """Name the columns, and draw the true ones: their names, and their values as rows."""
    names = [f"x{index}" for index in range(values.shape[1])]
    positions = rng.choice(len(names), n_true, replace=False)
    table = pd.DataFrame(values, columns=names, copy=False)
    return table, [names[index] for index in positions], values[:, positions].T


def _check_shape(n_rows: object, n_columns: object, n_true: int) -> None:
    _check_count("n_rows", n_rows, 1)
    _check_count("n_columns", n_columns, n_true)


def _check_count(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be an integer of at least {least}; got {value!r}.")


def _check_range(name: str, value: object, most: float) -> None:
    if not (isinstance(value, Real) and math.isfinite(value) and 0 <= float(value) <= most):
        valid = f"from 0 to {most}" if math.isfinite(most) else "of 0 or more"
        raise ValueError(f"{name} must be a number {valid}; got {value!r}.")
