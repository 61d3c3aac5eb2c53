"""How a built-in operator is written, in each language."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any

#: How tightly each form binds, the loosest first.
OR, XOR, AND, NOT, COMPARISON, SUM, PRODUCT, SIGN, POWER, ATOM = range(1, 11)

#: Builds a SymPy expression from ``(s, *arguments)``. ``s`` has SymPy's names and the printer's
#: own, so that SymPy is imported only when it is asked for.
Builder = Callable[..., Any]


@dataclass(frozen=True)
class Notation:
    """The printed forms of one operator."""

    #: A NumPy expression in ``a`` and ``b``.
    python: str
    #: LaTeX: a sign for between the arguments, or a template with ``#1`` and ``#2``.
    latex: str
    #: SymPy, for reading. ``s.magnitude`` marks where a protection drops the sign.
    readable: Builder
    _: KW_ONLY
    #: SymPy, for computing: a builder, or the name of a new function that calls the operator.
    exact: Builder | str | None = None
    #: That new function in SymPy's own terms, where they differ from ``readable``.
    piecewise: Builder | None = None
    #: The sign in text. With none, and no exponent, the operator is written as a call.
    symbol: str = ""
    exponent: int | None = None
    binding: int = ATOM
    #: Where LaTeX has another shape than the text.
    latex_binding: int | None = None
    #: Whether a constant beside a date is a date too.
    on_dates: bool = False
