"""Make many candidates by small moves on the members and the population."""

import random
from collections.abc import Callable, Sequence

import numpy as np

from ..gp.operators import EVERY_BUILTIN
from ..gp.pset import operators_of
from .guide import Guide
from .leaves import centred, matched, some_function, some_test
from .terms import (
    FAMILY,
    Path,
    Term,
    columns_of,
    is_column,
    is_operator,
    replaced,
    rounded,
    scaled,
    shifted,
    subterms,
)

_LOGIC = ("and_", "and_", "or_", "xor")


class Breeder:
    """Draws candidates. Columns that the guide or a parent uses are drawn more often."""

    def __init__(self, guide: Guide, parents: Sequence[Term], rng: random.Random) -> None:
        self.guide, self.space, self.rng = guide, guide.space, rng
        parents = [term for term in parents if type(term) is tuple]
        # Half of the moves start from a member of the model.
        self.parents = parents + guide.engineered * max(
            len(parents) // (len(guide.engineered) + 3), 1
        )
        self.parts: dict[Term, list[tuple[Path, Term]]] = {}
        for term in dict.fromkeys(self.parents):
            self.space.value(term, keep=True)
            self.parts[term] = [pair for pair in subterms(term) if type(pair[1]) is tuple]
        self.inputs, self.slopes = self._model_inputs()
        used = [c for term in self.inputs for c in columns_of(term)]
        self.leading = list(dict.fromkeys(used))[:4]
        self.favourites = used + [c for term in self.parents for c in columns_of(term)]
        self.own = [
            name
            for name, one in operators_of(self.space.pset).items()
            if one is not EVERY_BUILTIN.get(name)
        ]
        self.moves: dict[Callable[[], Term], float] = {
            self.transform_column: 3,
            self.join_columns: 2,
            self.extend: 6,
            self.wrap: 2,
            self.shrink: 1,
            self.substitute: 2,
            self.fuse: 1,
            self.compose: 2 * (len(guide.engineered) > 1),
            self.apply_own: 3 * bool(self.own),
        }

    def _model_inputs(self) -> tuple[list[Term], dict[Term, float]]:
        """Draw the guide's inputs by importance, and give each one's slope in one output."""
        guide, space = self.guide, self.space
        terms, coef = guide.members, guide.fit.coef[:, guide.offset :]
        if guide.dense and guide.offset - 1 == space.n_columns:
            terms, coef = [(c,) for c in range(space.n_columns)] + terms, guide.fit.coef[:, 1:]
        row = self.rng.choice(list(coef))
        if not np.abs(row).sum() > 0:
            return [], {}
        drawn = self.rng.choices(terms, np.abs(row).tolist(), k=100)
        slope = dict(zip(terms, row.tolist(), strict=True))
        return drawn, {term: slope[term] / space.spread(term)[1] for term in drawn}

    def brood(self, size: int) -> list[Term]:
        """Make candidates. Some will repeat, or break a limit."""
        moves = self.moves if self.parents else {self.transform_column: 1, self.join_columns: 1}
        return [move() for move in self.rng.choices(list(moves), list(moves.values()), k=size)]

    def column(self) -> Term:
        """Draw a column."""
        if self.favourites and self.rng.random() < 0.5:
            return (self.rng.choice(self.favourites),)
        return (self.rng.randrange(self.space.n_columns),)

    def site(self) -> tuple[Term, Path, Term]:
        """Draw a parent, and a part of it. The whole is drawn more often."""
        parent = self.rng.choice(self.parents)
        path, part = (
            ((), parent) if self.rng.random() < 0.2 else self.rng.choice(self.parts[parent])
        )
        return parent, path, part

    def operand(self) -> Term:
        """Draw a column, or a part of a parent."""
        return self.site()[2] if self.parents and self.rng.random() < 0.25 else self.column()

    def joined(self, left: Term, right: Term, *, inner: bool) -> Term:
        """Combine two terms. A sum is of use only inside something else."""
        space, rng = self.space, self.rng
        draw = rng.random()
        if space.is_bool(left):
            if draw < 0.25 and not space.is_bool(right):
                return ("mul", left, centred(right, space) if draw < 0.15 else right)
            chained = is_operator(left) and FAMILY.get(left[0]) and rng.random() < 0.4
            name = "add" if inner and draw > 0.85 else left[0] if chained else rng.choice(_LOGIC)
            return (name, left, some_test(right, space, rng))
        if draw < 0.15 or (space.levels(right) and draw < 0.4):
            test = some_test(right, space, rng)
            if inner and draw < 0.07:
                return ("add", left, test)
            if rng.random() < 0.5:
                return ("mul", left if rng.random() < 0.5 else centred(left, space), test)
            return (rng.choice(_LOGIC), some_test(left, space, rng), test)
        if draw < 0.45:
            total = (rng.choice(("add", "sub")), left, matched(right, left, space))
            return total if inner else some_function(total, space, rng)
        if draw < 0.6:
            return ("mul", left, right)
        if draw < 0.7:
            return ("mul", left if inner else centred(left, space), centred(right, space))
        if draw < 0.78:
            return ("mul", left, some_function(right, space, rng))
        if draw < 0.94:
            return ("div", left, right) if rng.random() < 0.7 else ("div", right, left)
        return ("eq" if space.levels(left) and space.levels(right) else "gt", left, right)

    def transform_column(self) -> Term:
        """Apply a function or a test to a column."""
        return some_function(self.column(), self.space, self.rng)

    def join_columns(self) -> Term:
        """Combine two columns."""
        return self.joined(self.column(), self.column(), inner=False)

    def extend(self) -> Term:
        """Combine a part of a parent with something else, which also lengthens chains."""
        parent, path, part = self.site()
        return replaced(parent, path, self.joined(part, self.operand(), inner=bool(path)))

    def wrap(self) -> Term:
        """Apply a function to a part of a parent."""
        parent, path, part = self.site()
        return replaced(parent, path, some_function(part, self.space, self.rng))

    def shrink(self) -> Term:
        """Replace a part of a parent with one of its own parts."""
        parent, path, part = self.site()
        if not is_operator(part):
            return self.site()[2]
        return replaced(parent, path, self.rng.choice(part[1:]))

    def substitute(self) -> Term:
        """Change one column, constant or operator, or cross over with another parent."""
        parent, path, part = self.site()
        space, rng = self.space, self.rng
        if is_column(part) or rng.random() < 0.3:
            new = self.operand()
            return replaced(
                parent, path, some_test(new, space, rng) if space.is_bool(part) else new
            )
        operands = [one for one in part[1:] if type(one) is tuple]
        if len(operands) == 1:
            inner = operands[0]
            plain = [one for one in inner[1:] if type(one) is tuple]
            inner = plain[0] if len(plain) == 1 and rng.random() < 0.5 else inner
            change = some_test if space.is_bool(part) else some_function
            return replaced(parent, path, change(inner, space, rng))
        signature = space.operators[part[0]].args
        names = [name for name, node in space.operators.items() if node.args == signature]
        return replaced(parent, path, (rng.choice(names), *part[1:]))

    def fuse(self) -> Term:
        """Add up some of the model's inputs as the model does, and bend the sum."""
        count = self.rng.choice((2, 2, 3, 4, 8))
        first, *others = dict.fromkeys(self.rng.choices(self.inputs or [self.column()], k=count))
        total = first
        for term in others:
            ratio = self.slopes[term] / self.slopes[first]
            ratio = np.sign(ratio) if 0.6 < abs(ratio) < 1.6 else rounded(ratio, 2)
            total = ("add", total, scaled(term, ratio))
        if self.rng.random() < 0.3:
            return self.joined(total, self.operand(), inner=False)
        return some_function(total, self.space, self.rng)

    def compose(self) -> Term:
        """Join two plain pairs of the members' columns: patches may hide one short formula."""
        rng = self.rng
        columns = self.leading
        a, b, c, d = [(column,) for column in rng.sample(columns, len(columns))] + [
            self.column() for _ in range(4 - len(columns))
        ]
        name = rng.choice(("mul", "div", "div", "gt", "distance"))
        inner = rng.choice(("mul", "sub", "add", "div"))
        left = (inner, a, b)
        if name == "distance":
            total = ("add", ("square", ("sub", a, b)), ("square", ("sub", c, d)))
            return ("sqrt", total) if rng.random() < 0.7 else some_function(total, self.space, rng)
        if name == "gt":
            return (name, left, (inner, c, d))
        squares = ("add", ("square", c), ("square", d))
        right = rng.choice((("add", c, d), ("sub", c, d), ("mul", c, d), squares, c))
        if name == "div" and rng.random() < 0.4:
            right = shifted(right, rounded(self.space.spread(right)[1] * rng.choice((0.5, 3)), 1))
        return (name, left, right)

    def apply_own(self) -> Term:
        """Apply one of the user's operators."""
        name = self.rng.choice(self.own)
        arguments = [
            some_test(self.operand(), self.space, self.rng) if kind is bool else self.operand()
            for kind in self.space.operators[name].args
        ]
        if self.rng.random() < 0.7:
            return (name, *arguments)
        parent, path, arguments[0] = self.site()
        return replaced(parent, path, (name, *arguments))
