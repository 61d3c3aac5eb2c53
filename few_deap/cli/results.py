"""What ``few-deap fit`` finds out about its model, on the terminal and in the report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from ..estimators.assessment import wording
from ..estimators.assessment.assessing import assess, stability
from ..estimators.assessment.baseline import silent
from ..estimators.assessment.result import Assessment
from ..model.fitted import clip_of
from ..model.summary import summary_text
from ..report.model_report import model_report
from ..report.page import Cells
from ..tables.names import aligned, counted
from .console import show_results, tell, tell_notes
from .dataset import Dataset
from .output import write
from .scoring import confirm_on, held_out_scores, interval_lines, score_cells

_MOST_LINES = 30


class Results:
    """A fitted model's test scores, and how sure they and its terms are."""

    def __init__(self, model: Any, train: Dataset, test: Dataset) -> None:
        self.model, self.train, self.test = model, train, test
        self.scores = held_out_scores(model, train, test) if len(test) else None
        self.confirmed, self.notes = confirm_on(model, test)
        self.stable: pd.DataFrame | None = None
        self.assessment: Assessment | None = None
        tell_notes(self.notes)

    def resample(self, n_repeats: int | None, *, assessing: bool, quiet: bool) -> bool:
        """Rerun the search on parts of the training rows. False means that Ctrl-C stopped it."""
        rows, name = self.train, "The assessment" if assessing else "--stability"
        options: Any = {"sample_weight": rows.weights, "groups": rows.groups, "verbose": not quiet}
        options |= {"n_repeats": n_repeats} if n_repeats else {}
        try:
            if assessing:
                self.assessment = assess(self.model, rows.X, rows.target, **options)
                self.scores = self.assessment.scores
                self.stable = self.assessment.terms if n_repeats else None
            else:
                self.stable = stability(self.model, rows.X, rows.target, **options)
        except ValueError as error:  # The fit itself is still worth its report.
            self.notes.append(f"{name} failed, and is left out: {error}")
            tell(f"Warning: {self.notes[-1]}")
        except KeyboardInterrupt:
            tell(f"{name} was interrupted, and is left out.")
            return False
        return True

    def write_report(self, path: Path, facts: Sequence[str], notes: Sequence[str]) -> None:
        """Write the HTML report."""
        page = model_report(
            silent(self.model),
            facts=facts,
            test_scores=self._score_cells(),
            rows=(self.train.X, self.train.target),
            test_rows=(self.test.X, self.test.target) if len(self.test) else None,
            findings=self._findings(),
            confirmed=self.confirmed,
            stable=self.stable,
            assessment=self.assessment,
            notes=[*notes, *self.notes],
        )
        write(path, page)

    def show(self, *, quiet: bool) -> None:
        """Print the summary and the tables. The test scores come last."""
        model, found = self.model, self.assessment
        # One table of intervals: a curve's constants, or else the resampled coefficients.
        resampled = None if found is None or _is_curve(model) else found.coefficients
        title, clip = type(model).__name__, clip_of(model)
        blocks = [summary_text(model.model_, title, clip=clip, with_constants=resampled is None)]
        if self.stable is not None:
            cells: Cells = wording.stability_cells(model, self.stable)
            blocks.append(f"On random halves of the training rows:\n{_shortened(cells, 3)}")
        if self.confirmed is not None:
            cells = wording.confirmed_cells(model, self.confirmed)
            head = f"Coefficients, fitted again on {counted(len(self.test), 'test row')}:"
            table = _shortened(cells, 1 + ("class" in self.confirmed))
            blocks.append("\n".join([head, table, *wording.confirmed_notes(model, self.confirmed)]))
        if found is not None:
            if resampled is not None:
                cells = wording.coefficient_cells(model, resampled, found.terms)
                notes = wording.coefficient_notes(model, found.n_halves)
                blocks.append("\n".join([_shortened(cells, 1), *notes]))
            method = wording.method_line(found.n_tested, found.n_folds)
            blocks.append("\n".join([method, *found.calibration_lines()]))
        if self.scores is not None:
            blocks += ["\n".join(self._findings()), aligned(self._score_cells(), text=[0])]
        show_results(self.train.task_line, blocks, quiet=quiet)

    def _score_cells(self) -> Cells:
        n_rows = len(self.test) if self.assessment is None else self.assessment.n_tested
        return [] if self.scores is None else score_cells(self.scores, n_rows)

    def _findings(self) -> list[str]:
        if self.scores is None:
            return []
        return [wording.verdict(self.model, self.scores), *interval_lines(self.scores)]


def _is_curve(model: Any) -> bool:
    """Tell the user's own form, or a law with constants inside its terms."""
    fit = model.model_.chosen
    is_law = fit.constants is not None and fit.constants.form is not None
    parts = (part for term in fit.features.terms for _, part in term.parts())
    return model.form is not None or (is_law and any(part.value is not None for part in parts))


def _shortened(cells: Cells, n_texts: int) -> str:
    """Lay out a table whose last columns are text."""
    hidden = len(cells) - 1 - _MOST_LINES
    rest = f"\n... and {hidden:,} more, which --report shows." if hidden > 0 else ""
    return aligned(cells[: 1 + _MOST_LINES], text=range(-n_texts, 0)) + rest
