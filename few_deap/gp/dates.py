"""Constants that stand for dates, as days since 1970."""

from datetime import UTC, datetime, time, timedelta

from .formula import Part
from .operators import ARITHMETIC, BuiltIn

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def days_of(text: str) -> float:
    """Read an ISO date or time. With no zone it is in UTC."""
    moment = datetime.fromisoformat(text)
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) / timedelta(days=1)


def date_of(days: float) -> str | None:
    """Write the ISO date or time that reads back as exactly this number, if there is one."""
    try:
        moment = (_EPOCH + timedelta(days=days)).replace(tzinfo=None)
    except (OverflowError, ValueError):
        return None
    text = (moment.date() if moment.time() == time() else moment).isoformat()
    return text if days_of(text) == days else None


def with_dates(expr: Part) -> tuple[Part, list[str | None]]:
    """Give an operator's node as it is best written, and the date that each argument stands for."""
    first, last = expr.args[0], expr.args[-1]
    dates: list[str | None] = [None] * len(expr.args)
    if not any(one.column is not None and one.column.kind == "days" for one in (first, last)):
        return expr, dates
    if expr.operator is ARITHMETIC["add"] and type(last.value) is float and last.value < 0:
        expr = first.apply("sub", -last.value)
    if isinstance(expr.operator, BuiltIn) and expr.operator.notation.on_dates:
        dates = [date_of(one.value) if type(one.value) is float else None for one in expr.args]
    return expr, dates
