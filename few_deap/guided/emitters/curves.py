"""Curves with a fitted location and scale, alone, as factors and in short sums."""

import random
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from ...data.scaling import standard_rows
from ...gp.expr import Expr, call
from ...gp.operators import Array, Operator, declared_types
from ...linear.score_test import ScoreTest
from ..constants.fit import Fit
from ..constants.tuning import FIT_ROWS, finished, tuned
from ..front.rival import Rival
from ..space.limits import is_sound, may_be_term
from .atoms import atoms_of, knots
from .base import Candidate, Emitter
from .chains import Chain, chains_of

_ROWS, _MOST_SUMMANDS = 300, 3
#: So many of the best chains are fitted at each step, and so many sums are carried on.
_FITTED, _BEAM = 4, 2
#: Sets of arguments to draw for an operator of the user's.
_DRAWS = 20
_MOST_LEFT = 20.0


class Curves(Emitter):
    """Replace what a model has of one column by a curve with a fitted location and scale.

    A curve is one or two operators, such as the exponential of a square, or one of your own. It
    stands alone, or multiplies its column or the rest of a term. Further curves are added where the
    residual asks for them, and all are fitted together.

    Parameters
    ----------
    count : int, default=2
        How many of the leading columns to work on.
    """

    rivals, tunes = ("best",), True

    def __init__(self, count: int = 2) -> None:
        self.count = count

    def __call__(  # noqa: D102
        self, rival: Rival, parents: Sequence[Expr], rng: random.Random
    ) -> Iterator[Candidate]:
        space = rival.space
        columns = [
            one
            for one in rival.leader.numeric_columns[:4]
            if len(space.levels(one)) not in (2, 3, 4)
        ]
        if rival.is_exact or not columns:
            return
        for column in rng.sample(columns, min(len(columns), self.budget(self.count, rng))):
            own = [one for one in rival.members if column.index in one.columns]
            single = [one for one in own if len(set(one.columns)) == 1]
            for name, operator in space.operators.items():
                if name not in space.names and len(operator.inputs) > 1:
                    found = _applied(operator, column, rival.without(single), rng)
                    yield from (Candidate(one, tuple(single)) for one in found)
            if not {"add", "mul"} <= space.names or not _may_bend(column, rival):
                continue
            # Near a law, every term in the column may be a patch for the curve that is missing.
            replaced = own if rival.is_precise else single
            narrow = rival.narrowed(_ROWS, rng)
            rests = [rest for one in replaced if (rest := _rest(one, column, rival))][:2]
            factors = [None, column, *rests, *(rest * column for rest in rests[:1])]
            # What the curves replace has paid for itself. Near a law, a first curve may fall far
            # short of it, and a second one make up for that.
            limit = narrow.deviance(narrow.squares) + narrow.share * rival.costs(replaced).sum()
            limit -= space.settings.promise * narrow.share * rival.costs([call("exp", column)])[0]
            if rival.is_precise:
                limit = narrow.deviance(narrow.without(replaced).squares)
            for fit in _sums(column, list(dict.fromkeys(factors)), narrow.without(replaced), limit):
                rows = narrow if len(rival.tests) > 1 else rival.narrowed(FIT_ROWS, rng)
                whole = Fit(fit.terms(), rows.without(replaced))
                # A sum that leaves several times what the model does will not replace it.
                if whole.deviance < rows.deviance(_MOST_LEFT * rows.squares) and whole.is_promising:
                    yield Candidate(finished(whole.minimise(20)), tuple(replaced))


def _may_bend(column: Expr, rival: Rival) -> bool:
    """Tell whether a plain function of a column is a term, or comes near to being one."""
    if any(term.args and set(term.columns) == {column.index} for term in rival.members):
        return True
    atoms = [atom for atom in atoms_of(column, rival.space) if atom.args] or [column]
    gains = rival.gains(atoms)
    return rival.is_promising([atoms[gains.argmax()]], gains.max())


def _rest(term: Expr, column: Expr, rival: Rival) -> Expr | None:
    """Give a term's factors that do not read a column, if it has any."""
    simplifier = rival.space.simplifier
    try:
        powers = simplifier.factors(term)[1]
    except ArithmeticError:
        return None
    others = {base: power for base, power in powers.items() if column.index not in base.columns}
    return simplifier.product_of(1.0, others) if others else None


def _sums(column: Expr, factors: list[Expr | None], rival: Rival, limit: float) -> Iterator[Fit]:
    """Give the best curves, and then the best sums of two and of three while they gain.

    A curve whose grid comes nowhere below the deviance ``limit`` is not fitted.
    """
    space, (test,) = rival.space, rival.tests
    chains = [one for one in chains_of(test.take(space.values(column)), space) if len(one.values)]
    shapes = []
    for factor in factors:
        heights = 1.0 if factor is None else test.take(space.values(factor))
        shapes += [
            _Shape(one, factor, standard_rows(one.values * heights).astype(np.float32))
            for one in chains
        ]
    beam: dict[Fit | None, _Shape | None] = {None: None}
    for _ in range(_MOST_SUMMANDS):
        grown: dict[Fit, _Shape] = {}
        for last, own in beam.items():
            beside = test if last is None else test.adding(_tangents(last))
            starts = [(*shape.best_row(beside, rival), shape) for shape in shapes]
            starts = sorted((one for one in starts if one[0] < limit), key=lambda one: one[0])
            # The summands of a sum are mostly of one kind, and the plainest kinds are likeliest.
            for rank, (_, row, shape) in enumerate(starts):
                is_plain = shape.factor is None and shape.chain.links == ("exp",)
                if rank < _FITTED or shape is own or (own is None and is_plain):
                    terms = [*(last.terms() if last else ()), shape.formula(column, row)]
                    fit = Fit(terms, rival).minimise(10)
                    if fit.deviance < np.inf and all(is_sound(one, space) for one in fit.terms()):
                        grown[fit] = shape
        fits = sorted(grown, key=lambda fit: fit.cost)
        if not fits or any(last and last.cost < fits[0].cost for last in beam):
            return
        yield from fits[:_BEAM]
        plainest = min(
            fits, key=lambda fit: len(fit.constants) + (grown[fit].chain.links != ("exp",))
        )
        beam = {fit: grown[fit] for fit in [*fits[:_BEAM], plainest]}


class _Shape(NamedTuple):
    """A chain times a factor, with its standardised values."""

    chain: Chain
    factor: Expr | None
    outputs: Array

    def best_row(self, test: ScoreTest, rival: Rival) -> tuple[float, int]:
        """Give about the cost of the best constants on the grid, and their row."""
        gains = test.project(self.outputs).gains
        # The grid is coarse, so a closer fit than this is luck.
        left = rival.deviance(max(test.squares - gains.max(), 1e-3 * test.squares))
        size = len(self.chain.links) + (self.factor is not None) / 2
        return float(left + size * rival.constant_cost), int(gains.argmax())

    def formula(self, column: Expr, row: int) -> Expr:
        """Write one row."""
        curve = self.chain.formula(column, row)
        return curve if self.factor is None else self.factor * curve


def _tangents(fit: Fit) -> Array:
    """Give a fit's terms and their derivatives: what a further term need not supply."""
    rows = [*(tape.values[-1] for tape in fit.tapes), *fit.jacobian()]
    return standard_rows(np.nan_to_num(np.array(rows), posinf=0, neginf=0))


def _applied(operator: Operator, column: Expr, rival: Rival, rng: random.Random) -> list[Expr]:
    """Apply an operator to a column, with its other arguments drawn and then fitted."""
    space, arity, drawn = rival.space, len(operator.inputs), []
    for _ in range(_DRAWS * (set(declared_types(operator)[:-1]) == {float})):
        arguments = rng.choices([*knots(column, space), 0.5, 1.0, 2.0], k=arity - 1)
        at = 0 if rng.random() < 0.7 else rng.randrange(arity)
        drawn.append(call(operator, *arguments[:at], column, *arguments[at:]))
    drawn = [one for one in dict.fromkeys(drawn) if may_be_term(one, space)]
    best = np.argsort(-rival.gains(drawn), kind="stable")[:_BEAM] if drawn else ()
    return [tuned(drawn[at], rival.narrowed(FIT_ROWS, rng)) for at in best]
