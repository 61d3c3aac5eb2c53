"""Spread work through joblib, so that any joblib back end can run it."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeVar

from joblib import effective_n_jobs
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()  # Finding the libraries takes milliseconds.


def one_thread() -> Any:
    """Hold BLAS and OpenMP to one thread.

    Workers then do not oversubscribe the cores, and sums add up in the same order, so that the
    result does not depend on ``n_jobs``.
    """
    return _controller().limit(limits=1)


def spread(
    function: Callable[..., Result],
    shared: Sequence[Any],
    jobs: Sequence[Sequence[Any]],
    n_jobs: int | None,
    *,
    prefer: str | None = None,
) -> list[Result]:
    """Call ``function(*shared, *job)`` for each job, and return the results in order.

    Large arrays belong in ``shared``. As top-level arguments they are memory-mapped by loky and
    scattered by Dask, so that each worker gets them once.
    """
    with one_thread():
        if len(jobs) < 2 or effective_n_jobs(n_jobs) == 1:
            return [function(*shared, *job) for job in jobs]
        calls = (delayed(_on_one_thread)(function, *shared, *job) for job in jobs)
        return list(Parallel(n_jobs=n_jobs, prefer=prefer)(calls))


def _on_one_thread(function: Callable[..., Result], *arguments: Any) -> Result:
    with one_thread():
        return function(*arguments)
