"""What a feature must gain to earn its place, in units of deviance.

A price is twice the log of the number of formulas that are as simple, so it is a correction for
multiple tests and a preference for plain formulas at once.
"""

import math
from collections.abc import Sequence
from functools import cached_property

from .groups import Grouping
from .space import Space
from .terms import COMPARISONS, FAMILY, Term, columns_of, is_column, is_operator

FEATURE = -1.0
#: Prices let a little noise in. So the weak members must together beat their prices by this much.
ENTRY = 8.0
#: And by this much more for each: the mean margin of a feature that got in by chance.
LUCK = 2.0
OPERATOR = 2.0
CONSTANT = 4.0
_SPECIAL = {
    "nonzero": 0.0,
    "not_": 0.5,
    "mul": 1.5,
    "sin": 5.0,
    "cos": 5.0,
    "exp": 3.5,
    "cube": 3.0,
}
_REPEATED_COLUMN = 2.0
_ARITHMETIC_ON_FLAG = 2.0
#: A sine can pick out any few values, but tests on them say so plainly.
_WAVE_ON_LEVELS = 10.0
_RAW_COLUMN = 1.0
_DENSE_COLUMN = 0.2
#: On many rows even a negligible effect is significant, so prices also grow with the rows.
_PER_ROW = 1 / 16000
#: A long formula, or a function of a function, is dearer than its odds: it is hard to read.
_FREE_LENGTH = 5
_LENGTH = 0.15
_NEST = 3.0
_FUNCTIONS = ("sin", "cos", "exp", "log", "sqrt", "square", "cube", *COMPARISONS, "eq")
LENIENCE = 2.0


def price(term: Term, space: Space) -> float:
    """Price one engineered feature."""

    def compute() -> float:
        plain = FEATURE + _structure(term, space, set(), None)
        clutter = _LENGTH * max(_length(term) - _FREE_LENGTH, 0) ** 2 + _NEST * _nests(term, False)
        growth = _PER_ROW * space.n_rows
        return float(plain * (1 + growth) + clutter * (1 + 8 * growth))

    return space.memo.get(("price", term), compute)  # type: ignore[no-any-return]


def _structure(term: Term, space: Space, seen: set[int], chain: str | None) -> float:
    if type(term) is float:
        return CONSTANT
    if is_column(term):
        repeated = term[0] in seen
        seen.add(term[0])
        return _REPEATED_COLUMN if repeated else 2 * math.log(max(space.n_columns, 3))
    name, first, last = term[0], term[1], term[-1]
    if len(term) == 3 and type(last) is float and is_column(first):
        # These constants are read from the column, and not fitted to the target.
        if (name == "eq" or name in COMPARISONS) and (levels := space.levels(first)):
            return math.log(len(levels)) * 2 + _structure(first, space, seen, None)
        if name in ("add", "sub") and abs(space.spread(first)[0]) == last:
            flag = len(space.levels(first)) == 2
            return 1.0 + _ARITHMETIC_ON_FLAG * flag + _structure(first, space, seen, None)
    family = FAMILY.get(name)
    own = _SPECIAL.get(name, OPERATOR)
    if family is not None and family == chain and type(first) is not float:
        own = 0.0  # The order of a chain's links is no choice.
    if name in ("sin", "cos") and all(space.levels((one,)) for one in columns_of(first)):
        own += _WAVE_ON_LEVELS
    if family not in ("&", "|", "^") and len(term) == 3:
        own += _ARITHMETIC_ON_FLAG * _misuses_flags(term, space)
    if name == "div" and first == 1.0:
        return own + _structure(last, space, seen, None)
    return own + sum(_structure(part, space, seen, family) for part in term[1:])


def _misuses_flags(term: Term, space: Space) -> bool:
    """Tell whether arithmetic or a comparison does what logic would say more plainly."""
    flags = [
        space.is_bool(part) or (is_column(part) and len(space.levels(part)) == 2)
        for part in term[1:]
    ]
    return all(flags) if term[0] == "mul" else any(flags)


def _length(term: Term) -> float:
    if not is_operator(term):
        return 1
    against_constant = term[0] in ("eq", *COMPARISONS) and type(term[2]) is float
    if is_column(term[1]) and (against_constant or term[0] == "nonzero"):
        return 1.25  # A test on a column reads as one word.
    return 1 + sum(map(_length, term[1:]))


def _nests(term: Term, inside: bool) -> int:
    """Count the functions within other functions. Squares within one make a distance."""
    if not is_operator(term):
        return 0
    function = term[0] in _FUNCTIONS or (term[0] == "nonzero" and is_operator(term[1]))
    stacked = term[0] in ("square", "cube") and is_operator(term[1]) and len(term[1]) == 2
    own = (function and inside and term[0] != "square") + stacked
    return own + sum(_nests(part, inside or function) for part in term[1:])


def discount(position: int) -> float:
    """Give the discount on the n-th engineered feature: their order is no choice either."""
    return LENIENCE * math.log(max(position, 1))


def raw_price(position: int, space: Space) -> float:
    """Price the n-th raw column that is chosen on its own."""
    position = max(position, 1)
    return _RAW_COLUMN + 2 * math.log(max((space.n_columns - position + 1) / position, 1))


def dense_price(space: Space) -> float:
    """Price all raw columns together, which takes no choice but makes a long model."""
    return min(1 + 1.5 * space.n_columns, 10 + _DENSE_COLUMN * min(space.n_columns, 256))


class Prices:
    """The prices of one run. The formulas that the user gave were not searched, and are free."""

    def __init__(self, space: Space, given: Sequence[Term] = ()) -> None:
        self.space, self.given = space, tuple(given)
        self._grouping = None if space.groups is None else Grouping(space, space.groups)

    def total(self, members: Sequence[Term], dense: bool) -> float:
        """Price a whole model."""
        found = [term for term in members if is_operator(term) and term not in self.given]
        n_raw = sum(map(is_column, members))
        return (
            sum(self._net(term, n) for n, term in enumerate(found, 1))
            + sum(raw_price(n, self.space) for n in range(1, n_raw + 1))
            + dense * dense_price(self.space)
            + sum(map(self.for_groups, members))
            + (self._columns_for_groups if dense else 0.0)
        )

    def for_groups(self, term: Term) -> float:
        """Give what a term pays on top, as far as it tells groups apart and not rows.

        Leaving one row out leaves its group in, so a term that singles out groups looks too good.
        """
        space, grouping = self.space, self._grouping
        if grouping is None:
            return 0.0
        (times,) = space.memo.get(
            ("overcount", term), lambda: grouping.overcounts(space.outputs([term]))
        )
        (own,) = self.marginal([term], [], joining=True)
        return float((times - 1) * (own + 2 * space.likelihood.freedom))

    @cached_property
    def _columns_for_groups(self) -> float:
        if self._grouping is None:
            return 0.0
        excess = self._grouping.overcounts(self.space.columns) - 1
        return float(excess.sum() * (_RAW_COLUMN + 2 * self.space.likelihood.freedom))

    def marginal(
        self, terms: Sequence[Term], members: Sequence[Term], *, joining: bool
    ) -> list[float]:
        """Price each term as the last to have joined the members, or as the next to join."""
        n_raw = sum(map(is_column, members))
        raw = raw_price(n_raw + joining, self.space)
        position = len(members) - n_raw + joining
        return [
            raw if is_column(term) else 0.0 if term in self.given else self._net(term, position)
            for term in terms
        ]

    def _net(self, term: Term, position: int) -> float:
        return price(term, self.space) - discount(position)
