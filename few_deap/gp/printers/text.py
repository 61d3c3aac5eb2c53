"""Write a tree as a formula that the parser reads back."""

from ..expr import Expr
from ..trees import Tree, as_expr


def to_text(tree: Tree | Expr) -> str:
    """Write a tree in infix form, with real column names.

    A name that is not an identifier stands in backticks. A bool that is used as a number counts
    as 0 or 1, with no mark.

    Parameters
    ----------
    tree : deap.gp.PrimitiveTree or Expr
        The formula.

    Returns
    -------
    str
        A formula that :func:`parse` reads back.

    Examples
    --------
    >>> from few_deap import gp
    >>> pset = gp.make_pset(["body mass", "height"])
    >>> gp.to_text(gp.parse("`body mass`/square(height)", pset))
    '`body mass` / height**2'
    """
    return str(as_expr(tree))
