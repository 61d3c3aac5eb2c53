"""Other ways to write a whole model, which no change of a single term would reach."""

import random
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence

import numpy as np

from ...gp.expr import Expr, Path, call, members
from ...gp.simplify import chain, order, sum_of
from ..levels import opposite_level
from ..limits import may_be_term
from ..linear_model import LinearModel
from ..ranking import principal
from ..rival import Rival
from ..selection import Selector
from ..space import Space
from .atoms import dictionary, smooth_functions
from .base import Candidate, Emitter
from .level_sets import categories
from .transforms import atom_penalties

_MOST_COLUMNS, _KNOTS_PER_COLUMN, _MOST_VARIANTS = 10, 4, 70


class Rewordings(Emitter):
    """Select a model afresh from its terms, their variants, and plain functions of its columns.

    A variant has another function of the same column, the other side of a test, or other levels.
    Selection then changes several terms at once, so that a model's wording depends less on the
    order in which its terms were found.
    """

    rivals, tunes = ("best",), True

    def __call__(  # noqa: D102
        self, rival: Rival, parents: Sequence[Expr], rng: random.Random
    ) -> Iterator[Candidate]:
        leader = rival.leader
        if leader.dense or not leader.members or rival.is_exact:
            return
        model = rival.space.memo.get(("reworded", leader.members), lambda: reworded(rival))
        if not set(model) <= {*parents, *rival.columns}:
            terms, slopes = LinearModel.of(rival.space, model).slopes(rng)
            scales = slopes / [rival.values(one).std() for one in terms]
            yield Candidate(sum_of(dict(zip(terms, scales.tolist(), strict=True))))


def reworded(rival: Rival) -> tuple[Expr, ...]:
    """Give the terms of the best model that the variants of a rival's terms allow."""
    space, leader = rival.space, rival.leader
    variants = [one for one in _variants(leader.by_importance, space) if one not in leader.members]
    if len(variants) > _MOST_VARIANTS:
        gains = rival.screen(space.outputs(variants)).max(axis=1) - rival.penalties(variants)
        variants = [variants[at] for at in np.argsort(-gains, kind="stable")[:_MOST_VARIANTS]]
    pool = dict.fromkeys([*leader.engineered, *variants, *_main_effects(rival)])
    ordered = sorted((one for one in pool if one.args), key=order)
    return Selector(space).improved(ordered, leader).members


def _main_effects(rival: Rival) -> list[Expr]:
    """List the smooth functions of the leading columns, and their most promising knots."""
    space, known = rival.space, dictionary(rival.space)
    if not known.atoms:
        return []
    gains = rival.screen(known.outputs).max(axis=1) - atom_penalties(space)
    ranked = np.argsort(-gains, kind="stable")
    used = [principal(space, at) for one in rival.leader.by_importance for at in one.columns]
    columns = dict.fromkeys([*known.columns[ranked[:8]].tolist(), *used])
    found = []
    for column in [at for at in columns if not space.is_flag(space.columns[at])][:_MOST_COLUMNS]:
        own = [known.atoms[at] for at in ranked[known.columns[ranked] == column]]
        found += [one for one in own if one.size == 2 or one.name == "div"]
        for atom in [one for one in own if one.size > 2][:_KNOTS_PER_COLUMN]:
            found += [atom, *_mirrored(atom, space)]
    return _terms(found, space)


def _terms(formulas: list[Expr], space: Space) -> list[Expr]:
    simple = dict.fromkeys(map(space.simplifier.feature, formulas))
    return [one for one in simple if one.name not in ("add", "sub") and may_be_term(one, space)]


def _variants(terms: Sequence[Expr], space: Space) -> list[Expr]:
    """Change one factor of each term, or take it alone."""
    factors = {term: list(_factors(term, ())) for term in terms if term.size < 16}
    in_use: dict[Hashable, list[Expr]] = defaultdict(list)
    for own in factors.values():
        for _, part in own:
            in_use[_source(part, space)].append(part)
    found = []
    for term, own in factors.items():
        for path, part in own:
            others = dict.fromkeys([*_alternatives(part, space), *in_use[_source(part, space)]])
            kept = [one for one in others if one.type is bool or term.type is float]
            found += [part, *(term.replaced(path, one) for one in kept)]
            if path and term.name == "mul":
                found.append(term.replaced(path, call("add", 1.0, 0.0)))
    return _terms(found, space)


def _factors(expr: Expr, path: Path) -> Iterator[tuple[Path, Expr]]:
    """List the largest parts that read one column."""
    if expr.category is not None or len(set(expr.columns)) == 1:
        yield path, expr
    elif expr.columns:
        for at, one in enumerate(expr.args):
            yield from _factors(one, (*path, at))


def _source(part: Expr, space: Space) -> Hashable:
    return part.category or principal(space, part.columns[0])


def _alternatives(part: Expr, space: Space) -> list[Expr]:
    column = space.columns[principal(space, part.columns[0])]
    if part.category in categories(space):
        levels, inside = categories(space)[part.category][0], members(part)
        outside = [one for one in levels if one not in inside]
        sets = [[one for one in inside if one is not out] for out in inside] + [outside]
        sets += [[*inside, one] for one in outside[:8]]
        return [*inside, *(chain("or_", one) for one in sets if 0 < len(one) < 9)]
    if space.is_flag(column):
        return [column, *_mirrored(part, space)]
    return [column, *smooth_functions(column, space), *_mirrored(part, space)]


def _mirrored(part: Expr, space: Space) -> list[Expr]:
    """Give the other side of a test or of a hinge."""
    if part.type is bool:
        return [opposite_level(part, space) or call("not_", part)]
    is_hinge = part.name == "max" and part.args[1].value == 0
    return [call("max", -part.args[0], 0.0)] if is_hinge else []
