"""Repeat the paper's epistasis example, with the columns shuffled.

    python benchmarks/epistasis.py DATA/benchmark --tables gametes_20

The true pair of a GAMETES table is its last two columns.
"""

import results
from command import make_parser
from methods import method
from problems import in_folder
from run import run

METHODS = [f"paper:estimator={name},output_type=bool,max_depth=2" for name in ("tree4", "lr")]


def main(arguments=None):
    """Run the command."""
    parser = make_parser(__doc__, "epistasis", 10)
    parser.add_argument("--methods", nargs="+", default=METHODS, help="as for run.py")
    parser.add_argument("--accuracy", type=float, default=0.72, help="the bar (%(default)s)")
    args = parser.parse_args(arguments)
    problems = in_folder(args.folder, args.tables)
    methods = {name: method(name) for name in args.methods}
    records = run(
        problems, methods, range(args.seeds), args.results, shuffle_columns=True, redo=args.redo
    )
    results.show_failures(records)
    pairs = {problem.name: set(problem.load(0)[0].columns[-2:]) for problem in problems}
    read = [
        (pairs[row["table"]], [set(one) for one in row["inputs"] or ()])
        for row in records.to_dict("records")
    ]
    records["pair in a feature"] = [any(pair <= one for one in inputs) for pair, inputs in read]
    records["pair in the top one"] = [
        any(pair <= one for one in inputs[:1]) for pair, inputs in read
    ]
    records["pair alone"] = [pair in inputs for pair, inputs in read]
    records["accurate"] = records["score"].astype(float) >= args.accuracy
    records["found and accurate"] = records["accurate"] & records["pair in a feature"]
    groups = records.groupby(["table", "method"])
    results.show(groups[list(records.columns[-5:])].sum(), f"Seeds, of {args.seeds}")
    results.show(groups[["score", "n_engineered"]].agg(["mean", "min", "max"]), "Test accuracy")


if __name__ == "__main__":
    main()
