"""Flags that say something about columns, as the estimators' parameters."""

from collections.abc import Mapping, Sequence
from typing import Any

from .dataset import Dataset


def column_parameters(given: Mapping[str, Any], dataset: Dataset) -> dict[str, Any]:
    """Convert those of the flags that were given."""
    parameters: dict[str, Any] = {}
    if "units" in given:
        units = parameters["units"] = _pairs("--unit", "UNIT", given["units"])
        if dataset.y.name in units:
            if dataset.classify:
                raise ValueError(f"--unit names the target {dataset.y.name!r}, which has classes.")
            parameters["target_unit"] = units.pop(dataset.y.name)
    return parameters


def _pairs(flag: str, what: str, values: Sequence[str]) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for value in values:
        name, _, text = value.rpartition("=")
        if not name or not text.strip():
            raise ValueError(f"{flag} takes COLUMN={what}; got {value!r}.")
        if pairs.setdefault(name, text) != text:
            raise ValueError(f"{flag} names {name!r} twice.")
    return pairs
