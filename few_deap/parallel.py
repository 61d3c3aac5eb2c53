"""Spread work through joblib, so that any joblib back end can run it."""

import gc
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache, partial
from typing import Any, TypeVar
from uuid import uuid4

from joblib import effective_n_jobs, parallel_config
from joblib.parallel import get_active_backend
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

Result = TypeVar("Result")

_COLLECTION_THRESHOLD = 100_000


@cache
def _controller() -> ThreadpoolController:
    return ThreadpoolController()  # Finding the libraries takes milliseconds.


def one_thread() -> Any:
    """Hold BLAS and OpenMP to one thread.

    Workers then do not oversubscribe the cores, and sums add up in the same order, so that the
    result does not depend on ``n_jobs``.
    """
    return _controller().limit(limits=1)


@contextmanager
def seldom_collecting() -> Iterator[None]:
    """Let Python look for garbage less often, and then as it did before.

    A search keeps many small formulas alive until it ends. At Python's usual pace they set off
    passes over all objects in the process, which take a tenth of a small fit.
    """
    usual = gc.get_threshold()
    if is_ours := 0 < usual[0] < _COLLECTION_THRESHOLD:  # An enclosing fit may have set it.
        gc.set_threshold(_COLLECTION_THRESHOLD, *usual[1:])
    try:
        yield
    finally:
        if is_ours:
            gc.set_threshold(*usual)


def mapJoblib(
    function: Callable[[Any], Result], items: Iterable[Any], *, n_jobs: int | None = None
) -> list[Result]:
    """Apply a function on joblib's workers. Register it as ``map``.

    On a Dask cluster the function, with the data that it holds, goes to each worker once a call.

    Parameters
    ----------
    function : callable
        Takes one item. Workers may be given a copy, so it must not rely on side effects.
    items : iterable
        The arguments.
    n_jobs : int, optional
        The number of workers. By default what ``joblib.parallel_config`` says.

    Returns
    -------
    list
        The results, in order.

    Examples
    --------
    >>> mapJoblib(abs, [-1, 2, -3])
    [1, 2, 3]
    """
    return spread(_apply, [function], [[item] for item in items], n_jobs)


def spread(
    function: Callable[..., Result],
    shared: Sequence[Any],
    jobs: Sequence[Sequence[Any]],
    n_jobs: int | None,
    *,
    prefer: str | None = None,
    progress: Callable[[Iterable[Result]], Iterable[Result]] | None = None,
) -> list[Result]:
    """Call ``function(*shared, *job)`` for each job, and return the results in order.

    Large arrays belong in ``shared``, which each worker gets once: loky maps it into memory, and
    Dask holds it as the result of a task. ``progress``, such as tqdm, wraps the results.
    """
    with one_thread():
        if len(jobs) < 2 or effective_n_jobs(n_jobs) == 1:
            return list((progress or iter)(function(*shared, *job) for job in jobs))
        backend = get_active_backend()[0]
        client = getattr(backend, "client", None)
        on_dask = type(client).__module__.startswith("distributed.")
        form = "generator" if progress and backend.supports_return_generator else "list"
        with _held_by_dask(client, shared) if on_dask else nullcontext(tuple(shared)) as data:
            # Inside a partial, a job is neither scattered by joblib nor taken apart by Dask.
            calls = (delayed(partial(_run_job, function, job, on_dask))(data) for job in jobs)
            return list((progress or iter)(Parallel(n_jobs, prefer=prefer, return_as=form)(calls)))


@contextmanager
def _held_by_dask(client: Any, shared: Sequence[Any]) -> Iterator[Any]:
    """Hand data to Dask so that the scheduler can restore it, and each worker keeps its copy.

    joblib would scatter it, and scattered data dies with the workers that hold it.
    """
    name = uuid4().hex
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        data = client.submit(partial(tuple, list(shared)), key=f"table-{name}")
    # Dask keeps one copy for each task that waits, and so would drop a worker's between two jobs.
    # These tasks wait throughout, for a resource that no worker has.
    keys = [f"hold-{name}-{worker}" for worker in range(len(client.nthreads()))]
    holds = client.map(len, [data] * len(keys), key=keys, resources={name: 1})
    try:
        yield data
    finally:
        client.cancel(holds)


def _run_job(
    function: Callable[..., Result], job: Sequence[Any], on_dask: bool, data: Any
) -> Result:
    if not isinstance(data, tuple):  # The cluster has shrunk to one core, so joblib stays here.
        data = data.result()
    # On Dask, a forest inside a job would send each of its trees back to the cluster.
    with one_thread(), parallel_config(backend="sequential") if on_dask else nullcontext():
        return function(*data, *job)


def _apply(function: Callable[[Any], Result], item: Any) -> Result:
    return function(item)
