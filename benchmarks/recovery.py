"""Count how often the search finds the very formula behind a table.

python benchmarks/recovery.py random --first 1000 --count 40 --seconds 3
python benchmarks/recovery.py feynman DATA/srbench/laws.jsonl --noise 0.01
python benchmarks/recovery.py other --group held_out

Only public names are used, so the script also measures an earlier release.
"""

import time
from collections.abc import Sequence
from pathlib import Path

import other_laws
import pandas as pd
import results
from command import Commands
from random_formulas import RandomFormula, random_formula
from suites import Law, read_laws
from timing import stopwatch

from few_deap import FEWRegressor, eaFEW, make_toolbox, tools

#: Each variant's population size, and its options for the toolbox.
VARIANTS = {
    "default": (50, {}),
    "population_2": (2, {}),
    "random_survival": (50, {"survival": "random"}),
}


def random(args) -> None:
    """Search for random formulas of 9 to 15 nodes, with the same CPU time for each variant."""
    records = []
    for seed in range(args.first, args.first + args.count):
        formula = random_formula(seed)
        found = {name: _search(formula, args.seconds, *VARIANTS[name]) for name in args.variants}
        records.append({"seed": seed, **found, "formula": formula.text})
        print(*records[-1].values(), flush=True)
    table = pd.DataFrame(records)[args.variants]
    results.show(table.sum().to_frame("recovered"), f"Of {args.count} formulas")


def _search(formula: RandomFormula, seconds: float, size: int, options: dict) -> bool:
    deadline, best = time.process_time() + seconds, tools.BestEnsemble()
    toolbox = make_toolbox(*formula.rows(500, 0), classification=False, random_state=0, **options)

    def is_found() -> bool:
        return formula.is_recovered(best.predict, sum(map(len, best.features)))

    def stop(*_) -> bool:
        return time.process_time() > deadline or (best.score > 1 - 1e-9 and is_found())

    eaFEW(toolbox.population(n=size), toolbox, 10_000, best=best, callback=stop)
    return is_found()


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
    add("--seconds", type=float, default=3.0, help="of CPU for each search (%(default)s)")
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
