"""Numbers as people and spreadsheets write them."""

import re
import unicodedata
from collections.abc import Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Cell: TypeAlias = str | float

_CURRENCY = (
    r"[A-Z]{0,3}[$¢-¥֏؋৳฿៛₠-⃀](?: ?[A-Z]{3})?|[円元원]|руб\.?|грн\.?|zł|Kč|lei|S/\.?"
    r"|USD|EUR|GBP|JPY|CHF|CNY|RMB|INR|CAD|AUD|NZD|HKD|SGD|KRW|TWD|IDR|MYR|THB|VND|PKR|AED|SAR"
    r"|ILS|ZAR|NGN|KES|EGP|BRL|MXN|ARS|CLP|COP|SEK|NOK|DKK|ISK|PLN|CZK|HUF|RON|RUB|UAH|TRY"
    # Before bare digits, these would be codes such as R12.
    r"|(?:[kK]r|R[sp]?|RM|Ft|Fr|TL)\.?(?= ?[\d ,.']+[.,](?:\d\d+|-)\)?$)"
    r"|(?<=[\d,-] )(?:kr\.?|Ft|TL)|(?:kr|R[sp])\.?(?= )"
)
#: A currency on either side of an amount, but not inside it.
CURRENCY = re.compile(rf"(?<![\d.,])(?:{_CURRENCY})|(?:{_CURRENCY})(?![\d.,])")
_PLAIN_BYTES = b"0123456789.+-eE\0"
_ZERO_PADDED = re.compile(r"\x000\d")
# A point that cannot be a thousands separator.
_DECIMAL_POINT = re.compile(r"\.(?!\d{3}\0)|\x000\.")
_INFINITY = re.compile(r"[-+]?(inf|infinity|∞)", re.IGNORECASE)
_DECORATED = re.compile(
    r"(?P<open>\()? *(?P<sign>[-+])? *(?P<digits>[\d.,](?:[\d.,' ]*[\d.,])?)"
    r"(?:(?<=[.,])--?|(?P<exponent>[eE][-+]?\d+))?"  # 12,- is a whole amount
    r" *(?P<percent>%)?(?(open) *\)|(?P<minus>-)?)"
)
_FLAGGED = re.compile(
    r"(?:(?P<below>[<≤]=?)|[>≥]=?|~)? *(?P<number>.*?) *(?:[*†‡]+|[(\[][a-z][)\]])?", re.I
)
_SIGNS = str.maketrans("−–’", "--'")


def _digits_pattern(mark: str, group: str) -> re.Pattern[str]:
    grouped = rf"[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:[{group}]\d\d)+[{group}]\d{{3}}"
    return re.compile(rf"(?:\d+|{grouped})(?:[{mark}]\d*)?|[{mark}]\d+")


_DIGITS = {".": _digits_pattern(".", ","), ",": _digits_pattern(",", ".")}


def read_number(cell: Cell, mark: str) -> float | None:
    """Return the number that a cell spells with this decimal mark, or None."""
    if not isinstance(cell, str):
        return cell
    text = cell if cell.isascii() else unicodedata.normalize("NFKC", cell).translate(_SIGNS)
    parts = _DECORATED.fullmatch(text)
    if parts is None and (amount := CURRENCY.sub("", text, count=1).strip()) != text:
        parts = _DECORATED.fullmatch("0" if amount == "-" else amount)  # an accountant's zero
    if parts is None:
        return float(text.replace("∞", "inf")) if _INFINITY.fullmatch(text) else None
    signs = [sign for sign in parts.group("open", "sign", "minus") if sign]
    if len(signs) > 1 or not _DIGITS[mark].fullmatch(parts["digits"]):
        return None
    digits = re.sub(rf"[^\d{mark}]", "", parts["digits"]).replace(mark, ".")
    exponent = parts["exponent"] or ""
    if parts["percent"]:  # by exponent, so that 1.1% is exactly 0.011
        exponent = f"e{int(exponent[1:9] or 0) - 2}"
    number = float(digits + exponent)
    return -number if signs and signs != ["+"] else number


def read_measured(cell: Cell, mark: str) -> float | None:
    """Read a number that may be flagged, or beyond a limit. "<x" is x / 2, as laboratories do."""
    if not isinstance(cell, str) or not (parts := _FLAGGED.fullmatch(cell[:100])):
        return read_number(cell, mark)
    number = read_number(parts["number"], mark)
    return number / 2 if number and number > 0 and parts["below"] else number


def read_plain_numbers(cells: Sequence[Cell], mark: str | None) -> NDArray[np.float64] | None:
    """Read a column of bare numbers and empty cells quickly. None if it needs a closer look."""
    try:
        text = "\0" + "\0".join(cells) + "\0"  # type: ignore[arg-type]
    except TypeError:
        return None
    if not text.isascii() or text.encode().translate(None, _PLAIN_BYTES):
        return None
    if _ZERO_PADDED.search(text):
        return None
    if "." in text and mark != "." and (mark == "," or not _DECIMAL_POINT.search(text)):
        return None
    try:
        return np.array([cell or "nan" for cell in cells] if "\0\0" in text else cells, dtype=float)
    except ValueError:
        return None


def evident_mark(cells: Sequence[Cell]) -> str | None:
    """Return the decimal mark that reads more of the cells, if most of them are numbers."""
    counts = {mark: sum(read_number(cell, mark) is not None for cell in cells) for mark in ".,"}
    if counts["."] == counts[","] or max(counts.values()) <= len(cells) / 2:
        return None
    return "." if counts["."] > counts[","] else ","
