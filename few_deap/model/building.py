"""Turn the ensemble that a search chose into a model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from ..data.task import Task
from ..gp.operators import Array
from ..gp.trees import Feature
from ..learners.auc import one_vs_rest_auc
from ..learners.front import fit_front
from ..learners.names import is_default, learner_name
from ..learners.representation import Representation
from ..learners.validation import mean_score, prediction_range, validate
from ..losses import Loss, SquaredError
from ..losses.cox import Cox
from ..tables import TableEncoder
from ..tables.inputs import Table
from ..tables.readers import ColumnReader
from ..tools.ensemble import Ensemble, alternatives, holds_for
from .attributes import coefficients, importance_shares
from .constants import curve_constants, term_constants
from .findings import examine
from .fitted import Findings, Fit, Model, Search, Target, make_logbook
from .notices import Notices, checksums
from .offsets import Offsets
from .spread_fitting import Predicted, learn_spread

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
    """Give a model that can predict by the result, which is refitted already."""
    task = result.task
    search = Search(
        seed,
        score_name(scoring, classifies=task.classes is not None, loss=task.loss),
        baseline.score,
        None,
        result.criterion_name,
        make_logbook(records),
        [_detached(individual) for individual in population],
    )
    bounds = prediction_range(task.all_rows.base_y) if task.predicts_numbers else None
    target = Target(target_name, task.classes, bounds, task.loss, offsets or Offsets())
    if isinstance(task.loss, Cox):
        target = replace(target, follow_up=float(task.all_rows.y["time"].max()))
    return Model(encoder, named, target, _fit(result, refitted, holding), [], search, Findings())


def completed(
    model: Model,
    result: Ensemble,
    baseline: Ensemble,
    held_out: Mapping[Ensemble, Predicted],
    trials: Array,
) -> Model:
    """Add what no prediction needs: the rest of the front, constants, spreads and findings."""
    task, rest, holding = result.task, alternatives(result), model.chosen.holds is not None
    reference = rest[0].reference if rest else None
    refitted = fit_front(task, [(one.used(), one.learner) for one in rest], reference)
    others = [_fit(ensemble, own, holding) for ensemble, own in zip(rest, refitted, strict=True)]
    areas: list[float | None] = [None] * (len(rest) + 2)
    if model.search.score_name == "accuracy" and _has_rare_class(task):
        areas = _areas_under_roc([baseline, result, *rest])
    fits = []
    for ensemble, fit, auc in zip([result, *rest], [model.chosen, *others], areas[1:], strict=True):
        if ensemble is result or len(task.all_rows) < _FRONT_CONSTANTS_ROWS:
            fit = _with_constants(fit, ensemble)
        spread = None
        if task.predicts_numbers:
            spread = learn_spread(ensemble, fit, held_out.get(ensemble), held_out[baseline], trials)
        fits.append(replace(fit, auc=auc, spread=spread))
    search = replace(model.search, baseline_auc=areas[0])
    return replace(model, chosen=fits[0], others=fits[1:], search=search, findings=examine(task))


def watching_levels(model: Model, table: Table) -> Model:
    """Let a model remember the training levels of the categories that its front reads."""
    encoder = model.encoder
    used = (encoder.columns_[at] for fit in model.front for at in fit.features.columns_used())
    levels = {
        name: frozenset(checksums(ColumnReader(encoder.source(table, name)).levels[1]))
        for name in dict.fromkeys(column.source for column in used)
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


def _fit(ensemble: Ensemble, refitted: tuple[Representation, Pipeline], holding: bool) -> Fit:
    features, pipeline = refitted
    learner, units = pipeline[-1], ensemble.task.units
    linear = coefficients(pipeline, ensemble.task.classes is not None)
    holds = holds_for(ensemble, refitted, is_linear=linear is not None) if holding else None
    return Fit(
        features,
        pipeline,
        learner_name(learner),
        is_default(learner),
        importance_shares(learner, len(features.trees), ensemble),
        linear,
        ensemble.score,
        units=None if units is None else tuple(map(units.text, features.terms)),
        holds=holds,
    )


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
