"""Turn the ensemble that a search chose into a model."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ..data.task import Task
from ..gp.trees import Feature, from_tree
from ..learners.auc import one_vs_rest_auc
from ..learners.front import fit_front
from ..learners.holds import find_holds
from ..learners.names import is_default, learner_name
from ..learners.representation import Representation
from ..learners.validation import mean_score, prediction_range, validate
from ..losses import Loss, SquaredError
from ..losses.cox import Cox
from ..tables import TableEncoder
from ..tables.inputs import Table, column_at
from ..tables.readers import ColumnReader
from ..tools.ensemble import Ensemble, alternatives
from .attributes import coefficients, importance_shares
from .constants import curve_constants, term_constants
from .findings import examine
from .fitted import Fit, Model, Search, Target, make_logbook
from .notices import Notices, checksums
from .offsets import Offsets

#: A class is rare if it has less than this part of an equal share: of two classes, 20% of the rows.
_RARE = 0.4
#: On a longer table, only the chosen model is worth the time of a refit for standard errors.
_FRONT_CONSTANTS_ROWS = 4000


def build_model(
    result: Ensemble,
    refitted: tuple[Representation, Pipeline],
    baseline: Ensemble,
    encoder: TableEncoder,
    *,
    named: bool,
    target_name: str | None,
    scoring: Any,
    seed: int,
    offsets: Offsets | None = None,
    records: Sequence[dict[str, Any]] = (),
    population: Sequence[Any] = (),
    holding: bool = True,
) -> Model:
    """Describe the result, which is refitted already, and fit the rest of its front."""
    task, rest = result.task, alternatives(result)
    reference = rest[0].reference if rest else None
    fitted = fit_front(task, [(one.used(), one.learner) for one in rest], reference)
    fits = []
    for ensemble, own in zip([result, *rest], [refitted, *fitted], strict=True):
        fit = _fit(ensemble, own)
        with np.errstate(all="ignore"):
            fit = _with_holds(fit, ensemble) if holding else fit
        is_wanted = ensemble is result or len(task.all_rows) < _FRONT_CONSTANTS_ROWS
        fits.append(_with_constants(fit, ensemble) if is_wanted else fit)
    baseline_auc = None
    if scoring in (None, "accuracy") and _has_rare_class(task):
        baseline_auc, *areas = _areas_under_roc([baseline, result, *rest])
        fits = [replace(fit, auc=area) for fit, area in zip(fits, areas, strict=True)]
    search = Search(
        seed,
        score_name(scoring, classifies=task.classes is not None, loss=task.loss),
        baseline.score,
        baseline_auc,
        result.criterion_name,
        make_logbook(records),
        [_detached(individual) for individual in population],
    )
    clips = task.classes is None and not isinstance(task.loss, Cox)
    bounds = prediction_range(task.all_rows.base_y) if clips else None
    target = Target(target_name, task.classes, bounds, task.loss, offsets or Offsets())
    if isinstance(task.loss, Cox):
        target = replace(target, follow_up=float(task.all_rows.y["time"].max()))
    return Model(encoder, named, target, fits[0], fits[1:], search, examine(task))


def watching_levels(model: Model, table: Table) -> Model:
    """Let a model remember the training levels of the categories that its front reads."""
    encoder = model.encoder
    used = [encoder.columns_[i] for fit in model.front for i in fit.features.columns_used()]
    levels = {
        name: frozenset(checksums(ColumnReader(column_at(table, position, name)).levels[1]))
        for name, position in {one.source: one.position for one in used}.items()
        if encoder.kinds_[name] == "category"
    }
    return replace(model, notices=Notices(levels))


def score_name(scoring: Any, *, classifies: bool, loss: Loss | None = None) -> str:
    """Name what the scores measure."""
    if scoring is None and loss not in (None, SquaredError()):
        return "concordance" if isinstance(loss, Cox) else "D²"
    if scoring is None:
        return "accuracy" if classifies else "R²"
    return scoring if isinstance(scoring, str) else "score"


def _fit(ensemble: Ensemble, refitted: tuple[Representation, Pipeline]) -> Fit:
    features, pipeline = refitted
    learner, units = pipeline[-1], ensemble.task.units
    formulas = (from_tree(tree, features.pset) for tree in features.trees)
    return Fit(
        features,
        pipeline,
        learner_name(learner),
        is_default(learner),
        importance_shares(learner, len(features.trees), ensemble),
        coefficients(pipeline, ensemble.task.classes is not None),
        ensemble.score,
        units=None if units is None else tuple(map(units.text, formulas)),
    )


def _with_holds(fit: Fit, ensemble: Ensemble) -> Fit:
    task, curve = ensemble.task, ensemble.curve
    is_regressor = task.classes is None and not isinstance(task.loss, Cox)
    holds = find_holds(
        fit.features.terms,
        task,
        (lambda features: fit.apply("predict", features.copy())) if is_regressor else None,
        is_linear=fit.linear is not None,
        source=None if curve is None else curve.source,
    )
    return replace(fit, holds=holds)


def _with_constants(fit: Fit, ensemble: Ensemble) -> Fit:
    if (curve := ensemble.curve) is not None:
        name = fit.learner_name.replace("ridge regression", "nonlinear regression")
        is_proportional = curve.noise == "proportional"
        constants = curve_constants(curve)
        return replace(fit, learner_name=name, constants=constants, is_proportional=is_proportional)
    if fit.linear is None or not fit.default_learner or getattr(fit.pipeline[-1], "prune", False):
        return fit
    return replace(fit, constants=term_constants(fit.features.terms, fit.linear, ensemble.task))


def _has_rare_class(task: Task) -> bool:
    if task.classes is None:
        return False
    sizes = np.bincount(task.all_rows.target, task.all_rows.weights)
    return bool(sizes.min() < _RARE * sizes.mean())


def _areas_under_roc(ensembles: Sequence[Ensemble]) -> list[float | None]:
    """Validate by ROC AUC. Either all have one or none, so that they can be compared."""
    task, scorer = ensembles[0].task, one_vs_rest_auc
    try:
        return [
            mean_score(task, validate(task, one.members, one.learner, scorer), scorer)
            for one in ensembles
        ]
    except ValueError:  # The learner does not rank, or no split validates on two classes.
        return [None] * len(ensembles)


def _detached(individual: Any) -> Feature:
    """Copy an individual without the search's state, which holds training rows."""
    twin = Feature(individual)
    twin.fitness.wvalues, twin.importance = individual.fitness.wvalues, individual.importance
    return twin
