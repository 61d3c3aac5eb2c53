"""The best terms to add to a rival, for each number of them."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from ...gp.expr import Expr
from ...linear.subsets import Selection, best_subsets, normal_equations
from ..space.constraints import required_terms, signs_of
from ..space.forms import conflicts
from ..space.levels import reference_levels
from ..space.limits import may_be_term
from .rival import Rival

Model = TypeVar("Model")
Terms = tuple[Expr, ...]

#: So many raw columns go into a Gram matrix at once.
_SCREENED_COLUMNS = 100
#: Backward elimination starts from at most so many of the cheapest candidates. Until the table has
#: shown some structure, only so many of those are formulas.
_MOST_AT_ONCE, _FORMULAS_AT_ONCE = 90, 10
#: With less than this share of the loss left, even a slight ridge would hide an exact law.
_NO_RIDGE = 1e-3
#: Beside a model that explains nothing, that ridge would hide even a perfect term.
_LEAST_VARIANCE = 0.1
#: A walk along the sizes stops at a model that is this much worse, whose weight is under 1%.
_HOPELESS = 10.0


def subsets(
    base: Rival,
    candidates: Sequence[Expr],
    most: int | None = None,
    most_engineered: int | None = None,
) -> dict[Terms, float]:
    """Give the best subset of each size with its estimated cost, the smallest first."""
    space, required = base.space, required_terms(base.space)
    if not (candidates := [one for one in dict.fromkeys(candidates) if one not in required]):
        return {(): 0.0}
    outputs = space.outputs(candidates)
    costs = base.costs(candidates, outputs)

    def deviance(explained: Any) -> Any:
        return base.deviance(base.squares - explained)

    marks = conflicts(candidates, base.leader.members, space) if base.cost.projected else None
    gram, moments = normal_equations(base.tests, outputs)
    problem = Selection(
        gram + np.diag(_ridge(base) * np.array([one not in space.given for one in candidates])),
        moments,
        deviance,
        costs,
        np.array([bool(one.args) for one in candidates]),
        len(candidates) if most_engineered is None else most_engineered,
        base.cost.size,
        signs_of(candidates, space),
        marks if marks is not None and marks.any() else None,
    )
    n_columns = sum(not one.args for one in candidates)
    count = _MOST_AT_ONCE if base.is_rich else min(n_columns + _FORMULAS_AT_ONCE, _MOST_AT_ONCE)
    start = np.argsort(costs, kind="stable")[: min(space.n_rows // 3, count)]
    largest = max(min(space.settings.most_terms, space.n_rows // 3), 1)
    found = best_subsets(problem, largest if most is None else min(most, largest), start.tolist())
    return {tuple(candidates[at] for at in subset): cost for subset, cost in found.items()}


def _ridge(base: Rival) -> float:
    """Give the ridge that stands in for the price of terms which cancel."""
    leader, likelihood = base.leader, base.space.likelihood
    if not leader.engineered or base.unexplained < _NO_RIDGE:
        return 0.0
    unit = leader.held_out_loss if likelihood.loss.has_dispersion else likelihood.unit
    variance = max(float(leader.scores.var(axis=1).sum()), _LEAST_VARIANCE)
    settings = base.space.settings
    return settings.cancelling_share / settings.free_cancelling * unit / variance


def likely_columns(rival: Rival, most: int = _SCREENED_COLUMNS) -> list[Expr]:
    """List the raw columns that may be terms: of very many, those most like a rival's residual."""
    space = rival.space
    scores = np.square(space.standard_columns @ rival.residual.T).sum(axis=1)
    count = most if space.n_columns <= most else most // 2
    ranked = np.argsort(-scores, kind="stable")[:count].tolist()
    columns = [one for at in ranked if may_be_term(one := space.columns[at], space)]
    # The other levels' coefficients are read against the reference level, so it has none.
    return [one for one in columns if one not in reference_levels(space)]


def walked(
    row: Sequence[Model], start: int, objective: Callable[[Model], float], patience: int = 2
) -> list[Model]:
    """Walk along a row of models towards a lower objective. List those visited, the best first.

    The subsets' costs are only estimates, and a fit is too slow to be spent on every size. So the
    walk stops after ``patience`` models that fail.
    """
    visited = {start: objective(row[start])}
    best = start
    for step in (-1, 1):
        at = best
        while 0 <= (at := at + step) < len(row) and abs(at - best) <= patience:
            visited[at] = visited[at] if at in visited else objective(row[at])
            if visited[at] < visited[best]:
                best = at
            elif visited[at] > visited[best] + _HOPELESS:
                break
    return [row[at] for at in sorted(visited, key=visited.__getitem__)]
