"""Rewrite a term in a short, canonical form."""

import math
from functools import reduce

from .space import Space
from .terms import COMPARISONS, Term, columns_of, is_column, is_operator, rounded, scaled, shifted

_OPPOSITE = {"gt": "le", "le": "gt", "lt": "ge", "ge": "lt"}
_MIRRORED = {"gt": "lt", "lt": "gt", "ge": "le", "le": "ge", "eq": "eq"}
_Part = tuple[float, Term]


def as_feature(term: Term, space: Space) -> Term:
    """Simplify, and also strip the outer scale, offset and sign, which a learner supplies."""
    term = simplified(term, space)
    while is_operator(term):
        name, first, last = term[0], term[1], term[-1]
        if name == "not_" or (name in ("add", "sub", "mul", "div") and type(last) is float):
            term = first
        elif name in ("add", "sub", "mul") and type(first) is float:
            term = last
        elif name == "div" and type(first) is float:
            return ("div", 1.0, last)
        else:
            return (
                (_OPPOSITE[name], first, last)
                if name in ("lt", "le") and space.has(_OPPOSITE[name])
                else term
            )
    return term


def simplified(term: Term, space: Space) -> Term:
    """Give an equal term, rounding and protected points such as ``0 / 0`` aside."""
    if not is_operator(term):
        return term
    term = (term[0], *(simplified(part, space) for part in term[1:]))
    if all(type(part) is float for part in term[1:]):
        value = float(space.value(term))
        return rounded(value, 12) if math.isfinite(value) else term
    name = term[0]
    if name in ("add", "sub"):
        shorter = _sum(term)
    elif name in ("mul", "div"):
        shorter = _product(term, space)
    elif name in ("and_", "or_", "xor"):
        shorter = _logic(term, space)
    elif name in _MIRRORED:
        shorter = _comparison(term)
    else:
        shorter = _function(term, space)
    return shorter if space.allows(shorter) else term


def _order(term: Term) -> tuple[list[int], str]:
    return columns_of(term), repr(term)


def _split_factor(term: Term) -> _Part:
    if is_operator(term) and term[0] == "mul" and type(term[1]) is float:
        return term[1], term[2]
    return 1.0, term


def _summands(term: Term, sign: float) -> list[_Part]:
    if is_operator(term) and term[0] in ("add", "sub"):
        return _summands(term[1], sign) + _summands(term[2], sign if term[0] == "add" else -sign)
    if type(term) is float:
        return [(sign * term, None)]
    factor, rest = _split_factor(term)
    return [(sign * factor, rest)]


def _sum(term: Term) -> Term:
    factors: dict[Term, float] = {}
    for factor, part in _summands(term, 1.0):
        factors[part] = rounded(factors.get(part, 0.0) + factor, 12)
    offset = factors.pop(None, 0.0)
    parts = [part for part, factor in factors.items() if factor]
    parts.sort(key=lambda part: (factors[part] < 0, _order(part)))
    if not parts:
        return offset
    total: Term
    if factors[parts[0]] < 0 and offset:
        total, offset = offset, 0.0
    else:
        total = scaled(parts[0], factors[parts.pop(0)])
    for part in parts:
        total = ("add" if factors[part] > 0 else "sub", total, scaled(part, abs(factors[part])))
    return shifted(total, offset)


def _factors(term: Term, power: float) -> list[_Part]:
    if is_operator(term) and term[0] in ("mul", "div"):
        return _factors(term[1], power) + _factors(term[2], power if term[0] == "mul" else -power)
    if is_operator(term) and term[0] in ("square", "cube") and is_column(term[1]):
        return [(power * (2 if term[0] == "square" else 3), term[1])]
    return [(power, term)]


def _product(term: Term, space: Space) -> Term:
    factor, powers = 1.0, dict[Term, float]()
    for power, part in _factors(term, 1.0):
        if type(part) is not float:
            powers[part] = powers.get(part, 0) + power
        elif part or power > 0:
            factor = factor * part if power > 0 else factor / part
        else:
            return 1.0
    if not factor or not math.isfinite(factor):
        return term if factor else 0.0
    above, below = list[Term](), list[Term]()
    for part in sorted(powers, key=_order):
        count = min(abs(int(powers[part])), 1 if space.is_bool(part) else 99)
        name = {2: "square", 3: "cube"}.get(count, "")
        side = above if powers[part] > 0 else below
        if count > 3 and space.has("square"):
            side += [("square", part)] * (count // 2) + [part] * (count % 2)
        else:
            side += [(name, part)] if space.has(name) else [part] * count
    factor = rounded(factor, 12)
    if not above:
        return ("div", factor, _chain("mul", below)) if below else factor
    top = _chain("mul", above)
    return scaled(("div", top, _chain("mul", below)) if below else top, factor)


def _chain(name: str, parts: list[Term]) -> Term:
    return reduce(lambda left, right: (name, left, right), parts)


def _links(term: Term, name: str) -> list[Term]:
    if is_operator(term) and term[0] == name:
        return _links(term[1], name) + _links(term[2], name)
    return [term]


def _logic(term: Term, space: Space) -> Term:
    name = term[0]
    links = _links(term, name)
    truths = [link != 0 for link in links if type(link) is float]
    links = [
        link if space.is_bool(link) else ("nonzero", link)
        for link in links
        if type(link) is not float
    ]
    distinct = sorted(dict.fromkeys(links), key=_order)
    if name != "xor":
        decisive = name == "or_"
        return float(decisive) if decisive in truths else _chain(name, distinct)
    odd, negated = [link for link in distinct if links.count(link) % 2], sum(truths) % 2
    if not odd:
        return float(negated)
    return ("not_", _chain(name, odd)) if negated else _chain(name, odd)


def _comparison(term: Term) -> Term:
    name, left, right = term
    if left == right:
        return float(name in ("eq", "ge", "le"))
    if type(left) is float:
        name, left, right = _MIRRORED[name], right, left
    while name in COMPARISONS and type(right) is float and is_operator(left):
        factor, rest = _split_factor(left)
        if left[0] in ("add", "sub") and type(left[2]) is float:
            left, right = left[1], rounded(right + (left[2] if left[0] == "sub" else -left[2]), 12)
        elif factor not in (0, 1) and math.isfinite(right / factor):
            name, left, right = (
                name if factor > 0 else _MIRRORED[name],
                rest,
                rounded(right / factor, 12),
            )
        elif left[0] == "sub" and not right:
            left, right = left[1:]
        else:
            break
    return (name, left, right)


def _function(term: Term, space: Space) -> Term:
    name, argument = term[0], term[1]
    inner = argument[0] if is_operator(argument) else None
    if name in ("nonzero", "square", "cube", "sqrt") and space.is_bool(argument):
        return argument
    if name == "not_" and inner in _OPPOSITE:
        return (_OPPOSITE[inner], *argument[1:])
    if (name, inner) == ("not_", "nonzero"):
        return ("eq", argument[1], 0.0)
    if (name, inner) in (("not_", "not_"), ("log", "exp")):
        return argument[1]
    factor, rest = _split_factor(argument)
    if factor != 1 and name in ("square", "cube", "sqrt") and 1e-50 < abs(factor) < 1e50:
        outside = {"square": factor**2, "cube": factor**3, "sqrt": abs(factor) ** 0.5}[name]
        return scaled((name, rest), rounded(outside, 12))
    return term
