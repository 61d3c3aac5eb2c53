"""Decide what repeated rows and whole weights are worth: observations, or copies of one."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from .checks import Array

#: With fewer distinct rows than this, chance cannot be estimated, and a table passes for coarse.
#: One whose target is a measurement does so only if it is too small to split.
_LEAST_DISTINCT, _LEAST_MEASURED = 20, 8
#: Repeats are copies only if there are this many times more than chance would give.
_EXCESS = 4
#: A value is common if this share of the distinct rows has it.
_COMMON = 0.25
#: Repeats also pass for chance if this share of them lies among rows that are nearly the same.
_CROWDED = 0.8
#: Weights with a larger median may be a survey's, which stand for people who were never seen.
_SMALL_WEIGHT = 20
#: Counts are expanded to about this many rows or cells at most. The rest stays in the weights.
_MOST_ROWS, _MOST_CELLS = 2**20, 2**25


@dataclass(frozen=True)
class Evidence:
    """The observations that a weighted table stands for."""

    #: Each observation's row in the table. A row of weight 0 has none, and a count has several.
    rows: Array
    weights: Array | None
    #: For each observation, the first one that it is a copy of. None if there are no copies.
    first: Array | None
    #: Whether the table's weights were taken for counts of rows.
    from_counts: bool = False

    def merged(self) -> tuple[Array, Array | None]:
        """Give the rows with each set of copies once, and weights that count the copies."""
        if self.first is None:
            return self.rows, self.weights
        own, codes = np.unique(self.first, return_inverse=True)
        return self.rows[own], np.bincount(codes, self.weights).astype(np.float64)


def weigh_evidence(
    y: Any, columns: Iterable[Any], weights: Array | None, sources: Iterable[Hashable] = ()
) -> Evidence:
    """Expand a table of counts, and find the copies in any other.

    Equal rows are separate observations where the columns are so coarse that they would repeat by
    chance. A whole weight stands for as many equal rows, so the same rule decides about it.
    Columns that share one of the ``sources``, such as a category's levels, count as one.
    """
    y, inputs = np.asarray(y), list(columns)
    columns = [y[name] for name in y.dtype.names] if y.dtype.names else [y.reshape(-1)]
    sources = [*[None] * len(columns), *(list(sources) or range(len(inputs)))]
    columns += inputs
    rows = np.arange(len(y)) if weights is None else np.flatnonzero(weights)
    if weights is not None and len(rows) < len(y):
        columns, weights = [getattr(one, "iloc", one)[rows] for one in columns], weights[rows]
    if weights is None or not _are_counts(columns, sources, weights):
        return Evidence(rows, weights, first_copies(columns, sources))
    room = min(_MOST_ROWS, _MOST_CELLS // len(columns))
    repeats = np.ceil(weights * min(room / weights.sum(), 1)).astype(np.intp)
    rest = None if (repeats == weights).all() else np.repeat(weights / repeats, repeats)
    return Evidence(np.repeat(rows, repeats), rest, None, from_counts=True)


def first_copies(columns: Sequence[Any], sources: Sequence[Hashable]) -> Array | None:
    """Give each row the position of the first row that equals it, but for any row number.

    The target is the first column. The result is None if no row repeats, or if the repeats may
    well be separate observations.
    """
    numbering = {sources[j] for j in range(len(columns)) if _numbers_rows(columns[j])}
    kept = [j for j, source in enumerate(sources) if source not in numbering - {sources[0]}]
    columns, sources = [columns[j] for j in kept], [sources[j] for j in kept]
    if len(set(sources)) < 2:
        return None
    rows = np.zeros(len(columns[0]), dtype=np.uint64)
    for count, hashes in enumerate(_hashes(columns, sources, slice(None)), start=1):
        rows += hashes
        if count.bit_count() == 1 and pd.Index(rows).is_unique:  # Most tables stop here at once.
            return None
    _, first, codes, counts = np.unique(
        rows, return_index=True, return_inverse=True, return_counts=True
    )
    if len(first) == len(rows) or _is_tiny(columns[0], len(first)):
        return None
    by_chance = _arise_by_chance(rows[first], counts > 1, _hashes(columns, sources, first))
    return None if by_chance else first[codes]


def order_of_values(columns: Iterable[Array]) -> Array | None:
    """Sort a table that is mostly repeats, so that it equals its counts in any order."""
    ranks: Any = 0
    for column in columns:
        codes, values = pd.factorize(column, sort=True)
        ranks, distinct = pd.factorize(ranks * len(values) + codes, sort=True)
        if len(distinct) > len(column) / 2:
            return None
    return np.argsort(ranks, kind="stable")


def _are_counts(columns: Sequence[Any], sources: Sequence[Hashable], weights: Array) -> bool:
    if (weights % 1).any() or weights.max() == 1:
        return False
    rows = np.asarray(sum(_hashes(columns, sources, slice(None))))
    _, first, codes, listings = np.unique(
        rows, return_index=True, return_inverse=True, return_counts=True
    )
    if np.median(weights) <= _SMALL_WEIGHT:
        if _is_tiny(columns[0], len(first)):
            return True
    # Counts list each cell once, or once for each level of a column that was left out. A survey
    # lists it as often as it was drawn.
    elif len(first) < 2 or np.median(listings) < listings.max():
        return False
    repeated = np.bincount(codes, weights) > 1
    return _arise_by_chance(rows[first], repeated, _hashes(columns, sources, first))


def _is_tiny(target: Any, n_distinct: int) -> bool:
    if not _LEAST_MEASURED <= n_distinct < _LEAST_DISTINCT:
        return n_distinct < _LEAST_MEASURED
    return not (_has_fractions(target) and len(pd.unique(target)) > n_distinct / 2)


def _numbers_rows(column: Any) -> bool:
    """Tell whether a column has a whole number, a date or a name of its own for each row."""
    parts = (getattr(column, "iloc", column)[:stop] for stop in (50, None))  # Most fail early.
    return all(not _has_fractions(part) and len(pd.unique(part)) == len(part) for part in parts)


def _has_fractions(values: Any) -> bool:
    return bool(values.dtype.kind == "f" and (values != values.round()).any())


def _hashes(
    columns: Sequence[Any], sources: Sequence[Hashable], rows: Array | slice
) -> Iterator[Array]:
    """Hash each source's values, so that a row's hash is the sum over the sources."""
    positions: dict[Hashable, list[int]] = {}
    for position, source in enumerate(sources):
        positions.setdefault(source, []).append(position)
    for own in positions.values():
        codes = (pd.factorize(columns[j])[0][rows] * len(columns) + j for j in own)
        yield sum(map(pd.util.hash_array, codes))


def _arise_by_chance(distinct: Array, repeated: Array, sources: Iterator[Array]) -> bool:
    """Tell whether chance would repeat about as many of the distinct rows.

    Neighbours, which agree in all columns but one, would sometimes have agreed in that one too.
    That estimate allows for columns that depend on each other. A second takes them as independent.
    """

    def explains(expected_twins: Array) -> bool:
        return bool(repeated.sum() <= _EXCESS * np.minimum(expected_twins, 1).sum() / 2)

    n_rows = len(distinct)
    independent, crowded = np.full(n_rows, float(n_rows)), np.zeros(n_rows, dtype=bool)
    for hashes in sources:
        same_value, neighbours = _n_equal(hashes), _n_equal(distinct - hashes)
        if explains(neighbours * same_value / (n_rows - same_value)):
            return True
        crowded |= (neighbours > 0) & (same_value >= _COMMON * n_rows)
        with np.errstate(under="ignore"):
            independent *= same_value / (n_rows - 1)
    return explains(independent) or bool(crowded[repeated].mean() >= _CROWDED)


def _n_equal(values: Array) -> Array:
    """Count, for each value, the others that equal it."""
    codes = pd.factorize(values)[0]
    return np.asarray(np.bincount(codes)[codes] - 1)
