"""Dates as people and spreadsheets write them."""

import datetime
import re

from .layout import Cell

DATE_ORDERS = ("dmy", "mdy", "ymd")
_MONTHS = "january february march april may june july august september october november december"
_ISO = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:\d\d[\d:.]*(?:Z|[-+][\d:]+)?)?")
_TIME = (
    r"(?:(?:T|,? +)(?P<hour>\d\d?):(?P<rest>\d\d(?::\d\d(?:[.,]\d+)?)?)\s?(?P<half>[ap]m)?"
    r" ?(?P<zone>Z|UTC|GMT|[-+]\d\d(?::?\d\d)?)?)?"
)
_NUMERIC = re.compile(
    rf"(?P<a>\d{{1,4}})(?P<mark>[-/.])(?P<b>\d\d?)(?P=mark)(?P<c>\d{{1,4}}){_TIME}", re.IGNORECASE
)
_WORDED = [
    re.compile(rf"{day_and_month},?[- /](?P<y>\d\d|\d{{4}}){_TIME}", re.IGNORECASE)
    for day_and_month in (
        r"(?P<d>\d\d?)\.?[- /](?P<m>[a-z]{3,9})\.?",
        r"(?P<m>[a-z]{3,9})\.?[- /](?P<d>\d\d?)",
    )
]


def read_date(cell: Cell, order: str, *, guessing: bool) -> datetime.datetime | None:
    """Return the date that a cell spells, or None.

    `order` applies only where the spelling leaves it open. While `guessing`, an order must also
    be customary: nobody puts the month first in 01.02.2024.
    """
    if not isinstance(cell, str):
        return None
    try:
        if _ISO.fullmatch(cell):
            return datetime.datetime.fromisoformat(cell)
        if parts := _NUMERIC.fullmatch(cell):
            return _numeric_date(parts, order, guessing)
        if parts := _WORDED[0].fullmatch(cell) or _WORDED[1].fullmatch(cell):
            months = [name.startswith(parts["m"].lower()) for name in _MONTHS.split()]
            return _build(parts["y"], months.index(True) + 1, int(parts["d"]), parts)
    except ValueError:
        pass
    return None


def _numeric_date(parts: re.Match[str], order: str, guessing: bool) -> datetime.datetime | None:
    fields = parts.group("a", "b", "c")
    if len(fields[0]) == 4:
        order = "ymd"
    elif guessing:
        padded = all(len(field) == 2 for field in fields)
        if parts["mark"] == "." and (order != "dmy" or not (padded or len(fields[2]) == 4)):
            return None  # 1.2.10 is a version
        if order == "ymd" and not padded:
            return None
    year, month, day = (fields[order.index(letter)] for letter in "ymd")
    return _build(year, int(month), int(day), parts) if len(year) in (2, 4) else None


def _build(year: str, month: int, day: int, parts: re.Match[str]) -> datetime.datetime:
    if len(year) == 2:
        year = ("19" if int(year) >= 69 else "20") + year  # the POSIX rule
    text = f"{year}-{month:02}-{day:02}"
    if parts["hour"]:
        hour = int(parts["hour"])
        if parts["half"]:
            hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
        zone = parts["zone"] or ""
        text += f"T{hour:02}:{parts['rest']}{'Z' if zone.isalpha() else zone}"
    return datetime.datetime.fromisoformat(text)
