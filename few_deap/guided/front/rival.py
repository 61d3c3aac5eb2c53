"""A model to breed against."""

import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from ...gp.expr import Expr
from ...gp.operators import Array
from ...linear.score_test import ScoreTest, score_tests
from ...losses.choice import scores_for
from ..cost.cost import Cost
from ..space.space import Space
from .linear_model import LinearModel


@dataclass(frozen=True, eq=False)
class Rival:
    """A model whose residual is worth breeding against. An :class:`Emitter` is given one.

    Attributes
    ----------
    kind : {"empty", "small", "best", "learner"}
        The model with no terms, a small and the best model of the front, or the out-of-fold
        predictions of the user's learner.
    members : tuple of few_deap.gp.Expr
        The model's terms.
    """

    kind: str
    members: tuple[Expr, ...]
    space: Space
    #: One for each output. The members are the last columns.
    tests: Sequence[ScoreTest]
    #: The front's best model, which tells how much is left to explain.
    leader: LinearModel
    cost: Cost
    #: The share of the rows that the tests see.
    share: float = 1.0
    #: The sum of squares that the tests do not see, where their target is a reference's scores.
    noise: float = 0.0
    #: What members that were taken out had gained beyond their prices. A newcomer must beat that.
    debt: float = 0.0

    @classmethod
    def of(
        cls,
        kind: str,
        model: LinearModel,
        leader: LinearModel | None = None,
        cost: Cost | None = None,
    ) -> "Rival":
        """Make a model a rival.

        :meta private:
        """
        leader = leader or model
        return cls(kind, model.members, model.space, model.tests(), leader, cost or leader.cost)

    @classmethod
    def of_learner(cls, residual: Array, leader: LinearModel) -> "Rival":
        """Make a rival of a learner's out-of-fold residual.

        :meta private:
        """
        space, likelihood = leader.space, leader.space.likelihood
        residual = residual[space.order].T[-len(likelihood.target) :]
        if likelihood.is_default:
            mean = likelihood.target - residual / likelihood.scale
            # Many learners give probabilities of 0, or none.
            scores = likelihood.loss.link(
                mean if likelihood.loss.has_dispersion else mean.clip(0.03, 0.97)
            )
        else:
            rows = space.rows
            scores = scores_for(likelihood.loss, rows.y - residual[0], rows.y) - likelihood.origin
            scores = (scores - (0 if rows.offset is None else rows.offset)) / likelihood.scale
        columns = [member for member in leader.members if not member.args]
        ridge = np.full(len(columns) + 1, 0.1)
        tests = score_tests(likelihood, space.outputs(columns), scores, ridge, fixed_scores=True)
        return cls("learner", tuple(columns), space, tests, leader, leader.cost)

    @property
    def columns(self) -> list[Expr]:
        """Each of the table's columns, as a formula."""
        return self.space.columns

    @cached_property
    def residual(self) -> Array:
        """What the model leaves, of shape (n_outputs, n_rows), aligned with :meth:`values`."""
        residual = np.zeros((len(self.tests), self.space.n_rows))
        for own, test in zip(residual, self.tests, strict=True):
            own[test.rows] = test.residual * test.roots
        return residual

    def values(self, formula: Expr) -> Array:
        """Compute a formula on the search rows.

        Parameters
        ----------
        formula : few_deap.gp.Expr
            The formula.

        Returns
        -------
        ndarray of shape (n_rows,)
            Floats, which must not be changed.
        """
        return self.space.values(formula)

    def gains(self, formulas: Sequence[Expr]) -> Array:
        """Tell by the score test what each formula would add to the model.

        Parameters
        ----------
        formulas : sequence of few_deap.gp.Expr
            The candidates.

        Returns
        -------
        ndarray of shape (n_formulas,)
            The fall in deviance, before any penalty.
        """
        return self.screen(self.space.outputs(formulas))[:, 0]

    def screen(self, outputs: Array) -> Array:
        """Give standardised candidates' gains: by joining, and then in each member's place."""
        return self._screen(outputs, lambda test: test.take(outputs))

    def screen_rows(self, outputs: Array) -> Array:
        """Do the same for a rival with one output, and candidates on only its rows."""
        return self._screen(outputs, lambda _: outputs)

    def _screen(self, outputs: Array, on_rows: Callable[[ScoreTest], Array]) -> Array:
        explained = np.zeros((len(outputs), 1 + len(self.members)))
        for test in self.tests:
            projection = test.project(on_rows(test))
            explained[:, 0] += projection.gains
            if self.members:
                explained[:, 1:] += test.swap_gains(projection, len(test.coef) - len(self.members))
        gains: Array = self.gain(explained)
        gains[:, 1:] += self.member_costs
        return gains

    @cached_property
    def member_costs(self) -> Array:
        """What each member's removal saves."""
        return self.costs(self.members, self.space.outputs(self.members))

    def costs(self, formulas: Sequence[Expr], outputs: Array | None = None) -> Array:
        """Give what each formula must gain. With its standardised values, that is robust too."""
        leader = self.leader
        # Without terms, the residual holds all the signal, and says nothing about the noise.
        effects = (
            leader.design_effects(formulas, outputs)
            if outputs is not None and leader.n_terms
            else 1.0
        )
        if self.cost.projected:
            return self.cost.terms(formulas, (), effects)
        # Gains are on the rows that were fitted, and held-out rows would take this much back.
        return (
            self.cost.terms(formulas, leader.members, effects) + 2 * self.space.likelihood.freedom
        )

    @property
    def constant_cost(self) -> float:
        """What one more constant must gain on this rival's rows."""
        return self.leader.cost.constant(self.share)

    @cached_property
    def removal_losses(self) -> Array:
        """The rise in deviance from each member's removal."""
        lost = sum(test.losses_without[len(test.coef) - len(self.members) :] for test in self.tests)
        return np.asarray(-self.gain(-lost))

    @cached_property
    def squares(self) -> float:
        """The tests' sum of squares."""
        return sum(test.squares for test in self.tests)

    def deviance(self, squares: Any) -> Any:
        """Convert the tests' sum of squares to a deviance, up to a constant."""
        likelihood = self.space.likelihood
        if not likelihood.loss.has_dispersion:
            return squares * likelihood.overlap
        return self.share * likelihood.deviance_of_squares((squares + self.noise) / self.share)

    def gain(self, explained: Any) -> Any:
        """Convert a fall in the sum of squares to a fall in deviance."""
        return self.deviance(self.squares) - self.deviance(self.squares - explained)

    @property
    def unexplained(self) -> float:
        """The share of the loss that the front's best model leaves."""
        return self.leader.held_out_loss / self.space.likelihood.null_loss

    @property
    def is_precise(self) -> bool:
        """Whether so little is left to explain that there may be a law."""
        return self.leader.is_precise

    @property
    def is_rich(self) -> bool:
        """Whether the table has shown enough structure to repay a thorough search.

        :meta private:
        """
        return self.is_precise or len(self.leader.engineered) > 2

    @property
    def is_exact(self) -> bool:
        """Whether the front's best model leaves only rounding error, and is no patchwork."""
        return self.leader.is_exact

    def without(self, members: Sequence[Expr]) -> "Rival":
        """Give the rival that lacks some members, by one Newton step."""
        kept = [member not in members for member in self.members]
        if all(kept):
            return self
        mask = np.r_[np.ones(len(self.tests[0].coef) - len(kept), dtype=bool), kept]
        left = tuple(member for member in self.members if member not in members)
        bare = replace(self, members=left, tests=[test.keeping(mask) for test in self.tests])
        saved = self.share * self.cost.terms([one for one in self.members if one in members]).sum()
        lost = bare.gain(bare.squares - self.squares)
        return replace(bare, debt=self.debt + max(lost - saved, 0.0))

    def is_promising(self, terms: Sequence[Expr], gain: float) -> bool:
        """Tell whether terms that gain so much as they stand are worth fitting.

        :meta private:
        """
        if self.is_precise or any(term in self.space.given for term in terms):
            return True
        price = self.share * self.cost.terms(terms, self.leader.members).sum()
        return bool(gain - self.debt > self.space.settings.promise * price)

    def narrowed(self, n_rows: int, rng: random.Random) -> "Rival":
        """Give the rival for one output, drawn by its share of the loss, on a sample of rows."""
        test = self.tests[0]
        if len(self.tests) > 1:
            (test,) = rng.choices(self.tests, [one.squares + 1e-9 for one in self.tests])
        whole = self.space.n_rows
        # Few rows may matter to an output, so its sample is drawn from more of the table.
        n_rows = min(int(n_rows * whole * self.share / max(len(test.roots), 1)), whole)
        share = min(n_rows / whole, self.share)
        debt = self.debt * share / self.share / len(self.tests)
        return replace(self, tests=[test.head(n_rows)], share=share, debt=debt)
