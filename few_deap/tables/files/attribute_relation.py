"""The lines of an ARFF file to a DataFrame of the declared types."""

import re
from typing import Any

import pandas as pd

from ..readers import parse_number

_QUOTED = r""""(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'"""
_ATTRIBUTE = re.compile(rf"\s*@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+)\s*(.*)", re.I)
_VALUE = re.compile(rf"{_QUOTED}|%.*|[^\s,{{}}%](?:[^\t,{{}}%]*[^\s,{{}}%])?")
_SPARSE_ENTRY = re.compile(rf"(\d+)\s+({_VALUE.pattern})")
_DATE_FIELDS = {"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "SSS": "%f", "a": "%p"}
_DATE_FIELDS |= {"M": "%m", "d": "%d", "H": "%H", "h": "%I", "m": "%M", "s": "%S", "E": "%a"}
_DATE_FIELDS |= dict.fromkeys("XZ", "%z")


def read_arff(lines: list[str]) -> pd.DataFrame:
    """Return the table, indexed by line number. A nominal or string attribute is a category."""
    numbered = ((at, x.strip()) for at, x in enumerate(lines, 1) if x.strip()[:1] not in "%")
    attributes = []
    for _, line in numbered:
        if line.lower().startswith("@data"):
            break
        attributes += [found.groups()] if (found := _ATTRIBUTE.fullmatch(line)) else []
    # A sparse row leaves out each 0, which for a nominal attribute is its first level.
    zeros = [[*_values(kind), "?"][0] if kind[0] == "{" else "0" for _, kind, _ in attributes]
    rows = {}
    for number, line in numbered:
        rows[number] = _values(line)
        if line[0] == "{":
            entries = {int(at): value for at, value in _SPARSE_ENTRY.findall(line)}
            rows[number] = [*(entries.pop(at, zero) for at, zero in enumerate(zeros)), *entries]
        if len(rows[number]) != len(zeros):
            raise ValueError(f"the ARFF data needs {len(zeros)} values in line {number}.")
    texts = pd.DataFrame(list(rows.values()), list(rows), range(len(zeros)), dtype=object)
    columns = [_typed(texts[at], *attribute) for at, attribute in enumerate(attributes)]
    return pd.concat(columns, axis=1) if columns else texts


def _values(text: str) -> list[Any]:
    return [value for value in _VALUE.findall(text) if value[0] != "%"]


def _unquoted(text: str) -> str:
    if not text.startswith(("'", '"')):
        return text
    return re.sub(r"\\(.)", lambda x: {"n": "\n", "t": "\t", "r": "\r"}.get(x[1], x[1]), text[1:-1])


def _typed(cells: pd.Series, name: str, kind: str, detail: str) -> pd.Series:
    texts = cells[cells != "?"].map(_unquoted).astype(object).rename(_unquoted(name))
    if kind.lower() in ("numeric", "real", "integer"):
        values = texts.map(parse_number).astype(float)
    elif kind.lower() == "date":
        java = _unquoted(next(iter(_values(detail)), ""))
        form = re.sub(r"'(.*?)'|([a-zA-Z])\2*", _date_field, java) or "ISO8601"
        values = pd.to_datetime(texts, format=form, errors="coerce", utc="%z" in form)
    elif kind[0] == "{" or kind.lower() == "string":
        levels = list(map(_unquoted, _values(kind))) if kind[0] == "{" else texts
        values = texts.where(texts.isin(levels)).astype("category")
    else:
        raise ValueError(f"the ARFF attribute {name} has the type {kind}, which is not supported.")
    if (wrong := values.isna() & (texts.str.lower() != "nan")).any():
        raise ValueError(
            f"the ARFF attribute {name} is declared {f'{kind} {detail}'.strip():.60}, but has "
            f"{texts[wrong].iloc[0]!r:.60} in line {wrong.idxmax()}."
        )
    return values.reindex(cells.index)


def _date_field(found: re.Match[str]) -> str:
    """Turn a field of Java's date patterns into one of strptime's."""
    return found[1] or _DATE_FIELDS.get(found[0], _DATE_FIELDS.get(found[2], found[0]))
