"""``few-deap predict`` and ``few-deap transform``."""

import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..estimators.loading import load
from ..model.notices import checksums
from ..model.prediction_intervals import noise_columns
from ..tables import ReadOptions, TableFile, read_table
from ..tables.columns import PANDAS_MISSING
from ..tables.files.options import Spelling
from ..tables.names import clean_text, list_names, name_key
from .console import tell_notes
from .dataset import find_columns
from .output import check_csv_name, check_outputs, write_csv

_ZERO_FRACTION = re.compile(r"^(-?\d+)[.,]0{1,2}$")


def predict(
    probabilities: bool, survival_at: Sequence[float], coverage: float | None, **given: Any
) -> None:
    """Write each row's prediction."""
    compute = partial(_predictions, probabilities, survival_at, coverage)
    _apply(compute, with_noise=coverage is not None, **given)


def transform(**given: Any) -> None:
    """Write each row's features."""
    _apply(_features, **given)


def open_model(path: Path, terms: int | None, trust: Sequence[str]) -> Any:
    """Load a model, or another from its front."""
    model = load(path, trusted=trust)
    return model if terms is None else model.at(terms=terms)


def needed_columns(model: Any, *, with_noise: bool = False) -> dict[str, str]:
    """Give the kind of each column that some feature reads, or that an interval's width does."""
    read = {*model.model_.inputs, *(noise_columns(model.model_) if with_noise else ())}
    kinds = {name: model.encoder_.kinds_[name] for name in model.encoder_.names_ if name in read}
    return kinds | role_kinds(model)


def role_kinds(model: Any) -> dict[str, str]:
    """Give the kinds of the exposure and the offset."""
    roles = model.model_.target.offsets.roles
    return {name: next(iter(model.encoder_.reading(name)["kinds"]), "number") for name in roles}


def known_spellings(model: Any) -> dict[str, Spelling]:
    """Tell how the training file wrote each column. A fit in Python left only the medians."""
    guessed = {}
    for one in model.encoder_.columns_:
        if one.kind == "days":
            guessed[one.source] = Spelling(year=1970 + int(one.fill // 365.25))
        elif one.kind == "number" and abs(one.fill) > 1 and not model.model_.spellings:
            guessed[one.source] = Spelling(sign="")
    return guessed | dict(model.model_.spellings)


def _predictions(
    probabilities: bool, times: Sequence[float], coverage: float | None, model: Any, X: Any
) -> pd.DataFrame:
    columns = {"prediction": model.predict(X)}
    if probabilities:
        if not hasattr(model, "predict_proba"):
            why = "its learner has none" if hasattr(model, "classes_") else "it is a regression"
            raise ValueError(f"--probabilities does not suit this model: {why}.")
        names = [f"probability_{label}" for label in model.classes_]
        columns.update(zip(names, model.predict_proba(X).T, strict=True))
    if coverage is not None:
        if not hasattr(model, "predict_interval"):
            raise ValueError("--interval needs a regression, whose target is a number or a count.")
        columns["low"], columns["high"] = model.predict_interval(X, coverage).to_numpy().T
    if times:
        if not hasattr(model, "predict_survival_function"):
            raise ValueError("--survival-at needs a model that was fitted with --time and --event.")
        names = [f"survival_{time:.15g}" for time in times]
        columns.update(zip(names, model.predict_survival_function(X, times).T, strict=True))
    return pd.DataFrame(columns)


def _features(model: Any, X: Any) -> pd.DataFrame:
    return pd.DataFrame(np.asarray(model.transform(X)), columns=model.get_feature_names_out())


def _apply(
    compute: Callable[[Any, Any], pd.DataFrame],
    model: Path,
    data: Path,
    output: Path | None,
    keep: Sequence[str],
    verbatim: bool,
    terms: int | None,
    trust: Sequence[str],
    reading: Mapping[str, Any],
    with_noise: bool = False,
) -> None:
    check_csv_name(output)
    check_outputs({"--output": output}, model, data)
    fitted = open_model(model, terms, trust)
    kinds = needed_columns(fitted, with_noise=with_noise)
    table = read_table(data, ReadOptions(**reading), expected=list(kinds))
    kept = table.frame(dict.fromkeys(find_columns(table, keep), "category"))
    result = compute(fitted, _inputs(fitted, table, kinds))
    if clash := [name for name in kept if name in result]:
        raise ValueError(f"--keep {clash[0]!r}: the output already has a column of that name.")
    tell_notes(table.notes)
    write_csv(output, pd.concat([kept.reset_index(drop=True), result], axis=1), verbatim=verbatim)


def _inputs(model: Any, table: TableFile, kinds: dict[str, str]) -> Any:
    """Read the model's columns as the kinds that they had in the fit, whatever they look like."""
    spellings, columns = known_spellings(model), {}
    for name, found in zip(kinds, table.find(list(kinds)), strict=True):
        columns[name] = table.column(found, kinds[name], spellings.get(name))
        if len(table.row_numbers) > 1 and columns[name].isna().all():
            table.notes.append(f"Column {found!r} is empty, though the model uses it.")
        if kinds[name] == "category":
            encoded = [one for one in model.encoder_.columns_ if one.source == name and one.level]
            levels = encoded[-1].order if encoded else ()  # An order lists every level.
            levels = levels or [one.level for one in encoded]
            columns[name] = _as_fitted(columns[name], list(levels), table.notes)
            columns[name] = _with_gaps(model, name, columns[name], table.notes)
    X = pd.DataFrame(columns, index=table.row_numbers).reindex(columns=model.encoder_.names_)
    return X if hasattr(model, "feature_names_in_") else X.to_numpy(dtype=object)


def _as_fitted(column: pd.Series, levels: list[str], notes: list[str]) -> pd.Series:
    """Spell categories as the fit did, where only a file's format differs, and note near misses."""
    known = {_plain(level): level for level in levels} | {level: level for level in levels}
    column = column.map(lambda text: known.get(text, known.get(_plain(text), text)), "ignore")
    unseen = column[column.notna() & ~column.isin(levels)].astype(object)
    lookalikes = {_loose(level): level for level in levels}
    slips = unseen[unseen.isin([text for text in unseen.unique() if _loose(text) in lookalikes])]
    if len(slips):
        notes.append(
            f"Column {column.name!r} has {slips.iloc[0]!r:.60} in row {slips.index[0]}, which "
            f"counts as a new value: the model knows {lookalikes[_loose(slips.iloc[0])]!r:.60}."
        )
    return column


def _with_gaps(model: Any, name: str, column: pd.Series, notes: list[str]) -> pd.Series:
    """Read "NA" as pandas does, for a model whose fit saw gaps in a column and never that level."""
    if not any(one.source == name and one.kind == "missing" for one in model.encoder_.columns_):
        return column
    words = sorted(PANDAS_MISSING.intersection(column.dropna().unique()))
    seen = model.model_.notices.levels.get(name, ())
    named = {one.level for one in model.encoder_.columns_ if one.source == name}
    if words := [word for word in words if word not in named and checksums([word])[0] not in seen]:
        notes.append(f"Column {column.name!r} has {list_names(words)}, read as missing.")
    return column.mask(column.isin(words))


def _plain(text: str) -> str:
    """Undo what writing a file does: 3 becomes 3.0 beside an empty cell, and True becomes TRUE."""
    text = _ZERO_FRACTION.sub(r"\1", clean_text(text))
    return text.lower() if text.lower() in ("true", "false") else text


def _loose(text: str) -> str:
    return name_key(text).lstrip("0")
