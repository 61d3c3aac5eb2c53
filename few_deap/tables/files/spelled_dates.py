"""Dates and durations as people and spreadsheets write them."""

import datetime
import re
from collections.abc import Iterable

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
_CLOCK = re.compile(
    r"(?:(?P<days>-?\d+) days?,? \+?)?(?P<minus>-)?(?P<parts>\d{1,5}(?::[0-5]\d){1,2})"
    r"(?P<fraction>[.,]\d+)? ?(?P<half>[ap]m)?|(?P<whole>-?\d{1,5}) days?",
    re.IGNORECASE,
)
#: Years of two digits may have their middle this far in the future, and a gap this long parts them.
_DECADE = 10


def clock_form(cells: Iterable[Cell]) -> str | None:
    """Tell what a column's clocks show. 59:30 is minutes beside 1:02:11, and so is 1:23.4."""
    clocks = [x for cell in cells if (x := _CLOCK.fullmatch(str(cell))) and x["parts"]]
    short = [clock for clock in clocks if clock["parts"].count(":") == 1]
    if not short:
        return "h:m:s" if clocks else None
    return "m:s" if len(short) < len(clocks) or any(x["fraction"] for x in short) else "h:m"


def read_duration(cell: Cell, form: str | None) -> datetime.timedelta | None:
    """Return the duration that a cell spells, or a time of day's since midnight, or None."""
    if not (clock := _CLOCK.fullmatch(str(cell))):
        return None
    parts = [int(part) for part in (clock["parts"] or "0:0").split(":")]
    hours, minutes, seconds = [0, *parts][-3:] if form == "m:s" else [*parts, 0][:3]
    hours = hours % 12 + 12 * (clock["half"].lower() == "pm") if clock["half"] else hours
    total = 3600 * hours + 60 * minutes + seconds + float("0." + (clock["fraction"] or ".")[1:])
    days = int(clock["days"] or clock["whole"] or 0)
    return datetime.timedelta(days, -total if clock["minus"] else total)


def middle_year(years: list[int], two_digits: bool) -> int:
    """Return the middle of the span of years. Those of two digits are laid closest together."""
    if not two_digits:
        return (min(years) + max(years)) // 2
    now, digits = datetime.date.today().year, sorted({year % 100 for year in years})
    ends = zip([digits[-1] - 100, *digits], digits, strict=False)
    gap, first = max((after - before, after) for before, after in ends)
    if gap < _DECADE:  # A whole century, as of births, ends today.
        return now - 50
    return now + _DECADE - (now + _DECADE - first - (100 - gap) // 2) % 100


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
        year = ("19" if int(year) >= 69 else "20") + year  # until the column shows its century
    text = f"{year}-{month:02}-{day:02}"
    if parts["hour"]:
        hour = int(parts["hour"])
        if parts["half"]:
            hour = hour % 12 + 12 * (parts["half"].lower() == "pm")
        zone = parts["zone"] or ""
        text += f"T{hour:02}:{parts['rest']}{'Z' if zone.isalpha() else zone}"
    return datetime.datetime.fromisoformat(text)
