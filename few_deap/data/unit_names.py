"""Read units through Pint. Nothing else needs it, so a fitted model does not."""

import contextlib
import math
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from ..gp.nodes import Column
from ..gp.units import Units

_MOST_CHARACTERS = 200
_EXPONENT = re.compile(r"(\*\*|\^)\s*(\(\s*[-+]?[\d.]+(\s*/\s*\d+)?\s*\)|[-+]?[\d.]+)")
#: Any number but an exponent or the 1 of ``1/s``, and any power of a power. Pint would work out
#: ``9**9**9``.
_ARITHMETIC = re.compile(r"(?<![\w.])(?!1\s*/)[\d.]|\*\*|\^|#\s*#")


def read_units(units: Any, target_unit: Any, columns: Sequence[Column]) -> Units | None:
    """Check and parse the two options. Give None if they state no unit."""
    if units is not None and not isinstance(units, Mapping):
        raise ValueError(
            f"units must be a dict such as {{'density': 'kg/m**3'}}; got {units!r:.80}."
        )
    if not units and target_unit is None:
        return None
    numeric = {column.name for column in columns if column.kind == "number"}
    stated = {}
    for name, text in (units or {}).items():
        if str(name) not in numeric:
            exists = any(column.name == str(name) for column in columns)
            what = "does not hold numbers" if exists else "is not a column of X"
            raise ValueError(f"units names {name!r}, which {what}.")
        if text is not None:
            stated[str(name)] = _parsed(text, f"column {name!r}")
    target = None if target_unit is None else _parsed(target_unit, "the target")
    readings = {name: one for name, unit in stated.items() for one in unit if _has_offset(one)}
    stated = {name: _as_difference(unit) for name, unit in stated.items()}
    target = None if target is None else _as_difference(target)
    names = list(dict.fromkeys(name for one in [*stated.values(), target or {}] for name in one))

    def powers(unit: Mapping[str, float]) -> Any:
        return np.array([float(unit.get(name, 0)) for name in names])

    return Units(
        tuple(map(_symbol, names)),
        _definitions(names),
        {name: powers(unit) for name, unit in stated.items()},
        None if target is None else powers(target),
        {column: _symbol(name) for column, name in readings.items()},
    )


def duration_unit(stated: Any, owner: str) -> str:
    """Give the unit in which durations are read. Any unit of time may be stated for them."""
    _parsed(stated, owner)
    if not _registry().Unit(stated).is_compatible_with("day"):
        raise ValueError(f"The unit of {owner} is {stated!r:.80}, but a duration is a time.")
    return "day"


@cache
def _registry() -> Any:
    try:
        import pint
    except ImportError as error:
        raise ImportError("Units need Pint: pip install 'few-deap[units]'.") from error
    return pint.UnitRegistry()


def _parsed(text: Any, owner: str) -> dict[str, float]:
    """Give the exponent of each named unit."""
    registry = _registry()
    if not isinstance(text, str):
        raise ValueError(f"The unit of {owner} must be text, such as 'm/s'; got {text!r:.80}.")
    if text.strip().lower() in ("", "1", "dimensionless"):
        return {}
    problem = f"The unit of {owner}, {text!r:.80}, is not one that Pint knows"
    if len(text) > _MOST_CHARACTERS or _ARITHMETIC.search(_EXPONENT.sub("#", text)) or "#" in text:
        raise ValueError(f"{problem}: write names of units and their powers, as in 'kg/m**3'.")
    try:
        powers = dict(registry.Quantity(1, registry.parse_units(text)).unit_items())
        _definitions(list(powers))
    except Exception as error:  # Pint's parser fails with many types of error.
        raise ValueError(f"{problem}: {str(error).rstrip('.') or 'bad syntax':.200}.") from error
    return powers


def _has_offset(name: str) -> bool:
    return bool(_registry().Quantity(0.0, name).to_root_units().magnitude)


def _as_difference(unit: Mapping[str, float]) -> dict[str, float]:
    """Put Δ°C for °C."""
    return {
        f"delta_{name}" if _has_offset(name) and f"delta_{name}" in _registry() else name: power
        for name, power in unit.items()
    }


def _symbol(name: str) -> str:
    """Shorten a name, unless Pint would read another unit: "kt" is a knot, and no kilotonne."""
    registry = _registry()
    symbol = str(registry.get_symbol(name))
    with contextlib.suppress(Exception):  # Some symbols do not parse at all.
        if registry.parse_units(symbol) == registry.parse_units(name):
            return symbol
    return name


def _definitions(names: list[str]) -> Any:
    registry = _registry()
    dimensions = [dict(registry.get_dimensionality(name)) for name in names]
    bases = sorted({base for one in dimensions for base in one})
    rows = [
        [*(one.get(base, 0) for base in bases), math.log(abs(registry.get_root_units(name)[0]))]
        for name, one in zip(names, dimensions, strict=True)
    ]
    return np.array(rows, dtype=np.float64).reshape(len(names), len(bases) + 1)
