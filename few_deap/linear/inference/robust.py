"""The exact minimum of Huber's loss and of a quantile loss, which have kinks."""

from dataclasses import dataclass

import numpy as np
from scipy import stats
from scipy.optimize import linprog

from ...gp.operators import Array
from ...losses import Huber, Quantile
from .sandwich import Solution

_MOST_STEPS = 500
#: Residuals below this share of the target's spread are rounding error.
_ROUNDING = 1e-9


@dataclass(frozen=True)
class RobustProblem:
    """A robust loss of the residuals. The target has had any offset taken off."""

    loss: Huber | Quantile
    y: Array
    weights: Array
    n_outputs = 1

    def solve(self, design: Array) -> Solution:
        """Fit a standardised target."""
        centred = self.y - np.median(self.y)
        scale = np.median(np.abs(centred)) or np.abs(centred).mean() or 1.0
        if isinstance(self.loss, Huber):
            coef, slopes, curvature = _huber(
                design, centred / scale, self.weights, self.loss.epsilon
            )
        else:
            level = self.loss.quantile
            coef, slopes, curvature = _quantile(design, centred / scale, self.weights, level)
        # A term with no row near the fit then gets a wide interval, and not a singular matrix.
        curvature = curvature.clip(min=1e-6 * curvature.max()) * self.weights
        inverse = np.linalg.inv(design.T * curvature @ design)
        leverage = curvature * np.einsum("ij,ij->i", design @ inverse, design)
        leverage = leverage.clip(max=0.8)  # A row's pull is bounded under these losses.
        gradients = design * (slopes * self.weights)[:, None]
        inverse, diverging, errors = inverse * scale, np.zeros(len(coef), bool), None
        if isinstance(self.loss, Quantile):  # The few rows beyond a far one would misjudge this.
            sizes = np.linalg.norm(design @ inverse * self.weights[:, None], axis=0)
            errors = np.sqrt(level * (1 - level)) * sizes
        return Solution(
            coef * scale, gradients, inverse, leverage, diverging, curvature[None], errors
        )


def _huber(design: Array, y: Array, weights: Array, epsilon: float) -> tuple[Array, Array, Array]:
    """Reweight least squares. At the scale, the clipped residuals' squares average 1."""
    residual, bound = y, epsilon
    for _ in range(_MOST_STEPS):
        shares = weights * bound / np.abs(residual).clip(min=bound)
        coef = np.linalg.solve(design.T * shares @ design, (shares * y) @ design)
        before, residual = (residual, bound), y - design @ coef
        squares = np.square(residual.clip(-bound, bound))
        bound = max(epsilon * np.sqrt(np.average(squares, weights=weights)), _ROUNDING)
        if np.abs(residual - before[0]).max() + abs(bound - before[1]) < 1e-7 * bound:
            break
    return coef, -residual.clip(-bound, bound), (np.abs(residual) <= bound).astype(np.float64)


def _quantile(design: Array, y: Array, weights: Array, level: float) -> tuple[Array, Array, Array]:
    """Solve the dual linear program. A row's curvature is Powell's kernel density at the fit."""
    bounds = np.outer(weights, [level - 1, level])
    result = linprog(
        -y, A_eq=design.T, b_eq=np.zeros(design.shape[1]), bounds=bounds, method="highs-ipm"
    )
    if not result.success:
        raise ValueError(f"The quantile regression failed on these rows: {result.message}")
    coef = -result.eqlin.marginals
    residual = y - design @ coef
    # Hall and Sheather's share of the rows on each side, held inside the tails.
    z = stats.norm.ppf(level)
    share = (1.96**2 * 1.5 * stats.norm.pdf(z) ** 2 / (2 * z**2 + 1) / len(y)) ** (1 / 3)
    # The fit passes through a row for each coefficient, which says nothing of the density.
    through, others = np.split(np.argsort(np.abs(residual)), [design.shape[1]])
    width = max(np.quantile(np.abs(residual[others]), min(2 * share, 1)), _ROUNDING)
    density = stats.norm.pdf((residual / width).clip(-30, 30)) / width
    density[through] = density[others].mean()
    # In a tail the kernel reaches into the bulk. Take off what that adds to a normal density.
    blur = np.hypot(1, width / max(stats.iqr(residual, scale="normal"), width))
    density *= blur * stats.norm.pdf(z) / stats.norm.pdf(z / blur)
    # Rounding must not decide the side of those rows, so they get both.
    on_fit = np.sqrt((level**2 + (1 - level) ** 2) / 2) * np.where(result.x > 0, -1, 1)
    return coef, np.where(np.abs(residual) < _ROUNDING, on_fit, (residual < 0) - level), density
