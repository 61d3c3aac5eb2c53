"""Hand a tree to SymPy, which is imported only then."""

from typing import Any

from deap.gp import PrimitiveSetTyped

from ..trees import Tree


def to_sympy(tree: Tree, pset: PrimitiveSetTyped, *, exact: bool = False) -> Any:
    """Turn a tree into a SymPy expression. A column is the ``Symbol`` of its name.

    Parameters
    ----------
    tree : deap.gp.PrimitiveTree
        The tree.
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

    return (sympy_exact if exact else sympy_readable).expression(tree, pset.context)
