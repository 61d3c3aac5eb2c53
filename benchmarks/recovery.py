"""Count how often the search finds the very formula behind a table.

python benchmarks/recovery.py random --first 1000 --count 40 --seconds 3
python benchmarks/recovery.py feynman DATA/srbench/laws.jsonl --noise 0.01
python benchmarks/recovery.py other --group held_out

Only public names are used, so `feynman` and `other` also measure an earlier release.
"""

from collections.abc import Sequence
from pathlib import Path

import other_laws
import pandas as pd
import results
from command import Commands
from random_formulas import random_formula
from suites import Law, read_laws
from survival import recoveries
from timing import stopwatch

from few_deap import FEWRegressor

VARIANTS = {
    "default": {},
    "population_2": {"population_size": 2},
    "random_survival": {"survival": "random"},
}


def random(args) -> None:
    """Search for random formulas of 9 to 15 nodes, with the same time for each variant."""
    formulas = [random_formula(seed) for seed in range(args.first, args.first + args.count)]
    variants = {name: VARIANTS[name] for name in args.variants}
    result = recoveries(variants, formulas, max_evaluations=None, max_time=args.seconds)
    found = result.runs.pivot(index="problem", columns="variant", values="score")[args.variants]
    results.show(found.astype("Int64"))
    results.show(found.sum().astype(int).to_frame("recovered"), f"Of {args.count} formulas")


def feynman(args) -> None:
    """Fit SRBench's laws at the defaults."""
    _fit_laws(read_laws(args.laws), args)


def other(args) -> None:
    """Fit laws from chemistry, biology and economics at the defaults."""
    _fit_laws({"tuning": other_laws.TUNING, "held_out": other_laws.HELD_OUT}[args.group], args)


def _fit_laws(laws: Sequence[Law], args) -> None:
    records = []
    for law in laws:
        units = {"units": law.units, "target_unit": law.target_unit} if args.units else {}
        model = FEWRegressor(clip=False, random_state=0, **units)
        with stopwatch() as times:
            model.fit(*law.rows(2000, 0, args.noise))
        records.append({"recovered": law.is_recovered(model), "seconds": times["seconds"]})
        print(
            law.name, *records[-1].values(), *model.features_["formula"][:3], sep="  ", flush=True
        )
    results.show(pd.DataFrame(records).agg(["sum", "mean"]), f"Of {len(laws)} laws")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command."""
    commands = Commands(__doc__)
    add = commands.add(random, first=1000, count=40)
    add("--seconds", type=float, default=3.0, help="for each search (%(default)s)")
    add("--variants", nargs="+", choices=VARIANTS, default=list(VARIANTS))
    for function in (feynman, other):
        add = commands.add(function)
        add("--noise", type=float, default=0.0, help="a share of the root mean square of y")
        add("--units", action="store_true", help="give the search the units")
        if function is feynman:
            add("laws", type=Path, help="one law on each line, as JSON")
        else:
            add("--group", choices=["tuning", "held_out"], default="tuning")
    commands.run(arguments)


if __name__ == "__main__":
    main()
