"""The reference model: an average of many, which is not meant to be read but to be imitated."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...gp.expr import Expr
from ...gp.operators import Array
from ...linear.ridge import project
from ...linear.score_test import score_tests
from ..space.constraints import required_terms
from .linear_model import LinearModel
from .rival import Rival


class Reference:
    """Models averaged by their posterior weights (Piironen and Vehtari, 2017).

    A law takes all the weight, and is not shrunk. Where the evidence is weak, ridges take most.
    """

    def __init__(self, models: Sequence[LinearModel]) -> None:
        self.best = min(models, key=lambda model: model.objective)
        self.space = self.best.space
        self.scores: Array = sum(weight * model.scores for model, weight in _weighted(models))  # type: ignore[assignment]
        # A block of bends or products has no say in which formula is true. Several spellings of
        # one effect would divide its weight, so terms go by their columns.
        explicit = _weighted([one for one in models if one.is_plain_ridge or not one.dense])
        self._support: Counter[frozenset[int]] = Counter()
        for model, weight in explicit:
            self._support.update({frozenset(term.columns): weight for term in model.engineered})
        terms = [*self.best.engineered, *max(explicit, key=lambda pair: pair[1])[0].engineered]
        self.cost = replace(self.best.cost, proven=frozenset(filter(self.supports, terms)))

    def supports(self, term: Expr) -> bool:
        """Tell whether the truth more probably than not has a formula of a term's columns."""
        return self._support[frozenset(term.columns)] > 0.5

    def rival(self) -> Rival:
        """Give the model of the required terms, with this one's scores as its target."""
        space, likelihood = self.space, self.space.likelihood
        required = required_terms(space)
        ridge = np.full(len(required) + 1, 1e-15 * likelihood.n_rows)
        tests = score_tests(likelihood, space.outputs(required), self.scores, ridge, noiseless=True)
        noise = self.best.held_out_loss / likelihood.information
        if likelihood.loss.has_dispersion and not likelihood.is_default:
            noise = likelihood.noise_total(self.scores)
        return Rival("reference", required, space, tests, self.best, self.cost, noise=noise)

    def distance(self, terms: Sequence[Expr]) -> float:
        """Give the deviance that is lost if some terms imitate this model, and what cancels."""
        likelihood, loss = self.space.likelihood, self.best.held_out_loss
        fit = project(self.space.outputs(terms).T, likelihood, self.scores)
        lost = likelihood.deviance(loss + likelihood.divergence(fit.scores, self.scores))
        cancelling = self.cost.cancelling(terms, fit.coef[:, 1:], fit.scores)
        return float(lost - likelihood.deviance(loss)) + cancelling


def _weighted(models: Sequence[LinearModel]) -> list[tuple[LinearModel, float]]:
    """Give the models that have any posterior weight, with that weight."""
    costs = np.array([model.objective for model in models])
    weights = np.exp((costs.min() - costs) / 2)
    return [
        (one, w) for one, w in zip(models, (weights / weights.sum()).tolist(), strict=True) if w
    ]
