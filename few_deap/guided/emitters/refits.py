"""Better constants, and shorter formulas, for the terms that a model already has."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from ...gp.expr import Expr, call
from ..constants.fit import Fit
from ..constants.tuning import FIT_ROWS, finished, tuned
from ..limits import may_be_term
from ..penalty import penalty
from ..ranking import principal
from ..rival import Rival
from .base import Candidate, Emitter
from .curves import redrawn
from .factoring import factored
from .products import fit_batches

_MOST_TOGETHER = 4


class Constants(Emitter):
    """Refit the constants of a model's terms together, and round them.

    Offsets, scales and exponents are added where they pay. Thresholds are scanned.
    """

    rivals, tunes = ("best", "small"), True

    def __call__(  # noqa: D102
        self, rival: Rival, parents: Sequence[Expr], rng: random.Random
    ) -> Iterator[Candidate]:
        space = rival.space
        members = [
            one for one in rival.members if one.args or (rival.is_precise and one.type is float)
        ]
        narrow = rival.narrowed(FIT_ROWS, rng)
        groups = [rng.sample(members, min(len(members), _MOST_TOGETHER))] * bool(members)
        groups += [[one] for one in space.given if rival.kind == "best" and rng.random() < 0.5]
        starts = [(group, group) for group in groups]
        if bent := [one for one in members if _has_knot(one) and not rival.is_precise]:
            # Terms that share a column with a bend may be patches for what it lacks.
            member = rng.choice(bent)
            read = {principal(space, at) for at in member.columns}
            near = [one for one in members if read & {principal(space, at) for at in one.columns}]
            starts.append(([member], [member, *(one for one in near if rng.random() < 0.7)]))
        for group, removed in starts:
            fit = Fit(group, narrow.without(removed))
            if fit.deviance < np.inf:
                formula = finished(fit.minimise(6), rounds=2)
                yield Candidate(formula, tuple(group))


def _has_knot(formula: Expr) -> bool:
    return any(part.name == "max" for _, part in formula.parts())


class Simplifications(Emitter):
    """Cut parts out of a model's terms, pull out common factors, and refit what is left.

    Where there may be a law, a long formula of one column is also replaced by simple curves.

    Parameters
    ----------
    count : int, default=3
        How many terms of each rival to work on.
    """

    rivals = ("best", "small")

    def __init__(self, count: int = 3) -> None:
        self.count = count

    def __call__(  # noqa: D102
        self, rival: Rival, parents: Sequence[Expr], rng: random.Random
    ) -> Iterator[Candidate]:
        space = rival.space
        members = [one for one in rival.members if one.size > 2 and one not in space.given]
        for member in rng.sample(members, min(len(members), self.count)):
            if rival.is_precise and not rival.is_exact and (batches := [*redrawn(member, space)]):
                without = rival.narrowed(FIT_ROWS // 3, rng).without([member])
                yield from (Candidate(one, (member,)) for one in fit_batches(batches, without, 1))
            forms = dict.fromkeys(map(space.simplifier.feature, _shortened(member)))
            forms = {factored(member, space): None} | forms
            cheaper = [
                one
                for one in forms
                if may_be_term(one, space) and penalty(one, space) < penalty(member, space)
            ]
            if not cheaper:
                continue
            gains = rival.screen(space.outputs(cheaper))[:, 1 + rival.members.index(member)]
            gains -= [penalty(one, space) for one in cheaper]
            best = [cheaper[at] for at in np.argsort(-gains, kind="stable")[:3]]
            yield from (Candidate(one, (member,)) for one in best)
            if member.size > 5 and any(part.value is not None for _, part in member.parts()):
                without = rival.narrowed(FIT_ROWS // 3, rng).without([member])
                yield Candidate(tuned(rng.choice(best), without), (member,))


def _shortened(formula: Expr) -> Iterator[Expr]:
    """List the parts of a formula, and the formula with one operator cut out or made plainer."""
    for path, part in formula.parts():
        if not part.args:
            continue
        yield part
        for operand in part.args:
            if operand.columns:
                yield formula.replaced(path, operand)
                if part.name in ("sin", "cos", "exp", "cube", "pow", "abs", "tanh"):
                    yield from (
                        formula.replaced(path, call(name, operand))
                        for name in ("square", "log", "sqrt")
                    )
        if part.name in ("xor", "or_"):
            for first in (part.args[0], call("not_", part.args[0])):
                for second in (part.args[1], call("not_", part.args[1])):
                    yield formula.replaced(path, call("and_", first, second))
