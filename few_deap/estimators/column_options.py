"""Options that name columns: from the user's table to the columns that the search sees."""

from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np

from ..data.constraint_options import by_name, column_names
from ..data.unit_names import duration_unit, read_units
from ..gp.geometry import as_dict
from ..gp.nodes import Column
from ..nonlinear.parsing import grouping_columns
from ..tables import TableEncoder


def column_options(model: Any, encoder: TableEncoder, in_days: bool) -> dict[str, Any]:
    """Give arguments for ``make_toolbox``, without the columns that the encoder left out."""
    units = _units(model.units, encoder) if isinstance(model.units, Mapping) else model.units
    target_unit = getattr(model, "target_unit", None)
    if in_days and target_unit is not None:
        target_unit = duration_unit(target_unit, "the target")
    by = None if model.by is None else column_names("by", [model.by], encoder.names_)[0]
    return {"units": units, "target_unit": target_unit, "by": by, **_constraints(model, encoder)}


def required_columns(model: Any, names: Sequence[str]) -> list[str]:
    """List the columns that are in every model, and so with every level."""
    options = _by_name(model, names)
    required = [*(options["include"] or ()), *(options["adjust_for"] or ())]
    return [name for name in names if name in required]


def level_columns(model: Any, names: Sequence[str]) -> list[str]:
    """List the columns by which a constant may differ. They too need every level."""
    lists = (own for own in (model.include, model.initial_features) if isinstance(own, Collection))
    formulas = [model.form, *(formula for own in lists for formula in own)]
    named = [name for formula in formulas for name in grouping_columns(formula)]
    return named if model.by is None else [*named, *column_names("by", [model.by], names)]


def _by_name(model: Any, names: Sequence[str]) -> dict[str, Any]:
    options = ("include", "adjust_for", "monotonic_cst", "interaction_cst")
    return by_name(names, **{option: getattr(model, option) for option in options})


def _units(units: Mapping[Any, Any], encoder: TableEncoder) -> dict[Any, Any]:
    units = {str(name): unit for name, unit in units.items()}
    for name, kind in encoder.kinds_.items():
        if kind == "duration" and units:
            units[name] = duration_unit(units.get(name) or "day", f"column {name!r}")
    # A column may be constant but for its gaps, and then only they are encoded.
    idle = set(encoder.names_) - {one.source for one in encoder.columns_ if one.kind != "missing"}
    unused = {name: unit for name, unit in units.items() if name in idle}
    read_units(unused, None, [Column(name) for name in unused])  # A typo is still an error.
    return {name: unit for name, unit in units.items() if name not in unused}


def _constraints(model: Any, encoder: TableEncoder) -> dict[str, Any]:
    options, dropped = _by_name(model, encoder.names_), encoder.dropped_
    for option in ("include", "adjust_for"):
        for name in options[option] or ():
            if name in dropped:
                raise ValueError(f"{option} names {name!r}, which is set aside ({dropped[name]}).")
    for option in ("monotonic_cst", "interaction_cst"):
        if options[option] and isinstance(model.estimator, str):
            raise ValueError(f"{option} cannot be kept by the learners of estimator='auto'.")
    if directions := options["monotonic_cst"]:
        for name, sign in directions.items():
            if sign < 0 and (role := dropped.get(name)) in ("exposure", "offset", "trials"):
                raise ValueError(f"monotonic_cst is -1 for {name!r}, but the {role} only adds.")
        options["monotonic_cst"] = {x: sign for x, sign in directions.items() if x not in dropped}
    if isinstance(groups := options["interaction_cst"], list):
        options["interaction_cst"] = [[x for x in group if x not in dropped] for group in groups]
    return options


def geometry_options(model: Any, encoder: TableEncoder, table: Any) -> dict[str, Any]:
    """Give ``vectors`` and ``periods`` for ``make_toolbox``. A constant mass becomes its number."""
    names, periods = encoder.names_, as_dict("periods", model.periods)
    vectors = as_dict("vectors", model.vectors)
    for vector, parts in vectors.items():
        if isinstance(parts, list | tuple):
            count = len(parts) - (len(parts) == 4 and isinstance(parts[3], float))
            vectors[vector] = own = [*column_names("vectors", parts[:count], names), *parts[count:]]
            if count == 4 and encoder.dropped_.get(own[3]) == "constant":
                reader = encoder.reader(encoder.source(table, own[3]))
                own[3] = abs(float(np.nanmedian(reader.values("number"))))
    named = zip(column_names("periods", list(periods), names), periods.values(), strict=True)
    periods = {name: period for name, period in named if name not in encoder.dropped_}
    return {"vectors": vectors or None, "periods": periods or None}
