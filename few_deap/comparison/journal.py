"""The file from which a comparison resumes: one JSON record on each line."""

import dataclasses
import hashlib
import inspect
import json
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd

Record = dict[str, Any]
#: A run is the same as an earlier one if these are.
KEY = ("problem", "variant", "seed", "setup")
_START = '{"problem": '


def key_of(record: Record) -> tuple[Any, ...]:
    """Give what identifies a run."""
    return tuple(record[name] for name in KEY)


def read(path: Path) -> dict[tuple[Any, ...], Record]:
    """Give each run's latest record, the oldest first. A line that a crash cut short is skipped."""
    records: dict[tuple[Any, ...], Record] = {}
    for line in path.read_text("utf-8", "replace").splitlines() if path.exists() else ():
        if not _START.startswith(line[: len(_START)]):
            raise ValueError(f"{path} is not a results file of compare. Choose another path.")
        with suppress(ValueError):
            key = key_of(record := json.loads(line))
            records.pop(key, None)
            records[key] = record
    return records


def append(path: Path, record: Record) -> None:
    """Add a record, on a line of its own."""
    line = json.dumps({name: record[name] for name in KEY} | record).encode()
    with path.open("ab+") as file:
        file.seek(max(file.tell() - 1, 0))
        start = b"" if file.read(1) in (b"", b"\n") else b"\n"
        file.write(start + line + b"\n")


def as_stored(record: Record) -> Record:
    """Give a record as the file would, so that a resumed comparison equals a fresh one."""

    def plain(value: Any) -> Any:
        return value.tolist() if isinstance(value, np.generic | np.ndarray) else str(value)

    return dict(json.loads(json.dumps(record, default=plain)))


def fingerprint(value: Any) -> str:
    """Sum up a variant, a problem or a protocol, alike in every process."""
    return hashlib.sha256(repr(_described(value)).encode()).hexdigest()[:16]


def _described(value: Any) -> Any:
    if isinstance(value, np.ndarray | pd.DataFrame | pd.Series):
        table = pd.DataFrame(value)
        cells = pd.util.hash_pandas_object(table, index=False).to_numpy()
        return table.columns.tolist(), joblib.hash(cells)
    if isinstance(value, Mapping):
        return [(str(name), _described(item)) for name, item in value.items()]
    if isinstance(value, list | tuple):
        return [_described(item) for item in value]
    if isinstance(value, set | frozenset):
        return sorted(repr(_described(item)) for item in value)
    if isinstance(value, partial):
        return _described([value.func, value.args, value.keywords])
    if inspect.isfunction(value):
        # Functions from one factory differ only in the plain values that they have captured.
        held = [*inspect.getclosurevars(value).nonlocals.values(), *(value.__defaults__ or ())]
        plain = [one for one in held if isinstance(one, int | float | str)]
        with suppress(OSError):  # A function that was typed at a prompt has no source.
            return inspect.getsource(value), plain
        return value.__code__.co_code, _described(value.__code__.co_consts), plain
    if not isinstance(value, type) and hasattr(value, "get_params"):
        return type(value).__name__, _described(value.get_params(deep=False))
    if not isinstance(value, type) and dataclasses.is_dataclass(value):
        return type(value).__name__, _described(vars(value))
    return re.sub(r" at 0x[0-9a-fA-F]+", "", repr(value))
