"""The toolbox's own crossover and mutation."""

import random
from collections.abc import Iterator, Sequence

from deap.base import Toolbox

from ...gp.expr import Expr
from ...gp.trees import Feature, from_tree, to_nodes
from ...options import check_count, check_real
from ...tools.variation import breed
from ..front.rival import Rival
from .base import Candidate, Emitter


class MateAndMutate(Emitter):
    """Breed blindly with a toolbox's current ``mate`` and ``mutate``.

    Parameters
    ----------
    toolbox : deap.base.Toolbox
        The toolbox.
    count : int, default=16
        How many children to make.
    crossover_rate : float, default=0.5
        The share of them that come from crossover.
    """

    rivals = ("best",)

    def __init__(self, toolbox: Toolbox, count: int = 16, *, crossover_rate: float = 0.5) -> None:
        check_count("count", count, 0)
        check_real("crossover_rate", crossover_rate, 0, 1)
        self.toolbox, self.count, self.crossover_rate = toolbox, count, crossover_rate

    def __call__(  # noqa: D102
        self, rival: Rival, parents: Sequence[Expr], rng: random.Random
    ) -> Iterator[Candidate]:
        pset = rival.space.task.pset
        trees = [Feature(to_nodes(one, pset, pset.ret)) for one in parents or rival.columns[:50]]
        for _ in range(self.budget(self.count, rng)):
            child, sources = breed(trees, self.toolbox, self.crossover_rate, rng)
            yield Candidate(child, tuple(from_tree(one, pset) for one in sources))
