"""Breed a large brood, and keep the few candidates that would add to the ensemble."""

import random
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from deap.base import Toolbox

from ..gp.generate import or_global
from ..options import check_count
from ..tools import Ensemble
from ..tools.variation import breed
from .appraisal import Appraisal, Appraiser
from .brood import Breeder
from .constants import Tuner
from .evaluator import guide_of
from .guide import Guide
from .pairs import column_pairs, ratios, unit_pairs
from .simplify import as_feature
from .templates import templates
from .terms import Term, columns_of, depth, from_tree, to_nodes

_BLIND_SHARE = 0.04
_SHORTLIST = 80
_RESTARTS = 3
_MOST_LEAVES = 12
#: Candidates that correlate more than this count as one.
_ALIKE = 0.97


def varGuided(
    parents: Sequence[Any],
    k: int,
    ensemble: Ensemble,
    toolbox: Toolbox,
    *,
    crossover_rate: float = 0.5,
    max_depth: int = 3,
    brood: int = 800,
    tuned: int = 6,
    pair_width: int = 20_000,
    n_jobs: int | None = None,
    rng: random.Random | None = None,
) -> list[Any]:
    """Screen many candidates against the ensemble's residual. Register it as ``vary``.

    It also works alone in a ``"paper"`` toolbox.

    Parameters
    ----------
    parents : sequence
        One or more individuals. They stay as they are.
    k : int
        How many offspring to return.
    ensemble : Ensemble
        This generation's ensemble.
    toolbox : deap.base.Toolbox
        Its current ``mate``, ``mutate`` and ``clone`` make a part of the brood.
    crossover_rate : float, default=0.5
        The share of crossover in that part.
    max_depth : int, default=3
        The depth limit. A chain of one operator counts once, and an operator on a constant does
        not count.
    brood : int, default=800
        How many candidates come from small moves on the parents.
    tuned : int, default=6
        How many of the best candidates have their constants tuned.
    pair_width : int, default=20_000
        The most columns whose pairs are all screened. On a wider table the screen takes a
        sample, and warns. 0 turns the pair screen off.
    n_jobs : int, optional
        Workers for the tiles of the pair screen.
    rng : random.Random, optional
        By default the ``random`` module.

    Returns
    -------
    list
        Offspring with no fitness. Each has ``parents``: the parent that is most like it.
    """
    for name, value in {"brood": brood, "tuned": tuned, "pair_width": pair_width}.items():
        check_count(name, value, 0)
    draw, guide = or_global(rng), guide_of(ensemble)
    pset, judge = guide.space.pset, _Judge(guide, max_depth)
    for parent in parents:
        parent.parents = ()
    known = [from_tree(parent, pset) for parent in parents]
    blind = [
        breed(parents, toolbox, crossover_rate, draw)[0]
        for _ in range(int(_BLIND_SHARE * brood) + 1)
    ]
    candidates = [from_tree(child, pset) for child in blind] + Breeder(guide, known, draw).brood(
        brood
    )
    if pair_width:
        candidates += _from_pairs(guide, known, pair_width, n_jobs, draw)
    appraisals = judge.shortlist(candidates)
    if tuned:
        appraisals += judge.appraised(_tuned(judge.appraiser, appraisals, tuned, draw))
    fresh = [one for one in appraisals if one.term not in known and one.term not in guide.members]

    offspring = []
    chosen = _chosen(fresh, k, restarts=bool(guide.engineered))
    for index in range(k):
        child = toolbox.clone(parents[index % len(parents)])
        if index < len(chosen):  # Otherwise so few formulas exist that a copy fills the place.
            child.clear()
            child.extend(to_nodes(chosen[index].term, pset, pset.ret))
        del child.fitness.values
        child.importance = 0.0
        offspring.append(child)
    _link(offspring, parents, chosen, guide.space.outputs(known))
    return offspring


class _Judge:
    """Applies the limits, and appraises what passes them."""

    def __init__(self, guide: Guide, max_depth: int) -> None:
        self.space, self.max_depth, self.appraiser = guide.space, max_depth, Appraiser(guide)

    def shortlist(self, candidates: Iterable[Term]) -> list[Appraisal]:
        terms = [term for term in dict.fromkeys(candidates) if self._allowed(term)]
        joining, swapping, alone = self.appraiser.glance(terms)
        shares = ((joining, 0.6), (swapping, 0.3), (alone, 0.1))
        best = [
            np.argsort(-gain, kind="stable")[: int(share * _SHORTLIST)] for gain, share in shares
        ]
        return self.appraised(terms[index] for index in np.unique(np.concatenate(best)))

    def appraised(self, candidates: Iterable[Term]) -> list[Appraisal]:
        terms = dict.fromkeys(as_feature(term, self.space) for term in candidates)
        return self.appraiser(
            [
                term
                for term in terms
                if self._allowed(term) and len(columns_of(term)) <= _MOST_LEAVES
            ]
        )

    def _allowed(self, term: Term) -> bool:
        return self.space.is_feature(term) and depth(term) <= self.max_depth


def _from_pairs(
    guide: Guide, parents: Sequence[Term], width: int, n_jobs: int | None, rng: random.Random
) -> list[Term]:
    candidates = ratios(guide)
    for pairs, n_rich in (
        (column_pairs(guide, width, n_jobs), 3),
        (unit_pairs(guide, parents, rng, n_jobs), 1),
    ):
        # Some lower ranks too, or a stalled search would try the same pairs again.
        tried = (
            pairs[:2]
            + rng.sample(pairs[2:8], min(2, len(pairs[2:8])))
            + rng.sample(pairs[8:], min(2, len(pairs[8:])))
        )
        for rank, (left, right) in enumerate(tried):
            candidates += templates(left, right, guide.space, rng, rich=rank < n_rich)
    return candidates


def _tuned(
    appraiser: Appraiser, appraisals: Sequence[Appraisal], count: int, rng: random.Random
) -> list[Term]:
    guide = appraiser.guide
    smooth = [one for one in appraisals if one.term not in guide.members]
    ranked = _dissimilar(sorted(smooth, key=lambda one: -one.merit), count, 0.8)
    jobs = [
        (one.term, appraiser.removal_of(one.replaces if one.profit > 0 else None)) for one in ranked
    ]
    if guide.engineered:
        swaps = sorted(
            (one for one in smooth if one.replaces and one.profit <= 0), key=lambda one: -one.profit
        )
        jobs += [
            (one.term, appraiser.removal_of(one.replaces))
            for one in rng.sample(swaps[:20], min(len(swaps), count // 3))
        ]
        members = rng.sample(guide.engineered, min(len(guide.engineered), count // 3))
        jobs += [(term, appraiser.removal_of(term)) for term in members]
        jobs += [
            (one.term, appraiser.restart) for one in sorted(smooth, key=lambda one: -one.alone)[:1]
        ]
    return [Tuner(guide.space, guide.screen, removal).tuned(term) for term, removal in jobs]


def _chosen(appraisals: Sequence[Appraisal], k: int, *, restarts: bool) -> list[Appraisal]:
    ranked = sorted(appraisals, key=lambda one: -one.merit)
    gainful = sorted((one for one in appraisals if one.profit > 0), key=lambda one: -one.profit)
    alone = sorted(appraisals, key=lambda one: -one.alone) if restarts else []
    order = [
        *_dissimilar(gainful, k // 2 + 1, 0.999),
        *_dissimilar(alone, min(_RESTARTS, k // 4), 0.999),
        *_dissimilar(ranked, k, _ALIKE),
        *ranked,
    ]
    return list({one.term: one for one in order}.values())[:k]


def _dissimilar(ranked: Sequence[Appraisal], count: int, limit: float) -> list[Appraisal]:
    if not ranked:
        return []
    outputs = np.array([one.output for one in ranked], dtype=np.float32)
    alike = np.abs(outputs @ outputs.T) > limit * outputs.shape[1]
    kept: list[int] = []
    for index in range(len(ranked)):
        if len(kept) < count and not alike[index, kept].any():
            kept.append(index)
    return [ranked[index] for index in kept]


def _link(
    offspring: Sequence[Any], parents: Sequence[Any], chosen: Sequence[Appraisal], outputs: Any
) -> None:
    for index, child in enumerate(offspring):
        nearest = np.abs(outputs @ chosen[index].output).argmax() if index < len(chosen) else index
        child.parents = (parents[nearest % len(parents)],)
