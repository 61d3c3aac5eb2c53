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
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd
import results
import suites
from command import make_parser, positive
from methods import NAMES, Method, method
from problems import Problem, in_folder

from few_deap import compare

_OPTIONAL = ("wall_seconds", "n_engineered", "sizes", "inputs")


def run(
    problems: Sequence[Problem],
    methods: Mapping[str, Method],
    seeds: Sequence[int],
    path: Path,
    *,
    shuffle_columns: bool = False,
    redo: Collection[str] = (),
) -> pd.DataFrame:
    """Give a record for each table, seed and method. Each method stops by its own rules."""
    shuffling = {"shuffle_columns": True} if shuffle_columns else {}  # Not every suite can.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r".* runs failed")  # The scripts list every failure.
        try:
            result = compare(
                methods,
                {problem.name: problem for problem in problems},
                seeds=seeds,
                max_evaluations=None,
                measure=partial(_measure, **shuffling),
                path=path,
                redo=redo,
            )
        except ValueError as error:
            raise SystemExit(str(error)) from error
    records = result.runs.rename(columns=results.NAMES)
    records = records.assign(**{name: None for name in _OPTIONAL if name not in records})
    return records.assign(inputs=[x if isinstance(x, list) else None for x in records["inputs"]])


def _measure(method: Method, problem: Problem, seed: int, **shuffling: bool) -> dict[str, Any]:
    record = method(problem.split(seed, **shuffling))
    if record.get("error") and not record.get("unfinished"):  # Only a failure is tried again.
        raise RuntimeError(record["error"])
    return record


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
