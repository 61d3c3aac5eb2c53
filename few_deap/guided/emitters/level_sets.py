"""Sets of a category's levels."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from ...gp.expr import Expr
from ...gp.operators import Array
from ...gp.simplify import chain
from ...linear.score_test import ScoreTest
from ..levels import levels_by_category
from ..limits import may_be_term
from ..rival import Rival
from ..space import Space
from .base import Candidate, Emitter

_MOST_LEVELS = 12
_MOST_CATEGORIES = 4


class LevelSets(Emitter):
    """Order a category's levels by their effect, and propose the sets at either end.

    A set stands alone, or multiplies one of the model's leading terms.
    """

    rivals = ("best", "learner")

    def __call__(  # noqa: D102
        self, rival: Rival, parents: Sequence[Expr], rng: random.Random
    ) -> Iterator[Candidate]:
        space, found = rival.space, categories(rival.space)
        if not found or "or_" not in space.names:
            return
        narrow = rival.narrowed(space.n_rows, rng)
        (test,) = narrow.tests
        strengths = {
            name: float(np.square(_effects(test, codes, len(levels), 1.0)[1]).sum())
            / len(levels) ** 0.5
            for name, (levels, codes) in found.items()
        }
        used = [space.columns[at].column.name for one in rival.members for at in one.columns]
        used = [name for name in dict.fromkeys(used) if name in found]
        names = sorted(found, key=lambda name: -strengths[name])[:_MOST_CATEGORIES]
        factors = [_without_levels(one) for one in rival.leader.by_importance[:5]]
        factors = [one for one in dict.fromkeys(factors) if one is not None and one.size < 6]
        for name in dict.fromkeys([*names, *rng.sample(used, min(len(used), 3))]):
            own = [
                one
                for one in rival.members
                if any(space.columns[at].column.name == name for at in one.columns)
            ]
            # With the category's own terms out, one set can take the place of several.
            for against in [narrow, narrow.without(own)] if own else [narrow]:
                for factor in [None, *rng.sample(factors, min(len(factors), 1))]:
                    values = 1.0 if factor is None else test.take(space.values(factor))
                    for levels in _sets(against.tests[0], *found[name], values, rng):
                        chosen = chain("or_", levels)
                        yield Candidate(
                            chosen if factor is None else factor * chosen, tuple(own[:1])
                        )


def categories(space: Space) -> dict[str, tuple[list[Expr], Array]]:
    """Give each category's levels that have enough rows, and each row's position among them."""

    def find() -> dict[str, tuple[list[Expr], Array]]:
        found = {}
        for name, levels in levels_by_category(space).items():
            own = [one for one in levels if may_be_term(one, space)]
            if len(own) > 2:
                flags = space.table[[one.index for one in own]]
                found[name] = own, np.where(flags.any(axis=0), flags.argmax(axis=0), len(own))
        return found

    return space.memo.get("categories", find)  # type: ignore[no-any-return]


def _without_levels(term: Expr) -> Expr | None:
    """Give the numeric factor of a term, if it has one."""
    while term.name == "mul" and term.args[1].type is bool:
        term = term.args[0]
    return None if term.type is bool else term


def _effects(
    test: ScoreTest, codes: Array, n_levels: int, values: Array | float
) -> tuple[Array, Array, Array]:
    """Give each level's slope, its z statistic and its weight."""
    codes = test.take(codes)
    slopes = np.bincount(codes, test.probes[-1] * values, n_levels + 1)[:-1]
    weights = np.bincount(codes, test.weights * np.square(values), n_levels + 1)[:-1] + 1e-200
    return slopes, slopes / np.sqrt(weights), weights


def _sets(
    test: ScoreTest, levels: list[Expr], codes: Array, values: Array | float, rng: random.Random
) -> Iterator[list[Expr]]:
    slopes, _, weights = _effects(test, codes, len(levels), values)
    # Shrinking keeps a level of few rows from the ends of the order.
    order = np.argsort(slopes / (weights + 0.5 * np.median(weights)), kind="stable")
    most = min(_MOST_LEVELS, max(len(levels) // 2, 2))
    for end in (order[:most], order[::-1][:most]):
        inside = weights[end].cumsum()
        gains = np.square(slopes[end].cumsum()) / (inside * (1 - inside / weights.sum()) + 1e-200)
        best = int(gains[1:].argmax()) + 2
        for count in dict.fromkeys([best, rng.randint(1, best)]):
            yield [levels[at] for at in sorted(end[:count])]
