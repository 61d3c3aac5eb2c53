"""The best model for each number of terms, and the choice among them."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..gp.expr import Expr
from .linear_model import LinearModel
from .rival import Rival

#: The standard error counts for at most this share of a loss, which one outlier could inflate.
_MOST_ERROR = 0.15
#: A walk along the sizes stops after this many that fail.
_PATIENCE = 2


@dataclass(frozen=True, eq=False)
class Front:
    """Models by size. They are fitted only as far as the choice needs them."""

    #: For each number of terms, the models that selection proposed.
    proposals: dict[int, list[LinearModel]]
    best: LinearModel
    #: Where there may be a law, the best model if size cost far more.
    parsimonious: LinearModel | None = None

    @classmethod
    def of(
        cls,
        models: Iterable[LinearModel],
        best: LinearModel,
        parsimonious: LinearModel | None = None,
    ) -> "Front":
        """Sort models by size."""
        proposals: dict[int, dict[object, LinearModel]] = {}
        for model in sorted([best, *models], key=lambda one: one.n_terms):
            proposals.setdefault(model.n_terms, {}).setdefault((model.members, model.dense), model)
        return cls(
            {size: list(same.values()) for size, same in proposals.items()}, best, parsimonious
        )

    def at(self, size: int) -> LinearModel:
        """Give the best model of one of the sizes."""
        return min(self.proposals[size], key=lambda model: model.objective)

    def models(self) -> list[LinearModel]:
        """List the models that beat all smaller ones, the smallest first."""
        chosen, kept = self.chosen, {self.best.n_terms, self.chosen.n_terms} - {0}
        sizes = [n for n in self.proposals if n <= max(kept) and (is_shown(n) or n in kept)]
        return improving([chosen if n == chosen.n_terms else self.at(n) for n in sizes], chosen)

    @cached_property
    def chosen(self) -> LinearModel:
        """The smallest model that cannot be told from the best."""
        chosen, failures = self.best, 0
        # A dense model has already won by the margin of its penalty.
        smaller = [size for size in self.proposals if size < chosen.n_terms and not chosen.dense]
        for size in reversed(smaller):
            if self._is_as_good(model := self.at(size)):
                chosen, failures = model, 0
            elif (failures := failures + 1) == _PATIENCE:
                break
        if chosen.n_terms:
            return chosen
        # A learner needs one input, and on a table of noise that should be a raw column.
        raw = [model for model in self.proposals[1] if not model.engineered]
        return min(raw or self.proposals[1], key=lambda model: model.objective)

    def _is_as_good(self, model: LinearModel) -> bool:
        best, space = self.best, self.best.space
        likelihood, settings = space.likelihood, space.settings
        if any(member in space.given and member not in model.members for member in best.members):
            return False
        if model.penalty > best.penalty and model.n_nodes > best.n_nodes:
            return False  # Fewer terms, but only by cramming.
        differences = (model.held_out_losses - best.held_out_losses) * likelihood.weights
        error = settings.standard_errors * float(differences.std()) * math.sqrt(space.n_rows)
        loss = model.held_out_loss
        margin = min(error, _MOST_ERROR * loss)
        estimate = likelihood.deviance(best.held_out_loss) + best.optimism
        return bool(likelihood.deviance(loss - margin) + model.optimism <= estimate)

    @cached_property
    def elites(self) -> list[Expr]:
        """The engineered members: the chosen model's, the best's, and then the small models'."""
        leading = [
            [one for one in model.by_importance if one.args] for model in (self.chosen, self.best)
        ]
        sizes = [size for size in self.proposals if size <= self.best.n_terms]
        others = [self.parsimonious.engineered] if self.parsimonious else []
        others += [self.proposals[size][-1].engineered for size in sizes]
        return list(dict.fromkeys(member for group in leading + others for member in group))

    @cached_property
    def rivals(self) -> list[Rival]:
        """The best model, the empty one, and a small one if the best is larger."""
        best, space = self.best, self.best.space
        models = {"best": best}
        if best.n_terms:
            models["empty"] = LinearModel.of(space, ())
        if smaller := [size for size in self.proposals if 0 < size <= min(best.n_terms / 2, 3)]:
            models["small"] = self.at(smaller[-1])
        if self.parsimonious is not None and self.parsimonious.n_terms:
            models["small"] = self.parsimonious
        rivals = [Rival._of(kind, model, best) for kind, model in models.items()]
        return [rivals[0], *(replace(one, parsimonious=best.is_precise) for one in rivals[1:])]


def is_shown(size: int) -> bool:
    """Tell whether a size is worth a validation. Nobody asks for exactly 23 terms."""
    return 0 < size <= 12 or size in (16, 20, 30)


def improving(models: Iterable[LinearModel], chosen: LinearModel) -> list[LinearModel]:
    """Keep the chosen model, and those that beat all before them."""
    kept: list[LinearModel] = []
    for model in models:
        if not kept or model is chosen or model.objective < kept[-1].objective:
            kept.append(model)
    return kept


def leader(models: Sequence[LinearModel], start: int) -> LinearModel:
    """Walk from one of a row of models towards a lower objective, in both directions."""
    if not models[0].space.likelihood.is_default:
        # Under a log link, one term on a few rows can ruin all the models that share it.
        while start and models[start].held_out_loss > models[start // 2].held_out_loss:
            start -= 1
    best = start
    for step in (-1, 1):
        at = best
        while 0 <= (at := at + step) < len(models) and abs(at - best) <= _PATIENCE:
            if models[at].objective < models[best].objective:
                best = at
            elif not models[at].space.likelihood.loss.is_quadratic and (
                models[at].objective > models[best].objective + 3
            ):
                break
    return models[best]
