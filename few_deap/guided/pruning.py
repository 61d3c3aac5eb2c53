"""Take out of a guide what does not earn its place."""

import numpy as np

from ..gp.operators import Array
from ..linear.elimination import eliminate
from .appraisal import Appraiser
from .guide import Guide
from .prices import ENTRY, LUCK
from .terms import Term

_SINGLE_TRIALS = 4


def pruned(guide: Guide, limit: int, protected: Term | None = None) -> Guide:
    """Drop the members that no longer earn their place, and the weakest beyond the limit."""
    prices = _prices(guide)
    prices[[term == protected for term in guide.members]] = -np.inf
    doubtful = unearning(guide, prices)
    if doubtful and (trial := guide.changed(drop=doubtful)).objective <= guide.objective:
        guide = trial
    elif len(doubtful) > 1:
        # Wald's test doubts even a feature that separates the classes.
        surplus = dict(zip(guide.members, guide.losses_without - prices, strict=True))
        for term in sorted(doubtful, key=surplus.__getitem__)[:_SINGLE_TRIALS]:
            trial = guide.changed(drop=[term])
            if trial.objective <= guide.objective:
                guide = trial
            elif surplus[term] > 0:
                break
    while len(guide.engineered) > limit:
        appraiser = Appraiser(guide)
        weakest = int((appraiser.worths - appraiser.refunds).argmin())
        guide = guide.changed(drop=[guide.engineered[weakest]])
    return guide


def confirmed(guide: Guide) -> Guide:
    """Leave out the weak members, unless together they are too good for chance."""
    while guide.engineered:
        appraiser = Appraiser(guide)
        surpluses = appraiser.worths - appraiser.refunds - 2 * guide.space.likelihood.freedom
        weak = [
            term
            for term, surplus in zip(guide.engineered, surpluses, strict=True)
            if surplus < 2 * ENTRY + LUCK and term not in guide.prices.given
        ]
        if not weak:
            break
        trial = pruned(guide.changed(drop=weak), len(guide.engineered))
        if trial.objective - guide.objective > _margin_of_chance(guide, trial, len(weak)):
            break
        guide = trial
    return guide


def _margin_of_chance(guide: Guide, without: Guide, n_weak: int) -> float:
    # Chance is likelier where nothing else predicts the target, and it rarely explains much of it.
    empty = Guide(guide.prices, [], dense=False)
    blank = without.objective > empty.objective - ENTRY
    losses = np.array([one.objective - one.price for one in (empty, without, guide)])
    if not guide.space.likelihood.classification:
        losses = np.exp(losses / guide.screen.n_rows)
    explained = np.clip((losses[1] - losses[2]) / max(losses[0], 1e-9), 0, 1)
    return float((ENTRY * (1 + blank) + LUCK * n_weak) * (1 - explained))


def thinned(guide: Guide) -> Guide:
    """Cut down a guide that took in many members at once, at the price that suits it best."""
    prices = _prices(guide)
    options = dict.fromkeys(tuple(unearning(guide, share * prices)) for share in (1, 0.4, 0.1))
    return min((guide.changed(drop=drop) for drop in options), key=lambda one: one.objective)


def unearning(guide: Guide, prices: Array) -> list[Term]:
    """List the members that backward elimination would drop at these prices."""
    fixed = np.full(guide.offset - 1, -np.inf)
    # Wald's test believes a flag that fits one outlier, but no other row can bear it out.
    lone = np.array([guide.space.marks_one_row(term) for term in guide.members], dtype=bool)
    prices = np.where(lone & np.isfinite(prices), np.inf, prices)
    prices += [guide.prices.for_groups(term) for term in guide.members]
    kept = eliminate(guide.fit, np.r_[fixed, prices], guide.space.likelihood.overlap)
    return [
        term for term, stays in zip(guide.members, kept[len(fixed) :], strict=True) if not stays
    ]


def _prices(guide: Guide) -> Array:
    prices = guide.prices.marginal(guide.members, guide.members, joining=False)
    return np.asarray(np.array(prices) + guide.space.likelihood.freedom + 1)
