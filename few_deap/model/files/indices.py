"""Check the arrays that scikit-learn's compiled code follows without checking.

A wrong index there crashes the process or never ends. The attributes are private, so a version of
scikit-learn that lacks one fails the check.
"""

import inspect
from typing import Any

import numpy as np
from sklearn import ensemble, neighbors, svm
from sklearn.tree import BaseDecisionTree

from ...gp.operators import Array
from .archive import require

TREE = "sklearn.tree._tree.Tree"
PREDICTOR = "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor"
SEARCH_TREES = ("sklearn.neighbors._kd_tree.KDTree", "sklearn.neighbors._ball_tree.BallTree")
_DISTANCES = ("Euclidean", "Manhattan", "Chebyshev", "Minkowski")
#: Types that skops distrusts, and that are safe once `check_indices` has passed.
CHECKED_TYPES = (
    *(TREE, PREDICTOR, *SEARCH_TREES),
    *(f"sklearn.metrics._dist_metrics.{name}Distance64" for name in _DISTANCES),
)
_BOOSTING = (ensemble.GradientBoostingClassifier, ensemble.GradientBoostingRegressor)
_HISTOGRAM = (ensemble.HistGradientBoostingClassifier, ensemble.HistGradientBoostingRegressor)
_KERNEL_MACHINES = (svm.SVC, svm.NuSVC, svm.SVR, svm.NuSVR, svm.OneClassSVM)


def check_indices(learner: Any) -> list[str]:
    """Check every part of a learner, however deep, and name the types that cannot be checked."""
    parts, unchecked = _parts(learner), set()
    for part in parts:
        state = getattr(part, "__dict__", {})
        if _type_name(part).startswith("sklearn."):
            hidden = [name for name in state if inspect.isfunction(getattr(type(part), name, None))]
            require(not hidden, f"the state of {type(part).__name__}")
        if _is_unusual(part):
            unchecked.add(_type_name(part))
        elif isinstance(part, BaseDecisionTree) and "tree_" in state:
            _check_tree(part.tree_, part.n_features_in_)
        elif isinstance(part, _KERNEL_MACHINES) and "support_" in state:
            _check_support_vectors(part)
        elif "_fit_method" in state:
            _check_neighbours(part)
        elif isinstance(part, _HISTOGRAM) and "_predictors" in state:
            _check_histogram_boosting(part)
    return sorted(unchecked)


def check_boosting(learner: Any) -> None:
    """Check gradient boosting. This runs its first guess, so `check_indices` must have passed."""
    for part in reversed(_parts(learner)):
        if isinstance(part, _BOOSTING) and "estimators_" in vars(part):
            _check_boosting(part)


def _type_name(value: Any) -> str:
    return f"{type(value).__module__}.{type(value).__name__}"


def _is_unusual(part: Any) -> bool:
    """Tell a part that is beyond these checks, such as a tree outside its usual owner."""
    state = getattr(part, "__dict__", {})
    if isinstance(part, _KERNEL_MACHINES) and "support_" in state:
        return bool(part._sparse or part.kernel not in ("linear", "poly", "rbf", "sigmoid"))
    if isinstance(part, (BaseDecisionTree, *_BOOSTING, *_HISTOGRAM)):
        return state.get("_preprocessor") is not None  # It decides which columns the trees get.
    if "_fit_method" in state:
        return not isinstance(part._fit_X, np.ndarray)
    return _type_name(part) in (TREE, PREDICTOR, *SEARCH_TREES)


def _owned(part: Any) -> str | None:
    """Name the attribute that is checked together with its owner."""
    if isinstance(part, BaseDecisionTree):
        return "tree_"
    if isinstance(part, _HISTOGRAM):
        return "_predictors"
    return "_tree" if "_fit_method" in getattr(part, "__dict__", {}) else None


def _parts(learner: Any) -> list[Any]:
    found: dict[int, Any] = {}
    pending = [learner]
    while pending:
        part = pending.pop()
        if id(part) in found or isinstance(part, str | int | float | type):
            continue
        found[id(part)] = part
        if isinstance(part, dict):
            pending += part.values()
        elif isinstance(part, list | tuple | set):
            pending += part
        elif isinstance(part, np.ndarray) and part.dtype == object:
            pending += part.ravel().tolist()
        state, owned = getattr(part, "__dict__", {}), _owned(part)
        pending += [value for name, value in state.items() if name != owned]
    return list(found.values())


def _within(values: Array, low: Any, high: Any) -> bool:
    return bool(((values >= low) & (values < high)).all())


def _check_splits(split: Array, left: Array, right: Array, feature: Array, width: int) -> None:
    # Children come after their parent, so that every path ends.
    after, count = np.flatnonzero(split) + 1, len(split)
    require(count > 0, "an empty tree")
    require(_within(left[split], after, count), "a tree's child index")
    require(_within(right[split], after, count), "a tree's child index")
    require(_within(feature[split], 0, width), "a tree's feature index")


def _check_tree(tree: Any, width: int) -> None:
    require(_type_name(tree) == TREE and 0 < tree.node_count <= tree.capacity, "a tree's size")
    left, right = tree.children_left, tree.children_right
    require(((left == -1) == (right == -1)).all(), "a tree's child index")
    _check_splits(left != -1, left, right, tree.feature, min(width, tree.n_features))
    require(tree.max_n_classes >= 1 and 0 <= tree.max_depth < tree.node_count, "a tree's size")
    depths, level = 0, np.zeros(1, dtype=np.intp)
    while (level := level[left[level] != -1]).size:  # `decision_path` allocates by max_depth.
        level, depths = np.unique(np.concatenate([left[level], right[level]])), depths + 1
    require(depths <= tree.max_depth, "a tree's depth")


def _check_boosting(model: Any) -> None:
    """Boosting walks its trees itself, and writes to one column of scores for each in a stage."""
    for member in model.estimators_.ravel():
        require(member.tree_.n_features <= model.n_features_in_, "a tree's feature index")
        require(isinstance(member, BaseDecisionTree), "a boosted tree")
    start = model._raw_predict_init(np.zeros((2, model.n_features_in_), dtype=np.float32))
    require(start.shape == (2, model.estimators_.shape[1]), "the number of boosted trees")


def _check_histogram_boosting(model: Any) -> None:
    width = model.n_features_in_
    require("_in_fit" not in vars(model), "the state of boosting")
    categorical = np.asarray(model._bin_mapper.is_categorical_, dtype=bool)
    require(categorical.shape == (width,), "boosting's columns")
    for index in np.flatnonzero(categorical):
        require(_within(model._bin_mapper.bin_thresholds_[index], 0, 256), "a tree's category")
    for predictor in (one for stage in model._predictors for one in stage):
        require(_type_name(predictor) == PREDICTOR, "a boosted tree")
        nodes = predictor.nodes
        require(nodes.ndim == 1, "a boosted tree")
        split = nodes["is_leaf"] == 0
        _check_splits(split, nodes["left"], nodes["right"], nodes["feature_idx"], width)
        by_category = nodes[split & (nodes["is_categorical"] != 0)]
        require(categorical[by_category["feature_idx"]].all(), "a tree's category")
        for bitsets in (predictor.raw_left_cat_bitsets, predictor.binned_left_cat_bitsets):
            require(bitsets.shape[1:] == (8,), "a tree's category")
            require(_within(by_category["bitset_idx"], 0, len(bitsets)), "a tree's category")


def _check_support_vectors(model: Any) -> None:
    count, per_class = len(model.support_), model._n_support
    n_classes = len(per_class)
    n_pairs = n_classes * (n_classes - 1) // 2
    require(model._impl == type(model)._impl and n_classes >= 2, "the kind of SVM")
    require(
        model.support_.ndim == per_class.ndim == 1
        and model.support_vectors_.shape == (count, model.n_features_in_)
        and model._dual_coef_.shape == (n_classes - 1, count)
        and model._intercept_.shape == (n_pairs,)
        and model._probA.shape == model._probB.shape
        and model._probA.shape in ((0,), (n_pairs,)),
        "the shape of the support vectors",
    )
    if isinstance(model, svm.SVC | svm.NuSVC):
        counted = per_class.min() >= 0 and per_class.sum(dtype=np.int64) == count
        require(counted and n_classes == len(model.classes_), "the number of support vectors")
    else:
        require(n_classes == 2, "the number of support vectors")


def _check_neighbours(model: Any) -> None:
    rows = model._fit_X
    require(rows.shape == (model.n_samples_fit_, model.n_features_in_), "the stored neighbours")
    if hasattr(model, "_y"):
        require(len(model._y) == len(rows), "the neighbours' targets")
        if hasattr(model, "classes_"):
            require(_within(model._y, 0, len(model.classes_)), "a neighbour's class index")
    # A search tree only speeds up the search, so a new one is safer than a checked one.
    kind = {"kd_tree": neighbors.KDTree, "ball_tree": neighbors.BallTree}.get(model._fit_method)
    options = {"metric": model.effective_metric_, **model.effective_metric_params_}
    model._tree = kind and kind(rows, model.leaf_size, **options)
