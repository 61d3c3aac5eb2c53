"""Sets of a category's levels."""

import random
from collections.abc import Iterator

import numpy as np

from ...gp.expr import Expr
from ...gp.operators import Array
from ...gp.simplify import chain
from ...linear.score_test import ScoreTest
from ..front.rival import Rival
from ..space.levels import levels_by_category
from ..space.limits import may_be_term
from ..space.memo import memoised
from ..space.space import Space

_MOST_LEVELS = 12
_MOST_CATEGORIES = 4


def level_sets(rival: Rival, factor: Expr | None, rng: random.Random) -> list[Expr]:
    """Order each leading category's levels by their effect, and give the sets at either end.

    The effect is that of the level times a factor, if there is one.
    """
    space, found = rival.space, categories(rival.space)
    if not found or "or_" not in space.names:
        return []
    narrow = rival.narrowed(space.n_rows, rng)
    (test,) = narrow.tests
    values = 1.0 if factor is None else test.take(space.values(factor))
    strengths = {
        name: float(np.square(_effects(test, codes, len(levels), values)[1]).sum())
        / len(levels) ** 0.5
        for name, (levels, codes) in found.items()
    }
    used = [one.category for one in rival.members if one.category in found]
    names = sorted(found, key=lambda name: -strengths[name])[:_MOST_CATEGORIES]
    sets: list[list[Expr]] = []
    for name in dict.fromkeys([*names, *rng.sample(used, min(len(used), _MOST_CATEGORIES))]):
        own = [one for one in rival.members if one.category == name]
        # With the category's own terms out, one set can take the place of several.
        for against in dict.fromkeys([narrow, narrow.without(own)]):
            sets += _sets(against.tests[0], *found[name], values, rng)
    return list(dict.fromkeys(chain("or_", levels) for levels in sets))


@memoised
def categories(space: Space) -> dict[str, tuple[list[Expr], Array]]:
    """Give each category's levels that have enough rows, and each row's position among them."""
    found = {}
    for name, levels in levels_by_category(space).items():
        own = [one for one in levels if may_be_term(one, space)]
        if len(own) > 2:
            flags = space.table[[one.index for one in own]]
            found[name] = own, np.where(flags.any(axis=0), flags.argmax(axis=0), len(own))
    return found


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
