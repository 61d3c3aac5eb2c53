"""Which classes and functions a file may name. Nothing else is even imported."""

import importlib
import inspect
import pkgutil
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np
import sklearn
from deap import tools as deap_tools
from sklearn.base import BaseEstimator

from ... import losses, tools
from ...learners.svc import SoftSVC
from ...linear.estimators import LinearClassifier, LinearRegressor
from ...losses.cox import Cox
from ...tools.fitness import MEASURES

#: Files hold these names, so a class that moves keeps its earlier ones here.
OWN_LEARNERS = {
    "few_deap.linear.estimators.LinearClassifier": LinearClassifier,
    "few_deap.linear.estimators.LinearRegressor": LinearRegressor,
    "few_deap.tools.linear.estimators.LinearClassifier": LinearClassifier,
    "few_deap.tools.linear.estimators.LinearRegressor": LinearRegressor,
    "few_deap.learners.svc.SoftSVC": SoftSVC,
    "few_deap.estimators.svc.SoftSVC": SoftSVC,
    "few_deap.losses.cox.Cox": Cox,
}
_METRIC_ENDINGS = ("_score", "_error", "_loss", "_deviance", "_corrcoef")
_COLUMN_TESTS = ("chi2", "f_classif", "f_regression", "r_regression", "mutual_info_")


def full_name(thing: Any) -> str:
    """Name a class or a function by the module that defines it."""
    module = getattr(thing, "__module__", None)
    if isinstance(thing, np.ufunc):
        module = "numpy" if thing.__name__ in vars(np) else "scipy.special"
    return f"{module}.{getattr(thing, '__qualname__', None) or thing.__name__}"


def public_name(thing: Any) -> str:
    """Name a class or a function by its public path, which outlasts a private one."""
    parts, short = str(getattr(thing, "__module__", "")).split("."), thing.__name__
    if parts[0] in ("sklearn", "deap", "few_deap") and thing not in OWN_LEARNERS.values():
        package = ".".join(parts[:2])
        if getattr(sys.modules.get(package), short, None) is thing:
            return f"{package}.{short}"
    return full_name(thing)


class Trust:
    """The user's ``trusted``, on top of what is always safe to look up."""

    def __init__(self, trusted: Iterable[Any]) -> None:
        single = isinstance(trusted, str) or callable(trusted)
        if not single and not isinstance(trusted, Iterable):
            raise TypeError(f"trusted must be a list of names or classes; got {trusted!r}.")
        self.given: dict[str, Any] = {}
        for item in [trusted] if single else trusted:
            if isinstance(item, str):
                self.given.setdefault(item, None)
            elif callable(item) and hasattr(item, "__name__"):
                self.given |= {full_name(item): item, public_name(item): item}
            else:
                raise TypeError(f"trusted must hold names, classes or functions; got {item!r}.")

    def find(self, name: str) -> Any:
        """Give what a name stands for, or raise LookupError with the cause."""
        if "<lambda>" in name:
            raise LookupError("a lambda cannot be saved")
        if found := self.given.get(name) or OWN_LEARNERS.get(name) or _always_safe(name):
            return found
        if name not in self.given:
            raise LookupError(
                f"it is not trusted, or not installed; pass trusted=[{name!r}] to load"
            )
        try:
            return pkgutil.resolve_name(name)
        except (ImportError, AttributeError, ValueError) as error:
            raise LookupError(f"it cannot be imported ({error})") from error


def _always_safe(name: str) -> Any:
    package, _, short = name.rpartition(".")
    if package == "numpy":
        return found if isinstance(found := vars(np).get(short), np.ufunc) else None
    if package == "few_deap.losses":
        return getattr(losses, short) if short in losses.__all__ else None
    if package in ("few_deap.tools", "deap.tools"):
        found = getattr(tools if package == "few_deap.tools" else deap_tools, short, None)
        usable = inspect.isfunction(found) and (short.startswith("sel") or short in MEASURES)
        return found if usable else None
    root, _, part = package.partition(".")
    if root != "sklearn" or short.startswith("_"):
        return None
    if part not in (*sklearn.__all__, "gaussian_process.kernels"):
        return None
    try:
        found = vars(importlib.import_module(package)).get(short)
    except ImportError:
        return None
    if isinstance(found, type):
        harmless = hasattr(found, "get_n_splits") or hasattr(found, "clone_with_theta")
        return found if harmless or issubclass(found, BaseEstimator) else None
    is_metric = part == "metrics" and short.endswith(_METRIC_ENDINGS)
    is_test = part == "feature_selection" and short.startswith(_COLUMN_TESTS)
    return found if is_metric or is_test else None
