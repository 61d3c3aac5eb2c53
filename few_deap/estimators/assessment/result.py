"""What ``assess`` found."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from ...tables.names import aligned
from . import wording
from .calibration import Calibration


@dataclass(frozen=True, eq=False)
class Assessment:
    """The result of :func:`few_deap.assess`. Every interval is a 95% one."""

    #: The estimator that was fitted on all rows.
    model: Any
    #: A row for each score: ``score``, ``low``, ``high``, the ``raw`` columns' score, and their
    #: ``difference``, with ``difference_low`` and ``difference_high``.
    scores: pd.DataFrame
    #: ``slope``, ``slope_low``, ``slope_high``, ``intercept`` and ``curve``. It is None for a
    #: classifier that gives no probabilities.
    calibration: Calibration | None
    #: As :func:`few_deap.stability` gives it.
    terms: pd.DataFrame
    #: For each ``column`` and ``value``: the ``effect``, ``low`` and ``high``.
    effects: pd.DataFrame
    #: For each ``formula`` of a linear model: ``coef``, ``low`` and ``high``. Where the link
    #: allows, also ``step``, ``ratio``, ``ratio_low`` and ``ratio_high``.
    coefficients: pd.DataFrame | None
    #: How many rows were tested, how many folds they were in, and how many halves were drawn.
    n_tested: int
    n_folds: int
    n_halves: int

    def summary(self) -> str:
        """Describe the result.

        Returns
        -------
        str
            The scores, whether they beat the raw columns', the calibration and the terms.
        """
        scores = aligned(wording.interval_cells(self.scores), text=[0])
        lines = [wording.method_line(self.n_tested, self.n_folds), scores]
        blocks = [
            "\n".join([*lines, wording.verdict(self.model, self.scores), *self.calibration_lines()])
        ]
        if self.coefficients is not None:
            cells = wording.coefficient_cells(self.model, self.coefficients, self.terms)
            notes = wording.coefficient_notes(self.model, self.n_halves)
            blocks.append("\n".join([aligned(cells, text=[-1]), *notes]))
        else:
            blocks.append(aligned(wording.stability_cells(self.model, self.terms), text=[1, 2, 3]))
        return "\n\n".join(blocks)

    def calibration_lines(self) -> list[str]:
        """Put the calibration into words.

        Returns
        -------
        list of str
            A sentence, or none if there is no slope.
        """
        if (found := self.calibration) is None or pd.isna(found.slope_low):
            return []
        line = (
            f"The calibration slope is {found.slope:z.2f} ({found.slope_low:z.2f} to "
            f"{found.slope_high:z.2f}), where 1 is ideal"
        )
        rest = "" if pd.isna(found.intercept) else f", and the intercept is {found.intercept:z.3g}"
        return [f"{line}{rest}."]
