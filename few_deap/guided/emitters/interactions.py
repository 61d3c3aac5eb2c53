"""Products and rules: a term of the model, or a factor of one, times an atom."""

import random
from collections.abc import Iterator, Sequence

import numpy as np

from ...data.scaling import standard_rows
from ...gp.expr import Expr, call
from ...gp.operators import Array
from ...gp.simplify import chain, links
from ..constants.tuning import tuned
from ..cost.cost import Cost
from ..front.rival import Rival
from ..space.limits import may_be_term
from ..space.space import Space
from .atoms import centred, dictionary, level_tests
from .base import Candidate, Emitter
from .level_sets import level_sets

_ROWS = 4000
#: The rough screen passes this many functions, and tests, for each multiplier to the score test.
_SHORTLIST = 3
#: So many products with a cut or a hinge have their knots fitted.
_TUNED = 3


class Interactions(Emitter):
    """Multiply the model's terms, their factors and some parents by every atom of a column.

    This is the forward step of MARS (Friedman, 1991). Products of tests are rules.

    Parameters
    ----------
    count : int, default=14
        How many pairs to propose, each in the few forms that suit it.
    """

    rivals = ("best", "learner")

    def __init__(self, count: int = 14) -> None:
        self.count = count

    def __call__(  # noqa: D102
        self, rival: Rival, parents: Sequence[Expr], rng: random.Random
    ) -> Iterator[Candidate]:
        space, known = rival.space, dictionary(rival.space)
        sources = multipliers(rival, parents, rng)
        if not sources or not known.atoms:
            return
        factors = list(sources)
        numeric = [one for one in factors[:8] if not space.is_flag(one) and one.size < 6]
        for term in rng.sample(numeric, min(len(numeric), 2)):
            for levels in level_sets(rival, term, rng):
                yield Candidate(term * levels, sources[term])
        for _ in range(min(len(rival.tests), 2)):
            narrow = rival.narrowed(_ROWS, rng)
            scores = _scores(narrow, factors)
            scores -= Cost(space).terms(factors)[:, None] + known.costs
            best = np.argsort(-scores.ravel(), kind="stable")[: 4 * self.count]
            # One atom for each multiplier and column, or a single hinge's neighbours fill the list.
            pairs: dict[tuple[int, int], int] = {}
            for factor, atom in zip(*np.divmod(best, len(known.atoms)), strict=True):
                pairs.setdefault((factor, known.columns[atom]), atom)
            leading = list(pairs.items())[: self.budget(self.count, rng)]
            bent = [(factors[at], known.atoms[atom]) for (at, _), atom in leading]
            for term, cut in [pair for pair in bent if pair[1].name in ("gt", "max")][:_TUNED]:
                # Knots are coarse, and the model's terms in these columns may be patches for that.
                read = {*term.columns, *cut.columns}
                patches = [one for one in rival.members if one.args and set(one.columns) <= read]
                yield Candidate(tuned(term * cut, narrow.without(patches)), sources[term])
            for (factor, _), atom in leading:
                for form in product_forms(factors[factor], known.atoms[atom], space):
                    yield Candidate(form, sources[factors[factor]])


def multipliers(
    rival: Rival, parents: Sequence[Expr], rng: random.Random
) -> dict[Expr, tuple[Expr, ...]]:
    """List short formulas to build products on, each with the formula that it comes from."""
    space, found = rival.space, dict[Expr, tuple[Expr, ...]]()
    for source in [*rival.leader.by_importance[:16], *rng.sample(parents, min(len(parents), 6))]:
        name = source.name if source.name in ("mul", "and_") else "mul"
        parts = [one for one in links(source, name) if one.columns]
        rests = [
            chain(name, parts[:at] + parts[at + 1 :]) for at in range(len(parts)) if len(parts) > 2
        ]
        plain = [space.columns[source.columns[0]]] if len(set(source.columns)) == 1 else []
        for one in (source, *parts, *rests, *plain):
            if one.size <= 11 and may_be_term(one, space):
                found.setdefault(one, (source,))
    first = list(found)[:12]
    others = rng.sample(list(found)[12:], min(max(len(found) - 12, 0), 16))
    return {one: found[one] for one in first + others}


def _scores(rival: Rival, factors: list[Expr]) -> Array:
    """Give each product's best gain. Those that a rough screen leaves out get minus infinity."""
    space, (test,), known = rival.space, rival.tests, dictionary(rival.space)
    atoms = test.take(known.outputs)
    values = np.array([test.take(space.values(one)) for one in factors])
    plain = (values / (np.abs(values).mean(axis=1, keepdims=True) + 1e-200)).clip(-1e6, 1e6)
    plain, middle = plain.astype(np.float32), standard_rows(values).astype(np.float32)
    # Centring stands in for projecting out the main effects, so that two products screen all.
    weights = test.weights.astype(np.float32)
    slopes = (middle * test.probes[-1].astype(np.float32)) @ atoms.T
    norms = (np.square(middle) * weights) @ np.square(atoms).T
    rough = rival.gain(np.square(slopes) / (norms + 1e-3 * weights.sum() + 1e-9)) - known.costs
    # A test also brings a step of its own, which the rough screen does not see.
    is_test = np.array([atom.type is bool for atom in known.atoms])
    kinds = [np.flatnonzero(is_test == wanted) for wanted in (False, True)]
    shortlist = np.hstack(
        [own[np.argsort(-rough[:, own], kind="stable")[:, :_SHORTLIST]] for own in kinds]
    )
    count = shortlist.shape[1]
    scores = np.full(rough.shape, -np.inf)
    rows, columns = np.repeat(np.arange(len(factors)), count), shortlist.ravel()
    chosen = atoms[columns]
    whole = chosen + known.offsets[columns, None].astype(np.float32)
    for products in (plain[rows] * whole, plain[rows] * chosen, middle[rows] * whole):
        gains = rival.screen_rows(standard_rows(products)).max(axis=1)
        scores[rows, columns] = np.maximum(scores[rows, columns], gains)
    return scores


def product_forms(first: Expr, second: Expr, space: Space) -> list[Expr]:
    """List the ways to write an interaction: they differ by main effects."""
    flags = [space.is_flag(one) for one in (first, second)]
    if all(flags) and any(map(space.is_contrast, (first, second))):
        return [first * second]
    if all(flags):
        left, right = (level_tests(one, space) for one in (first, second))
        forms = [call("and_", a, b) for a in left for b in right]
        return [
            *forms,
            call("or_", left[0], right[0]),
            call("xor", left[0], right[0]),
            *[first * second] * ("and_" not in space.names),
        ]
    sides = []
    for one, flag in zip((first, second), flags, strict=True):
        if flag:
            sides.append([one, level_tests(one, space)[1]])
        else:
            sides.append(
                [one] if one.name == "max" else list(dict.fromkeys([one, centred(one, space)]))
            )
    return [a * b for a in sides[0] for b in sides[1]]
