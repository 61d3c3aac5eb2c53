"""Better constants, and shorter formulas, for the terms that a model already has."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from ...gp.expr import Expr, call
from ..constants.fit import Fit
from ..constants.tuning import FIT_ROWS, finished, tuned
from ..front.rival import Rival
from ..space.limits import may_be_term
from .base import Candidate, Emitter
from .factoring import factored

_MOST_TOGETHER = 4


class Simplifications(Emitter):
    """Refit and round the constants of a model's terms, cut parts out, and pull out common factors.

    Offsets, scales and exponents are added where they pay. Thresholds are scanned.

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
        yield from _refitted(rival, rng)
        members = [one for one in rival.members if one.size > 2 and one not in space.given]
        for member in rng.sample(members, min(len(members), self.budget(self.count, rng))):
            forms = dict.fromkeys(map(space.simplifier.feature, _shortened(member)))
            forms = {factored(member, space): None} | forms
            price, *prices = rival.leader.cost.terms([member, *forms])
            cheaper = [
                f for f, p in zip(forms, prices, strict=True) if p < price and may_be_term(f, space)
            ]
            if not cheaper:
                continue
            gains = rival.screen(space.outputs(cheaper))[:, 1 + rival.members.index(member)]
            gains -= rival.leader.cost.terms(cheaper)
            best = [cheaper[at] for at in np.argsort(-gains, kind="stable")[:3]]
            yield from (Candidate(one, (member,)) for one in best)
            if member.size > 5 and any(part.value is not None for _, part in member.parts()):
                without = rival.narrowed(FIT_ROWS // 3, rng).without([member])
                yield Candidate(tuned(rng.choice(best), without), (member,))


def _refitted(rival: Rival, rng: random.Random) -> Iterator[Candidate]:
    """Fit some terms together, and one in the place of others that read its columns."""
    members = [one for one in rival.members if one.args or (rival.is_precise and one.type is float)]
    group = rng.sample(members, min(len(members), _MOST_TOGETHER))
    starts = [(group, group)] * bool(group)
    starts += [
        ([one], [one]) for one in rival.space.given if rival.kind == "best" and rng.random() < 0.5
    ]
    if bent := [one for one in members if any(part.value for _, part in one.parts())]:
        member = rng.choice(bent)  # Its neighbours may be patches for what it lacks.
        near = [one for one in members if set(one.columns) & set(member.columns)]
        starts.append(([member], [member, *(one for one in near if rng.random() < 0.7)]))
    narrow = rival.narrowed(FIT_ROWS, rng)
    for terms, removed in starts:
        if (fit := Fit(terms, narrow.without(removed))).deviance < np.inf:
            yield Candidate(finished(fit.minimise(6), rounds=2), tuple(terms))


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
