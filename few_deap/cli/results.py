"""What ``few-deap fit`` finds out about its model, on the terminal and in the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..estimators.subsamples import stability
from ..report.confidence import confirmed_cells, confirmed_notes, stability_cells
from ..report.model_report import model_report
from ..report.page import Cells
from .console import aligned, counted, show_results, tell, tell_notes
from .dataset import Dataset
from .output import write
from .scoring import confirm_on, interval_line, score_table, silent

_MOST_LINES = 30


class Results:
    """A fitted model's test scores, and how sure they and its terms are."""

    def __init__(self, model: Any, train: Dataset, test: Dataset) -> None:
        self.model, self.train, self.test = model, train, test
        self.scores = score_table(model, train, test) if len(test) else []
        self.interval = interval_line(model, test, self.scores[1][0]) if self.scores[1:] else None
        self.confirmed, self.notes = confirm_on(model, test)
        self.stable: pd.DataFrame | None = None
        tell_notes(self.notes)

    def add_stability(self, n_repeats: int, *, quiet: bool) -> bool:
        """Rerun the search on halves of the training rows. False means that Ctrl-C stopped it."""
        rows = self.train
        options: Any = {"sample_weight": rows.weights, "groups": rows.groups, "verbose": not quiet}
        try:
            self.stable = stability(self.model, rows.X, rows.target, n_repeats=n_repeats, **options)
        except ValueError as error:  # The fit itself is still worth its report.
            tell(f"Warning: --stability failed on half of the rows: {error}")
        except KeyboardInterrupt:
            tell("--stability was interrupted, and is left out.")
            return False
        return True

    def write_report(self, path: Path, facts: Sequence[str], notes: Sequence[str]) -> None:
        """Write the HTML report."""
        page = model_report(
            silent(self.model),
            facts=facts,
            test_scores=self.scores,
            rows=(self.train.X, self.train.target),
            test_rows=(self.test.X, self.test.target) if len(self.test) else None,
            interval=self.interval,
            confirmed=self.confirmed,
            stable=self.stable,
            notes=[*notes, *self.notes],
        )
        write(path, page)

    def show(self, *, quiet: bool) -> None:
        """Print the summary and the tables. The test scores come last."""
        model, blocks = self.model, [self.model.summary()]
        if self.stable is not None:
            cells = stability_cells(model, self.stable)
            blocks.append(f"On random halves of the training rows:\n{_shortened(cells, [1, 2, 3])}")
        if self.confirmed is not None:
            cells = confirmed_cells(model, self.confirmed)
            head = f"Coefficients, fitted again on {counted(len(self.test), 'test row')}:"
            table = _shortened(cells, range(3, 5))
            blocks.append("\n".join([head, table, *confirmed_notes(model, self.confirmed)]))
        if self.interval:
            blocks.append(self.interval)
        if self.scores:
            blocks.append(aligned(self.scores, text=[0]))
        show_results(self.train.task_line, blocks, quiet=quiet)


def _shortened(cells: Cells, text: Sequence[int]) -> str:
    hidden = len(cells) - 1 - _MOST_LINES
    rest = f"\n... and {hidden:,} more, which --report shows." if hidden > 0 else ""
    return aligned(cells[: 1 + _MOST_LINES], text=text) + rest
