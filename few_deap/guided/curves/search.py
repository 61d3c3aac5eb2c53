"""A best-first search over whole formulas."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ...gp.expr import Expr
from ...nonlinear.form import Form, Levels, anonymous, columns_of
from ...nonlinear.least_squares import FormFit, fit_form
from ...nonlinear.sample import Sample
from ...nonlinear.terms import ZERO, summands
from ..cost.curve_cost import CurveCost
from .moves import Move, insertions, ratios, shape_moves, split_peak
from .reductions import limits, reductions
from .shapes import Grid

_EMPTY = Form(ZERO, {})
#: So many of the cheapest fits are followed up, at most so many times, each with so many fits.
_BEAM, _MOST_STEPS, _FITTED = 3, 16, 7
#: The first step fits more, since a grid says little about a curve that has hardly any noise.
_FIRST_FITTED = 28
#: A move or a fit is passed over if it is this many constants' prices behind the best.
_REACH = 2.0
_MOST_SUMMANDS = 4
#: Measurements are no more precise than this share of their variance.
_LEAST_SHARE = 1e-6


@dataclass(eq=False)
class Found:
    """A fit and its cost."""

    fit: FormFit
    cost: float
    is_followed: bool = False


class CurveSearch:
    """Follow up the cheapest fits so far, by fitting their most promising moves."""

    def __init__(
        self,
        samples: Sequence[Sample],
        cost: CurveCost,
        columns: Sequence[Expr],
        groupings: Sequence[Levels],
        names: frozenset[str],
        allows: Any,
    ) -> None:
        self._samples, self.cost, self._allows = samples, cost, allows
        self._columns, self._groupings = columns, groupings
        self._grids = {x: Grid.of(x, samples[0].columns, names) for x in columns}
        self._has_ratios = {"square", "cube"} <= names
        self.found: list[Found] = []
        #: The cheapest fit that may not be a model. A step from it may mend its fault.
        self._faulty: Found | None = None
        #: The least squares that each kind of formula has reached.
        self._reached: dict[Any, float] = {}

    def __copy__(self) -> "CurveSearch":
        twin = object.__new__(CurveSearch)
        vars(twin).update(vars(self), _faulty=self._faulty and replace(self._faulty))
        twin.found, twin._reached = list(map(replace, self.found)), dict(self._reached)
        return twin

    @property
    def _best_cost(self) -> float:
        return self.found[0].cost if self.found else math.inf

    @property
    def _most_hope(self) -> float:
        """What a move must promise. Its squares cannot tell what will be allowed for."""
        gain = self.cost.allowance(self.found[0].fit) if self.found else 0.0
        return self._best_cost + gain + _REACH * self.cost.constant

    def begin(self) -> None:
        """Fit single curves, sums of like curves, and ratios of polynomials."""
        bases: list[FormFit] = []
        singles: list[FormFit] = []
        for sample in self._samples:
            empty = FormFit(_EMPTY, sample)
            level = self.offer(_EMPTY.edited(first := next(_EMPTY.unused()), {first: 1.0}), sample)
            if level is None:
                continue
            level.is_followed = True
            moves = []
            for base in (empty, level.fit):
                price = self.cost.price(base.form)
                own = [move for x in self._columns for move in self._shapes(base, x)]
                moves += [move._replace(price=move.price + price) for move in own]
            singles += self._try(moves, sample, 0.0, _FIRST_FITTED)
            bases += [empty, level.fit]
        left = min((own.fit.squares / own.fit.sample.total for own in self.found), default=1.0)
        self.cost = replace(self.cost, precision=-math.log(min(max(left, _LEAST_SHARE), 1)))
        fits, self.found, self._faulty = [own.fit for own in self.found], [], None
        for fit in sorted(fits, key=self.cost.plain):
            if (found := self._keep(fit)) is not None:
                found.is_followed = fit in bases
        for base in bases if self._columns else ():
            self._add_up(base)
        # Until their constants differ by level, the rows cannot tell the curves apart.
        for fit in sorted(singles, key=self.cost.plain)[: _FITTED * bool(self._groupings)]:
            moves = list(insertions(fit, (), self._groupings, self.cost))
            self._try(moves, fit.sample, self.cost.price(fit.form), 1)
        for sample in self._samples if self._columns and self._has_ratios else ():
            self._try(ratios(self._columns[0], sample, _EMPTY, self.cost), sample, 0.0, _FITTED)

    def _shapes(self, fit: FormFit, x: Expr, limit: float = math.inf) -> list[Move]:
        return list(shape_moves(fit, x, self._grids[x], self.cost, limit))

    def _add_up(self, base: FormFit) -> None:
        """Add one kind of curve again and again. The first few may fit worse than other kinds."""
        x, sample = self._columns[0], base.sample
        for move in self._shapes(base, x):
            if move.shape is None or not move.shape.adds_up:
                continue
            shape, last = move.shape, self.cost.deviance(sample.total, sample) + self.cost.constant
            fit = base
            for count in range(_MOST_SUMMANDS):
                hope = self.cost.deviance(move.squares, sample) + move.price * bool(count)
                if hope > last:
                    break
                forms = filter(None, [move.build(), split_peak(fit.form)])
                if not (fits := [own for form in forms if (own := self._fitted(form, sample))]):
                    break
                self._keep(fit := min(fits, key=lambda own: own.squares))
                last = self.cost.deviance(fit.squares, sample)
                if fit.confounded.any():
                    break
                moves = self._shapes(fit, x)
                if not count:  # It may instead lack a baseline, an amplitude or a factor.
                    moves += insertions(fit, [x], (), self.cost)
                    self._try(moves, sample, self.cost.price(fit.form), _FITTED // 2)
                again = (own for own in moves if own.shape is shape)
                if (move := next(again, None)) is None:  # type: ignore[assignment]
                    break

    def run(self) -> None:
        """Go on until the cheapest few have all been followed up."""
        for _ in range(_MOST_STEPS):
            limit, hope = self._best_cost + _REACH * self.cost.constant, self._most_hope
            beam = [found for found in self.found[:_BEAM] if found.cost <= limit]
            if self._faulty and self._faulty.cost < self._best_cost - _REACH * self.cost.constant:
                beam.insert(0, self._faulty)
            if (found := next((own for own in beam if not own.is_followed), None)) is None:
                return
            found.is_followed, fit = True, found.fit
            for sample in self._samples:
                if sample is not fit.sample:
                    self.offer(fit.form, sample)
            price = self.cost.price(fit.form)
            moves = [move for x in self._columns for move in self._shapes(fit, x, hope - price)]
            moves += insertions(fit, self._columns, self._groupings, self.cost)
            plainer = [*reductions(fit, self.cost), *limits(fit, self._columns, self.cost)]
            self._try(plainer, fit.sample, price, _FITTED // 2)
            self._try(moves, fit.sample, price, _FITTED)

    def finish(self) -> None:
        """Make constants one while that pays. Any earlier, it would block the other moves."""
        done: list[FormFit] = []
        while fits := [own.fit for own in self.found[:2] if own.fit not in done]:
            done.append(fit := fits[0])
            moves = reductions(fit, self.cost, tying=True)
            self._try(moves, fit.sample, self.cost.price(fit.form), _FITTED // 2)

    def _try(
        self, moves: Iterable[Move], sample: Sample, price: float, count: int
    ) -> list[FormFit]:
        fits: list[FormFit] = []
        hopes = [
            (self.cost.deviance(move.squares, sample) + price + move.price, move) for move in moves
        ]
        for hope, move in sorted(hopes, key=lambda pair: pair[0]):
            if not count or hope > self._most_hope:
                break
            form = move.build()
            if self._is_new(form, sample, move):
                count -= 1
                if (fit := self._fitted(form, sample)) is not None:
                    self._keep(fit)
                    fits.append(fit)
        return fits

    def _is_new(self, form: Form, sample: Sample, move: Move) -> bool:
        """Tell whether a kind of formula is untried, or promises far more from this start."""
        return move.squares < 0.5 * self._reached.get(_kind(form, sample), math.inf)

    def offer(self, form: Form, sample: Sample) -> Found | None:
        """Fit a form, and keep it if it may be a model."""
        fit = self._fitted(form, sample)
        return None if fit is None else self._keep(fit)

    def _fitted(self, form: Form, sample: Sample) -> FormFit | None:
        if form.formula is ZERO or self.cost.price(form) == math.inf:
            return None
        fit = fit_form(form, sample, 25, 0.02 / len(sample))
        kind = _kind(form, sample)
        self._reached[kind] = min(fit.squares, self._reached.get(kind, math.inf))
        return fit if fit.squares < math.inf else None

    def _keep(self, fit: FormFit) -> Found | None:
        cost = self.cost.plain(fit)
        if (
            len(self.found) < _BEAM
            or cost < self.found[_BEAM - 1].cost
            or not columns_of(fit.form.formula)
        ):
            if not self._allows(fit.form):
                return None
            plain, cost = cost, cost + self.cost.conduct(fit)
            least = self._faulty.cost - self.cost.constant if self._faulty else math.inf
            if cost > self._best_cost and plain < least:
                self._faulty = Found(fit, plain)
            # Two spellings of one curve would take two places in the beam.
            twins = [own for own in self.found if _are_twins(own.fit, fit)]
            if cost < min((own.cost - 1e-6 for own in twins), default=math.inf):
                others = [own for own in self.found if own not in twins]
                self.found = sorted([*others, new := Found(fit, cost)], key=lambda own: own.cost)
                return new
        return None


def _are_twins(first: FormFit, second: FormFit) -> bool:
    if first.sample is not second.sample or len(first.form.vector) != len(second.form.vector):
        return False
    return bool(np.square(first.residual - second.residual).sum() < 1e-3 * first.squares)


def _kind(form: Form, sample: Sample) -> Any:
    """Give what forms share that differ only in their values, or in the order of summands."""
    parts = sorted(str(anonymous(part)) for _, part in summands(form.formula))
    levels = tuple(form.levels.get(leaf) for leaf in form.constants if form.levels)
    return *parts, len(form.constants), levels, sample.proportional
