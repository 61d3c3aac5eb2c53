"""Put columns on one scale."""

import numpy as np

from ..gp.operators import Array

#: By a float's size: the share of the mean that is rounding error, and the usable deviations.
_LIMITS = {4: (4e-4, 0.0, np.inf), 8: (9e-12, 1e-100, 1e98)}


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
    n_rows, (rounding, least, most) = values.shape[1], _LIMITS[values.itemsize]
    with np.errstate(all="ignore"):
        means = np.vecdot(values, np.full(n_rows, 1 / n_rows, dtype=values.dtype))
        values -= means[:, None]
        scales = np.sqrt(np.vecdot(values, values) / n_rows)
        usable = (scales > rounding * np.abs(means) + least) & (scales < most)
        values *= (1 / scales)[:, None]
    if not usable.all():
        values[~usable] = 0.0
    return values
