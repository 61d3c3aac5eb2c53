"""Selectors that judge subsets by a learner's cross-validated score."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from . import _searches
from ._base import WrapperSelector
from ._games import Game, check_best_is_one
from ._inputs import check_integer
from ._searches import Search
from .analysis import importance_table

SEARCHES = ("exhaustive", "forward", "backward", "floating", "hill_climbing")


@dataclass(eq=False, repr=False, kw_only=True)
class SubsetSelector(WrapperSelector):
    """Search for the subset of columns on which a learner scores best.

    Parameters
    ----------
    estimator : scikit-learn classifier or regressor
        The learner. It must work on any subset of the columns.
    search : {"forward", "backward", "floating", "exhaustive", "hill_climbing"}
        Add columns one at a time (the default); drop them one at a time; add them and drop earlier
        ones where that helps; score every subset; or improve random subsets by random moves.
    n_features_to_select : int, optional
        The size, counting `keep`. By default, the smallest within `tol` of the best score found.
    tol : float, default=0
        The score that a smaller subset may give up.
    patience : int or None, default=5
        With no size given, a forward or floating search stops this many columns past its choice.
    n_restarts : int, default=4
        Further climbs after the first, for ``search="hill_climbing"``.
    keep, exclude : list of column names or positions, optional
        Columns that are always chosen, and columns that the learner never sees.
    scoring, cv, n_jobs, random_state
        As in `SubsetScorer`.

    Attributes
    ----------
    support_ : ndarray of bool
        Which columns were chosen.
    score_ : float
        Their score. It is optimistic: report that of `evaluate_selection`.
    path_ : DataFrame
        By size, the best `score` found, its `features`, and whether it was `selected`.
    n_evaluations_ : int
        The number of subsets that were cross-validated.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import LinearRegression
    >>> X, y = load_diabetes(return_X_y=True, as_frame=True)
    >>> SubsetSelector(LinearRegression(), n_features_to_select=2).fit(X, y).get_feature_names_out()
    array(['bmi', 's5'], dtype=object)
    """

    search: str = "forward"
    patience: int | None = 5
    n_restarts: int = 4

    def _explore(self, search: Search, names: list[Any], rng: np.random.RandomState) -> None:
        if self.search not in SEARCHES:
            raise ValueError(f"search must be one of {SEARCHES}; got {self.search!r}.")
        check_integer(self.n_restarts, "n_restarts", 0)
        if self.patience is not None:
            check_integer(self.patience, "patience", 1)
        if self.search == "exhaustive":
            _searches.exhaustive(search)
        elif self.search == "backward":
            _searches.backward(search)
        elif self.search == "hill_climbing":
            _searches.hill_climbing(search, n_restarts=self.n_restarts, rng=rng)
        else:
            floating = self.search == "floating"
            _searches.forward(search, floating=floating, patience=self.patience, tol=self.tol)


@dataclass(eq=False, repr=False, kw_only=True)
class SubsetImportanceSelector(WrapperSelector):
    """Rank columns by `subset_importance`, and keep the top of the ranking.

    Parameters
    ----------
    estimator : scikit-learn classifier or regressor
        The learner. It must work on any subset of the columns.
    n_features_to_select : int, optional
        The size, counting `keep`. By default the ranking is cut at the first place where its score
        comes within `tol` of the best cut.
    tol : float, default=0
        The score that a smaller subset may give up.
    n_subsets : int, "auto" or None, default="auto"
        The budget of scores for the ranking: "auto" is 10 per column and at least 256, and None is
        exact.
    keep, exclude : list of column names or positions, optional
        Columns that are always chosen, and columns that the learner never sees. The others are
        ranked by what they add to `keep`.
    scoring, cv, n_jobs, random_state
        As in `SubsetScorer`.

    Attributes
    ----------
    importance_ : DataFrame
        The result of `subset_importance` for the columns that are neither kept nor excluded.
    support_, score_, path_, n_evaluations_
        As in `SubsetSelector`.
    """

    n_subsets: int | str | None = "auto"

    def _explore(self, search: Search, names: list[Any], rng: np.random.RandomState) -> None:
        game = Game(search.score, search.free, search.keep)
        table = importance_table(game, _searches.budget(self.n_subsets, len(search.free)), rng)
        ranking = table.sort_values("mean_gain", ascending=False, kind="stable").index.tolist()
        labels = [names[column] for column in search.free]
        self.importance_ = table.set_axis(pd.Index(labels, name="feature", tupleize_cols=False))
        sizes = range(search.smallest, (search.size or search.largest) + 1)
        search.best_of([search.keep.union(ranking[: size - len(search.keep)]) for size in sizes])


@dataclass(eq=False, repr=False, kw_only=True)
class GlobalLossSelector(WrapperSelector):
    """Remove the columns whose removal leaves the lowest `global_loss`.

    If the budget covers every subset, the best removal of each size is exact. Otherwise the weakest
    quarter of the columns goes in each round, until the budget covers those that remain.

    Parameters
    ----------
    estimator : scikit-learn classifier or regressor
        The learner. It must work on any subset of the columns.
    n_features_to_select : int, optional
        The size, counting `keep`. By default, the smallest within `tol` of the lowest loss found.
        A sampled loss counts as two standard errors higher, so that a lucky sample does not win.
    tol : float, default=0.01
        The loss that a smaller subset may add.
    n_subsets : int, "auto" or None, default="auto"
        The budget of scores for each round: "auto" is 10 per remaining column and at least 256, and
        None is exact.
    keep, exclude : list of column names or positions, optional
        Columns that are never removed, and columns that the learner never sees.
    scoring, cv, n_jobs, random_state
        As in `SubsetScorer`. The best value of the scoring must be 1.

    Attributes
    ----------
    support_, score_, path_, n_evaluations_
        As in `SubsetSelector`. `path_` also has `global_loss`, and the `std_error` of its round's
        sample, which is 0 where the loss is exact.
    """

    tol: float = 0.01
    n_subsets: int | str | None = "auto"

    def _explore(
        self, search: Search, names: list[Any], rng: np.random.RandomState
    ) -> dict[int, tuple[float, float]]:
        check_best_is_one(self.scoring)
        found = _searches.least_global_loss(search, self.n_subsets, rng)
        search.best_of([subset for *_, subset in found.values()])
        return {size: (loss, error) for size, (loss, error, _) in found.items()}
