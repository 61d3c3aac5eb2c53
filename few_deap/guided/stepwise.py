"""Improve a guide by adding, swapping and pruning members. A refit confirms every step."""

from collections.abc import Sequence

import numpy as np

from ..tools.linear.ridge import eliminate
from .appraisal import Appraisal, Appraiser
from .guide import Guide
from .prices import Prices, raw_price
from .terms import Term, is_column, is_operator

_MAX_STEPS = 8
_MAX_FAILURES = 3
_RAW_CANDIDATES = 20


def first_guide(prices: Prices) -> Guide:
    """Fit the raw columns: all of them, or the few that matter."""
    return _better_raw_columns(Guide(prices, [], dense=True))


def improved(guide: Guide, candidates: Sequence[Term], limit: int) -> Guide:
    """Admit the candidates that earn their place, up to ``limit`` engineered members."""
    start, failures = guide, 0
    pending = list(dict.fromkeys(candidates))
    appraisals: list[Appraisal] | None = None
    for _ in range(_MAX_STEPS):
        if appraisals is None:
            raw = [] if guide.dense else _likely_columns(guide, _RAW_CANDIDATES)
            terms = [t for t in dict.fromkeys([*pending, *raw]) if t not in guide.members]
            appraisals = sorted(Appraiser(guide)(terms), key=lambda one: one.profit)
        if not appraisals or appraisals[-1].profit <= 0 or failures == _MAX_FAILURES:
            break
        best = appraisals.pop()
        pending = [term for term in pending if term != best.term]
        trial = pruned(guide.changed([best.term], [best.replaces]), limit)
        if trial.objective < guide.objective - 0.5:
            guide, appraisals = trial, None
        else:
            failures += 1
    guide = _restarted(guide, appraisals or [], limit)
    if guide is not start and guide.objective < guide.safe_above:
        guide = pruned(_better_raw_columns(guide), limit)
    return guide


def _restarted(guide: Guide, appraisals: Sequence[Appraisal], limit: int) -> Guide:
    """Try the best single formula: patches may have taken the gain that it would bring."""
    engineered = [one for one in appraisals if is_operator(one.term)]
    if len(guide.engineered) < 2 or not engineered:
        return guide
    best = max(engineered, key=lambda one: one.alone)
    if best.alone <= max(one.alone for one in Appraiser(guide)(guide.engineered)):
        return guide
    trial = pruned(guide.changed([best.term]), limit, protected=best.term)
    return trial if trial.price < guide.price and trial.objective < guide.objective else guide


def pruned(guide: Guide, limit: int, protected: Term | None = None) -> Guide:
    """Drop the members that no longer earn their place, and the weakest beyond the limit."""
    likelihood = guide.space.likelihood
    freedom = len(likelihood.target) * likelihood.overlap
    prices = (
        np.array(guide.prices.marginal(guide.members, guide.members, joining=False)) + freedom + 1
    )
    prices[[term == protected for term in guide.members]] = -np.inf
    fixed = np.full(guide.offset - 1, -np.inf)
    kept = eliminate(guide.fit, np.r_[fixed, prices], likelihood.overlap)[len(fixed) :]
    doubtful = [term for term, stays in zip(guide.members, kept, strict=True) if not stays]
    if doubtful and (trial := guide.changed(drop=doubtful)).objective <= guide.objective:
        guide = trial
    elif len(doubtful) > 1:
        for term in doubtful[:_MAX_FAILURES]:
            if (trial := guide.changed(drop=[term])).objective <= guide.objective:
                guide = trial
    while len(guide.engineered) > limit:
        appraiser = Appraiser(guide)
        weakest = int((appraiser.worths - appraiser.refunds).argmin())
        guide = guide.changed(drop=[guide.engineered[weakest]])
    return guide


def _likely_columns(guide: Guide, count: int) -> list[Term]:
    scores = np.square(guide.space.columns @ guide.screen.residual.T).sum(axis=1)
    return [(column,) for column in np.argsort(-scores, kind="stable")[:count].tolist()]


def _better_raw_columns(guide: Guide) -> Guide:
    other = (
        _with_few_columns(guide)
        if guide.dense
        else Guide(guide.prices, guide.engineered, True, guide)
    )
    winner, loser = sorted((guide, other), key=lambda one: one.objective)
    winner.safe_above = winner.objective - (loser.objective - winner.objective) / 4
    return winner


def _with_few_columns(dense: Guide) -> Guide:
    space = dense.space
    bare = Guide(dense.prices, dense.engineered, False, dense)
    count = min(256, max(space.n_rows // 4, 20))
    columns = _likely_columns(bare, count if space.n_columns <= 256 else count // 4)
    full = bare.changed(columns)
    freedom = len(space.likelihood.target) * space.likelihood.overlap
    raw = np.array([is_column(term) for term in full.members])
    kept = raw
    for _ in range(4):  # The price of a column depends on how many stay.
        price = raw_price(int(kept[raw].sum()), space) + freedom + 1
        kept = eliminate(full.fit, np.where(raw, price, -np.inf), space.likelihood.overlap)
    few = full.changed(
        drop=[term for term, stays in zip(full.members, kept, strict=True) if not stays]
    )
    return min(bare, few, key=lambda one: one.objective)
