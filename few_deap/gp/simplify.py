"""Rewrite a formula in a short, canonical form. Values stay the same where they are defined."""

import math
from collections.abc import Callable, Container
from functools import lru_cache, reduce
from typing import Any

from .expr import Expr, call, number
from .interpreter import apply
from .operators import PLAIN_TYPES, declared_types, is_typed

COMPARISONS = ("gt", "ge", "lt", "le")
OPPOSITE = {"gt": "le", "le": "gt", "lt": "ge", "ge": "lt"}
_MIRRORED = {"gt": "lt", "lt": "gt", "ge": "le", "le": "ge", "eq": "eq"}
_POWERS = {"square": 2.0, "cube": 3.0, "sqrt": 0.5}
_ONE, _ZERO = number(1.0), number(0.0)

#: A sum, as each summand's coefficient. The constant 1 holds the offset.
Sum = dict[Expr, float]
#: A product, as each factor's exponent.
Powers = dict[Expr, float]


@lru_cache(maxsize=2**12)
def rounded(value: float, digits: int = 12) -> float:
    """Keep some significant digits. By default that only removes rounding error."""
    return float(f"{value:.{digits}g}")


@lru_cache(maxsize=2**12)
def count_digits(value: float) -> int:
    """Count significant digits."""
    return len(f"{abs(value):.11e}".partition("e")[0].replace(".", "").rstrip("0"))


@lru_cache(maxsize=2**14)
def order(expr: Expr) -> tuple[Any, ...]:
    """Give a key that sorts formulas the same way in every process."""
    name = (expr.name, getattr(expr.operator, "name", ""))
    return expr.columns, expr.size, name, expr.value or 0, *map(order, expr.args)


def links(expr: Expr, name: str) -> list[Expr]:
    """List the operands of a chain of one operator, such as ``a AND b AND c``."""
    if expr.name != name:
        return [expr]
    return [link for argument in expr.args for link in links(argument, name)]


def chain(name: str, parts: list[Expr]) -> Expr:
    """Join operands with one operator."""
    return reduce(lambda left, right: call(name, left, right), parts)


def summands(expr: Expr) -> Sum:
    """Read a simplified formula as a sum."""
    if expr.value is not None:
        return {_ONE: float(expr.value)}
    if expr.name in ("add", "sub"):
        total, sign = summands(expr.args[0]), 1 if expr.name == "add" else -1
        for part, scale in summands(expr.args[1]).items():
            total[part] = total.get(part, 0.0) + sign * scale
        return total
    scale, rest = _split_scale(expr)
    if rest.name in ("add", "sub"):
        return {part: scale * inner for part, inner in summands(rest).items()}
    return {rest: scale}


def _split_scale(expr: Expr) -> tuple[float, Expr]:
    """Take the leading constant off a simplified product."""
    if expr.name not in ("mul", "div"):
        return 1.0, expr
    first, second = expr.args
    if first.value is not None:
        return float(first.value), second if expr.name == "mul" else _ONE / second
    scale, rest = _split_scale(first)
    return scale, expr if rest is first else call(expr.operator, rest, second)


def sum_of(total: Sum) -> Expr:
    """Write a sum: what is added first, then what is subtracted, then the offset."""
    scales = {part: rounded(scale) for part, scale in total.items() if abs(scale) > 1e-300}
    offset = scales.pop(_ONE, 0.0)
    parts = sorted(scales, key=lambda part: (scales[part] < 0, order(part)))
    if not parts or (scales[parts[0]] < 0 and offset):
        result, offset = number(offset), 0.0
    else:
        result = _scaled(parts[0], scales[parts.pop(0)])
    for part in parts:
        result = call(
            "add" if scales[part] > 0 else "sub", result, _scaled(part, abs(scales[part]))
        )
    return call("add" if offset > 0 else "sub", result, abs(offset)) if offset else result


def _scaled(expr: Expr, scale: float) -> Expr:
    """Put a constant at the head of a product, where it needs no brackets."""
    if scale == 1:
        return expr
    if expr.value is not None:
        return number(scale * expr.value)
    if expr.name in ("mul", "div"):
        return call(expr.operator, _scaled(expr.args[0], scale), expr.args[1])
    return scale * expr


class Simplifier:
    """Simplifies with the built-in operators that ``names`` holds.

    ``is_positive`` tells whether a formula is never negative, and ``cut`` writes a comparison with
    a constant from its name, operand and bound. Both may draw on data.
    """

    def __init__(
        self,
        names: Container[str],
        is_positive: Callable[[Expr], bool],
        cut: Callable[[str, Expr, float], Expr] = call,
    ) -> None:
        self._names, self._is_positive, self._cut = names, is_positive, cut
        self.simplified = lru_cache(maxsize=2**14)(self._simplified)

    def feature(self, expr: Expr) -> Expr:
        """Simplify, and strip the outer scale, offset and sign, which a linear model supplies."""
        expr = self.simplified(expr)
        parts = [part for part in summands(expr) if part is not _ONE]
        if len(parts) != 1:
            return expr
        (expr,) = parts
        if expr.name == "not_":
            return expr.args[0]
        if expr.name in ("lt", "le") and OPPOSITE[expr.name] in self._names:
            return call(OPPOSITE[expr.name], *expr.args)
        if expr.name in ("max", "min") and "max" in self._names:
            inner, bound = expr.args
            if bound.value is not None and (bound is not _ZERO or expr.name == "min"):
                excess = inner - bound if expr.name == "max" else bound - inner
                return self.feature(call("max", excess, 0.0))
        return expr

    def _simplified(self, expr: Expr) -> Expr:
        if not expr.args:
            return expr
        if is_typed(expr.operator):  # To fold a part into a number would lose its type.
            slots = zip(expr.args, declared_types(expr.operator), strict=False)
            parts = (self.simplified(one) if kind in PLAIN_TYPES else one for one, kind in slots)
            return call(expr.operator, *parts)
        expr = call(expr.operator, *map(self.simplified, expr.args))
        if not expr.columns:
            value = float(apply(expr.operator, [float(one.value) for one in expr.args]))
            return number(rounded(value))
        if expr.name == "own":
            return expr
        try:
            if expr.name in ("add", "sub"):
                return sum_of(summands(expr))
            if expr.name in ("mul", "div", "pow", *_POWERS):
                return self.product_of(*self.factors(expr))
            if expr.name in ("and_", "or_", "xor"):
                return _logic(expr)
            return _comparison(expr, self._cut) if expr.name in _MIRRORED else self._function(expr)
        except ArithmeticError:  # A constant overflows, or is a zero divisor.
            return expr

    def factors(self, expr: Expr) -> tuple[float, Powers]:
        """Read a formula whose arguments are simplified as a constant times powers."""
        if expr.value is not None:
            return float(expr.value), {}
        if expr.name in ("mul", "div"):
            (scale, powers), (other, more) = map(self.factors, expr.args)
            sign = 1 if expr.name == "mul" else -1
            for base, exponent in more.items():
                powers[base] = powers.get(base, 0.0) + sign * exponent
            return scale * other**sign, powers
        if expr.name in ("add", "sub"):
            scale, base = _normalised(summands(expr))
            return scale, {base: 1.0}
        if expr.name == "pow" and expr.args[1].value is not None:
            return self._raised(expr.args[0], float(expr.args[1].value))
        if expr.name in _POWERS:
            return self._raised(expr.args[0], _POWERS[expr.name])
        return 1.0, {expr: 1.0}

    def _raised(self, base: Expr, exponent: float) -> tuple[float, Powers]:
        scale, powers = self.factors(base)
        if exponent.is_integer() or (scale > 0 and all(map(self._is_positive, powers))):
            return scale**exponent, {one: power * exponent for one, power in powers.items()}
        if list(powers.values()) == [2] and scale > 0 and "abs" in self._names:
            return scale**exponent, {call("abs", *powers): 2 * exponent}
        whole = self.product_of(math.copysign(1, scale), powers)
        return abs(scale) ** exponent, {whole: exponent}

    def product_of(self, scale: float, powers: Powers) -> Expr:
        """Write a constant times powers as one fraction."""
        if not math.isfinite(scale):
            raise OverflowError
        powers = self._merged({b: rounded(e) for b, e in powers.items() if abs(e) > 1e-11})
        roots = {base: 2 * power for base, power in powers.items() if abs(power) == 0.5}
        if len(roots) > 1 and "sqrt" in self._names:
            sign = max(roots.values())
            powers = {base: power for base, power in powers.items() if base not in roots}
            powers[self.product_of(1.0, {b: e * sign for b, e in roots.items()})] = sign / 2
        if not powers or not scale:
            return number(rounded(scale))
        tests = [base for base, power in powers.items() if base.type is bool and power > 0]
        if len(tests) > 1 and "and_" in self._names:
            powers = {base: power for base, power in powers.items() if base not in tests}
            powers[_logic(chain("and_", tests))] = 1.0
        above, below = list[Expr](), list[Expr]()
        for base in sorted(powers, key=lambda one: (one.type is bool, bool(one.args), order(one))):
            (above if powers[base] > 0 else below).extend(self._power(base, abs(powers[base])))
        if len(above) == 1 and not below and (scale == -1 or above[0].name not in ("add", "sub")):
            return sum_of({part: scale * s for part, s in summands(above[0]).items()})
        top = chain("mul", above or [_ONE])
        return _scaled(top / chain("mul", below) if below else top, rounded(scale))

    def _merged(self, powers: Powers) -> Powers:
        """Join exponentials, and write a base that is squared with one sign."""
        merged: Powers = {}
        exponent: Sum = {}
        for base, power in powers.items():
            if base.name == "exp" and (power != 1 or sum(b.name == "exp" for b in powers) > 1):
                for part, scale in summands(base.args[0]).items():
                    exponent[part] = exponent.get(part, 0.0) + power * scale
                continue
            base = _upright(base)[1] if power % 2 == 0 else base
            merged[base] = merged.get(base, 0.0) + power
        if (argument := sum_of(exponent)) is not _ZERO:
            merged[call("exp", argument)] = 1.0
        return {base: power for base, power in merged.items() if power}

    def _power(self, base: Expr, exponent: float) -> list[Expr]:
        if exponent == 1 or base.type is bool:
            return [base]
        for name, power in _POWERS.items():
            if power == exponent and name in self._names:
                return [call(name, base)]
        if "pow" in self._names or not (2 * exponent).is_integer() or exponent > 12:
            return [call("pow", base, exponent)]
        first = 0.5 if exponent % 1 else 2.0 if "square" in self._names else 1.0
        head = call("sqrt", base) if first == 0.5 else self._power(base, first)[0]
        return [head, *(self._power(base, exponent - first) if exponent > first else [])]

    def _function(self, expr: Expr) -> Expr:
        name, argument = expr.name, expr.args[0]
        if name in ("nonzero", "abs") and argument.type is bool:
            return argument
        if name == "not_" and argument.name in OPPOSITE:
            return call(OPPOSITE[argument.name], *argument.args)
        if (name, argument.name) == ("not_", "nonzero") and "eq" in self._names:
            return call("eq", argument.args[0], 0.0)
        if (name, argument.name) in (("not_", "not_"), ("log", "exp"), ("exp", "log")):
            return argument.args[0]
        if name in ("sin", "cos"):
            return self._wave(name, summands(argument))
        if name in ("max", "min"):
            return self._bound(expr)
        if name == "exp" and 0 < abs(offset := summands(argument).get(_ONE, 0.0)) < 20:
            return _scaled(call("exp", sum_of(summands(argument - offset))), math.exp(offset))
        if name == "abs":
            scale, powers = self.factors(argument)
            base = _upright(self.product_of(1.0, powers))[1]
            return _scaled(base if self._is_positive(base) else call("abs", base), abs(scale))
        return self._logarithm(argument) if name == "log" else expr

    def _logarithm(self, argument: Expr) -> Expr:
        scale, powers = self.factors(argument)
        power = next(iter(powers.values())) if len(powers) == 1 else 1.0
        base = self.product_of(1.0, {one: own / power for one, own in powers.items()})
        if scale <= 0 or not self._is_positive(base):
            return call("log", argument)
        if base.name == "add" and base.args[1] is _ONE and "log1p" in self._names:
            return sum_of({call("log1p", base.args[0]): power, _ONE: math.log(scale)})
        return sum_of({call("log", base): power, _ONE: math.log(scale)})

    def _wave(self, name: str, total: Sum) -> Expr:
        """Give the argument a positive lead, and a phase within a quarter turn."""
        phase = total.pop(_ONE, 0.0)
        sign, argument = _upright(sum_of(total))
        phase, outer = sign * phase, sign if name == "sin" else 1.0
        turns = round(phase / (math.pi / 2))
        if abs(phase - turns * math.pi / 2) < 1e-9:
            quarter = (turns + (name == "cos")) % 4
            if (other := "cos" if quarter % 2 else "sin") in self._names:
                return _scaled(call(other, argument), outer * (-1.0 if quarter > 1 else 1.0))
        if abs(phase) > 3.2:
            phase = math.remainder(phase, 2 * math.pi)
        return _scaled(call(name, sum_of(summands(argument + phase))), outer)

    def _bound(self, expr: Expr) -> Expr:
        first, second = sorted(expr.args, key=lambda one: (not one.columns, order(one)))
        if first is second:
            return first
        if second is _ZERO and first.name in ("mul", "div") and len(set(first.columns)) > 1:
            scale, powers = self.factors(first)
            signed = {base: power for base, power in powers.items() if not self._is_positive(base)}
            if 0 < len(signed) < len(powers):  # Positive factors stand outside a hinge.
                hinge = self._bound(call(expr.operator, self.product_of(scale, signed), second))
                outside = {base: power for base, power in powers.items() if base not in signed}
                return self.product_of(*self.factors(hinge * self.product_of(1.0, outside)))
        total = summands(first)
        scales = [abs(scale) for part, scale in total.items() if part is not _ONE]
        tests = [part for part, scale in total.items() if part.type is bool and scale == 1]
        is_count = len(tests) == len(scales) > 1 and total.get(_ONE) == 1 - len(tests)
        if is_count and (expr.name, second) == ("max", _ZERO) and "and_" in self._names:
            return _logic(chain("and_", tests))  # The count passes its knot only if all hold.
        if second.value is None or len(scales) > 1:
            return call(expr.operator, first, second)
        inner = sum_of({part: scale / scales[0] for part, scale in total.items()})
        bound = rounded(second.value / scales[0])
        return _scaled(call(expr.operator, inner, bound), scales[0])


def _upright(expr: Expr) -> tuple[float, Expr]:
    """Give the sign that makes a sum's first summand positive, and the sum times that sign."""
    total = summands(expr)
    if total[min(total, key=lambda part: (part is _ONE, order(part)))] > 0:
        return 1.0, expr
    return -1.0, sum_of({part: -scale for part, scale in total.items()})


def _normalised(total: Sum) -> tuple[float, Expr]:
    """Take out of a sum the factor that leaves it shortest."""

    def length(divisor: float) -> float:
        scales = {part: rounded(abs(scale) / divisor) for part, scale in total.items()}
        return sum(
            count_digits(scale) / 4 + (part is not _ONE and scale != 1) * 1.1
            for part, scale in scales.items()
        )

    options = dict.fromkeys(filter(None, map(abs, total.values()))) or {1.0: None}
    divisor = min(options, key=length) if len(options) > 1 else next(iter(options))
    divisor *= -1 if max(total.values()) < 0 else 1
    return divisor, sum_of({part: scale / divisor for part, scale in total.items()})


def _logic(expr: Expr) -> Expr:
    name = expr.name
    truths = [bool(link.value) for link in links(expr, name) if not link.columns]
    tests = [
        link if link.type is bool else call("nonzero", link)
        for link in links(expr, name)
        if link.columns
    ]
    distinct = sorted(dict.fromkeys(tests), key=order)
    if name != "xor":
        decisive = name == "or_"
        needed = [
            one for one in distinct if not any(_is_covered(one, other, name) for other in distinct)
        ]
        return number(float(decisive)) if decisive in truths else chain(name, needed)
    odd, negated = [link for link in distinct if tests.count(link) % 2], sum(truths) % 2
    if not odd:
        return number(float(negated))
    return call("not_", chain(name, odd)) if negated else chain(name, odd)


def _is_covered(test: Expr, other: Expr, gate: str) -> bool:
    """Tell whether another cut of the same formula makes a test idle, as in x > 62 OR x > 60."""
    if test.name != other.name or test.name not in COMPARISONS or test.args[0] is not other.args[0]:
        return False
    own, bound = test.args[1].value, other.args[1].value
    if own is None or bound is None or own == bound:
        return False
    is_narrower = (own > bound) == (test.name in ("gt", "ge"))
    return bool(is_narrower == (gate == "or_"))


def _comparison(expr: Expr, cut: Callable[[str, Expr, float], Expr]) -> Expr:
    name, (left, right) = expr.name, expr.args
    if left is right:
        return number(float(name in ("eq", "ge", "le")))
    if not left.columns:
        name, left, right = _MIRRORED[name], right, left
    if right.columns:
        flip = order(right) < order(left)
        return call(_MIRRORED[name], right, left) if flip else call(name, left, right)
    total = summands(left)
    bound = float(right.value) - total.pop(_ONE, 0.0)
    scale, left = _normalised(total)
    name, bound = name if scale > 0 else _MIRRORED[name], rounded(bound / scale)
    if left.name == "sub" and not bound:
        return call(name, *left.args)
    return (call if name == "eq" else cut)(name, left, bound) if math.isfinite(bound) else expr
