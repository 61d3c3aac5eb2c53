"""Test a model's formulas on rows that the search never saw."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from ..data.checks import check_groups, check_target, check_weights, in_days
from ..data.survival import check_survival
from ..data.table_evidence import table_evidence
from ..gp.operators import Array
from ..gp.printers.text import to_text
from ..linear.inference.cox import CoxProblem
from ..linear.inference.robust import RobustProblem
from ..linear.inference.sandwich import Problem, coefficient_table
from ..linear.inference.smooth import SmoothProblem
from ..losses import Huber, Logistic, Loss, Quantile, SquaredError
from ..losses.choice import check_domain
from ..losses.cox import RiskSets
from ..tables.inputs import Table
from ..tables.names import list_names
from ..tables.readers import ColumnReader
from .fitted import Model
from .ratios import ratio_name, ratios, steps


def confirm(
    model: Model,
    table: Table,
    y: Any,
    sample_weight: Any,
    groups: Any,
    adjusted: Collection[str] = (),
) -> pd.DataFrame:
    """Refit the chosen terms, and give each one's coefficient, error, interval and p-value."""
    classes, groups = model.target.classes, check_groups(groups, len(table))
    rows, problem = evidence_of(model, table, y, sample_weight)
    terms = model.transform(table)[rows]
    order = _commonest_levels_last(model, terms)
    others = _new_levels(model, table, adjusted, rows)
    design = np.column_stack([*others, terms[:, order]])
    result = coefficient_table(
        design, problem, None if groups is None else groups[rows], len(others)
    )
    places = np.argsort(order) + len(order) * np.arange(problem.n_outputs)[:, None]
    result = result.iloc[places.ravel()].reset_index(drop=True)
    formulas = [to_text(tree) for tree in model.chosen.features.trees]
    result.insert(0, "formula", pd.Series(formulas * problem.n_outputs, dtype=object))
    # The refit has the task's own link, whatever the learner.
    if ratio_name(model.target) is not None:
        result = result.join(ratios(result, np.tile(steps(model.chosen), problem.n_outputs)))
    if classes is not None and len(classes) > 2:
        result["class"] = np.repeat(classes[1:], len(formulas))
    return result


def evidence_of(model: Model, table: Table, y: Any, sample_weight: Any) -> tuple[Array, Problem]:
    """Give the rows that count, and the model's loss on them."""
    y = _checked_target(model, y, len(table))
    rows, weights = table_evidence(table, y, check_weights(sample_weight, len(table))).merged()
    y, trials, offset = model.target.offsets.for_fit(table, model.encoder, y, None)
    if model.target.offsets.has_trials:
        check_domain(_regression_loss(model), y)
    weights = np.ones(len(rows)) if weights is None else weights / weights.max()
    weights = weights if trials is None else weights * trials[rows]
    return rows, problem_of(model, y[rows], weights, 0.0 if offset is None else offset[rows])


def _new_levels(model: Model, table: Table, adjusted: Collection[str], rows: Array) -> list[Array]:
    """Mark each level to adjust for that the fit never saw, and that therefore has no term."""
    encoder, marks = model.encoder, []
    for name in adjusted:
        if encoder.kinds_.get(name) == "category":
            known = {one.level for one in encoder.columns_ if one.source == name}
            codes, texts = ColumnReader(encoder.source(table, name)).levels
            marks += [codes[rows] == code for code, text in enumerate(texts) if text not in known]
    return marks


def _commonest_levels_last(model: Model, terms: Array) -> Array:
    """Order the terms. Of a full set of levels the last is left out, and becomes the reference."""
    is_level = [term.category is not None for term in model.chosen.features.terms]
    return np.argsort(np.where(is_level, terms.mean(axis=0), -1), kind="stable")


def _checked_target(model: Model, y: Any, n_rows: int) -> Array:
    model.target.check_kind(y)
    if model.target.task == "survival":
        return check_survival(y, n_rows)
    target = check_target(y, n_rows, model.target.task == "classification")
    if model.target.task == "regression" and not model.target.offsets.has_trials:
        check_domain(_regression_loss(model), in_days(y))
    return target


def _regression_loss(model: Model) -> Loss:
    loss = SquaredError() if model.target.loss is None else model.target.loss
    if not isinstance(loss, Loss):
        raise ValueError("confirm needs the model's own loss: name its class in load(trusted=).")
    return loss


def problem_of(model: Model, y: Array, weights: Array, offset: Array | float) -> Problem:
    """Give the model's loss on some rows, with no penalty."""
    if model.target.task == "survival":
        return CoxProblem(RiskSets(y, weights))
    if (classes := model.target.classes) is not None:
        logistic = Logistic(len(classes))
        return SmoothProblem(logistic, logistic.encode(_class_codes(y, classes)), weights)
    if isinstance(loss := _regression_loss(model), Huber | Quantile):
        return RobustProblem(loss, y - offset, weights)
    return SmoothProblem(loss, loss.encode(y), weights, offset)


def _class_codes(y: Array, classes: Array) -> Array:
    codes = np.asarray(pd.Index(classes, dtype=object).get_indexer(pd.Index(y, dtype=object)))
    if (codes < 0).any():
        raise ValueError(f"y has the class {str(y[codes.argmin()])!r}, which the fit never saw.")
    if absent := [str(one) for one in np.delete(classes, codes)]:
        raise ValueError(
            f"confirm needs rows of every class, but has none of {list_names(absent)}."
        )
    return codes
