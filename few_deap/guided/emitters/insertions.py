"""Ask of every part of a formula which small formula, added or multiplied in, would help most."""

import random
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...data.scaling import standard_rows
from ...gp.expr import Expr, Path, call
from ...gp.interpreter import apply
from ...gp.operators import Array, declared_types
from ...gp.simplify import COMPARISONS
from ...linear.score_test import ScoreTest
from ..constants.fit import Fit
from ..constants.tuning import finished
from ..front.rival import Rival
from ..space.limits import is_sound
from .bank import BANK_ROWS, BANK_SIZE, Bank, bank_columns
from .base import Candidate, Emitter
from .factoring import factored

#: Rows, entries of the bank, and how many of them are screened: with and without a law in sight.
_PRECISE, _NOISY = (BANK_ROWS, BANK_SIZE, 2000), (2000, 200, 60)
_MOST_SITES = 5
#: The deviance that one unit of an entry's cost must earn.
_COST = 4.0


class Insertions(Emitter):
    """Improve a parent, or a small model as a whole, at one of its parts.

    Small formulas are enumerated by cost. The derivative of the parent by the part lets one
    matrix product screen them all, as a summand and as a factor. The cheapest are also tried
    exactly, with each operator. The best changes then have their constants fitted.

    Parameters
    ----------
    count : int, default=4
        How many parents to improve against each rival. A table with no law in sight gets fewer.
    """

    def __init__(self, count: int = 4) -> None:
        self.count = count

    def __call__(  # noqa: D102
        self, rival: Rival, parents: Sequence[Expr], rng: random.Random
    ) -> Iterator[Candidate]:
        space = rival.space
        columns = bank_columns(rival, rng)
        if not columns or rival.is_exact or not {"add", "mul"} <= space.names:
            return
        if not rival.is_precise and rival.kind in ("empty", "small"):
            return
        n_rows, size, reach = _PRECISE if rival.is_precise else _NOISY
        narrow = rival.narrowed(n_rows, rng)
        for terms in self._starts(rival, parents, rng):
            bank = Bank.of(space, columns, n_rows if rival.is_precise else space.n_rows, size)
            fit = Fit(terms, _making_room(narrow, terms))
            if fit.deviance < np.inf and len(bank.usable):
                for formula in _improved(fit, bank, reach, rng):
                    yield Candidate(formula, tuple(terms))

    def _starts(
        self, rival: Rival, parents: Sequence[Expr], rng: random.Random
    ) -> list[list[Expr]]:
        """Draw what to improve: single formulas, and the rival's own terms together."""
        count = self.budget(self.count if rival.is_precise else 1 + (rival.kind == "best"), rng)
        members = [one for one in rival.leader.by_importance[:6] if one.args]
        pool = members if rival.kind == "best" and members and rng.random() < 0.7 else parents
        pool = [one for one in pool if one.size < 25]
        starts = [[one] for one in _by_tournament(pool, count, rival, rng)]
        if 0 < len(rival.members) <= 4 and not rival.leader.dense and rival.is_precise:
            starts.append(list(rival.members))
        return starts


def _by_tournament(pool: list[Expr], count: int, rival: Rival, rng: random.Random) -> list[Expr]:
    """Draw three times as many, and keep those that would do most for the rival."""
    if not (drawn := rng.sample(pool, min(len(pool), 3 * count))):
        return []
    gains = rival.screen(rival.space.outputs(drawn)).max(axis=1)
    best = np.argsort(rival.costs(drawn) - gains, kind="stable")[:count]
    return [drawn[at] for at in best if rival.is_promising([drawn[at]], gains[at])]


def _making_room(rival: Rival, terms: list[Expr]) -> Rival:
    """Take the terms out of the rival, and the member that a newcomer would replace."""
    if len(terms) > 1 or terms[0] in rival.members or not rival.members:
        return rival.without(terms)
    joining, *swapping = rival.screen(rival.space.outputs(terms))[0]
    return rival.without(
        [rival.members[int(np.argmax(swapping))]] * bool(max(swapping) > joining - 50)
    )


def _improved(fit: Fit, bank: Bank, reach: int, rng: random.Random) -> Iterator[Expr]:
    rival, space = fit.rival, fit.rival.space
    terms = fit.terms()
    if len(terms) > 1:  # As one formula, the sum can also be wrapped or multiplied.
        fit = Fit([fit.formula()], rival)
        if fit.deviance == np.inf:
            return
    (tape,), (term,) = fit.tapes, fit.terms()
    sites = [at for at, node in enumerate(tape.nodes) if node.type is float]
    sites = [at for at in sites if tape.nodes[at].columns or tape.parent_name(at) in COMPARISONS]
    sites = rng.sample(sites, min(len(sites), _MOST_SITES))
    least = 8 + 4 * space.settings.length_share * space.likelihood.unit * rival.share
    trials = []
    for changes, count in ((_screened(fit, sites, bank, reach), 2), (_tried(fit, sites, bank), 2)):
        for gain, path, part in sorted(changes, key=lambda change: -change[0])[:count]:
            formula = term.replaced(path, part)
            if gain > least and is_sound(space.simplifier.simplified(formula), space):
                pieces = _pieces(formula)
                trials.append(Fit(pieces, rival).minimise(4))
    trials = [one for one in trials if one.deviance < fit.deviance - least and one.is_promising]
    trials.sort(key=lambda one: one.deviance)
    for rank, trial in enumerate(trials[:2]):
        if rank == 0 or not len(trial.constants):
            yield factored(finished(trial, rounds=rank == 0 and rng.random() < 0.5), space)


def _pieces(formula: Expr) -> list[Expr]:
    """Split a sum into terms, without their coefficients."""
    if formula.name in ("add", "sub"):
        return [piece for one in formula.args if one.columns for piece in _pieces(one)]
    scaled = formula.name == "mul" and not formula.args[0].columns
    return _pieces(formula.args[1]) if scaled else [formula]


def _screened(
    fit: Fit, sites: list[int], bank: Bank, reach: int
) -> Iterator[tuple[float, Path, Expr]]:
    """Give, to first order, the best entry to add at each site and the best to multiply in."""
    (tape,), rival = fit.tapes, fit.rival
    n_rows, sensitivities = len(fit.test.roots), tape.sensitivities(everywhere=True)
    present = standard_rows(
        np.nan_to_num(
            np.array([np.broadcast_to(one, n_rows) for one in (tape.values[-1], *fit.jacobian())])
        )
    )
    test = fit.test.adding(present)
    adding, multiplying = {}, {}
    for at in sites:
        slope = np.nan_to_num(np.broadcast_to(sensitivities[at], n_rows), posinf=0, neginf=0)
        if tape.parent_name(at) not in ("add", "sub"):
            adding[at] = slope
        if tape.parent_name(at) not in ("mul", "div"):
            multiplying[at] = slope * tape.values[at]
    costs = bank.costs[bank.usable[:reach]]
    both = [*adding.values(), *multiplying.values()]
    best = _best_entries(rival, test, both, bank.outputs[:reach], costs)
    for rank, (at, (gain, entry)) in enumerate(zip([*adding, *multiplying], best, strict=True)):
        part, new = tape.nodes[at], bank.formula(bank.usable[entry])
        # A coefficient of 0 changes nothing, and the fit takes it from there.
        yield (
            gain,
            tape.paths[at],
            part + 0.0 * new if rank < len(adding) else part * (1.0 + 0.0 * new),
        )
    if "pow" in rival.space.names:
        best = _best_entries(
            rival,
            test,
            list(multiplying.values()),
            bank.logs[: 2 * reach],
            bank.factor_costs[: 2 * reach],
        )
        for at, (gain, entry) in zip(multiplying, best, strict=False):
            new, is_rate = bank.factor(entry)
            if is_rate or rival.space.is_positive(new):
                factor = call("exp", 0.0 * new) if is_rate else call("pow", new, 0.0)
                yield gain, tape.paths[at], tape.nodes[at] * factor


def _best_entries(
    rival: Rival, test: ScoreTest, multipliers: list[Array], entries: Array, costs: Array
) -> list[tuple[float, int]]:
    """Score each multiplier times each entry, with the multiplier itself projected out too."""
    if not multipliers or not len(entries):
        return []
    entries, probes, weights = test.take(entries), [], []
    for multiplier in multipliers:
        own = multiplier * test.roots / (np.abs(multiplier).mean() + 1e-200)
        extra = own - test.basis @ own @ test.basis
        extra /= np.sqrt(extra @ extra + 1e-10 * (own @ own) + 1e-200)
        residual = test.residual - extra @ test.residual * extra
        probes.append(
            np.vstack([residual / np.sqrt(test.squares + 1e-300), extra, test.basis]) * own
        )
        weights.append(np.square(own))
    products = np.square(np.concatenate(probes).astype(np.float32) @ entries.T)
    products = products.reshape(len(multipliers), -1, len(entries))
    norms = np.array(weights, dtype=np.float32) @ np.square(entries).T
    lengths = np.abs(norms - products[:, 1:].sum(axis=1)) + 2e-6 * norms + 1e-20
    left = (1 - np.nan_to_num(products[:, 0] / lengths)).clip(min=1e-3).astype(np.float64)
    gains = rival.deviance(test.squares) - rival.deviance(test.squares * left) - _COST * costs
    return [(float(row.max()), int(row.argmax())) for row in gains]


def _tried(fit: Fit, sites: list[int], bank: Bank) -> Iterator[tuple[float, Path, Expr]]:
    """Give the best exact change at each site: an operator with a cheap entry, or a function."""
    (tape,), rival, test = fit.tapes, fit.rival, fit.test
    space = rival.space
    cheap = bank.usable[: 48 if rival.is_precise else 10]
    entries, costs = test.take(bank.values[cheap]), bank.costs[cheap]
    numeric = [one for one in space.operators.values() if set(declared_types(one)) == {float}]
    unary, binary = ([one for one in numeric if len(one.inputs) == n] for n in (1, 2))
    binary = [one for one in binary if not getattr(one, "is_monotone", False)]
    costs = np.concatenate([*[costs] * len(binary), costs - 1, np.ones(len(unary))])
    for at in sites:
        own: Any = np.broadcast_to(tape.values[at], len(test.roots)).astype(np.float32)
        variants = [apply(one, [own, entries]) for one in binary]
        variants += [entries, *(apply(one, [own])[None] for one in unary)]
        outputs = standard_rows(
            np.array(tape.with_value(at, np.concatenate(variants)), dtype=np.float64)
        )
        gains = (
            fit.deviance
            - rival.deviance(test.squares - test.project(outputs).gains)
            - _COST * costs
        )
        best = int(np.nan_to_num(gains, nan=-np.inf).argmax())
        which, entry = divmod(best, len(cheap))
        part = tape.nodes[at]
        if which < len(binary):
            new = call(binary[which], part, bank.formula(cheap[entry]))
        elif which == len(binary):
            new = bank.formula(cheap[entry])
        else:
            new = call(unary[best - len(cheap) * (len(binary) + 1)], part)
        yield float(gains[best]), tape.paths[at], new
