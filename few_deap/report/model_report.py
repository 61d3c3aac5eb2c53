"""The HTML report of a fitted model."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from ..model.exports.equation import has_equation
from ..model.summary import remarks, size_text, validation_scores
from ._features import MOST_CLASSES, by_importance
from .feature_map import plot_feature_map, two_column_features
from .feature_plot import plot_feature
from .model_plots import plot_front, plot_history, plot_importances
from .page import Cells, Page, picture

_MOST_BARS, _MOST_PLOTS, _MOST_MAPS, _MOST_CHANGES = 20, 4, 2, 5


def model_report(
    model: Any,
    *,
    facts: Sequence[str] = (),
    test_scores: Cells = (),
    rows: tuple[Any, Any] | None = None,
    notes: Sequence[str] = (),
) -> str:
    """Write a model's scores, formulas and plots. Features are drawn on ``rows``: X and y."""
    page = Page(f"Features for {model.target_name_ or 'the target'}")
    fitted = model.model_
    page.paragraph(f"The learner is {fitted.chosen.learner_name}, on {size_text(fitted)}.")
    for fact in facts:
        page.paragraph(fact)
    for warning in fitted.findings.warnings:
        page.paragraph(f"Warning: {warning}")
    _scores(page, model, test_scores)
    _features(page, model)
    if has_equation(fitted):
        page.heading("Equation")
        page.code(model.equation().splitlines())
    if fitted.others:
        _front(page, model)
    if rows is not None:
        _feature_plots(page, model, *rows)
    if model.logbook_:
        page.heading("The search")
        page.plots(picture(partial(plot_history, model), "Score by generation", 6.4, 3.6))
    dropped = [
        f"Column {name!r} is not used: {why}."
        for name, why in model.encoder_.dropped_.items()
        if name not in fitted.target.offsets.roles
    ]
    if notes or dropped:
        page.heading("Notes on the table")
        page.bullets([*notes, *dropped])
    return page.render()


def _scores(page: Page, model: Any, test_scores: Cells) -> None:
    page.heading("Scores")
    if test_scores:
        page.table(test_scores, text=[0])
        page.paragraph("The fit never saw the test rows. Both columns use the same learner.")
    for name, before, after in validation_scores(model.model_):
        page.paragraph(
            f"Validation {name} was {before:.4f} on the raw columns, and {after:.4f} on these "
            "features. Those rows guided the search, so it is no test score."
        )
    for remark in remarks(model.model_, clip=getattr(model, "clip", False)):
        page.paragraph(remark)


def _front(page: Page, model: Any) -> None:
    fitted = model.model_
    page.heading("Score by size")
    page.paragraph("For another of these models, give --terms to the command, or call at(terms=).")
    page.plots(picture(partial(plot_front, model), "Score by size", 6.4, 3.6))
    cells = [["Terms", f"Validation {fitted.leading_score_name}", "Changes from the row above"]]
    before: list[str] = []
    for fit, formulas in zip(fitted.front, model.front_["formulas"], strict=True):
        changes = [
            f"{verb} {', '.join(names[:_MOST_CHANGES])}"
            + f" and {len(names) - _MOST_CHANGES:,} more" * (len(names) > _MOST_CHANGES)
            for verb, new, old in (
                ("adds", formulas, set(before)),
                ("drops", before, set(formulas)),
            )
            if (names := [formula for formula in new if formula not in old])
        ]
        if not fit.default_learner:
            changes.append(f"uses {fit.learner_name}")
        terms = f"{'(chosen) ' * (fit is fitted.chosen)}{fit.terms}"
        cells.append([terms, f"{fit.leading_score:.4f}", "; ".join(changes)])
        before = formulas
    page.table(cells, code=[2])


def _features(page: Page, model: Any) -> None:
    page.heading("Features")
    table, classes = model.features_, list(getattr(model, "classes_", []))
    coef = np.atleast_2d(getattr(model, "coef_", np.empty((0, len(table)))))
    if len(coef) > MOST_CLASSES or len(coef) not in (1, len(classes)):
        coef = coef[:0]
    heads = ["Coefficient"] if len(coef) == 1 else [f"Coefficient for {one}" for one in classes]
    cells = [["Formula", "Importance", *heads[: len(coef)]]]
    for row in by_importance(model):
        formula, importance = table["formula"].iloc[row], table["importance"].iloc[row]
        cells.append([formula, f"{importance:.3f}", *(f"{value:.6g}" for value in coef[:, row])])
    if len(coef):
        cells.append(["(intercept)", "", *(f"{value:.6g}" for value in np.ravel(model.intercept_))])
    page.table(cells, code=[0])
    if len(coef) == 1 and classes:
        page.paragraph(f"A positive total favours the class {str(classes[1])!r}.")
    page.paragraph(
        "True counts as 1 and false as 0. A missing number is the median of the training rows. "
        "Operators are protected: a / b is 1 where b is 0, and log and sqrt take the magnitude."
    )
    draw = partial(plot_importances, model, max_features=_MOST_BARS)
    height = 1.5 + 0.28 * min(len(table), _MOST_BARS)
    page.plots(picture(draw, "Importance of each feature", 9, height))


def _feature_plots(page: Page, model: Any, X: Any, y: Any) -> None:
    def pictures(plot: Any, rows: list[int], what: str, height: float) -> list[str]:
        formulas = model.features_["formula"]
        return [
            picture(partial(plot, model, X, y, feature=row), what + formulas.iloc[row], 6.4, height)
            for row in rows
        ]

    page.heading("The leading features against the target")
    page.plots(*pictures(plot_feature, by_importance(model)[:_MOST_PLOTS], "The target by ", 3.8))
    if maps := two_column_features(model)[:_MOST_MAPS]:
        page.heading("Features of two columns")
        page.paragraph("The shade is the feature's value. The points are rows, coloured by target.")
        page.plots(*pictures(plot_feature_map, maps, "A map of ", 5.4))
