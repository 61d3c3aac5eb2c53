"""Write a fitted model as a module that needs only NumPy and pandas.

Users' text enters the source only through `ascii`, as string literals: never as a name, a comment
or a docstring.
"""

import inspect
import textwrap
from collections.abc import Iterable
from typing import Any

import numpy as np

from ..._version import __version__
from ...gp.operators import Array
from ...gp.printers import python
from ...tables import readers
from ..fitted import Clip, Model
from ..linear_form import LinearForm, linear_form
from . import templates


def module_source(model: Model, *, clip: Clip) -> str:
    """Write the module."""
    features, encoder = model.chosen.features, model.encoder
    form = linear_form(model.chosen, model.target.classes)
    used = {encoder.columns_[index].source for index in features.columns_used()}
    used |= model.target.offsets.roles.keys()
    readings = (f"{name!a}: {encoder.reading(name)!a}" for name in encoder.names_ if name in used)
    reading = inspect.getsource(readers).split('"""', 2)[2].strip()
    imports, _, reading = reading.partition("\n\nDATE_KINDS")
    parts = [
        templates.HEAD.format(
            version=__version__,
            imports=imports,
            columns=_listing(map(ascii, encoder.names_)),
            named=model.named,
            readings=_listing(readings, "{}"),
            formulas=_listing(map(ascii, model.chosen.table()["formula"])),
            lower=_numbers(features.lower),
            upper=_numbers(features.upper),
        ),
        _transform(model, clip),
        *([] if form is None else _predictions(model, form, clip)),
        *python.definitions(model.chosen.formulas(clip)),
        templates.READERS,
        "DATE_KINDS" + reading,
    ]
    return "\n\n\n".join(parts) + "\n"


def _transform(model: Model, clip: Clip) -> str:
    features, reads, holds, steps = model.chosen.features, [], [], []
    limits = model.chosen.holds.columns if model.chosen.holds and clip == "auto" else {}
    for index in features.columns_used():
        column = model.encoder.columns_[index]
        options = f", level={column.level!a}" if column.level is not None else ""
        options += f", fill={float(column.fill)!r}" if column.fill else ""
        options += f", order={list(column.order)!a}" if column.order else ""
        test = " != 0" if features.pset.variables[index].ret is bool else ""
        reads.append(f"x{index} = table[{column.source!a}].read({column.kind!a}{options}){test}")
        if (own := limits.get(features.pset.variables[index].column)) is not None:
            holds.append(f"    x{index} = np.clip(x{index}, {own[0]!r}, {own[1]!r})")
    reads += ["if hold:", *holds] if holds else []
    for position, formula in enumerate(model.chosen.formulas(clip)):
        steps += python.statements(formula, f"features[:, {position}]")
    return templates.TRANSFORM.format(
        reads=textwrap.indent("\n".join(reads), " " * 4),
        steps=textwrap.indent("\n".join(steps), " " * 8),
    )


def _predictions(model: Model, form: LinearForm, clip: Clip) -> list[str]:
    scaler = model.chosen.pipeline[0]
    scores = templates.SCORES.format(
        mean=_numbers(scaler.mean_),
        scale=_numbers(scaler.scale_),
        coef=_numbers(form.coef),
        intercept=_numbers(form.intercept),
    )
    if form.classes is None:
        value = "np.exp(_scores(X))" if form.link == "exp" else "_scores(X)"
        value = "np.exp(-np.logaddexp(0, -_scores(X)))" if form.link == "logistic" else value
        if clip == "auto" and model.chosen.holds and (tail := model.chosen.holds.tail):
            bent = f"{tail.knee!r} / (2 - np.minimum(value, {tail.start!r}) / {tail.knee!r})"
            value = f"np.where((value := {value}) < {tail.start!r}, {bent}, value)"
        if (bounds := model.bounds(clip)) is not None:
            low, high = map(float, bounds)
            value = f"np.clip({value}, {_literal(low)}, {_literal(high)})"
        offsets = model.target.offsets
        for name, role in offsets.roles.items():
            column = f"_known(X, {name!a}, {role!a})"
            if role != "offset":
                value = f"{column} * {value}"
            else:
                value += f" * np.exp({column})" if offsets.link == "log" else f" + {column}"
        known = [templates.KNOWN] if offsets.roles else []
        parts = [scores, *known, templates.REGRESSION.format(value=value)]
        if model.target.task == "survival":
            learner = model.chosen.pipeline[-1]
            times, hazard = _numbers(learner.times_), _numbers(learner.cumulative_hazard_)
            last = _literal(np.inf if model.target.follow_up is None else model.target.follow_up)
            kinds = ["number", *["duration"] * model.target.in_days]
            parts.append(
                templates.SURVIVAL.format(times=times, hazard=hazard, last=last, kinds=kinds)
            )
        return parts
    labels = _listing(map(_literal, _labels(form.classes_)))
    parts = [scores, templates.CLASSES.format(labels=labels, dtype=str(form.classes_.dtype))]
    if form.link is not None:
        parts.append(templates.PROBABILITIES.format(steps=templates.LINKS[form.link]))
    return parts


def _labels(classes: Array) -> list[Any]:
    return list((classes.astype(np.int64) if classes.dtype.kind in "mM" else classes).tolist())


def _literal(value: Any) -> str:
    """Write a label or a number as an expression."""
    plain = value.item() if isinstance(value, np.generic) else value
    if isinstance(plain, float) and not np.isfinite(plain):
        return f"float({str(plain)!a})"
    # A subclass of str, such as an enumeration, has a repr of its own.
    return ascii(str.__str__(plain) if isinstance(plain, str) else plain)


def _numbers(values: Array) -> str:
    if values.ndim > 1:
        return f"np.array({_listing(map(repr, values.tolist()))})"
    return f"np.array({_listing(map(_literal, values.tolist()))})"


def _listing(items: Iterable[str], brackets: str = "[]") -> str:
    items = list(items)
    body = ", ".join(items)
    if len(body) > 70:
        body = "\n" + "".join(f"    {item},\n" for item in items)
    return brackets[0] + body + brackets[1]
