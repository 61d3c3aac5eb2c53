"""A model that is one formula, whose constants are all fitted together and not shrunk."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np
from sklearn.pipeline import Pipeline

from ..data.task import Task
from ..gp.expr import Expr
from ..gp.trees import Feature, to_nodes
from ..linear.estimators import default_learner
from ..nonlinear.estimates import Estimate, estimate
from ..nonlinear.form import Form
from ..nonlinear.terms import linear_terms, tidied
from .representation import Representation, make_pipeline, standardised_outputs

#: Constants are written to this share of their standard error, which then has two digits.
PRINTED_SHARE = 0.03
#: A user's form is not rounded, but for digits that no fit could reproduce.
_GIVEN_SHARE = 1e-6


@dataclass(frozen=True, eq=False)
class Curve:
    """A form near its best constants, and the task on whose rows it gets its last fit."""

    form: Form
    task: Task = field(repr=False)
    noise: str
    #: The user's own form, a law that the search found, or its choice of terms fitted afresh.
    source: Literal["form", "law", "terms"]

    @cached_property
    def estimate(self) -> Estimate:
        """The fit on all rows."""
        classifies = self.task.classes is not None
        with np.errstate(all="ignore"):
            return estimate(self.form, self.task.all_rows, classifies=classifies, noise=self.noise)

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "estimate"}

    @cached_property
    def final(self) -> Form:
        """The form that predicts."""
        return self._rounded(_GIVEN_SHARE if self.source == "form" else PRINTED_SHARE)

    @property
    def printed(self) -> Expr:
        """The whole formula, with the digits that its constants support."""
        form = self._rounded(PRINTED_SHARE) if self.source == "form" else self.final
        return tidied(form.filled(form.formula), to_print=True)

    def _rounded(self, share: float) -> Form:
        with np.errstate(all="ignore"):
            return self.estimate.rounded(share)

    @property
    def features(self) -> list[Feature]:
        """The terms of the formula, without their coefficients."""
        pset = self.task.pset
        terms = linear_terms(self.final)[1]
        return [Feature(to_nodes(term, pset, pset.ret if term.args else object)) for term in terms]

    def fitted(self) -> tuple[Representation, Pipeline]:
        """Give the features, and the default learner with the formula's own coefficients."""
        task, rows = self.task, self.task.all_rows
        intercept, terms = linear_terms(self.final)
        features, outputs, mean, scale = standardised_outputs(self.features, task.pset, rows)
        learner = default_learner(task.classes is not None, task.loss)
        # With nothing subtracted, an intercept of 0 stays exactly 0.
        outputs += mean / scale
        learner.assume(
            np.array(list(terms.values())) * scale, intercept, outputs, rows.y, rows.weights
        )
        return features, make_pipeline(0 * mean, scale, learner)
