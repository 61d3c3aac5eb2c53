"""Leave out each emitter and each group of them, and change the fitness and the survival.

python benchmarks/ablation.py tables DATA
python benchmarks/ablation.py laws DATA/srbench/laws.jsonl
python benchmarks/ablation.py random
"""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np
import other_laws
import pandas as pd
import results
import suites
from command import Commands
from deap.base import Toolbox
from deap.tools import selBest
from methods import Method
from problems import Problem, in_folders, planted_problem
from random_formulas import random_formula
from run import run
from timing import stopwatch

from few_deap import compare, datasets, eaFEW, gp, guided, make_toolbox, to_estimator, tools
from few_deap.comparison.significance import pairwise_wilcoxon
from few_deap.tables import TableEncoder

GENERATIONS = 6
TABLES = {
    "development": ("gametes_het_50", "ionosphere", "phoneme", "tic_tac_toe"),
    "regression": ("fri_c4_1000_10", "no2", "pwLinear"),
}
APPLIED = ("auto", "concrete", "diamonds", "wage")
#: Emitters cover for each other, so those that do alike are also left out together.
GROUPS = {
    "columns": ("Transforms", "Curves"),
    "interactions": ("Interactions", "Pairs", "Directions"),
    "laws": ("Products", "Curves", "Waves"),
    "edits": ("Insertions", "Simplifications", "MateAndMutate"),
}
#: For each variant, the toolbox's options and the emitters to leave out.
VARIANTS = {
    "default": ({}, ()),
    **{f"no {one.name}": ({}, (one.name,)) for one in guided.default_emitters(Toolbox())},
    **{f"no {name}": ({}, group) for name, group in GROUPS.items()},
    "fitness r2": ({"fitness": "r2"}, ()),
    "random survival": ({"survival": "random"}, ()),
    "keep the fittest": ({"survival": selBest}, ()),
}


def search(variant: str, X, y, **options) -> tools.BestEnsemble:
    """Run the search with one part changed, until it is exact or the generations are up."""
    changed, left_out = VARIANTS[variant]
    toolbox, best = make_toolbox(X, y, **options, **changed), tools.BestEnsemble()
    emitters = [one for one in guided.default_emitters(toolbox) if one.name not in left_out]
    toolbox.register("vary", guided.varGuided, toolbox=toolbox, emitters=emitters)
    population = toolbox.population(n=50)
    eaFEW(population, toolbox, GENERATIONS, best=best, callback=lambda *_: best.score > 1 - 1e-9)
    return best


def tables(args) -> None:
    """Score each variant on real and generated tables."""
    problems = [
        *in_folders(args.data, TABLES),
        *suites.applied_tables(args.data / "applied", APPLIED),
        *map(planted_problem, ("comparison", "distance", "sine_of_product", "threshold")),
        Problem("parity", lambda seed: datasets.make_parity(random_state=seed)),
        Problem("epistasis", lambda seed: datasets.make_epistasis(1600, 300, random_state=seed)),
        Problem("count", _count_of_tests),
    ]
    methods = {name: _on_table(name) for name in dict.fromkeys(["default", *args.variants])}
    path = args.results or results.FOLDER / "ablation.jsonl"
    records = run(problems, methods, range(args.seeds), path)
    results.show_failures(records)
    scores = records.pivot(index=["table", "seed"], columns="method", values="score")
    means = records.groupby("method", sort=False)[["score", "terms", "nodes", "seconds"]].mean()
    tests = pairwise_wilcoxon(scores[list(methods)]).droplevel("first")
    means["p"] = tests["p"].iloc[: len(methods) - 1]
    results.show(results.by_table(records).T, "Test score, mean over seeds")
    results.show(means, "Means over all fits; p is Wilcoxon's, for the score against the default")


def _count_of_tests(seed: int) -> tuple[pd.DataFrame, np.ndarray]:
    """Draw ten graded columns, and whether exactly one of five has a chosen grade."""
    rng = np.random.default_rng(seed)
    X = rng.integers(4, size=(1000, 10))
    hits = X[:, rng.choice(10, 5, replace=False)] == rng.integers(4, size=5)
    return pd.DataFrame(X).add_prefix("x"), hits.sum(axis=1) == 1


def _on_table(variant: str) -> Method:
    def measure(split):
        encoder = TableEncoder().fit(split.X_train)
        columns = [gp.Column(c.source, kind=c.kind, level=c.level) for c in encoder.columns_]
        with stopwatch() as times:
            best = search(
                variant,
                encoder.transform(split.X_train),
                split.y_train,
                pset=gp.make_pset(columns, output_type="mixed"),
                classification=split.classification,
                random_state=split.seed,
            )
        score = suites.score(split, best.predict(encoder.transform(split.X_test)))
        sizes = [len(feature) for feature in best.features]
        return {"score": score, "terms": len(sizes), "nodes": sum(sizes), **times}

    return measure


def laws(args) -> None:
    """Count the laws that each variant recovers: every third of SRBench's, and twenty others."""
    chosen = [*suites.read_laws(args.laws)[::3], *other_laws.TUNING]
    _count_recoveries(args, {law.name: law for law in chosen}, _law_recovery)


def _law_recovery(searching, law: suites.Law, seed: int) -> dict:
    units = {"units": law.units, "target_unit": law.target_unit}
    best = searching(*law.rows(2000, seed), classification=False, random_state=seed, **units)
    return {"score": float(law.is_recovered(to_estimator(best).set_params(clip=False)))}


def random(args) -> None:
    """Count the random formulas of 9 to 15 nodes that each variant recovers."""
    formulas = map(random_formula, range(args.first, args.first + args.count))
    _count_recoveries(args, {formula.text: formula for formula in formulas}, _formula_recovery)


def _formula_recovery(searching, formula, seed: int) -> dict:
    best = searching(*formula.rows(500, seed), classification=False, random_state=seed)
    unclipped = partial(best.predict, clip=False)
    return {"score": float(formula.is_recovered(unclipped, sum(map(len, best.features))))}


def _count_recoveries(args, problems: dict, measure) -> None:
    variants = {name: partial(search, name) for name in args.variants}
    runs = compare(variants, problems, seeds=1, measure=measure).runs
    found = runs.pivot(index="problem", columns="variant", values="score")
    results.show(found[found.min(axis=1) < 1], "Missed by some variant")
    results.show(found.sum().to_frame("recovered"), f"Of {len(found)} formulas")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command."""
    commands = Commands(__doc__)
    add = commands.add(tables, seeds=2)
    add("data", type=Path, help="holds the folders development, regression and applied")
    add("--results", type=Path, metavar="FILE", help="run again to resume it")
    add("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    add = commands.add(laws)
    add("laws", type=Path, help="one law on each line, as JSON")
    add("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    add = commands.add(random, first=200, count=30)
    add("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    commands.run(arguments)


if __name__ == "__main__":
    main()
