"""The part of a model file that gives prediction intervals."""

from dataclasses import astuple
from typing import Any

import numpy as np

from ..spread import KINDS, Driver, Spread, Stabiliser
from .archive import require
from .values import Decoder, encode

_WHAT = "the spread of the residuals"


def write(spread: Spread | None) -> dict[str, Any] | None:
    """Describe a spread in JSON's terms."""
    if spread is None:
        return None
    return {
        "stabiliser": list(astuple(spread.stabiliser)),
        "drivers": encode([list(driver) for driver in spread.drivers]),
        "intercept": spread.intercept,
        "quantiles": spread.quantiles.tolist(),
        "reach": spread.reach,
        "limits": encode(list(spread.limits)),
    }


def read(saved: Any, decoder: Decoder, pset: Any, n_features: int) -> Spread | None:
    """Rebuild it. Earlier formats have none."""
    if saved is None:
        return None
    keys: dict[str, Any] = {
        "feature": range(n_features),
        "column": {x.column.name for x in pset.variables if x.column.kind in ("number", "flag")},
    }
    drivers = []
    for kind, key, *numbers in decoder.decode(saved["drivers"]):
        require(kind in KINDS and key in keys.get(kind, [key]), _WHAT)
        require(kind != "magnitude" or key > 0, _WHAT)
        drivers.append(Driver(kind, int(key) if kind == "feature" else key, *map(float, numbers)))
    quantiles, reach = np.array(saved["quantiles"], dtype=np.float64), float(saved["reach"])
    require(len(quantiles) > 1 and (np.diff(quantiles) >= 0).all() and reach > 0, _WHAT)
    (power, counts), (low, high) = saved["stabiliser"], map(float, decoder.decode(saved["limits"]))
    stabiliser = Stabiliser(None if power is None else float(power), bool(counts))
    return Spread(stabiliser, drivers, float(saved["intercept"]), quantiles, reach, (low, high))
