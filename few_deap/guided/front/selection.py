"""Find the linear models of some formulas that the target supports."""

from dataclasses import dataclass, replace
from operator import attrgetter

import numpy as np

from ...gp.expr import Expr
from ...gp.simplify import order
from ..space.memo import memoised
from ..space.space import Space
from .background import Background, prefers_logs, raw_columns
from .linear_model import LinearModel
from .rival import Rival
from .subsets import likely_columns, subsets, walked

_OBJECTIVE = attrgetter("objective")
_MOST_PASSES = 4
#: A target of more numbers than this is long. A table of more columns is not tried on logs.
_MOST_CELLS, _MOST_LOGS = 2000, 100
#: A pass that gains less than this, and this share, has hardly changed the weights.
_SETTLED, _SETTLED_SHARE = 10.0, 0.03
#: A lead of this share is out of reach for the formulas that a ridge has no use for.
_FAR = 0.1
#: Formulas that leave this fraction of what all columns leave have no use for those.
_FRACTION = 0.25
#: The ratios of signal to noise that the linear block is tried with, and each further block.
_LINEAR_RATIOS = (0.003, 0.02, 0.07, 0.25, 1.0, 4.0, 20.0, 150.0)
_BLOCK_RATIOS = (0.03, 0.2, 1.5)


@dataclass(frozen=True)
class Selected:
    """Models that were fitted to the target."""

    #: Those whose cost is known. The reference is their average.
    models: list[LinearModel]
    #: The best of those that have no background.
    sparse: LinearModel
    #: The best sparse model of each size, fitted or not.
    path: list[LinearModel]
    #: Where there may be a law, the best model if size cost far more.
    parsimonious: LinearModel | None = None


@dataclass(frozen=True)
class Selector:
    """Subset selection on one space. The result depends only on the formulas that it is given."""

    space: Space

    def select(self, pool: list[Expr]) -> Selected:
        """Select from the raw columns and some formulas, alone and beside a ridge."""
        raw, ridges = _raw_sparse(self.space), self._ridges(())
        dense = min((one for one in ridges if one.is_plain_ridge), key=_OBJECTIVE)
        lead, beside, sparse = raw.sparse.objective - dense.objective, [dense], raw
        if pool and (lead > 0 or not self._is_slow):
            found = subsets(Rival.of("best", dense), pool)
            row = [LinearModel.of(self.space, subset, dense.background) for subset in found]
            beside = walked(row, int(np.argmin(list(found.values()))), _OBJECTIVE)
        # Where all columns win by far, a few terms cannot catch up, and are slow to try.
        reach = 4 * (dense.objective - beside[0].objective) + _SETTLED
        if pool and lead < reach + _FAR * self.space.likelihood.unit:
            sparse = self.sparse(pool, raw.sparse)
        models = [*raw.models, *ridges, *beside, *sparse.models]
        if sparse.sparse.held_out_loss > _FRACTION * dense.held_out_loss:
            leaders = sorted([sparse.sparse, beside[0]], key=_OBJECTIVE)
            for leader in leaders[: 1 if self._is_long else 2]:
                models += self._ridges(leader.members)
        best = min(models, key=_OBJECTIVE)
        parsimonious = self._parsimonious(pool, best) if best.is_precise else None
        distinct = list(dict.fromkeys(filter(None, [*models, parsimonious])))
        return Selected(distinct, sparse.sparse, sparse.path, parsimonious)

    @property
    def _is_long(self) -> bool:
        return self.space.likelihood.target.size > _MOST_CELLS

    @property
    def _is_slow(self) -> bool:
        """Whether many rows of many classes make a grid of ridges too slow."""
        return self._is_long and len(self.space.likelihood.target) > 1

    def _ridges(self, members: tuple[Expr, ...]) -> list[LinearModel]:
        """Put ridges on all columns beside some members, along a grid for each block in turn."""
        space, settings = self.space, self.space.settings
        if self._is_slow:
            return [LinearModel.of(space, members, Background())]
        logs = prefers_logs(space)
        # What a few strong terms leave is weak.
        row = [
            LinearModel.of(space, members, Background(ratio, logs=logs)) for ratio in _LINEAR_RATIOS
        ]
        models = walked(row, 1 if members else 4, _OBJECTIVE, 1)  # A ridge's cost has one minimum.
        if (best := models[0].background) and len(raw_columns(space)) <= _MOST_LOGS:
            models.append(LinearModel.of(space, members, best._replace(logs=not logs)))
        # With many rows, a product can pay for itself.
        for block in ("bends", "products")[: 1 if self._is_long else 2]:
            best = min(models, key=_OBJECTIVE).background or Background()
            grid = [best._replace(**{block: ratio}) for ratio in _BLOCK_RATIOS]  # type: ignore[arg-type]
            row = [LinearModel.of(space, members, one) for one in grid]
            # Unless the least of a block pays its way, more of it will not.
            is_worse = row[0].objective > min(map(_OBJECTIVE, models)) + settings.block_penalty
            models += row[:1] if is_worse else walked(row, 0, _OBJECTIVE, 1)
        return models

    def sparse(self, pool: list[Expr], best: LinearModel) -> Selected:
        """Select again and again, each time with the weights and residual of the best so far."""
        space = self.space
        empty, models = LinearModel.of(space, ()), [best]
        wanted = dict.fromkeys(one for one in best.members if not one.args)
        for _ in range(_MOST_PASSES):
            guide = Rival.of("best", best)
            wanted |= dict.fromkeys(likely_columns(guide) or raw_columns(space)[:1])
            base = guide.without([one for one in best.members if one not in empty.members])
            found = subsets(base, [*sorted(wanted, key=order), *pool])
            row = [LinearModel.of(space, subset) for subset in found]
            models += walked(row, int(np.argmin(list(found.values()))), _OBJECTIVE)
            before, best = best, min(models, key=_OBJECTIVE)
            if (
                before.objective - best.objective
                < _SETTLED + _SETTLED_SHARE * space.likelihood.unit
            ):
                break
        return Selected(list(dict.fromkeys(models)), best, row)

    def _parsimonious(self, pool: list[Expr], best: LinearModel) -> LinearModel:
        empty = Rival.of("empty", LinearModel.of(self.space, ()), best)
        empty = replace(empty, cost=best.cost.parsimonious())
        columns = [one for one in best.numeric_columns[:12] if one in raw_columns(self.space)]
        found = subsets(empty, [*columns, *pool])
        return LinearModel.of(self.space, min(found, key=found.__getitem__))


@memoised
def _raw_sparse(space: Space) -> Selected:
    return Selector(space).sparse([], LinearModel.of(space, ()))
