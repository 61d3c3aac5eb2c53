"""Simple curves to try where a term imitates one with a long formula of a single column."""

from collections.abc import Iterator

from ...gp.expr import Expr, call
from ..space import Space

#: A shorter formula of one column is a simple curve already.
_LEAST_NODES = 9


def redrawn(term: Expr, space: Space) -> Iterator[list[Expr]]:
    """Replace all the factors that read only one column by each curve. Give a list per column.

    The constants are first guesses, to be fitted.
    """
    try:
        powers = space.simplifier.factors(term)[1]
    except ArithmeticError:
        return
    for at in dict.fromkeys(term.columns):
        others = {base: power for base, power in powers.items() if set(base.columns) != {at}}
        rest, column = space.simplifier.product_of(1.0, others), space.columns[at]
        if column.type is float and term.size - rest.size >= _LEAST_NODES:
            yield [rest * curve for curve in _curves(column, space)]


def _curves(x: Expr, space: Space) -> list[Expr]:
    """List shifted powers, a shifted logarithm, saturation, growth and decay."""
    low, high = space.extremes(x)
    span = (high - low) or 1.0
    shifted = x + (span / 2 - low)
    return [
        *(shifted**power for power in (-1.1, 0.6, 2.1)),
        call("log", shifted),
        x / shifted,
        *(call("exp", sign / span * x) for sign in (1, -1)),
    ]
