"""Scores, intervals and frequencies in words, for summaries, the command and its report."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from ...model.ratios import ratio_name, ratio_text
from ...tables.names import counted

#: Formulas that the model lacks are listed only if this share of the halves chose them.
_OFTEN = 0.4


def score_text(score: float) -> str:
    """Write a score."""
    return f"{score:z.4f}" if not score or abs(score) > 1e-3 else f"{score:.3g}"


def _span(low: float, high: float, write: Any = score_text) -> str:
    return "-" if np.isnan(low) else f"{write(low)} to {write(high)}"


def method_line(n_tested: int, n_folds: int) -> str:
    """Say where resampled scores come from."""
    return (
        f"The whole search ran again in {counted(n_folds, 'fold')}, to test {n_tested:,} "
        "rows that it had not seen. The raw columns were given to a tuned ridge regression."
    )


def interval_cells(scores: pd.DataFrame) -> list[list[str]]:
    """Give every score and difference with its interval."""
    cells = [["", "features", "95% interval", "raw columns", "difference", "95% interval"]]
    for name, score, low, high, raw, difference, *ends in scores.itertuples():
        own = [score_text(score), _span(low, high)]
        cells.append([name, *own, score_text(raw), score_text(difference), _span(*ends)])
    return cells


def verdict(model: Any, scores: pd.DataFrame) -> str:
    """Say whether the model beats the raw columns. ROC AUC shows that sooner than accuracy."""
    known = scores.dropna(subset="difference_low")
    if known.empty:
        return "These rows cannot tell whether the formulas do better than the raw columns."
    name = (
        "ROC AUC" if known.index[0] == "accuracy" and "ROC AUC" in known.index else known.index[0]
    )
    difference, low, high = known.loc[name, ["difference", "difference_low", "difference_high"]]
    how = "better" if low > 0 else "worse" if high < 0 else "no better"
    subject = "The formulas do" if model.model_.chosen.default_learner else "The model does"
    doubt = ", as far as these rows can tell" * bool(low <= 0 < difference)
    return (
        f"{subject} {how} than the raw columns{doubt}: {name} differs by {score_text(difference)} "
        f"(95% interval {_span(low, high)})."
    )


def _ratio_columns(model: Any, table: pd.DataFrame) -> list[list[str]]:
    """Give a head, and each row's ratio with its interval and step."""
    if "ratio" not in table:
        return [[]] * (len(table) + 1)
    cells = [[str(ratio_name(model.model_.target)), "95% interval", "per"]]
    for ratio, low, high, step in table[["ratio", "ratio_low", "ratio_high", "step"]].to_numpy():
        text = "-" if np.isnan(ratio) else ratio_text(ratio)
        cells.append([text, _span(low, high, ratio_text), f"{step:g}"])
    return cells


def coefficient_cells(model: Any, table: pd.DataFrame, terms: pd.DataFrame) -> list[list[str]]:
    """Give each term's coefficient, ratio and frequency, the most important first."""
    head, *ratios = _ratio_columns(model, table)
    has_class, frequencies = "class" in table, dict(terms[["formula", "frequency"]].to_numpy())
    cells = [["coefficient", "95% interval", *head, "chosen in", *["class"] * has_class, "term"]]
    for at, row, names in _by_term(model, table):
        chosen = f"{frequencies[row['formula']]:.0%}"
        cells.append([*_estimate(row), *ratios[at], chosen, *names])
    return cells


def confirmed_cells(model: Any, confirmed: pd.DataFrame) -> list[list[str]]:
    """Give each term's ratio, refitted coefficient and p-value, the most important first."""
    head, *ratios = _ratio_columns(model, confirmed)
    has_class = "class" in confirmed
    cells = [[*head, "refitted", "95% interval", "p-value", *["class"] * has_class, "term"]]
    for at, row, names in _by_term(model, confirmed):
        (coef, span), p_value = _estimate(row), row["p_value"]
        tested = [span, "<0.001" if p_value < 0.001 else f"{p_value:.3f}"]
        cells.append([*ratios[at], coef, *(["-", "-"] if np.isnan(p_value) else tested), *names])
    return cells


def _by_term(model: Any, table: pd.DataFrame) -> Iterator[tuple[int, pd.Series, list[str]]]:
    """Yield the rows by importance, each with its position, and with its class and formula."""
    fit = model.model_.chosen
    for term in fit.by_importance:
        for at, row in table.iloc[term :: fit.terms].iterrows():
            yield at, row, [str(row[name]) for name in ("class", "formula") if name in table]


def _estimate(row: pd.Series) -> list[str]:
    coef = "-" if np.isnan(row["coef"]) else f"{row['coef']:z.4g}"
    return [coef, _span(row["low"], row["high"], "{:z.4g}".format)]


def confirmed_notes(model: Any, confirmed: pd.DataFrame) -> list[str]:
    """Say how to read the table of refitted coefficients."""
    notes = ["The p-values are adjusted for the number of terms.", *_reference_note(model)]
    if confirmed["p_value"].isna().any():
        notes.append(
            "A dash: on these rows the term is constant, is the reference for other terms, rests "
            "on one row or group, or predicts the outcome perfectly."
        )
    return notes


def _reference_note(model: Any) -> list[str]:
    classes = list(getattr(model, "classes_", ()))
    return [f"Each class is compared with {str(classes[0])!r}."] if len(classes) > 2 else []


def coefficient_notes(model: Any, n_halves: int) -> list[str]:
    """Say how to read the table of resampled coefficients."""
    note = (
        f"The intervals count the choice of terms, by {n_halves} searches on halves of the rows. "
        "'Chosen in' is the share of those that found the term."
    )
    return [note, *_reference_note(model)]


def stability_cells(model: Any, stable: pd.DataFrame) -> list[list[str]]:
    """Give how often halves of the rows chose the model's formulas, and frequent others."""
    own = set(model.features_["formula"])
    cells = [["chosen in", "in the model", "term", "range of its constants"]]
    for formula, frequency, constants in stable.itertuples(index=False):
        if formula in own or frequency >= _OFTEN:
            spans = (f"{a:.4g}" if a == b else f"{a:.4g} to {b:.4g}" for a, b in constants)
            cells.append(
                [f"{frequency:.0%}", "yes" if formula in own else "no", formula, "; ".join(spans)]
            )
    return cells
