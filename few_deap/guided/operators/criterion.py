"""Compare models by a learner's validation, where leave-one-out cannot stand in for it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...gp.operators import Array
from ...learners.scores import row_losses
from ...learners.validation import FoldResult, target_matrix
from ...linear.likelihood import EXACT, Likelihood
from ..cost.cost import Cost
from ..front.linear_model import LinearModel
from ..space.space import Space


def loss_criterion(
    results: Sequence[FoldResult], model: LinearModel, linear: bool
) -> tuple[str, float]:
    """Give minus the validation deviance for each row, with a share of the penalty."""
    space, task = model.space, model.space.task
    positions = np.concatenate([result.rows for result in results])
    predicted = np.concatenate([result.predictions for result in results])
    truth = target_matrix(task.sample.target[positions], task.classes)
    weights = None if task.sample.weights is None else task.sample.weights[positions]
    likelihood = space.likelihood
    if task.loss is not None:
        name, loss = task.loss.name, _deviance(space, positions, predicted)
    elif task.classes is None:
        errors = np.square((truth - predicted)[:, 0] / likelihood.scale)
        name, loss = "squared error", np.log(np.average(errors, weights=weights) + EXACT)
    elif linear:
        losses = -2 * np.log((truth * predicted).sum(axis=1).clip(min=1e-3))
        name, loss = "log loss", np.average(losses, weights=weights)
    else:  # Many learners give probabilities of 0, or none.
        losses = 2 * np.square(truth - predicted).sum(axis=1)
        name, loss = "Brier score", np.average(losses, weights=weights)
    # On rows that the search has seen, the loss is optimistic by about the penalty.
    seen = np.mean(positions < len(task.search))
    share = 0.2 + (0.7 if linear else 0.3) * seen
    cost = Cost.at(space, np.exp(loss / likelihood.information) * likelihood.null_loss)
    return f"validation {name}", float(-loss - share * _price(model, cost) / likelihood.n_rows)


def score_criterion(score: float, results: Sequence[FoldResult], model: LinearModel) -> float:
    """Give a scorer's validation score, less the penalty on the engineered terms.

    A score has no known unit. Its spread from row to row stands in for a deviance of 1 a row.
    """
    scores = [one.score for one in results if not np.isnan(one.score)]
    spread = np.std(scores, ddof=1) * np.sqrt(len(results[0].rows)) if len(scores) > 1 else 0.0
    penalty = Cost(model.space).model(model.engineered) if model.engineered else 0.0
    return float(score - spread * penalty / model.space.likelihood.n_rows / 2)


def _price(model: LinearModel, cost: Cost) -> float:
    """Price the engineered terms in full, and the raw columns only for their reading."""
    columns = [one for one in model.terms if not one.args][: model.space.settings.most_terms]
    return cost.model(model.engineered) + replace(cost, proven=frozenset()).model(columns)


def _deviance(space: Space, positions: Array, predicted: Array) -> float:
    """Give the deviance for each row under the task's own loss."""
    rows = space.task.sample[positions]
    held = Likelihood.under(rows.loss, rows.y, rows.weights)
    total = held.bounded(row_losses(held, rows.y, predicted)) @ held.weights
    held = replace(held, information=space.likelihood.information)
    return float(held.deviance(total)) / held.n_rows
