import json

import numpy as np
import pandas as pd
import polars as pl
import pytest

from few_deap.tables import TableEncoder

ORDER = ["none", "low", "mid", "unseen", "high"]
VALUES = ["low", "mid", "mid", "high", None]


def cuts(encoder, X):
    pairs = zip(encoder.columns_, encoder.transform(X).T.tolist(), strict=True)
    return {column.level: values for column, values in pairs if column.kind == "at_least"}


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"k": pd.Categorical(VALUES, ORDER, ordered=True)}),
        pl.DataFrame({"k": pl.Series(VALUES, dtype=pl.Enum(ORDER))}),
    ],
    ids=["pandas", "polars"],
)
def test_an_ordered_category_is_cut_above_its_lowest_level(X):
    encoder = TableEncoder().fit(X)
    assert list(cuts(encoder, X).items()) == [("mid", [0, 1, 1, 1, 1]), ("high", [0, 0, 0, 1, 0])]
    again = TableEncoder.from_dict(json.loads(json.dumps(encoder.to_dict())))
    assert again.columns_ == encoder.columns_
    new = pd.DataFrame({"k": ["none", "unseen", "unheard of"]})
    assert cuts(again, new) == {"mid": [0, 1, 1], "high": [0, 0, 0]}


def test_a_category_with_no_order_has_no_cuts():
    X = pd.DataFrame({"k": pd.Categorical(VALUES, ORDER)})
    assert cuts(TableEncoder().fit(X), X) == {}


@pytest.mark.parametrize(
    "change",
    [{"orders": {}}, {"orders": {"k": ["low"]}}, {"orders": 3}, {"rare_levels": {"k": [1]}}],
)
def test_a_damaged_encoding_is_refused(change):
    encoder = TableEncoder().fit(pd.DataFrame({"k": pd.Categorical(VALUES, ORDER, ordered=True)}))
    with pytest.raises(ValueError, match="The table encoding has"):
        TableEncoder.from_dict(encoder.to_dict() | change)


@pytest.mark.parametrize(
    ("counts", "n_kept", "rare"),
    [
        ([10] * 50, 50, None),
        ([10] * 50 + [9] * 3, 50, (3, 27)),
        ([10] * 300, 256, (44, 440)),
        ([4096] * 128, 32, (96, 96 * 4096)),
    ],
)
def test_further_levels_need_rows_and_room(counts, n_kept, rare):
    X = pd.DataFrame({"k": pd.Categorical(np.repeat(np.arange(len(counts)), counts))})
    encoder = TableEncoder.from_dict(TableEncoder().fit(X).to_dict())
    assert len(encoder.columns_) == n_kept
    assert encoder.rare_levels_.get("k") == rare
