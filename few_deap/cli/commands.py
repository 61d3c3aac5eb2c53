"""The commands and their options. Each imports its work when it runs, so that --help is quick."""

from typing import Any

import click

from .._version import __version__
from . import options
from .console import Program
from .options import COUNT, INPUT, LEARNERS, OUTPUT, Decorator, Number

_SURVIVALS = ["epsilon_lexicase", "crowding", "tournament", "random"]


@click.group(cls=Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="few-deap")
def main() -> None:
    """Learn a few readable features from a table: CSV, xlsx, Parquet, Stata, SPSS, SAS or ARFF.

    \b
    few-deap fit data.csv --target label -o model.few --report report.html
    few-deap predict model.few new.csv
    """  # noqa: D301 (click keeps the lines that follow a backspace)


def _option(name: str, kind: Any, text: str, default: Any = None, **more: Any) -> Decorator:
    """Mirror a parameter of the estimators. If it is not given, their own default holds."""
    if isinstance(kind, list):
        kind = click.Choice(kind)
    elif isinstance(kind, click.IntRange):
        more["metavar"] = "N"
    shown = "" if default is None else f"  [default: {default}]"
    return click.option(*name.split(), type=kind, help=text + shown, **more)


def _repeatable(name: str, metavar: str, text: str) -> Decorator:
    return _option(name, str, text, metavar=metavar, multiple=True)


@main.command()
@click.argument("data", type=INPUT)
@click.option("-o", "--output", type=OUTPUT, help="Save the model here.")
@options.report
@options.roles_with_survival
@options.test_size(None, "; under 1,000 rows, resampling")
@_option("--stability", COUNT, "Rerun the search on N halves of the rows, and count the formulas.")
@options.bundle(
    "parameters",
    _option("--estimator", ["auto", *LEARNERS], "The learner.", "linear"),
    _option(
        "--loss",
        str,
        "For regression: squared_error, absolute_error, huber, poisson, gamma, binomial, or "
        "such as quantile:0.9 and tweedie:1.5.",
        metavar="NAME",
    ),
    _option("--noise", ["auto", "additive", "proportional"], "How errors grow with y.", "auto"),
    _option("--exposure", str, "Predictions are proportional to this.", metavar="COLUMN"),
    _option("--offset", str, "Added to the score, before the link.", metavar="COLUMN"),
    _option("--trials", str, "The target counts successes out of these.", metavar="COLUMN"),
    _option("--search", ["guided", "paper"], "The kind of search.", "guided"),
    _option(
        "--population-size",
        str,
        "Features in the population; 2x is twice the columns.",
        50,
        metavar="N",
        callback=options.population_size,
    ),
    _option("--generations", click.IntRange(min=0), "The most generations.", 100),
    _option("--max-depth", COUNT, "The most nested operators. For the paper, 3 by default."),
    _option("--output-type", ["float", "bool", "mixed"], "The type of engineered features."),
    _repeatable("--operators", "NAMES", "Such as add,mul,div, or plain."),
    _option("--fitness", ["r2", "correlation", "fisher", "silhouette"], "Judges one feature."),
    _option("--survival", _SURVIVALS, "Chooses the next generation.", _SURVIVALS[0]),
    _option("--crossover-rate", Number(0, 1), "The share of crossovers.", 0.5),
    _option("--max-engineered", click.IntRange(min=0), "The most engineered features."),
    _option("--max-terms", COUNT, "The most features, raw columns included."),
    _option(
        "--form",
        str,
        "The whole model, such as '{Vmax} * conc / ({K} + conc)'. Nothing is searched.",
        metavar="FORMULA",
    ),
    _option("--by", str, "Constants may differ by the levels of this.", metavar="COLUMN"),
    _repeatable(
        "--initial-feature --initial-features initial_features",
        "FORMULA",
        "A formula to start from. Repeatable.",
    ),
    _repeatable("--include", "FORMULA", "A column or formula that is in every model. Repeatable."),
    _repeatable(
        "--adjust-for",
        "COLUMN",
        "Columns that are in every model, and in no formula. Repeatable, or with commas.",
    ),
    _repeatable(
        "--monotonic --monotonic-cst monotonic_cst",
        "COLUMN=1|-1",
        "The prediction never falls (1) or never rises (-1) with a column. Repeatable.",
    ),
    _repeatable(
        "--interaction --interaction-cst interaction_cst",
        "A,B,C",
        "Columns that may share a term. Repeatable. Or pairwise, or no_interactions.",
    ),
    _repeatable(
        "--unit units",
        "COLUMN=UNIT",
        "A column's unit, or the target's, such as speed=m/s. Repeatable.",
    ),
    _option("--target-unit", str, "The target's unit, such as N.", metavar="UNIT"),
    _repeatable(
        "--vector vectors",
        "NAME=PT,ETA,PHI",
        "A particle's columns, with its mass as an optional fourth. Repeatable.",
    ),
    _repeatable(
        "--period periods",
        "COLUMN=PERIOD",
        "The period of a column such as a direction. Repeatable.",
    ),
    _option("--scoring", str, "A scikit-learn score, such as roc_auc.", metavar="NAME"),
    _option("--cv", click.IntRange(min=2), "Folds of the internal validation."),
    _option("--patience", COUNT, "Stop after this many generations with no gain."),
    _option("--max-time", Number(min=0), "Stop after this long.", metavar="SECONDS"),
    _option("--max-evaluations", COUNT, "Stop after evaluating this many formulas."),
    click.option(
        "--clip/--no-clip",
        default=None,
        help="Hold a regressor near the target's range, or nowhere. By default a trend or a law "
        "extrapolates, and other columns are held.",
    ),
    options.jobs,
    options.seed,
)
@click.option("--warm-start", type=INPUT, metavar="MODEL", help="Continue this model's search.")
@options.trust
@options.quiet
@options.reading
def fit(**given: Any) -> None:
    """Learn features and a model, and score them on unseen rows."""
    from .fitting import fit

    fit(**given)


@main.command()
@click.argument("model", type=INPUT)
@click.argument("data", type=INPUT)
@options.csv_output
@click.option("--probabilities", is_flag=True, help="Add each class's probability.")
@click.option(
    "--interval",
    "coverage",
    type=Number(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Add low and high, which hold this share of new targets, such as 0.9.",
)
@click.option(
    "--survival-at",
    type=Number(min=0),
    metavar="TIME",
    multiple=True,
    help="Add the probability of no event by this time. Repeatable.",
)
@options.keep
@options.verbatim
@options.terms
@options.trust
@options.reading
def predict(**given: Any) -> None:
    """Write a prediction for each row, as CSV."""
    from .applying import predict

    predict(**given)


@main.command()
@click.argument("model", type=INPUT)
@click.argument("data", type=INPUT)
@options.csv_output
@options.keep
@options.verbatim
@options.terms
@options.trust
@options.reading
def transform(**given: Any) -> None:
    """Write the features of each row, as CSV."""
    from .applying import transform

    transform(**given)


@main.command()
@click.argument("model", type=INPUT)
@options.report
@options.terms
@options.trust
def show(**given: Any) -> None:
    """Describe a model, and the columns that it needs."""
    from .describing import describe

    describe(**given)


@main.command()
@click.argument("model", type=INPUT)
@click.option("-o", "--output", type=OUTPUT, help="The file to write. By default stdout.")
@click.option(
    "--format",
    "form",
    type=click.Choice(["python", "latex", "sympy", "text"]),
    help="By default python, or what a name in .tex or .txt suggests.",
)
@click.option("--equation", is_flag=True, help="Write the whole linear model, by default as text.")
@options.terms
@options.trust
def export(**given: Any) -> None:
    """Write the formulas as Python, LaTeX, SymPy or text."""
    from .describing import export

    export(**given)


@main.command()
@click.argument("data", type=INPUT)
@options.report
@options.roles
@options.test_size(options.TEST_SHARE, "")
@_option(
    "--resamples",
    click.IntRange(min=2),
    "Hold out no test rows: rank on all, and score by ranking afresh in N folds.",
)
@_option("--estimator", list(LEARNERS), "The learner that judges subsets.", "forest")
@_option("--scoring", str, "A scikit-learn score. By default ROC AUC, or R².", metavar="NAME")
@_option("--subsets", COUNT, "Subsets to score. By default 10 a column, and at least 256.")
@_option("--cv", click.IntRange(min=2), "Folds for each subset's score.", 3)
@_option("--tolerance", Number(min=0), "The score that a smaller subset may give up.", 0.005)
@_option("--max-rows", click.IntRange(min=20), "Rank on a sample of this size.", 5000)
@options.jobs
@options.seed
@options.quiet
@options.reading
def rank(**given: Any) -> None:
    """Rank the columns, find their interactions, and suggest a subset."""
    from .ranking import rank

    rank(**given)
