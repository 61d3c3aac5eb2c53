"""Build the typed primitive set."""

import keyword
from collections import Counter
from collections.abc import Iterable

import numpy as np
from deap.gp import Primitive, PrimitiveSetTyped

from .nodes import ACCESSORS, Column, Variable
from .operators import ARITHMETIC, BUILTIN, CONVERSIONS, KEYWORDS, LOGIC, NAME_OF_SYMBOL, Operator

_ROOT_TYPES = {"float": float, "bool": bool, "mixed": object}


def make_pset(
    columns: int | Iterable[object],
    *,
    output_type: str = "float",
    operators: Iterable[str | Operator] | None = None,
) -> PrimitiveSetTyped:
    """Build a DEAP primitive set over ``float`` and ``bool``.

    Parameters
    ----------
    columns : int, or iterable of str or Column
        The inputs, in the order of the data. A name stands for a float column, and a number for
        that many, named ``x0``, ``x1`` and so on.
    output_type : {"float", "bool", "mixed"}, default="float"
        The type of a tree's root. ``"mixed"`` allows both.
    operators : iterable of str or Operator, optional
        Built-in operators, by name (``"add"``) or symbol (``"+"``), and your own. By default the
        arithmetic ones for ``"float"``, and all otherwise. The conversions ``nonzero`` and
        ``to_float`` are always present.

    Returns
    -------
    deap.gp.PrimitiveSetTyped
        Extend it with ``addPrimitive``, ``addTerminal`` or ``addEphemeralConstant``.

    Examples
    --------
    >>> pset = make_pset(["weight", "height"], operators=["/", "square"])
    >>> pset.arguments
    ['weight', 'height']
    """
    if output_type not in _ROOT_TYPES:
        raise ValueError(f"output_type must be one of {list(_ROOT_TYPES)}; got {output_type!r}.")
    if operators is None:
        operators = ARITHMETIC if output_type == "float" else ARITHMETIC | LOGIC
    chosen = resolve_operators(operators) | CONVERSIONS

    pset = PrimitiveSetTyped("FEW", [], _ROOT_TYPES[output_type])
    for kind in (pset.ret, float, bool):
        pset.primitives[kind], pset.terminals[kind] = [], []
    for operator in chosen.values():
        pset.addPrimitive(operator.function, list(operator.inputs), operator.output, operator.name)
    _add_variables(pset, _as_columns(columns))
    # DEAP's own generators fail on a type with no terminal. Ours never draw these.
    for kind, stand_in in ((bool, True), (float, 1.0)):
        if not pset.terminals[kind]:
            pset.addTerminal(stand_in, kind)
            pset.stand_in = pset.terminals[kind][0]
    return pset


def resolve_operators(operators: Iterable[str | Operator]) -> dict[str, Operator]:
    """Look up names and symbols, and check users' own operators."""
    if isinstance(operators, str | Operator):
        raise ValueError(f"operators must be a list of operators; got {operators!r}.")
    chosen: dict[str, Operator] = {}
    for item in operators:
        if isinstance(item, Operator):
            name = item.name
            if name in (*BUILTIN, *ACCESSORS, *KEYWORDS) or keyword.iskeyword(name):
                raise ValueError(f"operators: the name {name!r} is reserved; choose another.")
            if chosen.setdefault(name, item) != item:
                raise ValueError(f"operators: two operators are named {name!r}.")
            continue
        name = NAME_OF_SYMBOL.get(str(item).upper(), str(item))
        if name not in BUILTIN:
            raise ValueError(
                f"operators: {item!r} is unknown. Use a gp.Operator, or one of "
                f"{', '.join(ARITHMETIC | LOGIC)}."
            )
        chosen[name] = BUILTIN[name]
    return chosen


def _as_columns(columns: int | Iterable[object]) -> list[Column]:
    if isinstance(columns, int | np.integer):
        columns = [f"x{index}" for index in range(columns)]
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        raise ValueError(f"columns must be a number or a list of names; got {columns!r}.")
    result = [item if isinstance(item, Column) else Column(str(item)) for item in columns]
    if not result:
        raise ValueError("columns is empty: a primitive set needs at least one column.")
    # Formulas write a flag and a number alike.
    forms = Counter((c.name, "number" if c.kind == "flag" else c.kind, c.level) for c in result)
    (name, *_), count = forms.most_common(1)[0]
    if count > 1:
        raise ValueError(f"The column name {name!r} occurs {count} times.")
    return result


def _add_variables(pset: PrimitiveSetTyped, columns: list[Column]) -> None:
    pset.variables = []
    for index, column in enumerate(columns):
        # DEAP's `compile` evaluates argument names as code, so only plain identifiers get there.
        name = column.name
        plain = name.isascii() and name.isidentifier() and not keyword.iskeyword(name)
        taken = name in pset.context or name in BUILTIN or name.startswith(("ARG", "__"))
        usable = plain and not taken and column.kind in ("number", "flag")
        variable = Variable(name if usable else f"ARG{index}", index, column)
        pset.variables.append(variable)
        pset.arguments.append(variable.name)
        pset.ins.append(variable.ret)
        pset.mapping[variable.name] = variable
        pset.terminals[variable.ret].append(variable)
        if pset.ret is object:
            pset.terminals[object].append(variable)
        pset.terms_count += 1


def variables(pset: PrimitiveSetTyped) -> list[Variable]:
    """List the terminals that read columns, in the order of the data."""
    if not hasattr(pset, "variables"):
        raise ValueError("pset must come from few_deap.gp.make_pset, which names the columns.")
    return pset.variables  # type: ignore[no-any-return]


def has_operator(pset: PrimitiveSetTyped, name: str) -> bool:
    """Tell whether the set holds an operator of this name."""
    return isinstance(pset.mapping.get(name), Primitive)
