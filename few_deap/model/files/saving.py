"""A fitted model to a file."""

import os
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from ... import gp
from ..._version import __version__
from ...gp.operators import EVERY_BUILTIN, Total
from ...gp.trees import Tree
from ..fitted import Fit, Model
from . import archive, learner
from .atomic import write_atomically
from .values import encode, encode_all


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
    own = _own_operators(searched)
    pset = gp.make_pset([v.column for v in searched.variables], operators=[*EVERY_BUILTIN, *own])
    others = [(fit, learner.write(fit, target.classes)) for fit in model.others]
    if any(one.content for _, one in others):
        raise archive.Refusal("only the chosen model of a front may have a non-linear learner")
    return {
        "written_by": f"few-deap {__version__}",
        "task": target.task,
        "parameters": encode_all(settings.parameters),
        "output": settings.output,
        "requests": settings.requests,
        "table": {**model.encoder.to_dict(), "named": model.named},
        "levels": {name: sorted(known) for name, known in model.notices.levels.items()},
        "target": {
            "name": target.name,
            "classes": encode(target.classes),
            "range": encode(list(target.bounds or ())) or None,
            "loss": encode(target.loss),
            "offsets": asdict(target.offsets),
        },
        "operators": encode(own),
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
                    **_formula(one, pset),
                    "fitness": encode(list(one.fitness.wvalues)),
                    "importance": encode(one.importance),
                }
                for one in search.population
            ],
        },
    }


def _fit(fit: Fit, saved: learner.Saved, pset: Any) -> dict[str, Any]:
    features, scaler = fit.features, fit.pipeline[0]
    coef, intercept = (encode(np.asarray(part).tolist()) for part in fit.linear or (None, None))
    return {
        "features": [
            {
                **_formula(tree, pset),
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
        "learner_name": fit.learner_name,
        "default_learner": fit.default_learner,
        "learner": saved.section,
    }


def _own_operators(pset: Any) -> list[gp.Operator]:
    nodes = [node for kind in (float, bool) for node in pset.primitives[kind]]
    return [
        gp.Operator(node.name, pset.context[node.name], node.args, node.ret)
        for node in nodes
        if not isinstance(pset.context[node.name], Total)
    ]


def _formula(tree: Tree, pset: Any) -> dict[str, str]:
    text = gp.to_text(tree)
    try:
        gp.parse(text, pset)  # A file that would not open must not replace one that does.
    except ValueError as error:
        raise archive.Refusal(str(error).rstrip(".")) from error
    return {"formula": text, "type": tree[0].ret.__name__}
