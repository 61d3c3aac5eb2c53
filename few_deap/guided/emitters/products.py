"""Whole laws at once: a product is a sum on the log scale, and other sums hide on other scales."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from ...gp.expr import Expr
from ...gp.simplify import order
from ...linear.likelihood import EXACT
from ..constants.fit import Fit
from ..constants.tuning import finished
from ..cost.cost import Cost
from ..front.linear_model import LinearModel
from ..front.rival import Rival
from ..space.limits import is_sound
from ..space.space import Space
from .bank import BANK_ROWS, BANK_SIZE, Bank, bank_columns
from .base import Candidate, Emitter
from .factoring import factored
from .regressions import explanations, monomials

#: A rough fit that leaves more than this share on every scale says that there is no law.
_MOST_UNEXPLAINED = 0.25
#: A first guess with less parsimony than this is proposed as it is, since it may be a good parent.
_PLAIN_PARSIMONY = 1.5


class Products(Emitter):
    """Look for a law that is a product of powers and of up to three factors, or a short sum.

    Factors are screened against ``log|y|``, and summands against ``y``, ``y**2``, ``1 / y`` and
    ``exp(y)``. What is found is folded into a formula on the scale of ``y``. Later the same search
    runs on parts of the parents as if they were columns, and
    rewrites parts of a model's terms, with what that part should have been as its target. The
    emitter steps aside for classes, and where a rough fit shows that there is no law. Under a
    link it only rewrites terms.
    """

    rivals = ("empty", "small", "best")

    def __call__(  # noqa: D102
        self, rival: Rival, parents: Sequence[Expr], rng: random.Random
    ) -> Iterator[Candidate]:
        space = rival.space
        if not space.likelihood.loss.has_dispersion or rival.is_exact or "mul" not in space.names:
            return
        if not (columns := bank_columns(rival, rng)):
            return
        narrow = rival.narrowed(BANK_ROWS, rng)
        # The empty model has members too if the user requires some.
        if rival.kind != "empty" and (
            rival.members or (rival.leader.dense and rival.kind == "best")
        ):
            if (
                rival.is_precise
                and rng.random() < 0.6 * self.effort
                and (members := [one for one in rival.members if 2 < one.size < 30])
            ):
                yield from _rewritten(rng.choice(members), narrow, columns, rng)
        elif space.rows.link == "identity":
            if rival.is_precise or space.memo.get(
                ("promise", *columns), lambda: _is_promising(narrow, columns)
            ):
                yield from map(Candidate, _laws(narrow, columns, columns))
            if rival.is_precise and (blocks := _blocks(rival, parents, rng)):
                found = _laws(narrow, sorted(blocks, key=order), columns)
                yield from (Candidate(one, tuple(blocks.values())) for one in found)


def _blocks(rival: Rival, parents: Sequence[Expr], rng: random.Random) -> dict[Expr, Expr]:
    """Draw one or two parts that have no constants, each with the formula that holds it."""
    space, found = rival.space, []
    for source in [*rival.leader.engineered * 4, *parents]:
        for _, part in source.parts():
            if 2 < part.size < 14 and part.type is float and len(set(part.columns)) > 1:
                block = space.simplifier.feature(part)
                if all(one.value is None for _, one in block.parts()) and is_sound(block, space):
                    found.append((block, source))
    return dict(rng.sample(found, min(len(found), rng.choice((1, 1, 2)))))


def _is_promising(rival: Rival, columns: list[Expr]) -> bool:
    """Tell whether few columns are in play, or a monomial or a quadratic explains most of y."""
    space = rival.space
    if len(columns) == space.n_columns <= 3 or space.n_rows < 100:
        return not space.levels(columns[0]) or len(columns) > 1
    if monomials(space, columns)[1] < 1.5 * _MOST_UNEXPLAINED:
        return True
    n_rows = min(space.n_rows, 1000)
    y, x = space.y[:n_rows], space.standard_columns[[one.index for one in columns], :n_rows]
    first, second = np.triu_indices(len(x))
    design = np.vstack([np.ones(n_rows), x, x[first] * x[second]]).T
    targets = np.column_stack([y, np.log(np.abs(y) + 1e-3 * np.abs(y).mean() + 1e-300)])
    left = np.square(targets - design @ np.linalg.lstsq(design, targets)[0]).mean(axis=0)
    return bool((left < _MOST_UNEXPLAINED * targets.var(axis=0)).any())


def _laws(rival: Rival, blocks: list[Expr], columns: list[Expr]) -> list[Expr]:
    """Explain the whole target by a bank of formulas of the blocks, and powers of the columns."""
    space = rival.space

    def search() -> list[Expr]:
        whole = blocks == columns
        bank, y = (
            Bank.of(space, blocks, BANK_ROWS, BANK_SIZE // (1 if whole else 3)),
            space.y[:BANK_ROWS],
        )
        bases = [*columns, *(one for one in blocks if one.name in ("add", "sub"))]
        found = explanations(bank, bases, y, np.ones(len(y)), width=10 if whole else 4)
        # Judged as the empty model would, so that the result depends on the key alone.
        judge = replace(rival, leader=LinearModel.of(space, ()), cost=Cost(space))
        first = monomials(space, columns)[0] if whole else []
        return [
            *first,
            *_fitted(found if whole else islice(found, 3), judge, count=3 if whole else 2),
        ]

    return space.memo.get(("laws", tuple(blocks), *columns), search)  # type: ignore[no-any-return]


def _rewritten(
    member: Expr, rival: Rival, columns: list[Expr], rng: random.Random
) -> Iterator[Candidate]:
    """Search afresh for one part of a member, or for all of it."""
    space, rival = rival.space, rival.without([member])
    fit = Fit([member], rival)
    (tape,) = fit.tapes
    sites = [at for at, node in enumerate(tape.nodes) if node.size > 2 and node.type is float]
    if fit.deviance == np.inf or not sites:
        return
    at = sites[-1] if rng.random() < 0.6 else rng.choice(sites)
    slopes = fit.coef[0] * tape.sensitivities(everywhere=True)[at] * fit.test.roots
    slopes = np.nan_to_num(slopes, posinf=0, neginf=0)
    # One Gauss-Newton step for each row, held back where the part has little say.
    target = tape.values[at] + fit.residual * slopes / (
        np.square(slopes) + 1e-4 * np.mean(np.square(slopes)) + 1e-300
    )
    bank = Bank.of(space, columns, BANK_ROWS, BANK_SIZE)
    if len(target) == bank.values.shape[1]:
        scales = islice(
            explanations(bank, columns, target, np.abs(slopes), width=5), rng.choice((1, 2, 2, 4))
        )
        spliced = (
            [member.replaced(tape.paths[at], _like(one, tape.nodes[at], space)) for one in found]
            for found in scales
        )
        yield from (Candidate(one, (member,)) for one in _fitted(spliced, rival, count=1))


def _like(formula: Expr, part: Expr, space: Space) -> Expr:
    """Scale a product, which was found only up to a factor, to the part that it replaces."""
    if formula.name == "add":
        return formula
    own, wanted = (space.values(one)[:BANK_ROWS] for one in (formula, part))
    return float(np.nan_to_num(own @ wanted / (own @ own), posinf=1, neginf=1)) * formula


def _fitted(batches: Iterable[list[Expr]], rival: Rival, count: int) -> list[Expr]:
    """Fit the constants of batch after batch until one is exact, and finish the best."""
    space = rival.space
    fits: list[tuple[float, float, Fit]] = []
    starts: list[Expr] = []
    usual, strict = Cost(space), Cost(space).parsimonious()
    for batch in batches:
        simple = dict.fromkeys(map(space.simplifier.feature, batch))
        starts += (
            fresh := [
                one for one in simple if one.columns and one not in starts and is_sound(one, space)
            ]
        )
        for formula in fresh:
            if (fit := Fit.of(formula, rival).minimise(5)).deviance < np.inf:
                cost, parsimony = (one.terms([formula])[0] for one in (usual, strict))
                fits.append((fit.deviance + rival.share * cost, rival.share * parsimony, fit))
        if any(one.squares < EXACT * rival.squares and len(one.constants) < 4 for *_, one in fits):
            break
    # The short ones too, since they may be a constant or two from exact.
    best = [
        one
        for weight in (0.3, 2.0)
        for *_, one in sorted(fits, key=lambda f: f[0] + weight * f[1])[:count]
    ]
    plain = [
        one for one in starts if strict.terms([one])[0] < _PLAIN_PARSIMONY * space.likelihood.unit
    ]
    formulas = [*(finished(fit, rounds=2) for fit in dict.fromkeys(best)), *plain]
    return [*formulas, *(factored(one, space) for one in formulas if one.size < 25)]
