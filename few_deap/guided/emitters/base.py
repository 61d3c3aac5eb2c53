"""What an emitter is, and what it proposes."""

import random
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ...gp.expr import Expr
from ..rival import Rival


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

    An emitter keeps no memory from one call to the next. What it proposes need not be good or
    even valid: candidates are simplified, checked against the limits and screened.

    Attributes
    ----------
    name : str
        What its children have as ``emitter``. By default the class's name.
    rivals : tuple of str
        The kinds of :class:`Rival` that it is called with in each generation. By default all.
    tunes : bool
        Whether it fits its candidates' constants itself. By default the best are fitted later.
    """

    rivals: tuple[str, ...] = ("best", "small", "empty", "learner")
    tunes: bool = False

    @property
    def name(self) -> str:  # noqa: D102
        return type(self).__name__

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
