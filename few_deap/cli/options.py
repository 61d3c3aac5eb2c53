"""Options that several commands share. Nothing slow is imported here."""

import functools
import math
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

Command = Callable[..., Any]
Decorator = Callable[[Command], Command]
INPUT = click.Path(exists=True, dir_okay=False, path_type=Path)
OUTPUT = click.Path(dir_okay=False, readable=False, allow_dash=True, path_type=Path)
COUNT = click.IntRange(min=1)
LEARNERS = ("linear", "tree", "forest", "boosting", "svm", "knn")
_SEPARATORS = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "space": " ", "pipe": "|"}
_MARKS = {"point": ".", "comma": ",", ".": ".", ",": ","}


class Number(click.FloatRange):
    """A range that also refuses NaN, which passes every comparison."""

    name = "number"

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        """Read the option."""
        if math.isnan(number := super().convert(value, param, ctx)):
            self.fail(f"{value} is not a number.", param, ctx)
        return number


def bundle(argument: str, *options: Decorator) -> Decorator:
    """Add several options, whose values reach the command as one dict."""

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gathering(**values: Any) -> Any:
            gathered = {name: values.pop(name) for name in names}
            return command(**values, **{argument: gathered})

        for option in reversed(options):
            option(gathering)
        names = [one.name for one in vars(gathering)["__click_params__"][-len(options) :]]
        return gathering

    return decorate


def _separator(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    mark = None if value is None else _SEPARATORS.get(value, value)
    if mark is not None and (len(mark) != 1 or mark in '"\r\n\0'):
        raise click.BadParameter(f"give one character or 'tab', not {value!r}.")
    return mark


def _decimal(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    if value is not None and value not in _MARKS:
        raise click.BadParameter(f"give 'point' or 'comma', not {value!r}.")
    return None if value is None else _MARKS[value]


def population_size(_: click.Context, __: click.Parameter, value: str | None) -> float | None:
    """Read a count, or a multiple of the number of columns."""
    if value is None:
        return None
    try:
        size = float(value[:-1]) if value.endswith("x") else int(value)
    except ValueError:
        size = 0
    if not 0 < size <= 1e6:
        raise click.BadParameter(
            f"give a count such as 50, or a multiple such as 2x; not {value!r}."
        )
    return size


def _column(name: str, text: str, **more: Any) -> Decorator:
    return click.option(name, metavar="COLUMN", help=text, **more)


reading = bundle(
    "reading",
    click.option("--separator", metavar="CHAR", callback=_separator, help="Such as ';' or tab."),
    click.option("--encoding", metavar="NAME", help="Such as utf-8 or cp1250."),
    click.option("--decimal", metavar="point|comma", callback=_decimal, help="The decimal mark."),
    click.option(
        "--date-order", type=click.Choice(["dmy", "mdy", "ymd"]), help="How to read 01/02/03."
    ),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option("--header-row", type=COUNT, metavar="N", help="The row that names the columns."),
    click.option(
        "--skip-row", type=COUNT, metavar="N", multiple=True, help="Leave out a row. Repeatable."
    ),
    click.option(
        "--missing", metavar="TEXT", multiple=True, help="Text that means no value. Repeatable."
    ),
)

_OTHER_ROLES = (
    click.option(
        "--task",
        type=click.Choice(["classification", "regression"]),
        help="By default inferred from the target.",
    ),
    _column("--group", "Rows with one value here stay on one side of every split."),
    _column("--weight", "The weight of each row."),
    _column("--ignore", "Leave out columns. Repeatable, or with commas.", multiple=True),
    _column("--categorical", "Read columns as categories, as written.", multiple=True),
    click.option(
        "--ordered",
        metavar="COLUMN=A,B,C",
        multiple=True,
        help="A category's levels, from the lowest up. Repeatable.",
    ),
    _column("--numeric", "Read columns as numbers, despite leading zeros.", multiple=True),
    click.option("--skip-unlabelled", is_flag=True, help="Leave out rows that have no target."),
)
roles = bundle(
    "roles",
    click.option("-t", "--target", metavar="COLUMN", required=True, help="The column to predict."),
    *_OTHER_ROLES,
)
roles_with_survival = bundle(
    "roles",
    click.option("-t", "--target", metavar="COLUMN", help="The column to predict."),
    _column("--time", "For survival, in place of --target: the time to the event or censoring."),
    _column("--event", "With --time: 1 or true for an event, 0 or false for censoring."),
    *_OTHER_ROLES,
)

TEST_SHARE = 0.25


def test_size(default: float | None, text: str) -> Decorator:
    """Make ``--test-size``."""
    return click.option(
        "--test-size",
        type=Number(0, 1, max_open=True),
        default=default,
        metavar="SHARE",
        help=f"The share of rows held out for the test.  [default: {TEST_SHARE}{text}]",
    )


seed = click.option(
    "--seed",
    "random_state",
    type=click.IntRange(0, 2**32 - 1),
    metavar="N",
    help="Decides the splits and the search.  [default: 0]",
)
jobs = click.option(
    "--jobs", "--n-jobs", "n_jobs", type=int, metavar="N", help="Workers; -1 uses every core."
)
report = click.option("--report", type=OUTPUT, help="Write an HTML report here.")
quiet = click.option("-q", "--quiet", is_flag=True, help="Show no progress.")
trust = click.option(
    "--trust",
    metavar="TYPE",
    multiple=True,
    help="Accept this type of object in the model file. Repeatable.",
)
keep = _column("--keep", "Copy columns, such as an ID, to the output.", multiple=True)
csv_output = click.option("-o", "--output", type=OUTPUT, help="The CSV file. By default stdout.")
verbatim = click.option(
    "--verbatim", is_flag=True, help="Put no ' before text that a spreadsheet would run."
)
terms = click.option(
    "--terms", type=COUNT, metavar="N", help="Use the front's best model of at most N terms."
)
