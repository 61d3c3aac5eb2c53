"""Keep, of many candidates, the few that would add most to some rival."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from ...gp.expr import Expr
from ...gp.operators import Array
from ...gp.simplify import summands
from ..constants.tuning import FIT_ROWS, tuned
from ..front.rival import Rival
from ..space.constraints import obeys_constraints
from ..space.limits import depth, is_sound, may_be_term
from ..space.space import Space

_BLOCK_CELLS = 2**17
#: The most candidates of one emitter that are simplified and screened in full.
#: Half as many do until the table has shown some structure.
_SHORTLIST = 36


@dataclass(frozen=True)
class Proposal:
    """A simplified candidate, and where it came from."""

    formula: Expr
    emitter: str
    parents: tuple[Expr, ...]
    is_tuned: bool = False


class Screening:
    """The candidates of one generation, with their gains less their penalties."""

    def __init__(self, rivals: list[Rival], known: Iterable[Expr], max_depth: int) -> None:
        self.rivals, self.space, self._max_depth = rivals, rivals[0].space, max_depth
        self._seen = set(known)
        self.proposals: list[Proposal] = []
        #: For each rival, a row for each proposal: by joining, and in each member's place.
        self._gains = [np.empty((0, 1 + len(rival.members))) for rival in rivals]

    def terms(self, formula: Expr) -> list[Expr]:
        """List the terms that a formula gives: itself, or the summands of a sum."""
        if formula.name not in ("add", "sub"):
            return [formula]
        return [self.space.simplifier.feature(one) for one in summands(formula) if one.args]

    def add(self, proposals: Iterable[Proposal]) -> None:
        """Simplify candidates, and screen those that are new and within the limits."""
        space, fresh = self.space, []
        for proposal in self._shortlist(list(proposals)):
            formula = space.simplifier.feature(proposal.formula)
            if not is_sound(formula, space):  # Simplifying may have called for another operator.
                formula = proposal.formula
            if formula not in self._seen and formula.args and self._is_allowed(formula):
                fresh.append(replace(proposal, formula=formula))
            self._seen.add(formula)
        step = max(_BLOCK_CELLS // space.n_rows, 16)  # Blocks stay in the processor's cache.
        blocks = [self._screen(fresh[at : at + step]) for at in range(0, len(fresh), step)]
        self._gains = [np.concatenate(parts) for parts in zip(self._gains, *blocks, strict=True)]
        self.proposals += fresh

    def _shortlist(self, proposals: list[Proposal]) -> list[Proposal]:
        """Thin out a long list by a first look, since simplifying costs more than screening."""
        space = self.space
        if space.task.constraints is not None:
            proposals = [
                one
                for one in proposals
                if all(obeys_constraints(part, space) for part in summands(one.formula))
            ]
        most = _SHORTLIST if self.rivals[0].is_rich else _SHORTLIST // 2
        listed = list({one.formula: one for one in proposals if one.formula.columns}.values())
        if len(space.names) < len(space.operators):  # A user's may fail on unchecked arguments.
            listed = [one for one in listed if is_sound(one.formula, space)]
        if len(listed) <= most:
            return listed
        outputs = space.outputs([one.formula for one in listed])
        node = self.rivals[0].cost.terms(space.columns[:1]) / 2
        sizes = np.where(outputs.any(axis=1), node * [one.formula.size for one in listed], np.inf)
        ranks = [
            np.argsort(np.argsort(sizes - rival.screen(outputs).max(axis=1), kind="stable"))
            / weight
            for weight, rival in zip((2, 1, 1, 1), self.rivals, strict=False)
        ]
        ranked = np.argsort(np.min(ranks, axis=0), kind="stable").tolist()
        sound = (at for at in ranked if is_sound(listed[at].formula, space))
        return [listed[at] for at in sorted(islice(sound, most))]

    def _is_allowed(self, formula: Expr) -> bool:
        terms = self.terms(formula)
        return bool(terms) and all(
            depth(one) <= self._max_depth and may_be_term(one, self.space) for one in terms
        )

    def _screen(self, proposals: list[Proposal]) -> list[Array]:
        space = self.space
        outputs = space.outputs([one.formula for one in proposals])
        formulas, unusable = [one.formula for one in proposals], ~outputs.any(axis=1)
        costs = {rival.cost: rival for rival in self.rivals}
        priced = {cost: rival.costs(formulas, outputs) for cost, rival in costs.items()}
        return [
            rival.screen(outputs) - np.where(unusable, np.inf, priced[rival.cost])[:, None]
            for rival in self.rivals
        ]

    def ranked(self) -> Iterator[tuple[Proposal, Rival, Expr | None]]:
        """Take turns among the rivals. Yield each one's next best, and the member it would replace.

        As in MAP-Elites, a rival first takes one formula of each size and set of columns.
        """
        best = self._gains[0]
        orders = [(0, best[:, :1], 0), *((at, own, 0) for at, own in enumerate(self._gains))]
        orders += [(0, best[:, 1:], 1)] * bool(self.rivals[0].members)
        queues = [self._queue(*order) for order in orders]
        taken: set[int] = set()
        while queues:
            for queue in list(queues):
                found = next((one for one in queue if one[0] not in taken), None)
                if found is None:
                    queues.remove(queue)
                else:
                    taken.add(found[0])
                    yield self.proposals[found[0]], found[1], found[2]

    def _queue(
        self, which: int, gains: Array, first: int
    ) -> Iterator[tuple[int, Rival, Expr | None]]:
        rival, niches, waiting = self.rivals[which], set(), []
        best = np.nan_to_num(gains.max(axis=1), nan=-np.inf, neginf=-np.inf)
        places = [None, *rival.members][first:]
        for at in np.argsort(-best, kind="stable")[: np.isfinite(best).sum()].tolist():
            formula = self.proposals[at].formula
            entry = (at, rival, places[int(gains[at].argmax())])
            niche = (frozenset(formula.columns), formula.size // 2)
            if niche in niches and not (which == 0 and best[at] > 0 and formula.type is bool):
                waiting.append(entry)
            else:
                niches.add(niche)
                yield entry
        yield from waiting

    def tune(self, count: int, rng: random.Random) -> None:
        """Fit the constants of the leading candidates, and screen the results too."""
        results: list[Proposal] = []
        leading = (
            entry
            for entry in self.ranked()
            if not entry[0].is_tuned and _may_take_constants(entry[0].formula, self.space)
        )
        for proposal, rival, replaced in islice(leading, count):
            narrow = rival.narrowed(FIT_ROWS, rng).without([replaced] if replaced else [])
            results.append(replace(proposal, formula=tuned(proposal.formula, narrow)))
        self.add(results)


def _may_take_constants(formula: Expr, space: Space) -> bool:
    """Tell whether some column has enough values for a constant to change the formula's shape."""
    columns = [space.columns[at] for at in formula.columns]
    return not all(one.type is bool or 0 < len(space.levels(one)) <= 3 for one in columns)
