"""Intervals for effects and coefficients that count the choice of the formulas.

Fits on halves of the rows lie about as far from the whole fit as that lies from the truth. But all
of them shrink a weak effect, or drop it. So each interval also covers the ordinary one of a fit
that shrinks nothing.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from ...data.scaling import standardise
from ...gp.operators import Array
from ...linear.inference.sandwich import Problem, contrast_intervals
from ...linear.inference.smooth import SmoothProblem
from ...linear.likelihood import Likelihood
from ...linear.ridge import project
from ...model.confirmation import confirm, evidence_of
from ...model.effects import column_reader, donors, effects_on, moved_terms
from ...model.fitted import Model
from ...model.ratios import contrasts, has_ratios, ratios, steps
from .resampling import Observations

#: A wider table has effects for the columns that the fits rely on most.
_MOST_COLUMNS = 30
_QUANTILES = np.linspace(0.025, 0.975, 20)
#: Coefficients of the halves are found by a fit of at most so many cells.
_MOST_CELLS = 2e7
#: A half counts for at most so many times the median half, which is two standard deviations. One
#: that writes a skewed column another way is far off in its tail, by a choice that all rows reject.
_FARTHEST = 3.0


def effect_bands(
    model: Model, halves: Sequence[Model], rows: Observations, y: Array
) -> pd.DataFrame:
    """Give each column's effect at some of its values, with a 95% band."""
    halves, classes = _comparable(model, halves), model.target.classes
    is_linear = all(one.chosen.linear is not None for one in (model, *halves))
    reliance = (
        sum(one.column_importances() for one in halves) + len(halves) * model.column_importances()
    )
    names = [model.encoder.names_[at] for at in np.argsort(-reliance, kind="stable")]
    kept, problem = evidence_of(model, rows.table, y, rows.weights)
    terms, frames = model.transform(rows.table)[kept], []
    for name in [name for name in names if name in model.encoder.kinds_][:_MOST_COLUMNS]:
        chosen, values = donors(model, column_reader(model, rows.table, name), None, _QUANTILES)
        effect = _effect(model, rows, name, chosen, is_linear=is_linear)
        others = np.zeros((len(halves), *effect.shape))
        for at, half in enumerate(halves):
            if name in half.inputs:
                others[at] = _effect(half, rows, name, chosen, is_linear=is_linear)
        margin = _margin(others - effect)
        low, high = effect - margin, effect + margin
        if is_linear and model.chosen.default_learner:
            plain = _unshrunk(model, rows, name, chosen, terms, kept, problem)
            low, high = np.fmin(low, plain[0]), np.fmax(high, plain[1])
        for at, parts in enumerate(zip(effect, low, high, strict=True)):
            frame = pd.DataFrame({"column": name, "value": pd.Series(list(values), dtype=object)})
            frame[["effect", "low", "high"]] = np.column_stack(parts)
            if classes is not None and len(classes) > 2:
                frame["class"] = classes[at + is_linear]
            frames.append(frame)
    result = pd.concat(frames, ignore_index=True)
    result.attrs["linear"] = is_linear
    return result


def coefficient_bands(
    model: Model, halves: Sequence[Model], rows: Observations, y: Array
) -> pd.DataFrame | None:
    """Give a linear model's coefficients with 95% intervals, and as ratios if the link allows."""
    halves = _comparable(model, halves)
    if model.chosen.linear is None or any(one.chosen.linear is None for one in halves):
        return None
    if len(rows) * model.chosen.terms > _MOST_CELLS:
        return None
    coef, imitations = (
        contrasts(model.chosen.linear[0]).ravel(),
        _imitations(model, halves, rows, y),
    )
    margin = _margin(imitations[1:] - imitations[0])
    low, high, n_outputs = coef - margin, coef + margin, len(coef) // model.chosen.terms
    try:
        plain = confirm(model, rows.table, y, rows.weights, rows.groups)
    except ValueError:  # There are too few rows for a fit with no penalty.
        plain = None
    # Where a term is left out as collinear, the others' coefficients mean something else.
    if plain is not None and model.chosen.default_learner and plain["coef"].notna().all():
        low, high = np.fmin(low, plain["low"].to_numpy()), np.fmax(high, plain["high"].to_numpy())
    formulas = pd.Series(model.chosen.table()["formula"].tolist() * n_outputs, dtype=object)
    table = pd.DataFrame({"formula": formulas, "coef": coef, "low": low, "high": high})
    if has_ratios(model):
        table = table.join(ratios(table, np.tile(steps(model.chosen), n_outputs)))
    if n_outputs > 1 and model.target.classes is not None:
        table["class"] = np.repeat(model.target.classes[1:], model.chosen.terms)
    return table


def _comparable(model: Model, halves: Sequence[Model]) -> list[Model]:
    """Leave out the halves that lacked a class."""
    classes: Any = model.target.classes
    return [one for one in halves if classes is None or np.array_equal(one.target.classes, classes)]  # type: ignore[arg-type]


def _margin(changes: Array) -> Array:
    if not len(changes):
        return np.full(changes.shape[1:], np.inf)
    sizes = np.minimum(abs(changes), _FARTHEST * np.median(abs(changes), axis=0))
    return np.asarray(stats.t.ppf(0.975, len(changes)) * np.sqrt(np.square(sizes).mean(axis=0)))


def _imitations(model: Model, halves: Sequence[Model], rows: Observations, y: Array) -> Array:
    """Give the coefficients by which a model's terms best imitate it, and then each half.

    The likelihood judges that, so log odds count for little where the outcome is certain anyway.
    """
    kept, problem = evidence_of(model, rows.table, y, rows.weights)
    terms, found = model.transform(rows.table)[kept], []
    _, scale = standardise(terms, None)
    for one in (model, *halves):
        assert one.chosen.linear is not None
        coef, intercept = one.chosen.linear
        scores = (one.transform(rows.table, predicting=True) @ np.atleast_2d(coef).T + intercept).T
        scores = scores[:, kept]
        if isinstance(problem, SmoothProblem) and model.chosen.default_learner:
            offset = problem.offset + np.zeros(len(kept))
            likelihood = Likelihood(problem.loss, problem.target, problem.weights, offset)
            coef = project(terms, replace(likelihood, tolerance=1e-6), scores).coef
        else:
            roots = np.sqrt(np.ones(len(rows)) if rows.weights is None else rows.weights)[
                kept, None
            ]
            design = np.column_stack([np.ones(len(kept)), terms])
            coef = np.linalg.lstsq(design * roots, scores.T * roots, rcond=1e-8)[0].T
        found.append(np.ravel(contrasts(coef)[:, 1:] / scale))
    return np.array(found)


def _effect(
    model: Model, rows: Observations, name: str, chosen: Array, *, is_linear: bool
) -> Array:
    """Give the mean effect of each donor's value, for each output."""
    if not is_linear:
        model = replace(model, chosen=replace(model.chosen, linear=None))
    effects = effects_on(model, rows.table, name, None, chosen, rows.weights).mean(axis=2)
    return contrasts(effects) if is_linear else effects


def _unshrunk(
    model: Model,
    rows: Observations,
    name: str,
    chosen: Array,
    terms: Array,
    kept: Array,
    problem: Problem,
) -> Array:
    """Give the band of a fit with no penalty, on the terms and on what they lack of the column."""
    moved = moved_terms(model, rows.table, name, None, chosen, rows.weights).mean(axis=1)
    used = model.chosen.features.columns_used()
    own = [at for at, one in enumerate(model.encoder.columns_) if one.source == name]
    for raw in model.encoder.columns(rows.table, [at for at in own if at not in used]).values():
        moved, terms = np.column_stack([moved, raw[chosen]]), np.column_stack([terms, raw[kept]])
    groups = None if rows.groups is None else rows.groups[kept]
    return contrast_intervals(terms, moved - moved.mean(axis=0), problem, groups)
