"""The individual, measures of a tree, and its conversion to and from a formula."""

import copy
from collections.abc import Hashable, Iterable, Sequence
from typing import Any

from deap import base
from deap.gp import PrimitiveSetTyped, PrimitiveTree, Terminal

from .expr import Expr, call, number, variable
from .grammar import constants_of
from .hand_built import value_of
from .nodes import Column, Namesake, Synonym, Variable, constant
from .operators import CONVERSIONS, EVERY_BUILTIN, PLAIN_TYPES, Array, Compound, Operator, Unchecked
from .pset import operators_of

_IMMUTABLE = (float, bool, int, str, type(None))

Node = Any
Tree = Sequence[Node]


class FeatureFitness(base.Fitness):  # type: ignore[misc]
    """One value to maximise, which keeps the per-case errors that came with it."""

    weights = (1.0,)
    errors: Array | None = None
    #: Whether the values came with the mark that asks ``rescore`` to replace them.
    provisional = False

    def _set(self, values: Sequence[float]) -> None:
        self.setValues(tuple(map(float, values)))
        self.errors = getattr(values, "errors", None)
        self.provisional = getattr(values, "provisional", False)

    def _delete(self) -> None:
        self.delValues()
        self.errors = None

    values = property(base.Fitness.getValues, _set, _delete)

    def __deepcopy__(self, memo: dict[int, Any]) -> "FeatureFitness":
        twin = type(self)()
        twin.wvalues, twin.errors = self.wvalues, self.errors
        twin.provisional = self.provisional
        return twin


class Feature(PrimitiveTree):  # type: ignore[misc]
    """An individual: a ``deap.gp.PrimitiveTree`` with a fitness to maximise.

    ``str(feature)`` is DEAP's prefix form, and :func:`to_text` gives the readable one.

    Parameters
    ----------
    content : iterable of nodes
        The nodes in prefix order.

    Attributes
    ----------
    fitness : deap.base.Fitness
        Its ``errors`` holds the per-case errors, or None.
    importance : float
        The feature's weight in the latest ensemble, set by the loop.
    parents : tuple
        For offspring, their parents, the more similar one first.
    """

    def __init__(self, content: Iterable[Node]) -> None:
        super().__init__(content)
        self.fitness = FeatureFitness()
        self.importance = 0.0
        self.parents: tuple[Any, ...] = ()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Feature":
        twin = type(self)(self)
        for name, value in vars(self).items():
            if type(value) in _IMMUTABLE:  # This and the next case skip the slow `copy` module.
                setattr(twin, name, value)
            elif type(value) is FeatureFitness:
                setattr(twin, name, value.__deepcopy__(memo))
            elif name != "parents":
                setattr(twin, name, copy.deepcopy(value, memo))
        return twin


def is_conversion(node: Node) -> bool:
    """Tell whether a node only changes its argument's type."""
    return bool(node.arity == 1 and node.name in CONVERSIONS)


def levels(tree: Tree) -> list[int]:
    """Count the operators above each node, conversions aside."""
    pending, result = [0], []
    for node in tree:
        level = pending.pop()
        result.append(level)
        if node.arity:
            pending += [level + (not is_conversion(node))] * node.arity
    return result


def heights(tree: Tree) -> list[int]:
    """Give the depth of the subtree at each node."""
    stack: list[int] = []
    result = []
    for node in reversed(tree):
        height = 0
        if node.arity:
            height = max(stack[-node.arity :]) + (not is_conversion(node))
            del stack[-node.arity :]
        stack.append(height)
        result.append(height)
    return result[::-1]


def depth(tree: Tree) -> int:
    """Count the operators on a tree's longest path.

    Parameters
    ----------
    tree : deap.gp.PrimitiveTree
        The tree.

    Returns
    -------
    int
        0 for a raw column. Conversions between ``float`` and ``bool`` do not count.
    """
    return max(levels(tree))


def size(tree: Tree) -> int:
    """Count the nodes that a formula shows: no bool-to-float conversion, and no OR in a set."""
    if any(type(node) is Synonym or (node.arity and node.name == "or_") for node in tree):
        return from_tree(tree, None).size
    return sum(not (node.arity and node.name == "to_float") for node in tree)


def is_raw(tree: Tree) -> bool:
    """Tell whether a tree returns one column unchanged."""
    return len(tree) <= 2 and isinstance(tree[-1], Variable) and size(tree) == 1


def tree_key(tree: Tree) -> tuple[Hashable, ...]:
    """Make a hashable value that is equal for equal trees."""
    parts = [
        node.index if type(node) is Variable else node.name if node.arity else (node.value,)
        for node in tree
    ]
    return tuple(parts)


def columns_read(tree: Tree) -> list[Variable]:
    """List a tree's distinct column terminals, in order of appearance."""
    return list({node.index: node for node in tree if isinstance(node, Variable)}.values())


def converted(nodes: list[Node], kind: type, pset: PrimitiveSetTyped) -> list[Node]:
    """Put a conversion above a bool that must be a float, or a number that must be a bool."""
    if (nodes[0].ret is bool) == (kind is bool) or kind not in (float, bool):
        return nodes
    return [pset.mapping["nonzero" if kind is bool else "to_float"], *nodes]


def rebound(tree: Tree, pset: PrimitiveSetTyped) -> Feature:
    """Copy a tree. One that DEAP made before we first saw its set gets the set's present nodes."""
    if not hasattr(pset, "is_hand_built"):
        return Feature(tree)
    return Feature(
        pset.mapping.get(node.name if node.arity else node.value, node)
        if node.arity or isinstance(node.value, str)
        else node
        for node in tree
    )


def from_tree(tree: Tree, pset: PrimitiveSetTyped | None) -> Expr:
    """Convert a tree. With no set the result is only for printing, and constants keep names."""
    records = None if pset is None else operators_of(pset)
    stack: list[Expr] = []
    for node in reversed(tree):
        if isinstance(node, Variable):
            stack.append(variable(node.index, node.column))
        elif not node.arity:
            stack.append(_from_terminal(node, pset))
        elif node.name != "to_float":
            is_known = records is not None and type(node) is not Synonym
            record = records[node.name] if records and is_known else _printed_as(node)
            stack.append(call(record, *[stack.pop() for _ in range(node.arity)]))
    return stack.pop()


def as_expr(formula: Tree | Expr, pset: PrimitiveSetTyped | None = None) -> Expr:
    """Take a formula in either form."""
    return formula if isinstance(formula, Expr) else from_tree(formula, pset)


def _from_terminal(node: Node, pset: PrimitiveSetTyped | None) -> Expr:
    value = node.value
    if isinstance(value, str):  # DEAP stores an argument or a named constant by its name.
        if pset is None:
            return variable(-1, Column(value, kind="flag" if node.ret is bool else "number"))
        if isinstance(known := pset.mapping.get(value), Variable):
            return variable(known.index, known.column)
    if pset is not None and type(value) is not float:
        value = value_of(node, pset)
    return number(bool(value) if node.ret is bool else float(value))


def _printed_as(node: Node) -> Operator:
    if type(node) is Synonym:
        return node.record  # type: ignore[no-any-return]
    record = EVERY_BUILTIN.get(node.name)
    if record is None or isinstance(node, Namesake) or len(record.inputs) != node.arity:
        *inputs, output = (bool if kind is bool else float for kind in (*node.args, node.ret))
        return Unchecked(node.name, node.format, tuple(inputs), output)
    return record


def to_nodes(expr: Expr, pset: PrimitiveSetTyped, kind: type) -> list[Node]:
    """Convert to the nodes of a tree whose root is a ``kind``; ``object`` allows either type."""
    if not expr.args:
        is_constant = expr.index is None
        leaf = _terminal(expr.value, kind, pset) if is_constant else pset.variables[expr.index]
        return converted([leaf], kind, pset)
    operator = expr.operator
    if type(operator) is Compound:  # There are too many of these to list in the set.
        nodes = [Synonym(operator.name, operator.inputs, float, operator)]
        pset.context[operator.name] = operator.function
    elif (record := operators_of(pset).get(operator.name)) is operator or record == operator:
        nodes = [pset.mapping[operator.name]]
    else:
        raise ValueError(f"The operator {operator.name!r} is not among the operators in use.")
    for argument, needed in zip(expr.args, nodes[0].args, strict=True):
        nodes += to_nodes(argument, pset, needed)
    return converted(nodes, kind, pset)


def _terminal(value: float | bool, kind: type, pset: PrimitiveSetTyped) -> Node:
    """Give the set's own terminal of this value, which may have a name, or else a new one."""
    if (known := constants_of(pset).get((kind, float(value)))) is not None:
        return known
    if kind in (float, bool) or (kind in PLAIN_TYPES and not hasattr(pset, "is_hand_built")):
        return constant(value)
    return Terminal(int(value) if issubclass(kind, int) else value, False, kind)
