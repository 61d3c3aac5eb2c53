"""Epsilon-lexicase survival on a matrix of errors."""

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..gp.generate import or_global
from ..gp.operators import Array
from ..options import check_flag, check_real

#: After this many cases in a row that keep everyone, it pays to list the cases that do not.
_IDLE_DRAWS = 4
_LIMIT = 1e300


def selEpsilonLexicaseSurvival(
    individuals: Sequence[Any],
    k: int,
    *,
    downsample: float = 1.0,
    replace: bool = False,
    rng: random.Random | None = None,
) -> list[Any]:
    """Pick survivors by epsilon-lexicase, without replacement (La Cava and Moore, 2017).

    Each case's epsilon is the median absolute deviation of its errors over the whole pool. A
    pick goes through the cases in a fresh random order, and keeps the candidates within epsilon
    of the best remaining error. When one is left or the cases run out, it picks at random.

    Parameters
    ----------
    individuals : sequence
        The pool. Cases are the errors of each one's :class:`Score`, or its ``fitness.errors``.
        Those that have none, as under DEAP's ``DeltaPenalty``, come last. If no one has any, each
        of ``fitness.values`` is a case, in the direction of its weight.
    k : int
        How many survive. A smaller pool survives whole.
    downsample : float, default=1
        The share of the cases to use, drawn afresh for each call (Hernandez and others, 2019).
    replace : bool, default=False
        Pick ``k`` times from the whole pool. A loop that picks as many as it has, as DEAP's
        ``eaSimple`` does, selects nothing without this.
    rng : random.Random, optional
        By default the ``random`` module.

    Returns
    -------
    list
        The survivors, in the order of their picks.
    """
    check_real("downsample", downsample, 1e-9, 1)
    check_flag("replace", replace)
    if not individuals:
        return []
    if not all(one.fitness.valid or _cases(one) is not None for one in individuals):
        raise ValueError("Lexicase survival needs every individual to have a fitness.")
    contenders = [one for one in individuals if _cases(one) is not None]
    penalised = [one for one in individuals if contenders and _cases(one) is None]
    contenders = contenders or list(individuals)
    errors, draw = _error_matrix(contenders), or_global(rng)
    if downsample < 1:
        n_cases = errors.shape[1]
        errors = errors[:, draw.sample(range(n_cases), math.ceil(downsample * n_cases))]
    picks = [contenders[row] for row in lexicase_picks(errors, k, draw, replace=replace)]
    return [*picks, *sorted(penalised, key=lambda one: one.fitness, reverse=True)][:k]


def _cases(individual: Any) -> Any:
    errors, values = getattr(individual.fitness, "errors", None), individual.fitness.wvalues
    return getattr(values[0], "errors", None) if errors is None and len(values) == 1 else errors


def _error_matrix(individuals: Sequence[Any]) -> Array:
    rows = [_cases(individual) for individual in individuals]
    if rows[0] is None:
        errors = -np.array([individual.fitness.wvalues for individual in individuals], dtype=float)
    elif len({np.shape(row) for row in rows}) > 1:
        raise ValueError("Lexicase survival needs the same number of errors for each individual.")
    else:
        errors = np.array(rows, dtype=np.float64)
    np.fmin(errors, _LIMIT, out=errors)  # This also makes NaN the worst error.
    return np.fmax(errors, -_LIMIT, out=errors)  # type: ignore[no-any-return]


def epsilons(errors: Array) -> Array:
    """Give each case's median absolute deviation, for errors of shape (individuals, cases)."""
    by_case = errors.T.copy()
    by_case -= _row_medians(by_case)[:, None]
    return _row_medians(np.abs(by_case, out=by_case))


def _row_medians(ordered: Array) -> Array:
    """Sort each row in place, which on short rows is several times faster than ``np.median``."""
    ordered.sort(axis=1)
    n = ordered.shape[1]
    medians: Array = (ordered[:, (n - 1) // 2] + ordered[:, n // 2]) / 2
    return medians


def lexicase_picks(
    errors: Array, k: int, rng: random.Random, *, replace: bool = False
) -> list[int]:
    """Pick ``k`` rows of an error matrix."""
    epsilon = epsilons(errors)
    # Equal rows never separate, so they compete as one.
    twins: dict[bytes, list[int]] = {}
    for row in range(len(errors)):
        twins.setdefault(errors[row].tobytes(), []).append(row)
    groups = {group[0]: group for group in twins.values()}
    pool = np.array(list(groups))

    picks = []
    for _ in range(k if replace else min(k, len(errors))):
        finalists = _finalists(errors, epsilon, pool, rng)
        winner = finalists[0]
        if len(finalists) > 1:
            (winner,) = rng.choices(finalists, [len(groups[one]) for one in finalists])
        at = rng.randrange(len(groups[winner]))
        picks.append(groups[winner][at] if replace else groups[winner].pop(at))
        if not groups[winner]:
            pool = pool[pool != winner]
    return picks


def _finalists(errors: Array, epsilon: Array, alive: Array, rng: random.Random) -> list[int]:
    """Filter the candidates on cases in a random order, until no case parts them.

    A case that keeps everyone also keeps all of any subset, and so does a case already used. So
    cases can be drawn with replacement, and idle ones dropped, without changing any chance.
    """
    by_case, idle = errors.T, 0
    parting: Array | None = None
    while len(alive) > 1:
        if idle == _IDLE_DRAWS or not len(epsilon):
            block = errors[alive] if parting is None else errors[alive[:, None], parting]
            margin = epsilon if parting is None else epsilon[parting]
            parts = (block.max(axis=0) > block.min(axis=0) + margin).nonzero()[0]
            parting = parts if parting is None else parting[parts]
            if not len(parting):
                break
        if parting is None:
            case = int(rng.random() * len(epsilon))
        else:
            case = parting[int(rng.random() * len(parting))]
        values = by_case[case][alive]
        kept = alive[values <= values[values.argmin()] + epsilon[case]]
        alive, idle = kept, idle + 1 if len(kept) == len(alive) else 0
    return alive.tolist()  # type: ignore[no-any-return]
