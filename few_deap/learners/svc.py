"""A kernel SVC whose probabilities cost no extra fits."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC
from sklearn.utils import gen_batches

from ..gp.operators import Array

#: The log odds for one unit of margin that Platt scaling typically finds.
_SLOPE = 2.0
_KERNEL_CELLS = 1_000_000


class SoftSVC(SVC):  # type: ignore[misc]
    """An RBF SVC that couples its pairwise margins into one score for each class.

    Probabilities are the softmax of those scores, so the most probable class is the predicted one.
    ``sharpness`` multiplies the scores, and is calibrated on validation rows.
    """

    def __init__(self, *, C: float = 1.0, gamma: float = 1.0, sharpness: float = 1.0) -> None:
        super().__init__(C=C, gamma=gamma, random_state=0)
        self.sharpness = sharpness

    def decision_function(self, X: Any) -> Array:
        """Give the log odds, or for several classes one score each."""
        scores = self._class_scores(X)
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_proba(self, X: Any) -> Array:
        """Give each class's probability."""
        return np.asarray(softmax(self._class_scores(X), axis=1))

    def predict(self, X: Any) -> Array:
        """Give the most probable class."""
        return np.asarray(self.classes_[self._class_scores(X).argmax(axis=1)])

    def _class_scores(self, X: Any) -> Array:
        X = np.asarray(X, dtype=np.float64)
        blocks = gen_batches(len(X), max(_KERNEL_CELLS // len(self.support_vectors_), 1))
        margins = np.concatenate([self._margins(X[rows]) for rows in blocks], axis=1)
        return class_scores(margins, len(self.classes_), self.sharpness)

    def _margins(self, X: Array) -> Array:
        kernel = rbf_kernel(self.support_vectors_, X, gamma=self.gamma)  # BLAS outruns libsvm.
        return pair_margins(kernel, self.n_support_, self.dual_coef_, self.intercept_)


def pair_margins(kernel: Array, counts: Array, coef: Array, intercept: Array) -> Array:
    """Give a row for each pair of classes, positive for its first."""
    classes = [
        slice(end - count, end) for count, end in zip(counts, np.cumsum(counts), strict=True)
    ]
    sums = np.array([coef[:, own] @ kernel[own] for own in classes])
    first, second = np.triu_indices(len(classes), 1)
    margins: Array = sums[first, second - 1] + sums[second, first] + intercept[:, None]
    return margins if len(classes) > 2 else -margins  # scikit-learn flips a lone pair.


def class_scores(margins: Array, n_classes: int, sharpness: float) -> Array:
    """Couple the pairs' margins into a column for each class. Saved models rely on this formula."""
    scores = np.zeros((n_classes, margins.shape[1]))
    for first, second, odds in zip(*np.triu_indices(n_classes, 1), _SLOPE * margins, strict=True):
        scores[first] = np.logaddexp(scores[first], -odds)
        scores[second] = np.logaddexp(scores[second], odds)
    return -sharpness * scores.T
