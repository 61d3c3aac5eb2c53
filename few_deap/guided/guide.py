"""The guide: a linear model on the search rows, and what it is worth."""

import copy
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np

from ..gp.operators import Array
from ..linear.ridge import RidgeFit, fit_ridge
from .prices import Prices
from .screen import Screen
from .terms import Term, is_column, is_operator


class Guide:
    """A fitted model of some members, alone or (``dense``) beside all raw columns.

    Its ``objective`` is the leave-one-out deviance plus the price of the members. Its fit never
    changes: each step of the search makes a new guide.
    """

    def __init__(
        self, prices: Prices, members: Sequence[Term], dense: bool, start: "Guide | None" = None
    ) -> None:
        self.prices, self.space, self.dense = prices, prices.space, dense
        self.members = sorted(dict.fromkeys(members), key=is_operator)
        self.engineered = [term for term in self.members if not is_column(term)]
        background = self.space.background if dense else np.empty((0, self.space.n_rows))
        self.design = np.concatenate([background, self.space.outputs(self.members, keep=True)])
        #: The position of the first member among the coefficients.
        self.offset = 1 + len(background)
        self.fit: RidgeFit = fit_ridge(self.design.T, self.space.likelihood, *self._start(start))
        self.price = prices.total(self.members, dense)
        #: Below this objective, the other treatment of raw columns may have caught up.
        self.safe_above: float = np.inf if start is None else start.safe_above
        #: Candidates that a refit has turned down.
        self.refused: set[Term] = set()

    def _start(self, other: "Guide | None") -> tuple[Array, ...]:
        if other is None:
            return ()
        source = {term: other.offset + i for i, term in enumerate(other.members)}
        shared = range(self.offset) if self.dense == other.dense else [0] + [-1] * (self.offset - 1)
        origin = np.array([*shared, *(source.get(term, -1) for term in self.members)])
        coef = np.where(origin >= 0, other.fit.coef[:, origin], 0.0)
        fresh = 1.0 if self.space.likelihood.classification else 0.01
        penalty = np.where(origin >= 0, other.fit.penalty[origin], fresh)
        likelihood = self.space.likelihood
        if likelihood.classification and len(np.unique(origin[origin >= 0])) < len(
            other.fit.penalty
        ):
            # Without a column that they balanced, large coefficients are a very poor start.
            scores = coef[:, 1:] @ self.design + coef[:, :1]
            shrinks = (1.0, 0.5, 0.1, 0.0)
            coef *= min(shrinks, key=lambda s: likelihood.losses(s * scores) @ likelihood.weights)
        return coef, penalty

    def changed(self, add: Sequence[Term] = (), drop: Sequence[Term] = ()) -> "Guide":
        """Refit with other members."""
        members = [term for term in self.members if term not in drop]
        return Guide(self.prices, [*members, *add], self.dense, self)

    def spelled_out(self) -> "Guide":
        """Give the same fit of a narrow table, with each raw column as a member."""
        twin = copy.copy(self)
        twin.members = [(column,) for column in range(self.offset - 1)] + self.engineered
        twin.dense, twin.offset = False, 1
        return twin

    @cached_property
    def losses_without(self) -> Array:
        """For each member, the rise in deviance when one Newton step makes up for its removal."""
        fit, likelihood = self.fit, self.space.likelihood
        before = likelihood.losses(fit.scores) @ likelihood.weights
        rises = np.empty(len(self.members))
        for index, covariances in enumerate(self.screen.covariances(self.offset)):
            at = self.offset + index
            step = covariances * (fit.coef[:, at] / covariances[:, at])[:, None]
            scores = fit.scores - step[:, 1:] @ self.design - step[:, :1]
            rises[index] = likelihood.losses(scores) @ likelihood.weights - before
        return rises / fit.noise

    @cached_property
    def screen(self) -> Screen:
        """Scores candidates against this model."""
        return Screen(self.space.likelihood, self.design, self.fit, self.space.groups)

    @cached_property
    def objective(self) -> float:
        """What the search minimises."""
        return self.screen.leave_one_out() + self.price

    def __copy__(self) -> "Guide":
        twin = object.__new__(Guide)
        vars(twin).update(vars(self))
        return twin

    def __deepcopy__(self, memo: dict[int, Any]) -> "Guide":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # An individual that is sent to a worker need not carry its guide.
