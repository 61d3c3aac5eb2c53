"""One feature: typed primitives, trees, variation, the interpreter, and written forms."""

from .generate import genTyped
from .interpreter import evaluate
from .latex import to_latex
from .nodes import Column
from .operators import Operator
from .parser import parse
from .pset import make_pset
from .symbolic import to_sympy
from .text import to_text
from .trees import Feature, depth
from .variation import cxSubtree, mutPoint

__all__ = [
    "Column",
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
