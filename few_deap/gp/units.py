"""Dimensional analysis of formulas. Each operator's record says how it treats units."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction

import numpy as np

from .expr import Expr
from .operators import Array

_TOLERANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Quantity:
    """What is known of a formula's unit."""

    #: The exponent of each of the user's symbols, or None if a column has no stated unit.
    powers: Array | None
    #: Whether a fitted constant multiplies it, and could convert it.
    is_scaled: bool = False
    #: How many of its constants must have a dimension to make an argument dimensionless.
    n_absorbing: int = 0
    #: For a reading on a scale with an offset, such as °C: that scale. Its powers are a step's.
    scale: str | None = None


@dataclass(frozen=True, eq=False)
class Units:
    """The units of some columns and of the target, as exponents of the symbols that they use."""

    symbols: tuple[str, ...]
    #: For each symbol: the exponent of each base dimension, and last the log of its size.
    definitions: Array
    columns: Mapping[str, Array]
    target: Array | None
    #: The scale of each column whose unit has an offset.
    scales: Mapping[str, str] = field(default_factory=dict)

    def dimension(self, powers: Array) -> Array:
        """Give the exponents of the base dimensions."""
        return np.asarray(powers @ self.definitions[:, :-1])

    def of_term(self, expr: Expr) -> Quantity | None:
        """Analyse a term of a linear model. None means that it is not dimensionally sound."""
        if expr.name == "log" and (inner := self.of(expr.args[0])) is not None:
            if inner.scale is not None:
                return None
            # The intercept is the constant here, since log(x / c) is log(x) - log(c).
            absorbing = inner.n_absorbing + self._has_dimension(inner)
            return Quantity(self._one, n_absorbing=absorbing)
        return self.of(expr)

    def suits_target(self, quantity: Quantity) -> bool:
        """Tell whether a term could have a dimensionless coefficient."""
        if self.target is None or quantity.powers is None:
            return True
        return _is_zero(self.dimension(quantity.powers - self.target))

    def text(self, expr: Expr) -> str | None:
        """Write a term's unit as Pint reads it, or give None if it has none that is known."""
        if (quantity := self.of_term(expr)) is None or (powers := quantity.powers) is None:
            return None
        if quantity.scale is not None:
            return None if quantity.is_scaled else quantity.scale
        if _is_zero(powers @ self.definitions):
            return "dimensionless"
        named = list(zip(self.symbols, powers.tolist(), strict=True))
        above = [_power_text(name, power) for name, power in named if power > _TOLERANCE]
        below = [_power_text(name, -power) for name, power in named if power < -_TOLERANCE]
        return "/".join(["*".join(above) or "1", *below])

    def of(self, expr: Expr) -> Quantity | None:
        """Analyse a formula. None means that it is not dimensionally sound."""
        if not expr.columns:
            return Quantity(self._one, is_scaled=abs(expr.value or 2) != 1)
        if not expr.args:
            if expr.type is bool:
                return Quantity(self._one)
            if expr.column.kind != "number":
                return Quantity(None)
            return Quantity(
                self.columns.get(expr.column.name), scale=self.scales.get(expr.column.name)
            )
        rule = expr.operator.units
        if rule == "power" and expr.args[1].value is None:
            return self._of_function(expr, has_constant=not expr.args[0].columns)
        if rule == "dimensionless":
            return self._of_function(expr, has_constant=False)
        parts = [part for one in expr.args if (part := self.of(one)) is not None]
        if len(parts) < len(expr.args):
            return None
        if rule != "any" and any(part.scale for part in parts):
            result = self._of_readings(expr, parts)
        elif rule == "same":  # A constant takes the unit of what it is added to or compared with.
            result = self._common([p for p, x in zip(parts, expr.args, strict=True) if x.columns])
        elif rule == "any":
            result = Quantity(None)
        else:
            known = {"product": [1] * len(parts), "quotient": [1, -1]}
            exponents = known.get(rule, [expr.args[-1].value if rule == "power" else rule])
            result = _product(parts[: len(exponents)], exponents)
        if result is None:
            return None
        result = Quantity(self._one) if expr.type is bool else result
        return replace(result, n_absorbing=sum(part.n_absorbing for part in parts))

    @property
    def _one(self) -> Array:
        return np.zeros(len(self.symbols))

    def _has_dimension(self, quantity: Quantity) -> bool:
        return quantity.powers is not None and not _is_zero(self.dimension(quantity.powers))

    def _common(self, parts: list[Quantity]) -> Quantity | None:
        """Require one dimension, and one size too unless a constant converts: cm are not m."""
        scaled = all(part.is_scaled for part in parts)
        known = [(part.is_scaled, part.powers) for part in parts if part.powers is not None]
        if not known:
            return Quantity(None, scaled)
        first = min(known, key=lambda pair: pair[0])[1]
        for is_scaled, powers in known:
            gap = (powers - first) @ self.definitions
            if not _is_zero(gap[:-1] if is_scaled else gap):
                return None
        return Quantity(first, scaled)

    def _of_readings(self, expr: Expr, parts: list[Quantity]) -> Quantity | None:
        """Allow what Pint does with °C: to compare two, subtract two, or add a difference."""
        varying = [part for part, one in zip(parts, expr.args, strict=True) if one.columns]
        scale = next(part.scale for part in parts if part.scale)
        if expr.operator.units != "same":
            scaled = expr.name in ("mul", "neg") or (expr.name == "div" and parts[0].scale)
            return replace(varying[0], is_scaled=True) if scaled and len(varying) == 1 else None
        if (common := self._common(varying)) is None:
            return None
        if len(varying) == 1:  # An added constant may move the origin anywhere, even to 0 K.
            return common if expr.name in ("add", "sub") else replace(common, scale=scale)
        if any(part.is_scaled or part.powers is None for part in varying):
            return Quantity(None, common.is_scaled)
        if all(part.scale == scale for part in varying):
            return {"add": None, "sub": common}.get(expr.name, replace(common, scale=scale))
        # Kelvins are steps of the same size, but readings from another origin.
        steps = all(np.array_equal(part.powers, common.powers) for part in varying)  # type: ignore[arg-type]
        moves = expr.name == "add" or (expr.name == "sub" and parts[0].scale)
        return replace(common, scale=scale) if steps and moves else None

    def _of_function(self, expr: Expr, *, has_constant: bool) -> Quantity | None:
        """Require each summand of each argument to be a pure number, or to have a constant."""
        absorbing = 0
        for summand in (one for argument in expr.args for one in _summands(argument)):
            if (part := self.of(summand)) is None:
                return None
            is_pure = part.powers is None or _is_zero(part.powers @ self.definitions)
            is_pure = is_pure and part.scale is None
            if not (is_pure or part.is_scaled or has_constant):
                return None
            absorbing += part.n_absorbing + self._has_dimension(part)
        return Quantity(self._one, n_absorbing=absorbing)


def _product(parts: list[Quantity], exponents: Sequence[float]) -> Quantity:
    scaled = any(part.is_scaled for part in parts)
    known = [part.powers for part in parts if part.powers is not None]
    return Quantity(np.dot(exponents, known) if len(known) == len(parts) else None, scaled)


def _summands(expr: Expr) -> Iterator[Expr]:
    if expr.name in ("add", "sub"):
        for one in expr.args:
            yield from _summands(one)
    else:
        yield expr


def _is_zero(exponents: Array) -> bool:
    return bool((np.abs(exponents) < _TOLERANCE).all())


def _power_text(symbol: str, power: float) -> str:
    if abs(power - 1) < _TOLERANCE:
        return symbol
    thirds = Fraction(power).limit_denominator(3)
    is_third = thirds.denominator == 3 and abs(thirds - power) < _TOLERANCE
    return f"{symbol}**({thirds})" if is_third else f"{symbol}**{power:.10g}"
