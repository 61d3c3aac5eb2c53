"""Measure score against size on real tables.

python benchmarks/readability.py applied DATA/applied
python benchmarks/readability.py applied DATA/small --seeds 6
python benchmarks/readability.py applied DATA/applied --max-terms 8
python benchmarks/readability.py blackbox DATA/srbench/blackbox
"""

import re
from collections.abc import Sequence
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import results
import suites
from command import Commands
from timing import stopwatch

from few_deap import FEWClassifier, FEWRegressor, FEWSurvival, gp
from few_deap.gp.interpreter import compute
from few_deap.gp.trees import from_tree

_WAVE = re.compile(r"\b(?:sin|cos)\((?![^()]*\b(?:hour|weekday|month|days)\()")


def applied(args) -> None:
    """Fit each table of a folder of real tables, on several splits."""
    records, sizes = [], []
    for table in suites.applied_tables(args.folder, args.tables):
        options = {"loss": "poisson", "exposure": table.exposure} if table.task == "count" else {}
        fits = []
        for split in map(table.split, range(args.seeds)):
            kind = {"class": FEWClassifier, "survival": FEWSurvival}.get(table.task, FEWRegressor)
            model = kind(max_terms=args.max_terms, random_state=split.seed, **options)
            with stopwatch() as times:
                model.fit(split.X_train, split.y_train)
            features = model.features_
            fits.append(list(zip(features["formula"], features["importance"], strict=True)))
            sizes += features["size"].tolist()
            records.append(
                {
                    "table": table.name,
                    "survival": table.task == "survival",
                    "score": table.score(model, split),
                    "terms": len(features),
                    "exotic": any(" XOR " in x or _WAVE.search(x) for x in features["formula"]),
                    "protected": _count_protected(model, split.X_train),
                    "seconds": times["seconds"],
                }
            )
            print(f"{table.name}, seed {split.seed}: {model.equation()}", flush=True)
        pairs = [suites.agreement(*pair) for pair in combinations(fits, 2)]
        records[-1]["agreement"] = np.mean(pairs) if pairs else np.nan
    frame = pd.DataFrame(records)
    survival, measures = frame.pop("survival"), ["mean", "median", "sum"]
    results.show(frame.groupby("table", sort=False).mean(), "Means over the seeds")
    results.show(frame.drop(columns="table").agg(measures), "All fits")
    results.show(frame[~survival].drop(columns="table").agg(measures), "Without survival")
    print(f"Terms of at most 7 nodes: {np.mean(np.array(sizes) <= 7):.1%}")


def _count_protected(model, X: pd.DataFrame) -> int:
    """Count the formulas that leave an operator's domain, or divide across zero, in training."""
    columns = model.encoder_.transform(X).T
    pset = model.model_.chosen.features.pset

    def relies(part: gp.Expr) -> bool:
        if not part.args or part.operator.domain is None:
            return False
        arguments = [compute(one, columns) for one in part.args]
        across = part.name == "div" and np.min(arguments[1]) < 0 < np.max(arguments[1])
        return bool(across or not np.all(part.operator.domain(*arguments)))

    formulas = [from_tree(tree, pset) for tree in model.model_.chosen.features.trees]
    return sum(any(relies(part) for _, part in one.parts()) for one in formulas)


def blackbox(args) -> None:
    """Fit SRBench's black-box tables, on its first split."""
    records = {}
    for path in sorted(args.folder.glob("*.tsv.gz")):
        split, model = suites.blackbox_split(path), FEWRegressor(random_state=0)
        with stopwatch() as times:
            model.fit(split.X_train, split.y_train)
        records[path.name.partition(".")[0]] = {
            "score": max(model.score(split.X_test, split.y_test), 0),
            "nodes": suites.count_nodes(model),
            "seconds": times["seconds"],
        }
    frame = pd.DataFrame(records).T
    results.show(frame)
    print(frame.agg(["mean", "median"]).round(4))


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command."""
    commands = Commands(__doc__)
    add = commands.add(applied, seeds=2)
    add("folder", type=Path, help="holds tables.csv, and each table as NAME.csv.gz")
    add("--tables", nargs="+", default=(), metavar="NAME", help="default: all")
    add("--max-terms", type=int, metavar="N")
    commands.add(blackbox)("folder", type=Path, help="holds the tables, as NAME.tsv.gz")
    commands.run(arguments)


if __name__ == "__main__":
    main()
