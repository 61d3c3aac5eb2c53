"""The plainer formulas that might do a member's job."""

from collections.abc import Iterator
from functools import reduce
from itertools import combinations, product

import numpy as np

from .leaves import level_tests
from .prices import price
from .simplify import as_feature
from .space import Space, near
from .terms import COMPARISONS, Term, columns_of, depth, is_column, is_operator, replaced, subterms

_MOST_COLUMNS = 4
_OTHER_WAVE = {"sin": "cos", "cos": "sin"}


def plainer(term: Term, space: Space) -> list[Term]:
    """List cheaper formulas on the same columns, no deeper than the term."""
    forms = [
        _skeleton(term),
        *_shortened(term),
        *_straightened(term, space),
        *_monomials(term, space),
        *_conjunctions(term, space),
    ]
    simple = dict.fromkeys(as_feature(form, space) for form in forms if space.allows(form))
    return [
        form
        for form in simple
        if space.is_feature(form)
        and depth(form) <= depth(term)
        and price(form, space) < price(term, space)
    ]


def _shortened(term: Term) -> Iterator[Term]:
    for path, part in subterms(term):
        if not is_operator(part):
            continue
        yield part
        for operand in part[1:]:
            if type(operand) is tuple:
                yield replaced(term, path, operand)
                if part[0] in ("sin", "cos", "exp", "cube"):
                    yield replaced(term, path, ("square", operand))
        if part[0] in _OTHER_WAVE and is_operator(part[1]) and type(part[1][-1]) is float:
            yield replaced(term, path, (_OTHER_WAVE[part[0]], part[1][1]))  # A quarter turn.


def _skeleton(term: Term) -> Term:
    """Take out all constants and all functions of one argument."""
    if not is_operator(term):
        return term
    operands = [_skeleton(part) for part in term[1:] if type(part) is tuple] or [term[1]]
    if len(operands) == len(term) - 1 > 1:
        return (term[0], *operands)
    return operands[0]


def _straightened(term: Term, space: Space) -> Iterator[Term]:
    """Move a threshold inside a function, as from ``sqrt(x) > 3`` to ``x > 9``."""
    for path, part in subterms(term):
        if not (is_operator(part) and part[0] in COMPARISONS and type(part[2]) is float):
            continue
        inner = [one for one in part[1][1:] if type(one) is tuple] if is_operator(part[1]) else []
        if len(inner) != 1:
            continue
        values, count = np.sort(space.value(inner[0])), int(space.value(part).sum())
        for name, below in (("le", count), ("gt", len(values) - count)):
            if 0 < below < len(values) and values[below - 1] < values[below]:
                low, high = values[below - 1 : below + 1]
                cut = near((low + high) / 2, (high - low) / 2)
                yield replaced(term, path, (name, inner[0], cut))


def _monomials(term: Term, space: Space) -> Iterator[Term]:
    columns = [(column,) for column in dict.fromkeys(columns_of(term))]
    if len(columns) > _MOST_COLUMNS or space.is_bool(term):
        return
    for powers in product((1, -1) if len(columns) > 2 else (1, -1, 2, -2), repeat=len(columns)):
        result: Term = 1.0
        for column, power in zip(columns, powers, strict=True):
            for _ in range(abs(power)):
                result = ("mul" if power > 0 else "div", result, column)
        yield result


def _conjunctions(term: Term, space: Space) -> Iterator[Term]:
    tests: dict[Term, list[Term]] = {}
    for _, part in subterms(term):
        if is_column(part) and len(both := level_tests(part, space)) == 2:
            tests[part] = both
        elif is_operator(part) and part[0] in (*COMPARISONS, "eq") and is_column(part[1]):
            two_valued = len(level_tests(part[1], space)) == 2 and type(part[2]) is float
            tests |= {} if two_valued else {part: [part, ("not_", part)]}
    if len(tests) > _MOST_COLUMNS:
        return
    for count in range(max(len(tests) - 1, 1), len(tests) + 1):
        for chosen in combinations(tests.values(), count):
            for links in product(*chosen):
                yield reduce(lambda left, right: ("and_", left, right), links)
