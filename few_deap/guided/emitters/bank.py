"""Thousands of small formulas, listed by cost and computed together on a sample of rows."""

import itertools
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from ...data.scaling import standard_rows
from ...gp.expr import Expr, call
from ...gp.operators import Array
from ...gp.simplify import rounded
from ..front.rival import Rival
from ..space.space import Space

MOST_COLUMNS = 9
BANK_ROWS, BANK_SIZE = 256, 7000
_UNARY: dict[str, Callable[[Array], Array]] = {
    "sin": np.sin,
    "cos": np.cos,
    "exp": np.exp,
    "decay": lambda a: np.exp(-a),
    "log": np.log,
    "sqrt": np.sqrt,
    "square": np.square,
    "inverse": np.reciprocal,
    "tanh": np.tanh,
    "shift": lambda a: a + 1,
}
_BINARY = {"add": np.add, "sub": np.subtract, "mul": np.multiply}
_NEEDS = {"decay": "exp", "inverse": "div", "scale": "mul", "shift": "add"}
#: A scaled formula has one of these as its typical size, whatever the columns' units.
_SIZES = (1.0, 3.0, 0.3, 8.0, 0.1)


@dataclass(frozen=True)
class _Block:
    """One operator on earlier entries. For ``scale``, ``right`` picks among the sizes."""

    name: str
    left: Array
    right: Array
    costs: Array


@lru_cache(maxsize=32)
def _catalogue(
    n_columns: int, size: int, names: frozenset[str]
) -> tuple[Array, Array, list[_Block]]:
    """List the monomials' exponents, all costs, and the blocks. It depends on no data."""
    exponents, costs = _monomials(n_columns, int(0.3 * size), names)
    blocks: list[_Block] = []

    def add(name: str, left: Array, right: Array, own: Array, share: float) -> Array:
        nonlocal costs
        kept = np.argsort(own, kind="stable")[
            : int(share * size) * (_NEEDS.get(name, name) in names)
        ]
        blocks.append(_Block(name, left[kept], right[kept], own[kept]))
        costs = np.r_[costs, own[kept]]
        return np.arange(len(costs) - len(kept), len(costs))

    def pairs(left: Array, right: Array) -> tuple[Array, Array]:
        first, second = np.meshgrid(left, right, indexing="ij")
        return first.ravel(), second.ravel()

    monomials = np.arange(len(costs))
    upright = monomials[exponents.max(axis=1) > 0][:200]
    a, b = pairs(upright, upright)
    apart = (a < b) & ~((exponents[a] != 0) & (exponents[a] == exponents[b])).any(axis=1)
    a, b = a[apart], b[apart]
    sums = np.concatenate(
        [add(name, a, b, costs[a] + costs[b] + 0.3, 0.04) for name in ("add", "sub")]
    )
    a, b = pairs(monomials[:200], np.arange(len(_SIZES)))
    scaled = add("scale", a, b, costs[a] + 1.3 + 0.5 * (b > 2), 0.03)
    sums = np.r_[sums, add("shift", scaled, scaled, costs[scaled] + 0.2, 0.015)]
    functions = []
    for name in list(_UNARY)[:-1]:
        inner = {
            "square": [sums],
            "inverse": [sums],
            "log": [upright, sums],
            "sqrt": [upright, sums],
        }
        a = np.concatenate(inner.get(name, [monomials, sums, scaled]))
        functions.append(
            add(name, a, a, costs[a] + 1.0, 0.025 if name in inner or name == "tanh" else 0.065)
        )
    inner_first = np.concatenate(functions)
    a, b = pairs(monomials[:150], inner_first[np.argsort(costs[inner_first], kind="stable")[:400]])
    add("mul", a, b, costs[a] + costs[b] + 0.2, 0.25)
    return exponents, costs, blocks


def _monomials(n_columns: int, count: int, names: frozenset[str]) -> tuple[Array, Array]:
    powers = [1, *([2, 3] if "mul" in names else [])]
    powers += [-power for power in powers] if "div" in names else []
    rows, costs = [], []
    for degree in range(1, min(n_columns, 5 if "mul" in names else 1) + 1):
        patterns = np.array(list(itertools.product(powers, repeat=degree)))
        own = degree + 0.6 * (np.abs(patterns) - 1).sum(axis=1) + 0.3 * (patterns.max(axis=1) < 0)
        own += 0.05 * (patterns < 0).sum(axis=1)
        cheap = np.argsort(own, kind="stable")[: count // math.comb(n_columns, degree) + 1]
        for positions in itertools.combinations(range(n_columns), degree):
            block = np.zeros((len(cheap), n_columns), dtype=np.int8)
            block[:, positions] = patterns[cheap]
            rows.append(block)
            costs.append(own[cheap])
    order = np.argsort(np.concatenate(costs), kind="stable")[: max(count, n_columns)]
    return np.concatenate(rows)[order], np.concatenate(costs)[order]


class Bank:
    """Monomials, their sums and differences, functions of those, and monomials times functions.

    Values are in single precision, on the space's first rows. Entries that are undefined on a
    row, or equal to a cheaper one, are left out of :attr:`usable`.
    """

    def __init__(self, space: Space, columns: Sequence[Expr], n_rows: int, size: int) -> None:
        self.space, self.columns = space, columns
        self.exponents, self.costs, self._blocks = _catalogue(len(columns), size, space.names)
        table = np.array([space.values(one)[:n_rows] for one in columns])
        self.values = np.empty((len(self.costs), table.shape[1]), dtype=np.float32)
        #: The constant that a scaled entry has, or -1 for a difference that was turned round.
        self._factors = np.ones(len(self.costs))
        self._starts = np.cumsum([len(self.exponents), *(len(one.left) for one in self._blocks)])
        monomials = self.values[: len(self.exponents)]
        monomials[:] = 1.0
        for own, values in zip(self.exponents.T, table, strict=True):
            used = np.flatnonzero(own)
            monomials[used] *= (values ** np.arange(-4.0, 5)[:, None]).astype(np.float32)[
                own[used] + 4
            ]
        for block, start, stop in zip(self._blocks, self._starts, self._starts[1:], strict=False):
            self.values[start:stop] = self._computed(block, self._factors[start:stop])

    @classmethod
    def of(cls, space: Space, columns: Sequence[Expr], n_rows: int, size: int) -> "Bank":
        """Give the bank of some columns."""
        key = ("bank", n_rows, size, *columns)
        return space.banks.get(key, lambda: cls(space, columns, n_rows, size))  # type: ignore[no-any-return]

    def _computed(self, block: _Block, factors: Array) -> Any:
        left = self.values[block.left]
        if block.name in _UNARY:
            result = _UNARY[block.name](left)
            if block.name in ("sin", "cos"):  # The rows would not show such a wave.
                result[~(np.ptp(left, axis=1) < left.shape[1] / 2)] = np.nan
            return result
        if block.name == "scale":
            typical = np.median(np.abs(left[:, :64]), axis=1) + 1e-30
            factors[:] = [rounded(one, 1) for one in np.take(_SIZES, block.right) / typical]
            return left * factors[:, None]
        result = _BINARY[block.name](left, self.values[block.right])
        if block.name == "sub":
            factors[:] = np.where(result.sum(axis=1) < 0, -1, 1)
            result *= factors[:, None]
        return result

    def formula(self, at: int) -> Expr:
        """Write one entry."""
        if at < len(self.exponents):
            powers = dict(zip(self.columns, map(float, self.exponents[at]), strict=True))
            return self.space.simplifier.product_of(1.0, powers)
        which = int(self._starts.searchsorted(at, side="right")) - 1
        block, row = self._blocks[which], at - self._starts[which]
        left = self.formula(block.left[row])
        if block.name == "scale":
            return float(self._factors[at]) * left
        if block.name in _BINARY:
            both = [left, self.formula(block.right[row])]
            return call(block.name, *both[:: int(self._factors[at])])
        special = {"decay": call("exp", -1.0 * left), "inverse": 1.0 / left, "shift": left + 1.0}
        return special.get(block.name) or call(block.name, left)

    @cached_property
    def _standard(self) -> tuple[Array, Array]:
        return _distinct(self.values.copy(), self.costs)

    @property
    def usable(self) -> Array:
        """The positions of the distinct entries that are defined on every row, cheapest first."""
        return self._standard[0]

    @property
    def outputs(self) -> Array:
        """The usable entries, standardised."""
        return self._standard[1]

    @cached_property
    def _factor_table(self) -> tuple[Array, Array, Array, Array]:
        """List the factors of a product: each entry u, 1 + u, 1 - u, and exp(c * u)."""
        everything, n_monomials = np.arange(len(self.costs)), len(self.exponents)
        finite = everything[np.isfinite(self.values.sum(axis=1))]
        cheap = finite[np.argsort(self.costs[finite], kind="stable")]
        single = cheap[(cheap >= n_monomials) & (cheap < self._starts[-2])][: len(cheap) // 4]
        shifted = cheap[: int(0.55 * len(cheap)) * ("add" in self.space.names)]
        rates = cheap[: len(cheap) // 6 * ("exp" in self.space.names)]
        entries = np.concatenate([single, shifted, shifted, rates])
        kinds = np.repeat(np.arange(4), [len(single), len(shifted), len(shifted), len(rates)])
        logs = self.values[entries]
        logs[kinds == 1] += 1
        logs[kinds == 2] -= 1
        head = logs[: len(logs) - len(rates)]
        np.log(np.abs(head, out=head), out=head)
        costs = self.costs[entries] + np.take([0.0, 0.6, 0.6, 1.5], kinds)
        kept, outputs = _distinct(logs, costs)
        return entries[kept], kinds[kept], costs[kept], outputs

    @property
    def factor_costs(self) -> Array:
        """The cost of each factor."""
        return self._factor_table[2]

    @property
    def logs(self) -> Array:
        """The standardised log of each factor's magnitude."""
        return self._factor_table[3]

    def factor(self, at: int) -> tuple[Expr, bool]:
        """Write a factor, and tell whether it is the rate of an exponential and not a base."""
        entry, kind = self._factor_table[0][at], self._factor_table[1][at]
        formula = self.formula(entry)
        if kind == 2:
            return (formula - 1.0 if self.values[entry].mean() > 1 else 1.0 - formula), False
        return (formula + 1.0 if kind == 1 else formula), bool(kind == 3)


def _distinct(values: Array, costs: Array) -> tuple[Array, Array]:
    """Standardise rows in place, and keep the cheapest of those that are equal but for sign."""
    standard_rows(values)
    probe = np.random.default_rng(0).normal(size=(values.shape[1], 2)).astype(np.float32)
    marks = np.abs(values @ probe / math.sqrt(values.shape[1])).astype(np.float64)
    order = np.argsort(costs, kind="stable")
    order = order[marks[order, 0] > 0]
    keys = np.round(marks[order] * 3e3) @ [1, 1e6]
    kept = order[np.sort(np.unique(keys, return_index=True)[1])]
    return kept, values[kept]


def bank_columns(rival: Rival, rng: random.Random) -> list[Expr]:
    """Choose a bank's columns: mostly those of the best model, since fewer reach deeper."""
    leading = rival.leader.numeric_columns[:MOST_COLUMNS]
    used = {index for member in rival.leader.members for index in member.columns}
    own = [one for one in leading if one.index in used]
    enough = rival.is_precise and own and rng.random() < 0.8
    return sorted(own if enough else leading, key=lambda one: one.index)
