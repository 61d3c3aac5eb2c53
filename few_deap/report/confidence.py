"""The table of ``confirm`` in words, for the command and its report."""

from typing import Any

import numpy as np
import pandas as pd

from ..estimators.assessment.wording import ratio_columns
from ._features import by_importance
from .page import Cells


def confirmed_cells(model: Any, confirmed: pd.DataFrame) -> Cells:
    """Give each term's refitted coefficient, the most important first, with the formula last."""
    n_terms, has_class = len(model.features_), "class" in confirmed
    head, *ratios = ratio_columns(model, confirmed)
    cells = [[*head, "refitted", "95% interval", "p-value", *["class"] * has_class, "term"]]
    for term in by_importance(model):
        for at, row in confirmed.iloc[term::n_terms].iterrows():
            known = not np.isnan(row["p_value"])
            cells.append(
                [
                    *ratios[at],
                    "-" if np.isnan(row["coef"]) else f"{row['coef']:z.4g}",
                    f"{row['low']:z.4g} to {row['high']:z.4g}" if known else "-",
                    ("<0.001" if row["p_value"] < 0.001 else f"{row['p_value']:.3f}")
                    if known
                    else "-",
                    *([str(row["class"])] if has_class else []),
                    row["formula"],
                ]
            )
    return cells


def confirmed_notes(model: Any, confirmed: pd.DataFrame) -> list[str]:
    """Say how to read the table."""
    notes = ["The p-values are adjusted for the number of terms."]
    if "class" in confirmed:
        notes.append(f"Each class is compared with {str(model.classes_[0])!r}.")
    if confirmed["p_value"].isna().any():
        notes.append(
            "A dash: on these rows the term is constant, is the reference for other terms, rests "
            "on one row or group, or predicts the outcome perfectly."
        )
    return notes
