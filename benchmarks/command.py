"""Command lines that the benchmarks share."""

import argparse
from pathlib import Path

from results import FOLDER
from threadpoolctl import threadpool_limits


def positive(text: str) -> int:
    """Read a count of one or more."""
    if int(text) < 1:
        raise argparse.ArgumentTypeError("must be 1 or more")
    return int(text)


def make_parser(description: str, name: str, n_seeds: int) -> argparse.ArgumentParser:
    """Start the parser of a command that runs on a folder of tables, and resumes."""
    parser = _parser(description)
    add = parser.add_argument
    add("folder", type=Path, help="holds the tables, as NAME.tsv.gz")
    add("--tables", nargs="+", default=(), metavar="NAME", help="default: all")
    add("--seeds", type=positive, default=n_seeds, metavar="N", help="seeds 0 to N-1 (%(default)s)")
    add("--results", type=Path, default=FOLDER / f"{name}.jsonl", metavar="FILE")
    add("--redo", nargs="+", default=(), metavar="METHOD", help="measure these again")
    return parser


class Commands:
    """A command whose first word names a function."""

    def __init__(self, description: str) -> None:
        self.parser = _parser(description)
        self.commands = self.parser.add_subparsers(required=True)

    def add(self, function, **counts):
        """Add a function with options that are counts, and return its `add_argument`."""
        parser = self.commands.add_parser(function.__name__, description=function.__doc__)
        parser.set_defaults(function=function)
        for name, default in counts.items():
            parser.add_argument(f"--{name}", type=positive, default=default, help="(%(default)s)")
        return parser.add_argument

    def run(self, arguments) -> None:
        """Call the chosen function, on one thread."""
        args = self.parser.parse_args(arguments)
        with threadpool_limits(1):
            args.function(args)


def _parser(description: str) -> argparse.ArgumentParser:
    formatter = argparse.RawDescriptionHelpFormatter
    return argparse.ArgumentParser(description=description, formatter_class=formatter)
