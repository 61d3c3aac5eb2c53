"""A fitted model as text."""

import numpy as np

from ..gp.printers.infix import column_text, quote_name
from ..tables.names import aligned, counted
from .fitted import Clip, Model
from .linear_form import linear_form
from .ratios import ratio_cells

_MOST_CLASSES, _MOST_CONSTANTS, _MOST_HELD = 4, 60, 12
_SIZES_PER_LINE = 10


def summary_text(model: Model, title: str, *, clip: Clip, with_constants: bool = True) -> str:
    """Write the scores, what to beware of, the front, and the features by importance."""
    search, roles = model.search, model.target.offsets.roles
    dropped = {name: why for name, why in model.encoder.dropped_.items() if name not in roles}
    lines = [f"{title}: {size_text(model)} for {model.chosen.learner_name}"]
    lines += [
        f"Validation {name}: {before:.4f} on the raw columns, {after:.4f} on these features."
        for name, before, after in validation_scores(model)
    ]
    lines.append("best_score_ was used for choosing, and is no test score.")
    if search.criterion is not None:
        lines.append(f"The choice was made by {search.criterion}.")
    lines += remarks(model, clip=clip) + [f"Warning: {text}" for text in model.findings.warnings]
    if model.others:
        lines += ["", *_front_lines(model)]
    lines += ["", *_feature_lines(model)]
    constants = model.chosen.constants
    if with_constants and constants is not None and len(constants.rows) <= _MOST_CONSTANTS:
        lines += ["", *[f"The constants of {constants.form}"] * (constants.form is not None)]
        lines += [aligned(constants.cells(), text=[-1]), constants.note]
    for reason in dict.fromkeys(dropped.values()):
        names = [quote_name(name) for name, why in dropped.items() if why == reason]
        lines += ["", f"Columns dropped ({reason}): {', '.join(names)}"]
    for name, (n_levels, n_rows) in model.encoder.rare_levels_.items():
        lines += ["", f"Rare levels of {quote_name(name)} left out: {n_levels}, in {n_rows} row(s)"]
    return "\n".join(lines)


def size_text(model: Model) -> str:
    """Count the features."""
    terms, engineered = model.chosen.terms, model.chosen.table()["engineered"].sum()
    return f"{counted(terms, 'feature')} ({engineered} engineered)"


def validation_scores(model: Model) -> list[tuple[str, float, float]]:
    """List each validation score on the raw columns and on the features, ROC AUC first."""
    search, fit = model.search, model.chosen
    usual = [(search.score_name, search.baseline_score, fit.score)]
    if fit.auc is None or search.baseline_auc is None:
        return usual
    return [("ROC AUC", search.baseline_auc, fit.auc), *usual]


def remarks(model: Model, *, clip: Clip) -> list[str]:
    """Say what the formulas and the scores do not show."""
    lines = []
    if model.chosen.auc is not None:
        lines.append("A class is rare, so accuracy says little. ROC AUC is 0.5 for a guess.")
    if model.target.task == "survival":
        lines.append("Coefficients are log hazard ratios. The concordance is 0.5 for a guess.")
    if model.search.score_name == "D²":
        name = getattr(model.target.loss, "name", "loss")
        lines.append(f"D² is the share of a constant's {name} that the model explains.")
    if model.target.classes is None and model.chosen.linear is not None:
        form = linear_form(model.chosen, None)
        if form is not None and form.link == "exp":
            lines.append("The link is the logarithm: the prediction is exp of the terms' total.")
        elif form is not None and form.link == "logistic":
            lines.append("The link is the logit: the terms' total is the log odds.")
    if model.target.in_days:
        lines.append("The target's durations are counted in days.")
    for name, codes in model.encoder.codes().items():
        lines.append(f"In {quote_name(name)}, {codes} is read as missing.")
    if model.target.follow_up is not None:
        lines.append(f"Follow-up ended at {model.target.follow_up:.6g}.")
    roles = model.target.offsets.roles
    lines += [
        f"The {role} {'are' if role == 'trials' else 'is'} {quote_name(name)}."
        for name, role in roles.items()
    ]
    if model.chosen.is_proportional:
        lines.append(
            "Errors are proportional: the fit is on the log scale, and predicts the median."
        )
    lines += _held(model, clip)
    if model.findings.suggestion is not None:
        lines.append(model.findings.suggestion)
    if model.findings.weights == "counts":
        lines.append("The weights are taken for counts: a weight of 2 is two rows.")
    elif model.findings.weights is not None:
        lines.append("The weights are taken for sampling weights, whose unit does not matter.")
    if count := model.findings.n_repeats:
        lines.append(
            f"{count:,} training {'row repeats' if count == 1 else 'rows repeat'} an earlier row. "
            "Copies count as one piece of evidence, and stay on one side of every split."
        )
    return lines


def _held(model: Model, clip: Clip) -> list[str]:
    """Say where a regressor's columns and predictions are held."""
    if (bounds := model.bounds(clip)) is None:
        return []
    lines, holds = [], model.chosen.holds if clip == "auto" else None
    for is_free in (True, False) if holds is not None else ():
        assert holds is not None
        ranges = [
            f"{column_text(column)} ({low:.6g} to {high:.6g})"
            for column, (low, high) in holds.columns.items()
            if any(holds.free[column]) == is_free
        ]
        ranges[_MOST_HELD:] = [f"and {len(ranges) - _MOST_HELD} more"] * (len(ranges) > _MOST_HELD)
        head = "Extrapolates as printed in" if is_free else "Held to the training range in"
        lines += [f"{head} {', '.join(ranges)}."] * bool(ranges)
    roles = model.target.offsets.roles
    before = f", before the {' and the '.join(roles.values())}" if roles else ""
    if holds is not None and (tail := holds.tail) is not None:
        lines.append(
            f"Where the formula f is below {tail.start:.6g}, the prediction is "
            f"{tail.knee:.6g} / (2 - f / {tail.knee:.6g}){before}, which stays above 0."
        )
        if bounds[1] == np.inf:
            return lines
    if np.isfinite(bounds).any():
        lines.append(
            f"Predictions are clipped to the range from {bounds[0]:.6g} to {bounds[1]:.6g}{before}."
        )
    return lines


def _front_lines(model: Model) -> list[str]:
    front, name = model.front, model.leading_score_name
    lines = [f"The front: validation {name} by the number of terms. This model has the *."]
    for start in range(0, len(front), _SIZES_PER_LINE):
        fits = front[start : start + _SIZES_PER_LINE]
        sizes = [f"{'*' * (fit is model.chosen)}{fit.terms}" for fit in fits]
        values = [f"{fit.leading_score:.4f}" for fit in fits]
        lines.append(aligned([["terms", *sizes], ["score", *values]]))
    return lines


def _feature_lines(model: Model) -> list[str]:
    table, classes = model.chosen.table(), model.target.classes
    labels = [] if classes is None else classes.tolist()
    coef, intercept = model.chosen.linear or (np.empty((0, len(table))), [])
    coef, notes = np.atleast_2d(coef), []
    if len(coef) > _MOST_CLASSES:
        notes = [f"coef_ and intercept_ have a row for each of the {len(coef)} classes."]
        coef = coef[:0]
    elif len(coef) == 1 and labels:
        notes = [f"A positive total favours the class {labels[1]!r}."]
    heads = [f"coef {label!r}" for label in labels] if len(coef) > 1 else ["coefficient"]
    rows, formulas = [["importance", *heads[: len(coef)]]], ["formula"]
    for index in (order := model.chosen.by_importance):
        values = [f"{value:.6g}" for value in coef[:, index]]
        rows.append([f"{table['importance'].iloc[index]:.3f}", *values])
        formulas.append(table["formula"].iloc[index])
    if len(coef):
        rows.append(["", *(f"{value:.6g}" for value in np.ravel(intercept))])
        formulas.append("(intercept)")
    if ratios := ratio_cells(model, order):
        rows = [row + more for row, more in zip(rows, [*ratios, ["", ""]], strict=True)]
    cells = [[*row, formula] for row, formula in zip(rows, formulas, strict=True)]
    return [aligned(cells, text=[-1]), *notes]
