"""Make a learner's fits repeatable."""

from typing import Any

from sklearn.base import clone


def seeded(learner: Any, seed: int) -> Any:
    """Clone a learner, and seed each part that would draw from NumPy's global generator."""
    twin = clone(learner)
    unseeded = [
        name
        for name, value in twin.get_params().items()
        if name.rpartition("__")[2] == "random_state" and value is None
    ]
    return twin.set_params(**dict.fromkeys(unseeded, seed))
