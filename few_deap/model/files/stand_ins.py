"""What takes the place of the parts of a file that could not be rebuilt.

Each remembers its part, so that saving the model again loses nothing.
"""

from dataclasses import dataclass
from typing import Any, NoReturn

from sklearn.base import BaseEstimator

from ...gp.operators import Operator
from ..linear_form import METHODS


@dataclass(frozen=True, repr=False)
class NotLoaded:
    """A parameter that only ``fit`` needs."""

    saved: Any
    name: str
    cause: str

    def __call__(self, *arguments: Any, **options: Any) -> NoReturn:
        """Refuse."""
        raise ValueError(f"{self.name} was not loaded from the model file: {self.cause}.")

    def __repr__(self) -> str:
        return f"<{self.name}, not loaded>"


def check_loaded(model: Any) -> None:
    """Refuse to fit while a parameter is only a stand-in."""
    for name, value in model.get_params(deep=False).items():
        for part in value if name == "operators" and isinstance(value, list | tuple) else [value]:
            missing = part.function if isinstance(part, Operator) else part
            if isinstance(missing, NotLoaded):
                raise ValueError(
                    f"The parameter {name!r} needs {missing.name}, which was not loaded from the "
                    f"model file: {missing.cause}. To fit again, call set_params({name}=...)."
                )


class UnavailableLearner(BaseEstimator):  # type: ignore[misc]
    """A fitted learner that the installed packages cannot run. Each method says why."""

    def __init__(self, unavailable: str, methods: list[str]) -> None:
        self.unavailable, self.methods = unavailable, methods

    def fit(self, *arguments: Any) -> NoReturn:
        """Refuse."""
        raise ValueError(self.unavailable)

    def __getattr__(self, name: str) -> Any:
        if name in METHODS and name in vars(self).get("methods", ()):
            return self.fit
        raise AttributeError(name)

    def __sklearn_is_fitted__(self) -> bool:
        return True
