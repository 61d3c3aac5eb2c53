import logging
import os
import time
import uuid
from pathlib import Path

import dask
import numpy as np
import pytest
from distributed import Client, LocalCluster, WorkerPlugin
from joblib import parallel_config

from few_deap import FEWClassifier, assess, compare, eaFEW, make_toolbox, tools
from few_deap.datasets import make_epistasis
from few_deap.parallel import spread

pytestmark = pytest.mark.slow


class Table:
    """Each copy that is unpickled has a mark of its own."""

    def __init__(self, values):
        self.values, self.mark = values, uuid.uuid4()

    def __reduce__(self):
        return Table, (self.values,)

    def __sizeof__(self):
        return self.values.nbytes


def row_sum(table, row):
    return table.values[row].sum(), os.getpid(), table.mark


class DieOnce(WorkerPlugin):
    """Kill the worker that first holds a wide table, as it starts a tile."""

    def __init__(self, witness):
        self.witness = witness

    def setup(self, worker):
        self.worker = worker

    def transition(self, key, start, finish, **details):
        if finish == "memory" and str(key).startswith("table-") and not self.witness.exists():
            self.size = self.worker.data[key][0].size
        if finish == "executing" and getattr(self, "size", 0) > 500_000:
            self.witness.write_text(str(os.getpid()))
            os._exit(1)


@pytest.fixture(scope="module")
def importable():
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[1])  # Workers import this file.
        yield


@pytest.fixture(scope="module")
def client(importable, quick_workers, tmp_path_factory):
    with (
        # Dask drops spare copies every 2 s, which would seldom fall within a test.
        dask.config.set({"distributed.scheduler.active-memory-manager.interval": "5ms"}),
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            local_directory=tmp_path_factory.mktemp("dask"),
            silence_logs=logging.CRITICAL,
        ) as cluster,
        Client(cluster) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def wide():
    X, y, pair = make_epistasis(500, 1100, noise=0.05, random_state=0)
    local = FEWClassifier(generations=1, random_state=0).fit(X, y)
    assert set(local.features_["inputs"][0]) == set(pair)
    return X, y, local


def assert_the_cluster_fits_the_same(X, y, local):
    with parallel_config(backend="dask"):
        model = FEWClassifier(generations=1, n_jobs=2, random_state=0).fit(X, y)
    assert model.features_.equals(local.features_)
    np.testing.assert_array_equal(model.predict_proba(X), local.predict_proba(X))


def test_a_comparison_gives_the_same_runs_on_the_cluster(client, tmp_path):
    variants = {name: {"search": "paper", "survival": name} for name in ("crowding", "random")}
    problems = [make_epistasis(100, 5, random_state=0)[:2]]
    options = {"seeds": 2, "max_evaluations": 100, "verbose": False}
    with parallel_config(backend="dask"):
        runs = compare(variants, problems, n_jobs=2, path=tmp_path / "runs", **options).runs
    local = compare(variants, problems, **options).runs
    assert runs[["score", "formulas"]].equals(local[["score", "formulas"]])
    assert len((tmp_path / "runs").read_text().splitlines()) == 4


@pytest.mark.cluster
def test_a_large_table_goes_to_each_worker_once(client):
    values = np.random.default_rng(0).random((40, 40_000))  # Above Dask's warning at 10 MB.
    with parallel_config(backend="dask"):
        answers = spread(row_sum, [Table(values)], [[row] for row in range(40)], 2)
    sums, workers, marks = zip(*answers, strict=True)
    np.testing.assert_allclose(sums, values.sum(axis=1))
    assert set(workers) <= set(client.run(os.getpid).values())
    assert len(set(marks)) == len(set(workers))
    for _ in range(600):  # The scheduler hears of the end by a message.
        if not (left := client.run_on_scheduler(lambda dask_scheduler: [*dask_scheduler.tasks])):
            break
        time.sleep(0.05)
    assert not [key for key in left if key.startswith(("table-", "hold-"))]


@pytest.mark.usefixtures("client")
def test_the_model_is_that_of_a_local_run(wide):
    assert_the_cluster_fits_the_same(*wide)


@pytest.mark.usefixtures("client")
def test_a_toolbox_maps_on_the_cluster():
    X, y, _ = make_epistasis(200, 5, random_state=0)

    def evolve(**options):
        toolbox = make_toolbox(X, y, search="paper", random_state=0)
        toolbox.register("map", tools.mapJoblib, **options)
        population, _ = eaFEW(toolbox.population(n=8), toolbox, ngen=2)
        return [(str(one), one.fitness.values, one.fitness.errors.tolist()) for one in population]

    with parallel_config(backend="dask"):
        assert os.getpid() not in tools.mapJoblib(lambda _: os.getpid(), range(3))
        on_cluster = evolve()
    assert on_cluster == evolve(n_jobs=1)


@pytest.mark.cluster
@pytest.mark.usefixtures("client")
def test_an_error_in_a_job_reaches_the_caller():
    with parallel_config(backend="dask"), pytest.raises(ValueError, match="'two'"):
        tools.mapJoblib(int, ["1", "two"])


def test_the_model_is_the_same_when_a_worker_is_killed(client, wide, tmp_path):
    before = set(client.run(os.getpid).values())
    client.register_plugin(DieOnce(tmp_path / "killed"))
    assert_the_cluster_fits_the_same(*wide)
    assert int((tmp_path / "killed").read_text()) in before


@pytest.mark.usefixtures("few_resamples")
def test_an_assessment_is_the_same_on_a_cluster(client):
    X = np.random.default_rng(0).normal(size=(60, 3))
    y, options = X[:, 0] > X[:, 1], {"cv": 2, "n_repeats": 2, "verbose": False}
    model = FEWClassifier(generations=0, population_size=4, operators=["*"], random_state=0)
    model.fit(X, y)
    with parallel_config(backend="dask"):
        spread_out = assess(model, X, y, n_jobs=-1, **options)
    assert spread_out.summary() == assess(model, X, y, **options).summary()
