"""Read the target column, and infer the task from it."""

import contextlib

import pandas as pd

from ..data.checks import MOST_NUMBERED_CLASSES
from ..tables import TableFile
from ..tables.columns import infer_kind
from ..tables.readers import ColumnReader, level_text

_SHOWN_CLASSES = 8


def read_target(
    table: TableFile, name: str, task: str | None, kind: str | None
) -> tuple[pd.Series, bool, str]:
    """Give the target without its missing rows, whether it holds classes, and the reason."""
    if task == "regression" and kind == "category":
        raise ValueError(f"--categorical makes {name!r} classes, but --task is regression.")
    column = _column(table, name, task, kind)
    column = column[~ColumnReader(column).missing]
    n_values = column.astype(str).nunique()
    if n_values < 2:
        what = f"only the value {level_text(column.iloc[0])!r}" if n_values else "no values"
        raise ValueError(
            f"{table.path}: the target {name!r} has {what}: there is nothing to learn."
        )
    held = infer_kind(ColumnReader(column))
    if task == "regression" or held in ("number", "duration"):
        column = pd.Series(ColumnReader(column).values("number"), column.index, name=name)
        whole = bool((column == column.round()).all() and column.abs().max() < 2**53)
        classify = n_values == 2 or (whole and n_values <= MOST_NUMBERED_CLASSES)
        if held == "duration":
            table.notes.append(f"Column {name!r} holds durations, which are counted in days.")
        reason = f"has {n_values:,} different {'whole ' * whole}numbers"
        if task == "regression" or not (task or classify):
            return column, False, reason
        labels = column.astype("int64") if whole else column.map(level_text)
    elif held == "date" and task is None:
        raise ValueError(
            f"{table.path}: the target {name!r} holds dates. Make it a number, such as days since "
            "a start, or use --task classification."
        )
    else:
        texts = table.column(name, "category")[column.index]
        labels = _as_written(texts, column if held == "flag" else None)
        reason = "is true or false" if held == "flag" else "holds text"
    if n_values > max(len(labels) / 2, MOST_NUMBERED_CLASSES):
        raise ValueError(
            f"{table.path}: the target {name!r} has {n_values:,} different values in "
            f"{len(labels):,} rows: too many for classes. Check --target, or use --task regression."
        )
    return labels, True, reason


def _column(table: TableFile, name: str, task: str | None, kind: str | None) -> pd.Series:
    if task != "regression":
        return table.column(name, kind)
    try:
        return table.column(name, "number")
    except ValueError:
        with contextlib.suppress(ValueError):
            if (column := table.column(name)).dtype.kind == "m":
                return column
        raise


def _as_written(texts: pd.Series, flags: pd.Series | None) -> pd.Series:
    """Keep labels as the file spells them, in the type that pandas would read them as."""
    texts, spellings = texts.astype(str), set(texts)
    if flags is not None and (len(spellings) > 2 or spellings == {"True", "False"}):
        return flags.astype(bool)
    plain = all(text.removeprefix("-").isdecimal() and len(text) < 16 for text in spellings)
    return texts.astype("int64") if plain and all(str(int(t)) == t for t in spellings) else texts


def describe_task(y: pd.Series, classify: bool, reason: str, *, inferred: bool) -> str:
    """Say which task was chosen, and how to get the other."""
    line = f"Task: {'classification' if classify else 'regression'}"
    line += f", since {y.name!r} {reason}" if inferred else f" of {y.name!r}"
    if inferred and "whole" in reason and 2 < y.nunique() <= 3 * MOST_NUMBERED_CLASSES:
        line += f" (if that is wrong, use --task {'regression' if classify else 'classification'})"
    if not classify:
        return f"{line}."
    counts = y.value_counts().sort_index().sort_values(ascending=False, kind="stable")
    shown = [f"{label!r:.40} ({n:,})" for label, n in counts.iloc[:_SHOWN_CLASSES].items()]
    more = f" and {len(counts) - len(shown)} more" if len(counts) > len(shown) else ""
    return f"{line}. Classes: {', '.join(shown)}{more}."
