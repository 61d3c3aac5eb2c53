"""Run long work through joblib, and show its progress."""

import multiprocessing
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

from sklearn.utils.parallel import Parallel
from tqdm.auto import tqdm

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


def run_tasks(tasks: Sequence[Any], n_jobs: int | None) -> Iterable[Any]:
    """Return the results of `delayed` tasks in order, as they finish where the back end can."""
    try:
        parallel = Parallel(n_jobs=n_jobs, batch_size=1, return_as="generator")
    except ValueError:  # a back end that cannot stream, such as "multiprocessing"
        parallel = Parallel(n_jobs=n_jobs, batch_size=1)
    results: Iterable[Any] = parallel(tasks)
    return results
