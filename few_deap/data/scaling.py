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
