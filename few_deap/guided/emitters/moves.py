"""Random small changes to the population and to the model's terms."""

import random
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from ...gp.expr import Expr, Path, call, number
from ...gp.simplify import rounded
from ..rival import Rival
from .atoms import centred, knots, matched, some_function, some_test
from .base import Candidate, Emitter

_LOGIC = ("and_", "and_", "or_", "xor")


class SmallMoves(Emitter):
    """Join two parts, lengthen a chain, wrap a part in a function, shrink it or swap it.

    This is also where your own operators are applied, with constants among their arguments.

    Parameters
    ----------
    count : int, default=150
        How many moves to make.
    """

    rivals = ("best",)

    def __init__(self, count: int = 150) -> None:
        self.count = count

    def __call__(  # noqa: D102
        self, rival: Rival, parents: Sequence[Expr], rng: random.Random
    ) -> Iterator[Candidate]:
        mover = _Mover(rival, parents, rng)
        for move in rng.choices(list(mover.moves), list(mover.moves.values()), k=self.count):
            mover.sources = []
            yield Candidate(move(), tuple(dict.fromkeys(mover.sources)))


class _Mover:
    """Draws candidates. Columns that the model or a parent uses are drawn more often."""

    def __init__(self, rival: Rival, parents: Sequence[Expr], rng: random.Random) -> None:
        self.rival, self.space, self.rng = rival, rival.space, rng
        members = list(rival.leader.by_importance[:12])
        engineered = [one for one in members if one.args]
        # Half of the moves start from a member of the model.
        self.parents = [*parents, *engineered * max(len(parents) // (len(engineered) + 3), 1)]
        self.favourites = [at for one in (*members * 3, *parents) for at in one.columns]
        self.own = [
            one for name, one in self.space.operators.items() if name not in self.space.names
        ]
        #: The parents that the move in hand has drawn on.
        self.sources: list[Expr] = []
        any_parent = bool(self.parents)
        self.moves: dict[Callable[[], Expr], float] = {
            self.transform_column: 1,
            self.join_columns: 2,
            self.extend: 6 * any_parent,
            self.wrap: 2 * any_parent,
            self.substitute: 3 * any_parent,
            self.fuse: 3 * (len(rival.members) > 1 or rival.leader.dense),
            self.apply_own: 5 * bool(self.own),
        }

    def column(self) -> Expr:
        if self.favourites and self.rng.random() < 0.6:
            return self.space.columns[self.rng.choice(self.favourites)]
        return self.rng.choice(self.space.columns)

    def site(self) -> tuple[Expr, Path, Expr]:
        """Draw a parent, and a part of it. The whole is drawn more often."""
        parent = self.rng.choice(self.parents)
        self.sources.append(parent)
        if self.rng.random() < 0.2:
            return parent, (), parent
        return parent, *self.rng.choice([pair for pair in parent.parts() if pair[1].columns])

    def operand(self) -> Expr:
        return self.site()[2] if self.parents and self.rng.random() < 0.25 else self.column()

    def joined(self, left: Expr, right: Expr, *, inner: bool) -> Expr:
        """Combine two formulas. A sum is of use only inside something else."""
        space, rng = self.space, self.rng
        draw = rng.random()
        if left.type is bool:
            if draw < 0.25 and right.type is float:
                return left * (centred(right, space) if draw < 0.1 else right)
            chained = left.name in _LOGIC and rng.random() < 0.4
            name = "add" if inner and draw > 0.85 else left.name if chained else rng.choice(_LOGIC)
            return call(name, left, some_test(right, space, rng))
        if draw < 0.12 or right.type is bool or (space.levels(right) and draw < 0.4):
            test = some_test(right, space, rng)
            if inner and rng.random() < 0.3:
                return left + test
            if rng.random() < 0.5:
                return left * test
            return call(rng.choice(_LOGIC), some_test(left, space, rng), test)
        if draw < 0.42:
            total = call(rng.choice(("add", "sub")), left, matched(right, left, space))
            return total if inner else some_function(total, space, rng)
        if draw < 0.65:
            return left * (right if draw < 0.58 else centred(right, space))
        if draw < 0.73:
            return left * some_function(right, space, rng)
        if draw < 0.9:
            return left / right if rng.random() < 0.7 else right / left
        if space.levels(left) and space.levels(right):
            return call("eq", left, right)
        return call(rng.choice(("gt", "gt", "max", "min")), left, right)

    def transform_column(self) -> Expr:
        return some_function(self.column(), self.space, self.rng)

    def join_columns(self) -> Expr:
        return self.joined(self.column(), self.column(), inner=False)

    def extend(self) -> Expr:
        parent, path, part = self.site()
        return parent.replaced(path, self.joined(part, self.operand(), inner=bool(path)))

    def wrap(self) -> Expr:
        parent, path, part = self.site()
        return parent.replaced(path, some_function(part, self.space, self.rng))

    def substitute(self) -> Expr:
        """Change one column or operator, or cross over with another parent."""
        parent, path, part = self.site()
        space, rng = self.space, self.rng
        if not part.args or rng.random() < 0.3:
            new = self.operand()
            return parent.replaced(path, some_test(new, space, rng) if part.type is bool else new)
        operands = [one for one in part.args if one.columns]
        if len(operands) == 1:
            change = some_test if part.type is bool else some_function
            return parent.replaced(path, change(operands[0], space, rng))
        others = [one for one in space.operators.values() if one.inputs == part.operator.inputs]
        return parent.replaced(path, call(rng.choice(others or [part.operator]), *part.args))

    def fuse(self) -> Expr:
        """Add up some of the model's inputs as the model does, and bend the sum."""
        terms, slopes = self.rival.leader.slopes(self.rng)
        weights = (np.abs(slopes) + 1e-200).tolist()
        drawn = self.rng.choices(range(len(terms)), weights, k=self.rng.choice((2, 2, 3, 4, 6, 12)))
        first, *others = dict.fromkeys(drawn)
        self.sources += [terms[at] for at in (first, *others)]
        total = terms[first]
        for at in others:
            spreads = [self.space.spread(terms[one])[1] for one in (first, at)]
            ratio = float(slopes[at] / (slopes[first] or 1.0)) * spreads[0] / spreads[1]
            total += (np.sign(ratio) if 0.6 < abs(ratio) < 1.6 else rounded(ratio, 2)) * terms[at]
        if self.rng.random() < 0.25:
            return self.joined(total, self.operand(), inner=False)
        return some_function(total, self.space, self.rng)

    def apply_own(self) -> Expr:
        """Apply one of the user's operators. A constant is one of the lead argument's values."""
        space, rng = self.space, self.rng
        operator, site = rng.choice(self.own), None
        if self.parents and rng.random() < 0.25:
            site = self.site()
        lead = (
            site[2]
            if site
            else rng.choice([self.operand(), *self.rival.leader.numeric_columns[:2]])
        )
        position = 0 if rng.random() < 0.7 else rng.randrange(len(operator.inputs))
        values = [*knots(lead, space), 0.5, 1.0, 2.0]
        arguments = []
        for at, kind in enumerate(operator.inputs):
            argument = lead if at == position else self.operand()
            if kind is bool:
                argument = some_test(argument, space, rng)
            elif at != position and rng.random() < 0.55:
                argument = number(rng.choice(values))
            arguments.append(argument)
        applied = call(operator, *arguments)
        return site[0].replaced(site[1], applied) if site else applied
