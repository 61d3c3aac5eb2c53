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
        costs = np.array([model.objective for model in models])
        weights = np.exp(np.nan_to_num((np.nanmin(costs) - costs) / 2, nan=-np.inf))
        weights /= weights.sum()
        self.best = models[int(weights.argmax())]
        self.space = self.best.space
        weighted = [(w, model) for w, model in zip(weights.tolist(), models, strict=True) if w > 0]
        self.scores: Array = sum(weight * model.scores for weight, model in weighted)  # type: ignore[assignment]
        # Several spellings of one effect would divide its weight, so terms go by their columns.
        self._support: Counter[frozenset[int]] = Counter()
        for weight, model in weighted:
            self._support.update({frozenset(term.columns): weight for term in model.engineered})
        proven = frozenset(filter(self.supports, self.best.engineered))
        self.cost = replace(self.best.cost, proven=proven)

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
        """Give the deviance that is lost if some terms imitate this model as well as they can."""
        likelihood, loss = self.space.likelihood, self.best.held_out_loss
        scores = project(self.space.outputs(terms).T, likelihood, self.scores).scores
        lost = likelihood.divergence(scores, self.scores)
        return float(likelihood.deviance(loss + lost) - likelihood.deviance(loss))
