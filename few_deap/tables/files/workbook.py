"""The bytes of an xlsx workbook to numbered rows of cells."""

import datetime
import io
import itertools
import warnings
from typing import Any

from ..names import list_names, name_key
from .layout import HEAD_ROWS, UNCOMPUTED, Cell, Row, count_names


def read_workbook(data: bytes, sheet: str | None, keys: set[str], notes: list[str]) -> list[Row]:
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
            title = _choose({title: heads[title] for title in visible or heads}, keys)
        else:
            title = next((title for title in heads if name_key(title) == name_key(sheet)), "")
            if not title:
                raise ValueError(f"there is no sheet {sheet!r}. It has {list_names([*heads])}.")
        try:
            rows = _rows(book[title], None)
            header = max(heads[title], key=lambda row: count_names(row[1], keys), default=[0])[0]
            formulas = openpyxl.load_workbook(io.BytesIO(data), keep_links=False)[title]
            _fill_in(book[title], formulas, rows, header, notes)
            return rows
        except Exception as error:
            raise ValueError(f"sheet {title!r} is damaged ({error}).") from None


def _choose(heads: dict[str, list[Row]], keys: set[str]) -> str:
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


def _fill_in(values: Any, formulas: Any, rows: list[Any], header: int, notes: list[str]) -> None:
    """Mark uncomputed formulas and fill merged cells. The stream of values shows both as empty."""
    places = {(x.row, x.column) for row in formulas.iter_rows() for x in row if x.data_type == "f"}
    results = set()
    for cell in (x for row in values.iter_rows() for x in row) if places else ():
        if (getattr(cell, "row", 0), getattr(cell, "column", 0)) in places:
            results.add(cell.value)
            if cell.value is None and cell.data_type != "str":  # A result of "" is stored as text.
                rows[cell.row - 1][1][cell.column - 1] = UNCOMPUTED
    if results == {0}:  # as XlsxWriter leaves them
        notes.append("Every formula has the stored value 0. Recalculate and save the file.")
    for left, top, right, bottom in sorted(area.bounds for area in formulas.merged_cells.ranges):
        for number, cells in rows[top - 1 : bottom]:
            # A title, a note or the rest of a tall row has no cell of its own beside it.
            if sum(cell != "" for cell in cells) > (number == top):
                end = right if number > header else left
                value = rows[top - 1][1][left - 1 : left]
                cells += [""] * (end - len(cells))
                cells[left - 1 : end] = (value or [""]) * (end - left + 1)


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
