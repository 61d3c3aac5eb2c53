"""What an emitter is, and what it proposes."""

import copy
import random
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple, Self

from ...gp.expr import Expr
from ..front.rival import Rival


class Candidate(NamedTuple):
    """A proposed formula, and the formulas that it was made from.

    Attributes
    ----------
    formula : few_deap.gp.Expr, str or deap.gp.PrimitiveTree
        The proposal. A sum is judged whole, and each of its summands becomes a child.
    parents : tuple of few_deap.gp.Expr
        Those among them that are in the population become the child's ``parents``.
    """

    formula: Any
    parents: tuple[Expr, ...] = ()


class Emitter(ABC):
    """A source of candidates for :func:`varGuided`. Subclass it, and define ``__call__``.

    What it proposes need not be good or even valid: candidates are simplified, checked against the
    limits and screened. It keeps no memory. In each generation :meth:`tell` hears which of its
    candidates the population's models use, so a checkpoint of the population loses nothing.

    Attributes
    ----------
    name : str
        What its children have as ``emitter``. By default the class's name.
    rivals : tuple of str
        The kinds of :class:`Rival` that it is called with in each generation. By default all.
    tunes : bool
        Whether it fits its candidates' constants itself. By default the best are fitted later.
    effort : float
        The factor on its usual amount of work, which :meth:`tell` sets and :meth:`budget` applies.
    """

    rivals: tuple[str, ...] = ("best", "small", "empty", "learner")
    tunes: bool = False
    effort: float = 1.0

    @property
    def name(self) -> str:  # noqa: D102
        return type(self).__name__

    def tell(self, survivors: Sequence[Expr], average: float) -> Self:
        """Hear how the earlier candidates did.

        Parameters
        ----------
        survivors : sequence of few_deap.gp.Expr
            This emitter's formulas that are terms of the front's models.
        average : float
            The mean number of those over all emitters.

        Returns
        -------
        Emitter
            A copy to run in this generation, with an ``effort`` from a half to two.
        """
        twin = copy.copy(self)
        twin.effort = min(max((1 + len(survivors)) / (1 + average), 0.5), 2.0)
        return twin

    def budget(self, count: float, rng: random.Random) -> int:
        """Scale an amount of work by the ``effort``.

        Parameters
        ----------
        count : float
            The usual amount.
        rng : random.Random
            Decides which way a fraction is rounded.

        Returns
        -------
        int
            The amount for this generation.
        """
        return int(count * self.effort + rng.random())

    @abstractmethod
    def __call__(self, rival: Rival, parents: Sequence[Expr], rng: random.Random) -> Iterable[Any]:
        """Propose formulas.

        Parameters
        ----------
        rival : Rival
            The model to improve on.
        parents : sequence of few_deap.gp.Expr
            The population's formulas.
        rng : random.Random
            The only source of chance to use.

        Returns
        -------
        iterable
            Each a :class:`Candidate`, or just its formula.
        """
