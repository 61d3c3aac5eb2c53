"""A loss, bound to a target and its weights."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.optimize import minimize_scalar

from ..data.scaling import standardise
from ..gp.operators import Array
from ..losses import Logistic, Loss, SquaredError, Tweedie
from ..losses.cox import Cox, RiskSets
from ..losses.robust import RobustLoss, trimmed_mean

#: A loss below this share of the intercept's is rounding error, and counts as exact.
EXACT = 1e-12
#: Under a robust loss, a row counts for at most this many typical rows when models are compared.
#: That limit never falls below a share of the intercept's, or a rare group could be written off.
_OUTLIER, _LEAST_LIMIT = 20.0, 0.01
#: Penalties are shares of the loss that is left. For classes this share of the intercept's stands
#: in for it, since a model that separates them leaves none.
_TYPICALLY_LEFT = 0.6


@dataclass(frozen=True)
class Likelihood:
    """What a linear model is fitted to. Arrays of scores have the shape (outputs, rows).

    Scores never include the offset.
    """

    loss: Loss
    target: Array
    #: Scaled to add up to the effective number of rows, so that their unit does not matter.
    weights: Array
    offset: Array | None = None
    #: The scores for the target as it was given are ``origin + scale * scores``.
    origin: float = 0.0
    scale: float = 1.0
    #: The mean loss over the dispersion. It is 1 for least squares; see :meth:`calibrated`.
    information: float = 1.0
    #: A fit stops when a step would gain less deviance than this.
    tolerance: float = 0.1

    @classmethod
    def of(cls, target: Array, n_classes: int, weights: Array | None) -> "Likelihood":
        """Wrap classes coded 0..k-1 or, if ``n_classes`` is 0, standardised numbers."""
        loss = Logistic(n_classes) if n_classes else SquaredError()
        scaled = effective_weights(weights, len(target))
        if n_classes and weights is not None:
            scaled = scaled * _light_class_factor(target, scaled)
        return cls(loss, loss.encode(target), scaled)

    @classmethod
    def under(
        cls, loss: Loss | None, y: Array, weights: Array | None, offset: Array | None = None
    ) -> "Likelihood":
        """Wrap numbers, standardised as far as that changes no fit. None is the squared error."""
        if isinstance(loss, Cox):
            return PartialLikelihood.bound(y, effective_weights(weights, len(y)))
        loss, y = loss or SquaredError(), np.array(y, dtype=np.float64)
        origin, scale = 0.0, 1.0
        if isinstance(loss, SquaredError | RobustLoss) and offset is not None:
            y, offset = y - offset, None
        if isinstance(loss, SquaredError):
            (origin,), (scale,) = standardise(y[:, None], weights)
        elif isinstance(loss, RobustLoss):
            origin = float(np.median(y))
            sizes = np.abs(y - origin)
            scale = trimmed_mean(sizes) or float(sizes.mean()) or 1.0
            y = (y - origin) / scale
        elif isinstance(loss, Tweedie):
            mean = float(np.average(y, weights=weights)) or 1.0
            y, origin = y / mean, np.log(mean)
        if offset is not None:
            offset, origin = offset - offset.mean(), origin - offset.mean()
        weights = effective_weights(weights, len(y))
        return cls(loss, loss.encode(y), weights, offset, float(origin), float(scale))

    def __getitem__(self, rows: Any) -> "Likelihood":
        offset = None if self.offset is None else self.offset[rows]
        return replace(self, target=self.target[:, rows], weights=self.weights[rows], offset=offset)

    @cached_property
    def n_rows(self) -> float:
        """The effective number of rows."""
        return float(self.weights.sum())

    @cached_property
    def overlap(self) -> float:
        """The share of the outputs that is free: class probabilities add up to one."""
        return self.freedom / len(self.target)

    @property
    def freedom(self) -> int:
        """The free parameters that one more column brings."""
        return max(len(self.target) - 1, 1)

    @cached_property
    def is_default(self) -> bool:
        """Whether it is least squares or logistic, whose gradient is the plain residual."""
        return isinstance(self.loss, SquaredError | Logistic)

    @cached_property
    def intercept(self) -> Array:
        """The scores of a model with no columns, or nearly."""
        # Half a row of each class keeps the odds of an absent class finite.
        prior = 0.0 if self.loss.has_dispersion else 0.5
        mean = (self.target @ self.weights + prior) / (self.n_rows + 2 * prior)
        start = self.loss.link(mean[:, None])[:, 0]
        if self.is_default or (isinstance(self.loss, Tweedie) and self.offset is None):
            return start
        bracket = (start[0], start[0] + 0.1 * max(abs(start[0]), 1))
        with np.errstate(all="ignore"):
            found = minimize_scalar(lambda s: self.total(np.full(self.target.shape, s)), bracket)
        return np.array([found.x]) if np.isfinite(found.x) else start

    @property
    def null_scores(self) -> Array:
        """The intercept on every row."""
        return np.broadcast_to(self.intercept[:, None], self.target.shape)

    @cached_property
    def null_loss(self) -> float:
        """The total loss of the intercept."""
        return self.bounded_total(self.null_scores) or 1e-300

    @cached_property
    def unit(self) -> float:
        """The deviance that a share of 1 stands for."""
        if self.loss.has_dispersion:
            return self.n_rows * min(self.information, 1.0)
        return self.null_loss * (_TYPICALLY_LEFT if self.is_default else 1.0)

    @cached_property
    def working_target(self) -> Array:
        """What a column must correlate with to improve on the intercept."""
        return self.target if self.is_default else self.residual(self.null_scores) / self.weights

    def _whole(self, scores: Array) -> Array:
        return scores if self.offset is None else scores + self.offset

    def losses(self, scores: Array) -> Array:
        """Give each row's loss."""
        return self.loss.value(self.target, self._whole(scores))

    def total(self, scores: Array) -> float:
        """Give the weighted sum of the losses."""
        return float(self.losses(scores) @ self.weights)

    def around(self, reference: Array) -> Self:
        """Give the likelihood whose divergence from a reference's scores is to be measured.

        A Tweedie loss need not be convex in the scores, so its target becomes their means.
        """
        if not isinstance(self.loss, Tweedie) or self.loss.power == 1:
            return self
        return replace(self, target=self.loss.inverse_link(self._whole(reference)))

    def divergence(self, scores: Array, reference: Array) -> float:
        """Give the rise in the total loss from a reference's scores, less its linear part."""
        own = self.around(reference)
        slope = 2 * float(np.vdot(own.residual(reference), scores - reference))
        return max(own.total(scores) - own.total(reference) + slope, 0.0)

    def held_out(self, scores: Array) -> Array:
        """Give each row's loss, for scores from fits that did not see it."""
        return self.bounded(self.loss.leave_one_out(self.target, self._whole(scores)))

    def bounded(self, losses: Array) -> Array:
        """Limit the outliers that a robust fit ignores: they would hide what it gains."""
        if not isinstance(self.loss, RobustLoss):
            return losses
        return losses.clip(max=_OUTLIER * max(trimmed_mean(losses), self._least_limit))

    @cached_property
    def _least_limit(self) -> float:
        losses = self.losses(self.null_scores)
        return _LEAST_LIMIT * (trimmed_mean(losses) or float(losses.mean()))

    def bounded_total(self, scores: Array) -> float:
        """Give the total loss by which models are compared."""
        return float(self.bounded(self.losses(scores)) @ self.weights)

    def residual(self, scores: Array) -> Array:
        """Give the weighted direction in which each score should move."""
        return np.asarray(self.loss.gradient(self.target, self._whole(scores)) * -self.weights)

    def curvature(self, scores: Array) -> Array:
        """Give each row's weight in each output's own block of the Hessian."""
        curvature: Array = self.loss.curvature(self.target, self._whole(scores))
        if self.loss.has_dispersion and curvature.min() <= 0:
            # A row with a slope and no curvature has no working response, so all share the mean.
            curvature = np.full(scores.shape, max(curvature.mean(), 0) or 1.0)
        curvature = curvature * self.weights
        if len(scores) > 1:
            # Most rows say nothing about most classes, and zeros are skipped.
            curvature[curvature < 0.01 * curvature.mean(axis=1, keepdims=True)] = 0.0
        return curvature

    def noise_total(self, scores: Array) -> float:
        """Give the number of rows times the dispersion: what a useless parameter takes off."""
        if self.is_default:
            return self.total(scores)
        variance = (np.square(self.residual(scores)) / self.weights).sum()
        return float(self.n_rows * variance / self.curvature(scores).sum())

    def calibrated(self, scores: Array) -> Self:
        """Measure the dispersion at a rough fit, as quasi-likelihood does.

        The mean loss is no estimate of it: for rare counts it is several times too small.
        """
        losses = self.losses(scores)
        # An outlier's limit follows the other rows, so it must not count their gain again.
        total = (losses * (self.bounded(losses) == losses)) @ self.weights
        ratio = total / (self.noise_total(scores) + 1e-300)
        return replace(self, information=float(np.clip(ratio, 0.01, 4.0)) if ratio > 0 else 1.0)

    def deviance(self, total: Any) -> Any:
        """Put a total loss on the scale where one useless parameter gains 1 on average."""
        if not self.loss.has_dispersion:
            return total
        return self.information * self.deviance_of_squares(total)

    def deviance_of_squares(self, squares: Any) -> Any:
        """Do the same for a sum of squared working residuals, if there is a dispersion."""
        if isinstance(squares, float):  # Most calls have one number, on which NumPy is slow.
            return self.n_rows * math.log(max(squares, 0.0) / self.null_loss + EXACT)
        return self.n_rows * np.log(np.maximum(squares, 0) / self.null_loss + EXACT)


@dataclass(frozen=True)
class PartialLikelihood(Likelihood):
    """Cox's likelihood. The target marks the events, and no intercept changes it."""

    loss: Cox

    @classmethod
    def bound(cls, y: Array, weights: Array) -> "PartialLikelihood":
        """Wrap a survival target."""
        loss = Cox(RiskSets(y, weights))
        return cls(loss, loss.encode(y["event"]), weights)

    def __getitem__(self, rows: Any) -> Likelihood:
        assert self.loss.risk_sets is not None
        return self.bound(self.loss.risk_sets.y[rows], self.weights[rows])

    @cached_property
    def intercept(self) -> Array:
        """The scores of a model with no columns."""
        return np.zeros(1)

    @cached_property
    def unit(self) -> float:
        """The Poisson deviance of the events. The null loss would grow faster than the rows."""
        events = self.target[0] > 0
        expected = self.loss.curvature(self.target, self.null_scores)[0, events]
        return max(float(-2 * np.log(expected) @ self.weights[events]), 1.0)


def _light_class_factor(classes: Array, weights: Array) -> float:
    """Give how many times as much the rows say as their effective number, if a class is light.

    That is a useless column's information over the variance of its score (Rao and Scott, 1984),
    up to where the rows of some class would have more loss to gain than without weights.
    """
    classes, weights = classes[weights > 0], weights[weights > 0]
    _, codes, counts = np.unique(classes, return_inverse=True, return_counts=True)
    totals = np.bincount(codes, weights)
    shares = totals / totals.sum()
    if shares.max() == 1:
        return 1.0
    squares = (1 - 2 * shares + shares @ shares)[codes]
    limits = counts * np.log(counts / len(codes)) / (totals * np.log(shares))
    return max(float(min(squares @ weights / (squares @ weights**2), limits.min())), 1.0)


def effective_weights(weights: Array | None, n_rows: int) -> Array:
    """Scale weights to add up to the effective number of rows."""
    if weights is None:
        return np.ones(n_rows)
    weights = weights / weights.max()
    return np.asarray(weights * (weights.sum() / (weights @ weights)))
