"""Rank the columns of a table as it was read: a category or a date joins a subset as a whole."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, is_classifier

from ..data.scaling import standardise
from ..data.splits import sample_rows
from ..feature_selection import SubsetScorer, interaction_strength, subset_importance
from ..feature_selection._searches import budget, smallest_within
from ..feature_selection.scorer import Bundled
from ..gp.operators import Array
from ..tables import TableEncoder

#: If the budget is too small for every pair, this many leading columns are paired exactly.
PAIRED_COLUMNS = 8


class Encoding(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Turns a table into standardised numbers, for any learner."""

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn the encoding and the scales."""
        with warnings.catch_warnings():  # The command names the unusable columns once.
            warnings.filterwarnings("ignore", "Columns (set aside|read)")
            self.encoder_ = TableEncoder().fit(X)
        self.mean_, self.scale_ = standardise(np.array(self.encoder_.transform(X)), None)
        return self

    def transform(self, X: Any) -> Array:
        """Encode rows."""
        return np.asarray((self.encoder_.transform(X) - self.mean_) / self.scale_)


@dataclass(eq=False, repr=False)
class ColumnRanker(BaseEstimator):  # type: ignore[misc]
    """A selector like ``SubsetImportanceSelector``, which encodes the table only once."""

    estimator: Any
    _: KW_ONLY
    scoring: str | None
    n_subsets: int | None
    cv: int
    tol: float
    max_rows: int
    n_jobs: int | None
    random_state: int

    def fit(self, X: Any, y: Array, sample_weight: Any = None, groups: Any = None) -> Self:
        """Rank the columns, and cut the ranking where its score stops rising."""
        codes = pd.factorize(y)[0] if is_classifier(self.estimator) else None
        rng = np.random.default_rng(self.random_state)
        rows = sample_rows(np.arange(len(y)), self.max_rows, codes, rng)
        encoding = Encoding().fit(X.iloc[rows])
        scorer = SubsetScorer(
            self.estimator,
            encoding.transform(X.iloc[rows]),
            y[rows],
            scoring=self.scoring,
            cv=self.cv,
            sample_weight=None if sample_weight is None else sample_weight[rows],
            groups=None if groups is None else groups[rows],
            n_jobs=self.n_jobs,
            random_state=self.random_state,
        )
        parts: dict[str, list[Any]] = {name: [] for name in encoding.encoder_.kinds_}
        for part, column in zip(scorer.features, encoding.encoder_.columns_, strict=True):
            parts[column.source].append(part)
        self._score, names = Bundled(scorer, parts), list(parts)
        self._sampling: dict[str, Any] = {
            "n_subsets": self.n_subsets or budget("auto", len(names)),
            "random_state": self.random_state,
        }
        importance = subset_importance(self._score, names, **self._sampling)
        self.importance_ = importance.sort_values("mean_gain", ascending=False, kind="stable")
        ranking = list(self.importance_.index)
        coarse = np.geomspace(1, len(names), 30).round().astype(int).tolist()
        sizes = sorted({*range(1, min(len(names), 20) + 1), *coarse})
        scores = self._score.score_many(ranking[:size] for size in sizes)
        size = smallest_within(dict(zip(sizes, scores, strict=True)), self.tol)
        self.path_ = pd.DataFrame({"score": scores, "selected": np.equal(sizes, size)}, sizes)
        self.selected_: list[str] = ranking[:size]
        self.support_ = X.columns.isin(self.selected_)
        self.dropped_ = encoding.encoder_.dropped_
        return self

    def transform(self, X: Any) -> Any:
        """Give the chosen columns."""
        return X.loc[:, self.support_]

    def interactions(self) -> pd.DataFrame:
        """Measure interactions, from the subsets that were already scored if those suffice."""
        names = list(self._score.columns)
        if self._sampling["n_subsets"] >= min(2 * len(names) ** 2, 2 ** len(names)):
            return interaction_strength(self._score, names, **self._sampling)
        return interaction_strength(self._score, self.importance_.index[:PAIRED_COLUMNS])
