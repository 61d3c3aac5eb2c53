"""The estimators' callback: patience, the time limit and the progress bar."""

import math
import time
from typing import Any

from deap.tools import Logbook
from tqdm.auto import tqdm

from ..tools import BestEnsemble

#: The least gain that resets the patience: 0.3% of a squared error, or that deviance a row.
_LEAST_GAIN = 0.003
#: Without noise, small corrections always gain, so a gain must also be this share of the criterion.
_LEAST_SHARE = 0.01


class Monitor:
    """Follow a run, and say when it should stop. Use it as a context manager."""

    def __init__(
        self,
        best: BestEnsemble,
        generations: int,
        *,
        patience: int | None,
        deadline: float,
        verbose: bool,
    ) -> None:
        self._best, self._deadline = best, deadline
        self._patience = patience
        self._record, self._gained_at = -math.inf, 0
        self._bar = tqdm(total=generations, desc="FEW", unit="gen") if verbose else None
        self.logbook = Logbook()
        self.population: list[Any] = []

    def __enter__(self) -> "Monitor":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def __call__(self, gen: int, population: list[Any], _: Any, logbook: Logbook) -> bool:
        """Take note of one generation."""
        self.logbook, self.population = logbook, list(population)
        leader: Any = self._best.ensemble
        value = leader.score if leader.criterion is None else leader.criterion
        least = 0 if leader.criterion is None else max(_LEAST_GAIN, _LEAST_SHARE * value)
        if value > self._record + least:
            self._record, self._gained_at = value, gen
        by_default: float = getattr(leader, "patience", math.inf)
        patience = self._patience or by_default
        if getattr(leader, "is_exact", False):
            patience = 1  # One more generation, in which to be written more plainly.
        stalled = gen - self._gained_at >= patience
        if self._bar is not None:
            self._bar.set_postfix(best=leader.score, features=len(leader.used()), refresh=False)
            self._bar.update(gen - self._bar.n)
            if stalled:
                self._bar.total = gen
        return stalled or time.monotonic() >= self._deadline
