"""Exact SymPy expressions that start from a table's raw columns."""

from typing import Any

import numpy as np
import pandas as pd
import sympy
from sympy.core.symbol import Str

from ...gp.expr import Expr
from ...gp.printers.sympy_exact import bounded, expression, number, unshadowed
from ...gp.printers.sympy_readable import Level
from ...tables.readers import DATE_KINDS, ColumnReader
from ..fitted import Clip, Model


class _Read(sympy.Function):  # type: ignore[misc]
    """Reads a raw column as ``transform`` does. Its level or fill follows, and its reading."""

    column_kind: str

    @classmethod
    def _imp_(cls, values: Any, option: Any = 0.0, *cut: str) -> Any:
        single = np.ndim(values) == 0
        if single:
            values = [values[()] if isinstance(values, np.ndarray) else values]
        series = values if isinstance(values, pd.Series) else pd.Series(values)
        options: dict[str, Any] = {"level" if cls.column_kind == "level" else "fill": option}
        reading: dict[str, Any] = {}
        if cut and cls.column_kind in DATE_KINDS:
            reading = {"zones": cut}
        elif cut and cls.column_kind in ("number", "missing"):
            reading = {"codes": cut}
        elif cut and cls.column_kind == "level":  # A missing value is this level.
            options.update(fill=cut[0])
        elif cut:  # The level, and then all the levels in order.
            options.update(level=cut[0], order=cut[1:])
        encoded = ColumnReader(series, **reading).read(cls.column_kind, **options)
        return encoded[0] if single else encoded

    @classmethod
    def eval(cls, value: Any, *options: Any) -> Any:
        if isinstance(value, Str):
            cell = pd.Timestamp(value.name) if cls.column_kind in DATE_KINDS else value.name
        elif value in (sympy.true, sympy.false):
            cell = bool(value)
        elif value.is_number:
            cell = int(value) if value.is_Integer else float(value)
        else:
            return None
        plain: list[Any] = [one.text if isinstance(one, Level) else float(one) for one in options]
        return number(cls._imp_(cell, *plain))

    def _eval_evalf(self, precision: int) -> None:
        return None


def _reader(name: str, kind: str) -> Any:
    return type(name, (_Read,), {"column_kind": kind, "__module__": __name__})


number_or = _reader("number_or", "number")
flag_or = _reader("flag_or", "flag")
is_level = _reader("is_level", "level")
at_least_or = _reader("at_least_or", "at_least")
is_missing = _reader("is_missing", "missing")
days_or = _reader("days_or", "days")
year_or = _reader("year_or", "year")
month_or = _reader("month_or", "month")
weekday_or = _reader("weekday_or", "weekday")
hour_or = _reader("hour_or", "hour")
_FILLED = {
    one.column_kind: one
    for one in (number_or, flag_or, days_or, year_or, month_or, weekday_or, hour_or)
}


def exact_expressions(model: Model, clip: Clip) -> list[Any]:
    """Build each feature's expression, with its imputation and its bounds."""

    def leaf(variable: Expr) -> Any:
        column = model.encoder.columns_[variable.index]
        symbol = sympy.Symbol(column.source)
        if column.kind == "level":
            fill = [number(column.fill)] if column.fill else []
            return is_level(symbol, Level(str(column.level)), *fill)
        if column.kind == "at_least":
            return at_least_or(
                symbol, number(column.fill), *map(Level, [column.level, *column.order])
            )
        reading = model.encoder.reading(column.source)
        codes = list(map(number, reading.get("codes", ())))
        if column.kind == "missing":
            return is_missing(symbol, *[number(0.0)] * bool(codes), *codes)
        zones = map(Level, reading.get("zones") or ())
        return _FILLED[column.kind](symbol, number(column.fill), *codes, *zones)

    features, formulas = model.chosen.features, model.chosen.formulas(clip)
    return [
        unshadowed(bounded(expression(formula, leaf), number(lower), number(upper)))
        for formula, lower, upper in zip(formulas, features.lower, features.upper, strict=True)
    ]
