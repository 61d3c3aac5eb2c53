"""The parts of a model file that hold a fit's limits and its constants."""

from typing import Any

from ... import gp
from ...gp.expr import Expr
from ...gp.guards import count_guards
from ...gp.trees import from_tree
from ...learners.holds import Holds, Tail
from ...learners.representation import Representation
from ..constants import Constant, Constants
from ..fitted import Fit
from .archive import require
from .values import Decoder, encode


def write_curve(fit: Fit) -> dict[str, Any]:
    """Give the entries of one fit."""
    holds, constants = fit.holds, fit.constants
    return {
        "proportional": fit.is_proportional,
        "holds": holds
        and {
            "guards": [[guard and list(guard) for guard in own] for own in holds.guards],
            "columns": [
                [column.name, column.kind, *limits, *holds.free[column]]
                for column, limits in holds.columns.items()
            ],
            "bounds": encode(list(holds.bounds)),
            "tail": holds.tail and list(holds.tail),
        },
        "constants": constants
        and {
            "rows": [encode(list(row)) for row in constants.rows],
            "note": constants.note,
            "form": constants.form,
            "printed": constants.printed and str(constants.printed),
            "steps": list(map(str, constants.steps)),
        },
    }


def read_curve(saved: dict[str, Any], features: Representation, decoder: Decoder) -> dict[str, Any]:
    """Give the fields of one fit."""
    holds, constants = saved["holds"], saved["constants"]
    return {
        "is_proportional": bool(saved["proportional"]),
        "holds": None if holds is None else _holds(holds, features, decoder),
        "constants": None if constants is None else _constants(constants, features.pset, decoder),
    }


def _holds(saved: dict[str, Any], features: Representation, decoder: Decoder) -> Holds:
    guards = [[own and (int(own[0]), float(own[1])) for own in row] for row in saved["guards"]]
    require(list(map(len, guards)) == list(map(count_guards, features.terms)), "the list of guards")
    columns, free = {}, {}
    for name, kind, low, high, below, above in saved["columns"]:
        column = gp.Column(name, kind=kind)
        columns[column], free[column] = (float(low), float(high)), (bool(below), bool(above))
    low, high = map(float, decoder.decode(saved["bounds"]))
    require(all(own[0] <= own[1] for own in [(low, high), *columns.values()]), "a held range")
    tail = None if saved["tail"] is None else Tail(*map(float, saved["tail"]))
    require(tail is None or 0 <= tail.start <= tail.knee > 0, "the tail")
    return Holds(guards, columns, free, (low, high), tail)


def _constants(saved: dict[str, Any], pset: Any, decoder: Decoder) -> Constants:
    rows = tuple(
        Constant(str(name), None if level is None else str(level), *map(float, numbers))
        for name, level, *numbers in map(decoder.decode, saved["rows"])
    )
    require(isinstance(saved["form"], str | None), "the form")

    def read(formula: str) -> Expr:
        return from_tree(gp.parse(formula, pset), pset)

    printed, steps = saved["printed"] and read(saved["printed"]), tuple(map(read, saved["steps"]))
    return Constants(rows, str(saved["note"]), saved["form"], printed, steps)
