"""Finding the table among a file's rows: its header, its data, and what is neither."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TypeAlias

from ..names import clean_text, name_key
from .options import ReadOptions
from .spelled_numbers import Cell as Cell

Row: TypeAlias = tuple[int, Sequence[Cell]]

HEAD_ROWS = 100
#: Stands in a cell whose formula has no stored value.
UNCOMPUTED = "=…"
_CHUNK_CELLS = 200_000
_NUMBER = re.compile(r"[-+]?[\d.,]*\d")
_NOTE = re.compile(r"\s*([*†‡#¹²³(\[]|\w+( \w+)?: |(\S+ ){3})")


class Grid:
    """The named columns of a text file or a sheet, still as cells, and their rows' numbers."""

    def __init__(
        self,
        rows: Iterable[Row],
        options: ReadOptions,
        keys: set[str],
        notes: list[str],
        *,
        ragged: bool,
    ) -> None:
        """Lay out `rows`. `ragged` rows may differ in length, as those of a sheet do."""
        skipped = set(options.skip_row)
        rest = (row for row in rows if row[0] not in skipped)
        header_number, header, body = _split_at_header(rest, options.header_row, keys, notes)
        named = {at: clean_text(str(cell)) for at, cell in enumerate(header) if _is_filled(cell)}
        self.names = list(named.values())
        self._positions = {name: at for at, name in named.items()}
        if len(self._positions) < len(named):
            name = Counter(self.names).most_common(1)[0][0]
            raise ValueError(f"the header (row {header_number}) names two columns {name!r}.")
        self.row_numbers: list[int] = []
        width = max(named) + 1
        self._chunks: list[list[str | Sequence[Cell]]] = [[] for _ in range(width)]
        data = self._data_rows(_above_notes(body, width, notes), width, ragged, notes)
        #: The first rows, and the last one.
        self.head: list[Sequence[Cell]] = []
        self._kept = slice(None)
        while chunk := list(itertools.islice(data, max(100, _CHUNK_CELLS // width))):
            for store, cells in zip(self._chunks, zip(*chunk, strict=True), strict=True):
                # One string takes a fraction of the memory of many small ones.
                store.append(cells if ragged else "\0".join(cells))
            self.head, self.last = self.head or chunk[:HEAD_ROWS], chunk[-1]
        if not self.row_numbers:
            raise ValueError(f"there are no rows below the header (row {header_number}).")
        for at in range(width):
            if at not in named and any(map(_is_filled, self.cells_at(at))):
                notes.append(f"Column {at + 1} has no name, and is left out.")

    def leave_out(self, end: int) -> None:
        """Drop the first row (0) or the last (-1)."""
        self._kept = slice(None, -1) if end else slice(1, None)
        self.row_numbers = self.row_numbers[self._kept]

    def cells(self, name: str) -> list[Cell]:
        """Return one column."""
        return self.cells_at(self._positions[name])

    def cells_at(self, position: int) -> list[Cell]:
        """Return the column at a position, named or not."""
        chunks = (x.split("\0") if isinstance(x, str) else x for x in self._chunks[position])
        return list(itertools.chain.from_iterable(chunks))[self._kept]

    def _data_rows(
        self, rows: Iterable[Row], width: int, ragged: bool, notes: list[str]
    ) -> Iterator[Sequence[Cell]]:
        n_blank = n_blank_inside = n_overhanging = 0
        for number, cells in rows:
            # In a file of one column, "" is how a missing value is written.
            if not any(map(_is_filled, cells)) and (ragged or width > 1 or len(cells) != 1):
                n_blank += 1
                continue
            if len(cells) != width:
                overhangs = any(map(_is_filled, cells[width:]))
                if not ragged and (overhangs or len(cells) < width):
                    raise ValueError(
                        f"row {number} has {len(cells)} field(s), but the header has {width}. "
                        f"Correct it, or use --skip-row {number}, --separator or --header-row."
                    )
                n_overhanging += overhangs
                cells = [*cells[:width], *[""] * (width - len(cells))]
                if overhangs and not any(map(_is_filled, cells)):
                    continue
            n_blank_inside = n_blank
            self.row_numbers.append(number)
            yield cells
        if n_blank_inside:
            notes.append(f"Skipped {n_blank_inside} blank row(s).")
        if n_overhanging:
            notes.append("Cells to the right of the last named column are left out.")


def count_names(cells: Sequence[Cell], keys: set[str]) -> int:
    """Return how many of the expected names, given by `name_key`, a row holds."""
    return len(keys.intersection(name_key(str(cell)) for cell in cells))


def _above_notes(rows: Iterable[Row], width: int, notes: list[str]) -> Iterator[Row]:
    """Leave out the notes under a table: lone texts after a blank row, or that read like notes."""
    held: list[Row] = []
    wordy_data = False
    for row in rows:
        cells = row[1]
        if width > 1 and not (
            len(cells) >= width and _is_filled(cells[0]) and _is_filled(cells[1])
        ):
            filled = [cell for cell in cells if _is_filled(cell)]
            is_lone = len(filled) == 1 or len(cells) < width
            is_text = not any(map(looks_numeric, filled)) and (len(filled) == 1 or width > 2)
            if not filled or (
                is_lone and is_text and not wordy_data and (held or _NOTE.match(str(filled[0])))
            ):
                held.append(row)
                continue
        yield from (*held, row)
        held, wordy_data = [], width < 3 and bool(cells) and bool(_NOTE.match(str(cells[0])))
    if numbers := [number for number, cells in held if any(map(_is_filled, cells))]:
        notes.append(f"Left out the notes under the table, from row {numbers[0]} on.")


def _split_at_header(
    rows: Iterator[Row], header_row: int | None, keys: set[str], notes: list[str]
) -> tuple[int, Sequence[Cell], Iterator[Row]]:
    if header_row is not None:
        number, header = next((row for row in rows if row[0] >= header_row), (0, []))
        if number != header_row or not any(map(_is_filled, header)):
            raise ValueError(f"--header-row is {header_row}, but that row holds no names.")
        return number, header, rows
    rows = itertools.dropwhile(lambda row: not any(map(_is_filled, row[1])), rows)
    head = list(itertools.islice(rows, HEAD_ROWS))
    if not head:
        raise ValueError("the file is empty.")
    start = _find_header([cells for _, cells in head], keys)
    number, header = head[start]
    if start:
        notes.append(f"The header is row {number}. If it is not, use --header-row.")
    return number, header, itertools.chain(head[start + 1 :], rows)


def _find_header(rows: list[Sequence[Cell]], keys: set[str]) -> int:
    """Return the first row that spans the data: titles and export details are narrower."""
    filled = [{at for at, cell in enumerate(cells) if _is_filled(cell)} for cells in rows]
    written = [positions for positions in filled if positions]
    data = written[len(written) // 2 :]
    counts = Counter(itertools.chain.from_iterable(data))
    core = {at for at, count in counts.items() if count > len(data) / 2} or set(counts)
    best, best_merit = 0, (0, False, False)
    for index, cells in enumerate(rows):
        if len(filled[index] & core) < len(core) / 2:
            continue
        # An index column, as pandas and R write it, has no name.
        spans = core - filled[index] <= {0}
        is_wordy = not any(map(looks_numeric, cells))
        merit = (count_names(cells, keys), spans, is_wordy)
        has_data = spans and not is_wordy
        # A row with numbers is data, unless it shows more of the expected names.
        if merit > best_merit and not (has_data and best_merit[2] and merit[0] == best_merit[0]):
            best, best_merit = index, merit
        if best_merit[:2] == (len(keys), True) or (has_data and best_merit[0] == len(keys)):
            break
    return best


def _is_filled(cell: Cell) -> bool:
    return not isinstance(cell, str) or bool(cell.strip())


def looks_numeric(cell: Cell) -> bool:
    """Tell whether a cell is a bare number, with any decimal mark."""
    return not isinstance(cell, str) or _NUMBER.fullmatch(cell.strip()) is not None
