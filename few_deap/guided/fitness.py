"""A feature's fitness is what it adds to the ensemble."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..tools import Ensemble, Score
from .appraisal import Appraiser
from .evaluator import guide_of
from .screen import N_BLOCKS
from .terms import from_tree, is_operator

_RESTARTS = 2


def rescoreGain(pool: Sequence[Any], ensemble: Ensemble) -> None:
    """Set each fitness to what the feature adds to the ensemble. Register it as ``rescore``.

    The value is the fall in deviance, less a price that grows with the formula. The per-case
    errors are the changes in the loss of 16 blocks of rows, so lexicase keeps features that repair
    different rows. A member of the ensemble is scored by what its removal would lose.

    Parameters
    ----------
    pool : sequence
        Parents and offspring. Their fitness is set in place.
    ensemble : Ensemble
        The ensemble that the offspring were made for.
    """
    guide = guide_of(ensemble)
    appraiser = Appraiser(guide)
    terms = [from_tree(individual, guide.space.pset) for individual in pool]
    distinct = [term for term in dict.fromkeys(terms) if type(term) is tuple]
    appraisals = {one.term: one for one in appraiser(distinct)}
    values = {term: one.merit for term, one in appraisals.items()}
    if guide.engineered:
        # The best single formulas live on, to restart from if the members turn out to be patches.
        rivals = [term for term in distinct if is_operator(term) and term not in guide.members]
        for term in sorted(rivals, key=lambda term: -appraisals[term].alone)[:_RESTARTS]:
            values[term] = max(values[term], 1.0)
    values |= zip(guide.engineered, appraiser.worths.tolist(), strict=True)

    for individual, term in zip(pool, terms, strict=True):
        if term in appraisals and (is_operator(term) or not guide.dense):
            value, blocks = values[term], appraisals.pop(term).blocks
            score = Score(value, blocks.mean() - blocks - value / N_BLOCKS)
        else:  # A constant, a repeat, or a column that the model has anyway.
            score = Score(-1e3, np.full(N_BLOCKS, 1e3 / N_BLOCKS))
        individual.fitness.values = score
        individual.fitness.errors = score.errors
