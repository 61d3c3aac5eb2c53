"""Measure the guided search: planted formulas, and shuffled labels.

python benchmarks/guided_search.py planted
python benchmarks/guided_search.py shuffled DATA
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import results
from command import Commands
from methods import fitting, make_model
from problems import Problem, in_folders, planted_problem
from run import run
from sklearn.metrics import r2_score

from few_deap import datasets

SHUFFLED = {"development": ("diabetes", "gametes_20_weak", "sonar"), "regression": ("no2",)}


def planted(args) -> None:
    """Compare the fit with the true formula, on ten problems."""
    problems = [planted_problem(name) for name in datasets.PLANTED_FORMULAS]
    records = _run(args, "planted", problems)
    for index, row in records.iterrows():
        noisy, bare = (planted_problem(row.table, n).split(row.seed).y_test for n in (0.1, 0))
        records.loc[index, "shortfall"] = r2_score(noisy, bare) - row.score
    fits = records.set_index(["method", "table", "seed"]).sort_index()
    results.show(fits[["shortfall", "formulas"]])
    outcomes = {
        "within 0.02": fits["shortfall"] <= 0.02,
        "one formula": fits["n_engineered"] == 1,
        "nodes": fits["sizes"].map(sum),
    }
    results.show(pd.DataFrame(outcomes).groupby("method").mean(), "Means over all fits")


def shuffled(args) -> None:
    """Count the fits that find no engineered feature when the labels are shuffled."""

    def load(problem, seed):
        X, y = problem.load(seed)
        return X, np.random.default_rng(seed).permutation(y)

    problems = [replace(one, load=partial(load, one)) for one in in_folders(args.data, SHUFFLED)]
    records = _run(args, "shuffled", problems)
    clean = (records["n_engineered"] == 0).groupby(records["table"])
    results.show(pd.DataFrame({"no feature": clean.sum(), "fits": clean.size()}))


def _run(args, name: str, problems: Sequence[Problem]) -> pd.DataFrame:
    path = args.results or results.FOLDER / f"guided_{name}.jsonl"
    methods = {"default": fitting(partial(make_model, "default"))}
    records = run(problems, methods, range(args.seeds), path)
    results.show_failures(records)
    return records


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command."""
    commands = Commands(__doc__)
    for function, seeds in ((planted, 3), (shuffled, 20)):
        add = commands.add(function, seeds=seeds)
        add("--results", type=Path, metavar="FILE", help="run again to resume it")
        if function is shuffled:
            add("data", type=Path, help="holds the folders development and regression")
    commands.run(arguments)


if __name__ == "__main__":
    main()
