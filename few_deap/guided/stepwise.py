"""Improve a guide by adding and swapping members. A refit confirms every step."""

from collections.abc import Sequence

import numpy as np

from .appraisal import Appraisal, Appraiser
from .guide import Guide
from .leaves import leaf_families
from .polishing import made_plain, merged
from .prices import price
from .pruning import pruned, thinned
from .raw_columns import likely_columns, with_better_raw_columns
from .terms import Term, is_operator

_MAX_STEPS = 10
_MAX_FAILURES = 3
_RAW_CANDIDATES = 20
_FAMILY_SIZE = 40
#: The score test understates a gain where classes are nearly separated, so near misses get a refit.
_BENEFIT_OF_DOUBT = 0.4


def with_leaves(guide: Guide, limit: int) -> Guide:
    """Offer one kind of leaf for all columns at once: some pay only together."""
    for family in leaf_families(guide.space, likely_columns(guide, 2 * _FAMILY_SIZE)):
        gains = Appraiser(guide).glance(family)[0] - (guide.space.likelihood.freedom - 1)
        best = np.argsort(-gains, kind="stable")[: min(_FAMILY_SIZE, guide.space.n_rows // 8)]
        if len(best) < 2 or gains[best[0]] < price(family[best[0]], guide.space) / 2:
            continue
        trial = pruned(thinned(guide.changed([family[index] for index in best])), limit)
        if trial.objective < guide.objective:
            guide = trial
    return guide


def improved(guide: Guide, candidates: Sequence[Term], limit: int) -> Guide:
    """Admit the candidates that earn their place, up to ``limit`` engineered members."""
    start, failures = guide, 0
    pending = list(dict.fromkeys(candidates))
    appraisals: list[Appraisal] | None = None
    for _ in range(_MAX_STEPS):
        if appraisals is None:
            raw = [] if guide.dense else likely_columns(guide, _RAW_CANDIDATES)
            terms = [t for t in dict.fromkeys([*pending, *raw]) if t not in guide.members]
            appraisals = sorted(Appraiser(guide)(terms), key=lambda one: one.profit)
        best = next((one for one in reversed(appraisals) if _worth_a_refit(one, guide)), None)
        if best is None or failures == _MAX_FAILURES:
            break
        replaces = best.replaces if best.profit > 0 else None
        trial = pruned(guide.changed([best.term], [replaces]), limit)
        if trial.objective < guide.objective - 0.5:
            guide, appraisals = trial, None
        else:
            guide.refused.add(best.term)
            failures += 1
    guide = _restarted(guide, appraisals or [], limit)
    for term in [term for term in guide.engineered if term not in start.members]:
        guide = merged(guide, term)
        guide = made_plain(guide, term) if term in guide.members else guide
    if guide.engineered and guide.objective < guide.safe_above:
        guide = pruned(with_better_raw_columns(guide), limit)
    return guide


def _worth_a_refit(appraisal: Appraisal, guide: Guide) -> bool:
    term, space = appraisal.term, guide.space
    promising = appraisal.profit > 0 or (
        space.likelihood.classification
        and appraisal.joining > -_BENEFIT_OF_DOUBT * price(term, space)
    )
    return promising and term not in guide.refused and not space.marks_one_row(term)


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
