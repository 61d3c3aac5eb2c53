"""A file to a fitted model."""

import os
from collections.abc import Iterable
from typing import Any

import numpy as np
from deap.tools import Logbook
from sklearn import config_context

from ... import gp
from ...estimators.supervised import FEWClassifier, FEWRegressor
from ...gp.operators import EVERY_BUILTIN, Array
from ...gp.pset import operators_of, resolve_operators
from ...gp.trees import converted
from ...learners.representation import Representation, make_pipeline
from ...tables import TableEncoder
from ..attributes import feature_table
from . import archive, learner
from .archive import Refusal, require
from .saving import ROUTED_METHODS
from .trust import Trust
from .values import Decoder, OutOfReach

_MODELS = {"classification": FEWClassifier, "regression": FEWRegressor}
_TYPES = {"float": float, "bool": bool}
_MALFORMED = (
    *(ValueError, TypeError, LookupError, AttributeError, AssertionError),
    *(ArithmeticError, RecursionError, OutOfReach),
)


def load(
    path: str | os.PathLike[str],
    *,
    trusted: Iterable[Any] = (),
    operators: Iterable[gp.Operator | str] = (),
) -> FEWClassifier | FEWRegressor:
    """Open a model file that ``save`` wrote, in this release or an earlier one.

    Parameters
    ----------
    path : str or path-like
        The file.
    trusted : list of str, classes or functions, default=()
        What the file may import and use, beyond scikit-learn's learners and our own. The error
        for a learner that needs more lists the names. A callable parameter that is not trusted is
        left out, which matters only if you fit again.
    operators : list of few_deap.gp.Operator, default=()
        Your own operators, of which the file holds only the names and types.

    Returns
    -------
    FEWClassifier or FEWRegressor
        The fitted model. If the installed scikit-learn cannot run its learner, ``transform`` and
        the formulas work, and ``predict`` raises an error that says why.

    Raises
    ------
    ValueError
        If the file is truncated, damaged, too large, of another kind or of a newer format, or needs
        ``trusted`` or ``operators``. The message names the file and the cause.
    """
    name, decoder = os.fspath(path), Decoder(Trust(trusted), resolve_operators(operators))
    with open(name, "rb") as file:
        try:
            model: FEWClassifier | FEWRegressor = _model(*archive.unpack(file), decoder)
            return model
        except Refusal as error:
            raise ValueError(f"Cannot load {name!r}: {error}.") from error
        except _MALFORMED as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else str(error).rstrip(".")
            raise ValueError(f"Cannot load {name!r}: it is damaged: {cause:.300}.") from error


def _model(document: dict[str, Any], content: bytes | None, decoder: Decoder) -> Any:
    require(document["task"] in _MODELS, "the task")
    model = _MODELS[document["task"]]()
    for name in model.get_params(deep=False).keys() & document["parameters"].keys():
        setattr(model, name, decoder.parameter(document["parameters"][name]))
    _set_options(model, document)

    model.encoder_ = encoder = TableEncoder.from_dict(document["table"])
    model.n_features_in_ = len(encoder.names_)
    require(isinstance(document["table"]["named"], bool), "the table's 'named'")
    if document["table"]["named"]:
        model.feature_names_in_ = np.array(encoder.names_, dtype=object)
    _set_target(model, document["target"], decoder)
    pset = gp.make_pset(
        [gp.Column(one.source, kind=one.kind, level=one.level) for one in encoder.columns_],
        output_type="mixed",
        operators=[*EVERY_BUILTIN, *map(decoder.operator, document["operators"])],
    )
    mean, scale = _set_features(model, document["features"], pset, decoder)
    saved = learner.Saved(document["learner"], content)
    fitted = learner.read(saved, decoder, len(mean), getattr(model, "classes_", None))
    model.estimator_ = make_pipeline(mean, scale, fitted)
    if document["coef"] is not None:
        _set_coefficients(model, *decoder.decode([document["coef"], document["intercept"]]))
    _set_search(model, document["search"], pset, decoder)
    return model


def _set_options(model: Any, document: dict[str, Any]) -> None:
    require(isinstance(document["output"], str | None), "the output setting")
    model.set_output(transform=document["output"])
    with config_context(enable_metadata_routing=True):
        for method in document["requests"].keys() & ROUTED_METHODS:
            getattr(model, f"set_{method}_request")(**document["requests"][method])


def _set_target(model: Any, target: dict[str, Any], decoder: Decoder) -> None:
    require(isinstance(target["name"], str | None), "the target's name")
    model.target_name_ = target["name"]
    if isinstance(model, FEWClassifier):
        model.classes_ = classes = decoder.decode(target["classes"])
        require(isinstance(classes, np.ndarray) and classes.ndim == 1, "the list of classes")
        require(len(set(classes.tolist())) == len(classes) >= 2, "the list of classes")
    else:
        low, high = model._target_range = tuple(map(float, decoder.decode(target["range"])))
        require(low <= high, "the target's range")


def _set_features(model: Any, saved: list[Any], pset: Any, decoder: Decoder) -> tuple[Array, Array]:
    require(isinstance(saved, list) and saved, "the list of features")
    trees = [_tree(one, pset) for one in saved]
    used = {node.name for tree in trees for node in tree if node.arity}
    own = {name for name in used if operators_of(pset)[name] is not EVERY_BUILTIN.get(name)}
    if absent := sorted(own - decoder.operators.keys()):
        raise Refusal(
            f"its formulas use your own operator {', '.join(map(repr, absent))}. Pass each as a "
            "gp.Operator, in load(..., operators=[...])"
        )
    numbers = {
        key: np.array([float(decoder.decode(one[key])) for one in saved])
        for key in ("lower", "upper", "mean", "scale", "importance")
    }
    for key in ("lower", "upper", "mean", "scale"):
        require(np.isfinite(numbers[key]).all(), f"a feature's {key!r}")
    require((numbers["lower"] <= numbers["upper"]).all(), "a feature's 'lower'")
    require((numbers["scale"] > 0).all(), "a feature's 'scale'")
    model._representation = Representation(trees, pset, numbers["lower"], numbers["upper"])
    model.features_ = feature_table(trees, numbers["importance"])
    return numbers["mean"], numbers["scale"]


def _set_coefficients(model: Any, coef: Any, intercept: Any) -> None:
    coef, intercept = np.array(coef, dtype=np.float64), np.array(intercept, dtype=np.float64)
    classifies = isinstance(model, FEWClassifier)
    require(coef.shape == (*intercept.shape, len(model.features_)), "'coef'")
    require(intercept.ndim == classifies, "'intercept'")
    model.coef_, model.intercept_ = coef, intercept if classifies else float(intercept)


def _set_search(model: Any, search: dict[str, Any], pset: Any, decoder: Decoder) -> None:
    require(type(search["seed"]) is int and search["seed"] >= 0, "the seed")
    require(isinstance(search["criterion"], str | None), "the criterion")
    model._seed, model._criterion = search["seed"], search["criterion"]
    model._learner_name = str(search["learner_name"])
    model.baseline_score_ = float(decoder.decode(search["baseline_score"]))
    model.best_score_ = float(decoder.decode(search["best_score"]))
    model.logbook_ = Logbook()
    model.logbook_.header = ["gen", "nevals", "score", "best_score"]
    for record in search["logbook"]:
        require(type(record["gen"]) is int, "the logbook")
        model.logbook_.append({key: decoder.decode(value) for key, value in record.items()})
    model.population_ = []
    for saved in search["population"]:
        individual = _tree(saved, pset)
        individual.fitness.wvalues = tuple(map(float, decoder.decode(saved["fitness"])))
        individual.importance = float(decoder.decode(saved["importance"]))
        model.population_.append(individual)


def _tree(saved: dict[str, Any], pset: Any) -> gp.Feature:
    return gp.Feature(converted(gp.parse(saved["formula"], pset), _TYPES[saved["type"]], pset))
