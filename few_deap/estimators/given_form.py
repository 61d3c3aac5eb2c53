"""``form=``: the user's own formula is fitted, and nothing is searched."""

from dataclasses import replace
from typing import Any

from deap.base import Toolbox

from ..learners.curves import Curve
from ..linear.estimators import default_learner
from ..nonlinear.given import fit_given
from ..nonlinear.parsing import levels_of
from ..tools import Ensemble, EnsembleEvaluator

#: What only a search could honour.
_OF_A_SEARCH = (
    *("estimator", "initial_features", "include", "adjust_for", "monotonic_cst"),
    *("interaction_cst", "max_terms", "max_engineered"),
)


def check_form_options(model: Any) -> None:
    """Refuse the parameters that a form would have to ignore."""
    if not isinstance(model.form, str):
        raise ValueError(f"form must be a formula as text; got {model.form!r:.80}.")
    clashes = [name for name in _OF_A_SEARCH if getattr(model, name) is not None]
    if clashes := clashes + ["search='paper'"] * (model.search == "paper"):
        raise ValueError(
            f"form is the whole model, so it does not go with {clashes[0]}. To search around a "
            "formula, give it in include."
        )


def form_ensemble(model: Any, toolbox: Toolbox) -> Ensemble:
    """Fit an estimator's form, and validate its terms."""
    task = toolbox.task
    levels = None if toolbox.by is None else levels_of(toolbox.by, task)
    found = fit_given(model.form, task, getattr(model, "noise", "auto"), levels)
    curve = Curve(found.form, task, found.fit.sample.noise, "form")
    learner = default_learner(task.classes is not None, task.loss)
    validated = EnsembleEvaluator(task, learner, scoring=model.scoring)(curve.features)
    return replace(validated, curve=curve)
