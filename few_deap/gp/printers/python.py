"""Write formulas as Python source that needs only NumPy. Names and levels never enter it here."""

import ast
import builtins
import dis
import inspect
import textwrap
from collections.abc import Iterator, Sequence
from types import CodeType, FunctionType, ModuleType
from typing import Any, NoReturn

import numpy as np

from ..expr import Expr, call
from ..formula import arguments
from ..operators import BuiltIn, Operator, declared_types, is_typed

#: Longer calls get a variable of their own, which also keeps within Python's limit on nesting.
_LONGEST_CALL = 70
_SATURATED = '''def saturated(a):
    """Turn an overflow into the largest float."""
    return np.clip(a, -np.finfo(np.float64).max, np.finfo(np.float64).max)'''
_USER_CALL = """def user_{name}(*arguments):
{definition}
    spread = np.broadcast_arrays(*arguments)
    result = {function}(*[argument.flatten() for argument in spread])
    return np.nan_to_num(np.asarray(result, dtype=np.float64)).reshape(spread[0].shape){test}"""
_USER_CALL_NAMES = ("arguments", "spread", "result", "np")


def statements(expr: Expr, target: str) -> list[str]:
    """Write lines that compute a formula into ``target``. Column 3 is the variable ``x3``."""
    lines: list[str] = []

    def source(part: Expr) -> str:
        if not part.args:
            return repr(part.value) if part.index is None else f"x{part.index}"
        written = [source(one) for one in _typed_arguments(part)]
        for position, argument in enumerate(written):
            if len(argument) > _LONGEST_CALL:
                written[position] = f"part{len(lines)}"
                lines.append(f"{written[position]} = {argument}")
        return f"{_function_name(part.operator)}({', '.join(written)})"

    result = source(expr)
    return [*lines, f"{target} = {result}"]


def definitions(formulas: Sequence[Expr]) -> list[str]:
    """Write a function for each operator that the formulas use."""
    used, pending = {}, list(formulas)
    while pending:
        if (part := pending.pop()).args:
            used[_function_name(part.operator)] = part.operator
            pending += _typed_arguments(part)
    written = [
        f"def {name}({', '.join('ab'[: len(one.inputs)])}):\n    return {one.notation.python}"
        if isinstance(one, BuiltIn)
        else _user_definition(one)
        for name, one in sorted(used.items())
    ]
    return [_SATURATED, *written] if any("saturated(" in one for one in written) else written


def _typed_arguments(expr: Expr) -> list[Expr]:
    """Spell out the conversion from bool to float, since NumPy adds bools as OR."""
    if expr.name == "to_float":
        return list(expr.args)
    return [
        call("to_float", part) if part.type is bool and kind is not bool else part
        for part, kind in zip(arguments(expr), expr.operator.inputs, strict=True)
    ]


def _function_name(operator: Operator) -> str:
    if not isinstance(operator, BuiltIn):
        return f"user_{operator.name}"
    return operator.name + "_" * hasattr(builtins, operator.name)


def _user_definition(operator: Operator) -> str:
    function: Any = operator.function
    function = function.function if is_typed(operator) else function
    name = getattr(function, "__name__", "")
    if vars(np).get(name) is function:
        called, definition = f"np.{name}", ""
    else:
        called, definition = "function", _own_source(operator.name, function)
    kinds = declared_types(operator)[:-1]
    if whole := [at for at, kind in enumerate(kinds) if kind is not bool and issubclass(kind, int)]:
        cast = f"x.astype(int) if at in {whole} else x for at, x in enumerate(all)"
        called = f"(lambda *all: {called}(*[{cast}]))"
    source = _USER_CALL.format(
        name=operator.name,
        definition=textwrap.indent(definition, "    "),
        function=called,
        test=" != 0" if operator.output is bool else "",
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
    for part in ast.walk(definition):  # Annotations may name what the module does not import.
        if isinstance(part, ast.arg | ast.FunctionDef):
            setattr(part, "annotation" if isinstance(part, ast.arg) else "returns", None)
    return "\n".join([*lines, ast.unparse(definition), ""])


def _global_names(code: CodeType) -> Iterator[str]:
    yield from (step.argval for step in dis.get_instructions(code) if step.opname == "LOAD_GLOBAL")
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from _global_names(inner)
