"""Run long work through joblib, and show its progress."""

import multiprocessing
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from tqdm.auto import tqdm

from ..parallel import Result, spread

SECONDS_BEFORE_BAR = 2.0

_open_bar: ContextVar[tuple[str, Any]] = ContextVar("open_bar", default=("", None))


@contextmanager
def progress(unit: str, total: int | None = None) -> Iterator[Any]:
    """Yield a bar that appears on a terminal or in a notebook once the work has proved long.

    Inside an open bar of the same unit this yields that bar, so that a search made of many short
    batches counts as one piece of work.
    """
    open_unit, open_bar = _open_bar.get()
    if open_unit == unit:
        yield open_bar
        return
    hidden = multiprocessing.parent_process() is not None or bool(os.environ.get("TQDM_DISABLE"))
    with tqdm(
        total=total, unit=f" {unit}", delay=SECONDS_BEFORE_BAR, leave=False, disable=hidden or None
    ) as bar:
        token = _open_bar.set((unit, bar))
        try:
            yield bar
        finally:
            _open_bar.reset(token)


def run_jobs(
    function: Callable[..., Result],
    shared: Sequence[Any],
    jobs: Sequence[Sequence[Any]],
    n_jobs: int | None,
    unit: str,
) -> list[Result]:
    """Spread jobs over workers, under a bar that counts them."""

    def counted(results: Iterable[Result]) -> Iterator[Result]:
        for result in results:
            bar.update()
            yield result

    with progress(unit, len(jobs)) as bar:
        return spread(function, shared, jobs, n_jobs, progress=counted)
