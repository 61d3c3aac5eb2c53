"""Hand a tree to SymPy, which is imported only then."""

from typing import Any

from deap.gp import PrimitiveSetTyped

from ..expr import Expr
from ..trees import Tree, as_expr


def to_sympy(tree: Tree | Expr, pset: PrimitiveSetTyped, *, exact: bool = False) -> Any:
    """Turn a tree into a SymPy expression. A column is the ``Symbol`` of its name.

    Parameters
    ----------
    tree : deap.gp.PrimitiveTree or Expr
        The formula.
    pset : deap.gp.PrimitiveSetTyped
        The set that holds its operators.
    exact : bool, default=False
        By default the expression is for reading and algebra: ``/``, ``log`` and ``sqrt`` stand
        for the protected operators. With True the protections are written out, so that
        ``lambdify`` and ``subs`` compute what :func:`evaluate` does.

    Returns
    -------
    sympy.Basic
        The expression.

    Examples
    --------
    >>> from few_deap import gp
    >>> pset = gp.make_pset(["a", "b"])
    >>> tree = gp.parse("a / b", pset)
    >>> gp.to_sympy(tree, pset), gp.to_sympy(tree, pset, exact=True)
    (a/b, protected_div(a, b))
    """
    from . import sympy_exact, sympy_readable

    expr = as_expr(tree, pset)
    return (
        sympy_exact.unshadowed(sympy_exact.expression(expr))
        if exact
        else sympy_readable.expression(expr)
    )
