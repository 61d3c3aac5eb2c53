"""Building blocks with meaning: levels, thresholds, centred terms and scaled functions."""

import random
from collections.abc import Sequence

from .space import Space, near
from .terms import Term, is_column, rounded, scaled, shifted

_FUNCTIONS = ("log", "sqrt", "square", "cube", "exp", "sin", "cos", "inverse", "abs", "hinge")


def centred(term: Term, space: Space) -> Term:
    """Subtract a round centre."""
    return term if space.is_bool(term) else shifted(term, -space.spread(term)[0])


def level_tests(term: Term, space: Space) -> list[Term]:
    """List the tests that pick out each of a term's few values."""
    if space.is_bool(term):
        return [term, ("not_", term)]
    levels = space.levels(term)
    if len(levels) == 2 and 0 in levels:
        return [("nonzero", term), ("eq", term, 0.0)]
    return [("eq", term, level) for level in levels]


def leaf_families(space: Space, columns: Sequence[Term]) -> list[list[Term]]:
    """List, for each kind of leaf, the leaves of the given columns."""
    numbers = [column for column in columns if len(level_tests(column, space)) != 2]
    families = [
        [test for column in numbers for test in level_tests(column, space)],
        [("sqrt", column) for column in numbers if space.value(column).min() >= 0],
        [("square", centred(column, space)) for column in numbers],
    ]
    return [kept for family in families if (kept := list(filter(space.is_feature, family)))]


def some_value(term: Term, space: Space, rng: random.Random) -> float:
    """Draw one of a term's values, rounded."""
    if levels := space.levels(term):
        return rng.choice(levels[:-1] or levels)
    values = space.value(term, keep=True)
    value = values[rng.randrange(space.n_rows)] if getattr(values, "ndim", 0) else values
    return near(value, min(space.spread(term)[1] / 5, abs(value) / 2 or 1.0))


def some_test(term: Term, space: Space, rng: random.Random) -> Term:
    """Draw a bool about a term: a level, or a threshold."""
    tests = level_tests(term, space)
    if tests and (len(tests) <= 3 or rng.random() < 0.5):
        return rng.choice(tests)
    if not space.has("gt") and is_column(term):
        return ("nonzero", term)
    return (rng.choice(("gt", "le")), term, some_value(term, space, rng))


def matched(term: Term, other: Term, space: Space) -> Term:
    """Scale a term that is to be added to another, if their spreads differ much."""
    ratio = space.spread(other)[1] / space.spread(term)[1]
    return term if 0.3 < ratio < 3 else scaled(term, rounded(ratio, 1))


def applied(name: str, term: Term, space: Space, rng: random.Random) -> Term:
    """Apply a function, with a scale or an offset that suits the term's values."""
    if name in ("sin", "cos"):
        return (name, scaled(term, rounded(rng.uniform(0.5, 4.5) / space.spread(term)[1], 2)))
    if name == "exp":
        centre, scale = space.spread(term)
        rate = rounded(rng.choice((-2, -1, -0.5, 0.5, 1)) / scale, 1)
        return (name, scaled(centred(term, space) if abs(centre) > 20 * scale else term, rate))
    if name == "hinge":
        knot = some_value(term, space, rng)
        return ("mul", shifted(term, -knot), (rng.choice(("gt", "le")), term, knot))
    if name == "abs":
        return ("sqrt", ("square", centred(term, space)))
    if name in ("square", "cube"):
        return (name, centred(term, space) if rng.random() < 0.5 else term)
    if rng.random() < 0.3:
        term = shifted(term, rounded(space.spread(term)[1] * rng.choice((0.03, 0.3, 1)), 1))
    return ("div", 1.0, term) if name == "inverse" else (name, term)


def some_function(term: Term, space: Space, rng: random.Random) -> Term:
    """Apply a random function or test."""
    if space.is_bool(term):
        return ("not_", term)
    if rng.random() < 0.25:
        return some_test(term, space, rng)
    return applied(rng.choice(_FUNCTIONS), term, space, rng)
