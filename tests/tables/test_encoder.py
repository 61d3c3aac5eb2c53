import ast
import datetime
import decimal
import inspect
import json

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from few_deap.tables import TableEncoder, as_table, readers
from few_deap.tables.columns import MAX_LEVELS


def frame(values, dtype=None):
    return pd.DataFrame({"a": pd.Series(values, dtype=dtype)})


def encode(train, new=None, **options):
    encoder = TableEncoder().fit(train, **options)
    encoded = encoder.transform(train if new is None else new)
    return {c.level or c.kind: encoded[:, i].tolist() for i, c in enumerate(encoder.columns_)}


@pytest.fixture
def mixed():
    return pd.DataFrame(
        {
            "size": [1.0, np.nan, 4.0, 9.0],
            7: [3, 1, 2, 2],
            "colour": ["red", "blue", None, "red"],
            "ok": [True, False, True, True],
            "when": pd.to_datetime(["2020-01-01", "2021-06-05", None, "2020-03-01"]),
            "same": 1,
        }
    ).set_axis(["r", "r", "s", "t"])


@pytest.mark.parametrize(
    "table",
    [
        *(
            frame([1, None, 2, 9], dtype)
            for dtype in ["f8", "f4", "Int64", "Float32", "int64[pyarrow]", object]
        ),
        frame([1, np.nan, 2, 9], "Sparse[float]"),
        frame(["1", " ", "2.0", "9"]),
        frame([decimal.Decimal(text) for text in ["1", "NaN", "2.0", "9"]]),
        frame(pd.to_timedelta([24, None, 48, 216], unit="h")),
        frame([datetime.timedelta(days) if days else None for days in [1, 0, 2, 9]], object),
        frame(pd.to_timedelta([1, None, 2, 9], unit="D")).astype("duration[s][pyarrow]"),
        frame([1, None, 2, 9], pd.ArrowDtype(pa.decimal128(5, 2))),
        pa.table({"a": [1, None, 2, 9]}),
        [[1], [None], [2], [9]],
        np.array([["1"], ["nan"], ["2"], ["9"]]),
        np.ma.masked_equal([[1], [0], [2], [9]], 0),
    ],
)
def test_numbers_are_filled_with_the_median(table):
    assert encode(table) == {"number": [1, 2, 2, 9], "missing": [0, 1, 0, 0]}


@pytest.mark.parametrize("dtype", ["boolean", "bool[pyarrow]", object])
def test_flags_are_filled_with_the_majority(dtype):
    table = frame([True, None, False, True], dtype)
    assert encode(table) == {"flag": [1, 1, 0, 1], "missing": [0, 1, 0, 0]}


@pytest.mark.parametrize(
    "dtype",
    [
        object,
        "string",
        "category",
        pd.ArrowDtype(pa.string()),
        pd.ArrowDtype(pa.dictionary(pa.int8(), pa.string())),
    ],
)
def test_categories_become_indicators(dtype):
    train = frame(["red", None, "blue", "red"], dtype)
    new = frame(["green", "red", None], dtype)
    assert encode(train, new) == {"blue": [0, 0, 0], "red": [0, 1, 0], "missing": [0, 0, 1]}


def test_levels_match_as_text():
    train = frame([1, 2, 0.1], "category")
    for new in [frame([1.0, 0.1]), frame(["1", "0.1"]), frame([1, 0.1], "f4")]:
        assert encode(train, new) == {"0.1": [0, 1], "1": [1, 0], "2": [0, 0]}


def test_zero_padded_codes_are_categories():
    assert encode(frame(["01", "10", "01"])) == {"01": [1, 0, 1], "10": [0, 1, 0]}


def test_only_the_most_frequent_levels_are_kept():
    common = [f"z{number:02}" for number in range(MAX_LEVELS)]
    assert list(encode(frame(["rare", *common, *common]))) == common


DATES = [datetime.datetime(1970, 1, 2, 6), None, datetime.datetime(1971, 3, 1, 18)]


@pytest.mark.parametrize("dtype", ["M8[ns]", "M8[s]", "timestamp[us][pyarrow]", object])
def test_dates_give_their_parts(dtype):
    assert encode(frame(DATES, dtype)) == {
        "days": [1.25, 213, 424.75],
        "year": [1970, 1970.5, 1971],
        "month": [1, 2, 3],
        "weekday": [4, 2, 0],
        "hour": [6, 12, 18],
        "missing": [0, 1, 0],
    }


@pytest.mark.parametrize("dtype", [None, object])
def test_time_zones_give_utc_days_and_local_hours(dtype):
    zone = datetime.timezone(datetime.timedelta(hours=6))
    encoded = encode(frame([date.replace(tzinfo=zone) for date in DATES[::2]], dtype))
    assert (encoded["days"], encoded["hour"]) == ([1, 424.5], [6, 18])


@pytest.mark.parametrize("dtype", [object, "date32[pyarrow]"])
def test_constant_date_parts_are_left_out(dtype):
    table = frame([datetime.date(1970, 1, 1), datetime.date(1970, 1, 8)], dtype)
    assert encode(table) == {"days": [0, 7]}


@pytest.mark.parametrize("blank", [None, np.nan, pd.NA, pd.NaT])
def test_a_row_of_missing_values_gets_the_training_fills(mixed, blank):
    encoder = TableEncoder().fit(mixed)
    encoded = encoder.transform(pd.DataFrame([[blank] * 6]))
    assert encoded.tolist() == [[4, 1, 2, 0, 0, 1, 1, 18322, 2020, 3, 5, 1]]


def test_weights_count_as_repeated_rows():
    rng = np.random.default_rng(0)
    for _ in range(20):
        table = pd.DataFrame(rng.normal(size=(9, 2))).assign(c=rng.choice(list("abcd"), 9))
        table.iloc[0, 0] = np.nan
        weights = rng.integers(0, 3, 9)
        repeated = table.loc[table.index.repeat(weights)]
        encoder = TableEncoder().fit(table, weights)
        assert encoder.columns_ == TableEncoder().fit(repeated).columns_
        fills = [column.fill for column in encoder.columns_ if column.kind == "number"]
        assert fills == pytest.approx(repeated[[0, 1]].median().tolist())


def test_useless_columns_are_dropped_with_one_warning():
    table = pd.DataFrame({"id": [f"c{i}" for i in range(12)], "void": None, "one": 1, "k": "k"})
    table["x"] = range(12)
    with pytest.warns(UserWarning, match=r"'id' \(ID-like text\), 'void' \(all missing\)\.") as log:
        encoder = TableEncoder().fit(table)
    assert len(log) == 1
    assert encoder.dropped_["one"] == encoder.dropped_["k"] == "constant"
    assert encoder.transform(table).tolist() == [[x] for x in range(12)]


def test_where_nothing_varies_the_learner_still_gets_one_column():
    table = pd.DataFrame({"one": [1] * 4, "k": "k"})
    encoder = TableEncoder().fit(table)
    assert (encoder.transform(table).tolist(), encoder.dropped_) == ([[1]] * 4, {"k": "constant"})


@pytest.mark.parametrize(
    ("table", "error", "message"),
    [
        (frame([1, 2, -np.inf, np.inf]), ValueError, "'a' has -inf in row 2: infinite"),
        (np.array([[1, 2], [3, np.inf]]), ValueError, "'x1' has inf in row 1"),
        (frame([1, 2, "lots", 4]).set_axis(list("wxyz")), ValueError, r"row 2 \(index y\)"),
        (frame(["1", "2", "lots", "4"]), ValueError, "'a' has 'lots' in row 2"),
        (frame([DATES[0], DATES[2], "soon"]), ValueError, "'soon' in row 2: .* dates"),
        (frame([1, {}]), TypeError, "argument must be .* string.* number"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), ValueError, "Duplicate column name '1'"),
        (scipy.sparse.eye_array(2), TypeError, "Sparse"),
        (np.array([[1j]]), ValueError, "Complex data not supported"),
        (frame([1j]), ValueError, "Complex data not supported: column 'a'"),
        ([1, 2], ValueError, "Reshape your data"),
        (np.ones((2, 2, 2)), ValueError, "dim 3"),
        (np.ones((3, 0)), ValueError, r"0 feature\(s\)"),
        (np.ones((0, 3)), ValueError, r"0 sample\(s\)"),
        ([[1, 2], [3]], ValueError, "differ in length"),
    ],
)
def test_bad_tables_are_refused(table, error, message):
    with pytest.raises(error, match=message):
        TableEncoder().fit(table)


@pytest.mark.parametrize(
    ("train", "new"),
    [
        ([1, 2], ["red"]),
        ([1, 2], [np.inf]),
        ([1, 2], DATES[:1]),
        ([1, 2], [pd.Timedelta(days=1)]),
        (["red", "blue"], [1.5]),
        (["01", "10"], [1]),
        ([True, False], [2]),
        (DATES, [3]),
        (DATES, ["soon"]),
    ],
)
def test_a_changed_type_is_refused(train, new):
    encoder = TableEncoder().fit(frame(train))
    for read in [encoder.transform, lambda table: encoder.columns(table, [0])]:
        with pytest.raises(ValueError, match=r"Column 'a' has .* in row 0"):
            read(frame(new))


@pytest.mark.parametrize("wrap", [np.asarray, lambda array: pd.DataFrame(array, copy=False)])
def test_clean_floats_are_not_copied(wrap):
    array = np.asfortranarray(np.random.default_rng(0).normal(size=(5, 3)))
    encoder = TableEncoder().fit(wrap(array))
    assert np.shares_memory(encoder.transform(wrap(array)), array)
    assert np.shares_memory(encoder.columns(wrap(array), [1])[1], array)
    assert array.flags.writeable
    assert as_table(array) is array


@pytest.mark.parametrize("weights", [None, np.arange(600) % 3])
def test_numbers_read_in_blocks_agree_with_those_read_alone(weights):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(600, 500)).round(1))
    table[3], table[4], table.loc[1, 499] = 1.0, np.arange(600), np.nan
    for X in (table, table[[499]]):
        # Nullable columns are always read one at a time.
        blocks, alone = (TableEncoder().fit(one, weights) for one in (X, X.astype("Float64")))
        assert blocks.to_dict() == alone.to_dict()
        gapped = X.mask(X == 0.5)
        assert_array_equal(blocks.transform(gapped), alone.transform(gapped.astype("Float64")))


def test_huge_values_are_not_mistaken_for_infinite_ones():
    assert encode(frame([1.5e308, 1.7e308, None]))["number"][2] == pytest.approx(1.6e308)


def test_every_way_of_reading_agrees(mixed):
    encoder = TableEncoder.from_dict(json.loads(json.dumps(TableEncoder().fit(mixed).to_dict())))
    whole = encoder.transform(mixed)
    assert whole.flags.f_contiguous
    assert_array_equal(encoder.transform(mixed.iloc[[2]]), whole[[2]])
    assert_array_equal(encoder.transform(mixed.to_numpy()), whole)
    for index, column in enumerate(encoder.columns_):
        series = mixed.iloc[:, column.position]
        alone = readers.ColumnReader(series).read(column.kind, column.level, column.fill)
        assert_array_equal(alone, whole[:, index])
        assert_array_equal(encoder.columns(mixed, [index])[index], whole[:, index])


@pytest.mark.parametrize(
    "change",
    [
        {"position": 99},
        {"position": -6},
        {"kind": "hour"},
        {"fill": "1"},
        {"fill": np.nan},
        {"level": "red"},
        {"extra": 1},
    ],
)
def test_a_damaged_column_is_refused(mixed, change):
    state = TableEncoder().fit(mixed).to_dict()
    state["columns"][0].update(change)
    with pytest.raises(ValueError, match="invalid column"):
        TableEncoder.from_dict(state)


@pytest.mark.parametrize("change", [{"names": None}, {"names": [[]]}, {"kinds": {}}])
def test_a_damaged_encoding_is_refused(mixed, change):
    with pytest.raises(ValueError, match="table encoding"):
        TableEncoder.from_dict(TableEncoder().fit(mixed).to_dict() | change)


def test_the_readers_import_nothing_of_ours():
    nodes = ast.walk(ast.parse(inspect.getsource(readers)))
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert not [line for line in imports if "few_deap" in line or "from ." in line]


def test_a_tall_row_major_array_gives_its_own_columns():
    values = np.random.default_rng(0).normal(size=(5000, 3))
    columns = TableEncoder().fit(values[:50]).columns(values, [0, 2])
    assert_array_equal([columns[0], columns[2]], values[:, [0, 2]].T)
