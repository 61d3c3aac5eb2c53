"""Project the reference onto the best terms of each size, and choose a size."""

from collections.abc import Iterable
from functools import cached_property

import numpy as np

from ...gp.expr import Expr
from ...gp.simplify import links, order
from ..space.constraints import required_terms
from ..space.forms import is_sum_in_disguise
from ..space.limits import is_defined_on_all_rows, may_be_term
from ..space.space import Space
from .background import Background, raw_columns
from .linear_model import LinearModel
from .reference import Reference
from .rival import Rival
from .selection import Selector
from .subsets import likely_columns, subsets, walked

#: A ridge spreads over many columns, so its projection must have many to choose from.
_PROJECTED_COLUMNS = 400


class Front:
    """What some formulas and the raw columns give, within limits on the numbers of terms."""

    def __init__(
        self,
        space: Space,
        formulas: Iterable[Expr],
        max_terms: int | None = None,
        max_engineered: int | None = None,
    ) -> None:
        self.space = space
        self._max_engineered = max_engineered
        self._max_terms = max_terms or space.n_columns + space.settings.most_terms
        self.pool = pool_of(formulas, space) if max_engineered != 0 else []
        self.selected = Selector(space).select(self.pool)
        self.reference = Reference(self.selected.models)
        self._costs: dict[LinearModel, float] = {}

    @cached_property
    def _projections(self) -> dict[LinearModel, float]:
        """The terms that imitate the reference best, for each size, with their estimated cost."""
        space, reference, required = self.space, self.reference, required_terms(self.space)
        rival = reference.rival()
        # A long formula that the reference lacks could only pack several effects into one term.
        earned = {*reference.best.members, *(reference.cost.proven or ()), *space.given}
        pool = [one for one in self.pool if one in earned or one.size <= space.settings.short_nodes]
        pool = [one for one in pool if not self._is_disguised(one)]
        columns = {
            *likely_columns(rival, _PROJECTED_COLUMNS),
            *(one for one in earned if not one.args),
        }
        most = self._max_terms - len(required)
        room = self._max_engineered and self._max_engineered - sum(bool(t.args) for t in required)
        candidates = [*sorted(columns, key=order), *pool]
        found = subsets(rival, candidates, most, room)
        if any(len(self._with_main_effects(one)) > len(one) for one in found):
            # Main effects take room, and leave sizes that only other terms can fill.
            alone = [one for one in candidates if len(self._with_main_effects((one,))) == 1]
            found |= subsets(rival, alone, most, room)
        whole = {LinearModel.of(space, self._with_main_effects(one)): found[one] for one in found}
        by_size = sorted(whole, key=lambda model: model.n_terms)
        models = {one: whole[one] for one in by_size if 0 < one.n_terms <= self._max_terms}
        # A learner needs one input, even if it explains nothing.
        anything = (likely_columns(rival) or raw_columns(space))[:1]
        return models or {LinearModel.of(space, anything): 0.0}

    def _with_main_effects(self, terms: tuple[Expr, ...]) -> list[Expr]:
        """Add the columns of each product, unless the target has shown that it stands alone."""
        space, whole = self.space, dict.fromkeys(terms)
        single = {one.columns[0] for one in terms if len(set(one.columns)) == 1}
        for term in terms:
            is_known = term in space.given or self.reference.supports(term)
            if term.name in ("mul", "and_") and not is_known:
                factors = [one for one in links(term, term.name) if _is_plain(one)]
                lacking = [space.columns[one.columns[0]] for one in factors]
                lacking = [one for one in lacking if one.index not in single]
                whole |= dict.fromkeys(one for one in lacking if may_be_term(one, space))
        return list(whole)

    def cost(self, model: LinearModel) -> float:
        """Give the deviance that a model loses against the reference, plus its terms' prices."""
        if model not in self._costs:
            reference = self.reference
            total = self._price(model)
            if model.dense:  # It is not projected, but fitted by itself.
                deviance = self.space.likelihood.deviance
                lost = deviance(model.held_out_loss) - deviance(reference.best.held_out_loss)
                total += max(lost, 0) + self._price_of_columns
            else:
                total += reference.distance(model.members)
            self._costs[model] = float(np.fmin(total, np.inf))
        return self._costs[model]

    @cached_property
    def _price_of_columns(self) -> float:
        """What a model pays for having every raw column.

        Nobody reads a coefficient for each pixel, so numbers count as the largest other model's
        terms. Each level counts too, since sets of levels would say it shorter.
        """
        cost, most, columns = (
            self.reference.cost,
            self.space.settings.most_terms,
            raw_columns(self.space),
        )
        count = most + sum(one.category is not None for one in columns)
        return count * float(cost.terms(columns[:1])[0]) + cost.size(most)

    def _price(self, model: LinearModel) -> float:
        effects = self.reference.best.design_effects(model.members)
        return self.reference.cost.model(model.members, effects)

    @cached_property
    def chosen(self) -> LinearModel:
        """The model of the lowest cost. It may have all raw columns, as a table of pixels needs."""
        start = int(np.argmin(list(self._projections.values())))
        options = walked(list(self._projections), start, self.cost)[:1]
        best = self.reference.best
        # Rows that a term separates have no curvature, so the projection may overlook that term.
        for model in (best, self.selected.sparse):
            options.append(LinearModel.of(self.space, self._with_main_effects(model.members)))
        sparse = min(filter(self._fits, options), key=self.cost)
        if not best.dense or self.cost(sparse) < self._price_of_columns:
            return sparse
        dense = LinearModel.of(self.space, best.engineered, Background())
        if self.cost(sparse) <= self.cost(dense):
            return sparse
        if self._fits(dense):
            return dense
        # Every column is worth its place, so as many stay as there is room for.
        room = self._max_terms - len(required_terms(self.space))
        leading = likely_columns(self.reference.rival(), _PROJECTED_COLUMNS)[:room]
        options = [sparse, LinearModel.of(self.space, leading)]
        return min(options, key=lambda model: self.reference.distance(model.members))

    def _is_disguised(self, term: Expr) -> bool:
        """Only a law may be nearly a sum of its columns, as it is over a narrow range."""
        best = self.reference.best
        is_law = best.is_precise and term in best.members
        return not is_law and is_sum_in_disguise(term, self.space)

    def _fits(self, model: LinearModel) -> bool:
        if any(map(self._is_disguised, model.engineered)):
            return False
        room = np.inf if self._max_engineered is None else self._max_engineered
        return 0 < model.n_terms <= self._max_terms and len(model.engineered) <= room

    @property
    def objective(self) -> float:
        """What the search minimises: the reference's cost, and the chosen model's on top."""
        best = self.reference.best
        # The reader meets only the chosen model's terms.
        return best.objective - self._price(best) - best.cancelling + self.cost(self.chosen)

    def models(self) -> list[LinearModel]:
        """List the models that beat all smaller ones, up to the chosen."""
        kept: list[LinearModel] = []
        for model in self._projections:
            # Each is worth a validation, and nobody asks for exactly 23 terms.
            is_shown = model.n_terms <= 12 or model.n_terms in (16, 20, 30)
            is_smaller = is_shown and model.n_terms < self.chosen.n_terms
            if is_smaller and (not kept or self.cost(model) < self.cost(kept[-1])):
                kept = [*(one for one in kept if one.n_terms < model.n_terms), model]
        return [*kept, self.chosen]

    def has_use_for(self, formulas: list[Expr]) -> bool:
        """Tell whether any formula comes near to paying for a place in the chosen model."""
        best, outputs = self.rivals[0], self.space.outputs(formulas)
        prices = self.space.settings.promise * best.costs(formulas, outputs)
        return best.is_precise or bool((best.screen(outputs).max(axis=1) > prices).any())

    @cached_property
    def elites(self) -> list[Expr]:
        """The engineered terms: the chosen model's, the reference's, and then the small models'."""
        best, parsimonious = self.reference.best, self.selected.parsimonious
        groups = [self.chosen.by_importance, best.by_importance]
        groups += [list(parsimonious.members)] if parsimonious else []
        groups += [list(one.members) for one in self.selected.path if one.n_terms <= best.n_terms]
        return list(dict.fromkeys(term for group in groups for term in group if term.args))

    @cached_property
    def rivals(self) -> list[Rival]:
        """The chosen terms fitted to the target, the empty model, and a small one between them."""
        best, parsimonious = self.chosen, self.selected.parsimonious
        models = {"empty": LinearModel.of(self.space, ())}
        limit = min(best.n_terms / 2, 3)
        if smaller := [one for one in self.selected.path if 0 < one.n_terms <= limit]:
            models["small"] = smaller[-1]
        if parsimonious is not None and parsimonious.n_terms:
            models["small"] = parsimonious
        cost = best.cost.parsimonious() if best.is_precise else best.cost
        others = [Rival.of(kind, model, best, cost) for kind, model in models.items()]
        return [Rival.of("best", best), *others]


def _is_plain(factor: Expr) -> bool:
    """Tell whether a factor is a column, perhaps shifted or negated."""
    return len(factor.columns) == 1 and factor.name in ("", "add", "sub", "not_", "nonzero", "eq")


def pool_of(formulas: Iterable[Expr], space: Space) -> list[Expr]:
    """List the engineered formulas that may be terms, with the user's, in a fixed order."""
    pool = [one for one in dict.fromkeys([*formulas, *space.given]) if one.args]
    pool = [one for one in pool if may_be_term(one, space) and is_defined_on_all_rows(one, space)]
    return sorted(pool, key=order)
