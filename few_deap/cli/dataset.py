"""A file and the roles of its columns, as what a fit needs."""

import csv
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..data.survival import survival_target
from ..data.table_evidence import table_evidence
from ..gp.operators import Array
from ..tables import ReadOptions, TableFile, read_table
from ..tables.files.options import Spelling
from ..tables.files.spelled_numbers import read_number
from ..tables.names import clean_text, counted, list_names, name_key
from ..tables.readers import ColumnReader
from .column_notes import nearly_numbers, suspect_columns
from .target import describe_task, read_target

_EVENTS = {"true": 1, "yes": 1, "false": 0, "no": 0}


@dataclass(frozen=True)
class Dataset:
    """Rows to learn from, with what the user should know about them."""

    X: pd.DataFrame
    y: pd.Series
    weights: Array | None
    groups: Array | None
    classify: bool
    task_line: str
    notes: list[str]
    #: For survival, whether each row had its event. ``y`` is then the time.
    events: Array | None = None
    #: How the file wrote each input.
    spellings: Mapping[str, Spelling] = field(default_factory=dict)

    @property
    def target(self) -> Any:
        """What ``fit`` takes as y."""
        return self.y if self.events is None else survival_target(self.events, self.y)

    def __len__(self) -> int:
        return len(self.y)

    def spelled(self, name: str) -> str:
        """Give the file's spelling of a name. One that no column or several have stays as it is."""
        alike = [str(own) for own in (*self.X, self.y.name) if name_key(str(own)) == name_key(name)]
        return alike[0] if len(alike) == 1 else name

    def take(self, rows: Array) -> "Dataset":
        """Give the rows at these positions."""
        weights, groups = (None if x is None else x[rows] for x in (self.weights, self.groups))
        X, y = self.X.iloc[rows], self.y.iloc[rows]
        events = None if self.events is None else self.events[rows]
        return replace(self, X=X, y=y, weights=weights, groups=groups, events=events)


def find_columns(table: TableFile, values: Iterable[str]) -> list[str]:
    """Find the columns of a repeatable option. Commas part names, unless one name has them."""
    known = set(map(name_key, table.names))
    lists = ([value] if name_key(value) in known else value.split(",") for value in values)
    wanted = [name for names in lists for name in names if name.strip()]
    return list(dict.fromkeys(table.find([name])[0] for name in wanted))


def read_dataset(
    path: Path,
    roles: Mapping[str, Any],
    reading: Mapping[str, Any],
    inputs: Mapping[str, str | None] | None = None,
    known: Mapping[str, Spelling] | None = None,
) -> Dataset:
    """Read a file. ``inputs`` and ``known`` are an earlier model's kinds and spellings."""
    single = {
        role: roles[role]
        for role in ("target", "event", "group", "weight")
        if roles.get(role) is not None
    }
    table = read_table(path, ReadOptions(**reading), expected=list(single.values()))
    named = {role: table.find([name])[0] for role, name in single.items()}
    target, ignored = named["target"], find_columns(table, roles["ignore"])
    for role in ("event", "group", "weight", "ignore"):
        if target in (ignored if role == "ignore" else [named.get(role)]):
            raise ValueError(f"{target!r} is the target, so it cannot be given to --{role}.")
    orders = dict(_order(table, value) for value in roles.get("ordered", ()))
    kinds = _kinds(table, roles, orders)
    if inputs is None:
        others = {*named.values(), *ignored}
        inputs = {name: kinds.get(name) for name in table.names if name not in others}
    if strays := [name for name in orders if name not in inputs]:
        raise ValueError(f"--ordered: {strays[0]!r} is not an input column.")
    if not inputs:
        raise ValueError(f"{path}: no column is left to predict {target!r} from.")

    y, classify, reason = read_target(table, target, roles["task"], kinds.get(target))
    found = dict(zip(inputs, table.find(list(inputs)), strict=True))
    columns = {x: table.column(found[x], kind, (known or {}).get(x)) for x, kind in inputs.items()}
    X, spelled = pd.DataFrame(columns, copy=False), table.spellings()
    # After the inputs: a row of units has no label either, and their error says more.
    rows = _labelled_rows(table, y, roles["skip_unlabelled"])
    X = X.loc[rows]
    for name, order in orders.items():
        X[name] = _in_order(table, X[name], order)
    weights = _weights(table, named["weight"], rows) if "weight" in named else None
    groups = _groups(table, named["group"], rows) if "group" in named else None
    notes = [*table.notes, *suspect_columns(X, y if classify else None), *nearly_numbers(X, kinds)]
    line = describe_task(y, classify, reason, inferred=roles["task"] is None)
    events = None
    if "event" in named:
        table.refuse(y < 0, target, "is negative", "A time must be zero or more")
        events = _events(table, named["event"], rows)
        line = (
            f"Task: survival, with {counted(int(events.sum()), 'event')} and the time {target!r}."
        )
    data = Dataset(X, y, weights, groups, classify, line, list(dict.fromkeys(notes)), events)
    data = replace(data, spellings={name: spelled[found[name]] for name in inputs})
    if weights is None:
        return data
    # Counts are expanded here, so that the test holds observations and not whole cells.
    evidence = table_evidence(X, data.target, weights)
    if evidence.from_counts:
        data.notes.append(f"The weights are taken for counts, of {weights.sum():,.0f} rows in all.")
    return replace(data.take(evidence.rows), weights=evidence.weights)


def _kinds(table: TableFile, roles: Mapping[str, Any], ordered: Iterable[str]) -> dict[str, str]:
    categories, numbers = (find_columns(table, roles[key]) for key in ("categorical", "numeric"))
    if both := [name for name in categories if name in numbers]:
        raise ValueError(f"{list_names(both)} cannot be both --categorical and --numeric.")
    if both := [name for name in ordered if name in numbers]:
        raise ValueError(f"{list_names(both)} cannot be both --ordered and --numeric.")
    return dict.fromkeys([*categories, *ordered], "category") | dict.fromkeys(numbers, "number")


def _order(table: TableFile, value: str) -> tuple[str, list[str]]:
    """Read ``COLUMN=a,b,c``. Both the name and the levels may hold an equals sign."""
    known = set(map(name_key, table.names))
    signs = [at for at, char in enumerate(value) if char == "="]
    at = next(
        (at for at in signs if name_key(value[:at]) in known), signs[0] if signs else len(value)
    )
    cells = csv.reader(value[at + 1 :].splitlines(), skipinitialspace=True)
    levels = [clean_text(level) for row in cells for level in row]
    if len(levels) < 2 or len(set(levels)) < len(levels) or "" in levels:
        raise ValueError(
            f"--ordered needs a column and two or more different levels, such as "
            f"size=small,medium,large; got {value!r}."
        )
    return table.find([value[:at]])[0], levels


def _in_order(table: TableFile, column: pd.Series, order: list[str]) -> pd.Series:
    unlisted = column.notna() & ~column.isin(order)
    if unlisted.any():
        found = f"has {column[unlisted].iloc[0]!r:.60}"
        table.refuse(unlisted, str(column.name), found, "List every level in --ordered")
    return column.astype(object).astype(pd.CategoricalDtype(order, ordered=True))


def _labelled_rows(table: TableFile, y: pd.Series, skip: bool) -> pd.Index:
    every = pd.Index(table.row_numbers)
    if not skip:
        advice = "Fill it in, or leave out such rows with --skip-unlabelled"
        table.refuse(pd.Series(~every.isin(y.index), every), str(y.name), "has no value", advice)
    elif len(y) < len(every):
        table.notes.append(f"Left out {counted(len(every) - len(y), 'row')} with no {y.name!r}.")
    return y.index


def _weights(table: TableFile, name: str, rows: pd.Index) -> Array:
    weights = pd.Series(ColumnReader(table.column(name, "number")[rows]).values("number"), rows)
    table.refuse(weights.isna(), name, "has no value", "Every row needs a weight")
    table.refuse(weights < 0, name, "is negative", "Weights must be zero or more")
    if not weights.any():
        raise ValueError(f"{table.path}: the weight {name!r} is zero in every row.")
    if n_zeros := int((weights == 0).sum()):
        table.notes.append(f"Left out {counted(n_zeros, 'row')} of weight zero.")
    return np.asarray(weights)


def _events(table: TableFile, name: str, rows: pd.Index) -> Array:
    texts = table.column(name, "category")[rows].astype(object)
    table.refuse(texts.isna(), name, "has no value", "Every row needs its event or censoring")
    meanings = {text: _EVENTS.get(text.lower(), read_number(text, ".")) for text in texts.unique()}
    events = texts.map(meanings)
    if (odd := ~events.isin([0, 1])).any():
        advice = "Write 1, true or yes for an event, and 0, false or no for censoring"
        table.refuse(odd, name, f"has {texts[odd].iloc[0]!r:.60}", advice)
    return np.asarray(events == 1)


def _groups(table: TableFile, name: str, rows: pd.Index) -> Array:
    groups = table.column(name, "category")[rows]
    table.refuse(groups.isna(), name, "has no value", "Every row needs a group")
    return np.asarray(pd.factorize(groups)[0])
