"""A product of powers and exponentials, by regression on the log scale."""

import math
from collections.abc import Sequence
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from ...gp.expr import Expr, call
from ...gp.operators import Array
from ...gp.simplify import order
from ...linear.subsets import Selection, best_subsets
from ...nonlinear.form import Form
from ...nonlinear.random_intercepts import random_intercepts
from ...nonlinear.sample import Sample
from ...nonlinear.terms import ZERO, Fraction, summed

_MOST_FACTORS = 12
#: Second-order terms are made of so many columns. More than two would only patch a wrong scale.
_MOST_PAIRED, _MOST_PAIRS = 8, 2
#: Chance factors hide some of the groups' errors, so selection and their estimate take turns.
_PASSES = 3


class _Factor(NamedTuple):
    """A power of ``base``, or the exponential of a multiple of it."""

    base: Expr
    is_power: bool
    price: float

    @property
    def is_pair(self) -> bool:
        return len(self.base.columns) > 1 or self.base.name == "square"


def power_laws(
    columns: Sequence[Expr], sample: Sample, names: frozenset[str], price: float, pair_price: float
) -> list[Form]:
    """Select among each column and its logarithm, at a price for each. The sample is on logs.

    A second form follows if a square or a product of the first columns pays beside that choice.
    """
    origin = sample.columns.from_origin
    # Where they fit alike, a power is the more usual.
    options = [_Factor(origin(x), False, price + (x.type is float)) for x in columns]
    options *= "exp" in names
    amounts = [x for x in columns if x.column.kind == "number" and "pow" in names]
    options += [_Factor(x, True, price) for x in amounts if sample.columns.values(x).min() > 0]
    choices = [_chosen(options, sample)] if options else []
    if len(columns) > 1 and {"exp", "square"} <= names:
        options = [own._replace(price=0.0) if own in choices[0] else own for own in options]
        bases = map(origin, sorted(columns[:_MOST_PAIRED], key=order))
        options += [
            _Factor(first**2 if first is second else first * second, False, pair_price)
            for first, second in combinations_with_replacement(bases, 2)
            if float in (first.type, second.type)
        ]
        richer = _chosen(options, sample)
        if any(factor.is_pair for factor in richer):
            choices.append(richer)
    return [_product(own) for own in choices if own and math.isfinite(sum(own.values()))]


def _chosen(options: Sequence[_Factor], sample: Sample) -> dict[_Factor, float]:
    """Give the factors that pay, with their slopes."""
    values = sample.columns.values
    rows = [np.log(values(own.base)) if own.is_power else values(own.base) for own in options]
    table = np.vstack([np.ones(len(sample)), *rows, sample.target]) * sample.roots
    chosen, slopes = _selected(table, options)
    for _ in range(_PASSES * (sample.groups is not None)):
        basis = np.linalg.qr(table[[0, *(at + 1 for at in chosen)]].T)[0].T
        errors = random_intercepts(sample, table[-1] - basis @ table[-1] @ basis, basis)
        chosen, slopes = _selected(errors.whitened(table), options)
    return {options[at]: slope for at, slope in zip(chosen, slopes.tolist(), strict=True)}


def _product(slopes: dict[_Factor, float]) -> Form:
    empty = Form(ZERO, {})
    scale = next(unused := empty.unused())
    leaves = dict(zip(slopes, unused, strict=False))
    factors = [own.base**leaf for own, leaf in leaves.items() if own.is_power]
    if rates := [(1.0, leaf * own.base) for own, leaf in leaves.items() if not own.is_power]:
        factors.append(call("exp", summed(rates)))
    starts = {scale: 1.0} | {leaf: slopes[own] for own, leaf in leaves.items()}
    return empty.edited(Fraction((scale, *factors)).formula, starts)


def _selected(table: Array, options: Sequence[_Factor]) -> tuple[list[int], Array]:
    """Regress the last row on the first and the best of the others, at most one for a column."""
    level, n_rows = table[0], table.shape[1]
    both = table[1:] - np.outer(table[1:] @ level / (level @ level), level)
    norms, total = np.linalg.norm(both[:-1], axis=1) + 1e-300, both[-1] @ both[-1] + 1e-300
    design = both[:-1] / norms[:, None]
    gram, moments = design @ design.T + 1e-12 * np.eye(len(design)), design @ both[-1]
    is_pair = np.array([own.is_pair for own in options])
    sources = np.array([min(own.base.columns) for own in options])
    sources[is_pair] = sources.max() + 1 + np.arange(is_pair.sum())
    problem = Selection(
        gram[None],
        moments[None],
        lambda explained: n_rows * np.log(np.maximum(total - explained, 1e-12 * total)),
        np.array([own.price for own in options]),
        counted=is_pair,
        most_counted=_MOST_PAIRS,
        # A square may make a peak. With the other sign it would explode on both sides.
        signs=np.array([-(own.base.name == "square") for own in options]),
        conflicts=(sources == sources[:, None]) & ~np.eye(len(sources), dtype=bool),
    )
    found = best_subsets(problem, min(_MOST_FACTORS, max(n_rows // 5, 1 + (n_rows > 5))))
    chosen = sorted(min(found, key=found.__getitem__), key=sources.__getitem__)
    return chosen, np.linalg.solve(gram[np.ix_(chosen, chosen)], moments[chosen]) / norms[chosen]
