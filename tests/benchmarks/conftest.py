import importlib
from pathlib import Path

import pytest

from few_deap.datasets import make_epistasis


@pytest.fixture
def script(monkeypatch):
    """Import a benchmark as running it would."""
    monkeypatch.syspath_prepend(Path(__file__).parents[2] / "benchmarks")
    return importlib.import_module


@pytest.fixture
def folder(tmp_path):
    """Two tables, whose last two columns interact."""
    for seed, name in enumerate(["first", "second"]):
        X, y, pair = make_epistasis(201, 4, noise=0, random_state=seed)
        table = X[[*X.columns.drop(pair), *pair]].assign(target=y)
        table.to_csv(tmp_path / f"{name}.tsv.gz", sep="\t", index=False)
    return tmp_path
