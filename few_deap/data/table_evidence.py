"""The observations that a table stands for, before it is encoded."""

from typing import Any

import numpy as np
import pandas as pd

from ..tables.columns import looks_like_ids
from ..tables.inputs import Table, column_at, column_names
from ..tables.readers import ColumnReader
from .checks import Array
from .repeats import Evidence, weigh_evidence


def table_evidence(table: Table, y: Any, weights: Array | None) -> Evidence:
    """Weigh the rows as a fit would. IDs make no difference, since it sets them aside."""
    if isinstance(table, np.ndarray) and table.dtype.kind in "biuf":
        return weigh_evidence(y, table.T, weights)
    columns = []
    for position, name in enumerate(column_names(table)):
        reader = ColumnReader(column_at(table, position, name))
        if reader.series.dtype.kind in "biufmM":
            columns.append(reader.series)
        elif not looks_like_ids(reader):
            columns.append(pd.Series(reader.levels[0]))
    return weigh_evidence(y, columns, weights)
