"""Measure the guided search: planted formulas, shuffled labels, and what each part earns.

python benchmarks/guided_search.py planted
python benchmarks/guided_search.py shuffled DATA
python benchmarks/guided_search.py ablation DATA
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import results
from command import Commands
from deap.base import Toolbox
from deap.tools import selBest
from methods import Method, describe, fitting, make_model
from problems import Problem, in_folder
from run import run
from scipy.stats import wilcoxon
from sklearn.metrics import r2_score
from timing import stopwatch

from few_deap import datasets, eaFEW, guided, make_toolbox, to_estimator, tools

SHUFFLED = {"development": ("diabetes", "gametes_20_weak", "sonar"), "regression": ("no2",)}
ABLATED = {
    "development": ("gametes_het_50", "ionosphere", "mux6", "phoneme", "tic_tac_toe", "vehicle"),
    "regression": ("fri_c4_1000_10", "no2", "pwLinear"),
}


EMITTERS = [one.name for one in guided.default_emitters(Toolbox())]
#: For each variant, the toolbox's options and the emitter to leave out.
VARIANTS = {
    "default": ({}, None),
    **{f"no {name}": ({}, name) for name in EMITTERS},
    "fitness r2": ({"fitness": "r2"}, None),
    "random survival": ({"survival": "random"}, None),
    "keep the fittest": ({"survival": selBest}, None),
}


def variant(name: str) -> Method:
    """Make the method that runs eight generations with one part changed."""
    options, left_out = VARIANTS[name]

    def measure(split):
        with stopwatch() as times:
            toolbox = make_toolbox(
                split.X_train,
                split.y_train,
                classification=split.classification,
                random_state=split.seed,
                **options,
            )
            emitters = [one for one in guided.default_emitters(toolbox) if one.name != left_out]
            toolbox.register("vary", guided.varGuided, toolbox=toolbox, emitters=emitters)
            best = tools.BestEnsemble()
            eaFEW(toolbox.population(n=50), toolbox, 8, best=best)
            model = to_estimator(best)
        return {"score": model.score(split.X_test, split.y_test), **times, **describe(model)}

    return measure


def planted_problem(name: str, noise: float = 0.1) -> Problem:
    """2,000 rows train, and as many test."""
    return Problem(
        name, lambda seed: datasets.make_planted(name, 4000, noise=noise, random_state=seed), False
    )


def planted(args) -> None:
    """Compare the fit with the true formula, on ten problems."""
    problems = [planted_problem(name) for name in datasets.PLANTED_FORMULAS]
    records = _run(args, "planted", problems, [])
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

    problems = [replace(one, load=partial(load, one)) for one in _tables(args.data, SHUFFLED)]
    records = _run(args, "shuffled", problems, [])
    clean = (records["n_engineered"] == 0).groupby(records["table"])
    results.show(pd.DataFrame({"no feature": clean.sum(), "fits": clean.size()}))


def ablation(args) -> None:
    """Leave out each emitter in turn, and change the fitness and the survival."""
    problems = [
        *_tables(args.data, ABLATED),
        *map(planted_problem, ("distance", "sine_of_product", "threshold")),
        Problem("parity", lambda seed: datasets.make_parity(random_state=seed)),
        Problem("epistasis", lambda seed: datasets.make_epistasis(1600, 300, random_state=seed)),
    ]
    records = _run(args, "ablation", problems, list(dict.fromkeys(["default", *args.variants])))
    scores = records.pivot(index=["table", "seed"], columns="method", values="score")
    records["all_nodes"] = records["sizes"].map(sum)
    means = records.groupby("method", sort=False)[["score", "n_engineered", "all_nodes", "seconds"]]
    table = means.mean()
    table["p"] = {name: _p_value(scores[name] - scores["default"]) for name in scores}
    results.show(results.by_table(records).T, "Test score, mean over seeds")
    results.show(table, "Means over all fits; p is Wilcoxon's, for the score against the default")


def _p_value(differences: pd.Series) -> float:
    return wilcoxon(differences).pvalue if differences.any() else np.nan


def _tables(data: Path, names: dict[str, Sequence[str]]) -> list[Problem]:
    return [
        problem
        for folder, tables in names.items()
        for problem in in_folder(data / folder, tables, regression=folder == "regression")
    ]


def _run(args, name: str, problems: Sequence[Problem], variants: Sequence[str]) -> pd.DataFrame:
    path = args.results or results.FOLDER / f"guided_{name}.jsonl"
    methods = {one: variant(one) for one in variants} or {
        "default": fitting(partial(make_model, "default"))
    }
    records = run(problems, methods, range(args.seeds), path)
    results.show_failures(records)
    return records


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command."""
    commands = Commands(__doc__)
    for function, seeds in ((planted, 3), (shuffled, 20), (ablation, 3)):
        add = commands.add(function, seeds=seeds)
        add("--results", type=Path, metavar="FILE", help="run again to resume it")
        if function is not planted:
            add("data", type=Path, help="holds the folders development and regression")
        if function is ablation:
            add("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    commands.run(arguments)


if __name__ == "__main__":
    main()
