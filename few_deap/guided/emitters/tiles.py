"""Score every pair of units against a residual, one tile of a matrix product at a time."""

import numpy as np

from ...gp.operators import Array
from ...parallel import spread

TILE_ROWS = 1024
_KEPT = 60


def strongest_pairs(
    contrasts: Array, residual: Array, variance: Array | None, n_jobs: int | None
) -> list[tuple[int, int]]:
    """Rank the pairs whose products best explain the residual.

    ``contrasts`` has the shape (units, contrasts, rows), and unit variance. ``residual`` has a
    row for each output. With each row's ``variance``, every product's own variance is computed
    too, which doubles the work; without it, the residual must have unit length.
    """
    n_units, step = len(contrasts), max(TILE_ROWS // contrasts.shape[1], 1)
    starts = range(0, n_units, step)
    jobs = [(first, second, step) for first in starts for second in starts if first <= second]
    shared = (
        contrasts,
        residual.astype(np.float32),
        None if variance is None else variance.astype(np.float32),
    )
    found = np.concatenate(spread(score_tile, shared, jobs, n_jobs, prefer="threads"))
    best = found[np.argsort(-found[:, 0], kind="stable")[:_KEPT]]
    return [(int(first), int(second)) for _, first, second in best]


def score_tile(
    contrasts: Array, residual: Array, variance: Array | None, first: int, second: int, step: int
) -> Array:
    """Give one tile's best pairs, as rows of (score, unit, unit)."""
    _, width, n_rows = contrasts.shape
    left, right = (contrasts[at : at + step].reshape(-1, n_rows) for at in (first, second))
    squares = np.zeros((len(left), len(right)), dtype=np.float32)
    for output, weights in enumerate(residual):
        used = np.flatnonzero(weights)
        rows = used if len(used) < 0.6 * n_rows else slice(None)
        a, b = left[:, rows], right[:, rows]
        products = (a * weights[rows]) @ b.T
        np.square(products, out=products)
        if variance is not None:
            products /= (
                (np.square(a) * variance[output, rows]) @ np.square(b).T
                + 1e-3 * variance[output].sum()
                + 1e-20
            )
        squares += products
    scores = _significance(squares.reshape(len(left) // width, width, -1, width), len(residual))
    if first == second:
        scores[np.tril_indices(len(scores))] = -np.inf
    flat = scores.ravel()
    top = np.argpartition(flat, -_KEPT)[-_KEPT:] if len(flat) > _KEPT else np.arange(len(flat))
    top = np.sort(top[np.isfinite(flat[top])])
    i, j = np.divmod(top, scores.shape[1])
    return np.column_stack([flat[top], first + i, second + j])


def _significance(squares: Array, n_outputs: int) -> Array:
    """Take the best of the tests on the first contrast, the first two, and all."""
    width = squares.shape[1]
    best = np.full(squares.shape[::2], -np.inf, dtype=np.float32)
    for count in {1, min(2, width), width}:
        total = sum(squares[:, i, :, j] for i in range(count) for j in range(count))
        # Fisher's approximation turns a chi-squared value into a normal one.
        np.maximum(best, np.sqrt(2 * total) - (2 * count**2 * n_outputs - 1) ** 0.5, out=best)
    return best
