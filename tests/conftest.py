import gc
import random
import re
import sys

import pytest
from deap import creator


def without_addresses(write):
    return lambda value: re.sub(r" at 0x[0-9a-fA-F]+", "", write(value))


@pytest.hookimpl(tryfirst=True)
def pytest_generate_tests(metafunc):
    # xdist's workers must agree on each id, and the repr of a function holds its address.
    for mark in metafunc.definition.iter_markers("parametrize"):
        if mark.kwargs.get("ids") in (str, repr):
            mark.kwargs["ids"] = without_addresses(mark.kwargs["ids"])


def pytest_configure():
    gc.set_threshold(50_000)  # Each full collection walks every imported library.


@pytest.fixture(scope="session")
def quick_workers():
    """Fork Dask's workers from one process that has imported the package, where that can be."""
    import dask
    from distributed.utils import get_mp_context

    if sys.platform != "linux":
        yield
        return
    with dask.config.set({"distributed.worker.multiprocessing-method": "forkserver"}):
        get_mp_context().set_forkserver_preload(["distributed", "few_deap.estimators.supervised"])
        yield


@pytest.fixture
def clean_session(tmp_path, monkeypatch):
    """Let a script run in this process as in a new one: in an empty folder, and leaving nothing."""
    import matplotlib.pyplot as plt

    monkeypatch.chdir(tmp_path)
    random.seed(0)
    names = set(vars(creator))
    with plt.rc_context():
        yield
    plt.close("all")
    for name in set(vars(creator)) - names:
        delattr(creator, name)


@pytest.fixture
def few_resamples(monkeypatch):
    """Shorten the bootstrap of scores, for a test that does not read its intervals."""
    from few_deap.estimators.assessment import scores

    bootstrap = scores._bootstrap
    monkeypatch.setattr(scores, "_bootstrap", lambda *given: bootstrap(*given[:-1], 20))
