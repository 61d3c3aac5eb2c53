"""Sines, with frequencies from a periodogram: gradient steps cannot find them."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence

import numpy as np
from scipy import fft

from ...gp.expr import Expr, call
from ...gp.operators import Array
from ..constants.fit import Fit
from ..constants.tuning import finished
from ..front.rival import Rival
from ..space.limits import is_sound
from .atoms import matched
from .base import Candidate, Emitter

_ROWS = 1000
#: Rows are put in this many bins, so uneven sampling needs no slower transform.
_BINS, _PADDING = 512, 4
_ROWS_PER_CYCLE = 8


class Waves(Emitter):
    """Look for a sine of a column, of two columns joined by an operator, or of a parent's part.

    The sine stands alone, or multiplies one of the model's terms.

    Parameters
    ----------
    count : int, default=1
        How many of the highest peaks have their constants fitted.
    """

    tunes = True

    def __init__(self, count: int = 1) -> None:
        self.count = count

    def __call__(  # noqa: D102
        self, rival: Rival, parents: Sequence[Expr], rng: random.Random
    ) -> Iterator[Candidate]:
        space = rival.space
        if rival.is_exact or not {"sin", "mul", "add"} <= space.names:
            return
        if not rival.is_precise and rival.kind == "empty" and rival.leader.n_terms:
            return
        narrow = rival.narrowed(_ROWS, rng)
        if rival.kind == "best" and rng.random() < 0.5:  # Patches may have taken a wave's place.
            narrow = narrow.without([one for one in rival.leader.engineered if rng.random() < 0.5])
        arguments = _arguments(rival, parents, rng)
        envelopes: list[Expr | None] = [None, *rng.sample(parents, min(len(parents), 1))]
        envelopes += rival.leader.numeric_columns[:2]
        if not arguments or len(narrow.tests[0].roots) < 2 * _ROWS_PER_CYCLE:
            return
        peaks = _peaks(narrow, list(arguments), envelopes)
        least = (
            10
            + (1 + 6 * rival.is_precise)
            * space.settings.rarity_share
            * space.likelihood.unit
            * narrow.share
        )
        for gain, argument, envelope, frequency, phase in peaks[
            : self.budget(self.count, rng) or 1
        ]:
            wave = call("sin", frequency * argument + phase)
            terms = [wave if envelope is None else envelope * wave]
            if gain > least / 2 and narrow.is_promising(terms, 1.5 * gain + 2 * argument.size):
                fit = Fit(terms, narrow).minimise(5)
                if narrow.deviance(narrow.squares) - fit.deviance > least and fit.is_promising:
                    yield Candidate(
                        finished(fit, rounds=2), (*arguments[argument], *filter(None, [envelope]))
                    )


def _arguments(
    rival: Rival, parents: Sequence[Expr], rng: random.Random
) -> dict[Expr, tuple[Expr, ...]]:
    """List formulas that a wave might run along, each with its parent."""
    space, columns = rival.space, rival.leader.numeric_columns[:8]
    found = dict.fromkeys(columns, tuple[Expr, ...]())
    pairs = list(itertools.combinations(columns[:6], 2))
    for a, b in pairs[:1] + rng.sample(pairs[1:], min(len(pairs[1:]), 4)):
        alike = matched(b, a, space)
        found |= dict.fromkeys([a * b, a / b, b / a, a + alike, a - alike], ())
    for parent in rng.sample(parents, min(len(parents), 6)):
        parts = [part for _, part in parent.parts() if part.type is float and 2 < part.size < 10]
        found |= dict.fromkeys(rng.sample(parts, min(len(parts), 2)), (parent,))
    plain = (
        one for one in found if one.name not in ("sin", "cos", "max") and not space.levels(one)
    )
    return {one: found[one] for one in plain if is_sound(one, space)}


def _peaks(
    rival: Rival, arguments: list[Expr], envelopes: list[Expr | None]
) -> list[tuple[float, Expr, Expr | None, float, float]]:
    """List each argument's highest peak: its gain, envelope, frequency and phase, best first."""
    space, (test,) = rival.space, rival.tests
    values = np.array([test.take(space.values(one)) for one in arguments])
    low, span = values.min(axis=1), np.ptp(values, axis=1) + 1e-200
    bins = np.nan_to_num((values - low[:, None]) * ((_BINS - 1) / span[:, None]) + 0.5).astype(
        np.intp
    )
    bins = (bins.clip(0, _BINS - 1) + _BINS * np.arange(len(arguments))[:, None]).ravel()
    most = _PADDING * min(len(test.roots) // _ROWS_PER_CYCLE, _BINS // 5)
    spectra = []
    for envelope in envelopes:
        height: Array = (
            np.ones(len(test.roots)) if envelope is None else test.take(space.values(envelope))
        )
        votes = test.probes[-1] * height / math.sqrt(test.weights @ np.square(height) + 1e-200)
        binned = np.bincount(bins, np.tile(votes, len(arguments)), _BINS * len(arguments))
        spectrum = fft.rfft(binned.astype(np.float32).reshape(-1, _BINS), _BINS * _PADDING)
        spectra.append(spectrum[:, _PADDING // 2 : most])
    powers = np.nan_to_num(2 * np.square(np.abs(spectra)))
    powers[1:] *= 0.9  # An envelope must earn its nodes.
    peaks = []
    for at, argument in enumerate(arguments):
        which, index = divmod(int(powers[:, at].argmax()), powers.shape[2])
        frequency = 2 * math.pi * (index + _PADDING // 2) / _PADDING * (1 - 1 / _BINS) / span[at]
        phase = float(np.angle(spectra[which][at, index])) + math.pi / 2 - frequency * low[at]
        gain = (
            float(rival.gain(min(powers[which, at, index], 0.95 * rival.squares)))
            - 2 * argument.size
        )
        peaks.append((gain, argument, envelopes[which], frequency, math.remainder(phase, math.pi)))
    return sorted(peaks, key=lambda peak: -peak[0])
