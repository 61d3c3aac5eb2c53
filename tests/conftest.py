import gc
import random
import re

import pytest
from deap import creator


def pytest_itemcollected(item):
    # xdist's workers must agree on each id, and the repr of a function holds its address.
    item._nodeid = re.sub(r" at 0x[0-9a-fA-F]+", "", item.nodeid)


def pytest_collection_finish():
    # Otherwise each full collection walks every imported library, and statsmodels forces many.
    gc.freeze()
    gc.set_threshold(50_000)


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
