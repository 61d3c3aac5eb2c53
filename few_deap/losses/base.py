"""The form of a loss, and the two default ones."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

Array = NDArray[Any]


class Loss(ABC):
    """A loss of a linear model's scores, with its link and its first two derivatives.

    Targets and scores have the shape (outputs, rows). There is one output, except for three or
    more classes.

    Attributes
    ----------
    name : str
        What summaries call it.
    has_dispersion : bool
        Whether the size of the noise is estimated from the residuals, as in least squares. If
        not, :meth:`value` must be a deviance: twice a negative log likelihood.
    is_quadratic : bool
        Whether one step of Newton's method reaches the minimum.
    domain : str
        The targets that :meth:`in_domain` accepts, in words.
    """

    name = "loss"
    has_dispersion = True
    is_quadratic = False
    domain = "in its domain"

    def in_domain(self, y: Array) -> Array:
        """Mark the targets that the loss takes.

        Parameters
        ----------
        y : ndarray of shape (n_rows,)
            Finite numbers.

        Returns
        -------
        ndarray of bool of shape (n_rows,)
            By default all are.
        """
        return np.ones(len(y), dtype=bool)

    def encode(self, y: Array) -> Array:
        """Arrange the target.

        Parameters
        ----------
        y : ndarray of shape (n_rows,)
            Numbers, or classes coded from 0.

        Returns
        -------
        ndarray of shape (n_outputs, n_rows)
            The ``target`` of the other methods.
        """
        return np.array(y, dtype=np.float64, ndmin=2)

    def link(self, mean: Array) -> Array:
        """Turn predictions into scores.

        Parameters
        ----------
        mean : ndarray of shape (n_outputs, n_rows)
            Predictions.

        Returns
        -------
        ndarray of shape (n_outputs, n_rows)
            Scores. By default the predictions themselves.
        """
        return mean

    def inverse_link(self, scores: Array) -> Array:
        """Turn scores into predictions.

        Parameters
        ----------
        scores : ndarray of shape (n_outputs, n_rows)
            The linear model's outputs.

        Returns
        -------
        ndarray of shape (n_outputs, n_rows)
            Predictions. By default the scores themselves.
        """
        return scores

    @abstractmethod
    def value(self, target: Array, scores: Array) -> Array:
        """Compute each row's loss.

        Parameters
        ----------
        target, scores : ndarray of shape (n_outputs, n_rows)
            The encoded target, and the linear model's outputs.

        Returns
        -------
        ndarray of shape (n_rows,)
            0 for a perfect prediction, and more otherwise.
        """

    @abstractmethod
    def gradient(self, target: Array, scores: Array) -> Array:
        """Differentiate half the loss by the scores.

        Parameters
        ----------
        target, scores : ndarray of shape (n_outputs, n_rows)
            As for :meth:`value`.

        Returns
        -------
        ndarray of shape (n_outputs, n_rows)
            For squared error, the scores minus the target.
        """

    @abstractmethod
    def curvature(self, target: Array, scores: Array) -> Array:
        """Differentiate half the loss twice by each score.

        Parameters
        ----------
        target, scores : ndarray of shape (n_outputs, n_rows)
            As for :meth:`value`.

        Returns
        -------
        ndarray of shape (n_outputs, n_rows)
            Not negative. Its expected value will do. For squared error, 1.
        """

    def leave_one_out(self, target: Array, scores: Array) -> Array:
        """Compute each row's loss under a model that did not see it.

        Parameters
        ----------
        target, scores : ndarray of shape (n_outputs, n_rows)
            The scores are one Newton step from those of a fit without the row.

        Returns
        -------
        ndarray of shape (n_rows,)
            By default :meth:`value`.
        """
        return self.value(target, scores)


@dataclass(frozen=True)
class SquaredError(Loss):
    """Least squares, the default for numbers."""

    name = "squared error"
    is_quadratic = True

    def value(self, target: Array, scores: Array) -> Array:  # noqa: D102
        return np.asarray(np.square(target[0] - scores[0]))

    def gradient(self, target: Array, scores: Array) -> Array:  # noqa: D102
        return np.asarray(scores - target)

    def curvature(self, target: Array, scores: Array) -> Array:  # noqa: D102
        return np.ones_like(scores)


@dataclass(frozen=True)
class Logistic(Loss):
    """Twice the log loss, the default for classes.

    Parameters
    ----------
    n_classes : int, default=2
        Two classes have one score, the log odds. More have one each.
    """

    n_classes: int = 2
    name = "log loss"
    has_dispersion = False

    def encode(self, y: Array) -> Array:  # noqa: D102
        return super().encode(y if self.n_classes == 2 else np.arange(self.n_classes)[:, None] == y)

    def link(self, mean: Array) -> Array:  # noqa: D102
        logs = np.log(mean)
        return np.asarray(logs - (np.log1p(-mean) if len(mean) == 1 else logs.mean(axis=0)))

    def inverse_link(self, scores: Array) -> Array:  # noqa: D102
        if len(scores) == 1:
            return np.asarray(expit(scores))
        odds: Array = np.exp(scores - scores.max(axis=0))
        odds /= odds.sum(axis=0)
        return odds

    def value(self, target: Array, scores: Array) -> Array:  # noqa: D102
        if len(scores) == 1:
            margin = scores[0] * (1 - 2 * target[0])
            return np.asarray(2 * (np.maximum(margin, 0) + np.log1p(np.exp(-np.abs(margin)))))
        shifted = scores - scores.max(axis=0)
        own = np.einsum("kn,kn->n", shifted, target)
        return np.asarray(2 * (np.log(np.exp(shifted).sum(axis=0)) - own))

    def gradient(self, target: Array, scores: Array) -> Array:  # noqa: D102
        return np.asarray(self.inverse_link(scores) - target)

    def curvature(self, target: Array, scores: Array) -> Array:  # noqa: D102
        mean = self.inverse_link(scores)
        return np.asarray(mean * (1 - mean))

    def leave_one_out(self, target: Array, scores: Array) -> Array:  # noqa: D102
        # Odds beyond 1,000 to 1 count as that, so that one outlier does not choose the model.
        return self.value(target, scores).clip(max=2 * np.log(1000))
