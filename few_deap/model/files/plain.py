"""The learners that ``"auto"`` can choose, as arrays that no upgrade can make unreadable."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import neighbors

from ...gp.operators import Array
from ..plain_learners import PlainLearner
from .archive import NUMBERS, require

Arrays = dict[str, Array]
_KINDS = {
    **dict.fromkeys(["RandomForestClassifier", "RandomForestRegressor"], "forest"),
    **dict.fromkeys(["ExtraTreesClassifier", "ExtraTreesRegressor"], "forest"),
    **dict.fromkeys(
        ["HistGradientBoostingClassifier", "HistGradientBoostingRegressor"], "boosting"
    ),
    **dict.fromkeys(["KNeighborsClassifier", "KNeighborsRegressor"], "neighbours"),
    **dict.fromkeys(["SVR", "SoftSVC"], "kernel"),
}
_INTEGERS = ("roots", "children", "feature", "counts", "count", "by_distance")
_WHAT = "the learner's numbers"


def kind_of(name: str) -> str | None:
    """Tell which form suits a class, given by its full name."""
    ours = name.startswith(("sklearn.", "few_deap."))
    return _KINDS.get(name.rpartition(".")[2]) if ours else None


def extract(kind: str, learner: Any) -> Arrays:
    """Take the arrays from a learner, or from its state. Raise if its settings do not fit."""
    state = _state(learner)
    if kind == "forest":
        return _forest([_state(_state(member)["tree_"]) for member in state["estimators_"]])
    if kind == "boosting":
        require(state["_preprocessor"] is None, _WHAT)  # It encodes categories.
        trees = [_state(tree)["nodes"] for stage in state["_predictors"] for tree in stage]
        fields = ("left", "right", "feature_idx", "num_threshold")
        parts = [
            (t["is_leaf"] != 0, *(t[key] for key in fields), t["value"][:, None]) for t in trees
        ]
        return _joined(parts, np.ravel(state["_baseline_prediction"]))
    if kind == "kernel":
        require(state["kernel"] == "rbf", _WHAT)
        return {
            "vectors": state["support_vectors_"],
            "counts": state["_n_support"],
            "coef": state["dual_coef_"],
            "intercept": state["intercept_"],
            "gamma": state["_gamma"],
            "sharpness": state.get("sharpness", 1.0),
        }
    require(state["metric"] == "minkowski" and not state["metric_params"], _WHAT)
    return {
        "rows": state["_fit_X"],
        "targets": state["_y"],
        "count": state["n_neighbors"],
        "power": state["p"],
        "by_distance": np.array(["uniform", "distance"].index(state["weights"])),
    }


def _state(thing: Any) -> Any:
    return thing if isinstance(thing, dict) else thing.__getstate__()


def _forest(trees: list[Any]) -> Arrays:
    fields = ("left_child", "right_child", "feature", "threshold")
    parts = [
        (t["nodes"]["left_child"] < 0, *(t["nodes"][key] for key in fields), t["values"][:, 0])
        for t in trees
    ]
    return _joined(parts, np.zeros(trees[0]["values"].shape[2]))


def _joined(trees: Sequence[tuple[Array, ...]], start: Array) -> Arrays:
    """Number all trees' splits from 0 up, and their leaves from -1 down."""
    parts, n_splits, n_leaves = [], 0, 0
    for leaf, left, right, feature, threshold, values in trees:
        number = np.where(leaf, -n_leaves - np.cumsum(leaf), n_splits + np.cumsum(~leaf) - 1)
        children = number[np.column_stack([left, right])[~leaf]]
        parts.append((number[:1], children, feature[~leaf], threshold[~leaf], values[leaf]))
        n_splits, n_leaves = n_splits + len(children), n_leaves + int(leaf.sum())
    joined = map(np.concatenate, zip(*parts, strict=True))
    names = ("roots", "children", "feature", "threshold", "values")
    return dict(zip(names, joined, strict=True), start=start)


def pack(kind: str, arrays: Arrays) -> tuple[dict[str, Any], bytes]:
    """Give the arrays' description, and their bytes one after another."""
    shapes = {name: list(np.shape(array)) for name, array in arrays.items()}
    content = b"".join(np.asarray(arrays[name], _dtype(name)).tobytes() for name in arrays)
    return {"kind": kind, "shapes": [[name, shape] for name, shape in shapes.items()]}, content


def _dtype(name: str) -> str:
    return "<i4" if name in _INTEGERS else "<f8"


def unpack(described: dict[str, Any], content: bytes, width: int, classes: Array | None) -> Any:
    """Rebuild a learner that predicts from the arrays."""
    kind, arrays, offset = described["kind"], {}, 0
    require(kind in _KINDS.values(), _WHAT)
    for name, shape in described["shapes"]:
        arrays[name] = np.frombuffer(content, _dtype(name), math.prod(shape), offset).reshape(shape)
        offset += arrays[name].nbytes
    require(offset == len(content), NUMBERS)
    if kind == "neighbours":
        learner = _neighbours(arrays, classes)
    else:
        learner = PlainLearner(kind, arrays, classes)
    if kind in ("forest", "boosting"):
        children, feature = arrays["children"], arrays["feature"]
        # Children come after their parent, so that every path ends.
        require(((children < 0) | (children > np.arange(len(children))[:, None])).all(), _WHAT)
        nodes = np.append(children, arrays["roots"])
        require(-len(arrays["values"]) <= nodes.min() and nodes.max() < len(children), _WHAT)
        require(children.shape == (len(feature), 2) == (len(arrays["threshold"]), 2), _WHAT)
        require(((feature >= 0) & (feature < width)).all(), _WHAT)
    learner.predict(np.zeros((1, width)))  # Arrays whose shapes disagree fail here.
    return learner


def _neighbours(arrays: Arrays, classes: Array | None) -> Any:
    """To fit this learner is only to store its rows, which every version does alike."""
    kind = neighbors.KNeighborsRegressor if classes is None else neighbors.KNeighborsClassifier
    weights = "distance" if arrays["by_distance"] else "uniform"
    learner = kind(
        int(arrays["count"]), weights=weights, algorithm="brute", p=float(arrays["power"])
    )
    targets = arrays["targets"] if classes is None else classes[arrays["targets"].astype(np.intp)]
    return learner.fit(arrays["rows"].copy(), targets)
