"""The bytes of a text file to numbered rows of cells."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from operator import contains
from typing import Any

import chardet

from .layout import HEAD_ROWS, Row, count_names, looks_numeric
from .options import ReadOptions

# On a tie the earlier one wins: commas also occur inside names and numbers.
_SEPARATORS = "\t;|,"
#: Stands for a tab or a run of spaces, between cells that may hold single spaces.
_GAP = r"\s{2,}|\t"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\s*', re.IGNORECASE)
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
# Appended as a last line, so that an open quote shows by swallowing it. No cell holds a NUL.
_END = "\0"


def read_lines(data: bytes, encoding: str | None, notes: list[str]) -> Iterator[str]:
    """Decode a file line by line."""
    found = (
        encoding
        or chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    )
    if found is None:
        raise ValueError("this is not a CSV, TSV, ARFF, Parquet, xlsx, Stata, SPSS or SAS file.")
    try:
        data.decode(found)
    except UnicodeError:
        raise ValueError(f"the text is not valid {found}. Name its --encoding.") from None
    except LookupError:
        raise ValueError(f"--encoding {found!r} is not a known text encoding.") from None
    if found == "Windows-1252" and not encoding and not data.isascii():
        notes.append("Not UTF-8, so read as Windows-1252. If text looks wrong, use --encoding.")
    lines = (line.replace("\0", "") for line in io.TextIOWrapper(io.BytesIO(data), found))
    return itertools.chain([next(lines, "").lstrip("\ufeff")], lines)


def read_head(lines: Iterator[str]) -> tuple[list[str], list[str]]:
    """Return the comments and blank lines at the top, and the first lines below them."""
    comments: list[str] = []
    for line in lines:
        if line.strip() and not line.lstrip().startswith(("#", "%", "//")):
            return comments, [line, *itertools.islice(lines, HEAD_ROWS)]
        comments.append(line)
    return comments, [""]


def read_delimited(
    comments: list[str],
    head: list[str],
    rest: Iterator[str],
    options: ReadOptions,
    keys: set[str],
    notes: list[str],
) -> tuple[Iterator[Row], str]:
    """Return the rows, each with its line number, and the separator."""
    csv.field_size_limit(2**31 - 1)
    separator = options.separator
    if declared := _SEP_LINE.fullmatch(head[0]):
        head[0], separator = "\n", separator or declared[1]
    separator = separator or _find_separator(comments, head, keys)
    first: list[str] = next(_split(head, separator), [])
    # A header may start with # too. Then it has the names, and the next line does not repeat it.
    rivals = [row for row in _naming(comments, separator, keys) if len(row) == len(first)]
    is_header = count_names(first, keys) and not any(map(looks_numeric, first))
    if is_header and not options.header_row and all(all(map(contains, x, first)) for x in rivals):
        comments = ["\n"] * len(comments)
    elif separator in (" ", _GAP) and not options.separator:
        comments = [line.lstrip("# ") for line in comments]  # as NumPy writes a header
    return _rows(itertools.chain(comments, head, rest), separator, notes), separator


def _split(lines: Iterable[str], separator: str) -> Any:
    if separator == _GAP:
        lines, separator = (re.sub(_GAP, "\t", line.strip()) for line in lines), "\t"
    return csv.reader(lines, delimiter=separator, skipinitialspace=True)


def _naming(comments: list[str], separator: str, keys: set[str]) -> list[list[str]]:
    rows = (next(_split([line], separator)) for line in comments[-HEAD_ROWS:])
    return [row for row in rows if count_names(row, keys)]


def _find_separator(comments: list[str], head: list[str], keys: set[str]) -> str:
    """Return what splits the most rows alike. Spaces must also show more of the expected names."""
    alike, named = {}, {}
    for mark in [*_SEPARATORS, _GAP, " "]:
        rows = [*_naming(comments, mark, keys), *_split(head, mark)]
        alike[mark] = max(Counter(len(row) for row in rows if len(row) > 1).values(), default=0)
        named[mark] = max((count_names(row, keys) for row in rows), default=0)
    best = max(_SEPARATORS, key=alike.__getitem__) if any(map(alike.get, _SEPARATORS)) else ","
    spaces = max([_GAP, " "], key=lambda mark: (named[mark], alike[mark]))
    return spaces if named[spaces] > named[best] and alike[spaces] >= alike[best] else best


def _rows(lines: Iterable[str], separator: str, notes: list[str]) -> Iterator[Row]:
    lines, unparsed = itertools.tee(itertools.chain(lines, [_END]))
    reader, number = _split(lines, separator), 1
    for fields in reader:
        record = list(itertools.islice(unparsed, reader.line_num + 1 - number))
        if len(record) > 1 and _swallows_rows(record, fields, separator, number, notes):
            if separator != "\t":
                raise ValueError(
                    f"a quote that opens in row {number} is not closed there. Remove it, or write "
                    'it as "" inside a quoted cell.'
                )
            # Many programs write TSV with no quoting, so there a quote is only a character.
            yield from enumerate((line.strip("\n\0").split("\t") for line in record), number)
        elif record != [_END]:
            yield number, fields
        number += len(record)


def _swallows_rows(
    lines: list[str], fields: list[str], separator: str, number: int, notes: list[str]
) -> bool:
    """Tell a stray quote from a cell of several lines."""
    mark = re.escape(separator)
    cell = rf' *+(?:"(?:[^"]++|"")*+"(?:(?!{mark}) )*|(?!")[^{mark}\n]*+)'
    if lines[-1] == _END or not re.fullmatch(rf"{cell}(?:{mark}{cell})*+\n?", "".join(lines)):
        return True
    rows = [line.split(separator) for line in lines if line.strip()]
    if len(fields) == 1 or any(len(row) != len(fields) for row in rows):
        return False
    numeric = [at for at, text in enumerate(fields) if "\n" not in text and looks_numeric(text)]
    if numeric and all(looks_numeric(row[at]) for row in rows for at in numeric):
        return True
    note = "Some quoted cells span lines that could be rows. Check for a stray quote in row "
    if not any(told.startswith(note) for told in notes):
        notes.append(f"{note}{number}.")
    return False
