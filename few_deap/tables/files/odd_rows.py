"""Rows at the ends of a table that are no data: units, a second header, and totals."""

import re
from collections import Counter
from collections.abc import Sequence

from .layout import Cell, Grid, looks_numeric
from .spelled_numbers import read_number

_UNIT = re.compile(r"\(\D*\)|\[\D*\]|[-=–]+")
_TOTAL = re.compile(
    r"((grand |sub)?totals?|sum|summe|gesamt|totale|totaal|average|mean|合计|合計|итого)( \(.*)?",
    re.I,
)
#: Cells may show less precision than their total was computed with.
_ROUNDING = 0.002


def check_ends(grid: Grid, notes: list[str]) -> None:
    """Leave out a row that adds up the others, and refuse one that only looks like no data."""
    first, last = grid.row_numbers[0], grid.row_numbers[-1]
    texts = [str(cell).strip() for cell in grid.head[0] if cell != ""]
    # A column of numbers would not report these units, since "-" counts as missing.
    is_units = len(grid.names) > 1 and first < last and all(map(_UNIT.fullmatch, texts))
    if is_units or _is_second_header(grid.head):
        what = "units" if is_units else "a second header"
        raise ValueError(
            f"row {first} looks like {what}, not data. Leave it out with --skip-row {first}."
        )
    for end, row in ((-1, grid.last), (0, grid.head[0])):
        if _adds_up(grid, row):
            notes.append(f"Left out row {grid.row_numbers[end]}, the total of the other rows.")
            return grid.leave_out(end)
    at, label = next(((at, x) for at, x in enumerate(grid.last) if str(x).strip()), (0, ""))
    if (
        _TOTAL.fullmatch(str(label).strip(": "))
        and len(grid.row_numbers) > 2
        and grid.cells_at(at).count(label) == 1
        and all(looks_numeric(cell) for cell in grid.last[at + 1 :] if str(cell).strip())
    ):
        raise ValueError(
            f"row {last} ({label!r}) looks like a row of totals. "
            f"Leave it out with --skip-row {last}; if it is data, move it up."
        )


def _is_second_header(head: list[Sequence[Cell]]) -> bool:
    """Tell whether the first row's texts never recur, even in columns whose other values all do."""
    if len(head) < 20 or any(map(looks_numeric, head[0])):
        return False
    columns = [
        (cells[0], Counter(cells[2:])) for cells in zip(*head, strict=True) if cells[0] != ""
    ]
    n_closed = sum(min(counts.values()) > 1 for _, counts in columns)
    return n_closed > 1 and not any(first in counts for first, counts in columns)


def _adds_up(grid: Grid, row: Sequence[Cell]) -> bool:
    """Tell whether two of a row's numbers, or half of them, are the sum of their column."""
    places = [at for at, cell in enumerate(row) if any(read_number(cell, mark) for mark in ".,")]
    n_sums = sum(any(_is_sum(grid, at, row[at], mark) for mark in ".,") for at in places[:20])
    return n_sums > 1 or 2 * n_sums >= len(places) > 0


def _is_sum(grid: Grid, at: int, cell: Cell, mark: str) -> bool:
    total = read_number(cell, mark) or 0.0
    head = [read_number(cells[at], mark) or 0.0 for cells in grid.head[1:-1]]
    # No total is so small, and this spares most columns the reading.
    if sum(map(bool, head)) < 3 or abs(total) <= abs(sum(head)) * (1 - _ROUNDING):
        return False
    numbers = [read_number(one, mark) or 0.0 for one in grid.cells_at(at)]
    numbers.remove(total)
    doubles = abs(2 * max(numbers) - total) <= 1 and abs(4 * sorted(numbers)[-2] - total) <= 3
    return abs(sum(numbers) - total) <= _ROUNDING * abs(total) and not doubles
