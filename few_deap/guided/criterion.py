"""Compare models by a learner's validation, where leave-one-out cannot stand in for it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..gp.operators import Array
from ..learners.scores import row_losses
from ..learners.validation import FoldResult, target_matrix
from ..linear.likelihood import EXACT, Likelihood
from .linear_model import LinearModel
from .penalty import model_penalty, precision
from .space import Space


def validation_criterion(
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
    factor = precision(space, np.exp(loss / likelihood.information) * likelihood.null_loss)
    cost = model_penalty(model.members, space, factor, dense=model.dense)
    value = -(loss + share * cost / likelihood.n_rows)
    return f"the validation {name}, with a penalty on each term", float(value)


def _deviance(space: Space, positions: Array, predicted: Array) -> float:
    """Give the deviance for each row under the task's own loss."""
    rows = space.task.sample[positions]
    held = Likelihood.under(rows.loss, rows.y, rows.weights)
    total = held.bounded(row_losses(held, rows.y, predicted)) @ held.weights
    held = replace(held, information=space.likelihood.information)
    return float(held.deviance(total)) / held.n_rows
