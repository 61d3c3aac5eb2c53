"""A kernel SVC whose probabilities cost no extra fits."""

from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.svm import SVC

from ..gp.operators import Array

#: The log odds for one unit of margin that Platt scaling typically finds.
_SLOPE = 2.0


class SoftSVC(SVC):  # type: ignore[misc]
    """An RBF SVC that couples its pairwise margins into one score for each class.

    Probabilities are the softmax of those scores, so the most probable class is the predicted one.
    ``sharpness`` multiplies the scores, and is calibrated on validation rows.
    """

    def __init__(self, *, C: float = 1.0, gamma: float = 1.0, sharpness: float = 1.0) -> None:
        super().__init__(C=C, gamma=gamma, decision_function_shape="ovo", random_state=0)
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
        margins = super().decision_function(X)
        # A positive margin favours the first class of a pair, unless there is only one pair.
        log_odds = _SLOPE * (margins.T if margins.ndim == 2 else -margins[None])
        scores = np.zeros((len(self.classes_), log_odds.shape[1]))
        for first, second, odds in zip(*np.triu_indices(len(scores), 1), log_odds, strict=True):
            scores[first] = np.logaddexp(scores[first], -odds)
            scores[second] = np.logaddexp(scores[second], odds)
        return -self.sharpness * scores.T
