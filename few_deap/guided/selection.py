"""Select subsets of some formulas and the raw columns. The result depends on nothing else."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from types import MappingProxyType
from typing import Any

import numpy as np

from ..gp.expr import Expr
from ..gp.simplify import order
from ..linear.subsets import Selection, best_subsets, normal_equations
from .clashes import clashes
from .constraints import required_terms, signs_of
from .front import Front, improving, is_shown, leader
from .limits import is_defined_on_all_rows, may_be_term
from .linear_model import LinearModel, raw_columns
from .penalty import crowding
from .rival import Rival
from .space import Space

#: Each pass adds this many raw columns to the Gram matrix: those most like the residual.
_SCREENED_COLUMNS = 50
_MOST_PASSES = 4
#: A pass that gains less than this, and this share, has hardly changed the weights.
_SETTLED, _SETTLED_SHARE = 10.0, 0.03
_MOST_REFITS = 6
#: With less than this share of the loss left, even a slight ridge would hide an exact law.
_NO_RIDGE = 1e-3
#: Beside a model that explains nothing, that ridge would hide even a perfect term.
_LEAST_VARIANCE = 0.1
#: A model's later raw columns cost less than its first. This is about the mean saving.
_RAW_DISCOUNT = 1.0


@dataclass(frozen=True)
class Selector:
    """Subset selection on one space, within limits on the terms and on the engineered ones."""

    space: Space
    max_terms: int | None = None
    max_engineered: int | None = None

    def front(self, formulas: Iterable[Expr]) -> Front:
        """Select from some formulas, those that the user gave, and the raw columns."""
        space = self.space
        pool = [one for one in dict.fromkeys([*formulas, *space.given]) if one.args]
        pool = sorted((one for one in pool if may_be_term(one, space)), key=order)
        if self.max_terms is not None and not all(map(self._is_short, pool)):
            pool = self._uncrammed(pool, self._uncapped.front(pool))
        while True:
            front = self._front(pool) if pool else self.raw_front
            used = {m for same in front.proposals.values() for one in same for m in one.engineered}
            sound = [one for one in pool if one not in used or is_defined_on_all_rows(one, space)]
            if len(sound) == len(pool):
                return front
            pool = sound

    def shown(self, front: Front, formulas: Iterable[Expr]) -> list[LinearModel]:
        """List the models that a reader may choose from, the smallest first.

        The search keeps long formulas in its small models, since they may lead to a law.
        """
        models, size = front.models(), front.chosen.n_terms
        used = [one for model in models if model.n_terms < size for one in model.engineered]
        if self._uncrammed(used, front) == used:
            return models
        plain = self.front(self._uncrammed(formulas, front))
        smaller = [plain.at(count) for count in plain.proposals if count < size and is_shown(count)]
        return improving([*smaller, *(one for one in models if one.n_terms >= size)], front.chosen)

    def _uncrammed(self, formulas: Iterable[Expr], front: Front) -> list[Expr]:
        """Drop long formulas that only stand in for several terms of a larger model."""
        earned = {*front.best.members, *front.chosen.members}
        return [one for one in formulas if one in earned or self._is_short(one)]

    @cached_property
    def _uncapped(self) -> "Selector":
        return replace(self, max_terms=None)

    def _is_short(self, formula: Expr) -> bool:
        return formula.size <= self.space.settings.short_nodes or formula in self.space.given

    @cached_property
    def raw_front(self) -> Front:
        """The front of the raw columns alone."""
        models, best = self._raw_sparse
        if (dense := self._raw_dense) is not None and dense.objective < best.objective:
            best = dense
        return Front.of(models, best)

    @cached_property
    def _raw_sparse(self) -> tuple[list[LinearModel], LinearModel]:
        return self._sparse([], LinearModel.of(self.space, ()))

    @cached_property
    def _raw_dense(self) -> LinearModel | None:
        dense = LinearModel.of(self.space, (), dense=True)
        return dense if self.max_terms is None or dense.n_terms <= self.max_terms else None

    def _front(self, pool: list[Expr]) -> Front:
        raw_models, raw_best = self._raw_sparse
        dense, models, contenders = self._raw_dense, list(raw_models), [raw_best]
        lead = -np.inf if dense is None else raw_best.objective - dense.objective
        gain = 0.0
        if dense is not None and lead > 0:
            contenders.append(self.beside(dense, Rival._of("best", dense, dense), pool))
            gain = dense.objective - contenders[-1].objective
        # Where all columns win by far, a few terms cannot catch up, and are slow to try.
        if lead < 4 * gain + (0.0 if dense is None else dense.penalty):
            start = min([raw_best, *self._lone_laws(pool)], key=lambda model: model.objective)
            found, best = self._sparse(pool, start)
            models += found
            contenders.append(best)
            if dense is not None and lead + dense.penalty > 0 and best.engineered:
                contenders.append(LinearModel.of(self.space, best.engineered, dense=True))
        cap = self.max_terms or np.inf
        allowed = [model for model in contenders if model.n_terms <= cap]
        best = min(allowed, key=lambda model: model.objective)
        if not best.is_precise:
            return Front.of(models, best)
        parsimonious = self._parsimonious(pool, best)
        return Front.of(
            [*models, parsimonious],
            min(best, parsimonious, key=lambda m: m.objective),
            parsimonious,
        )

    def _lone_laws(self, pool: list[Expr]) -> list[LinearModel]:
        """Fit the formula that alone explains nearly all, if there is one.

        A law over many decades rests on a few rows, so its robust variance would keep it out.
        """
        space = self.space
        if not space.likelihood.loss.has_dispersion or self.max_engineered == 0:
            return []
        empty = LinearModel.of(space, ())
        rival = Rival._of("empty", empty, empty)
        gains = rival.gains(pool)
        if not gains.max() > -space.likelihood.n_rows * np.log(_NO_RIDGE):
            return []
        at = int((gains - rival.penalties(pool)).argmax())
        return [] if required_terms(space) else [LinearModel.of(space, [pool[at]])]

    def _parsimonious(self, pool: list[Expr], best: LinearModel) -> LinearModel:
        empty = replace(Rival._of("empty", LinearModel.of(self.space, ()), best), parsimonious=True)
        columns = [one for one in best.numeric_columns[:12] if may_be_term(one, self.space)]
        subsets = self.subsets(empty, [*columns, *pool], empty, self._most_terms)
        return LinearModel.of(self.space, min(subsets, key=subsets.__getitem__))

    def improved(self, pool: list[Expr], model: LinearModel) -> LinearModel:
        """Give the best model of some formulas and the raw columns, or else the given one."""
        return self._sparse(pool, model, passes=1)[1]

    def beside(self, dense: LinearModel, rival: Rival, pool: list[Expr]) -> LinearModel:
        """Select what would add to a rival, and put it beside all raw columns."""
        room = self._most_terms if self.max_terms is None else self.max_terms - dense.n_terms
        subsets = self.subsets(rival, pool, rival, min(room, self._most_terms))
        models = [LinearModel.of(self.space, subset, dense=True) for subset in subsets]
        return leader(models, int(np.argmin(list(subsets.values()))))

    @property
    def _most_terms(self) -> int:
        most = max(min(self.space.settings.most_terms, self.space.n_rows // 3), 1)
        required = len(required_terms(self.space))
        return most if self.max_terms is None else min(most, self.max_terms - required)

    def _sparse(
        self, pool: list[Expr], best: LinearModel, passes: int = _MOST_PASSES
    ) -> tuple[list[LinearModel], LinearModel]:
        """Select again and again, each time with the weights and residual of the best so far."""
        space = self.space
        empty = LinearModel.of(space, ())
        models, wanted, extra_penalties = (
            [empty],
            dict.fromkeys(one for one in best.members if not one.args),
            dict[Expr, float](),
        )
        for _ in range(passes):
            guide = Rival._of("best", best, best)
            wanted |= dict.fromkeys(self._likely_columns(guide) or raw_columns(space)[:1])
            if space.likelihood.loss.is_quadratic:
                base = Rival._of("empty", empty, best)
            else:
                base = guide.without([one for one in best.members if one not in empty.members])
            candidates = [*sorted(wanted, key=order), *pool]
            subsets = self.subsets(base, candidates, guide, self._most_terms, extra_penalties)
            row = [LinearModel.of(space, subset) for subset in subsets]
            models += [*row, LinearModel.of(space, list(wanted)[:1])]
            expected = int(np.argmin(list(subsets.values())))
            found = leader(row, expected)
            # Where a term separates the classes, the quadratic model misjudges what it replaces.
            for model in row[expected : expected + 2]:
                if model.separates and len(model.members) <= _MOST_REFITS:
                    near = _neighbours(model, pool if model is row[expected] else [])
                    models += (refitted := [LinearModel.of(space, one) for one in near])
                    found = min(found, model, *refitted, key=lambda one: one.objective)
            weak = zip(row[expected].members, row[expected].unsupported, strict=True)
            fresh = {
                member: excess
                for member, excess in weak
                if excess > 3 and member not in extra_penalties
            }
            extra_penalties |= fresh
            before, best = best, min(best, found, key=lambda model: model.objective)
            if (
                not fresh
                and best.objective
                > before.objective - _SETTLED - _SETTLED_SHARE * space.likelihood.unit
            ):
                break
        return models, best

    def _likely_columns(self, rival: Rival) -> list[Expr]:
        space = self.space
        scores = np.square(space.standard_columns @ rival.residual.T).sum(axis=1)
        ranked = np.argsort(-scores, kind="stable")[: 2 * _SCREENED_COLUMNS].tolist()
        usable = [one for at in ranked if may_be_term(one := space.columns[at], space)]
        return usable if space.n_columns <= 2 * _SCREENED_COLUMNS else usable[:_SCREENED_COLUMNS]

    def subsets(
        self,
        base: Rival,
        candidates: list[Expr],
        fitted: Rival,
        most: int,
        extra_penalties: Mapping[Expr, float] = MappingProxyType({}),
    ) -> dict[tuple[Expr, ...], float]:
        """Give the best subset of each size to add to ``base``, with its estimated objective."""
        space, required = self.space, required_terms(self.space)
        if not (candidates := [one for one in candidates if one not in required]):
            return {(): 0.0}
        outputs = space.outputs(candidates)
        costs = fitted.penalties(candidates) * fitted.robust_ratios(outputs)
        costs += fitted.parsimony_penalties(candidates)
        costs += [
            extra_penalties.get(one, 0.0) - _RAW_DISCOUNT * (not one.args) for one in candidates
        ]

        def deviance(explained: Any) -> Any:
            return base.deviance(base.squares - explained)

        engineered = np.array([bool(one.args) for one in candidates])
        most_engineered = len(candidates) if self.max_engineered is None else self.max_engineered
        most_engineered -= sum(bool(one.args) for one in required if self.max_engineered)
        gram, moments = normal_equations(base.tests, outputs)
        if fitted.members and fitted.unexplained > _NO_RIDGE and engineered.any():
            # A ridge stands in for the penalty on terms that cancel.
            unit = fitted.squares if space.likelihood.loss.has_dispersion else space.likelihood.unit
            variance = max(fitted.leader.score_variance, _LEAST_VARIANCE)
            ridge = space.settings.cancelling_share / 2 * unit / variance
            gram += np.diag([ridge * (one not in space.given) for one in candidates])
        crowded = crowding(space, fitted.leader.precision)
        problem = Selection(gram, moments, deviance, costs, engineered, most_engineered, crowded)
        problem = replace(
            problem, signs=signs_of(candidates, space), clashes=clashes(candidates, space)
        )
        start = np.argsort(costs, kind="stable")[: min(space.n_rows // 3, 90)]
        found = best_subsets(problem, most, start.tolist())
        return {tuple(candidates[at] for at in subset): cost for subset, cost in found.items()}


def _neighbours(model: LinearModel, pool: list[Expr]) -> list[tuple[Expr, ...]]:
    """Drop each member, and swap the leading one for the tests that are most like it."""
    found = list(combinations(model.members, len(model.members) - 1))
    for lead in [one for one in model.by_importance[:1] if one.args]:
        alike = [one for one in pool if one.type is bool and set(one.columns) == set(lead.columns)]
        alike = [one for one in alike if one not in model.members]
        outputs = model.space.outputs([lead, *alike])
        nearest = np.argsort(-np.abs(outputs[1:] @ outputs[0]), kind="stable")[:3]
        found += [(*model.by_importance[1:], alike[at]) for at in nearest]
    return found
