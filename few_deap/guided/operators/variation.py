"""Run the emitters against the rivals, and keep the candidates that would add most."""

import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from deap.base import Toolbox

from ...gp.expr import Expr
from ...gp.generate import or_global
from ...gp.geometry import geometry_of
from ...gp.parser import parse
from ...gp.printers.text import to_text
from ...gp.trees import from_tree, to_nodes
from ...options import check_count
from ...tools import Ensemble
from ...tools.variation import ALIASES, warn_if_undone
from ..emitters.base import Candidate, Emitter
from ..emitters.blind import MateAndMutate
from ..emitters.compounds import Compounds, wide_operators
from ..emitters.curves import Curves
from ..emitters.directions import Directions
from ..emitters.insertions import Insertions
from ..emitters.interactions import Interactions
from ..emitters.pairs import Pairs
from ..emitters.products import Products
from ..emitters.simplifications import Simplifications
from ..emitters.transforms import Transforms
from ..emitters.waves import Waves
from ..front.rival import Rival
from ..space.limits import depth, is_sound
from ..space.space import Space
from .evaluator import front_of, rivals_of
from .offspring import is_built_in, make_child
from .screening import Proposal, Screening


def default_emitters(
    toolbox: Toolbox,
    *,
    brood: int = 30,
    pair_width: int = 20_000,
    crossover_rate: float | None = None,
    n_jobs: int | None = None,
) -> list[Emitter]:
    """List the emitters that :func:`varGuided` runs unless it is given others.

    Parameters
    ----------
    toolbox, brood, pair_width, crossover_rate, n_jobs
        As for :func:`varGuided`.

    Returns
    -------
    list of Emitter
        A new list, to add to or to leave some out of.
    """
    check_count("brood", brood, 0)
    check_count("pair_width", pair_width, 0)
    rate = getattr(toolbox, "crossover_rate", 0.5) if crossover_rate is None else crossover_rate
    n_jobs = getattr(toolbox, "n_jobs", None) if n_jobs is None else n_jobs
    pairs = [Pairs(pair_width, n_jobs=n_jobs)] if pair_width else []
    pset = getattr(toolbox, "pset", None)
    has_compounds = pset is not None and (geometry_of(pset) or wide_operators(pset))
    return [
        *([Compounds()] if has_compounds else []),
        *(Transforms(), Interactions(), *pairs, Directions(), Products(), Curves(), Waves()),
        *(Insertions(), Simplifications(), MateAndMutate(toolbox, brood, crossover_rate=rate)),
    ]


def varGuided(
    parents: Sequence[Any],
    k: int,
    ensemble: Ensemble,
    toolbox: Toolbox,
    *,
    emitters: Sequence[Emitter] | None = None,
    crossover_rate: float | None = None,
    max_depth: int | None = None,
    brood: int = 30,
    tuned: int = 5,
    pair_width: int = 20_000,
    n_jobs: int | None = None,
    rng: random.Random | None = None,
) -> list[Any]:
    """Screen the emitters' candidates against several rivals. Register it as ``vary``.

    It also works alone in a ``"paper"`` toolbox. What is not given here is taken from the
    toolbox, if :func:`few_deap.make_toolbox` made it.

    Parameters
    ----------
    parents : sequence
        One or more individuals. They stay as they are.
    k : int
        How many offspring to return.
    ensemble : Ensemble
        This generation's ensemble.
    toolbox : deap.base.Toolbox
        The decorators of its ``mate`` and ``mutate`` apply to every child.
    emitters : sequence of Emitter, optional
        The sources of candidates. By default :func:`default_emitters`, which takes ``brood``,
        ``pair_width``, ``crossover_rate`` and ``n_jobs``.
    crossover_rate : float, optional
        The share of crossover among the blind children.
    max_depth : int, optional
        The depth limit. A chain of one operator counts once, and an operator on a constant does
        not count.
    brood : int, default=30
        How many candidates come from the toolbox's ``mate`` and ``mutate``.
    tuned : int, default=5
        How many of the best candidates have their constants fitted before the choice.
    pair_width : int, default=20_000
        The most columns whose pairs are all screened. On a wider table the screen takes a
        sample, and warns. 0 turns the screens of pairs off.
    n_jobs : int, optional
        Workers for the tiles of the pair screen.
    rng : random.Random, optional
        By default the toolbox's, or the ``random`` module.

    Returns
    -------
    list
        Offspring with no fitness. Each has the name of its ``emitter``, and as ``origin`` the
        formulas that it was made from. ``parents`` holds those individuals or, for a child that
        was made from none, the one that is most like it.
    """
    check_count("tuned", tuned, 0)
    check_count("max_depth", max_depth, 1, optional=True)
    if len(parents) == 0:
        raise ValueError("There are no parents to vary: select must keep at least one individual.")
    if emitters is None:
        emitters = default_emitters(
            toolbox,
            brood=brood,
            pair_width=pair_width,
            crossover_rate=crossover_rate,
            n_jobs=n_jobs,
        )
    emitters = _checked(emitters)
    draw = or_global(rng or getattr(toolbox, "rng", None))
    for parent in parents:
        parent.parents = ()  # Or clones would copy a whole family tree.
    with np.errstate(all="ignore"):
        rivals = rivals_of(ensemble)
        space = rivals[0].space
        individuals = {from_tree(parent, space.task.pset): parent for parent in parents}
        limit = max_depth or getattr(toolbox, "max_depth", None) or space.settings.max_depth
        screening = Screening(rivals, individuals, limit)
        formulas = [one for one in individuals if one.columns and is_sound(one, space)]
        for emitter in _told(emitters, individuals, front_of(ensemble).elites):
            proposals = list(_proposals(emitter, rivals, formulas, draw))
            space.task.work.proposed[_name(emitter)] += len(proposals)
            space.task.work.screened += len(proposals)
            if isinstance(emitter, MateAndMutate):
                _report_limits(proposals, emitter.toolbox, space, limit)
            screening.add(proposals)
        screening.tune(tuned, draw)
        offspring = _offspring(screening, individuals, k, toolbox)
    while len(offspring) < k:  # So few formulas exist that copies fill the places.
        source = parents[len(offspring) % len(parents)]
        offspring.append(_labelled(toolbox.clone(source), "copy", [source]))
    return offspring


def _checked(emitters: Any) -> list[Any]:
    listed = list(emitters) if isinstance(emitters, Iterable) else None
    if listed is None or not all(callable(one) and not isinstance(one, type) for one in listed):
        raise TypeError(f"emitters must hold instances of guided.Emitter; got {emitters!r:.200}.")
    for emitter in listed:
        if not (kinds := _kinds(emitter)) or not set(kinds) <= set(Emitter.rivals):
            raise ValueError(
                f"The rivals of the emitter {_name(emitter)} must be some of {Emitter.rivals}; "
                f"got {kinds!r}."
            )
    return listed


def _kinds(emitter: Any) -> tuple[str, ...]:
    kinds = getattr(emitter, "rivals", Emitter.rivals)
    return (kinds,) if isinstance(kinds, str) else tuple(kinds)


def _report_limits(proposals: list[Proposal], toolbox: Toolbox, space: Space, limit: int) -> None:
    """Warn if the limits leave nothing of a user's ``mate`` or ``mutate``."""
    most = space.settings.most_nodes
    verdicts = [
        (alias, depth(one.formula) > limit or one.formula.size > most)
        for one in proposals
        if (alias := ALIASES.get(len(one.parents))) and not is_built_in(getattr(toolbox, alias))
    ]
    limits = f"the depth limit of {limit} or the limit of {most} nodes"
    warn_if_undone(verdicts, limits, "max_depth, or most_nodes in the Settings")


def _told(emitters: Sequence[Any], individuals: dict[Expr, Any], elites: list[Expr]) -> list[Any]:
    """Tell each emitter which of the front's terms it made. The population holds the tally."""
    makers = {one: getattr(individuals.get(one), "emitter", None) for one in elites}
    made = [[one for one in elites if makers[one] == _name(emitter)] for emitter in emitters]
    average = sum(map(len, made)) / max(len(made), 1)
    return [
        emitter.tell(own, average) if isinstance(emitter, Emitter) else emitter
        for emitter, own in zip(emitters, made, strict=True)
    ]


def _name(emitter: Any) -> str:
    return getattr(emitter, "name", None) or getattr(emitter, "__name__", type(emitter).__name__)


def _proposals(
    emitter: Any, rivals: list[Rival], parents: list[Expr], rng: random.Random
) -> Iterator[Proposal]:
    pset = rivals[0].space.task.pset
    name, kinds = _name(emitter), _kinds(emitter)
    for rival in rivals:
        if rival.kind in kinds:
            for item in emitter(rival, parents, rng):
                formula, sources = item if isinstance(item, Candidate) else (item, ())
                formula = parse(formula, pset) if isinstance(formula, str) else formula
                formula = formula if isinstance(formula, Expr) else from_tree(formula, pset)
                yield Proposal(formula, name, tuple(sources), getattr(emitter, "tunes", False))


def _offspring(
    screening: Screening, individuals: dict[Expr, Any], k: int, toolbox: Toolbox
) -> list[Any]:
    pset, model = screening.space.task.pset, next(iter(individuals.values()))
    children: dict[Expr, Any] = {}
    for proposal, _, _ in screening.ranked():
        if len(children) >= k:
            break
        sources = [individuals[one] for one in proposal.parents if one in individuals][:2]
        for term in screening.terms(proposal.formula):
            if term.args and term not in individuals and term not in children:
                child = make_child(to_nodes(term, pset, pset.ret), sources, model, toolbox)
                if child is not None:
                    children[term] = _labelled(child, proposal.emitter, sources)
                    if term is not proposal.formula:
                        child.summand_of = proposal.formula
    orphans = {term: child for term, child in children.items() if not child.parents}
    if orphans:
        own, others = (screening.space.outputs(list(one)) for one in (orphans, individuals))
        pool = list(individuals.values())
        for child, nearest in zip(
            orphans.values(), np.abs(own @ others.T).argmax(axis=1), strict=True
        ):
            child.parents = (pool[nearest],)
    return list(children.values())[:k]


def _labelled(child: Any, emitter: str, parents: Sequence[Any]) -> Any:
    del child.fitness.values
    child.importance, child.emitter, child.parents = 0.0, emitter, tuple(parents)
    child.origin = tuple(map(to_text, parents))
    return child
