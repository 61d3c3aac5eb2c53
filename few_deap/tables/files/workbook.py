"""The bytes of an xlsx workbook to numbered rows of cells."""

import datetime
import io
import itertools
import warnings
from collections.abc import Sequence
from typing import Any

from ..names import list_names, name_key
from .layout import HEAD_ROWS, Cell, Row, count_names


def read_workbook(data: bytes, sheet: str | None, expected: Sequence[str]) -> list[Row]:
    """Return the rows of the named sheet, or else of the one sheet that holds the table."""
    try:
        import openpyxl
    except ImportError:
        raise ValueError("reading xlsx needs openpyxl: pip install openpyxl") from None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about styles and extensions, which hold no data
        try:
            book = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True)
            heads = {page.title: _rows(page, HEAD_ROWS) for page in book.worksheets}
        except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
            raise ValueError(f"this is not a readable xlsx workbook ({error}).") from None
        if sheet is None:
            visible = [title for title in heads if book[title].sheet_state == "visible"]
            title = _choose({title: heads[title] for title in visible or heads}, expected)
        else:
            title = next((title for title in heads if name_key(title) == name_key(sheet)), "")
            if not title:
                raise ValueError(f"there is no sheet {sheet!r}. It has {list_names([*heads])}.")
        try:
            return _rows(book[title], None)
        except Exception as error:
            raise ValueError(f"sheet {title!r} is damaged ({error}).") from None


def _choose(heads: dict[str, list[Row]], expected: Sequence[str]) -> str:
    keys = set(map(name_key, expected))

    def promise(rows: list[Row]) -> tuple[bool, int, bool]:
        filled = [sum(cell != "" for cell in cells) for _, cells in rows]
        named = max((count_names(cells, keys) for _, cells in rows), default=0)
        return any(filled), named, sum(count > 1 for count in filled) > 1

    if not heads:
        raise ValueError("the workbook has no sheet of cells.")
    scores = {title: promise(rows) for title, rows in heads.items()}
    best = [title for title, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and any(scores[best[0]]):
        raise ValueError(f"the table could be in any of {list_names(best)}. Choose with --sheet.")
    return best[0]


def _rows(page: Any, limit: int | None) -> list[Row]:
    page.reset_dimensions()  # some programs record a wrong size
    rows = itertools.islice(page.iter_rows(), limit)
    return [(number, [_cell(cell) for cell in row]) for number, row in enumerate(rows, start=1)]


def _cell(cell: Any) -> Cell:
    """Return a cell as a CSV would spell it. A fraction stays a float: it has no decimal mark."""
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, datetime.timedelta):
        value = value / datetime.timedelta(days=1)
    if isinstance(value, float):
        if not value.is_integer():
            return value
        value = int(value)
    if type(value) is int and set(cell.number_format or "") == {"0"}:
        return str(value).zfill(len(cell.number_format))  # a code shown with leading zeros
    return str(value)
