"""Write trees as Python source that needs only NumPy. Names and levels never enter it here."""

import ast
import builtins
import dis
import inspect
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from types import CodeType, FunctionType, ModuleType
from typing import Any, NoReturn

import numpy as np

from ..interpreter import terminal_value
from ..nodes import Variable
from ..operators import Total
from ..trees import Node, Tree

#: Longer calls get a variable of their own, which also keeps within Python's limit on nesting.
_LONGEST_CALL = 70
_BODIES = {
    **{"add": "saturated(a + b)", "sub": "saturated(a - b)", "mul": "saturated(a * b)"},
    "div": "saturated(np.where(b == 0, 1.0, np.divide(a, b)))",
    **{"sin": "np.sin(a)", "cos": "np.cos(a)", "exp": "saturated(np.exp(a))"},
    **{"log": "np.log(np.abs(a) + (a == 0))", "sqrt": "np.sqrt(np.abs(a))"},
    **{"square": "saturated(a * a)", "cube": "saturated(a * a * a)"},
    **{"and_": "np.logical_and(a, b)", "or_": "np.logical_or(a, b)"},
    **{"xor": "np.logical_xor(a, b)", "not_": "np.logical_not(a)"},
    **{"eq": "a == b", "gt": "a > b", "ge": "a >= b", "lt": "a < b", "le": "a <= b"},
    **{"nonzero": "a != 0", "to_float": "np.asarray(a, dtype=np.float64)"},
}
_SATURATED = '''def saturated(a):
    """Turn an overflow into the largest float."""
    return np.clip(a, -np.finfo(np.float64).max, np.finfo(np.float64).max)'''
_USER_CALL = """def user_{name}(*arguments):
{definition}
    spread = np.broadcast_arrays(*arguments)
    result = {function}(*[argument.flatten() for argument in spread])
    return np.nan_to_num(np.asarray(result, dtype=np.float64)).reshape(spread[0].shape){test}"""
_USER_CALL_NAMES = ("arguments", "spread", "result", "np")


def statements(tree: Tree, context: Mapping[str, Any], target: str) -> list[str]:
    """Write lines that compute a tree into ``target``. Column 3 is the variable ``x3``."""
    lines: list[str] = []
    stack: list[str] = []
    for node in reversed(tree):
        if isinstance(node, Variable):
            stack.append(f"x{node.index}")
        elif node.arity:
            arguments = [stack.pop() for _ in range(node.arity)]
            for position, argument in enumerate(arguments):
                if len(argument) > _LONGEST_CALL:
                    arguments[position] = f"part{len(lines)}"
                    lines.append(f"{arguments[position]} = {argument}")
            prefix = "" if isinstance(context[node.name], Total) else "user_"
            stack.append(f"{prefix}{node.name}({', '.join(arguments)})")
        else:
            stack.append(repr(terminal_value(node, context)))
    return [*lines, f"{target} = {stack.pop()}"]


def definitions(trees: Sequence[Tree], context: Mapping[str, Any]) -> list[str]:
    """Write a function for each operator that the trees use."""
    used = {node.name: node for tree in trees for node in tree if node.arity}
    written = [
        f"def {name}({', '.join('ab'[: node.arity])}):\n    return {_BODIES[name]}"
        if isinstance(context[name], Total)
        else _user_definition(node, context[name])
        for name, node in sorted(used.items())
    ]
    return [_SATURATED, *written] if any("saturated(" in one for one in written) else written


def _user_definition(node: Node, function: Any) -> str:
    name = getattr(function, "__name__", "")
    if vars(np).get(name) is function:
        called, definition = f"np.{name}", ""
    else:
        called, definition = "function", _own_source(node.name, function)
    source = _USER_CALL.format(
        name=node.name,
        definition=textwrap.indent(definition, "    "),
        function=called,
        test=" != 0" if node.ret is bool else "",
    )
    return source.replace(":\n\n", ":\n", 1) if not definition else source


def _own_source(name: str, function: Any) -> str:
    """Copy a function that needs nothing but NumPy, pandas and math."""

    def refuse(cause: str) -> NoReturn:
        raise ValueError(
            f"to_python cannot write out the operator {name!r}: {cause}. Give it a NumPy "
            "function, or a plain def that uses only its arguments, numpy, pandas and math."
        )

    if not isinstance(function, FunctionType) or function.__name__ == "<lambda>":
        refuse("it is not defined by def")
    if function.__closure__ or hasattr(function, "__wrapped__"):
        refuse("it is decorated, or uses variables of an enclosing function")
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    except (OSError, SyntaxError):
        refuse("its source code cannot be found")
    if not isinstance(definition, ast.FunctionDef) or definition.name != function.__name__:
        refuse("its source code cannot be found")
    defaults = [*definition.args.defaults, *filter(None, definition.args.kw_defaults)]
    if any(isinstance(part, ast.Name) for default in defaults for part in ast.walk(default)):
        refuse("a default argument is not a plain value")
    lines = []
    for used in sorted(set(_global_names(function.__code__))):
        value = function.__globals__.get(used)
        if isinstance(value, ModuleType) and value.__name__ in ("numpy", "pandas", "math"):
            if used in _USER_CALL_NAMES and (used, value) != ("np", np):
                refuse(f"it uses the name {used!r}")
            lines.append(f"import {value.__name__}" + f" as {used}" * (used != value.__name__))
        elif used in function.__globals__ or not hasattr(builtins, used):
            refuse(f"it uses {used!r}, which is defined outside it")
    definition.name, definition.decorator_list = "function", []
    return "\n".join([*lines, ast.unparse(definition), ""])


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _global_names(inner)
