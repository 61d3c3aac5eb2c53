"""The bytes of a CSV or TSV file to numbered rows of text."""

import codecs
import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator

from .layout import HEAD_ROWS, Row
from .options import ReadOptions

# On a tie the earlier one wins: commas also occur inside names and numbers.
_SEPARATORS = "\t;|,"
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*\s*', re.IGNORECASE)
_MARKS = [
    (codecs.BOM_UTF32_LE, "utf-32"),  # starts like UTF-16's mark, so it comes first
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
]
# Appended as a last line, so that an open quote shows by swallowing it. No cell holds a NUL.
_END = "\0"


def read_delimited(
    data: bytes, options: ReadOptions, notes: list[str]
) -> tuple[Iterator[Row], str]:
    """Return the rows of a text file, each with its line number, and the separator."""
    encoding = _find_encoding(data, options.encoding, notes)
    stream = io.TextIOWrapper(io.BytesIO(data), encoding)
    lines = (line.replace("\0", "") for line in stream)
    head = list(itertools.islice(lines, HEAD_ROWS)) or [""]
    head[0] = head[0].lstrip("\ufeff")
    separator = options.separator
    if declared := _SEP_LINE.fullmatch(head[0]):
        head[0], separator = "\n", separator or declared[1]
    separator = separator or max(_SEPARATORS, key=lambda mark: _regularity(head, mark))
    return _rows(itertools.chain(head, lines), separator), separator


def _find_encoding(data: bytes, given: str | None, notes: list[str]) -> str:
    encoding = given or next((name for mark, name in _MARKS if data.startswith(mark)), None)
    if encoding is None:
        start = data[:2000]
        even, odd = start[::2].count(0), start[1::2].count(0)
        if abs(even - odd) > len(start) / 8:  # UTF-16 with no mark: ASCII has a zero byte
            encoding = "utf-16-be" if even > odd else "utf-16-le"
        elif len(re.findall(rb"[\x01-\x08\x0e-\x1a]", start)) > len(start) / 50:
            raise ValueError("this is not a CSV, TSV, Parquet or xlsx file.")
    for candidate in [encoding] if encoding else ["utf-8", "cp1252"]:
        try:
            data.decode(candidate)
        except UnicodeError:
            continue
        except LookupError:
            raise ValueError(f"--encoding {candidate!r} is not a known text encoding.") from None
        if candidate == "cp1252" and not encoding:
            notes.append("Not UTF-8, so read as Windows-1252. If text looks wrong, use --encoding.")
        return candidate
    raise ValueError(
        f"the text is not valid {encoding or 'UTF-8 or Windows-1252'}. "
        "Name its encoding with --encoding."
    )


def _regularity(lines: list[str], separator: str) -> tuple[int, bool]:
    """Return how many rows this separator splits into one same number of fields."""
    widths: Counter[int] = Counter()
    try:
        for fields in csv.reader(lines, delimiter=separator, skipinitialspace=True):
            widths[len(fields)] += 1
    except csv.Error:
        return 0, False
    split = max((count for width, count in widths.items() if width > 1), default=0)
    return split, not split and separator == ","


def _rows(lines: Iterable[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(itertools.chain(lines, [_END]), delimiter=separator, skipinitialspace=True)
    number = 1
    try:
        for fields in reader:
            if fields == [_END]:
                return
            if fields and fields[-1].endswith(_END):
                break
            yield number, fields
            number = reader.line_num + 1
    except csv.Error as error:
        raise ValueError(f"row {number} cannot be read ({error}). Is a quote left open?") from None
    raise ValueError(f"a quote that opens in row {number} is never closed.")
