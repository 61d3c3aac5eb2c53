"""A fitted model to a file."""

import copy
import os
from collections import Counter
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ... import gp
from ..._version import __version__
from ...gp.geometry import declare, geometry_of
from ...gp.operators import EVERY_BUILTIN
from ...gp.pset import own_operators
from ...gp.trees import Tree, columns_read, from_tree
from ...tables.columns import PANDAS_MISSING, EncodedColumn
from ..fitted import Fit, Model
from . import archive, learner, spreads
from .atomic import write_atomically
from .curves import write_curve
from .values import encode, encode_all

#: If a term reads a category of at most so many levels, the others say what it is compared with.
_FEW_LEVELS = 10


@dataclass(frozen=True)
class Settings:
    """What a file keeps of the estimator around a model."""

    parameters: dict[str, Any]
    #: What ``set_output`` was told.
    output: str | None
    #: For each method, what ``set_fit_request`` and its like were told.
    requests: dict[str, Any]


def save(model: Model, settings: Settings, path: str | os.PathLike[str]) -> None:
    """Write a model file."""
    name = os.fspath(path)
    try:
        saved = learner.write(model.chosen, model.target.classes)
        content = archive.pack(_document(model, settings, saved), saved.content)
    except archive.Refusal as error:
        raise ValueError(f"Cannot save the model as {name!r}: {error}.") from error
    write_atomically(name, content)


def _document(model: Model, settings: Settings, saved: learner.Saved) -> dict[str, Any]:
    target, search, searched = model.target, model.search, model.chosen.features.pset
    own = [one for one in own_operators(searched) if one.name.isidentifier()]
    kept = _needed_columns(model)
    columns = [searched.variables[index].column for index in sorted(kept)]
    pset = gp.make_pset(columns, operators=[*EVERY_BUILTIN, *own])
    geometry = geometry_of(searched)
    declared = geometry and {"vectors": geometry.vectors, "periods": geometry.periods}
    if declared:
        declare(pset, **declared)
    encoder = copy.copy(model.encoder)
    encoder.columns_ = [encoder.columns_[index] for index in sorted(kept)]
    others = [(fit, learner.write(fit, target.classes)) for fit in model.others]
    if any(one.content for _, one in others):
        raise archive.Refusal("only the chosen model of a front may have a non-linear learner")
    return {
        "written_by": f"few-deap {__version__}",
        "task": target.task,
        "parameters": encode_all(settings.parameters),
        "output": settings.output,
        "requests": settings.requests,
        "table": {**encoder.to_dict(), "named": model.named},
        "levels": {name: sorted(known) for name, known in model.notices.levels.items()},
        "target": {
            "name": target.name,
            "classes": encode(target.classes),
            "range": encode(list(target.bounds or ())) or None,
            "loss": encode(target.loss),
            "offsets": asdict(target.offsets),
            "in_days": target.in_days,
            "follow_up": target.follow_up,
        },
        "spellings": {name: asdict(spelling) for name, spelling in model.spellings.items()},
        "operators": encode(own),
        "geometry": declared,
        **_fit(model.chosen, saved, pset),
        "front": [_fit(fit, one, pset) for fit, one in others],
        "findings": asdict(model.findings),
        "search": {
            "score_name": search.score_name,
            "baseline_score": encode(search.baseline_score),
            "baseline_auc": encode(search.baseline_auc),
            "criterion": search.criterion,
            "seed": int(search.seed),
            "logbook": [encode_all(record) for record in search.logbook],
            "population": [
                {
                    **_formula(one, searched, pset),
                    "fitness": encode(list(one.fitness.wvalues)),
                    "importance": encode(one.importance),
                }
                for one in search.population
                if kept.issuperset(variable.index for variable in columns_read(one))
            ],
        },
    }


def _needed_columns(model: Model) -> set[int]:
    """Leave out the levels that no model of the front reads: they may be names or addresses."""
    columns = model.encoder.columns_
    used = {index for fit in model.front for index in fit.features.columns_used()}
    read = {columns[index].source for index in used}
    ordered = {columns[index].source for index in used if columns[index].order}
    n_levels = Counter(one.source for one in columns if one.kind == "level")

    def explains_a_term(one: EncodedColumn) -> bool:
        is_gap = one.kind == "level" and one.level in PANDAS_MISSING
        return n_levels[one.source] <= _FEW_LEVELS or one.source in ordered or is_gap

    needed = used | {
        index
        for index, one in enumerate(columns)
        if one.level is None or (one.source in read and explains_a_term(one))
    }
    return needed or {0}  # A primitive set needs one column.


def _fit(fit: Fit, saved: learner.Saved, pset: Any) -> dict[str, Any]:
    features, scaler = fit.features, fit.pipeline[0]
    coef, intercept = (encode(np.asarray(part).tolist()) for part in fit.linear or (None, None))
    return {
        "features": [
            {
                **_formula(tree, features.pset, pset),
                "importance": encode(fit.importances[j]),
                "lower": float(features.lower[j]),
                "upper": float(features.upper[j]),
                "mean": float(scaler.mean_[j]),
                "scale": float(scaler.scale_[j]),
            }
            for j, tree in enumerate(features.trees)
        ],
        "coef": coef,
        "intercept": intercept,
        "score": encode(fit.score),
        "auc": encode(fit.auc),
        "units": fit.units and list(fit.units),
        **write_curve(fit),
        "spread": spreads.write(fit.spread),
        "learner_name": fit.learner_name,
        "default_learner": fit.default_learner,
        "learner": saved.section,
    }


def _formula(tree: Tree, searched: Any, pset: Any) -> dict[str, str]:
    text = gp.to_text(from_tree(tree, searched))  # A named constant is written as its number.
    try:
        gp.parse(text, pset)  # A file that would not open must not replace one that does.
    except ValueError as error:
        raise archive.Refusal(str(error).rstrip(".")) from error
    return {"formula": text, "type": "bool" if tree[0].ret is bool else "float"}
