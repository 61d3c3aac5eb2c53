"""Decide whether one fitted formula takes the place of the front's chosen terms."""

import copy
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ...gp.expr import Expr
from ...gp.operators import Array
from ...gp.simplify import order
from ...learners.curves import Curve
from ...linear.likelihood import EXACT
from ...losses.cox import Cox
from ...nonlinear.estimates import deviance_of, differing_by_level, estimate
from ...nonlinear.form import Form, Levels, columns_of
from ...nonlinear.given import may_be_proportional
from ...nonlinear.least_squares import FormFit, fit_form
from ...nonlinear.literals import form_of, lettered
from ...nonlinear.parsing import levels_of
from ...nonlinear.sample import Sample
from ...nonlinear.terms import has_pole, linear_terms, summands
from ..cost.curve_cost import CurveCost
from ..front.background import raw_columns
from ..front.front import Front
from ..front.linear_model import LinearModel
from ..space.constraints import required_terms
from ..space.levels import levels_by_category
from ..space.limits import depth
from ..space.memo import memoised
from ..space.ranking import by_main_effect
from ..space.space import Space
from ..space.units import has_sound_units
from .moves import squares_beside
from .powers import power_law
from .search import CurveSearch

#: The search sees so many rows, or so many for each level of ``by``.
_ROWS, _ROWS_PER_LEVEL = 250, 10
#: Curves are tried on so many columns, constants by level on so many, and powers on so many.
_MOST_CURVED, _MOST_GROUPINGS, _MOST_POWERS = 4, 2, 40
_MOST_LEVELS, _MOST_TERMS, _MOST_NODES = 12, 6, 25
#: With a target whose values are all within this factor, the two kinds of noise are alike.
_LEAST_RATIO = 2.0
#: A table may hold a curve if a model of few columns leaves less than this share.
_ROUGH = 0.3
#: Where less than this share is left, the kind of noise hardly moves a coefficient.
_NEARLY_EXACT = 1e-4
#: Above this leverage a row is risky, by Huber's rule of thumb.
_LEVERAGE = 0.2
#: A law may have about this share more squared error than the best other model.
_TOLERATED = 0.1


class _Law(NamedTuple):
    fit: FormFit
    #: What it was chosen by.
    cost: CurveCost


class CurveChoice:
    """The curves of one space. The result depends only on the front that it is given."""

    def __init__(
        self,
        space: Space,
        *,
        noise: str,
        by: str | None,
        max_terms: int | None,
        max_engineered: int | None,
        max_depth: int | None,
    ) -> None:
        self._space, self._task, self._noise = space, space.task, noise
        self.memo = space.memo
        self._by = None if by is None else levels_of(by, space.task)
        self._limits = (max_terms, max_engineered, max_depth)
        #: Whether the user has asked for what only a whole formula can give.
        self.is_demanded = by is not None or noise == "proportional"

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_power_law"}

    def curve(self, front: Front) -> Curve | None:
        """Give the formula that is the model, if there is one."""
        chosen, task = front.chosen, self._task
        is_named = any(term in task.named_forms for term in chosen.members)
        law = self._law(front) if self._may_search(chosen) and not is_named else None
        if law is not None and (self._by or self._wins(*law, front)):
            curve = Curve(lettered(law.fit.form), task, law.fit.sample.noise, "law")
            return self._space.memo.setdefault(("curve", law.fit), curve)  # type: ignore[no-any-return]
        if self.is_demanded or is_named:
            return self._refitted(chosen)  # type: ignore[no-any-return]
        return None

    def _may_search(self, chosen: LinearModel) -> bool:
        space, task = self._space, self._task
        if task.classes is not None or task.loss is not None or task.pset.ret is bool:
            return False
        if required_terms(space) or any(term in space.given for term in chosen.members):
            return False
        is_done = chosen.is_exact and len(_read(chosen.members)) > 1 and not self.is_demanded
        return {"add", "sub", "mul", "div"} <= space.names and not is_done

    @cached_property
    def _samples(self) -> list[Sample]:
        """All search rows, under each kind of noise that they may have."""
        space = self._space
        additive = Sample.of(space.table.T, space.y, space.rows.weights)
        if self._noise != "auto":
            return [additive if self._noise == "additive" else additive.other_noise]
        is_wide = may_be_proportional(self._task) and space.y.max() > _LEAST_RATIO * space.y.min()
        return [additive, additive.other_noise][: 1 + is_wide]

    @cached_property
    def _heads(self) -> list[Sample]:
        count = max(_ROWS, _ROWS_PER_LEVEL * len(self._by.labels) if self._by else 0)
        if count >= self._space.n_rows:
            return self._samples
        head = self._samples[0][:count]
        return [head, head.other_noise][: len(self._samples)]

    def _cost(self, sample: Sample) -> CurveCost:
        space = self._space
        new = CurveCost(sample, space.settings, len(self._sources))
        return space.memo.setdefault(("curve cost", len(sample)), new)  # type: ignore[no-any-return]

    @cached_property
    def _sources(self) -> set[str]:
        return {column.column.name for column in self._space.columns}

    @cached_property
    def _names(self) -> frozenset[str]:
        """The operators in use. A fitted power may become any of the plain ones."""
        names = self._space.names
        return names if {"square", "cube", "sqrt"} <= names else names - {"pow"}

    @cached_property
    def _power_law(self) -> FormFit | None:
        space, sample = self._space, self._samples[-1]
        if not may_be_proportional(self._task):
            return None
        logs = sample if sample.proportional else sample.other_noise
        leading = set(by_main_effect(space)[:_MOST_POWERS])
        columns = [x for x in raw_columns(space) if x.index in leading and not self._is_by(x)]
        price = math.log(len(sample)) + math.log(len(columns) + 1)
        form = power_law(columns, logs, self._names, price)
        fit = None if form is None else fit_form(form, logs, 0)
        return fit if fit is not None and fit.squares < math.inf else None

    def _is_by(self, column: Expr) -> bool:
        return self._by is not None and column.column.name == self._by.column

    def _law(self, front: Front) -> _Law | None:
        space, powers, sparse = self._space, self._power_law, front.selected.sparse
        left, read = sparse.held_out_loss / space.likelihood.null_loss, _read(sparse.members)
        if powers is not None and powers.squares < left * powers.sample.total:
            left, read = powers.squares / powers.sample.total, columns_of(powers.form.formula)
        n_read = len({space.columns[at].column.name for at in read})
        is_narrow = n_read <= 2 and left < _ROUGH
        is_precise = n_read <= _MOST_CURVED and left < 2 * space.settings.precise_share
        if not (len(self._sources) == 1 or is_narrow or is_precise or self._by):
            if powers is None or not self._samples[-1].proportional:
                return None
            is_sound = self._allows(powers.form) and self._holds_on_all_rows(powers)
            return _Law(powers, self._cost(self._samples[0])) if is_sound else None
        columns, groupings = self._inputs(front, read)
        if not columns and not self._by:
            return None
        models = dict.fromkeys(filter(None, [front.chosen, sparse, front.selected.parsimonious]))
        seeds = [
            model.members
            for model in models
            if 0 < model.n_terms <= _MOST_TERMS
            and not model.dense
            and sum(1 for term in model.members for _ in term.parts()) <= _MOST_NODES
        ]
        return self._searched(columns, groupings, tuple(seeds))

    def _inputs(
        self, front: Front, read: frozenset[int]
    ) -> tuple[tuple[Expr, ...], tuple[Levels, ...]]:
        """Choose the columns that curves may read, and those by whose levels they may differ."""
        space = self._space
        ranked = [space.columns[at] for at in by_main_effect(space)[:200]]
        ranked = [
            x for x in sorted(ranked, key=lambda x: x.index not in read) if not self._is_by(x)
        ]
        amounts = [
            x for x in ranked if x.column.kind in ("number", "days") and not space.is_flag(x)
        ]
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
        groupings = [self._by] if self._by else []
        for name in list(names)[: _MOST_GROUPINGS * ({"eq", "not_"} <= space.names)]:
            try:
                own = levels_of(name, self._task)
            except ValueError:  # It has gaps, or too few rows.
                continue
            counts = np.bincount(self._samples[0].columns.codes(own), minlength=len(own.labels))
            groupings += [own] * bool(counts.min() >= space.settings.least_rows)
        return (*amounts[:1], *sorted(amounts[1:], key=order)), tuple(groupings)

    @memoised
    def _searched(
        self, columns: Sequence[Expr], groupings: Sequence[Levels], seeds: list[tuple[Expr, ...]]
    ) -> _Law | None:
        def afresh() -> CurveSearch:
            search = CurveSearch(
                heads, self._cost(heads[0]), columns, groupings, self._names, self._allows
            )
            search.begin()
            for sample in heads if self._power_law is not None else ():
                search.offer(self._power_law.form, sample)  # type: ignore[union-attr]
            search.run()
            return search

        heads = self._heads
        search = copy.copy(
            self.memo.get(("curves", columns, groupings))
            or self.memo.setdefault(("curves", columns, groupings), afresh())
        )
        for terms in seeds:
            for sample in heads:
                search.offer(lettered(form_of(terms), first=0, prefix=""), sample)
        search.run()
        search.finish()
        fits = [found.fit for found in search.found[:3]]
        cost = replace(self._cost(self._samples[0]), precision=search.cost.precision)
        if heads is not self._samples:
            fits = [
                fit_form(fit.form, self._samples[heads.index(fit.sample)], 30, 1e-6) for fit in fits
            ]
            fits.sort(key=cost.plain)
        best = next(filter(self._holds_on_all_rows, fits), None)
        return _Law(best, cost) if best and columns_of(best.form.formula) else None

    def _allows(self, form: Form) -> bool:
        """Tell whether a form's terms keep within the user's limits."""
        space, constraints = self._space, self._task.constraints
        is_free = all(limit is None for limit in (*self._limits, constraints, self._task.units))
        if is_free and self._names >= {"pow", "exp"}:
            return True
        terms = linear_terms(form)[1]
        most_terms, most_engineered, most_depth = (
            math.inf if own is None else own for own in self._limits
        )
        if len(terms) > most_terms or sum(bool(term.args) for term in terms) > most_engineered:
            return False
        return all(
            depth(term) <= most_depth
            and has_sound_units(term, space)
            and all(part.operator.name in space.operators for _, part in term.parts() if part.args)
            and (constraints is None or _keeps(constraints, term, coef))
            for term, coef in terms.items()
        )

    def _holds_on_all_rows(self, fit: FormFit) -> bool:
        """Tell whether a fit is also defined on the rows that the search does not see."""
        rows = self._task.all_rows
        whole = FormFit(fit.form, Sample.of(rows.X, rows.y, None, fit.sample.noise))
        return whole.squares < math.inf and not has_pole(whole)

    def _wins(self, law: FormFit, cost: CurveCost, front: Front) -> bool:
        """Tell whether a law is cheaper than the chosen terms, and predicts about as well."""
        space, chosen, additive = self._space, front.chosen, self._samples[0]
        left, is_alone = law.squares / law.sample.total, len(self._sources) == 1
        errors = law.held_out_residual
        if law.sample.proportional:
            errors = -np.expm1(-errors / additive.roots) * additive.y * additive.roots
        rivals = front.reference.best.held_out_errors * space.likelihood.scale * additive.roots
        lost, surprise = _compared(errors, rivals, additive)
        terms = None
        if not chosen.dense and 0 < chosen.n_terms <= 2 * _MOST_TERMS:
            terms = fit_form(form_of(chosen.members), additive, 0)
        if self.is_demanded:
            return is_alone or not self._is_only_noise(law, cost, front)
        own = linear_terms(law.form)[1]
        is_same = len(own) > 1 and set(own) == set(chosen.members) and not is_alone
        if is_same and (not law.sample.proportional or left < _NEARLY_EXACT):
            return False  # The same model, which is better off shrunk or snapped.
        if terms is not None and not is_alone and not law.sample.proportional:
            # Where errors differ in size, a few rows could pay for any further curve.
            gain, sureness = _compared(terms.held_out_residual, errors, additive)
            is_dearer = cost.price(law.form) > cost.price(terms.form)
            if is_dearer and sureness < 2 and gain < len(additive):
                return False
        if law.sample.proportional and not is_alone and self._is_only_noise(law, cost, front):
            return False
        if is_alone or left < space.settings.precise_share:
            if len(additive) > _ROWS and surprise > 2 and lost > _TOLERATED * len(additive):
                return False
            if terms is None:
                return True
            own_cost = cost.plain(terms) + min(cost.conduct(terms), 2 * cost.constant)
            is_wide = len(columns_of(law.form.formula)) > 2 and not law.sample.proportional
            margin = -2 * cost.constant if is_wide else 1e-6
            return cost.plain(law) + cost.conduct(law) <= own_cost + margin
        if law.sample.proportional:
            held_out = law.held_out_residual
            gain = deviance_of(additive, float(rivals @ rivals))
            gain -= deviance_of(law.sample, float(held_out @ held_out))
            # A few large values decide the squared error. So a loss there may be chance.
            is_chance = surprise < 2 and _is_well_founded(law)
            is_close = is_chance or lost < 2 + _TOLERATED * len(additive)
            return gain > cost.price(law.form) / 2 and (is_close if left < _ROUGH else lost < 0)
        return lost < (2 if left < _ROUGH else -cost.price(law.form) / 2)

    def _is_only_noise(self, law: FormFit, cost: CurveCost, front: Front) -> bool:
        """Tell whether a law owes its lead to its kind of noise, and plain columns would do."""
        members = [term for term in front.selected.sparse.members if not term.args]
        if not 1 < len(members) <= 2 * _MOST_TERMS or not any(
            x.args for x in linear_terms(law.form)[1]
        ):
            return False
        forms = (form_of(members, intercept=has_one) for has_one in (True, False))
        return any(cost.plain(fit_form(form, law.sample, 0)) < cost.plain(law) for form in forms)

    @memoised
    def _refitted(self, chosen: LinearModel) -> Curve:
        """Fit all constants of the chosen terms together, as the user has asked."""
        task, classifies = self._task, self._task.classes is not None
        noise = "proportional" if self._noise == "proportional" else "additive"
        terms = [
            term
            for term in chosen.terms
            if not any(self._is_by(self._space.columns[at]) for at in term.columns)
            or term in task.named_forms
        ]
        form = form_of(
            terms or chosen.terms,
            task.named_forms,
            intercept=not isinstance(task.loss, Cox),
            periodic=task.periods,
        )
        if len(form.vector) >= len(task.search):
            raise ValueError(
                f"The model has {len(form.vector)} constants, too many to fit together. "
                "Set max_terms."
            )
        found = estimate(form, task.search, classifies=classifies, noise=noise)
        if self._by is not None and found.deviance < math.inf:
            found = differing_by_level(found, self._by, task.search, classifies=classifies)
        if found.deviance == math.inf or not self._keeps_signs(found.form):
            raise ValueError(
                "No model of these terms and limits stays above 0, as proportional noise needs."
                if noise == "proportional"
                else "Fitted together, the constants break monotonic_cst."
            )
        return Curve(found.form, task, noise, "terms")

    def _keeps_signs(self, form: Form) -> bool:
        constraints = self._task.constraints
        return constraints is None or all(
            (constraints.sign(term) or 0) * coef >= 0 and constraints.sign(term) is not None
            for term, coef in linear_terms(form)[1].items()
        )


def _compared(errors: Array, others: Array, sample: Sample) -> tuple[float, float]:
    """Give how much worse some errors are than others: in deviance, and in standard errors."""
    excess, floor = np.square(errors) - np.square(others), EXACT * sample.total
    lost = len(sample) * np.log((errors @ errors + floor) / (others @ others + floor))
    return float(lost), float(excess.mean() / (excess.std() / math.sqrt(len(excess)) + 1e-300))


def _is_well_founded(fit: FormFit) -> bool:
    """Tell a product on which no row has much leverage, and whose residuals do not bend with it.

    The last is Ramsey's RESET, on the log scale.
    """
    left = squares_beside(fit, np.square(np.log(fit.fitted))[None] * fit.sample.roots)
    bends = fit.squares - left > 4 * left / max(fit.spare_rows, 1)
    leverage = np.square(fit.tangents).sum(axis=0).max()
    return len(summands(fit.form.formula)) == 1 and leverage < _LEVERAGE and not bends


def _read(terms: Sequence[Expr]) -> frozenset[int]:
    return frozenset(at for term in terms for at in term.columns)


def _keeps(constraints: Any, term: Expr, coef: float) -> bool:
    is_allowed = constraints.broken_by(term) is None and constraints.respects_periods(term)
    return bool(is_allowed and constraints.sign(term) * coef >= 0)


def leaves_only_noise(curve: Curve) -> bool:
    """Tell whether a formula's residuals look independent along each column that it reads."""
    fit = curve.estimate.fit
    residual, count = fit.residual, len(fit.residual)
    if len(columns_of(fit.form.formula)) > 2:  # In more, a misfit too looks like noise along each.
        return False
    if fit.squares < EXACT * fit.sample.total or fit.spare_rows < 2:
        return fit.spare_rows >= 2
    for at in columns_of(fit.form.formula):
        steps = np.diff(residual[np.argsort(fit.sample.columns.table[at], kind="stable")])
        # Von Neumann's ratio is 1 for independent residuals, give or take 1 / sqrt(n).
        if steps @ steps < 2 * fit.squares * (1 - 2 / math.sqrt(count)):
            return False
    return True
