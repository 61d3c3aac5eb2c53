"""Score a model on the test rows, beside the same learner on the raw columns."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics

from ..data.task import Rows
from ..gp.pset import variables
from ..learners.auc import one_vs_rest_auc
from ..learners.constraints import unsigned
from ..learners.representation import fit_model
from ..learners.scores import concordance, explained_loss
from ..learners.validation import default_score
from ..losses import SquaredError
from ..model.fitted import Fit
from ..model.notices import Notices
from .console import counted, tell
from .dataset import Dataset
from .score_interval import score_interval

#: Test rows times squared coefficients. Past this, the refit can outlast the search.
_MOST_REFIT_WORK = 2e9


def on_raw_columns(estimator: Any, train: Dataset) -> Any:
    """Give a twin of the estimator, whose learner is fitted on the encoded columns themselves."""
    model, y = estimator.model_, np.asarray(train.target)
    offset = model.target.offsets.read(train.X, model.encoder)
    rows = Rows(
        model.encoder.transform(train.X),
        y,
        y,
        train.weights,
        train.groups,
        model.target.loss,
        offset,
    )
    pset, learner = model.chosen.features.pset, model.chosen.pipeline[-1]
    trees = [[variable] for variable in variables(pset) if not variable.column.is_derived]
    features, pipeline = fit_model(trees, pset, unsigned(learner), rows)
    fit = replace(model.chosen, features=features, pipeline=pipeline, holds=None)
    return _scored_twin(estimator, fit)


def _scored_twin(estimator: Any, fit: Fit) -> Any:
    """Predict with a fit, and say nothing of single test rows: their score is the result."""
    twin = copy.copy(estimator)
    twin.model_ = replace(estimator.model_, chosen=fit, notices=Notices(silent=True))
    return twin


def silent(estimator: Any) -> Any:
    """Give a twin that says nothing of single test rows."""
    return _scored_twin(estimator, estimator.model_.chosen)


def score_table(model: Any, train: Dataset, test: Dataset) -> list[list[str]]:
    """Score the raw columns and the features on the test rows."""
    models = [on_raw_columns(model, train), silent(model)]
    cells = [[f"Test on {counted(len(test), 'row')}", "raw columns", "features"]]
    for name, scorer in _scorers(model, test).items():
        try:
            scores = [scorer(one, test.X, np.asarray(test.target), test.weights) for one in models]
        except ValueError as error:  # Such as a log loss, when the test lacks a class.
            tell(f"Warning: the test rows have no {name}: {error}")
        else:
            cells.append([name, *map(_score_text, scores)])
    return cells


def interval_line(model: Any, test: Dataset, name: str) -> str | None:
    """Say how sure one of the features' test scores is."""
    interval = score_interval(name, _scorers(model, test)[name], silent(model), test)
    if interval is None:
        return None
    low, high = map(_score_text, interval)
    return f"The 95% interval of the features' test {name} is from {low} to {high}."


def confirm_on(model: Any, test: Dataset) -> tuple[pd.DataFrame | None, list[str]]:
    """Refit a linear model's coefficients on the test rows, or say why they do not allow it."""
    if not (len(test) and hasattr(model, "coef_")):
        return None, []
    if len(test) * (count := np.size(model.coef_)) ** 2 > _MOST_REFIT_WORK:
        return None, [f"Intervals for {count:,} coefficients would be slow, and are left out."]
    try:
        return silent(model).confirm(test.X, test.target, test.weights, test.groups), []
    except ValueError as error:
        return None, [f"The test rows give no intervals for the coefficients: {error}"]


def _score_text(score: float) -> str:
    return f"{score:.4f}" if not score or abs(score) > 1e-3 else f"{score:.3g}"


def _scorers(model: Any, test: Dataset) -> dict[str, Any]:
    def on_predictions(metric: Any, **fixed: Any) -> Any:
        return lambda one, X, y, weights: metric(y, one.predict(X), sample_weight=weights, **fixed)

    # The first score is resampled a thousand times, so the usual ones skip input checks.
    if test.events is not None:
        return {"concordance": lambda one, X, y, weights: concordance(y, one.predict(X), weights)}
    scorers = {}
    if isinstance(model.scoring, str) and model.scoring not in ("accuracy", "r2"):
        chosen = metrics.get_scorer(model.scoring)
        scorers[model.scoring] = lambda one, X, y, weights: chosen(one, X, y, sample_weight=weights)
    if not test.classify:
        if (loss := model.model_.target.loss) not in (None, SquaredError()):
            scorers["D²"] = lambda one, X, y, w: explained_loss(loss, y, one.predict(X), w)
        scorers["R²"] = lambda one, X, y, w: default_score(y, one.predict(X), w, False)
        return scorers | {"mean absolute error": on_predictions(metrics.mean_absolute_error)}
    scorers["accuracy"] = on_predictions(metrics.accuracy_score)
    present = test.y.unique().tolist()
    if len(present) > 1 and model.scoring != "balanced_accuracy":
        recall = on_predictions(metrics.recall_score, labels=present, average="macro")
        scorers["balanced accuracy"] = recall
    ranks = hasattr(model, "predict_proba") or hasattr(model, "decision_function")
    if len(present) > 1 and ranks and model.scoring != "roc_auc":
        scorers["ROC AUC"] = one_vs_rest_auc
    return scorers
