"""What a model does when one column changes and the others stay."""

from dataclasses import replace

import numpy as np
import pandas as pd

from ..gp.operators import Array
from ..tables.inputs import Table
from ..tables.readers import ColumnReader
from .fitted import Model
from .notices import Notices

_GRID_POINTS, _AVERAGED_ROWS, MOST_LEVELS = 60, 200, 16


def column_reader(model: Model, table: Table, name: str) -> ColumnReader:
    """Read a column that has some value."""
    reader = model.encoder.reader(model.encoder.source(table, name))
    if reader.missing.all():
        raise ValueError(f"Column {name!r} has no value in these rows.")
    return reader


def donors(
    model: Model, reader: ColumnReader, part: str | None, quantiles: Array | None = None
) -> tuple[Array, Array]:
    """Choose rows that lend the others their value of a column. Give them and those values.

    With no ``quantiles``, they span the column both evenly and where rows are many.
    """
    name = str(reader.series.name)
    if (kind := model.encoder.kinds_[name]) in ("category", "flag"):
        return _levels(model, name, reader)
    values = reader.values(scale := part or ("days" if kind == "date" else "number"))
    present = np.flatnonzero(~reader.missing)
    if quantiles is None:
        (low, high), shares = bulk(values[present]), np.linspace(0, 1, _GRID_POINTS)
        present = present[(low <= values[present]) & (values[present] <= high)]
        wanted = np.r_[np.quantile(values[present], shares), low + (high - low) * shares]
    else:
        wanted = np.quantile(values[present], quantiles)
        wanted = values[present] if len(np.unique(wanted)) < 3 else wanted  # One value prevails.
        wanted = (
            np.quantile(np.unique(wanted), quantiles) if len(wanted) > len(quantiles) else wanted
        )
    steps, first = np.unique(values[present], return_index=True)
    rows = present[first[np.unique(np.searchsorted(steps, wanted).clip(max=len(steps) - 1))]]
    if scale == "days":
        return rows, pd.to_datetime(values[rows], unit="D").to_numpy()
    return rows, values[rows]


def _levels(model: Model, name: str, reader: ColumnReader) -> tuple[Array, Array]:
    """Choose a row for each level that a formula names, and for the most common others."""
    codes, texts = reader.levels
    encoded = model.encoder.columns_
    used = [encoded[at] for at in model.chosen.features.columns_used()]
    named = {one.level for one in used if one.source == name}
    counts = np.bincount(codes + 1, minlength=len(texts) + 1)[1:]
    shown = sorted(np.flatnonzero(counts), key=lambda at: (texts[at] not in named, -counts[at]))
    order = next((one.order for one in encoded if one.source == name and one.order), ())
    ranks = {level: rank for rank, level in enumerate(order)}
    shown = sorted(shown[:MOST_LEVELS], key=lambda at: (ranks.get(str(texts[at]), -1), texts[at]))
    return np.array([np.argmax(codes == at) for at in shown]), texts[shown]


def moved_terms(
    model: Model, table: Table, name: str, part: str | None, lenders: Array, weights: Array | None
) -> Array:
    """Give some rows each donor's value of the column. The shape is (donors, rows, terms)."""
    fit, rng = model.chosen, np.random.default_rng(0)
    rows = rng.permutation(len(table))[:_AVERAGED_ROWS]
    if weights is not None:  # A systematic sample holds each row in proportion to its weight.
        places = (np.arange(_AVERAGED_ROWS) + 0.5) / _AVERAGED_ROWS * weights.sum()
        rows = weights.cumsum().searchsorted(places)
    encoded = enumerate(model.encoder.columns_)
    moved = {
        at for at, x in encoded if x.source == name and (not part or x.kind in (part, "missing"))
    }
    columns = {
        at: np.repeat(values[lenders], len(rows))
        if at in moved
        else np.tile(values[rows], len(lenders))
        for at, values in model.encoder.columns(table, fit.features.columns_used()).items()
    }
    quiet = replace(model, notices=Notices(silent=True))
    terms = quiet.terms_from(columns, len(lenders) * len(rows), predicting=True)
    return terms.reshape(len(lenders), len(rows), fit.terms)


def effects_on(
    model: Model,
    table: Table,
    name: str,
    part: str | None,
    lenders: Array,
    weights: Array | None = None,
) -> Array:
    """Give each row's change from its own average. The shape is (outputs, donors, rows).

    That is on the scale of a linear learner's scores, or else of the predictions.
    """
    fit, classes = model.chosen, model.target.classes
    moved = moved_terms(model, table, name, part, lenders, weights)
    terms = moved.reshape(moved.shape[0] * moved.shape[1], fit.terms)
    if fit.linear is not None:
        scores = terms @ np.atleast_2d(fit.linear[0]).T
    elif classes is None:
        scores = fit.pipeline.predict(terms)
    elif hasattr(fit.pipeline, "predict_proba"):
        scores = fit.pipeline.predict_proba(terms)[:, int(len(classes) == 2) :]
    else:
        chosen = fit.pipeline.predict(terms)[:, None] == classes
        scores = chosen[:, int(len(classes) == 2) :].astype(np.float64)
    effects = scores.T.reshape(-1, *moved.shape[:2])
    return np.asarray(effects - effects.mean(axis=1, keepdims=True))


def bulk(values: Array) -> tuple[float, float]:
    """Give the range to draw: all of it, unless a few far values would squash the others."""
    least, low, high, most = np.percentile(values, [0, 2, 98, 100])
    if (span := high - low) > 0:
        least, most = low if least < low - span else least, high if most > high + span else most
    return float(least), float(most)
