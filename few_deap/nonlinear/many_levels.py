"""Levenberg-Marquardt for a form whose constants differ by many levels.

Each row reads one value of each constant, so the Jacobian is sparse. MINPACK would factorise it as
a dense matrix, in a time that grows with the cube of the levels.
"""

import numpy as np
from scipy.linalg.lapack import dposv

from ..gp.operators import Array
from .program import Program
from .sample import Sample

#: The damping of the first step, and that at which no step can gain any more.
_FIRST_DAMPING, _MOST_DAMPING = 1e-6, 1e8


def descended(
    program: Program, vector: Array, sample: Sample, steps: int, tolerance: float
) -> Array:
    """Move all values at once, until a step gains less than this share of the squares."""
    fitted, damping = program.run(vector), _FIRST_DAMPING
    squares = np.square(residual := sample.residual(fitted)).sum()
    for _ in range(steps):
        jacobian = program.sparse_jacobian(sample.slopes(fitted))
        gram, gradient = (jacobian.T @ jacobian).toarray(), jacobian.T @ residual
        while True:
            _, step, failure = dposv(gram + np.diag(damping * gram.diagonal() + 1e-300), gradient)
            residual = sample.residual(fitted := program.run(vector + step))
            if not failure and (lower := residual @ residual) <= squares:
                break
            if (damping := 10 * damping) > _MOST_DAMPING:
                return vector
        vector, gain, squares, damping = vector + step, squares - lower, lower, damping / 10 + 1e-16
        if gain <= tolerance * squares:
            break
    return vector
