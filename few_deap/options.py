"""Check options before any long work, with errors that name the option."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.utils import check_random_state


def check_count(name: str, value: Any, least: int, *, optional: bool = False) -> None:
    """Require a whole number."""
    if value is None and optional:
        return
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        choices = f"{'None or ' if optional else ''}a whole number of {least} or more"
        raise ValueError(f"{name} must be {choices}; got {value!r}.")


def check_real(name: str, value: Any, low: float, high: float = math.inf) -> None:
    """Require a number in a closed range."""
    if isinstance(value, bool) or not isinstance(value, Real) or not low <= float(value) <= high:
        span = f"of {low} or more" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"{name} must be a number {span}; got {value!r}.")


def check_flag(name: str, value: Any) -> None:
    """Require True or False."""
    if not isinstance(value, bool | np.bool_):
        raise ValueError(f"{name} must be True or False; got {value!r}.")


def check_clip(clip: Any) -> None:
    """Require "auto", True or False."""
    if not isinstance(clip, bool | np.bool_) and clip != "auto":
        raise ValueError(f"clip must be 'auto', True or False; got {clip!r}.")


def check_jobs(n_jobs: Any) -> None:
    """Require what joblib takes."""
    if n_jobs is not None and (not isinstance(n_jobs, Integral) or n_jobs == 0):
        raise ValueError(f"n_jobs must be None or a whole number other than 0; got {n_jobs!r}.")


def look_up(name: str, value: Any, known: Mapping[str, Any], *, or_callable: bool = False) -> Any:
    """Give what a name stands for."""
    if or_callable and callable(value):
        return value
    if not isinstance(value, str) or value not in known:
        extra = ", or a callable" if or_callable else ""
        raise ValueError(f"{name} must be one of {list(known)}{extra}; got {value!r}.")
    return known[value]


def learner_kind(estimator: Any) -> bool | None:
    """Tell whether a learner classifies, or None if it does not say."""
    # Stacking shows `predict` only once it is fitted.
    methods = ("fit", "get_params") + ("predict",) * (not hasattr(estimator, "final_estimator"))
    if isinstance(estimator, type) or not all(hasattr(estimator, name) for name in methods):
        raise ValueError(
            "estimator must be an instance of a scikit-learn classifier or regressor, such as "
            f"LogisticRegression(); got {estimator!r}."
        )
    if not hasattr(estimator, "__sklearn_tags__"):
        return None
    return True if is_classifier(estimator) else False if is_regressor(estimator) else None


def make_seed(random_state: Any) -> int:
    """Turn a number or a NumPy generator into a seed. None draws from NumPy's global one."""
    random_state = check_random_state(None) if random_state is None else random_state
    if isinstance(random_state, np.random.RandomState):
        return int(random_state.randint(2**31 - 1))
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**31 - 1))
    check_count("random_state", random_state, 0, optional=True)
    return int(random_state)
