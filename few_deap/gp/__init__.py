"""One feature: typed primitives, trees, variation, the interpreter, and written forms."""

from .expr import Expr
from .generate import genTyped
from .interpreter import evaluate
from .nodes import Column
from .operators import Operator
from .parser import parse
from .printers.latex import to_latex
from .printers.symbolic import to_sympy
from .printers.text import to_text
from .pset import make_pset
from .trees import Feature, depth
from .variation import cxSubtree, mutPoint

__all__ = [
    "Column",
    "Expr",
    "Feature",
    "Operator",
    "cxSubtree",
    "depth",
    "evaluate",
    "genTyped",
    "make_pset",
    "mutPoint",
    "parse",
    "to_latex",
    "to_sympy",
    "to_text",
]
