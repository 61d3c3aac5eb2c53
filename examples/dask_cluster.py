"""Find one interacting pair among many genotypes, with the pair screen on a Dask cluster.

Needs the extra `dask`. For a real cluster, give `Client` the address of its scheduler.
"""

from distributed import Client, LocalCluster
from joblib import parallel_config

from few_deap import FEWClassifier
from few_deap.datasets import make_epistasis

if __name__ == "__main__":  # Worker processes import this file.
    X, y, true_pair = make_epistasis(n_rows=800, n_columns=1200, random_state=0)
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # Its status port stays local.
        ) as cluster,
        Client(cluster),
        parallel_config(backend="dask"),
    ):
        model = FEWClassifier(generations=3, n_jobs=-1, random_state=0).fit(X[:600], y[:600])
    print("True pair:", *true_pair)
    print("Top feature:", model.features_["formula"][0])
    print(f"Test accuracy: {model.score(X[600:], y[600:]):.3f}")
