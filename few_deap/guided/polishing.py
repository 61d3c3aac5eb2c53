"""Put plainer formulas in the place of a guide's members."""

import random
from collections.abc import Sequence

from .appraisal import Appraisal, Appraiser
from .constants import Tuner
from .guide import Guide
from .plainer import plainer
from .prices import price
from .simplify import as_feature
from .templates import templates
from .terms import Term, columns_of, depth, subterms

_PLAINER_TRIALS = 2


def made_plain(guide: Guide, term: Term) -> Guide:
    """Put a plainer formula in a member's place, for as long as one does as well."""
    appraiser = None
    while term not in guide.prices.given and (forms := plainer(term, guide.space)):
        appraiser = appraiser or Appraiser(guide.changed(drop=[term]))
        own, *rivals = appraiser([term, *forms])
        rivals += appraiser(_retuned(rivals, term, appraiser.guide))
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
    plain = len(siblings) < 2 and depth(term) < 2
    if len(columns) != 2 or not siblings or plain or set(siblings) & set(guide.prices.given):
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


def _retuned(rivals: Sequence[Appraisal], term: Term, without: Guide) -> list[Term]:
    """Let the constants of the best shortened forms make up for what was cut."""
    space = without.space
    ranked = [one.term for one in sorted(rivals, key=lambda one: -one.joining)]
    tunable = [form for form in ranked if any(type(part) is float for _, part in subterms(form))]
    tuner = Tuner(space, without.screen, None)
    forms = [as_feature(tuner.tuned(form), space) for form in tunable[:1]]
    return [f for f in forms if space.is_feature(f) and price(f, space) < price(term, space)]
