"""Rules: the nodes of boosted trees, as conditions that a person can read."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ._inputs import Array


class Interval(NamedTuple):
    """The condition ``low < X[:, column] <= high``."""

    column: int
    low: float
    high: float


Rule = tuple[Interval, ...]


def holds(rule: Rule, X: Array) -> Array:
    """Return which rows meet every condition of a rule."""
    met = np.ones(len(X), dtype=bool)
    for column, low, high in rule:
        met &= (X[:, column] > low) & (X[:, column] <= high)
    return met


def quoted(name: Any) -> str:
    """Put backticks round a column name that could be misread inside a rule."""
    text = str(name)
    plain = text.isidentifier() and text != "and"
    return text if plain else "`" + text.replace("`", "``") + "`"


def describe(rule: Rule, names: Sequence[Any]) -> str:
    """Write a rule out. Its numbers are exact."""
    parts = []
    for column, low, high in rule:
        name = quoted(names[column])
        if high == np.inf:
            parts.append(f"{name} > {low!r}")
        else:
            parts.append(
                f"{name} <= {high!r}" if low == -np.inf else f"{low!r} < {name} <= {high!r}"
            )
    return " and ".join(parts)


def shortest_between(low: float, high: float) -> float:
    """Return a number with few digits that is at least `low` and below `high`."""
    middle = low / 2 + high / 2
    candidates = [0.0, *(float(f"{middle:.{digits}g}") for digits in range(1, 18))]
    return next((number for number in candidates if low <= number < high), low)


def grow_rules(booster: Any, X: Array, y: Array, weights: Array) -> list[Rule]:
    """Fit a gradient booster, and return its nodes as rules that differ on these rows.

    The trees see ranks, because they work in single precision and would lose huge, tiny or
    far-offset values.
    """
    levels, ranks = zip(*(np.unique(column, return_inverse=True) for column in X.T), strict=True)
    booster.fit(np.column_stack(ranks), y, sample_weight=weights)
    rules = dict.fromkeys(
        rule for tree in booster.estimators_.ravel() for rule in _nodes(tree.tree_, levels)
    )
    distinct: dict[bytes, Rule] = {}
    for rule in sorted(rules, key=len):
        met = holds(rule, X)
        if met.any() and not met.all():
            # Beside an intercept, a rule and its opposite are the same term.
            distinct.setdefault(np.packbits(met ^ met[0]).tobytes(), rule)
    return list(distinct.values())


def _nodes(tree: Any, levels: Sequence[Array]) -> Iterator[Rule]:
    pending: list[tuple[int, dict[int, Interval]]] = [(0, {})]
    for node, path in pending:
        if path:
            yield tuple(sorted(path.values()))
        if tree.children_left[node] < 0:
            continue
        column, rank = int(tree.feature[node]), int(tree.threshold[node])
        cut = shortest_between(*levels[column][rank : rank + 2].tolist())
        bounds = path.get(column, Interval(column, -np.inf, np.inf))
        pending.append((tree.children_right[node], {**path, column: bounds._replace(low=cut)}))
        pending.append((tree.children_left[node], {**path, column: bounds._replace(high=cut)}))
