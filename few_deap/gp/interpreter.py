"""Compute a tree's output for all rows at once."""

from collections.abc import Callable, Mapping, MutableMapping, Sequence
from typing import Any

import numpy as np
from deap.gp import PrimitiveSetTyped

from .expr import Expr
from .nodes import Variable
from .operators import Array, BuiltIn, Operator, Total, Typed
from .trees import Tree, from_tree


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
    return run(tree, pset, table.T, len(table))


def run(
    tree: Tree, pset: PrimitiveSetTyped, columns: Mapping[int, Array] | Array, n_rows: int
) -> Array:
    """Compute a tree on float columns that are looked up by index."""
    expr = from_tree(tree, pset)
    read = {index: columns[index] for index in expr.columns}
    for node in tree:
        if isinstance(node, Variable) and node.ret is bool:
            read[node.index] = (columns[node.index] != 0).astype(np.float64)
    output = np.asarray(compute(expr, read), dtype=np.float64)
    return output if output.ndim else np.full(n_rows, output)


def compute(
    expr: Expr,
    columns: Mapping[int, Array] | Sequence[Array] | Array,
    cache: MutableMapping[Expr, Any] | None = None,
) -> Any:
    """Compute a formula as floats, or as a scalar if it reads no column.

    A bool column must hold 0 and 1. ``cache`` is read and filled for each operator. The result may
    be a column or a cached array itself, so it must not be changed.
    """
    if not expr.args:
        return float(expr.value) if expr.index is None else columns[expr.index]
    if cache is not None and (known := cache.get(expr)) is not None:
        return known
    values = apply(expr.operator, [compute(part, columns, cache) for part in expr.args])
    if cache is not None:
        cache[expr] = values
    return values


def apply(operator: Operator, arguments: Sequence[Any]) -> Any:
    """Apply one operator to floats that broadcast together. A truth value is 0 or 1."""
    if type(operator) is BuiltIn:
        values = operator.function(*arguments)
    else:
        kinds = [bool if kind is bool else np.float64 for kind in operator.inputs]
        typed = [np.asarray(one, kind) for one, kind in zip(arguments, kinds, strict=True)]
        values = call(operator.name, operator.function, operator.output, typed)
    return values.astype(np.float64) if operator.output is bool else values


def apply_bare(operator: Operator, arguments: Sequence[Any]) -> Any:
    """Do the same with no protection, for a caller that has silenced NumPy and checks for NaN."""
    if type(operator) is BuiltIn and operator.output is float:
        return operator.bare(*arguments)
    return apply(operator, arguments)


def slopes_of(operator: Operator, value: Any, *arguments: Any) -> Sequence[Any]:
    """Differentiate an operator by each argument: by its record, or else by differences."""
    if operator.derivative is not None:
        return operator.derivative(value, *arguments)
    slopes = []
    for at, kind in enumerate(operator.inputs):
        step = 1e-7 * (np.abs(arguments[at]).mean() or 1.0) * (kind is float)
        moved = apply_bare(operator, [*arguments[:at], arguments[at] + step, *arguments[at + 1 :]])
        slopes.append((moved - value) / (step or 1.0))
    return slopes


def call(name: str, function: Callable[..., Any], output: type, arguments: list[Any]) -> Any:
    """Apply an operator, and make a user's function total."""
    if isinstance(function, Total):
        return function(*arguments)
    spread = np.broadcast_arrays(*arguments)
    # Copies, because a function that works in place would otherwise change the data.
    flat = [argument.flatten() for argument in spread]
    try:
        with np.errstate(all="ignore"):
            result = np.asarray(function(*flat), dtype=np.float64)
    except (TypeError, ValueError, AttributeError) as error:
        raise (TypeError if isinstance(error, TypeError) else ValueError)(
            f"Operator {name!r} must take whole columns, as arrays, and return a number for each "
            f"row; it failed with: {error}. Write it with NumPy, or wrap it in numpy.vectorize."
        ) from error
    if not result.ndim and type(function) is Typed and all(np.ptp(1.0 * x) == 0 for x in flat):
        result = np.full(flat[0].shape, result)  # Its constants were passed as scalars.
    if result.shape != flat[0].shape:
        raise ValueError(
            f"Operator {name!r} must return one value for each row; "
            f"it returned shape {result.shape} for {len(flat[0])} rows."
        )
    result = np.nan_to_num(result).reshape(spread[0].shape)
    return result != 0 if output is bool else result
