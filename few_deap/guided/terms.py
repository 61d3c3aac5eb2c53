"""Formulas as nested tuples, which are hashable and far cheaper to vary than DEAP's trees.

A constant is a float, a column is ``(index,)``, and an operator is ``(name, *arguments)``.
Conversions from bool to float are implied.
"""

from collections.abc import Iterator
from typing import Any

from deap.gp import PrimitiveSetTyped

from ..gp.interpreter import terminal_value
from ..gp.nodes import Variable, constant
from ..gp.trees import Node, Tree, converted

Term = Any
Path = tuple[int, ...]

COMPARISONS = ("gt", "ge", "lt", "le")
_POWERS = ("square", "cube")
#: Operators of one family form a chain, such as ``a * b / c``.
FAMILY = {"add": "+", "sub": "+", "mul": "*", "div": "*", "and_": "&", "or_": "|", "xor": "^"}


def is_operator(term: Term) -> bool:
    """Tell an operator from a column or a constant."""
    return type(term) is tuple and len(term) > 1


def is_column(term: Term) -> bool:
    """Tell a raw column from everything else."""
    return type(term) is tuple and len(term) == 1


def from_tree(tree: Tree, pset: PrimitiveSetTyped) -> Term:
    """Convert a DEAP tree."""
    stack: list[Term] = []
    for node in reversed(tree):
        if isinstance(node, Variable):
            stack.append((node.index,))
        elif not node.arity:
            stack.append(float(terminal_value(node, pset.context)))
        elif node.name != "to_float":
            term = (node.name, *(stack.pop() for _ in range(node.arity)))
            if node.name == "mul" and _is_scaled(term[1]):  # A term keeps its factor outside.
                term = ("mul", term[1][1], ("mul", term[1][2], term[2]))
            stack.append(term)
    return stack.pop()


def _is_scaled(term: Term) -> bool:
    return is_operator(term) and term[0] == "mul" and type(term[1]) is float


def to_nodes(term: Term, pset: PrimitiveSetTyped, kind: type) -> list[Node]:
    """Convert to the nodes of a well-typed tree whose root has the type ``kind``."""
    if _is_scaled(term) and is_operator(term[2]) and term[2][0] == "mul":
        term = ("mul", ("mul", term[1], term[2][1]), term[2][2])  # Prints with no brackets.
    if type(term) is float:
        nodes = [constant(term)]
    elif len(term) == 1:
        nodes = [pset.variables[term[0]]]
    else:
        nodes = [pset.mapping[term[0]]]
        for argument, needed in zip(term[1:], nodes[0].args, strict=True):
            nodes += to_nodes(argument, pset, needed)
    return converted(nodes, kind, pset)


def subterms(term: Term, path: Path = ()) -> Iterator[tuple[Path, Term]]:
    """List every part of a term with its path, the whole first."""
    yield path, term
    if is_operator(term):
        for position in range(1, len(term)):
            yield from subterms(term[position], (*path, position))


def at(term: Term, path: Path) -> Term:
    """Give the part at the end of a path."""
    for position in path:
        term = term[position]
    return term


def replaced(term: Term, path: Path, new: Term) -> Term:
    """Put another part at the end of a path."""
    if not path:
        return new
    position = path[0]
    return (*term[:position], replaced(term[position], path[1:], new), *term[position + 1 :])


def columns_of(term: Term) -> list[int]:
    """List the columns that a term reads, with repeats."""
    if type(term) is not tuple:
        return []
    return list(term) if len(term) == 1 else [c for part in term[1:] for c in columns_of(part)]


def depth(term: Term, chain: str | None = None) -> int:
    """Count levels. A chain is one; NOT, conversions, powers and constants add none."""
    if type(term) is not tuple or len(term) == 1:
        return 0
    name = term[0]
    if len(term) == 3 and (type(term[1]) is float or type(term[2]) is float):
        return max(depth(term[1], chain), depth(term[2], chain))
    if name in ("nonzero", "not_") or (name in _POWERS and not _is_power(term[1])):
        return depth(term[1])
    family = FAMILY.get(name)
    return max([depth(part, family) for part in term[1:]]) + (family is None or family != chain)


def _is_power(term: Term) -> bool:
    return is_operator(term) and term[0] in _POWERS


def shifted(term: Term, offset: float) -> Term:
    """Add a constant, in the way that reads best."""
    if not offset:
        return term
    return ("add", term, float(offset)) if offset > 0 else ("sub", term, float(-offset))


def scaled(term: Term, factor: float) -> Term:
    """Multiply by a constant."""
    return term if factor == 1 else ("mul", float(factor), term)


def rounded(value: float, digits: int) -> float:
    """Keep some significant digits."""
    return float(f"{value:.{digits}g}")
