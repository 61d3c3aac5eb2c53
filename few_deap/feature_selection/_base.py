"""What the selectors share: the scikit-learn interface, and the set-up of a subset search."""

from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, MetaEstimatorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import assert_all_finite, get_tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ._inputs import (
    Array,
    ColumnIndex,
    Seed,
    as_table,
    check_integer,
    check_number,
    column_names,
    draw_seed,
    is_finite,
    naming_columns,
    take,
)
from ._searches import Search, smallest_within
from .scorer import Bundled, SubsetScorer


class Selector(SelectorMixin, BaseEstimator):  # type: ignore[misc]
    """A selector that leaves its choice in `support_`."""

    support_: Array

    def _get_support_mask(self) -> Array:
        check_is_fitted(self, "support_")
        return self.support_


class SupervisedSelector(Selector):
    """One that needs y."""

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@dataclass(eq=False, repr=False)
class WrapperSelector(MetaEstimatorMixin, SupervisedSelector):  # type: ignore[misc]
    """A selector that chooses by a learner's cross-validated score."""

    estimator: Any
    _: KW_ONLY
    n_features_to_select: int | None = None
    tol: float = 0.0
    keep: Any = None
    exclude: Any = None
    scoring: Any = None
    cv: Any = 5
    n_jobs: int | None = None
    random_state: Seed = 0

    def _explore(self, search: Search, names: list[Any], rng: np.random.RandomState) -> Any:
        """Fill `search.best`. Return the global loss and its error by size, if they decide."""
        raise NotImplementedError

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Choose the columns.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            Any table that the learner accepts.
        y : array of shape (n_rows,)
            The target.
        sample_weight : array of shape (n_rows,), optional
            Non-negative weights, for both fitting and scoring.
        groups : array of shape (n_rows,), optional
            Rows with the same label stay on one side of each split.

        Returns
        -------
        self
            The fitted selector.
        """
        X = as_table(X)
        validate_data(self, X, skip_check_array=True, y=y)
        names = column_names(X)
        free, keep = self._allowed_columns(names)
        tol, seed = check_number(self.tol, "tol", 0), draw_seed(self.random_state)
        scorer = SubsetScorer(
            self.estimator,
            X,
            y,
            scoring=self.scoring,
            cv=self.cv,
            sample_weight=sample_weight,
            groups=groups,
            n_jobs=self.n_jobs,
            random_state=seed,
        )
        by_position = Bundled(scorer, {position: [name] for position, name in enumerate(names)})
        search = Search(by_position, free, keep, self.n_features_to_select)
        losses = self._explore(search, names, np.random.RandomState(seed))

        path = pd.DataFrame(
            [
                (size, score, tuple(names[column] for column in sorted(subset)))
                for size, (score, subset) in sorted(search.best.items())
            ],
            columns=["size", "score", "features"],
        ).set_index("size")
        merit = path["score"]
        if losses is not None:
            path[["global_loss", "std_error"]] = [losses[size] for size in path.index]
            # Each round draws its own sample, and their noise can exceed `tol`.
            merit = -(path["global_loss"] + 2 * path["std_error"])
        size = search.size or smallest_within(merit.to_dict(), tol)
        path["selected"] = path.index == size
        self.path_ = path
        self.score_, subset = search.best[size]
        self.support_ = np.isin(np.arange(len(names)), list(subset))
        self.n_evaluations_ = scorer.n_evaluations
        self._needs_finite = _refuses_gaps(self.estimator) and is_finite(X)
        return self

    def _allowed_columns(self, names: list[Any]) -> tuple[list[int], list[int]]:
        index = ColumnIndex(names)
        keep, exclude = index.positions(self.keep, "keep"), index.positions(self.exclude, "exclude")
        if both := [names[column] for column in keep if column in exclude]:
            raise ValueError(f"{both} are in both keep and exclude. Take them out of one.")
        free = sorted(set(range(len(names))).difference(keep, exclude))
        if not free and not keep:
            raise ValueError("exclude names every column. Leave at least one to choose from.")
        if self.n_features_to_select is not None:
            why = f" (X has {len(names)} feature(s), {len(keep)} kept and {len(exclude)} excluded)"
            low, high = max(len(keep), 1), len(keep) + len(free)
            check_integer(self.n_features_to_select, "n_features_to_select", low, high, why)
        return free, keep

    def transform(self, X: Any) -> Any:
        """Return the chosen columns.

        Parameters
        ----------
        X : DataFrame, array or sparse matrix
            A table with the columns seen in `fit`.

        Returns
        -------
        array, sparse matrix or DataFrame
            A DataFrame stays one if `set_output` asks for that, or if it has text, categories or
            other types that an array would lose.
        """
        support = self.get_support(indices=True)
        X = as_table(X)
        validate_data(self, X, skip_check_array=True, reset=False)
        is_frame = isinstance(X, pd.DataFrame)
        chosen = take(X, columns=support)
        if is_frame and not all(isinstance(t, np.dtype) and t.kind in "biuf" for t in X.dtypes):
            return chosen
        if self._needs_finite:
            with naming_columns(X):
                assert_all_finite(X.to_numpy(dtype=float) if is_frame else X, input_name="X")
        return chosen.to_numpy(dtype=np.result_type(*chosen.dtypes)) if self._unwraps(X) else chosen

    def _unwraps(self, X: Any) -> bool:
        """Tell whether `set_output` turns this DataFrame into an array, by trying a clean row."""
        return isinstance(X, pd.DataFrame) and isinstance(
            super().transform(X.iloc[:1].notna()), np.ndarray
        )

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        if not isinstance(self.estimator, BaseEstimator):
            return tags  # so that `fit` gets to say what is wrong
        learner = get_tags(self.estimator).input_tags
        tags.input_tags.allow_nan = learner.allow_nan
        tags.input_tags.sparse = learner.sparse
        tags.input_tags.positive_only = learner.positive_only
        return tags


def _refuses_gaps(estimator: Any) -> bool:
    """Tell whether the tags rule out NaN. Those of a pipeline or other composite often err."""
    composite = any("__" in name for name in estimator.get_params())
    return not composite and not get_tags(estimator).input_tags.allow_nan
