"""Clocks, and ratios of times."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np


def cpu_time() -> float:
    """Give the CPU seconds of this process and of the children that it has waited for."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


@contextmanager
def stopwatch() -> Iterator[dict[str, float]]:
    """Fill a dict with the `seconds` of CPU and the `wall_seconds` that a block took."""
    times: dict[str, float] = {}
    cpu, wall = cpu_time(), time.perf_counter()
    try:
        yield times
    finally:
        times.update(seconds=cpu_time() - cpu, wall_seconds=time.perf_counter() - wall)


def side_by_side(
    sides: dict[str, Callable[[], object]], repeats: int, clock: str = "seconds"
) -> dict[str, float]:
    """Call each side in turn, several times, and give each one's median time."""
    taken: dict[str, list[float]] = {name: [] for name in sides}
    for _ in range(repeats):
        for name, call in sides.items():
            with stopwatch() as times:
                call()
            taken[name].append(times[clock])
    return {name: float(np.median(values)) for name, values in taken.items()}
