"""Weigh what candidates would gain against their price: by joining the guide, or by a swap."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..gp.operators import Array
from .guide import Guide
from .screen import N_BLOCKS, Projection, Removal
from .terms import Term, is_column

_BLOCK_CELLS = 2**17
#: A parent need not earn its place yet, so it pays only this share of its price.
_PARENT_SHARE = 0.5


@dataclass(frozen=True)
class Appraisal:
    """One candidate beside one guide. Values are falls in the guide's objective."""

    term: Term
    output: Array
    #: From joining, or from replacing ``replaces`` if that is better.
    profit: float
    replaces: Term | None
    joining: float
    #: From joining, at a parent's price.
    promise: float
    #: From replacing all engineered members, but for a constant.
    alone: float
    #: The gain in each block of rows.
    blocks: Array

    @property
    def merit(self) -> float:
        """How much the search should want to keep it."""
        return self.profit + 1 if self.profit > max(self.promise, 0) else self.promise


class Appraiser:
    """Appraises terms for one guide."""

    def __init__(self, guide: Guide) -> None:
        self.guide, self.screen = guide, guide.screen
        end = guide.offset + len(guide.members)
        positions = list(range(end - len(guide.engineered), end))
        self.refunds = np.array(
            guide.prices.marginal(guide.engineered, guide.members, joining=False)
        )
        self.restart = self.screen.removal(positions) if positions else None
        self.singles = self.screen.singles(positions)
        self.worths = -self.screen.deviance(-np.square(self.singles.amounts).sum(axis=0))
        self._swap_refunds = self.refunds
        if positions and guide.space.likelihood.classification:
            # Where a feature separates classes, the quadratic model of its removal is far off.
            losses = guide.losses_without[-len(positions) :]
            far_off = losses > 2 * self.worths + 5
            self.worths = np.where(far_off, losses, self.worths)
            self._swap_refunds = np.where(far_off, -1e6, self.refunds)

    def removal_of(self, member: Term | None) -> Removal | None:
        """Describe the removal of one engineered member."""
        if member is None:
            return None
        at = self.guide.engineered.index(member)
        return Removal(self.singles.directions[:, :, [at]], self.singles.amounts[:, [at]])

    def glance(self, terms: Sequence[Term]) -> Array:
        """Give rough gains before prices, as rows: by joining, by the best swap, and alone."""
        space, gains = self.guide.space, np.empty((3, len(terms)))
        step = max(_BLOCK_CELLS // space.n_rows, 32)  # Blocks stay in the processor's cache.
        for start in range(0, len(terms), step):
            projection = self.screen.project(space.outputs(terms[start : start + step]))
            gains[:, start : start + step] = self._gains(projection)[:3]
        return gains

    def _gains(self, projection: Projection) -> tuple[Array, Array, Array, Array]:
        joining = self.screen.deviance(projection.explained())
        if self.restart is None:
            return joining, np.full(len(joining), -np.inf), joining, np.zeros(len(joining), int)
        swaps = self.screen.deviance(projection.explained_by_swaps(self.singles))
        swaps += self._swap_refunds
        alone = self.screen.deviance(projection.explained(self.restart))
        return joining, swaps.max(axis=1), alone, swaps.argmax(axis=1)

    def __call__(self, terms: Sequence[Term]) -> list[Appraisal]:
        """Appraise terms in full."""
        guide, screen = self.guide, self.screen
        outputs = guide.space.outputs(terms)
        projection = screen.project(outputs)
        joining, swapping, alone, swapped = self._gains(projection)
        support, blocks = screen.scrutinise(outputs, projection)
        prices = np.array(guide.prices.marginal(terms, guide.members, joining=True))
        swap_prices = np.array(guide.prices.marginal(terms, guide.members, joining=False))
        freedom = (1 - screen.ridge / projection.lengths).sum(axis=0) * screen.likelihood.overlap
        doubt = np.where(support > prices + 2 * freedom, 0, np.maximum(joining - support, 0))
        joining = joining - doubt - 2 * freedom
        swapping = swapping - doubt - swap_prices - 0.5
        return [
            Appraisal(
                term,
                outputs[i],
                float(max(joining[i] - prices[i], swapping[i])),
                guide.engineered[swapped[i]] if swapping[i] > joining[i] - prices[i] else None,
                float(joining[i] - prices[i]),
                float(joining[i] - _PARENT_SHARE * prices[i]),
                float(alone[i] - doubt[i] - prices[i]),
                blocks[i],
            )
            if outputs[i].any() and (is_column(term) or not guide.space.repeats_a_flag(term))
            else Appraisal(term, outputs[i], -1e6, None, -1e6, -1e6, -1e6, np.zeros(N_BLOCKS))
            for i, term in enumerate(terms)
        ]
