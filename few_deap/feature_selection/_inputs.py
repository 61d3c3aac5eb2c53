"""Check what users pass in, and slice tables without changing their types."""

import contextlib
import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from difflib import get_close_matches
from numbers import Integral, Real
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils import check_array, check_consistent_length, check_random_state, column_or_1d

from ..data.checks import Array as Array
from ..data.checks import in_days
from ..tables.readers import to_frame

Seed: TypeAlias = int | np.random.RandomState | None

MAX_GUESSED_CLASSES = 30
_COMPLAINT = re.compile(
    r"(?P<gap>X contains NaN|NAType|NA to)|(?P<infinity>X contains infinity)"
    r"|(?P<text>could not convert|float\(\) argument|DTypePromotionError|Cannot cast|strings)"
)
_REMEDIES = {
    "text": "does not hold numbers: encode it or leave it out",
    "gap": "has missing values: fill them in or leave it out",
    "infinity": "has infinite values: correct them or leave it out",
}


def as_table(X: Any) -> Any:
    """Return X as a DataFrame, array or CSR matrix: the same object where it already is one."""
    X = to_frame(X)
    if isinstance(X, pd.DataFrame):
        check_unique(X.columns, "X")
        if 0 in X.shape:
            raise ValueError(f"X needs at least one row and one column; its shape is {X.shape}.")
        return X
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.asarray(X, dtype=object)  # or the numbers among the text would become text
    return check_array(X, dtype=None, accept_sparse="csr", ensure_all_finite=False)


@contextlib.contextmanager
def naming_columns(X: Any, columns: Iterable[int] | None = None) -> Iterator[None]:
    """Add the column at fault to scikit-learn's complaints about text, gaps and infinities."""
    X = to_frame(X)
    try:
        yield
    except (ValueError, TypeError) as error:
        said = str(error)  # NumPy rewords its messages, so the error's type counts too.
        found = None if said.startswith("Column ") else _COMPLAINT.search(repr(error))
        if found and not sparse.issparse(X):
            table = as_table(X)
            names, frame = column_names(table), pd.DataFrame(table)
            for at in range(len(names)) if columns is None else columns:
                if (fault := _fault(frame.iloc[:, at])) == found.lastgroup:
                    kind = ValueError if isinstance(error, ValueError) else TypeError
                    raise kind(f"Column {names[at]!r} {_REMEDIES[str(fault)]}. ({said})") from error
        raise


def _fault(column: pd.Series) -> str | None:
    try:
        values = column.dropna().astype(object).to_numpy(dtype=float)
    except (ValueError, TypeError):
        return "text"
    return "gap" if len(values) < len(column) else "infinity" if np.isinf(values).any() else None


def take(X: Any, rows: Any = None, columns: Any = None) -> Any:
    """Return rows and columns by position. None stands for all, and a missing X stays None."""
    if X is None:
        return None
    if columns is not None:
        X = X.iloc[:, columns] if isinstance(X, pd.DataFrame) else X[:, columns]
    if rows is not None:
        X = X.iloc[rows] if isinstance(X, pd.DataFrame) else X[rows]
    return X


def is_finite(X: Any) -> bool:
    """Tell whether a table has neither missing nor infinite values."""
    values = X.data if sparse.issparse(X) else np.asarray(X)
    if values.dtype.kind == "f":
        return bool(np.isfinite(values).all())
    return not (pd.isna(values).any() or pd.DataFrame(values).isin([np.inf, -np.inf]).any().any())


def default_names(n_columns: int) -> list[Hashable]:
    """Return scikit-learn's names for the columns of an array."""
    return [f"x{position}" for position in range(n_columns)]


def column_names(X: Any) -> list[Hashable]:
    """Return the labels of a DataFrame, or x0, x1, ... for any other table."""
    return list(X.columns) if isinstance(X, pd.DataFrame) else default_names(X.shape[1])


def as_names(names: Iterable[Hashable] | None) -> list[Hashable]:
    """Return a list of names; a lone name is one name, not its letters."""
    if names is None:
        return []
    return [names] if isinstance(names, str | Integral) else list(names)


def check_unique(names: Iterable[Hashable], where: str) -> None:
    """Raise if a name occurs twice."""
    repeated = [name for name, count in Counter(names).items() if count > 1]
    if repeated:
        raise ValueError(f"{where} repeats the names {repeated}. Give each column its own name.")


class ColumnIndex:
    """Find columns by name, or by position where no name is an integer."""

    def __init__(self, names: Sequence[Hashable]) -> None:
        self.names = list(names)
        self._positions = {name: position for position, name in enumerate(names)}
        if not any(isinstance(name, Integral) for name in names):
            self._positions.update({position: position for position in range(len(names))})

    def positions(self, wanted: Iterable[Hashable] | None, where: str) -> list[int]:
        """Return the sorted positions of the wanted columns."""
        wanted = as_names(wanted)
        for name in wanted:
            if isinstance(name, bool | np.bool_) and not isinstance(self.names[0], bool):
                raise ValueError(f"{where} must list column names, not a boolean mask.")
            if name not in self._positions:
                raise ValueError(unknown_column(name, self.names, where))
        return sorted({self._positions[name] for name in wanted})


def unknown_column(name: Hashable, known: Sequence[Hashable], where: str) -> str:
    """Describe an unknown column, with the nearest known name."""
    close = get_close_matches(str(name), [other for other in known if isinstance(other, str)], n=1)
    hint = f" Did you mean {close[0]!r}?" if close else ""
    shown = ", ".join(map(repr, known[:10])) + (", ..." if len(known) > 10 else "")
    return f"Unknown column {name!r} in {where}.{hint} Choose from: {shown}."


def check_target(X: Any, y: Any) -> Array:
    """Return y as one complete column as long as X."""
    if y is None:
        raise ValueError("Feature selection requires y to be passed, but the target y is None.")
    target: Array = column_or_1d(in_days(y), warn=True)
    check_consistent_length(X, target)
    if not is_finite(target):
        raise ValueError("y contains NaN or infinity. Drop those rows, or fill in their targets.")
    return target


def check_integer(value: Any, name: str, low: int, high: float = np.inf, why: str = "") -> int:
    """Return an integer in [low, high], or raise."""
    if isinstance(value, bool) or not isinstance(value, Integral) or not low <= int(value) <= high:
        allowed = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be an integer {allowed}{why}; got {value!r}.")
    return int(value)


def check_number(value: Any, name: str, low: float, high: float = np.inf) -> float:
    """Return a number in [low, high], or raise."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        allowed = f"of at least {low}" if high == np.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be a number {allowed}; got {value!r}.")
    return float(value)


def draw_seed(random_state: Seed) -> int:
    """Return one integer seed, so that every later use of it sees the same randomness."""
    if isinstance(random_state, int | np.integer):
        return int(random_state)
    return int(check_random_state(random_state).randint(2**31 - 1))


def encode_target(y: Array, regression: bool | None) -> tuple[Array, bool]:
    """Return y as floats or as class codes from 0, and whether it is a regression target."""
    if regression not in (None, True, False):
        raise ValueError(f"regression must be True, False or None; got {regression!r}.")
    y = pd.Series(y).infer_objects().to_numpy()
    codes, classes = pd.factorize(y, sort=True)
    if len(classes) < 2:
        raise ValueError("y has only one class or value, so no column can say anything about it.")
    numeric = y.dtype.kind in "iuf"
    if regression is None:
        regression = numeric and bool(len(classes) > MAX_GUESSED_CLASSES or (classes % 1).any())
    if regression and y.dtype.kind not in "biuf":
        raise ValueError("regression=True needs a numeric y.")
    return (y.astype(float) if regression else codes), regression


def target_matrix(y: Array, regression: bool) -> Array:
    """Return an encoded target as one column of values, or one indicator column per class."""
    return y[:, None] if regression else np.eye(y.max() + 1)[y]


def unit_range(X: Array) -> Array:
    """Map each column onto [0, 1]. A constant column becomes exactly 0."""
    shifted = X / 2 - X.min(axis=0) / 2  # halved, so that the range cannot overflow
    span = shifted.max(axis=0)
    return np.asarray(shifted / np.where(span > 0, span, 1))
