"""The observations of a table, their resamples, and the search on each."""

import warnings
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from sklearn.model_selection import PredefinedSplit
from sklearn.utils import check_consistent_length

from ...data.checks import MIN_ROWS, check_groups, check_weights
from ...data.splits import Fold, among, make_folds, shuffled_folds
from ...data.survival import check_survival
from ...data.table_evidence import table_evidence
from ...gp.operators import Array
from ...options import make_seed
from ...tables import as_table
from ...tables.inputs import Table
from ..base import BaseFEW
from ..survival import FEWSurvival

#: Refits on nine tenths of the rows score within about 0.01 of the whole fit, even on 100 rows.
N_FOLDS = 10


@dataclass(frozen=True)
class Observations:
    """The rows that have any weight. A table of counts has a row for each count."""

    table: Table
    y: Any
    weights: Array | None
    groups: Array | None
    #: Each observation's row in the user's table.
    rows: Array
    #: The first observation that each is a copy of, or else itself.
    first: Array
    #: The classes or the events as codes, which each resample holds in proportion.
    strata: Array | None

    @classmethod
    def of(
        cls, estimator: BaseFEW, X: Any, y: Any, sample_weight: Any, groups: Any
    ) -> "Observations":
        """Check the arguments of a fit, and weigh the rows as it would."""
        table, strata = as_table(X), None
        if isinstance(estimator, FEWSurvival):
            y = check_survival(y, len(table))
            strata = y["event"].astype(np.intp)
        elif not isinstance(y, pd.Series):
            y = np.asarray(y)
        check_consistent_length(table, y)
        if is_classifier(estimator):
            strata = pd.factorize(np.ravel(y), use_na_sentinel=False)[0]
        weights, groups = check_weights(sample_weight, len(table)), check_groups(groups, len(table))
        groups = None if groups is None else pd.factorize(groups)[0]
        evidence, rows = table_evidence(table, y, weights), np.arange(len(table))
        given = cls(table, y, None, groups, rows, rows, strata)
        given = given if np.array_equal(evidence.rows, rows) else given[evidence.rows]
        first = np.arange(len(given)) if evidence.first is None else evidence.first
        return replace(given, weights=evidence.weights, first=first)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, rows: Array) -> "Observations":
        parts: list[Any] = [
            None if part is None else getattr(part, "iloc", part)[rows]
            for part in vars(self).values()
        ]
        return Observations(*parts)

    @property
    def units(self) -> Array:
        """What stays together: a group, or else a row with its copies."""
        return self.first if self.groups is None else self.groups

    def half(self, rng: np.random.Generator) -> Array:
        """Draw the rows of half the groups, or else of half of each stratum."""
        units, by_stratum = self.units, self.strata is not None and self.groups is None
        strata: Any = self.strata if by_stratum else np.zeros(len(self))
        members = [np.unique(units[strata == stratum]) for stratum in np.unique(strata)]
        drawn = [rng.permutation(some)[: (len(some) + 1) // 2] for some in members]
        rows = np.flatnonzero(np.isin(units, np.concatenate(drawn)))
        if len(rows) < MIN_ROWS:
            raise ValueError(f"Half of the table has {len(rows)} row(s); a fit needs {MIN_ROWS}.")
        return rows

    def shuffled(self, seed: int, n_folds: int) -> list[Fold]:
        """Split so that each row is held out once."""
        own, places = np.unique(self.first, return_inverse=True)
        if self.groups is not None:
            if (n_groups := len(np.unique(self.groups))) < 3:
                raise ValueError(f"assess needs three groups or more; got {n_groups}.")
            n_folds = min(n_folds, n_groups)
            return self._purged(shuffled_folds(n_folds, len(self), self.strata, self.groups, seed))
        if len(own) < (least := max(n_folds, 2 * MIN_ROWS)):
            raise ValueError(f"assess needs {least} different rows or more; got {len(own)}.")
        strata = None if self.strata is None else self.strata[own]
        folds = shuffled_folds(n_folds, len(own), strata, None, seed)
        return self._purged([among(places, fold) for fold in folds])

    def split_by(self, cv: Any, n_given: int) -> list[Fold]:
        """Split by a user's splitter, or by a list of splits of the rows as they were given."""
        if isinstance(cv, Iterable | PredefinedSplit):
            given = np.arange(n_given)
            folds = make_folds(cv, given, given, None, None, 0)
            cv = [among(self.rows, fold) for fold in folds]
        labels = np.asarray(self.y) if self.strata is None else self.strata
        return self._purged(make_folds(cv, np.arange(len(self)), labels, None, self.groups, 0))

    def _purged(self, folds: list[Fold]) -> list[Fold]:
        """Train on no copy of a held-out row."""
        first = self.first
        return [(a[~np.isin(first[a], first[b])], b) for a, b in folds if len(b)]


def template_of(estimator: Any, caller: str) -> tuple[Any, np.random.Generator]:
    """Give the estimator that each refit clones, and the generator of splits and seeds."""
    if not isinstance(estimator, BaseFEW):
        raise ValueError(f"{caller} needs a FEW estimator; got a {type(estimator).__name__}.")
    if isinstance(estimator.cv, Iterable | PredefinedSplit):
        raise ValueError(
            f"The estimator's cv lists rows of the whole table. For {caller}, give it a count or "
            "a splitter."
        )
    template = clone(estimator).set_params(n_jobs=1, verbose=0, warm_start=False)
    return template, np.random.default_rng(make_seed(template.random_state))


def refit(template: Any, rows: Observations, seed: int) -> Any:
    """Run the whole search on some rows."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Columns (set aside|read)")  # The whole fit has said so.
        search = clone(template).set_params(random_state=seed)
        search._only_predicts = True
        return search.fit(rows.table, rows.y, rows.weights, rows.groups)


def plan(
    rows: Observations, folds: list[Fold], n_halves: int, rng: np.random.Generator
) -> list[tuple[Array, Array, int]]:
    """List each refit's training rows, test rows and seed: the folds, and then the halves."""
    splits = [*folds, *((rows.half(rng), np.arange(0)) for _ in range(n_halves))]
    return [(train, test, make_seed(rng)) for train, test in splits]
