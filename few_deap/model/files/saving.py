"""A fitted model to a file."""

import os
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ... import gp
from ..._version import __version__
from ...gp.operators import EVERY_BUILTIN, Total
from ...gp.trees import Tree
from . import archive, learner
from .atomic import write_atomically
from .values import encode, encode_all

ROUTED_METHODS = ("fit", "score")


def save(model: Any, path: str | os.PathLike[str]) -> None:
    """Write a model file."""
    name = os.fspath(path)
    try:
        saved = learner.write(model)
        content = archive.pack({**_document(model), "learner": saved.section}, saved.content)
    except archive.Refusal as error:
        raise ValueError(f"Cannot save the model as {name!r}: {error}.") from error
    write_atomically(name, content)


def _document(model: Any) -> dict[str, Any]:
    features, scaler = model._representation, model.estimator_[0]
    own = _own_operators(features.pset)
    pset = gp.make_pset(
        [v.column for v in features.pset.variables], operators=[*EVERY_BUILTIN, *own]
    )
    return {
        "written_by": f"few-deap {__version__}",
        "task": "classification" if is_classifier(model) else "regression",
        "parameters": encode_all(model.get_params(deep=False)),
        "output": getattr(model, "_sklearn_output_config", {}).get("transform"),
        "requests": _requests(model),
        "table": {**model.encoder_.to_dict(), "named": hasattr(model, "feature_names_in_")},
        "target": {
            "name": model.target_name_,
            "classes": encode(getattr(model, "classes_", None)),
            "range": encode(list(getattr(model, "_target_range", ()))) or None,
        },
        "operators": encode(own),
        "features": [
            {
                **_formula(tree, pset),
                "importance": encode(model.features_["importance"].iloc[j]),
                "lower": float(features.lower[j]),
                "upper": float(features.upper[j]),
                "mean": float(scaler.mean_[j]),
                "scale": float(scaler.scale_[j]),
            }
            for j, tree in enumerate(features.trees)
        ],
        "coef": encode(np.asarray(model.coef_).tolist()) if hasattr(model, "coef_") else None,
        "intercept": encode(np.asarray(getattr(model, "intercept_", None)).tolist()),
        "search": {
            "learner_name": model._learner_name,
            "baseline_score": encode(model.baseline_score_),
            "best_score": encode(model.best_score_),
            "criterion": model._criterion,
            "seed": int(model._seed),
            "logbook": [encode_all(record) for record in model.logbook_],
            "population": [
                {
                    **_formula(one, pset),
                    "fitness": encode(list(one.fitness.wvalues)),
                    "importance": encode(one.importance),
                }
                for one in model.population_
            ],
        },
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


def _requests(model: Any) -> dict[str, Any]:
    """List what ``set_fit_request`` and its like were told."""
    routing = model.get_metadata_routing()
    asked = {method: getattr(routing, method).requests for method in ROUTED_METHODS}
    return {
        method: chosen
        for method, requests in asked.items()
        if (chosen := {name: alias for name, alias in requests.items() if alias is not None})
    }
