"""Whole laws at once: a product is a sum on the log scale, and other sums hide on other scales."""

import random
from collections.abc import Iterable, Iterator, Sequence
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
from ..space.memo import memoised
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
        # The empty model has members too if the user requires some.
        if rival.kind != "empty" and (
            rival.members or (rival.leader.dense and rival.kind == "best")
        ):
            if (
                rival.is_precise
                and rng.random() < 0.6 * self.effort
                and (members := [one for one in rival.members if 2 < one.size < 30])
            ):
                narrow = rival.narrowed(BANK_ROWS, rng)
                yield from _rewritten(rng.choice(members), narrow, columns, rng)
        elif space.rows.link == "identity":
            yield from map(Candidate, _first_laws(rival, tuple(columns)))
            if rival.is_precise and (blocks := _blocks(rival, parents, rng)):
                found = _laws(space, tuple(sorted(blocks, key=order)), tuple(columns), False)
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


def _first_laws(rival: Rival, columns: tuple[Expr, ...]) -> list[Expr]:
    """Search as deeply as a rough fit warrants: not at all, briefly, or in full."""
    space = rival.space
    if len(columns) == space.n_columns <= 3 and (len(columns) > 1 or not space.levels(columns[0])):
        left = 0.0  # Few columns are quick to search, and no rough fit need follow their law.
    else:
        left = min(rival.unexplained, _roughly_left(space, columns))
    if left > _MOST_UNEXPLAINED:
        return []
    if left > 2 * space.settings.precise_share and space.n_rows < BANK_ROWS:
        found = _laws(space, columns, columns, False)  # Few noisy rows pay for no long formula.
        known = rival.leader.held_out_loss / space.likelihood.null_loss
        if all(_left_by(formula, rival) > known / 2 for formula in found):
            return found
    return _laws(space, columns, columns, True)


def _left_by(formula: Expr, rival: Rival) -> float:
    (test,) = rival.tests
    return float(1 - test.project(rival.space.outputs([formula])).gains[0] / test.squares)


@memoised
def _roughly_left(space: Space, columns: tuple[Expr, ...]) -> float:
    """Give the share that a monomial leaves, or a quadratic in y or in its logarithm."""
    n_rows = min(space.n_rows, 1000)
    y, x = space.y[:n_rows], space.standard_columns[[one.index for one in columns], :n_rows]
    first, second = np.triu_indices(len(x))
    design = np.vstack([np.ones(n_rows), x, x[first] * x[second]]).T
    # A monomial has few constants, so it may leave more.
    shares = [monomials(space, list(columns))[1] / 1.5 / max(1 - len(x) / n_rows, 1e-3)]
    if (spare := 1 - design.shape[1] / n_rows) > 0.5:
        targets = np.column_stack([y, np.log(np.abs(y) + 1e-3 * np.abs(y).mean() + 1e-300)])
        left = np.square(targets - design @ np.linalg.lstsq(design, targets)[0]).mean(axis=0)
        shares += list(left / spare / (targets.var(axis=0) + 1e-300))
    return float(min(shares))


@memoised
def _laws(
    space: Space, blocks: tuple[Expr, ...], columns: tuple[Expr, ...], in_full: bool
) -> list[Expr]:
    """Explain the whole target by a bank of formulas of the blocks, and powers of the columns."""
    size, width, n_scales = (BANK_SIZE, 10, None) if in_full else (BANK_SIZE // 3, 4, 3)
    if blocks == columns and not in_full:
        size, width, n_scales = BANK_SIZE // 7, 3, 1
    bank, y = Bank.of(space, blocks, BANK_ROWS, size), space.y[:BANK_ROWS]
    bases = [*columns, *(one for one in blocks if one.name in ("add", "sub"))]
    found = islice(explanations(bank, bases, y, np.ones(len(y)), width=width), n_scales)
    empty = Rival.of("empty", LinearModel.of(space, ()), cost=Cost(space))
    judge = empty.narrowed(BANK_ROWS, random.Random(0))  # It has one output, so nothing is drawn.
    first = monomials(space, list(columns))[0] if blocks == columns else []
    return [*first, *_fitted(found, judge, count=3 if in_full else 2)]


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
