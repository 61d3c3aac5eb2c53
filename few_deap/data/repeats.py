"""Find rows that are copies of others, and tell copies from coincidences."""

from collections.abc import Hashable, Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd

from .checks import Array

#: A table with fewer distinct rows than this is coarse, whatever its columns.
_LEAST_DISTINCT = 20
#: Repeats are copies only if there are this many times more than chance would give.
_EXCESS = 4
#: A value is common if this share of the distinct rows has it.
_COMMON = 0.25
#: Repeats also pass for chance if this share of them lies among rows that are nearly the same.
_CROWDED = 0.8


def first_copies(columns: Sequence[Any], sources: Sequence[Hashable]) -> Array | None:
    """Give each row the position of the first row that equals it in every column.

    The result is None if no row repeats, or if the columns are so coarse that the repeats may
    well be separate observations. Columns of one source, such as a category's levels, count as one.
    """
    rows = np.zeros(len(columns[0]), dtype=np.uint64)
    for count, hashes in enumerate(_hashes(columns, sources, slice(None)), start=1):
        rows += hashes
        if count.bit_count() == 1 and pd.Index(rows).is_unique:  # Most tables stop here at once.
            return None
    _, first, codes, counts = np.unique(
        rows, return_index=True, return_inverse=True, return_counts=True
    )
    if len(first) == len(rows) or len(first) < _LEAST_DISTINCT:
        return None
    by_chance = _arise_by_chance(rows[first], counts > 1, _hashes(columns, sources, first))
    return None if by_chance else first[codes]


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
