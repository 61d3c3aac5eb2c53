"""One feature of a fitted model, and the target that it is drawn against."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import is_classifier
from sklearn.utils.validation import check_is_fitted

from ..data.checks import in_days
from ..data.survival import check_survival
from ..estimators.base import BaseFEW, check_table
from ..gp.operators import Array
from ..losses import Loss
from ..losses.choice import link_name
from ..losses.cox import excess_events
from ..tables.names import list_names
from ._drawing import label

MOST_POINTS = 2000
MOST_CLASSES = 10


def check_model(model: Any) -> None:
    """Require a fitted FEW estimator."""
    if not isinstance(model, BaseFEW):
        raise ValueError(
            f"Expected a fitted FEW estimator; got a {type(model).__name__}. "
            "From a pipeline or a search, pass the FEW step itself."
        )
    check_is_fitted(model)


def find_feature(model: Any, feature: int | str) -> int:
    """Give the row of ``features_`` that a position or a formula stands for."""
    formulas = model.features_["formula"].tolist()
    if isinstance(feature, Integral) and -len(formulas) <= feature < len(formulas):
        return int(feature) % len(formulas)
    if feature in formulas:
        return int(formulas.index(feature))
    raise ValueError(
        f"feature must be a position from 0 to {len(formulas) - 1}, or one of the formulas "
        f"{list_names(formulas)}; got {feature!r}."
    )


def input_columns(model: Any, X: Any, index: int) -> dict[str, pd.Series]:
    """Take from a table the columns that a feature reads."""
    table, inputs = check_table(model, X), model.features_["inputs"].iloc[index]
    return {name: model.encoder_.source(table, name) for name in inputs}


def compute(model: Any, index: int, inputs: Mapping[str, pd.Series], n_rows: int) -> Array:
    """Compute one column of ``transform`` from its own inputs alone."""
    single = model.model_.chosen.features.take([index])
    readers = {name: model.encoder_.reader(series.rename(name)) for name, series in inputs.items()}
    encoded = {at: model.encoder_.columns_[at] for at in single.columns_used()}
    columns = {at: column.read(readers[column.source]) for at, column in encoded.items()}
    return np.asarray(single.transform(columns, n_rows)[:, 0])


def is_flag(model: Any, index: int) -> bool:
    """Tell whether a feature is true or false."""
    root = model.model_.chosen.features.trees[index][0]
    return root.ret is bool or root.name == "to_float"


@dataclass(frozen=True)
class Target:
    """Numbers, or positions in ``classes``."""

    name: str
    values: Array
    classes: list[str] | None


def read_target(model: Any, y: Any, n_rows: int) -> Target:
    """Check y. Classes beyond the colours that can be told apart are drawn as one."""
    name = str(getattr(y, "name", None) or model.target_name_ or "target")
    if model.model_.target.task == "survival":  # The times alone would hide the censoring.
        return Target("events beyond the expected", excess_events(check_survival(y, n_rows)), None)
    values = np.asarray(y if is_classifier(model) else in_days(y)).reshape(-1)
    if len(values) != n_rows or pd.isna(values).any():
        raise ValueError(f"y must have a value for each of the {n_rows} rows of X.")
    if not is_classifier(model):
        return Target(name, values.astype(np.float64), None)
    classes, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
    if len(classes) <= MOST_CLASSES:
        return Target(name, codes, [str(one) for one in classes])
    largest = np.sort(np.argsort(-counts, kind="stable")[: MOST_CLASSES - 1])
    merged = np.full(len(classes), len(largest))
    merged[largest] = np.arange(len(largest))
    others = f"({len(classes) - len(largest)} others)"
    return Target(name, merged[codes], [*map(str, classes[largest]), others])


def scale_name(model: Any, *, linear: bool = True) -> str:
    """Name the scale on which a model's terms add up, or else that of its predictions."""
    linear = linear and hasattr(model, "coef_")
    if model.model_.target.task == "survival":
        return "the log hazard"
    if not is_classifier(model):
        name, loss = label(model.target_name_ or "the target", 24), model.model_.target.loss
        link = link_name(loss) if isinstance(loss, Loss) and linear else "identity"
        return {"identity": name, "log": f"log({name})", "logit": "the log odds"}.get(
            str(link), "the score"
        )
    if not linear:
        scale = "probability" if hasattr(model, "predict_proba") else "share"
    else:
        logistic = hasattr(model, "predict_proba") and len(model.classes_) == 2
        scale = "log odds" if logistic else "score"
    return f"the {scale}" + f" of {label(model.classes_[1], 16)}" * (len(model.classes_) == 2)


def some_rows(n_rows: int, most: int = MOST_POINTS) -> Array:
    """Choose the rows to draw as points, in an order that hides no class behind another."""
    return np.random.default_rng(0).permutation(n_rows)[:most]
