"""Features and a learner, fitted on all rows."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from deap.gp import PrimitiveSetTyped
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler

from ..data.scaling import standardise
from ..data.task import OUTPUT_LIMIT, Rows
from ..gp.expr import Expr
from ..gp.interpreter import compute, run
from ..gp.nodes import Variable
from ..gp.operators import Array
from ..gp.printers.text import to_text
from ..gp.trees import Feature, Tree, columns_read, from_tree, rebound
from ..linear.estimators import LinearRegressor
from ..linear.rounding import law_coefficients
from .rows import fit_on

#: New outputs may lie this many training ranges outside the training range. That lets formulas
#: extrapolate, and keeps standardised values far below what any learner refuses.
REACH = 1e6
_BLOCK_ROWS = 16_384


@dataclass(frozen=True)
class Representation:
    """Trees, and the bounds on their outputs."""

    trees: list[Feature]
    pset: PrimitiveSetTyped
    lower: Array
    upper: Array

    def columns_used(self) -> list[int]:
        """List the columns that any tree reads."""
        return sorted({variable.index for tree in self.trees for variable in columns_read(tree)})

    def take(self, positions: list[int]) -> "Representation":
        """Give some of the features."""
        trees = [self.trees[position] for position in positions]
        return Representation(trees, self.pset, self.lower[positions], self.upper[positions])

    def formulas(self, names: Mapping[str, str]) -> list[str]:
        """Write the trees with other names for their columns."""

        def renamed(node: Any) -> Any:
            if not isinstance(node, Variable):
                return node
            column = replace(node.column, name=names[node.column.name])
            return Variable(node.name, node.index, column)

        return [to_text([renamed(node) for node in tree]) for tree in self.trees]

    @property
    def terms(self) -> list[Expr]:
        """The trees as formulas."""
        return [from_tree(tree, self.pset) for tree in self.trees]

    def transform(
        self, columns: Mapping[int, Array] | Array, n_rows: int, guarded: Sequence[Expr] = ()
    ) -> Array:
        """Compute the bounded outputs from columns that are looked up by index.

        ``guarded`` formulas, whose flags must be 0 or 1, take the places of the trees.
        """
        outputs = np.empty((n_rows, len(self.trees)), order="F")
        used = self.columns_used()
        # Blocks of rows keep every intermediate result in the processor's cache.
        for start in range(0, n_rows, _BLOCK_ROWS):
            rows = slice(start, min(start + _BLOCK_ROWS, n_rows))
            block = {index: np.ascontiguousarray(columns[index][rows]) for index in used}
            for j, tree in enumerate(self.trees):
                if guarded and guarded[j].columns:
                    output = compute(guarded[j], block)
                else:
                    output = run(tree, self.pset, block, rows.stop - start)
                output.clip(self.lower[j], self.upper[j], out=outputs[rows, j])
        return outputs


def make_pipeline(mean: Array, scale: Array, learner: Any) -> Pipeline:
    """Put a scaler with known statistics before a fitted learner."""
    scaler = StandardScaler().set_output(transform="default")
    scaler.mean_, scaler.scale_, scaler.var_ = mean, scale, np.square(scale)
    scaler.n_features_in_ = len(mean)
    return Pipeline([("scale", scaler), ("learner", learner)])


def apply_pipeline(pipeline: Pipeline, method: str, features: Array) -> Array:
    """Call a method of the learner on features, which are overwritten, with no input checks."""
    scaler, learner = pipeline[0], pipeline[-1]
    features -= scaler.mean_
    features /= scaler.scale_
    return np.asarray(getattr(learner, method)(features))


def fit_model(
    trees: Sequence[Tree], pset: PrimitiveSetTyped, learner: Any, rows: Rows
) -> tuple[Representation, Pipeline]:
    """Learn the bounds, the scaling and the learner from the given rows."""
    features, outputs, mean, scale = standardised_outputs(trees, pset, rows)
    return features, fit_pipeline(learner, outputs, mean, scale, rows)


def fit_pipeline(learner: Any, outputs: Array, mean: Array, scale: Array, rows: Rows) -> Pipeline:
    """Fit a learner on standardised outputs. For a law, ours gets its simplest coefficients."""
    fitted = fit_on(learner, outputs, rows)
    by_least_squares = type(fitted) is LinearRegressor and fitted.loss is None
    if by_least_squares and not fitted.prune and rows.offset is None:
        simple = law_coefficients(outputs, mean, scale, rows.y, rows.weights)
        signs = np.asarray(0 if fitted.monotonic_cst is None else fitted.monotonic_cst)
        if simple is not None and (simple[1:] * signs >= 0).all():
            # With nothing subtracted, an intercept of 0 stays exactly 0.
            fitted.intercept_, fitted.coef_, mean = float(simple[0]), simple[1:] * scale, 0 * mean
    return make_pipeline(mean, scale, fitted)


def standardised_outputs(
    trees: Sequence[Tree], pset: PrimitiveSetTyped, rows: Rows
) -> tuple[Representation, Array, Array, Array]:
    """Give the trees with their bounds, their standardised outputs, and each mean and scale."""
    features = [rebound(tree, pset) for tree in trees]
    limit = np.full(len(features), OUTPUT_LIMIT)
    outputs = Representation(features, pset, -limit, limit).transform(rows.X.T, len(rows))
    low, high = outputs.min(axis=0), outputs.max(axis=0)
    margin = REACH * (high - low)
    lower, upper = np.maximum(low - margin, -limit), np.minimum(high + margin, limit)
    mean, scale = standardise(outputs, rows.weights)
    return Representation(features, pset, lower, upper), outputs, mean, scale
