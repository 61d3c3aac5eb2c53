"""Search one space for a whole formula, with the columns and terms that a front suggests."""

import copy
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ...gp.expr import Expr
from ...gp.operators import Array
from ...gp.simplify import order
from ...nonlinear.form import Form, Levels, columns_of
from ...nonlinear.given import may_be_proportional
from ...nonlinear.least_squares import FormFit, fit_form
from ...nonlinear.literals import form_of, lettered
from ...nonlinear.parsing import levels_of
from ...nonlinear.sample import Sample
from ...nonlinear.terms import has_pole, linear_terms
from ..cost.curve_cost import CurveCost
from ..front.background import raw_columns
from ..front.front import Front
from ..space.constraints import keeps_signs, obeys_constraints
from ..space.levels import least_replicates, levels_by_category
from ..space.limits import depth
from ..space.memo import memoised
from ..space.ranking import by_main_effect
from ..space.space import Space
from ..space.units import has_sound_units
from .powers import power_laws
from .search import CurveSearch

#: The search sees so many rows, or so many for each level of ``by``.
_ROWS, _ROWS_PER_LEVEL = 250, 10
#: Errors are smooth below this von Neumann ratio, if it is also so many deviations below 1.
_SMOOTH, _SURE = 0.6, 3.0
#: Curves are tried on so many columns, constants by level on so many, and powers on so many.
_MOST_CURVED, _MOST_GROUPINGS, _MOST_POWERS = 4, 2, 40
_MOST_LEVELS, _MOST_TERMS, _MOST_NODES = 12, 6, 25
#: With a target whose values are all within this factor, the two kinds of noise are alike.
_LEAST_RATIO = 2.0


def von_neumann_ratio(errors: Array) -> float:
    """Compare steps with sizes. Independent errors give 1, give or take 1 / sqrt(n)."""
    return float(np.square(np.diff(errors)).sum() / (2 * np.square(errors).sum() + 1e-300))


def _is_amount(x: Expr, space: Space) -> bool:
    return x.column.kind in ("number", "days") and not space.is_flag(x)


class Law(NamedTuple):
    """A fitted formula, and the cost that it was chosen by."""

    fit: FormFit
    cost: CurveCost

    @property
    def total(self) -> float:
        """Its whole cost."""
        return self.cost.plain(self.fit) + self.cost.conduct(self.fit)


@dataclass(frozen=True, eq=False)
class LawSearch:
    """The user's options for one space. A result depends only on the front that is given."""

    space: Space
    noise: str
    by: Levels | None
    #: The most terms, engineered terms and levels of depth, each or None.
    limits: tuple[int | None, ...]

    @property
    def memo(self) -> dict[object, object]:
        """Where results are kept."""
        return self.space.memo

    @memoised
    def n_sources(self) -> int:
        """Count the table's columns, before they were encoded."""
        return len({column.column.name for column in self.space.columns})

    @memoised
    def samples(self) -> list[Sample]:
        """Give all search rows, under each kind of noise that they may have."""
        space = self.space
        additive = Sample.of(space.table.T, space.y, space.rows.weights, groups=space.groups)
        if self.noise != "auto":
            return [additive if self.noise == "additive" else additive.other_noise]
        is_wide = may_be_proportional(space.task) and space.y.max() > _LEAST_RATIO * space.y.min()
        return [additive, additive.other_noise][: 1 + is_wide]

    def is_by(self, column: Expr) -> bool:
        """Tell whether a column is one that ``by`` names."""
        return self.by is not None and column.column.name == self.by.column

    def law(self, front: Front) -> Law | None:
        """Give the best whole formula. Curves are sought where few columns may explain much."""
        space, powers, sparse = self.space, self._power_law(), front.selected.sparse
        left = sparse.held_out_loss / space.likelihood.null_loss
        read = frozenset(at for term in sparse.members for at in term.columns)
        if powers is not None and powers.squares < left * powers.sample.total:
            left, read = powers.squares / powers.sample.total, columns_of(powers.form.formula)
        n_read = len({space.columns[at].column.name for at in read})
        most_left = 2 * (space.settings.law_share if n_read <= 2 else space.settings.precise_share)
        is_near = self.n_sources() == 1 or self.by or (n_read <= _MOST_CURVED and left < most_left)
        if not is_near and not (read := self._smooth_along(front.chosen.held_out_errors)):
            return next((law for law in self.products() if law.fit.sample.proportional), None)
        columns, groupings = self._inputs(read)
        if not columns and not self.by:
            return None
        models = dict.fromkeys(filter(None, [front.chosen, sparse, front.selected.parsimonious]))
        seeds = tuple(
            model.members
            for model in models
            if 0 < model.n_terms <= _MOST_TERMS
            and not model.dense
            and sum(1 for term in model.members for _ in term.parts()) <= _MOST_NODES
        )
        return self._searched(columns, groupings, seeds)

    def _smooth_along(self, errors: Array) -> frozenset[int]:
        """Find a column along which errors are mostly smooth, as where terms have missed a wave."""
        ratios = {at: von_neumann_ratio(errors[rows]) for at, rows in self._orders().items()}
        limit = min(_SMOOTH, 1 - _SURE / math.sqrt(len(errors)))
        best = sorted(ratios, key=ratios.__getitem__)[:1]
        return frozenset(at for at in best if ratios[at] < limit)

    @memoised
    def _orders(self) -> dict[int, Array]:
        space = self.space
        leading = by_main_effect(space)[:_MOST_POWERS]
        amounts = [at for at in leading if _is_amount(space.columns[at], space)]
        return {at: np.argsort(space.table[at], kind="stable") for at in amounts}

    @property
    def _names(self) -> frozenset[str]:
        """The operators in use. A fitted power may become any of the plain ones."""
        names = self.space.names
        return names if {"square", "cube", "sqrt"} <= names else names - {"pow"}

    @memoised
    def _cost(self, sample: Sample) -> CurveCost:
        return CurveCost(sample, self.space.settings, self.n_sources())

    @memoised
    def _heads(self) -> list[Sample]:
        samples, count = self.samples(), _ROWS_PER_LEVEL * len(self.by.labels) if self.by else 0
        if max(count, _ROWS) >= self.space.n_rows:
            return samples
        head = samples[0][: max(count, _ROWS)]
        return [head, head.other_noise][: len(samples)]

    @memoised
    def _power_laws(self) -> list[FormFit]:
        space, sample = self.space, self.samples()[-1]
        if not may_be_proportional(space.task):
            return []
        logs = sample if sample.proportional else sample.other_noise
        raw = {x.index: x for x in raw_columns(space) if not self.is_by(x)}
        columns = [raw[at] for at in by_main_effect(space)[:_MOST_POWERS] if at in raw]
        price = math.log(len(sample)) + math.log(len(columns) + 1)
        joining = (space.settings.joining_penalty + 0.5) * self._cost(sample).constant
        forms = power_laws(columns, logs, self._names, price, price + joining)
        return [fit for form in forms if (fit := fit_form(form, logs, 0)).squares < math.inf]

    def _power_law(self) -> FormFit | None:
        return next(iter(self._power_laws()), None)

    @memoised
    def products(self) -> list[Law]:
        """Give the product of powers and exponentials under each noise, proportional first."""
        samples, best = self.samples(), []
        for sample in samples[::-1]:
            fits = [fit_form(powers.form, sample, 25, 1e-4) for powers in self._power_laws()]
            fits = [fit for fit in fits if self._allows(fit.form) and self._holds_on_all_rows(fit)]
            laws = [Law(fit, self._cost(samples[0])) for fit in fits]
            best += sorted(laws, key=lambda law: law.total)[:1]
        return best

    def _inputs(self, read: frozenset[int]) -> tuple[tuple[Expr, ...], tuple[Levels, ...]]:
        """Choose the columns that curves may read, and those by whose levels they may differ."""
        space = self.space
        ranked = [space.columns[at] for at in by_main_effect(space)[:200]]
        ranked = [x for x in sorted(ranked, key=lambda x: x.index not in read) if not self.is_by(x)]
        amounts = [x for x in ranked if _is_amount(x, space)]
        if len(amounts) > _MOST_CURVED:
            amounts = amounts[: min(max(sum(x.index in read for x in amounts), 1), _MOST_CURVED)]
        levels = levels_by_category(space)
        names = dict.fromkeys(
            x.column.name
            for x in ranked
            if space.is_flag(x)
            and x.column.kind in ("number", "flag", "level")
            and len(levels.get(x.category or "", ())) <= _MOST_LEVELS
        )
        groupings = [self.by] if self.by else []
        for name in list(names)[: _MOST_GROUPINGS * ({"eq", "not_"} <= space.names)]:
            try:
                own = levels_of(name, space.task)
            except ValueError:  # It has gaps, or too few rows.
                continue
            marks = np.eye(len(own.labels))[:, self.samples()[0].columns.codes(own)]
            groupings += [own] * bool(marks.sum(axis=1).min() >= least_replicates(marks, space))
        return (*amounts[:1], *sorted(amounts[1:], key=order)), tuple(groupings)

    @memoised
    def _unseeded(self, columns: Sequence[Expr], groupings: Sequence[Levels]) -> CurveSearch:
        heads, powers = self._heads(), self._power_law()
        search = CurveSearch(
            heads, self._cost(heads[0]), columns, groupings, self._names, self._allows
        )
        search.begin()
        if powers is not None:
            for sample in heads:
                search.offer(powers.form, sample)
        search.run()
        return search

    @memoised
    def _searched(
        self, columns: Sequence[Expr], groupings: Sequence[Levels], seeds: Sequence[Sequence[Expr]]
    ) -> Law | None:
        heads, samples = self._heads(), self.samples()
        search = copy.copy(self._unseeded(columns, groupings))
        for terms in seeds:
            for sample in heads:
                search.offer(lettered(form_of(terms), first=0, prefix=""), sample)
        search.run()
        search.finish()
        fits = [found.fit for found in search.found[:3]]
        cost = replace(self._cost(samples[0]), precision=search.cost.precision)
        if len(heads[0]) < len(samples[0]):
            whole = {sample.proportional: sample for sample in samples}
            fits = [fit_form(fit.form, whole[fit.sample.proportional], 30, 1e-6) for fit in fits]
        laws = [Law(fit, cost) for fit in fits if fit.squares < math.inf]
        # The margin would have barred the steps that lead to a law, so it counts only now.
        laws += [Law(law.fit, cost) for law in self.products() if not self.by]
        laws.sort(key=lambda law: law.total + cost.margin(law.fit.form.formula))
        best = next((law for law in laws if self._holds_on_all_rows(law.fit)), None)
        return best if best and columns_of(best.fit.form.formula) else None

    def _allows(self, form: Form) -> bool:
        """Tell whether a form's terms keep within the user's limits."""
        space, task = self.space, self.space.task
        is_free = all(limit is None for limit in (*self.limits, task.constraints, task.units))
        if is_free and self._names >= {"pow", "exp"}:
            return True
        terms = linear_terms(form)[1]
        most_terms, most_engineered, most_depth = (
            math.inf if own is None else own for own in self.limits
        )
        if len(terms) > most_terms or sum(bool(term.args) for term in terms) > most_engineered:
            return False
        return keeps_signs(terms, space) and all(
            depth(term) <= most_depth
            and has_sound_units(term, space)
            and obeys_constraints(term, space)
            and all(part.operator.name in space.operators for _, part in term.parts() if part.args)
            for term in terms
        )

    def _holds_on_all_rows(self, fit: FormFit) -> bool:
        """Tell whether a fit is also defined on the rows that the search does not see."""
        blocks, noise = self.space.task.all_rows.blocks(), fit.sample.noise
        fits = (FormFit(fit.form, Sample.of(rows.X, rows.y, None, noise)) for rows in blocks)
        return all(part.squares < math.inf and not has_pole(part) for part in fits)
