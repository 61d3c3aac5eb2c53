"""A formula as a list of steps, so that it can be differentiated and recomputed in part."""

from collections.abc import Sequence
from itertools import permutations
from typing import Any

import numpy as np

from ...gp.expr import Expr, Path, call, number
from ...gp.formula import is_compound
from ...gp.interpreter import apply_bare, slopes_of
from ...gp.operators import PLAIN_TYPES, Array, declared_types, is_typed
from ...linear.score_test import ScoreTest
from ..space.periods import is_known_wave
from ..space.space import Space


class Tape:
    """The nodes of a formula, each after its arguments, with their values on a test's rows."""

    def __init__(self, formula: Expr, space: Space, test: ScoreTest) -> None:
        self.nodes: list[Expr] = []
        self.paths: list[Path] = []
        self.arguments: list[list[int]] = []
        self.values: list[Any] = []
        #: The positions of the constants that may be fitted.
        self.slots: list[int] = []
        self.parents: dict[int, int] = {}
        #: The positions of the operators that depend on such a constant.
        self._moving: list[int] = []
        self._record(formula, (), space, test)

    def _record(self, node: Expr, path: Path, space: Space, test: ScoreTest) -> int:
        n_slots = len(self.slots)
        parts = () if is_compound(node) else node.args
        arguments = [self._record(one, (*path, i), space, test) for i, one in enumerate(parts)]
        at = len(self.nodes)
        self.parents.update(dict.fromkeys(arguments, at))
        if parts:
            value = apply_bare(node.operator, [self.values[one] for one in arguments])
            self.slots[n_slots:] = self._free(node, self.slots[n_slots:], at, path, space)
            self._moving += [at] * (len(self.slots) > n_slots)
        elif node.columns:
            value = test.take(space.values(node))
        else:
            value = np.float64(node.value)
            self.slots.append(at)
        self.nodes.append(node)
        self.paths.append(path)
        self.arguments.append(arguments)
        self.values.append(value)
        return at

    def _free(self, node: Expr, slots: list[int], at: int, path: Path, space: Space) -> list[int]:
        """Leave out the constants that are part of a form: a level, a hinge's 0, a period."""
        if node.name == "eq":
            return []
        if is_typed(node.operator):  # Only a float can take any value.
            kinds, level = declared_types(node.operator), len(path)
            return [slot for slot in slots if kinds[self.paths[slot][level]] in PLAIN_TYPES]
        if node.name in ("max", "min") and node.args[1].value == 0 and node.args[0].args:
            return [slot for slot in slots if self.parents[slot] != at]
        if node.name == "div" and node.args[0].value == 1:
            return [slot for slot in slots if self.parents[slot] != at]
        if is_known_wave(node, space):
            return [slot for slot in slots if self.nodes[self.parents[slot]].name != "mul"]
        return slots

    def constants(self) -> list[float]:
        """Give the present value of each slot."""
        return [float(self.values[slot]) for slot in self.slots]

    def computed(self, constants: Sequence[float] | Array) -> list[Any]:
        """Give every node's value with other constants."""
        values = list(self.values)
        for slot, constant in zip(self.slots, constants, strict=True):
            values[slot] = np.float64(constant)
        for at in self._moving:
            values[at] = apply_bare(
                self.nodes[at].operator, [values[i] for i in self.arguments[at]]
            )
        return values

    def with_value(self, at: int, value: Array) -> Array:
        """Compute the formula with other values, perhaps several rows of them, at one node."""
        while (parent := self.parents.get(at)) is not None:
            arguments = [value if i == at else self.values[i] for i in self.arguments[parent]]
            at, value = parent, apply_bare(self.nodes[parent].operator, arguments)
        return value

    def sensitivities(self, *, everywhere: bool = False) -> list[Any]:
        """Differentiate the formula by each slot's value, or by each node's."""
        result: list[Any] = [0.0] * (len(self.nodes) - 1) + [1.0]
        for at in reversed(range(len(self.nodes)) if everywhere else self._moving):
            if positions := self.arguments[at]:
                arguments = [self.values[i] for i in positions]
                slopes = slopes_of(self.nodes[at].operator, self.values[at], *arguments)
                for position, slope in zip(positions, slopes, strict=True):
                    result[position] = result[at] * slope
        return result

    def formula(self, *, pruned: bool = False) -> Expr:
        """Write the formula with the present constants. If it is pruned, the paths do not hold."""
        nodes = list(self.nodes)
        for slot in self.slots:
            nodes[slot] = number(float(self.values[slot]))
        for at in self._moving:
            nodes[at] = call(nodes[at].operator, *(nodes[i] for i in self.arguments[at]))
            if pruned and self._is_swamped(at):
                nodes[at] = number(float(np.mean(self.values[at])))
        return nodes[-1]

    def _is_swamped(self, at: int) -> bool:
        """Tell a sum whose constant the fit has driven towards infinity, to be rid of the rest."""
        if self.nodes[at].name not in ("add", "sub"):
            return False
        return any(
            one in self.slots and abs(self.values[one]) > 1e9 * np.abs(self.values[other]).max()
            for one, other in permutations(self.arguments[at])
        )

    def parent_name(self, at: int) -> str:
        """Name the operator that takes a node, or give ``""`` for the root."""
        return self.nodes[self.parents[at]].name if at in self.parents else ""
