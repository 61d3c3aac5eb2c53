"""The formulas to try for two terms that seem to interact."""

import random

from .leaves import applied, centred, level_tests, matched, some_test
from .space import Space
from .terms import Term

_MOST_TESTS = 3


def templates(
    left: Term, right: Term, space: Space, rng: random.Random, *, rich: bool
) -> list[Term]:
    """List ways to combine two terms: the plain ones, and with ``rich`` the curved ones too."""
    result: list[Term] = [
        ("mul", left, right),
        ("mul", centred(left, space), centred(right, space)),
    ]
    tests = [_tests(term, space, rng) for term in (left, right)]
    result += [("and_", a, b) for a in tests[0] for b in tests[1]]
    halves = [some if len(some) > 2 else some[:1] for some in tests]
    result += [("xor", a, b) for a in halves[0] for b in halves[1]]
    numeric = [len(level_tests(term, space)) != 2 for term in (left, right)]
    for term, is_numeric, conditions in zip((left, right), numeric, tests[::-1], strict=True):
        if is_numeric:
            result += [("mul", centred(term, space), test) for test in conditions]
    if all(numeric):
        result += [("div", left, right), ("div", right, left), ("gt", left, right)]
        if space.levels(left) and space.levels(right):
            result.append(("eq", left, right))
        if rich:
            result += _curved(left, right, space, rng)
    return result


def _tests(term: Term, space: Space, rng: random.Random) -> list[Term]:
    tests = level_tests(term, space)
    if 0 < len(tests) <= _MOST_TESTS:
        return tests
    centre = space.spread(term)[0]
    return [("gt", term, centre), ("le", term, centre), some_test(term, space, rng)]


def _curved(left: Term, right: Term, space: Space, rng: random.Random) -> list[Term]:
    a, b = centred(left, space), centred(right, space)
    alike = matched(right, left, space)
    product, difference, total = ("mul", left, right), ("sub", left, alike), ("add", left, alike)
    radius = ("add", ("square", a), matched(("square", b), ("square", a), space))
    result: list[Term] = [
        ("mul", a, ("square", b)),
        ("mul", b, ("square", a)),
        ("div", difference, total),
    ]
    result += [applied(name, radius, space, rng) for name in ("sqrt", "exp", "inverse")]
    for inner in (product, difference, total):
        names = ("sin", "cos", "sin", "cos", "square", "abs", "exp")
        result += [applied(name, inner, space, rng) for name in names]
        result.append(some_test(inner, space, rng))
    for one, other in ((left, right), (right, left)):
        result += [
            ("mul", one, applied(name, other, space, rng)) for name in ("sin", "cos", "exp", "log")
        ]
        result += [("div", one, ("square", other)), ("log", ("div", one, other))]
    return result
