"""A file of any format that we read to typed columns."""

import contextlib
import functools
import gzip
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..inputs import as_table
from ..meanings import is_numbering
from ..names import clean_text, match_names, name_key
from ..readers import ColumnReader, level_text, value_kind
from .attribute_relation import read_arff
from .cells import CellColumn
from .delimited import read_delimited, read_head, read_lines
from .layout import Cell, Grid
from .odd_rows import check_ends
from .options import ReadOptions, Spelling
from .spelled_numbers import evident_mark
from .typed_files import read_typed
from .workbook import read_workbook


def read_table(
    path: str | os.PathLike[str],
    options: ReadOptions | None = None,
    *,
    expected: Sequence[str] = (),
) -> "TableFile":
    """Open a table, whose format is told by its content and not by its name.

    `expected` names columns that the table should have, which helps to find its sheet and header.
    A file that cannot be read, or can be read in two ways, raises a ValueError that names it.
    """
    return TableFile(Path(path), options or ReadOptions(), expected)


class TableFile:
    """An opened table. Columns are typed on request, so a fault in an unused one does no harm."""

    def __init__(self, path: Path, options: ReadOptions, expected: Sequence[str]) -> None:
        self.path, self._options = path, options
        #: What was assumed or left out so far, for the user to see.
        self.notes: list[str] = []
        self._separator: str | None = None
        self._spellings: dict[str, Spelling] = {}
        with self._naming_the_file():
            self._source = self._open(_read_bytes(path), set(map(name_key, expected)))
            if isinstance(self._source, Grid):
                check_ends(self._source, self.notes)
        if isinstance(self._source, Grid):
            self.names, self.row_numbers = self._source.names, self._source.row_numbers
        else:
            self.names, self.row_numbers = list(self._source), list(self._source.index)
        self._index = pd.Index(self.row_numbers)

    def find(self, wanted: Sequence[str]) -> list[str]:
        """Return the file's spelling of each name: case, padding and underscores may differ."""
        with self._naming_the_file():
            return match_names(wanted, self.names)

    def frame(self, kinds: Mapping[str, str | None] | None = None) -> pd.DataFrame:
        """Return the columns named in `kinds` (by default all), indexed by row number."""
        kinds = dict.fromkeys(self.names) if kinds is None else kinds
        columns = {name: self.column(name, kind) for name, kind in kinds.items()}
        return pd.DataFrame(columns, index=self._index, copy=False)

    def spellings(self) -> dict[str, Spelling]:
        """Tell how the columns that were read are written. They share the file's decimal mark."""
        marks = {one.decimal for one in self._spellings.values()} - {None}
        shared = marks.pop() if len(marks) == 1 else self._options.decimal
        return {
            name: replace(one, decimal=one.decimal or shared, separator=self._separator)
            for name, one in self._spellings.items()
        }

    def column(
        self, name: str, kind: str | None = None, known: Spelling | None = None
    ) -> pd.Series:
        """Return a column as "number", "duration", "flag", "category" or "date", or as it looks.

        "category" keeps the text as it was written. `known` is how a training file wrote it.
        """
        known = known or Spelling()
        known = replace(known, missing=(*dict.fromkeys([*known.missing, *self._options.missing]),))
        with self._naming_the_file():
            cells = self._cells(name, kind, known.missing)
            if not isinstance(cells, pd.Series):
                marks = functools.partial(self._likely_marks, name, known)
                column = CellColumn(
                    name, cells, self.row_numbers, self._options, marks, self.notes, known
                )
                values, known = column.read(kind), column.spelling
                cells = pd.Series(values, index=self._index, name=name, dtype=values.dtype)
        self._spellings[name] = known
        if cells.dtype.kind == "f":
            self.refuse(np.isinf(cells), name, "is infinite", "Correct it, or use --missing")
        return cells

    def refuse(self, wrong: pd.Series, name: str, fault: str, advice: str) -> None:
        """Raise for the first row of a column that is `wrong`, if there is one."""
        if wrong.any():
            raise ValueError(
                f"{self.path}: column {name!r} {fault} in row {wrong.idxmax()}. {advice}."
            )

    def _open(self, data: bytes, keys: set[str]) -> Grid | pd.DataFrame:
        options, notes = self._options, self.notes
        if (typed := read_typed(data, self.path, options.encoding)) is not None:
            return _tidy(typed, options.skip_row)
        if data.startswith(b"\xd0\xcf\x11\xe0"):
            raise ValueError("this is an old or encrypted Excel file. Save it as xlsx or CSV.")
        if data.startswith(b"PK\x03\x04"):
            sheet = read_workbook(data, options.sheet, keys, notes)
            return Grid(sheet, options, keys, notes, ragged=True)
        lines = read_lines(data, options.encoding, notes)
        comments, head = read_head(lines)
        if head[0].lower().split()[:1] == ["@relation"]:
            return _tidy(read_arff([*comments, *head, *lines]), options.skip_row)
        rows, self._separator = read_delimited(comments, head, lines, options, keys, notes)
        return Grid(rows, options, keys, notes, ragged=False)

    def _cells(
        self, name: str, kind: str | None, missing: Sequence[str] = ()
    ) -> Sequence[Cell] | pd.Series:
        """Return a column's cells, or the column itself if the file has already typed it."""
        if isinstance(self._source, Grid):
            return self._source.cells(name)
        reader = ColumnReader(series := self._source[name])
        is_text = pd.api.types.infer_dtype(series) in ("string", "time")
        is_typed = not is_text and (kind is None or value_kind(series) != "category")
        if kind != "category" and (is_typed or (kind is None and is_numbering(reader))):
            if not missing:
                return series
            return series.mask(series.astype(object).map(level_text).isin(missing))
        codes, texts = reader.levels
        return list(np.append(texts, "")[codes])

    def _likely_marks(self, name: str, known: Spelling) -> set[str]:
        """Return the decimal marks that are plausible for a column of values such as 1.234."""
        saved_alike = known.separator == self._separator or len(self.names) == 1
        if known.decimal and saved_alike and not self._evident_marks:
            return {known.decimal}
        marks = self._evident_marks | ({"."} if self._separator == "," else set())
        if marks or self._separator == ";":
            return marks
        return set() if any("," in str(cell) for cell in self._cells(name, "category")) else {"."}

    @functools.cached_property
    def _evident_marks(self) -> set[str]:
        names = self.names if isinstance(self._source, Grid) else []
        heads = (self._cells(name, None)[:200] for name in names)
        texts = ([clean_text(c) for c in head if isinstance(c, str) and c] for head in heads)
        return {mark for cells in texts if (mark := evident_mark(cells))}

    @contextlib.contextmanager
    def _naming_the_file(self) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{self.path}: {error}") from None


def _read_bytes(path: Path) -> bytes:
    data = path.read_bytes()
    try:
        return gzip.decompress(data) if data.startswith(b"\x1f\x8b") else data
    except (OSError, EOFError, zlib.error) as error:
        raise ValueError(f"the gzip data is damaged ({error}).") from None


def _tidy(frame: pd.DataFrame, skipped: Sequence[int]) -> pd.DataFrame:
    frame.columns = [clean_text(str(name)) for name in frame.columns]
    frame = frame.drop(index=list(skipped), errors="ignore")
    if frame.empty:
        raise ValueError("the table is empty.")
    return as_table(frame)
