"""A fitted model as text."""

from typing import Any

import numpy as np

from ..gp.printers.text import quote_name

_MOST_CLASSES = 4


def summary_text(model: Any) -> str:
    """Write the scores, the features by importance, and the columns that were left out."""
    table = model.features_
    lines = [
        f"{type(model).__name__}: {len(table)} feature{'s' * (len(table) != 1)} "
        f"({table['engineered'].sum()} engineered) for {learner_name(model)}",
        f"Validation {score_name(model)}: {model.baseline_score_:.4f} on the raw columns, "
        f"{model.best_score_:.4f} on these features.",
        "best_score_ was used for choosing, and is no test score.",
    ]
    if model._criterion is not None:
        lines.append(f"The choice was made by {model._criterion}.")
    lines += ["", *_feature_lines(model)]
    for reason in dict.fromkeys(model.encoder_.dropped_.values()):
        names = [quote_name(name) for name, why in model.encoder_.dropped_.items() if why == reason]
        lines += ["", f"Columns dropped ({reason}): {', '.join(names)}"]
    return "\n".join(lines)


def score_name(model: Any) -> str:
    """Name what the scores measure."""
    if model.scoring is None:
        return "accuracy" if hasattr(model, "classes_") else "R²"
    return model.scoring if isinstance(model.scoring, str) else "score"


def learner_name(model: Any) -> str:
    """Name the fitted learner."""
    return str(model._learner_name)


def _feature_lines(model: Any) -> list[str]:
    table = model.features_
    coef = np.atleast_2d(getattr(model, "coef_", np.empty((0, len(table)))))
    notes = []
    if len(coef) > _MOST_CLASSES:
        notes = [f"coef_ and intercept_ have a row for each of the {len(coef)} classes."]
        coef = coef[:0]
    elif len(coef) == 1 and hasattr(model, "classes_"):
        notes = [f"A positive total favours the class {model.classes_.tolist()[1]!r}."]
    several = len(coef) > 1
    heads = [f"coef {label!r}" for label in model.classes_.tolist()] if several else ["coefficient"]
    rows = [["importance", *heads[: len(coef)], "formula"]]
    for index in np.argsort(-table["importance"].to_numpy(), kind="stable"):
        values = [f"{value:.6g}" for value in coef[:, index]]
        rows.append(
            [f"{table['importance'].iloc[index]:.3f}", *values, table["formula"].iloc[index]]
        )
    if len(coef):
        rows.append(["", *(f"{value:.6g}" for value in np.ravel(model.intercept_)), "(intercept)"])
    widths = [max(len(row[i]) for row in rows) for i in range(len(coef) + 1)]
    return [
        "  ".join([*(cell.rjust(width) for cell, width in zip(row, widths, strict=False)), row[-1]])
        for row in rows
    ] + notes
