"""Where results go: checked before the work, and written whole or not at all."""

import errno
import gzip
import os
import re
import sys
import tempfile
import unicodedata
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import pandas as pd

from ..model.files import write_atomically
from ..tables.files.spelled_numbers import read_number

_STDOUT = Path("-")
_NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".json")


def check_outputs(outputs: Mapping[str, Path | None], *inputs: Path | None) -> None:
    """Refuse a file, given by its option, that cannot be written or that something else needs."""
    taken = [(path, "an input") for path in inputs if path is not None]
    for option, path in outputs.items():
        if path is None or path == _STDOUT or _is_stream(path):
            continue
        for other, role in taken:
            if _same_file(path, other):
                raise ValueError(f"{option} {path} would overwrite {role}. Choose another name.")
        taken.append((path, f"the file of {option}"))
        try:
            if path.is_dir():
                raise OSError(errno.EISDIR, os.strerror(errno.EISDIR))
            if path.exists() and not os.access(path, os.W_OK):
                raise OSError(errno.EACCES, os.strerror(errno.EACCES))
            with tempfile.TemporaryFile(dir=os.path.dirname(os.path.realpath(path))):
                pass
        except FileNotFoundError:
            raise ValueError(f"{option} {path}: the folder {path.parent} does not exist.") from None
        except OSError as error:
            raise ValueError(f"{option} {path} cannot be written: {error.strerror}.") from None


def check_files(outputs: Mapping[str, Path | None], *inputs: Path | None) -> None:
    """Check outputs as above, for a command that prints something else to stdout."""
    for option, path in outputs.items():
        if path == _STDOUT:
            raise ValueError(f"{option} needs a file's name: stdout shows the results.")
    check_outputs(outputs, *inputs)


def check_csv_name(path: Path | None) -> None:
    """Refuse a name that promises another format."""
    if path is not None and path.suffix.lower() in _NOT_CSV:
        raise ValueError(f"--output {path}: the output is CSV. Name it .csv, .tsv or .csv.gz.")


def write(path: Path | None, text: str) -> None:
    """Write UTF-8 to a file, or to stdout."""
    data = text.encode("utf-8", "backslashreplace")
    if path is None or path == _STDOUT:
        rest = memoryview(data)
        while rest:  # An unbuffered stdout may take only a part.
            rest = rest[sys.stdout.buffer.write(rest) :]
        sys.stdout.buffer.flush()
    else:
        packed = path.suffix.lower() == ".gz"
        write_atomically(path, gzip.compress(data, mtime=0) if packed else data)


def write_csv(path: Path | None, table: pd.DataFrame, *, verbatim: bool) -> None:
    """Write a table, whose text stays text in a spreadsheet unless it is ``verbatim``."""
    if not verbatim:
        table = table.copy(deep=False)
        for position, dtype in enumerate(table.dtypes):
            if dtype.kind not in "biuf":
                column = table.iloc[:, position].astype("category")
                table.isetitem(position, column.map(inert, na_action="ignore"))
        table.columns = [inert(name) for name in table.columns]
    is_tsv = path is not None and path.name.lower().removesuffix(".gz").endswith(".tsv")
    # With CRLF as the ending, every Python quotes a cell that holds either character.
    parts = table.to_csv(index=False, sep="\t" if is_tsv else ",", lineterminator="\r\n").split('"')
    parts[::2] = [unquoted.replace("\r\n", "\n") for unquoted in parts[::2]]
    write(path, '"'.join(parts))


def inert(cell: Any) -> Any:
    """Put ' before text that a spreadsheet would run. Numbers and bare signs run nothing."""
    if not isinstance(cell, str):
        return cell
    text = unicodedata.normalize("NFKC", cell).strip()
    if not text.startswith(("=", "+", "-", "@")) or not text.strip("+-"):
        return cell
    is_number = any(read_number(text, mark) is not None for mark in ".,")
    # An amount such as -A$1 is also a reference to a cell.
    return cell if is_number and not re.search(r"[A-Z]\$|[A-Z]{2}|R", text) else f"'{cell}"


def _is_stream(path: Path) -> bool:
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)


def _same_file(one: Path, other: Path) -> bool:
    if os.path.exists(one) and os.path.exists(other):
        return one.samefile(other)
    return os.path.realpath(one) == os.path.realpath(other)
