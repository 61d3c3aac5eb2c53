"""A CSV, TSV, ARFF, Parquet or xlsx file to typed columns."""

import contextlib
import functools
import gzip
import io
import os
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from ..inputs import as_table
from ..names import clean_text, match_names, name_key
from ..readers import ColumnReader, level_text
from .attribute_relation import read_arff
from .cells import CellColumn
from .delimited import read_delimited, read_head, read_lines
from .layout import Cell, Grid
from .options import ReadOptions
from .spelled_numbers import evident_mark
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
        with self._naming_the_file():
            self._source = self._open(_read_bytes(path), set(map(name_key, expected)))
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

    def column(self, name: str, kind: str | None = None) -> pd.Series:
        """Return a column as "number", "duration", "flag", "category" or "date", or as it looks.

        "category" keeps the text as it was written.
        """
        with self._naming_the_file():
            cells = self._cells(name, kind)
            if not isinstance(cells, pd.Series):
                marks = functools.partial(self._likely_marks, name)
                column = CellColumn(name, cells, self.row_numbers, self._options, marks, self.notes)
                values = column.read(kind)
                cells = pd.Series(values, index=self._index, name=name, dtype=values.dtype)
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
        if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or b"\0" in data[:100]):
            return _tidy(_read_parquet(data), options.skip_row)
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

    def _cells(self, name: str, kind: str | None) -> Sequence[Cell] | pd.Series:
        """Return a column's cells, or the column itself if the file has already typed it."""
        if isinstance(self._source, Grid):
            return self._source.cells(name)
        series = self._source[name]
        if kind != "category" and pd.api.types.infer_dtype(series) != "string":
            if not self._options.missing:
                return series
            return series.mask(series.astype(object).map(level_text).isin(self._options.missing))
        codes, texts = ColumnReader(series).levels
        return list(np.append(texts, "")[codes])

    def _likely_marks(self, name: str) -> set[str]:
        """Return the decimal marks that are plausible for a column of values such as 1.234."""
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


def _read_parquet(data: bytes) -> pd.DataFrame:
    try:
        import pyarrow.parquet
    except ImportError:
        raise ValueError("reading Parquet needs pyarrow: pip install pyarrow") from None
    # The defaults turn integers with a null into floats, and wrap INT96 dates after 2262.
    exact = {pyarrow.int64(): pd.Int64Dtype(), pyarrow.uint64(): pd.UInt64Dtype()}
    try:
        file = pyarrow.parquet.ParquetFile(io.BytesIO(data), coerce_int96_timestamp_unit="us")
        frame = file.read().to_pandas(types_mapper=exact.get)
    except (pyarrow.ArrowException, OSError) as error:
        raise ValueError(f"this is not a readable Parquet file ({error}).") from None
    if named := [name for name in frame.index.names if name is not None and name not in frame]:
        frame = frame.reset_index(named)
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def _tidy(frame: pd.DataFrame, skipped: Sequence[int]) -> pd.DataFrame:
    frame.columns = [clean_text(str(name)) for name in frame.columns]
    frame = frame.drop(index=list(skipped), errors="ignore")
    if frame.empty:
        raise ValueError("the table is empty.")
    return as_table(frame)
