"""Flags that say something about columns, as the estimators' parameters."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

from .dataset import Dataset

_SIGNS = {"1": 1, "+1": 1, "-1": -1, "0": 0}


def column_parameters(given: Mapping[str, Any], dataset: Dataset) -> dict[str, Any]:
    """Convert those of the flags that were given."""
    parameters: dict[str, Any] = {}
    if "units" in given or "target_unit" in given:
        parameters |= _units(given, dataset)
    if "by" in given:
        parameters["by"] = dataset.spelled(given["by"])
    if "include" in given:
        parameters["include"] = list(given["include"])
    if "adjust_for" in given:
        lists = (_columns(value, dataset) for value in given["adjust_for"])
        parameters["adjust_for"] = [name for names in lists for name in names]
    if "monotonic_cst" in given:
        signs = _pairs("--monotonic", "1 or COLUMN=-1", given["monotonic_cst"], dataset.spelled)
        parameters["monotonic_cst"] = {name: _SIGNS.get(x, x) for name, x in signs.items()}
    if "vectors" in given:
        parameters["vectors"] = {
            name: [x if x in dataset.X else _number(x) for x in _columns(parts, dataset)]
            for name, parts in _pairs("--vector", "PT,ETA,PHI", given["vectors"], str).items()
        }
    if "periods" in given:
        periods = _pairs("--period", "PERIOD", given["periods"], dataset.spelled)
        parameters["periods"] = {name: _number(text) for name, text in periods.items()}
    if (groups := given.get("interaction_cst")) in (("pairwise",), ("no_interactions",)):
        parameters["interaction_cst"] = groups[0]
    elif groups:
        parameters["interaction_cst"] = [_columns(value, dataset) for value in groups]
    return parameters


def _units(given: Mapping[str, Any], dataset: Dataset) -> dict[str, Any]:
    """Read the units. The target's may come from either flag."""
    units = _pairs("--unit", "UNIT", given.get("units", ()), dataset.spelled)
    target = str(dataset.y.name)
    flag = "--target-unit" if "target_unit" in given else "--unit"
    stated = {units.pop(target, None), given.get("target_unit")} - {None}
    if len(stated) > 1:
        raise ValueError(f"--unit and --target-unit give {target!r} different units.")
    if stated and dataset.classify:
        raise ValueError(f"{flag} gives a unit to the target {target!r}, which has classes.")
    parameters: dict[str, Any] = {"units": units} if "units" in given else {}
    if stated and dataset.events is None:  # A hazard ratio has no unit.
        parameters["target_unit"] = stated.pop()
    return parameters


def _number(text: str) -> float | str:
    try:
        return float(text)
    except ValueError:  # The estimator says what is wrong with it.
        return text


def _columns(value: str, dataset: Dataset) -> list[str]:
    names = [value] if dataset.spelled(value) in dataset.X else map(str.strip, value.split(","))
    return list(map(dataset.spelled, names))


def _pairs(
    flag: str, what: str, values: Sequence[str], spell: Callable[[str], str]
) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for value in values:
        name, _, text = value.rpartition("=")
        if not name or not text.strip():
            raise ValueError(f"{flag} takes COLUMN={what}; got {value!r}.")
        if pairs.setdefault(spell(name), text) != text:
            raise ValueError(f"{flag} names {name!r} twice.")
    return pairs
