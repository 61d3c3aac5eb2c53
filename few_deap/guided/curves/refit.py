"""Fit all constants of a model's terms together, where the user's options ask for that."""

import math

from ...learners.curves import Curve
from ...losses.cox import Cox
from ...nonlinear.estimates import differing_by_level, estimate
from ...nonlinear.literals import form_of
from ...nonlinear.terms import linear_terms
from ..front.linear_model import LinearModel
from ..space.constraints import keeps_signs
from ..space.memo import memoised
from .laws import LawSearch


@memoised
def refitted(options: LawSearch, model: LinearModel) -> Curve:
    """Give a model's terms as one formula, with the user's noise and levels."""
    space, task = options.space, options.space.task
    noise = "proportional" if options.noise == "proportional" else "additive"
    terms = [
        term
        for term in model.terms
        if term in task.named_forms
        or not any(options.is_by(space.columns[at]) for at in term.columns)
    ]
    has_intercept, classifies = not isinstance(task.loss, Cox), task.classes is not None
    form = form_of(
        terms or model.terms, task.named_forms, intercept=has_intercept, periodic=task.periods
    )
    if len(form.vector) >= len(task.search):
        raise ValueError(
            f"The model has {len(form.vector)} constants, too many to fit together. Set max_terms."
        )
    found = estimate(form, task.search, classifies=classifies, noise=noise)
    if options.by is not None and found.deviance < math.inf:
        found = differing_by_level(found, options.by, task.search, classifies=classifies)
    if found.deviance == math.inf or not keeps_signs(linear_terms(found.form)[1], space):
        raise ValueError(
            "No model of these terms and limits stays above 0, as proportional noise needs."
            if noise == "proportional"
            else "Fitted together, the constants break monotonic_cst."
        )
    return Curve(found.form, task, noise, "terms")
