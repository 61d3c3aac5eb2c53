"""Put columns on one scale."""

import numpy as np

from ..gp.operators import Array


def standardise(outputs: Array, weights: Array | None) -> tuple[Array, Array]:
    """Centre and scale columns in place, and return their means and scales."""
    origin = outputs[0].copy()
    outputs -= origin  # Exact for constants, and accurate for features far from zero.
    shares = np.ones(len(outputs)) if weights is None else weights
    shares = shares / shares.sum()
    offset = shares @ outputs
    outputs -= offset
    if weights is None:
        scale = np.sqrt(np.einsum("ij,ij->j", outputs, outputs) / len(outputs))
    else:
        scale = np.sqrt(np.einsum("i,ij,ij->j", shares, outputs, outputs))
    # Variation at the level of rounding error is noise, and must not be blown up.
    scale[scale <= np.maximum(1e-14 * np.abs(origin), 1e-150)] = np.inf
    outputs /= scale
    return origin + offset, np.where(np.isinf(scale), np.maximum(np.abs(origin), 1.0), scale)


def standard_rows(values: Array) -> Array:
    """Standardise each row in place. One that is constant or overflows becomes zeros."""
    n_rows = values.shape[1]
    with np.errstate(all="ignore"):
        means = values @ np.full(n_rows, 1 / n_rows, dtype=values.dtype)
        values -= means[:, None]
        scales = np.sqrt(np.einsum("ij,ij->i", values, values) / n_rows)
        rounding = 50 * np.finfo(values.dtype).resolution ** 0.85 * np.abs(means)
        usable = (scales > rounding + 1e-100) & (scales.astype(np.float64) < 1e98)
        values *= (1 / scales)[:, None]
    values[~usable] = 0.0
    return values
