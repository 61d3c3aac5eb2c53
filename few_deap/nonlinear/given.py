"""Fit the formulas in which the user has named constants, and say what is wrong with them."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from ..data.task import Task
from ..gp.expr import Expr, variable
from ..gp.pset import variables
from .estimates import Estimate, differing_by_level, estimate
from .form import Form, Levels, columns_of, constant, has_constants
from .literals import INTERCEPT
from .parsing import has_named_constants, parse_form
from .sample import Columns
from .terms import has_own_coefficients, linear_terms, summands, summed

#: Errors are taken to be proportional only if that lowers the deviance by this much.
NOISE_PRICE = 8.0
#: A formula's constants are first fitted beside at most so many other columns.
_MOST_BESIDE = 20
#: Past so many powers of ten, the squares in a constant's standard error would overflow.
_DECADES = 150


def fit_given(text: str, task: Task, noise: str, levels: Levels | None) -> Estimate:
    """Fit ``form=`` on all rows."""
    try:
        form = parse_form(text, task)
    except (TypeError, ValueError) as error:
        raise ValueError(f"form: {error}") from error
    if not form.constants or not columns_of(form.formula):
        lacks = "column of X" if form.constants else "constant to fit, such as {K}"
        raise ValueError(f"form must have a {lacks}; got {text!r:.80}.")
    read = {node.column.name for node in variables(task.pset) if node.index in form.formula.columns}
    for gap in (node for node in variables(task.pset) if node.column.kind == "missing"):
        count = int(task.all_rows.X[:, gap.index].sum())
        if count and gap.column.name in read and gap.index not in form.formula.columns:
            raise ValueError(
                f"form reads column {gap.column.name!r}, which is missing in {count} row(s). Leave "
                "those out, since a filled-in value would bias the constants."
            )
    with np.errstate(all="ignore"):
        _check_form(form, task, "form")
        kinds = (
            [noise]
            if noise != "auto"
            else ["additive", "proportional"][: 1 + may_be_proportional(task)]
        )
        fits = [_estimated(form, task, kind, levels) for kind in kinds]
        found = min(fits, key=lambda fit: fit.deviance + NOISE_PRICE * fit.fit.sample.proportional)
        _check_fit(found, task, "form", form.constants)
    return found


def may_be_proportional(task: Task) -> bool:
    """Tell whether a task is least squares, of a target that has a logarithm."""
    return task.classes is None and task.loss is None and bool(task.all_rows.y.min() > 0)


def _estimated(form: Form, task: Task, noise: str, levels: Levels | None) -> Estimate:
    rows, classifies = task.all_rows, task.classes is not None
    found = estimate(form, rows, classifies=classifies, noise=noise)
    if levels is None or found.deviance == math.inf:
        return found
    return differing_by_level(found, levels, rows, classifies=classifies)


def with_fitted_constants(option: str, formulas: Any, task: Task) -> Any:
    """Replace each formula that has named constants by its terms, at their best values.

    ``task.named_forms`` remembers where those came from, so that the last fit can move them.
    """
    if isinstance(formulas, str) or not isinstance(formulas, Iterable):
        return formulas
    plain: list[Any] = []
    for text in formulas:
        plain += _terms_of(option, text, task) if has_named_constants(text) else [text]
    return plain


def _terms_of(option: str, text: str, task: Task) -> list[str]:
    try:
        form = parse_form(text, task)
    except ValueError as error:
        raise ValueError(f"{option}: {error}") from error
    # The model's own intercept does the work of a constant summand.
    parts = [(sign, part) for sign, part in summands(form.formula) if columns_of(part)]
    if not parts:
        raise ValueError(f"{option} has {text!r:.80}, which reads no column.")
    own = form.edited(summed(parts))
    taken = {leaf for other in task.named_forms.values() for leaf in other.constants}
    if repeated := [leaf for leaf in own.constants if leaf in taken]:
        raise ValueError(
            f"{option}: {_names(repeated)} is in two formulas. Join them, or rename it."
        )
    with np.errstate(all="ignore"):
        whole = _beside_other_columns(own, task)
        _check_form(whole, task, option)
        found = _estimated(whole, task, "additive", None)
        _check_fit(found, task, option, own.constants)
        fitted = found.rounded(0.03).edited(own.formula)
    terms = linear_terms(fitted)[1]
    task.named_forms = {**task.named_forms, **dict.fromkeys(terms, fitted)}
    return list(map(str, terms))


def _beside_other_columns(form: Form, task: Task) -> Form:
    """Give a formula an intercept, a coefficient if it has none, and a line in other columns."""
    rows, read = task.search, columns_of(form.formula)
    read_names = {node.column.name for node in variables(task.pset) if node.index in read}
    others = [
        variable(node.index, node.column)
        for node in variables(task.pset)
        if node.column.name not in read_names and node.column.kind in ("number", "flag")
    ]
    strength = {x: abs(np.corrcoef(rows.X[:, x.index], rows.target)[0, 1]) for x in others}
    others = sorted((x for x in others if strength[x] > 0), key=lambda x: -strength[x])
    new = {constant(f"{x} "): x for x in others[: min(_MOST_BESIDE, len(rows) // 8)]}
    parts = [coefficient * column for coefficient, column in new.items()]
    if has_own_coefficients(form.formula):
        parts.append(form.formula)
    else:
        parts.append((scale := constant(" ")) * form.formula)
        new[scale] = form.formula
    if task.all_rows.y.dtype.names is None:  # Survival has no intercept.
        parts.append(INTERCEPT)
    return form.edited(summed((1.0, part) for part in parts), dict.fromkeys([*new, INTERCEPT], 0.0))


def _check_form(form: Form, task: Task, option: str) -> None:
    rows = task.all_rows
    if task.classes is not None and len(task.classes) > 2:
        raise ValueError(
            f"Named constants, as in {option}, need a number, survival or two classes, but y has "
            f"{len(task.classes)} classes."
        )
    if len(form.vector) > len(rows):
        raise ValueError(
            f"{option} has {len(form.vector)} constants, but there are {len(rows)} rows."
        )
    columns = Columns(rows.X.T, len(rows))
    for _, part in reversed(list(form.formula.parts())):
        if part.args and not has_constants(part):
            _refuse_undefined(part, ~np.isfinite(columns.values(part)), option)


def _refuse_undefined(part: Expr, undefined: Any, option: str) -> None:
    if count := np.count_nonzero(undefined):
        raise ValueError(
            f"{option} cannot be fitted: {part} is undefined in {count} row(s). Leave those out, "
            "or write the formula so that it divides by no 0, and takes no logarithm of one."
        )


def _check_fit(found: Estimate, task: Task, option: str, own: Sequence[Expr]) -> None:
    form, fit = found.form, found.fit
    if found.deviance == math.inf:
        raise ValueError(
            f"{option} cannot be fitted: no values were found for {_names(own)} at which it is "
            f"defined{' and above 0' * fit.sample.proportional} on every row. Check the formula, "
            "or give starting values such as {K=0.1}."
        )
    # An infinity may cancel out in the fit, but a model's operators would be protected from it.
    for _, part in reversed(list(form.formula.parts())):
        if part.args and part.operator.domain is not None:
            arguments = map(fit.program.value, part.args)
            _refuse_undefined(part, ~np.asarray(part.operator.domain(*arguments)), option)
    sizes = {leaf: np.abs(np.log10(np.abs(form.values[leaf]))) for leaf in own}
    if extreme := [leaf for leaf in own if any(_DECADES < at < math.inf for at in sizes[leaf])]:
        raise ValueError(
            f"{option}: {_names(extreme)} would be outside 1e-{_DECADES} to 1e{_DECADES}. Measure "
            "columns from an origin near their values, as in exp({rate} * (year - 2000))."
        )
    undecided = [leaf for leaf in own if found.undecided[form.spans[leaf]].any()]
    if len(undecided) > 1:
        raise ValueError(
            f"{option}: these rows cannot tell {_names(undecided)} apart, since a change in one "
            "makes up for a change in another. Put a number in the place of one, or drop it."
        )
    if undecided:
        raise ValueError(
            f"{option}: these rows do not decide {_names(undecided)}. It has no effect of its own, "
            "or no finite best value. Put a number in its place, or drop it."
        )


def _names(leaves: Sequence[Expr]) -> str:
    *first, last = (leaf.column.name for leaf in leaves)
    return f"{', '.join(first)} and {last}" if first else str(last)
