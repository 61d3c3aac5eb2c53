"""Compute a tree's output for all rows at once."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from deap.gp import PrimitiveSetTyped

from .nodes import Variable
from .operators import Array, Total
from .trees import Tree


def evaluate(tree: Tree, pset: PrimitiveSetTyped, X: Any) -> Array:
    """Compute a tree on every row of a table.

    Parameters
    ----------
    tree : deap.gp.PrimitiveTree
        The tree.
    pset : deap.gp.PrimitiveSetTyped
        The set that holds its operators.
    X : array-like of shape (n_rows, n_columns)
        Finite numbers, in the order of the set's columns.

    Returns
    -------
    ndarray of shape (n_rows,)
        Finite floats; a bool tree gives 0 and 1. For a raw column it may be a view of ``X``.

    Examples
    --------
    >>> from few_deap import gp
    >>> pset = gp.make_pset(["a", "b"])
    >>> gp.evaluate(gp.parse("a / b", pset), pset, [[6, 3], [5, 0]])
    array([2., 1.])
    """
    table = np.asarray(X, dtype=np.float64)
    if table.ndim != 2 or table.shape[1] != len(pset.arguments):
        raise ValueError(
            f"X must have {len(pset.arguments)} columns, as the primitive set does; "
            f"got shape {table.shape}."
        )
    return run(tree, pset.context, table.T, len(table))


def run(
    tree: Tree, context: Mapping[str, Any], columns: Mapping[int, Array] | Array, n_rows: int
) -> Array:
    """Interpret a tree on float columns that are looked up by index."""
    stack: list[Any] = []
    for node in reversed(tree):
        if isinstance(node, Variable):
            values = columns[node.index]
            stack.append(values if node.ret is float else values != 0)
        elif node.arity:
            arguments = [stack.pop() for _ in range(node.arity)]
            stack.append(call(node.name, context[node.name], node.ret, arguments))
        else:
            stack.append(terminal_value(node, context))
    output = np.asarray(stack.pop(), dtype=np.float64)
    return output if output.ndim else np.full(n_rows, output)


def terminal_value(node: Any, context: Mapping[str, Any]) -> Any:
    """Read a constant, which DEAP stores by name if it was given one."""
    return node.ret(context[node.value] if isinstance(node.value, str) else node.value)


def call(name: str, function: Callable[..., Any], output: type, arguments: list[Any]) -> Any:
    """Apply an operator, and make a user's function total."""
    if isinstance(function, Total):
        return function(*arguments)
    spread = np.broadcast_arrays(*arguments)
    # Copies, because a function that works in place would otherwise change the data.
    flat = [argument.flatten() for argument in spread]
    with np.errstate(all="ignore"):
        result = np.asarray(function(*flat), dtype=np.float64)
    if result.shape != flat[0].shape:
        raise ValueError(
            f"Operator {name!r} must return one value for each row; "
            f"it returned shape {result.shape} for {len(flat[0])} rows."
        )
    result = np.nan_to_num(result).reshape(spread[0].shape)
    return result != 0 if output is bool else result
