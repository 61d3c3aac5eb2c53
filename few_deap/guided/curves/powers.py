"""A product of powers and exponentials, by regression on the log scale."""

import math
from collections.abc import Sequence

import numpy as np

from ...gp.expr import Expr, call
from ...gp.operators import Array
from ...linear.subsets import Selection, best_subsets
from ...nonlinear.form import Form
from ...nonlinear.random_intercepts import random_intercepts
from ...nonlinear.sample import Sample
from ...nonlinear.terms import ZERO, Fraction, summed

_MOST_FACTORS = 12
#: Chance factors hide some of the groups' errors, so selection and their estimate take turns.
_PASSES = 3


def power_law(
    columns: Sequence[Expr], sample: Sample, names: frozenset[str], price: float
) -> Form | None:
    """Select among each column and its logarithm, at a price for each. The sample is on logs."""
    options = [(x, False) for x in columns if "exp" in names]
    amounts = [x for x in columns if x.column.kind == "number" and "pow" in names]
    options += [(x, True) for x in amounts if sample.columns.values(x).min() > 0]
    if not options:
        return None
    rows = np.array(
        [(np.log if is_power else np.asarray)(sample.columns.values(x)) for x, is_power in options]
    )
    table = np.vstack([np.ones(len(sample)), rows, sample.target]) * sample.roots
    sources = np.array([x.index for x, _ in options])
    # Where they fit alike, a power is the more usual.
    prices = np.array([price + (not is_power and x.type is float) for x, is_power in options])
    chosen, slopes = _selected(table, sources, prices)
    for _ in range(_PASSES * (sample.groups is not None)):
        basis = np.linalg.qr(table[[0, *(at + 1 for at in chosen)]].T)[0].T
        errors = random_intercepts(sample, table[-1] - basis @ table[-1] @ basis, basis)
        chosen, slopes = _selected(errors.whitened(table), sources, prices)
    if not chosen:
        return None
    empty = Form(ZERO, {})
    scale, *leaves = (leaf for leaf, _ in zip(empty.unused(), range(len(chosen) + 1), strict=False))
    pairs = [(*options[at], leaf) for at, leaf in zip(chosen, leaves, strict=True)]
    origin = sample.columns.from_origin
    factors = [x**leaf for x, is_power, leaf in pairs if is_power]
    if rates := [(1.0, leaf * origin(x)) for x, is_power, leaf in pairs if not is_power]:
        factors.append(call("exp", summed(rates)))
    starts = {scale: 1.0, **dict(zip(leaves, slopes.tolist(), strict=True))}
    is_finite = math.isfinite(slopes.sum())
    return empty.edited(Fraction((scale, *factors)).formula, starts) if is_finite else None


def _selected(table: Array, sources: Array, prices: Array) -> tuple[list[int], Array]:
    """Regress the last row on the first and the best of the others, at most one from a source."""
    level, n_rows = table[0], table.shape[1]
    both = table[1:] - np.outer(table[1:] @ level / (level @ level), level)
    norms, total = np.linalg.norm(both[:-1], axis=1) + 1e-300, both[-1] @ both[-1] + 1e-300
    design = both[:-1] / norms[:, None]
    gram, moments = design @ design.T + 1e-12 * np.eye(len(design)), design @ both[-1]
    problem = Selection(
        gram[None],
        moments[None],
        lambda explained: n_rows * np.log(np.maximum(total - explained, 1e-12 * total)),
        prices,
        conflicts=(sources == sources[:, None]) & ~np.eye(len(sources), dtype=bool),
    )
    found = best_subsets(problem, max(min(_MOST_FACTORS, n_rows // 5), 1))
    chosen = sorted(min(found, key=found.__getitem__), key=sources.__getitem__)
    return chosen, np.linalg.solve(gram[np.ix_(chosen, chosen)], moments[chosen]) / norms[chosen]
