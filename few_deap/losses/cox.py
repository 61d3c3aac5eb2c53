"""Cox's partial likelihood, with Efron's (1977) handling of tied times."""

from dataclasses import dataclass, field

import numpy as np

from .base import Array, Loss

#: A risk this far below the largest, on the log scale, is held there so that it cannot vanish.
_LEAST_SCORE = -300.0


class RiskSets:
    """Who is still at risk at each event. ``y`` has the fields ``event`` and ``time``."""

    def __init__(self, y: Array, weights: Array | None = None) -> None:
        self.y, self.weights = y, np.ones(len(y)) if weights is None else weights
        self.times, self._step = np.unique(y["time"], return_inverse=True)
        events = np.flatnonzero(y["event"])
        self._events = events[np.argsort(self._step[events], kind="stable")]
        self._at = at = self._step[self._events]
        self._ties = np.bincount(at, minlength=len(self.times)).clip(min=1)
        # Tied events leave the risk set by equal shares, and each has their mean weight.
        self._gone = (np.arange(len(at)) - at.searchsorted(at)) / self._ties[at]
        self._mass = (self._by_time(self.weights[self._events]) / self._ties)[at]

    def _by_time(self, values: Array) -> Array:
        return np.bincount(self._at, values, len(self.times))

    def _risks(self, scores: Array) -> tuple[Array, Array]:
        """Give each row's risk as a share of the largest, and the total at risk at each event."""
        risks = np.exp(np.maximum(scores - scores.max(), _LEAST_SCORE))
        return risks, self._at_risk(risks * self.weights)

    def _at_risk(self, values: Array) -> Array:
        """For each event, add up the values of the rows at risk."""
        at_risk = np.bincount(self._step, values)[::-1].cumsum()[::-1]
        tied = self._by_time(values[self._events])
        return np.asarray(at_risk[self._at] - self._gone * tied[self._at])

    def _so_far(self, values: Array) -> Array:
        """For each row, add up the values of the events at which it was at risk."""
        sums: Array = self._by_time(values).cumsum()[self._step]
        sums[self._events] -= self._by_time(values * self._gone)[self._at]
        return sums

    def expected(self, scores: Array) -> Array:
        """Give each row's expected number of events, while it was at risk."""
        risks, totals = self._risks(scores)
        return np.asarray(risks * self._so_far(self._mass / totals))

    def losses(self, scores: Array) -> Array:
        """Share twice the negative log partial likelihood among the rows."""
        risks, totals = self._risks(scores)
        logs = self._by_time(np.log(totals / self._mass)) / self._ties
        # These add up to 0. They charge a row for the risk that it brings to others' events.
        halves = self.expected(scores) - self.y["event"]
        halves[self._events] += logs[self._at] - np.log(risks[self._events])
        return np.asarray(2 * halves)

    def derivatives(self, X: Array, scores: Array) -> tuple[Array, Array]:
        """Give each row's part of the gradient by the coefficients, and the exact Hessian."""
        (risks, totals), expected = self._risks(scores), self.expected(scores)
        events, steps = self._events, self._mass / totals
        means, gradients = np.empty((len(events), X.shape[1])), np.empty(X.shape)
        for at, column in enumerate(X.T):
            means[:, at] = mean = self._at_risk(column * risks * self.weights) / totals
            gradients[:, at] = column * (expected - self.y["event"]) - risks * self._so_far(
                steps * mean
            )
            gradients[events, at] += (self._by_time(mean) / self._ties)[self._at]
        hessian = X.T * (expected * self.weights) @ X - means.T * self._mass @ means
        return gradients * self.weights[:, None], hessian

    def baseline(self, scores: Array) -> tuple[Array, Array]:
        """Give the times of events, and the cumulative hazard there for a score of 0."""
        hazard = self._by_time(self._mass / self._risks(scores)[1]).cumsum()
        steps = np.unique(self._at)
        return self.times[steps], hazard[steps] * np.exp(-scores.max())


@dataclass(frozen=True)
class Cox(Loss):
    """The loss of a survival task. A row's loss depends on the others, so it needs risk sets."""

    risk_sets: RiskSets | None = field(default=None, compare=False, repr=False)
    name = "partial likelihood"
    has_dispersion = False

    @property
    def _sets(self) -> RiskSets:
        assert self.risk_sets is not None
        return self.risk_sets

    def value(self, target: Array, scores: Array) -> Array:  # noqa: D102
        return self._sets.losses(scores[0])

    def gradient(self, target: Array, scores: Array) -> Array:  # noqa: D102
        return np.asarray(self._sets.expected(scores[0]) - target)

    def curvature(self, target: Array, scores: Array) -> Array:  # noqa: D102
        # With the baseline hazard held fixed. That errs on the high side, and so on the safe one.
        return self._sets.expected(scores[0])[None]


def excess_events(y: Array, weights: Array | None = None) -> Array:
    """Give the martingale residuals of a model with no columns."""
    return np.asarray(y["event"] - RiskSets(y, weights).expected(np.zeros(len(y))))
