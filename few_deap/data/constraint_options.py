"""Check the options that constrain a model, with errors that name the option and the column."""

import itertools
from collections.abc import Collection, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from ..gp.expr import Expr, variable
from ..gp.geometry import Geometry
from ..gp.parser import parse
from ..gp.pset import variables
from ..gp.trees import from_tree
from .constraints import Constraints
from .task import Task

#: The most columns that a term may read under each word that ``interaction_cst`` takes.
_WIDTHS = {"no_interactions": 1, "pairwise": 2}
_PROBE_ROWS = 100


def by_name(names: Sequence[str], **options: Any) -> dict[str, Any]:
    """Check the form of the four options, and write each position as its column's name."""
    include, adjust_for = options["include"], options["adjust_for"]
    monotony, groups = options["monotonic_cst"], options["interaction_cst"]
    if include is not None:
        include = _listed("include", include, "a list of columns or formulas")
        numbered = iter(
            column_names("include", [x for x in include if not isinstance(x, str)], names)
        )
        include = [one if isinstance(one, str) else next(numbered) for one in include]
    if adjust_for is not None:
        adjust_for = column_names(
            "adjust_for", _listed("adjust_for", adjust_for, "a list of columns"), names
        )
    if monotony is not None:
        monotony = _directions(monotony, names)
    if groups is not None and not (isinstance(groups, str) and groups in _WIDTHS):
        form = "'pairwise', 'no_interactions' or a list of lists of columns"
        groups = [
            _listed("interaction_cst", x, form) for x in _listed("interaction_cst", groups, form)
        ]
        members = iter(column_names("interaction_cst", [*itertools.chain(*groups)], names))
        groups = [[next(members) for _ in group] for group in groups]
    return {
        "include": include,
        "adjust_for": adjust_for,
        "monotonic_cst": monotony,
        "interaction_cst": groups,
    }


def read_constraints(
    task: Task, given: Sequence[Expr], geometry: Geometry | None = None, **options: Any
) -> Constraints | None:
    """Bind the four options and the periods to a task. Give None if they demand nothing."""
    if geometry is None and all(value is None for value in options.values()):
        return None
    columns = [variable(one.index, one.column) for one in variables(task.pset)]
    names = list(dict.fromkeys(one.column.name for one in columns))
    options = by_name(names, **options)
    if geometry is None and not any(options.values()):
        return None
    include, directions = options["include"] or [], options["monotonic_cst"] or {}
    _check_monotony(directions, columns, task)
    lows, highs = task.all_rows.X.min(axis=0), task.all_rows.X.max(axis=0)
    flags = [one.index for one in columns if one.type is bool]
    lows[flags], highs[flags] = 0, 1
    constraints = Constraints(
        columns,
        lows,
        highs,
        frozenset(include) & frozenset(names),
        tuple(_formula(one, task) for one in include if one not in names),
        frozenset(options["adjust_for"] or ()),
        directions,
        *_groups(options["interaction_cst"], names),
        {} if geometry is None else geometry.all_periods,
        task.search.X[:_PROBE_ROWS].T.copy(),
    )
    if cyclic := [one.column.name for one in constraints.periods if one.column.name in directions]:
        raise ValueError(f"monotonic_cst names {cyclic[0]!r}, which is periodic.")
    for option, formulas in ("include", constraints.included_formulas), ("initial_features", given):
        for formula in formulas:
            if (broken := constraints.broken_by(formula)) is not None:
                verb = "cannot be shown to meet" if broken == "monotonic_cst" else "breaks"
                raise ValueError(f"{option} has {str(formula)!r}, which {verb} {broken}.")
    return constraints


def _listed(option: str, value: Any, form: str) -> list[Any]:
    is_list = isinstance(value, Collection) and not isinstance(value, str | bytes | Mapping)
    if not is_list:
        raise ValueError(f"{option} must be {form}; got {value!r:.80}.")
    return sorted(value, key=str) if isinstance(value, set | frozenset) else list(value)


def column_names(option: str, columns: Sequence[Any], names: Sequence[str]) -> list[str]:
    """Name the columns of an option, whose whole numbers are all labels or all positions."""
    labels = [str(one) for one in columns]
    placed = [
        (names[int(one)] if 0 <= int(one) < len(names) else None)
        if isinstance(one, Integral)
        else str(one)
        for one in columns
    ]
    known = set(names)
    valid = [reading for reading in (labels, placed) if known.issuperset(reading)]
    if valid and valid[0] == valid[-1]:
        return list(map(str, valid[0]))
    for column, label, place in zip(columns, labels, placed, strict=True):
        if label not in known and place not in known:
            raise ValueError(f"{option} names {column!r:.80}, which is not a column of X.")
    raise ValueError(
        f"{option} has {list(columns)!r:.80}, which could be labels or positions of columns. "
        f"Write labels as text, such as {next(x for x in labels if x in known)!r}."
    )


def _directions(value: Any, names: Sequence[str]) -> dict[str, int]:
    if not isinstance(value, Mapping):
        form = f"a dict by column, or a list of one number for each of the {len(names)} columns"
        if len(signs := _listed("monotonic_cst", value, form)) != len(names):
            raise ValueError(f"monotonic_cst must be {form}; got {len(signs)}.")
        value = dict(zip(names, signs, strict=True))
    for column, sign in value.items():
        if np.ndim(sign) or sign not in (-1, 0, 1):
            raise ValueError(f"monotonic_cst for {column!r} must be 1, -1 or 0; got {sign!r:.80}.")
    named = zip(column_names("monotonic_cst", list(value), names), value.values(), strict=True)
    return {name: int(sign) for name, sign in named if sign}


def _check_monotony(directions: Mapping[str, int], columns: Sequence[Expr], task: Task) -> None:
    if directions and task.classes is not None and len(task.classes) > 2:
        raise ValueError(
            f"monotonic_cst needs a number or two classes, but y has {len(task.classes)} classes."
        )
    ordered = {one.column.name for one in columns if one.column.kind == "at_least"}
    for one in columns:
        if one.category in directions and one.category not in ordered:
            raise ValueError(
                f"monotonic_cst names {one.category!r}, a category with no order. Make it a "
                "pandas Categorical with ordered=True (for the command, use --ordered)."
            )


def _formula(text: str, task: Task) -> Expr:
    try:
        tree = parse(text, task.pset)
    except ValueError as error:
        raise ValueError(f"include: {error}") from error
    if not np.ptp(task.output(tree)):
        raise ValueError(f"include has {text!r}, which is constant on the rows that are searched.")
    return from_tree(tree, task.pset)


def _groups(value: Any, names: Sequence[str]) -> tuple[int | None, list[frozenset[str]] | None]:
    """Give the most columns in a term, or the groups. Unlisted columns form one more group."""
    if not value or isinstance(value, str):
        return _WIDTHS.get(value or ""), None
    return None, [*map(frozenset, value), frozenset(names) - {*itertools.chain(*value)}]
