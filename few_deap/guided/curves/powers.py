"""A product of powers and exponentials, by regression on the log scale."""

import math
from collections.abc import Sequence

import numpy as np

from ...gp.expr import Expr, call
from ...linear.subsets import Selection, best_subsets
from ...nonlinear.form import Form
from ...nonlinear.sample import Sample
from ...nonlinear.terms import ZERO, Fraction, summed

_MOST_FACTORS = 12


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
    both = np.vstack([rows, sample.target])
    both = (both - (both @ sample.weights / sample.weights.sum())[:, None]) * sample.roots
    norms = np.linalg.norm(both[:-1], axis=1) + 1e-300
    design = both[:-1] / norms[:, None]
    gram, moments = design @ design.T + 1e-12 * np.eye(len(design)), design @ both[-1]
    sources = np.array([x.index for x, _ in options])
    problem = Selection(
        gram[None],
        moments[None],
        lambda explained: (
            len(sample) * np.log(np.maximum(sample.total - explained, 1e-12 * sample.total))
        ),
        # Where they fit alike, a power is the more usual.
        np.array([price + (not is_power and x.type is float) for x, is_power in options]),
        conflicts=(sources == sources[:, None]) & ~np.eye(len(sources), dtype=bool),
    )
    found = best_subsets(problem, max(min(_MOST_FACTORS, len(sample) // 5), 1))
    if not (chosen := sorted(min(found, key=found.__getitem__), key=sources.__getitem__)):
        return None
    slopes = np.linalg.solve(gram[np.ix_(chosen, chosen)], moments[chosen]) / norms[chosen]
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
