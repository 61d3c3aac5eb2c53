"""Move fitted constants to the simplest values that the loss allows."""

import math
from typing import Any

import numpy as np

from ...gp.simplify import COMPARISONS, rounded
from ...linear.rounding import EXPONENT, Neutral, roundest, simplest
from ..cost.description import digit_penalty
from .fit import Fit
from .tape import Tape


def snap(fit: Fit) -> Fit:
    """Simplify a fit's constants in place. A refit confirms that the loss allows it."""
    if not len(fit.constants) or fit.deviance == np.inf:
        return fit
    slots = [(tape, slot) for tape in fit.tapes for slot in tape.slots]
    cuts = [at for at, (tape, slot) in enumerate(slots) if tape.parent_name(slot) in COMPARISONS]
    smooth = [at for at in range(len(slots)) if at not in cuts]
    if smooth:
        _snap_smooth(fit, [_neutral(*slots[at]) for at in smooth], smooth, cuts)
    for at in cuts:
        constants = fit.constants.copy()
        constants[at] = _best_cut(fit, *slots[at])
        fit.move_to(constants)
    return fit


def _snap_smooth(fit: Fit, neutrals: list[Neutral], smooth: list[int], cuts: list[int]) -> None:
    rival, space = fit.rival, fit.rival.space
    constant = rival.constant_cost
    penalties = (constant, digit_penalty(space) + (4 if rival.is_precise else 1))
    free = [*smooth, *cuts]
    for attempt in range(3):
        matrix = fit.normal_equations()[0][free][:, free]
        if not np.isfinite(matrix).all():
            break
        squares, before, caution = fit.squares, fit.deviance, 30.0**attempt

        def rise(extra: Any, squares: float = squares, caution: float = caution) -> Any:
            return rival.deviance(squares + caution * extra) - rival.deviance(squares)

        trial = fit.constants.copy()
        trial[free] = simplest(trial[free], matrix, [*neutrals, *[{}] * len(cuts)], rise, penalties)
        if fit.move_to(trial, below=before + len(free) * 2 * sum(penalties)):
            return
    for count in (2, 3, 4, 6, 8):  # Kinks can make the quadratic model useless.
        limit = fit.deviance + len(free) * (8 - count) * penalties[1] if count < 8 else np.inf
        if fit.move_to(np.array([rounded(value, count) for value in fit.constants]), below=limit):
            return


def _neutral(tape: Tape, slot: int) -> Neutral:
    name, value = tape.parent_name(slot), float(tape.values[slot])
    if name in ("add", "sub"):
        if tape.parent_name(tape.parents[slot]) in ("sin", "cos"):
            return {round(value / (math.pi / 2)) * math.pi / 2: 1}
        return {0.0: 1}
    if name == "pow" and tape.paths[slot][-1]:
        return EXPONENT
    return {0.0: 2, 1.0: 1, -1.0: 1} if name in ("mul", "div") else {}


def _best_cut(fit: Fit, tape: Tape, slot: int) -> float:
    """Try every threshold of a comparison at once, and take the roundest of the best."""
    at, test = tape.parents[slot], fit.test
    old = float(tape.values[slot])
    operand = tape.values[tape.arguments[at][0]]
    if not np.ndim(operand):
        return old
    name = tape.nodes[at].name
    low, high = (tape.with_value(at, np.full(len(operand), truth)) for truth in (0.0, 1.0))
    low, high = (low, high) if name in ("gt", "ge") else (high, low)
    others = [one.values[-1] for one in fit.tapes if one is not tape]
    if others:
        test = test.adding(np.array([(one - one.mean()) / (one.std() or 1.0) for one in others]))
    order = np.argsort(operand, kind="stable")
    ordered = operand[order]
    # Rows below the cut take `low`, so each sum over the rows is a cumulative one.
    products = (test.probes @ high)[:, None] + (test.probes * (low - high))[:, order].cumsum(axis=1)
    norms = test.weights @ np.square(high) + (test.weights * (low**2 - high**2))[order].cumsum()
    lengths = norms - np.square(products[:-1]).sum(axis=0)
    explained = np.square(products[-1]) / (np.abs(lengths) + 1e-9 * norms.max() + test.ridge)
    ends = np.flatnonzero(ordered[:-1] < ordered[1:])
    if not len(ends):
        return old
    deviances = np.nan_to_num(fit.rival.deviance(test.squares - explained[ends]), nan=np.inf)
    worse = np.flatnonzero(deviances > deviances.min() + 1 + digit_penalty(fit.rival.space))
    split = int(worse.searchsorted(deviances.argmin()))
    first = worse[split - 1] + 1 if split else 0
    last = worse[split] - 1 if split < len(worse) else len(ends) - 1
    start, stop = float(ordered[ends[first]]), float(ordered[ends[last] + 1])
    return roundest(start, stop) if name in ("gt", "le") else -roundest(-stop, -start)
