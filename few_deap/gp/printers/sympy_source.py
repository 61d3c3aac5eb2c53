"""Write a readable SymPy expression as text that ``sympify`` reads back."""

import builtins
import keyword
from typing import Any

import sympy
from sympy.core.function import AppliedUndef
from sympy.printing.str import StrPrinter


def sympy_source(expression: Any) -> str:
    """Write one line. A level becomes the symbol of its quoted text, which is never parsed."""
    return str(_Printer().doprint(expression))


def _is_free(name: str) -> bool:
    """Tell whether ``sympify`` makes a new symbol or function of this word."""
    taken = keyword.iskeyword(name) or hasattr(sympy, name) or hasattr(builtins, name)
    return name.isascii() and name.isidentifier() and not taken


class _Printer(StrPrinter):  # type: ignore[misc]
    """SymPy's ``str``, but with constructors wherever that would read back as something else."""

    printmethod = "_sympy_source"

    def _call(self, name: str, arguments: Any) -> str:
        return f"{name}({', '.join(map(self._print, arguments))})"

    def _print_Symbol(self, symbol: Any) -> str:
        return str(symbol.name if _is_free(symbol.name) else f"Symbol({symbol.name!r})")

    def _print_Level(self, level: Any) -> str:
        return f"Symbol({repr(level.text)!r})"

    def _print_indicator(self, value: Any) -> str:
        return f"Piecewise((1, {self._print(value.args[0])}), (0, True))"

    def _print_Function(self, value: Any) -> str:
        name = value.func.__name__
        needs_quotes = isinstance(value, AppliedUndef) and not _is_free(name)
        return self._call(f"Function({name!r})" if needs_quotes else name, value.args)

    def _print_Float(self, value: Any) -> str:
        digits = sympy.printing.str.StrPrinter({"full_prec": False}).doprint(value)
        if sympy.Float(digits) == value:
            return str(digits)
        return f"{'-' * bool(value < 0)}{sympy.srepr(abs(value))}"

    def _print_Abs(self, value: Any) -> str:
        kept = "" if sympy.Abs(*value.args) == value else ", evaluate=False"
        return f"Abs({self._print(value.args[0])}{kept})"

    def _print_Mul(self, value: Any) -> str:
        # Read from left to right, a number would be multiplied into a sum beside it.
        has_sum = any((one.base if one.is_Pow else one).is_Add for one in value.args)
        if value.args[0].is_Number and has_sum:
            return self._call("Mul", value.args)
        return str(super()._print_Mul(value))

    def _print_Xor(self, value: Any) -> str:
        return self._call("Xor", value.args)  # `sympify` reads ^ as a power.
