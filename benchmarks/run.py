"""Run methods on a folder of tables, append to a results file, and print a table.

    python benchmarks/run.py DATA/benchmark --methods svc_tuned default paper:max_depth=2
    python benchmarks/run.py DATA/applied --suite applied --seeds 2 --methods default boosting

The folder holds files NAME.tsv.gz, with the label in the column `target`; the applied suite has a
tables.csv instead. Run the command again to resume: finished fits are kept, and failed ones are
tried again. Everything runs on one thread.
"""

import argparse
import warnings
from collections.abc import Collection, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
import results
import suites
from command import make_parser, positive
from methods import NAMES, Method, method
from problems import Problem, Split, in_folder
from threadpoolctl import threadpool_limits
from tqdm import tqdm

_OPTIONAL = ("score", "seconds", "wall_seconds", "error", "n_engineered", "sizes", "inputs")


def run(
    problems: Sequence[Problem],
    methods: Mapping[str, Method],
    seeds: Sequence[int],
    path: Path,
    *,
    shuffle_columns: bool = False,
    redo: Collection[str] = (),
) -> pd.DataFrame:
    """Give a record for each problem, seed and method, measuring those that the file lacks.

    Methods take turns on each split, so that a change in the machine's load falls on all alike.
    """
    records = results.read(path)
    cells = {
        (problem.name, name, seed, shuffle_columns, problem.classification): (problem, seed, name)
        for seed, problem, name in product(seeds, problems, methods)
    }
    pending = {
        key: cell for key, cell in cells.items() if cell[2] in redo or not _done(records.get(key))
    }
    loaded, split = None, None
    shuffling = {"shuffle_columns": True} if shuffle_columns else {}  # Not every suite can.
    with tqdm(total=len(cells), initial=len(cells) - len(pending), unit="fit") as bar:
        for key, (problem, seed, name) in pending.items():
            bar.set_postfix_str(f"{problem.name} {name}")
            if loaded != (problem, seed):
                loaded = (problem, seed)
                split = problem.split(seed, **shuffling)
            records[key] = dict(zip(results.KEY, key, strict=True)) | _measure(methods[name], split)
            results.append(path, records[key])
            bar.update()
    return pd.DataFrame([dict.fromkeys(_OPTIONAL) | records[key] for key in cells])


def _done(record: dict[str, Any] | None) -> bool:
    return record is not None and (not record.get("error") or record.get("unfinished", False))


def _measure(method: Method, split: Split) -> dict[str, Any]:
    with warnings.catch_warnings(record=True) as caught, threadpool_limits(1):
        warnings.simplefilter("always")
        try:
            record = method(split)
        except Exception as error:
            record = {"error": f"{type(error).__name__}: {error}"}
    messages = {f"{one.category.__name__}: {one.message!s:.200}" for one in caught}
    return record | {"warnings": sorted(messages)}


def _problems(args: argparse.Namespace) -> list[Any]:
    if args.suite and args.shuffle_columns:
        raise SystemExit("--shuffle-columns does not go with --suite.")
    if args.suite == "applied":
        tables = suites.applied_tables(args.folder, args.tables)
        problems = [one for one in tables if one.task != "survival"]
    elif args.suite == "blackbox":
        problems = suites.blackbox_tables(args.folder, args.tables)
    else:
        problems = in_folder(args.folder, args.tables, args.regression)
    if not problems:
        raise SystemExit("Tables of survival times are measured by readability.py.")
    if args.smallest:
        problems = sorted(problems, key=lambda one: one.split(0).X_train.size)[: args.smallest]
    return problems


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command."""
    parser = make_parser(__doc__, "run", 3)
    add = parser.add_argument
    add(
        "--methods",
        nargs="+",
        required=True,
        metavar="NAME[:option=value,...]",
        help=f"of {', '.join(NAMES)}; time ratios are to the first",
    )
    add("--suite", choices=["applied", "blackbox"], help="split and score by this suite's rules")
    add("--smallest", type=positive, metavar="N", help="only the N tables with the fewest cells")
    add("--regression", action="store_true", help="the targets are numbers, not classes")
    add("--shuffle-columns", action="store_true")
    add("--peers", type=Path, metavar="DIR", help="holds an environment named after each peer")
    add("--timeout", type=float, metavar="SECONDS", help="a peer's limit for one table")
    parser.set_defaults(results=None)
    args = parser.parse_args(arguments)
    records = run(
        _problems(args),
        {text: method(text, args.peers, args.timeout) for text in args.methods},
        range(args.seeds),
        # Suites share names of tables, so each has its own file.
        args.results or results.FOLDER / f"{args.suite or 'run'}.jsonl",
        shuffle_columns=args.shuffle_columns,
        redo=args.redo,
    )
    results.report(records)


if __name__ == "__main__":
    main()
