"""The HTML report of a fitted model."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier

from ..estimators.assessment import wording
from ..estimators.assessment.result import Assessment
from ..model.exports.equation import has_equation
from ..model.fitted import clip_of
from ..model.ratios import ratio_cells
from ..model.summary import remarks, size_text, validation_scores
from ._features import MOST_CLASSES
from .coefficient_plots import draw_coefficients, one_term_a_line
from .curve_plot import has_curve, plot_curve
from .diagnostics import plot_calibration, plot_residuals, plot_roc
from .effect_plot import date_parts, main_columns, plot_effect
from .feature_map import plot_feature_map, two_column_features
from .model_plots import plot_front, plot_history, plot_importances
from .page import Cells, Page, picture
from .survival_plot import plot_survival

_MOST_BARS, _MOST_EFFECTS, _MOST_MAPS, _MOST_CHANGES = 20, 8, 2, 5


def model_report(
    model: Any,
    *,
    facts: Sequence[str] = (),
    test_scores: Cells = (),
    rows: tuple[Any, Any] | None = None,
    test_rows: tuple[Any, Any] | None = None,
    findings: Sequence[str] = (),
    confirmed: pd.DataFrame | None = None,
    stable: pd.DataFrame | None = None,
    assessment: Assessment | None = None,
    notes: Sequence[str] = (),
) -> str:
    """Write a model's scores, formulas and plots.

    ``rows`` and ``test_rows`` are X and y. ``confirmed`` is the test rows' table from ``confirm``,
    and ``stable`` the table from ``stability``. ``findings`` say what the test scores show.
    """
    fitted = model.model_
    unnamed = "survival" if fitted.target.task == "survival" else "the target"
    page = Page(f"Features for {model.target_name_ or unnamed}")
    page.paragraph(f"The learner is {fitted.chosen.learner_name}, on {size_text(fitted)}.")
    for fact in facts:
        page.paragraph(fact)
    for warning in fitted.findings.warnings:
        page.paragraph(f"Warning: {warning}")
    if is_curve := rows is not None and has_curve(model):
        page.heading("The curve")
        page.plots(picture(partial(plot_curve, model, *rows), "The curve and its residuals", 8, 6))
        _equation(page, model)
    _scores(page, model, test_scores, findings, assessment)
    if not is_curve:
        _equation(page, model)
    if assessment is not None:
        _assessed(page, model, assessment)
        stable = assessment.terms
    elif rows is not None:
        _effects(page, model, rows[0])
    _features(page, model)
    if confirmed is not None and test_rows is not None:
        _coefficients(page, model, test_rows[0], confirmed)
    if stable is not None:
        page.heading("Stability")
        page.paragraph(
            "How often the same search chose each formula on random halves of the training rows. "
            "Formulas that differ only in their constants count as one."
        )
        page.table(wording.stability_cells(model, stable), text=[1, 3], code=[2])
    if (checked := test_rows or rows) and not (assessment and is_classifier(model)):
        _diagnostics(page, model, *checked, which="test" if test_rows else "training")
    if fitted.others:
        _front(page, model)
    if rows is not None:
        _maps(page, model, *rows)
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


def _equation(page: Page, model: Any) -> None:
    if has_equation(model.model_):
        page.heading("Equation")
        page.code([one_term_a_line(line) for line in model.equation().splitlines()])
    if (constants := model.model_.chosen.constants) is not None:
        page.heading("Constants")
        if constants.form is not None:
            page.code([[constants.form]])
        page.table([[row[-1], *row[:-1]] for row in constants.cells()], code=[0])
        page.paragraph(constants.note)


def _scores(
    page: Page, model: Any, test_scores: Cells, findings: Sequence[str], found: Assessment | None
) -> None:
    page.heading("Scores")
    for finding in findings:
        page.paragraph(finding)
    if found is not None:
        page.table(wording.interval_cells(found.scores), text=[0])
        page.paragraph(wording.method_line(found.n_tested, found.n_folds))
    elif test_scores:
        page.table(test_scores, text=[0])
        page.paragraph("The fit never saw the test rows. Both columns use the same learner.")
    for name, before, after in validation_scores(model.model_):
        page.paragraph(
            f"Validation {name} was {before:.4f} on the raw columns, and {after:.4f} on these "
            "features. Those rows guided the search, so it is no test score."
        )
    for remark in remarks(model.model_, clip=clip_of(model)):
        page.paragraph(remark)


def _front(page: Page, model: Any) -> None:
    fitted = model.model_
    page.heading("Score by size")
    page.paragraph("For another of these models, give --terms to the command, or call at(terms=).")
    page.plots(picture(partial(plot_front, model), "Score by size", 6.4, 3.6))
    cells = [["Terms", f"Validation {fitted.leading_score_name}", "Changes from the row above"]]
    before: list[str] = []
    for fit, formulas in zip(fitted.front, model.front_["formulas"], strict=True):
        changes = [*_changes("adds", formulas, before), *_changes("drops", before, formulas)]
        if not fit.default_learner:
            changes.append(f"uses {fit.learner_name}")
        terms = f"{'(chosen) ' * (fit is fitted.chosen)}{fit.terms}"
        cells.append([terms, f"{fit.leading_score:.4f}", "; ".join(changes)])
        before = formulas
    page.table(cells, code=[2])


def _changes(verb: str, formulas: list[str], others: list[str]) -> list[str]:
    """Name the first few formulas that the others lack, if there are any."""
    known = set(others)
    names = [formula for formula in formulas if formula not in known]
    more = f" and {len(names) - _MOST_CHANGES:,} more" * (len(names) > _MOST_CHANGES)
    return [f"{verb} {', '.join(names[:_MOST_CHANGES])}{more}"] if names else []


def _features(page: Page, model: Any) -> None:
    page.heading("Features")
    table, classes = model.features_, list(getattr(model, "classes_", []))
    coef = np.atleast_2d(getattr(model, "coef_", np.empty((0, len(table)))))
    if len(coef) > MOST_CLASSES or len(coef) not in (1, len(classes)):
        coef = coef[:0]
    heads = ["Coefficient"] if len(coef) == 1 else [f"Coefficient for {one}" for one in classes]
    cells = [["Formula", "Importance", *heads[: len(coef)]]]
    for row in model.model_.chosen.by_importance:
        formula, importance = table["formula"].iloc[row], table["importance"].iloc[row]
        cells.append([formula, f"{importance:.3f}", *(f"{value:.6g}" for value in coef[:, row])])
    if len(coef):
        cells.append(["(intercept)", "", *(f"{value:.6g}" for value in np.ravel(model.intercept_))])
    if ratios := ratio_cells(model.model_, model.model_.chosen.by_importance):
        ratios[0] = [head.capitalize() for head in ratios[0]]
        cells = [row + more for row, more in zip(cells, [*ratios, ["", ""]], strict=True)]
    page.table(cells, code=[0])
    if len(coef) == 1 and classes:
        page.paragraph(f"A positive total favours the class {str(classes[1])!r}.")
    domains = (
        "Operators are protected: a / b is 1 where b is 0, and log and sqrt take the magnitude."
    )
    if model.model_.chosen.holds is not None and clip_of(model) == "auto":
        domains = "What a formula divides by, or takes a root or a log of, is held short of 0."
    page.paragraph(
        "True counts as 1 and false as 0. A missing number is the median of the training rows. "
        + domains
    )
    draw = partial(plot_importances, model, max_features=_MOST_BARS)
    height = 1.5 + 0.28 * min(len(table), _MOST_BARS)
    page.plots(picture(draw, "Importance of each feature", 9, height))


def _effects(page: Page, model: Any, X: Any) -> None:
    if not (names := main_columns(model)):
        return
    page.heading("The effect of each main column")
    page.paragraph(
        "What the model does when one column changes and the others stay, summed over all the "
        "terms that read it. The line is the mean over the training rows. The band holds 80% of "
        "them: it shows interactions, and is no confidence interval. Marks on the axis are "
        "deciles. These are effects in the model, which need not be causes."
    )
    draw = partial(plot_effect, model, X)
    page.plots(
        *(
            picture(partial(draw, column=name, part=part), f"The effect of {name}", 6.4, 3.6)
            for name in names[:_MOST_EFFECTS]
            for part in date_parts(model, name)
        )
    )


def _assessed(page: Page, model: Any, found: Assessment) -> None:
    if found.coefficients is not None:
        page.heading("Results for each term")
        cells = wording.coefficient_cells(model, found.coefficients, found.terms)
        page.table([[row[-1], *row[:-1]] for row in cells], code=[0])
        page.paragraph(" ".join(wording.coefficient_notes(model, found.n_halves)))
    page.heading("The effect of each main column")
    page.paragraph(
        "What the model does on average when one column changes and the others stay. The band is "
        "a 95% interval at each value, which counts the choice of formulas. These are effects in "
        "the model, which need not be causes."
    )
    page.plots(
        *(
            picture(partial(plot_effect, found, column=name), f"The effect of {name}", 6.4, 3.6)
            for name in found.effects["column"].unique()[:_MOST_EFFECTS]
        )
    )
    if found.calibration is not None:
        page.heading("Calibration")
        unseen = "Each row was predicted by a search that did not see it."
        page.paragraph(" ".join([unseen, *found.calibration_lines()]))
        draw = partial(plot_calibration, found)
        page.plots(picture(draw, "Calibration on unseen rows", 6.4, 4.2))


def _coefficients(page: Page, model: Any, X: Any, confirmed: pd.DataFrame) -> None:
    page.heading("Coefficients on the test rows")
    notes = " ".join(wording.confirmed_notes(model, confirmed))
    page.paragraph(
        "The formulas are fixed, and their coefficients are fitted again on the test rows alone, "
        f"with robust standard errors. {notes}"
    )
    cells = [[row[-1], *row[:-1]] for row in wording.confirmed_cells(model, confirmed)]
    page.table(cells, code=[0])
    if confirmed["coef"].notna().any():
        draw = partial(draw_coefficients, model, X, confirmed, _MOST_BARS)
        height = 1.5 + 0.28 * min(len(model.features_), _MOST_BARS)
        page.plots(picture(draw, "Coefficients with their intervals", 9, height))


def _diagnostics(page: Page, model: Any, X: Any, y: Any, which: str) -> None:
    page.heading(f"The fit on the {which} rows")
    plots: dict[str, Any]
    if is_classifier(model):
        plots = {"Calibration": plot_calibration} if hasattr(model, "predict_proba") else {}
        plots["ROC curve"] = plot_roc
    elif model.model_.target.task == "survival":
        plots = {"Survival by risk group": plot_survival}
    else:
        plots = {"Residuals": plot_residuals}
    pictures = []
    for name, plot in plots.items():
        try:
            pictures.append(picture(partial(plot, model, X, y), name, 6.4, 4.2))
        except ValueError as error:  # Such as a test of one class.
            page.paragraph(f"{name}: not drawn. {error}")
    page.plots(*pictures)


def _maps(page: Page, model: Any, X: Any, y: Any) -> None:
    if not (maps := two_column_features(model)[:_MOST_MAPS]):
        return
    page.heading("Features of two columns")
    page.paragraph("The shade is the feature's value. The points are rows, coloured by target.")
    draw, formulas = partial(plot_feature_map, model, X, y), model.features_["formula"]
    page.plots(
        *(picture(partial(draw, feature=at), f"A map of {formulas[at]}", 6.4, 5.4) for at in maps)
    )
