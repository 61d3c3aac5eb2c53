"""A file to a fitted model."""

import os
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import numpy as np
from deap.gp import PrimitiveSetTyped

from ... import gp
from ...gp.geometry import declare
from ...gp.operators import EVERY_BUILTIN, Array
from ...gp.pset import operators_of, own_operators, resolve_operators
from ...gp.trees import converted
from ...learners.representation import Representation, make_pipeline
from ...losses.cox import Cox
from ...tables import TableEncoder
from ...tables.files.options import Spelling
from ..fitted import Findings, Fit, Model, Search, Target, formula_columns, make_logbook
from ..notices import Notices
from ..offsets import Offsets
from . import archive, learner, spreads
from .archive import Refusal, require
from .curves import read_curve
from .migration import migrated
from .saving import Settings
from .trust import Trust
from .values import Decoder, OutOfReach

Result = TypeVar("Result")
_TYPES = {"float": float, "bool": bool}
_MALFORMED = (
    *(ValueError, TypeError, LookupError, AttributeError, AssertionError),
    *(ArithmeticError, RecursionError, OutOfReach),
)


def read(
    path: str | os.PathLike[str],
    trusted: Iterable[Any],
    operators: Iterable[gp.Operator | str],
    finish: Callable[[Model, Settings], Result],
) -> Result:
    """Open a file. What ``finish`` cannot make use of counts as damage too."""
    if isinstance(operators, PrimitiveSetTyped):
        operators = own_operators(operators)
    name, decoder = os.fspath(path), Decoder(Trust(trusted), resolve_operators(operators))
    with open(name, "rb") as file:
        try:
            document, content = archive.unpack(file)
            document = migrated(document)
            return finish(_model(document, content, decoder), _settings(document, decoder))
        except Refusal as error:
            raise ValueError(f"Cannot load {name!r}: {error}.") from error
        except _MALFORMED as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise ValueError(f"Cannot load {name!r}: it is damaged: {cause:.300}.") from error


def _settings(document: dict[str, Any], decoder: Decoder) -> Settings:
    require(isinstance(document["output"], str | None), "the output setting")
    parameters = {name: decoder.parameter(saved) for name, saved in document["parameters"].items()}
    return Settings(parameters, document["output"], document["requests"])


def _model(document: dict[str, Any], content: dict[str, bytes], decoder: Decoder) -> Model:
    target, encoder = _target(document, decoder), TableEncoder.from_dict(document["table"])
    require(isinstance(document["table"]["named"], bool), "the table's 'named'")
    operators: list[Any] = [*EVERY_BUILTIN, *map(decoder.operator, document["operators"])]
    pset = gp.make_pset(formula_columns(encoder), output_type="mixed", operators=operators)
    if declared := document.get("geometry"):
        declare(pset, **declared)
    chosen = _fit(document, content, target, pset, decoder)
    _require_operators(chosen.features, decoder)
    findings = document["findings"]
    require(isinstance(suggestion := findings.get("suggestion"), str | None), "the suggestion")
    warnings = tuple(map(str, findings["warnings"]))
    return Model(
        encoder,
        document["table"]["named"],
        target,
        chosen,
        [_fit(saved, {}, target, pset, decoder) for saved in document["front"]],
        _search(document["search"], pset, decoder),
        Findings(int(findings["n_repeats"]), warnings, suggestion, findings.get("weights")),
        Notices({name: frozenset(map(int, known)) for name, known in document["levels"].items()}),
        {name: _spelling(**spelling) for name, spelling in document["spellings"].items()},
    )


def _spelling(missing: Any, year: Any, **texts: Any) -> Spelling:
    require(all(isinstance(one, str | None) for one in texts.values()), "a column's spelling")
    return Spelling(missing=tuple(map(str, missing)), year=year and int(year), **texts)


def _target(document: dict[str, Any], decoder: Decoder) -> Target:
    require(document["task"] in ("classification", "regression", "survival"), "the task")
    target = document["target"]
    require(isinstance(target["name"], str | None), "the target's name")
    in_days = bool(target["in_days"])
    if document["task"] == "survival":
        follow_up = _optional_number(target["follow_up"], decoder)
        return Target(target["name"], None, None, Cox(), in_days=in_days, follow_up=follow_up)
    if document["task"] == "regression":
        low, high = map(float, decoder.decode(target["range"]))
        require(low <= high, "the target's range")
        offsets = Offsets(**target.get("offsets", {}))
        require(offsets.roles.keys() <= set(document["table"]["names"]), "the offset's column")
        require(not offsets.roles or offsets.link in ("identity", "log"), "the offset's link")
        loss = decoder.parameter(target.get("loss"))
        return Target(target["name"], None, (low, high), loss, offsets, in_days)
    classes = decoder.decode(target["classes"])
    require(isinstance(classes, np.ndarray) and classes.ndim == 1, "the list of classes")
    require(len(set(classes.tolist())) == len(classes) >= 2, "the list of classes")
    return Target(target["name"], classes, None)


def _fit(
    saved: dict[str, Any], content: dict[str, bytes], target: Target, pset: Any, decoder: Decoder
) -> Fit:
    require(isinstance(saved["features"], list) and saved["features"], "the list of features")
    trees = [_tree(one, pset) for one in saved["features"]]
    numbers = {
        key: np.array([float(decoder.decode(one[key])) for one in saved["features"]])
        for key in ("lower", "upper", "mean", "scale", "importance")
    }
    for key in ("lower", "upper", "mean", "scale"):
        require(np.isfinite(numbers[key]).all(), f"a feature's {key!r}")
    require((numbers["lower"] <= numbers["upper"]).all(), "a feature's 'lower'")
    require((numbers["scale"] > 0).all(), "a feature's 'scale'")
    section = learner.Saved(saved["learner"], content)
    fitted = learner.read(section, decoder, len(trees), target.classes)
    if target.task == "survival":
        times, hazard = fitted.times_, fitted.cumulative_hazard_
        require(times.ndim == 1 and times.shape == hazard.shape, "the baseline hazard")
        require((np.diff([times, hazard], prepend=0) >= 0).all(), "the baseline hazard")
    features = Representation(trees, pset, numbers["lower"], numbers["upper"])
    return Fit(
        features,
        make_pipeline(numbers["mean"], numbers["scale"], fitted),
        str(saved["learner_name"]),
        bool(saved["default_learner"]),
        numbers["importance"],
        _linear(saved, target.classes, decoder),
        float(decoder.decode(saved["score"])),
        _optional_number(saved["auc"], decoder),
        units=_units(saved.get("units"), len(trees)),
        **read_curve(saved, features, decoder),
        spread=spreads.read(saved.get("spread"), decoder, pset, len(trees)),
    )


def _units(saved: Any, n_features: int) -> tuple[str | None, ...] | None:
    if saved is None:
        return None
    require(isinstance(saved, list) and len(saved) == n_features, "the list of units")
    require(all(isinstance(one, str | None) for one in saved), "a feature's unit")
    return tuple(saved)


def _require_operators(features: Representation, decoder: Decoder) -> None:
    used = {node.name for tree in features.trees for node in tree if node.arity}
    records = operators_of(features.pset)
    own = {name for name in used if records.get(name) is not EVERY_BUILTIN.get(name)}
    if absent := sorted(own - decoder.operators.keys()):
        raise Refusal(
            f"its formulas use your own operator {', '.join(map(repr, absent))}. Pass each as a "
            "gp.Operator, in load(..., operators=[...])"
        )


def _linear(
    saved: dict[str, Any], classes: Array | None, decoder: Decoder
) -> tuple[Array, Any] | None:
    if saved["coef"] is None:
        return None
    coef, intercept = (np.array(decoder.decode(saved[key]), float) for key in ("coef", "intercept"))
    require(coef.shape == (*intercept.shape, len(saved["features"])), "'coef'")
    require(intercept.ndim == (classes is not None), "'intercept'")
    return coef, float(intercept) if classes is None else intercept


def _search(saved: dict[str, Any], pset: Any, decoder: Decoder) -> Search:
    require(type(saved["seed"]) is int and saved["seed"] >= 0, "the seed")
    require(isinstance(saved["criterion"], str | None), "the criterion")
    require(all(type(record["gen"]) is int for record in saved["logbook"]), "the logbook")
    records = [{key: decoder.decode(one[key]) for key in one} for one in saved["logbook"]]
    population = [_tree(one, pset) for one in saved["population"]]
    for individual, one in zip(population, saved["population"], strict=True):
        individual.fitness.wvalues = tuple(map(float, decoder.decode(one["fitness"])))
        individual.importance = float(decoder.decode(one["importance"]))
    return Search(
        saved["seed"],
        str(saved["score_name"]),
        float(decoder.decode(saved["baseline_score"])),
        _optional_number(saved["baseline_auc"], decoder),
        saved["criterion"],
        make_logbook(records),
        population,
    )


def _optional_number(saved: Any, decoder: Decoder) -> float | None:
    return None if saved is None else float(decoder.decode(saved))


def _tree(saved: dict[str, Any], pset: Any) -> gp.Feature:
    return gp.Feature(converted(gp.parse(saved["formula"], pset), _TYPES[saved["type"]], pset))
