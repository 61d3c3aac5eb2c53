"""Tables, and the split that every benchmark uses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from few_deap import datasets

SUFFIX = ".tsv.gz"


@dataclass(frozen=True)
class Split:
    """Training and test rows, and the seed that drew them.

    ``task`` chooses the score: see `suites.score`. ``exposure`` names a column of X.
    """

    X_train: pd.DataFrame
    y_train: np.ndarray
    X_test: pd.DataFrame
    y_test: np.ndarray
    classification: bool
    seed: int
    task: str | None = None
    exposure: str | None = None


@dataclass(frozen=True)
class Problem:
    """A named table. `load(seed)` gives X and y, so a generated one can differ by seed."""

    name: str
    load: Callable[[int], tuple[pd.DataFrame, np.ndarray]]
    classification: bool = True

    def split(self, seed: int, *, shuffle_columns: bool = False) -> Split:
        """Train on the first half of a seeded order of the rows, and test on the rest."""
        X, y = self.load(seed)[:2]
        rng = np.random.RandomState(seed)
        train, test = np.split(rng.permutation(len(y)), [len(y) // 2])
        if shuffle_columns:
            X = X.iloc[:, rng.permutation(X.shape[1])]
        y = np.asarray(y)
        return Split(X.iloc[train], y[train], X.iloc[test], y[test], self.classification, seed)


def in_folder(folder: Path, names: Sequence[str] = (), regression: bool = False) -> list[Problem]:
    """List the tables NAME.tsv.gz of a folder: those named, or all."""
    paths = {path.name.removesuffix(SUFFIX): path for path in sorted(folder.glob(f"*{SUFFIX}"))}
    if missing := [name for name in names or () if name not in paths] or ([] if paths else ["*"]):
        raise SystemExit(f"{folder} has no {missing[0]}{SUFFIX}.")
    return [Problem(name, partial(_read, paths[name]), not regression) for name in names or paths]


def in_folders(data: Path, names: dict[str, Sequence[str]]) -> list[Problem]:
    """List the tables that are named for each folder of ``data``."""
    return [
        problem
        for folder, tables in names.items()
        for problem in in_folder(data / folder, tables, regression=folder == "regression")
    ]


def planted_problem(name: str, noise: float = 0.1) -> Problem:
    """Hide a known formula in a table, of which 2,000 rows train and as many test."""
    return Problem(
        name, lambda seed: datasets.make_planted(name, 4000, noise=noise, random_state=seed), False
    )


def _read(path: Path, seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    table = pd.read_csv(path, sep="\t")
    if "target" not in table:
        raise SystemExit(f"{path} has no column named target.")
    return table.drop(columns="target"), table["target"].to_numpy()
