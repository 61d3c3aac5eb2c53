"""Compare survival methods by the random formulas that the default search recovers with each.

python benchmarks/survival.py development
python benchmarks/survival.py fresh

The development formulas may guide changes to the search. The fresh ones are listed in
survival_problems.txt. They are for one test of the finished search, and not for tuning.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

import results
from command import Commands
from plots import save
from random_formulas import RandomFormula, random_formula

import few_deap

SURVIVALS = ("epsilon_lexicase", "crowding", "random")
FRESH = Path(__file__).with_name("survival_problems.txt")
EVALUATIONS = 700


class _TermsOnly(few_deap.guided.GuidedEvaluator):
    """Leave out the fit of a whole curve. It breeds nothing, and would take most of the time."""

    def _with_curve(self, ensemble):
        return ensemble


def _without_curves(toolbox) -> None:
    evaluator = _TermsOnly(toolbox.task, toolbox.baseline().learner)
    toolbox.register("evaluate_ensemble", evaluator)
    toolbox.register("baseline", evaluator.baseline)


def recoveries(variants: Mapping[str, dict], formulas: Sequence[RandomFormula], **options):
    """Run the search with each variant's parameters. A run scores 1 if it recovers its formula."""
    models = {name: few_deap.FEWRegressor(clip=False, **own) for name, own in variants.items()}
    problems = {formula.text: formula for formula in formulas}
    return few_deap.compare(models, problems, seeds=1, measure=_recovery, **options)


def _recovery(model, formula: RandomFormula, seed: int) -> dict:
    model.fit(*formula.rows(500, seed))
    is_recovered = formula.is_recovered(model.predict, model.features_["size"].sum())
    return {"score": float(is_recovered), "model": model}


def development(args) -> None:
    """Run the formulas of consecutive seeds."""
    seeds = range(args.first, args.first + args.count)
    _study("development", [random_formula(seed) for seed in seeds], args)


def fresh(args) -> None:
    """Run the formulas that were set aside."""
    lines = (line.split(maxsplit=1) for line in FRESH.read_text("utf-8").splitlines())
    _study("fresh", [RandomFormula(text, int(nodes)) for nodes, text in lines], args)


def _study(group: str, formulas: Sequence[RandomFormula], args) -> None:
    path = args.results or results.FOLDER / f"survival_{group}.jsonl"
    variants = {name: {"survival": name, "configure": _without_curves} for name in SURVIVALS}
    result = recoveries(
        variants, formulas, max_evaluations=args.evaluations, path=path, n_jobs=args.jobs
    )
    results.show(result.summary(), f"The score is the share recovered, of {len(formulas)} formulas")
    results.show(result.tests(), "Sign tests")
    save(result.plot().figure, path.with_suffix(".png"))


def main(arguments: Sequence[str] | None = None) -> None:
    """Run the command."""
    commands = Commands(__doc__)
    for function, counts in ((development, {"first": 1000, "count": 60}), (fresh, {})):
        add = commands.add(function, evaluations=EVALUATIONS, jobs=1, **counts)
        add("--results", type=Path, metavar="FILE", help="run again to resume it")
    commands.run(arguments)


if __name__ == "__main__":
    main()
