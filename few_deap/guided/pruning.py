"""Take out of a guide what does not earn its place, and make plain what stays."""

import random

import numpy as np

from ..gp.operators import Array
from ..tools.linear.ridge import eliminate
from .appraisal import Appraiser
from .guide import Guide
from .plainer import plainer
from .prices import ENTRY
from .simplify import as_feature
from .templates import templates
from .terms import Term, columns_of, depth

_SINGLE_TRIALS = 4
_PLAINER_TRIALS = 2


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
    if not guide.engineered:
        return guide
    appraiser = Appraiser(guide)
    surpluses = appraiser.worths - appraiser.refunds - 2 * guide.space.likelihood.freedom
    weak = [
        term
        for term, surplus in zip(guide.engineered, surpluses, strict=True)
        if surplus < ENTRY and term not in guide.prices.given
    ]
    trial = guide.changed(drop=weak) if weak else guide
    return guide if guide.objective < trial.objective - ENTRY else trial


def thinned(guide: Guide) -> Guide:
    """Cut down a guide that took in many members at once, at the price that suits it best."""
    options = dict.fromkeys(tuple(unearning(guide, s * _prices(guide))) for s in (1, 0.4, 0.1))
    return min((guide.changed(drop=drop) for drop in options), key=lambda one: one.objective)


def unearning(guide: Guide, prices: Array) -> list[Term]:
    """List the members that backward elimination would drop at these prices."""
    fixed = np.full(guide.offset - 1, -np.inf)
    kept = eliminate(guide.fit, np.r_[fixed, prices], guide.space.likelihood.overlap)
    return [
        term for term, stays in zip(guide.members, kept[len(fixed) :], strict=True) if not stays
    ]


def made_plain(guide: Guide, term: Term) -> Guide:
    """Put a plainer formula in a member's place, for as long as one does as well."""
    without = None
    while term not in guide.prices.given and (forms := plainer(term, guide.space)):
        without = without or guide.changed(drop=[term])
        own, *rivals = Appraiser(without)([term, *forms])
        # Estimates for a large gain are rough, so a refit decides among those that come close.
        close = [one for one in rivals if one.joining > own.joining - 0.2 * abs(own.joining) - 1]
        close.sort(key=lambda one: -one.joining)
        trials = {one.term: guide.changed([one.term], [term]) for one in close[:_PLAINER_TRIALS]}
        best = min(trials, key=lambda form: trials[form].objective, default=None)
        if best is None or trials[best].objective > guide.objective:
            break
        guide, term = trials[best], best
    return guide


def merged(guide: Guide, term: Term) -> Guide:
    """Try one formula in the place of all members that read the same two columns as a member."""
    space, columns = guide.space, set(columns_of(term))
    siblings = [one for one in guide.engineered if set(columns_of(one)) == columns]
    if len(columns) != 2 or len(siblings) < 2 or set(siblings) & set(guide.prices.given):
        return guide
    left, right = ((column,) for column in sorted(columns))
    forms = templates(left, right, space, random.Random(0), rich=False)
    forms = [as_feature(form, space) for form in forms if space.allows(form)]
    deepest = max(map(depth, siblings))
    forms = [form for form in forms if space.is_feature(form) and depth(form) <= deepest]
    if not forms:
        return guide
    best = max(Appraiser(guide.changed(drop=siblings))(forms), key=lambda one: one.joining)
    return min(guide, guide.changed([best.term], siblings), key=lambda one: one.objective)


def _prices(guide: Guide) -> Array:
    prices = guide.prices.marginal(guide.members, guide.members, joining=False)
    return np.array(prices) + guide.space.likelihood.freedom + 1
