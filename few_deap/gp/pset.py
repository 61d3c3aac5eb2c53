"""Build the typed primitive set."""

import keyword
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from deap.gp import Primitive, PrimitiveSetTyped

from .hand_built import adopt, mark_namesake, recognise
from .nodes import ACCESSORS, Column, Variable
from .operators import (
    ARITHMETIC,
    BUILTIN,
    CONVERSIONS,
    EVERY_BUILTIN,
    EXTENDED,
    KEYWORDS,
    LOGIC,
    NAME_OF_SYMBOL,
    PLAIN_TYPES,
    BuiltIn,
    Operator,
    Total,
    Typed,
    Unchecked,
)

_ROOT_TYPES = {"float": float, "bool": bool, "mixed": object}
_NOT_PLAIN = ("sin", "cos", "xor")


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
    operators : iterable of str or Operator, or "plain", optional
        Built-in operators, by name (``"add"``) or symbol (``"+"``), and your own. By default the
        published arithmetic ones for ``"float"``, those and logic for ``"bool"``, and all for
        ``"mixed"``. ``"plain"`` is all that suit the type but ``sin``, ``cos`` and ``XOR``. The
        conversions ``nonzero`` and ``to_float`` are always present.

    Returns
    -------
    deap.gp.PrimitiveSetTyped
        Extend it with ``addPrimitive``, ``addTerminal`` or ``addEphemeralConstant``. What you add
        takes the place of a built-in ``abs``, ``min``, ``max``, ``log1p``, ``tanh`` or ``pow``.

    Examples
    --------
    >>> pset = make_pset(["weight", "height"], operators=["/", "square"])
    >>> pset.arguments
    ['weight', 'height']
    """
    if output_type not in _ROOT_TYPES:
        raise ValueError(f"output_type must be one of {list(_ROOT_TYPES)}; got {output_type!r}.")
    search = "paper" if operators is None and output_type != "mixed" else "guided"
    chosen = resolve_operators(operators_for(search, output_type, operators))
    chosen.update(CONVERSIONS)

    pset = PrimitiveSetTyped("FEW", [], _ROOT_TYPES[output_type])
    for kind in (pset.ret, float, bool):
        pset.primitives[kind], pset.terminals[kind] = [], []
    for operator in chosen.values():
        pset.addPrimitive(operator.function, list(operator.inputs), operator.output, operator.name)
        if not isinstance(operator, BuiltIn):
            mark_namesake(pset, operator.name)
    pset.records, pset.n_recorded = chosen, pset.prims_count
    _add_variables(pset, _as_columns(columns))
    # DEAP's own generators fail on a type with no terminal. Ours never draw these.
    for kind, stand_in in ((bool, True), (float, 1.0)):
        if not pset.terminals[kind]:
            pset.addTerminal(stand_in, kind)
            pset.stand_in = pset.terminals[kind][0]
    # On the instance, so that the set stays of DEAP's own class.
    pset.addPrimitive = partial(_add_primitive, pset)
    pset.addTerminal = partial(_add_terminal, pset)
    pset.addEphemeralConstant = partial(_add_ephemeral, pset)
    pset.renameArguments = partial(_rename, pset)
    return pset


def operators_for(
    search: str, output_type: str, operators: Iterable[str | Operator] | None = None
) -> Iterable[str | Operator]:
    """Spell out a search's default or ``"plain"`` operators. A list comes back as it is."""
    plain = isinstance(operators, str) and operators == "plain"
    if operators is not None and not plain:
        return operators
    names = [*ARITHMETIC, *(() if output_type == "float" else LOGIC)]
    names += [] if search == "paper" else EXTENDED
    return [name for name in names if not (plain and name in _NOT_PLAIN)]


def accept_extended(pset: PrimitiveSetTyped) -> None:
    """Let given formulas use the unpublished built-ins, which random trees still never get."""
    records = operators_of(pset)
    for name, operator in EXTENDED.items():
        if name not in pset.mapping:
            pset.mapping[name] = Primitive(name, list(operator.inputs), operator.output)
            pset.context[name], records[name] = operator.function, operator


def operators_of(pset: PrimitiveSetTyped) -> dict[str, Operator]:
    """Give the record of each primitive by name, the two conversions included.

    A name does not tell a built-in from a user's operator: compare the records by identity.
    """
    if getattr(pset, "n_recorded", None) != getattr(pset, "prims_count", 0):
        variables(pset)
        for node in [node for group in pset.primitives.values() for node in group]:
            if node.name not in pset.records:
                pset.records[node.name] = _record(node, pset)
        pset.n_recorded = pset.prims_count
    return pset.records  # type: ignore[no-any-return]


def _record(node: Primitive, pset: PrimitiveSetTyped) -> Operator:
    if node.name not in pset.context:
        raise ValueError(
            f"{node.name!r} is an automatically defined function (ADF). Those are not supported, "
            "since an individual is one tree. Add it as an ordinary primitive."
        )
    function, kinds = pset.context[node.name], (*node.args, node.ret)
    if not node.args:
        raise ValueError(f"The primitive {node.name!r} has no arguments. Add it as a terminal.")
    if isinstance(function, Total) and node.name in EVERY_BUILTIN:
        return EVERY_BUILTIN[node.name]
    if hasattr(pset, "is_hand_built") and (record := recognise(pset, node)):
        return record  # type: ignore[no-any-return]
    *inputs, output = (bool if kind is bool else float for kind in kinds)
    is_plain = all(kind in PLAIN_TYPES for kind in kinds)
    function = function if is_plain else Typed(function, kinds)
    return Unchecked(node.name, function, tuple(inputs), output)


def own_operators(pset: PrimitiveSetTyped) -> list[Operator]:
    """List the records that are the user's."""
    return [one for one in operators_of(pset).values() if not isinstance(one, BuiltIn)]


def _add_primitive(
    pset: PrimitiveSetTyped, primitive: Any, in_types: Any, ret_type: Any, name: str | None = None
) -> None:
    name = primitive.__name__ if name is None else name
    _give_way(pset, name)
    PrimitiveSetTyped.addPrimitive(pset, primitive, in_types, ret_type, name)
    if not isinstance(primitive, Total):
        mark_namesake(pset, name)


def _add_terminal(
    pset: PrimitiveSetTyped, terminal: Any, ret_type: Any, name: str | None = None
) -> None:
    _give_way(pset, name)
    PrimitiveSetTyped.addTerminal(pset, terminal, ret_type, name)


def _add_ephemeral(pset: PrimitiveSetTyped, name: str, ephemeral: Any, ret_type: Any) -> None:
    _give_way(pset, name)
    PrimitiveSetTyped.addEphemeralConstant(pset, name, ephemeral, ret_type)


def _give_way(pset: PrimitiveSetTyped, name: str | None) -> None:
    """Take out the unpublished built-in of this name, if the set has it."""
    if name in EXTENDED and operators_of(pset).get(name) is EXTENDED[name]:
        for group in pset.primitives.values():
            group[:] = [node for node in group if node.name != name]
        del pset.mapping[name], pset.context[name], pset.records[name]
        pset.prims_count = pset.n_recorded = pset.prims_count - 1


def _rename(pset: PrimitiveSetTyped, /, **names: str) -> None:
    if hasattr(pset, "is_in_use"):
        raise ValueError("Call renameArguments before make_toolbox, which reads the names.")
    renamed = [
        replace(one.column, name=names.get(argument, one.column.name))
        for argument, one in zip(pset.arguments, pset.variables, strict=True)
    ]
    for one, column in zip(pset.variables, _as_columns(renamed), strict=True):
        one.column = column
    PrimitiveSetTyped.renameArguments(pset, **names)
    vars(pset).pop("variable_of", None)


def resolve_operators(operators: Iterable[str | Operator]) -> dict[str, Operator]:
    """Look up names and symbols, and check users' own operators."""
    if isinstance(operators, str | Operator):
        raise ValueError(f"operators must be a list of operators, or 'plain'; got {operators!r}.")
    chosen: dict[str, Operator] = {}
    for item in operators:
        if isinstance(item, Operator) and not isinstance(item, BuiltIn):
            name = item.name
            # DEAP lets a primitive have the name of a published operator, such as `log`.
            taken = CONVERSIONS if isinstance(item, Unchecked) else BUILTIN
            if name in (*taken, *ACCESSORS, *KEYWORDS) or keyword.iskeyword(name):
                raise ValueError(f"operators: the name {name!r} is reserved; choose another.")
            if not isinstance(chosen.get(name, item), BuiltIn) and chosen.get(name, item) != item:
                raise ValueError(f"operators: two operators are named {name!r}.")
            chosen[name] = item
            continue
        name = item.name if isinstance(item, Operator) else str(item)
        name = NAME_OF_SYMBOL.get(name.upper(), name)
        if name not in EVERY_BUILTIN:
            raise ValueError(
                f"operators: {item!r} is unknown. Use a gp.Operator, or one of "
                f"{', '.join(ARITHMETIC | EXTENDED | LOGIC)}."
            )
        chosen.setdefault(name, EVERY_BUILTIN[name])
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
        if column.is_derived:
            continue
        pset.terminals[variable.ret].append(variable)
        if pset.ret is object:
            pset.terminals[object].append(variable)
        pset.terms_count += 1


def variables(pset: PrimitiveSetTyped) -> list[Variable]:
    """List the terminals that read columns, in the order of the data."""
    if not hasattr(pset, "variables"):
        adopt(pset)
        pset.renameArguments = partial(_rename, pset)
    return pset.variables  # type: ignore[no-any-return]


def has_operator(pset: PrimitiveSetTyped, name: str) -> bool:
    """Tell whether the set holds an operator of this name."""
    return isinstance(pset.mapping.get(name), Primitive)
