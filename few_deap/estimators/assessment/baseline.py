"""The model that formulas have to beat: a learner on the raw columns."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np

from ...data.checks import check_target
from ...data.task import Rows
from ...gp.operators import Array
from ...gp.pset import variables
from ...learners.representation import fit_model
from ...model.fitted import Fit
from ...model.notices import Notices
from ...tables import as_table


def numbers_of(estimator: Any, y: Any) -> Array:
    """Give the target as a fit reads it: durations in days, and a column as a row."""
    if (task := estimator.model_.target.task) == "survival":
        return np.asarray(y)
    return check_target(y, len(y), task == "classification")


def on_raw_columns(estimator: Any, learner: Any, X: Any, y: Any, weights: Any, groups: Any) -> Any:
    """Give a twin of the estimator, in which a learner is fitted on the encoded columns."""
    model, table = estimator.model_, as_table(X)
    y, weights, offset = model.target.offsets.for_fit(
        table, model.encoder, numbers_of(estimator, y), weights
    )
    rows = Rows(model.encoder.transform(table), y, y, weights, groups, model.target.loss, offset)
    pset = model.chosen.features.pset
    trees = [[variable] for variable in variables(pset) if not variable.column.is_derived]
    features, pipeline = fit_model(trees, pset, learner, rows)
    twin = silent(
        estimator, replace(model.chosen, features=features, pipeline=pipeline, holds=None)
    )
    twin.estimator_ = pipeline
    return twin


def silent(estimator: Any, fit: Fit | None = None) -> Any:
    """Give a twin that says nothing of single test rows: their score is the result."""
    twin, model = copy.copy(estimator), estimator.model_
    twin.model_ = replace(model, chosen=fit or model.chosen, notices=Notices(silent=True))
    return twin
