"""Trees and kernel machines that predict from plain arrays, with none of scikit-learn's state."""

from typing import Any

import numpy as np
from scipy.special import expit, softmax
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.utils import gen_batches
from sklearn.utils.metaestimators import available_if

from ..gp.operators import Array
from ..learners.svc import class_scores, pair_margins
from .linear_form import FrozenLearner

_BLOCK_CELLS = 1_000_000


class PlainLearner(FrozenLearner):
    """A fitted learner as docs/model-files.md describes it. ``classes`` is None for regression."""

    def __init__(self, kind: str, arrays: dict[str, Array], classes: Any) -> None:
        self.kind, self.arrays, self.classes = kind, arrays, classes

    def predict(self, X: Any) -> Array:
        """Give numbers, or the class with the highest score."""
        scores = self._scores(X)
        if self.classes is None:
            return scores[:, 0]
        best = scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0).astype(np.intp)
        return np.asarray(self.classes_[best])

    @available_if(lambda self: self.classes is not None)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Give each class's probability."""
        scores = self._scores(X)
        if scores.shape[1] == 1:
            return np.asarray(expit(np.hstack([-scores, scores])))
        return scores if self.kind == "forest" else np.asarray(softmax(scores, axis=1))

    @available_if(lambda self: self.classes is not None and self.kind != "forest")  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        """Give the log odds, or for several classes one score each."""
        scores = self._scores(X)
        if scores.shape[1] == 2:
            return scores[:, 1] - scores[:, 0]
        return scores[:, 0] if scores.shape[1] == 1 else scores

    def _scores(self, X: Any) -> Array:
        X = np.asarray(X, dtype=np.float64)
        if self.kind == "kernel":
            blocks = gen_batches(len(X), max(_BLOCK_CELLS // len(self.arrays["vectors"]), 1))
            return np.concatenate([self._kernel_scores(X[rows]) for rows in blocks])
        if self.kind == "forest":  # Its thresholds were chosen for single precision.
            return self._tree_sums(X.astype(np.float32)) / len(self.arrays["roots"])
        return self._tree_sums(X)

    def _kernel_scores(self, X: Array) -> Array:
        vectors, coef, intercept = (self.arrays[key] for key in ("vectors", "coef", "intercept"))
        kernel = rbf_kernel(vectors, X, gamma=float(self.arrays["gamma"]))
        if self.classes is None:
            return np.asarray((coef @ kernel).T + intercept)
        margins = pair_margins(kernel, self.arrays["counts"], coef, intercept)
        return class_scores(margins, len(self.classes), float(self.arrays["sharpness"]))

    def _tree_sums(self, X: Array) -> Array:
        """Add up the trees. If a leaf has one value for several scores, the trees take turns."""
        children, feature, threshold, values, start = (
            self.arrays[key] for key in ("children", "feature", "threshold", "values", "start")
        )
        sums, width = np.tile(start, (len(X), 1)), values.shape[1]
        for number, root in enumerate(self.arrays["roots"]):
            nodes = np.full(len(X), root)
            moving = np.flatnonzero(nodes >= 0)
            while moving.size:
                at = nodes[moving]
                right = X[moving, feature[at]] > threshold[at]
                nodes[moving] = at = children[at, right.astype(np.intp)]
                moving = moving[at >= 0]
            first = number * width % len(start)
            sums[:, first : first + width] += values[~nodes]
        return sums
