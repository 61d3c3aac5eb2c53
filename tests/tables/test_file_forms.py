"""Cells, rows and formats that were once misread with no error."""

import datetime
import io

import pandas as pd
import pyreadstat
import pytest
from scipy.io import arff

from few_deap.tables import read_table
from few_deap.tables.files.options import Spelling

ROWS = "".join(f"{'NESW'[i % 4]},{10 + i % 7},{i % 5}.5\n" for i in range(24))
TABLE = "region,staff,sales\n" + ROWS


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "data").write_text(text, "utf-8")
        return read_table(tmp_path / "data")

    return read


@pytest.fixture
def column(read):
    def column(cells, kind=None, **known):
        table = read("a\n" + "".join(f'"{cell}"\n' for cell in cells))
        return table.column("a", kind, Spelling(**known)).tolist()

    return column


@pytest.mark.parametrize(
    ("cells", "seconds"),
    [
        (["1:23:45", "26:00:00.5", "-0:00:10"], [5025, 93600.5, -10]),
        (["59:30", "1:02:11"], [3570, 3731]),
        (["1:23.5", "2:00"], [83.5, 120]),
        (["7:30", "12:05 AM", "3:00 pm"], [27000, 300, 54000]),
        (["2 days 01:00:00", "1 day, 0:00:01", "-1 days +23:00:00"], [176400, 86401, -3600]),
    ],
)
def test_clocks_are_durations(column, cells, seconds):
    assert [one.total_seconds() for one in column(cells)] == seconds


def test_limits_and_flags_are_read_and_noted(read):
    table = read("a\n" + "<0.2\n" * 9 + ">50\n1.5*\n2.5 (p)\n1\n2\n3\n4\n5\n")
    assert table.column("a").tolist() == [*[0.1] * 9, 50, 1.5, 2.5, 1, 2, 3, 4, 5]
    assert "'<0.2'" in table.notes[0]


@pytest.mark.parametrize(
    ("cells", "known", "message"),
    [
        ([*["ND"] * 20, *(f"0.{i}5" for i in range(10))], {}, "'ND' in row 2"),
        (["5%", "7%", "1"], {}, "percent sign"),
        (["5", "7"], {"sign": "%"}, "training rows have a percent sign"),
        (["5%"], {"sign": ""}, "training rows have no percent sign"),
        (["$5"], {"sign": "€"}, "training rows are in €"),
        (["1.250 €", "2.400 €"], {}, "--decimal"),
        (["59:30"], {"clock": "h:m:s"}, "h:mm:ss"),
    ],
)
def test_cells_that_could_mean_two_things_are_refused(column, cells, known, message):
    with pytest.raises(ValueError, match=f"column 'a' .*{message}"):
        column(cells, **known)


def test_money_with_three_digits_after_a_mark_is_thousands(column):
    assert column(["1.250 €", "950 €"]) == column(["$1,250", "$950"]) == [1250, 950]


@pytest.mark.parametrize(
    "years", [[1941, 1968, 1969, 1999, 2004], [2019, 2024, 2031], [1975, 1985]]
)
def test_years_of_two_digits_lie_together(column, years):
    dates = column([f"25.03.{year % 100:02}" for year in years])
    assert [date.year - dates[0].year for date in dates] == [year - years[0] for year in years]


@pytest.mark.parametrize(
    ("training", "new", "expected"),
    [
        (["1.234,5"], "1.250", 1250),
        (["25/03/1941", "25/03/1999"], "01/02/55", pd.Timestamp(1955, 2, 1)),
        (["03/25/2041", "03/25/2060"], "01/02/55", pd.Timestamp(2055, 1, 2)),
        (["59:30", "1:02:11"], "58:00", pd.Timedelta(minutes=58)),
    ],
)
def test_a_training_file_settles_what_a_new_one_leaves_open(read, training, new, expected):
    first = read("a\n" + "".join(f'"{cell}"\n' for cell in training))
    first.frame()
    assert read(f"a\n{new}\n").column("a", None, first.spellings()["a"]).tolist() == [expected]


@pytest.mark.parametrize(
    ("text", "noted"),
    [
        (TABLE + ",,\nSource,,\nRevised in spring,,\n", "notes under the table, from row 27"),
        (
            TABLE + "* provisional\nSource: a yearbook, page 3\n",
            "notes under the table, from row 26",
        ),
        (TABLE + "All stores,306,58\n", "row 26, the total"),
        (TABLE + ",306,58.0\n\nNote: rounded,,\n", "row 26, the total"),
        (TABLE.replace("\n", "\nCountry,306,58\n", 1), "row 2, the total"),
    ],
)
def test_notes_and_totals_are_left_out(read, text, noted):
    clean, table = read(TABLE).frame(), read(text)
    assert table.frame().to_numpy().tolist() == clean.to_numpy().tolist()
    assert noted in " ".join(table.notes)


@pytest.mark.parametrize(
    "text",
    [TABLE + "N,,\n", TABLE + "Big,400,70\n", "n\n" + "\n".join(str(2**i) for i in range(12))],
)
def test_an_odd_last_row_of_data_stays(read, text):
    assert len(read(text).frame()) == len(text.splitlines()) - 1


def test_a_second_header_above_text_is_refused(read):
    answers = "Good,Yes\nPoor,No\n" * 15
    with pytest.raises(ValueError, match=r"second header.*--skip-row 2"):
        read("Q1,Q2\nHow was it?,Would you return?\n" + answers)
    assert len(read("Q1,Q2\nSuperb,Yes\n" + answers).frame()) == 31


def test_arff_is_read_as_scipy_reads_it(read):
    text = (
        "@relation r\n@attribute 'due date' {@home,work}\n@attribute n numeric\n"
        '@attribute d date "yyyyMMdd"\n@data\n@home\t07\t20240131\nwork\t?\t20231201\n'
    )
    expected, found = pd.DataFrame(arff.loadarff(io.StringIO(text))[0]), read(text).frame()
    assert found["due date"].tolist() == expected["due date"].str.decode("ascii").tolist()
    assert found["n"].fillna(-1).tolist() == expected["n"].fillna(-1).tolist()
    assert found["d"].tolist() == expected["d"].tolist()


def test_an_arff_string_stays_as_it_is_written(read):
    text = "@relation r\n@attribute v string\n@data\n'1.1'\n1.10 % new\n'it\\'s, \"?\"'\n'?'\n"
    assert read(text).column("v").tolist() == ["1.1", "1.10", 'it\'s, "?"', "?"]


@pytest.mark.parametrize("form", ["dta", "sav", "xport"])
def test_files_of_statistical_packages(tmp_path, form):
    days = [datetime.date(2024, 1, day) for day in (1, 2, 3)]
    table = pd.DataFrame({"sex": [1, 2, 1], "age": [30, 40, 89], "x": [1.5, None, 3], "day": days})
    labels = {"sex": {1: "male", 2: "female"}, "age": {89: "89 or older"}}
    options = {} if form == "xport" else {"variable_value_labels": labels}
    getattr(pyreadstat, f"write_{form}")(table, tmp_path / "data", **options)
    found = read_table(tmp_path / "data").frame()
    assert found["sex"].tolist() == (["male", "female", "male"] if options else [1, 2, 1])
    assert found[["age", "x"]].fillna(0).to_numpy().tolist() == [[30, 1.5], [40, 0], [89, 3]]
    assert pd.to_datetime(found["day"]).dt.date.tolist() == days
    (tmp_path / "cut").write_bytes((tmp_path / "data").read_bytes()[:90])
    with pytest.raises(ValueError, match="not a readable Stata, SPSS or SAS"):
        read_table(tmp_path / "cut")
