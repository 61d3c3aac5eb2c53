r"""Repeat the paper's study of fitness measures and survival methods.

    python benchmarks/study.py DATA/tuning

The defaults are a reduced protocol. The paper's grid, with our choice of seeds and generations:

    python benchmarks/study.py DATA/tuning --populations 10 50 100 --depths 2 3 \
        --generations 100 --seeds 30
"""

from itertools import product
from pathlib import Path

import pandas as pd
import results
from command import make_parser, positive
from methods import LEARNERS, method
from plots import box_grid, save
from problems import in_folder
from run import run

from few_deap.comparison.significance import pairwise_wilcoxon

FACTORS = {
    "fitness": ("r2", "silhouette", "fisher"),
    "survival": ("epsilon_lexicase", "random", "tournament", "crowding"),
}


def settings(args):
    """Give each method's options, under the name that run.py would take."""
    grid = {
        **FACTORS,
        "estimator": args.learners,
        "population_size": args.populations,
        "max_depth": args.depths,
        "generations": [args.generations],
    }
    rows = [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]
    names = ["paper:" + ",".join(f"{key}={value}" for key, value in row.items()) for row in rows]
    return pd.DataFrame(rows, index=names)


def compare(records, factor, others):
    """Test a factor's levels on each table. Runs are paired by the seed and the other options."""
    tests = {}
    for table, own in records.groupby("table"):
        scores = own.pivot(index=["seed", *others], columns=factor, values="score").astype(float)
        tests[table] = pairwise_wilcoxon(scores[list(FACTORS[factor])])
    return pd.concat(tests)


def main(arguments=None):
    """Run the command."""
    parser = make_parser(__doc__, "study", 5)
    add = parser.add_argument
    add("--learners", nargs="+", default=["lr", "tree", "knn"], choices=list(LEARNERS))
    add("--populations", nargs="+", type=positive, default=[10])
    add("--depths", nargs="+", type=positive, default=[3])
    add("--generations", type=positive, default=20)
    add("--plots", type=Path, default=results.FOLDER, metavar="DIR")
    args = parser.parse_args(arguments)
    grid = settings(args)
    methods = {name: method(name) for name in grid.index}
    problems = in_folder(args.folder, args.tables)
    records = run(problems, methods, range(args.seeds), args.results, redo=args.redo)
    records = records.join(grid.drop(columns="generations"), on="method")
    results.show_failures(records)
    for factor in FACTORS:
        means = records.pivot_table(index="table", columns=factor, values="score", margins=True)
        results.show(means, "Mean test accuracy")
        others = grid.columns.drop([factor, "generations"])
        results.show(compare(records, factor, others), "Wilcoxon, Holm-corrected on each table")
        save(box_grid(records, factor, 4), args.plots / f"study_{factor}.png")


if __name__ == "__main__":
    main()
