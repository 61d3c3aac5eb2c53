"""What a model costs: minus twice its log posterior, and the trouble of reading it.

The fit is a deviance on held-out rows. To that each term adds its code length, which is a
correction for multiple tests, and a share of the loss for its reader, which grows with the rows.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from ...gp.expr import Expr
from ...gp.operators import Array
from ...gp.simplify import summands
from ..space.memo import memoised
from ..space.space import Space
from .description import describe

#: A fitted constant is as much to read as this many nodes, and a wave's rarity as this many.
_CONSTANT_NODES, _RARE_NODES = 6, 8
#: Past this excess, length costs no more with each node, so that a long law stays in reach.
_STEEPEST = 6
#: The log of the most precision that still makes a model's length dearer.
_MOST_PRECISION = 6.0
#: Classes that a model separates count as leaving this much.
_LEAST_LEFT = 0.15
#: About the price of a product of two columns.
_PLAIN_PRICE = 20.0


class _Price(NamedTuple):
    """The parts of a term's cost that do not depend on the rest of the model."""

    code: float
    columns: frozenset[int]
    n_leaves: int
    n_constants: float
    #: Shares of the loss: one that grows with the model's precision, and one that does not.
    length: float
    strain: float


@dataclass(frozen=True)
class Cost:
    """The cost function of one space, at one level of noise."""

    space: Space
    #: The factor on the length of formulas: see :meth:`at`.
    precision: float = 1.0
    #: Where terms are fitted to a reference model, those that have paid for their place in it.
    #: A reference holds little noise, so the others too pay only a part of their code length.
    proven: frozenset[Expr] | None = None

    @property
    def projected(self) -> bool:
        """Whether terms are fitted to a reference model, and not to the target."""
        return self.proven is not None

    @classmethod
    def at(cls, space: Space, loss: float) -> "Cost":
        """Give the cost where a model leaves this total loss.

        A share of the loss is much where little can be explained. It is little where hardly any is
        left, or a table with little noise would collect dozens of terms for the fourth digit of R².
        """
        explained = max(-math.log(max(loss / space.likelihood.null_loss, 1e-300)), 0.0)
        precision = 0.5 + min(3 * explained, 1.6)
        if space.likelihood.loss.has_dispersion:
            # Under a log link, much of the deviance goes with the mere scale of the counts.
            weight = 0.12 if space.rows.link == "identity" else 0.02
            precision += weight * min(explained, _MOST_PRECISION) ** 4
        else:  # Shares are of a fixed part of the loss, which nearly separated classes undercut.
            precision *= min(max(loss / space.likelihood.unit, _LEAST_LEFT), 1.0)
        return cls(space, precision)

    def parsimonious(self) -> "Cost":
        """Give the cost under which only a short formula pays, however little noise there is."""
        return replace(self, precision=self.precision + self.space.settings.parsimony)

    def terms(
        self, terms: Sequence[Expr], beside: Sequence[Expr] | None = (), design_effects: Any = 1.0
    ) -> Array:
        """Give what each term must gain: beside a model's terms, or else beside those before it.

        A term's design effect is its robust variance over its classical one.
        """
        space, settings, n_rows = self.space, self.space.settings, self.space.likelihood.n_rows
        prices = [_price(term, space) for term in terms]
        used, shared, members = set[int](), set[int](), set(beside or ())
        for member in members:
            shared |= used & (columns := _price(member, space).columns)
            used |= columns
        lengths, among_all = [], _choice(space.n_columns)
        for term, (code, columns, n_leaves, *_) in zip(terms, prices, strict=True):
            n_new = len(columns - (shared if term in members else used))
            # A column is named once among all, and after that among those in use.
            among_used = _choice(min(len(used) + n_new + 1, space.n_columns))
            lengths.append(code + n_new * among_all + (n_leaves - n_new) * among_used)
            if beside is None:
                used |= columns
        codes = np.array(lengths)
        if space.likelihood.loss.has_dispersion:  # As in AICc: few spare rows help luck.
            size = 0 if self.projected else len(terms if beside is None else beside)
            # Held-out rows had a say in the constants inside a term, so those count here too.
            spare = n_rows - size - 2 - np.array([price.n_constants for price in prices])
            codes *= n_rows / np.maximum(spare, n_rows / 5)
        codes += surcharge(codes + self.coefficient + 2, design_effects, n_rows)
        if self.proven is not None:
            doubts = [bool(term.args) and term not in self.proven for term in terms]
            codes = settings.least_gain + settings.scrutiny * codes * doubts
        else:
            codes += self.coefficient
        reading = [self.precision * price.length + price.strain for price in prices]
        return np.asarray(codes + space.likelihood.unit * np.array(reading))

    def size(self, n_terms: int) -> float:
        """Give what a model pays for its number of terms. Their order is no choice."""
        settings, unit = self.space.settings, self.space.likelihood.unit
        crowding = settings.crowding_share * self.precision * unit * n_terms**2
        return crowding - (0.0 if self.projected else 2 * math.lgamma(n_terms + 1))

    def model(self, terms: Sequence[Expr], design_effects: Any = 1.0) -> float:
        """Give what a model adds to its deviance."""
        searched = any(t.args and not t.category and t not in self.space.given for t in terms)
        entry = self.space.settings.entry_penalty * (searched and not self.projected)
        return float(self.terms(terms, None, design_effects).sum()) + self.size(len(terms)) + entry

    def cancelling(self, terms: Sequence[Expr], slopes: Array, scores: Array) -> float:
        """Give what formulas pay for being large beside their sum, so that none reads alone.

        ``slopes`` are the standardised coefficients, and ``scores`` the fitted values.
        """
        space = self.space
        read = {
            at for term in terms if term.args and term not in space.given for at in term.columns
        }
        if not read:
            return 0.0
        squares = np.square(slopes[:, [not read.isdisjoint(term.columns) for term in terms]]).sum()
        excess = max(squares / (scores.var(axis=1).sum() + 1e-9) - 1, 0)
        return (
            space.settings.cancelling_share
            * math.log1p(excess / space.settings.free_cancelling)
            * space.likelihood.unit
        )

    @property
    def coefficient(self) -> float:
        """The code length of a coefficient: log n, less the 2 that held-out rows charge anyway."""
        return max(math.log(self.space.likelihood.n_rows) - 2, 0.0)

    def constant(self, rows: float = 1.0) -> float:
        """Give about what one more constant must gain, on a share of the rows."""
        settings = self.space.settings
        share = 3 * settings.length_share + self.precision * settings.node_share * _CONSTANT_NODES
        return settings.constant_penalty + share * self.space.likelihood.unit * rows


def surcharge(price: Any, design_effect: Any, n_rows: float) -> Any:
    """Give what is added to a price whose evidence rests on few rows, or on noisy ones.

    No few rows can cut the loss by a factor of e with a plain term and still predict each other.
    That limit grows with the price, or past it any ornament would be free.
    """
    return np.minimum(price * (design_effect - 1), n_rows * np.log2(1 + price / _PLAIN_PRICE))


@cache
def _choice(count: int) -> float:
    """Give the code length of one of so many columns. Of very many, few can matter."""
    return 2 * math.log(max(count, 2)) + 1.2 * math.log(max(count / 30, 1))


@memoised
def _price(term: Expr, space: Space) -> _Price:
    if term in space.given:
        return _Price(0.0, frozenset(), 0, 0.0, 0.0, 0.0)
    if term.name in ("add", "sub"):  # Each summand is to be a term.
        summed = [one for one in summands(term) if one.columns]
        plain = [
            one if one.name in ("add", "sub") else space.simplifier.feature(one) for one in summed
        ]
        parts = [_price(one, space) for one in plain]
        return _Price(
            sum(one.code for one in parts),
            frozenset().union(*(one.columns for one in parts)),
            sum(one.n_leaves for one in parts),
            sum(one.n_constants for one in parts),
            sum(one.length for one in parts),
            sum(one.strain for one in parts),
        )
    settings, found = space.settings, describe(term, space)
    n_sources = len({space.columns[at].column.name for at in found.leaves})
    nodes = found.nodes - 1 + _CONSTANT_NODES * max(found.constants - 0.5, 0)
    nodes += _RARE_NODES * (found.rarity >= 1)
    length = settings.term_share + settings.node_share * nodes
    length += settings.column_share * min(max(n_sources - 1, 0), 2)
    excess = max(found.nodes + found.constants / 2 - settings.free_length, 0)
    strain = settings.length_share * (min(excess, _STEEPEST) ** 2 + 2 * excess)
    strain += settings.constant_share * max(found.constants - 1, 0) ** 2
    strain += settings.rarity_share * found.rarity
    columns = frozenset(found.leaves)
    return _Price(found.code, columns, len(found.leaves), found.constants, length, strain)
