"""Check the data of a task, with errors that name the cause."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

Array: TypeAlias = NDArray[Any]

MIN_ROWS = 4
#: Whole numbers with no more different values than this are taken for classes.
MOST_NUMBERED_CLASSES = 10
#: Outside these sizes of y, its squared errors overflow or vanish.
_LEAST_TARGET, _MOST_TARGET = 1e-130, 1e150


def check_matrix(X: Any, names: Sequence[str]) -> Array:
    """Return ``X`` as finite floats, with one column for each name."""
    if sparse.issparse(X):
        raise TypeError("Sparse input is not supported; convert it with X.toarray().")
    dtypes = X.dtypes if isinstance(X, pd.DataFrame) else [getattr(X, "dtype", float)]
    if any(map(pd.api.types.is_complex_dtype, set(dtypes))):
        raise ValueError("Complex data not supported: X must hold real numbers.")
    try:
        matrix = np.asarray(X, dtype=np.float64)
    except (TypeError, ValueError):
        matrix = np.asarray(X, dtype=object)
    if matrix.ndim != 2 or matrix.shape[1] != len(names):
        raise ValueError(f"X must be a table of {len(names)} columns; got shape {matrix.shape}.")
    if matrix.dtype == object:  # Go column by column, to name the one at fault.
        matrix = np.column_stack([*map(_as_numbers, matrix.T, names)])
    if matrix.size and not np.isfinite([matrix.min(), matrix.max()]).all():
        row, column = np.argwhere(~np.isfinite(matrix))[0]
        what = "a missing value (NaN)" if np.isnan(matrix[row, column]) else "an infinite value"
        raise ValueError(f"Column {names[column]!r} has {what}, first at row {row}.")
    return matrix


def _as_numbers(cells: Array, name: str) -> Array:
    try:
        return np.where(pd.isna(cells), np.nan, cells).astype(np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(
            f"A toolbox needs numbers or bools, but column {name!r} holds something else "
            f"({error}). FEWClassifier and FEWRegressor take other kinds of column."
        ) from error


def in_days(values: Any) -> Any:
    """Return durations of any resolution as a Series of days, and anything else as it is."""
    if not is_duration(values):
        return values
    days = pd.to_timedelta(np.asarray(values).reshape(-1)) / pd.Timedelta(days=1)
    index = values.index if isinstance(values, pd.Series) else None
    return pd.Series(days.to_numpy(), index, name=getattr(values, "name", None))


def is_duration(values: Any) -> bool:
    """Tell whether one column holds durations."""
    array = np.asarray(values)
    one_column = array.ndim > 0 and array.size == len(array)
    return one_column and pd.api.types.infer_dtype(array.reshape(-1)).startswith("timedelta")


def holds_classes(y: Any) -> bool:
    """Tell labels from amounts, where no estimator says which they are."""
    if (kind := np.asarray(y).dtype.kind) not in "iuf":
        return kind != "m"
    values = np.unique(check_target(y, len(y), False))
    if kind != "f" and len(values) > MOST_NUMBERED_CLASSES:
        raise ValueError(
            f"y has {len(values)} different integers, which could be amounts or classes. Give "
            "y.astype(float) for amounts, or y.astype(str) for classes."
        )
    return len(values) <= MOST_NUMBERED_CLASSES and bool((values == values.round()).all())


def check_target(y: Any, n_rows: int, classification: bool) -> Array:
    """Return ``y`` as one complete column of labels or of finite floats."""
    if y is None:
        raise ValueError("FEW requires y to be passed, but the target y is None.")
    name = "y" if getattr(y, "name", None) is None else f"y ({str(y.name)!r})"
    if _looks_like_survival(y):
        raise ValueError("y must be one column. For an event and a time, use FEWSurvival.")
    y = y if classification else in_days(y)
    values = np.asarray(y, dtype=object if isinstance(y, list | tuple) else None)
    if values.ndim and (missing := np.argwhere(pd.isna(values))).size:
        raise ValueError(f"{name} has a missing label (NaN), first at row {missing[0, 0]}.")
    target: Array = column_or_1d(np.asarray(y), warn=True)
    _check_length(name, target, n_rows)
    if n_rows < MIN_ROWS:
        raise ValueError(f"X has {n_rows} sample(s); FEW needs at least {MIN_ROWS} rows.")
    if not classification:
        if target.dtype.kind == "M":
            raise ValueError(f"{name} holds dates. Subtract a start, to predict a duration.")
        try:
            target = target.astype(np.float64, copy=False)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{name} must hold numbers for regression ({error}).") from error
    elif target.dtype == object and isinstance(y, pd.Series):
        target = pd.Series(target, dtype=object).infer_objects().to_numpy()
    if target.dtype.kind == "f" and (infinite := np.flatnonzero(np.isinf(target))).size:
        raise ValueError(f"{name} has an infinite value, first at row {infinite[0]}.")
    if classification:
        if target.dtype == object and len({isinstance(label, str) for label in target}) > 1:
            raise ValueError(f"{name} mixes text and numbers; convert the labels to one type.")
        check_classification_targets(target)
    elif (largest := np.abs(target).max()) and not _LEAST_TARGET <= largest <= _MOST_TARGET:
        raise ValueError(
            f"The largest value of {name} has the size {largest:.3g}, at row "
            f"{np.abs(target).argmax()}; it must be between {_LEAST_TARGET} and {_MOST_TARGET}. "
            "Change its unit, or take its logarithm."
        )
    return target


def _looks_like_survival(y: Any) -> bool:
    if getattr(getattr(y, "dtype", None), "names", None):
        return True
    if getattr(y, "shape", ())[1:] != (2,) or sparse.issparse(y):
        return False
    return bool(pd.DataFrame(y).astype(object).isin([0, 1]).all().sum() == 1)


def check_weights(
    sample_weight: Any, n_rows: int, name: str = "sample_weight", *, signed: bool = False
) -> Array | None:
    """Return finite weights with a positive sum. Only ``signed`` ones may be negative."""
    if sample_weight is None:
        return None
    try:
        weights = np.asarray(in_days(sample_weight), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must hold numbers ({error}).") from error
    weights = weights if weights.ndim else np.full(n_rows, weights)
    _check_length(name, weights, n_rows)
    if (bad := ~np.isfinite(weights)).any():
        raise ValueError(f"{name} has a missing or infinite value, first at row {bad.argmax()}.")
    if (bad := weights < 0).any() and not signed:
        raise ValueError(
            f"{name} has a negative value, first at row {bad.argmax()}. Negative weights are not "
            "supported here: only FEWClassifier.fit, FEWRegressor.fit and ShiftSelector take them."
        )
    if bad.any() and weights.sum() <= 0:
        raise ValueError(f"{name} must add up to more than zero; its sum is {weights.sum():g}.")
    if not weights.any():
        raise ValueError(f"{name} is zero for every row; all weights cannot be zero.")
    return weights


def check_offset(offset: Any, n_rows: int) -> Array | None:
    """Return one finite number for each row."""
    if offset is None:
        return None
    try:
        values = np.asarray(in_days(offset), dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise ValueError(f"offset must hold a number for each row ({error}).") from error
    _check_length("offset", values, n_rows)
    if (bad := ~np.isfinite(values)).any():
        raise ValueError(f"offset has a missing or infinite value, first at row {bad.argmax()}.")
    return values


def check_groups(groups: Any, n_rows: int) -> Array | None:
    """Return one group label for each row."""
    if groups is None:
        return None
    values = np.asarray(groups)
    _check_length("groups", values, n_rows)
    if (missing := pd.isna(values)).any():
        raise ValueError(f"groups has a missing value, first at row {missing.argmax()}.")
    return values


def _check_length(name: str, values: Array, n_rows: int) -> None:
    if values.shape != (n_rows,):
        raise ValueError(
            f"{name} must have one value for each of the {n_rows} rows of X; got shape "
            f"{values.shape} (inconsistent numbers of samples)."
        )
