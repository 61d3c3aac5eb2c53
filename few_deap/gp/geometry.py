"""The columns that the user declares as four-vectors or as periodic, and the formulas of those."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from numbers import Real
from typing import Any

from deap.gp import PrimitiveSetTyped

from . import kinematics
from .expr import Expr, call, number, variable
from .operators import compound
from .pset import variables

#: For each function, the most vectors that the search gives it, and whether it reads their eta.
_OF_VECTORS = {
    **{"mass": (4, True), "mt": (2, False), "pt": (4, False)},
    **{"delta_r": (2, True), "delta_phi": (2, False), "delta_eta": (2, True)},
}
FUNCTIONS = (*_OF_VECTORS, "delta")


@dataclass(frozen=True)
class Geometry:
    """Vectors and periods, by the names of columns. Make it with :func:`declare`."""

    #: ``(pt, phi)``, ``(pt, eta, phi)`` or that and a mass, which may be a number.
    vectors: Mapping[str, Sequence[str | float]]
    periods: Mapping[str, float]
    columns: Mapping[str, Expr]

    @property
    def all_periods(self) -> dict[Expr, float]:
        """The period of each periodic column, the vectors' azimuths too."""
        azimuths = {self._parts(name)[2]: math.tau for name in self.vectors}
        return azimuths | {self.columns[name]: period for name, period in self.periods.items()}

    def _parts(self, name: str) -> list[Expr]:
        given = [self.columns[x] if isinstance(x, str) else number(x) for x in self.vectors[name]]
        given = [given[0], number(0.0), given[1]] if len(given) == 2 else given
        return [*given, number(0.0)][:4]

    def formula(self, function: str, names: Sequence[str]) -> Expr:
        """Apply a function to vectors or, if it is ``delta``, to two periodic columns."""
        if function == "delta":
            periods = {self.all_periods.get(self.columns.get(name)) for name in names}  # type: ignore[arg-type]
            if len(names) != 2 or len(periods) > 1 or None in periods:
                raise ValueError("delta takes two columns that have one period in periods=")
            parts = [*(self.columns[name] for name in names), number(periods.pop() or 0.0)]
        else:
            most, needs_eta = _OF_VECTORS[function]
            if unknown := [name for name in names if name not in self.vectors]:
                raise ValueError(f"{unknown[0]!r} is not among the vectors {list(self.vectors)}")
            if len(names) < 2 or (len(names) > most and function.startswith("delta")):
                raise ValueError(f"{function} cannot take {len(names)} vector(s)")
            if needs_eta and (flat := [name for name in names if len(self.vectors[name]) == 2]):
                raise ValueError(f"{function} needs an eta, which {flat[0]!r} does not have")
            parts = [part for name in names for part in self._parts(name)]
        leaves = tuple((part.index, part.value) for part in parts)
        return call(compound(getattr(kinematics, function), tuple(names), leaves), *parts)

    def formulas(self) -> Iterator[Expr]:
        """List those that the search considers."""
        for function, (most, needs_eta) in _OF_VECTORS.items():
            names = [name for name, own in self.vectors.items() if len(own) > 2 or not needs_eta]
            for count in range(2, most + 1):
                yield from (self.formula(function, some) for some in combinations(names, count))
        for first, second in combinations(self.periods, 2):
            if self.periods[first] == self.periods[second]:
                yield self.formula("delta", (first, second))


def geometry_of(pset: PrimitiveSetTyped) -> Geometry | None:
    """Give what was declared for a set."""
    return getattr(pset, "geometry", None)


def declare(pset: PrimitiveSetTyped, vectors: Any, periods: Any) -> Geometry | None:
    """Check the two options, and let the set's formulas use them."""
    vectors, periods = as_dict("vectors", vectors), as_dict("periods", periods)
    if not vectors and not periods:
        return None
    columns = {
        one.column.name: variable(one.index, one.column)
        for one in variables(pset)
        if one.column.kind == "number"
    }
    for name, parts in vectors.items():
        is_list = isinstance(parts, Sequence) and not isinstance(parts, str)
        if not isinstance(name, str) or not is_list or not 2 <= len(parts) <= 4:
            raise ValueError(
                "vectors must give each name (pt, eta, phi), (pt, eta, phi, mass) or (pt, phi); "
                f"got {name!r}: {parts!r:.80}."
            )
        has_fixed_mass = len(parts) == 4 and isinstance(parts[3], float) and 0 <= parts[3] < 1e100
        _check_columns("vectors", parts[: len(parts) - has_fixed_mass], columns)
    _check_columns("periods", list(periods), columns)
    for name, period in periods.items():
        if (
            isinstance(period, bool)
            or not isinstance(period, Real)
            or not 0 < float(period) < 1e100
        ):
            raise ValueError(f"periods for {name!r} must be a number above 0; got {period!r:.80}.")
    periods = {name: float(period) for name, period in periods.items()}
    geometry = Geometry({name: list(own) for name, own in vectors.items()}, periods, columns)
    for name in vectors:
        if not math.isclose(geometry.all_periods[geometry._parts(name)[2]], math.tau, rel_tol=1e-4):
            raise ValueError(f"The phi of the vector {name!r} must be in radians, unlike periods.")
    pset.geometry = geometry
    return geometry


def as_dict(option: str, value: Any) -> dict[Any, Any]:
    """Require a mapping, or None."""
    if not isinstance(value, Mapping | None):
        raise ValueError(f"{option} must be a dict; got {value!r:.80}.")
    return dict(value or {})


def _check_columns(option: str, names: Sequence[Any], columns: Mapping[str, Expr]) -> None:
    for name in names:
        if not isinstance(name, str) or name not in columns:
            raise ValueError(f"{option} names {name!r:.80}, which is not a numeric column of X.")
        if names.count(name) > 1:
            raise ValueError(f"{option} names {name!r} twice in one vector.")
