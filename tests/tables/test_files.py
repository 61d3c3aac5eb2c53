import datetime
import decimal
import gzip
import re
import sys
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from few_deap.tables import ReadOptions, read_table

CLEAN = "city,income,label\nKöln,1234.5,yes\nBern,,no\nKöln,-7.25,no\n"
EUROPEAN = "city;income;label\nKöln;1.234,5;yes\nBern;;no\nKöln;-7,25;no\n"
VALUES = {
    "city": ["Köln", "Bern", "Köln"],
    "income": [1234.5, None, -7.25],
    "label": ["yes", "no", "no"],
}
ROWS = [list(VALUES), *map(list, zip(*VALUES.values(), strict=True))]


@pytest.fixture
def read(tmp_path):
    def read(content, expected=(), **options):
        path = tmp_path / "data.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, ReadOptions(**options), expected=expected)

    return read


@pytest.fixture
def column(read):
    def column(cells, kind=None, separator=";", **options):
        text = f"n{separator}a\n" + "".join(f'1{separator}"{cell}"\n' for cell in cells)
        return plain(read(text, **options).column("a", kind))

    return column


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return workbook


def plain(series):
    return [None if pd.isna(value) else value for value in series]


def values(table):
    return {name: plain(series) for name, series in table.frame().items()}


SAME_AS_CLEAN = {
    "clean": CLEAN,
    "european": EUROPEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "gzip": gzip.compress(CLEAN.encode()),
    **{name: CLEAN.encode(name) for name in ["utf-8-sig", "utf-16", "utf-16-le", "cp1252"]},
    "split accents": CLEAN.replace("ö", "o\u0308"),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.strip(),
    "sep line": "\ufeffsep=;\r\n" + EUROPEAN,
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",\n").replace(",\n", "\n", 1),
    "blank rows": "\n" + CLEAN.replace("\n", "\n\n  \n,,\n"),
    "title": "Sales, 2024\n\n" + CLEAN,
    "padded title": "Sales;;\nExported;today;\n;;\n" + EUROPEAN,
    "title named as a column": "label\n" + CLEAN,
    "title with a quote": 'The 12" range\n' + CLEAN,
    "padding": CLEAN.replace(",", " , "),
    "thousands": CLEAN.replace("1234.5", '"1,234.5"'),
    "index column": pd.DataFrame(VALUES).to_csv(),
    **{mark: CLEAN.replace(",,", f",{mark},") for mark in ["NA", "N/A", "?", "#N/A", "null"]},
    "parquet": pd.DataFrame(VALUES).to_parquet(),
    "parquet index": pd.DataFrame(VALUES).set_index("city").to_parquet(),
}


@pytest.mark.parametrize("expected", [[], ["label"]])
@pytest.mark.parametrize("variant", SAME_AS_CLEAN)
def test_files_as_people_save_them(read, variant, expected):
    assert values(read(SAME_AS_CLEAN[variant], expected)) == VALUES


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["1,234.5", "1,000", "12,34,567"], [1234.5, 1000, 1234567]),
        (["1.234,5", "1.000", "0,125"], [1234.5, 1000, 0.125]),
        (["1\xa0234,5", "1'000"], [1234.5, 1000]),
        (["1.234", "0.125"], [1.234, 0.125]),
        (["−2", "(3)", "4-", "+5", "１２", "1.5E+3"], [-2, -3, -4, 5, 12, 1500]),
        (["$1,200.50", "-$3", "$-4"], [1200.5, -3, -4]),
        (["1,1 %", "50%"], [0.011, 0.5]),
        (["US$1,234.50", "-US$3", "US$ 4"], [1234.5, -3, 4]),
        (["R$ 1.234,50", "-R$ 2,00"], [1234.5, -2]),
        ([" $1,200.00 ", " $ (5.25)", "($6.00)", " $-   ", "$ -"], [1200, -5.25, -6, 0, 0]),
        (["1.234,50 €", "(3,00) €", "4,00- €", "- €", "12,- €"], [1234.5, -3, -4, 0, 12]),
        (["CHF 1'234.50", "CHF 12.–", "CHF-3.00"], [1234.5, 12, -3]),
        (["12.50 USD", "USD 3", "-4 USD"], [12.5, 3, -4]),
        (["1 234,50 kr", "kr. 12,-", "7 kr"], [1234.5, 12, 7]),
        (["Rs. 1,23,456.50", "Rs 5"], [123456.5, 5]),
        (["1 200,5 zł", "3 zł"], [1200.5, 3]),
        (["05", "2.5"], [5, 2.5]),
        (["NA", ""], [None, None]),
    ],
)
def test_spellings_of_numbers(column, cells, numbers):
    assert column(cells) == numbers


def test_the_rest_of_the_file_settles_a_decimal_mark(read, column):
    assert values(read("a;b\n1.234;0,5\n")) == {"a": [1234], "b": [0.5]}
    assert values(read("a;b\n1.234;0.5\n")) == {"a": [1.234], "b": [0.5]}
    assert column(["1.234"], separator=",") == column(["1.234"], separator="\t") == [1.234]
    assert column(["1,234"], separator=",") == [1234]


@pytest.mark.parametrize(
    ("cells", "message", "options", "settled"),
    [
        (["7", "1.234"], "'1.234' in row 3: .*--decimal", {"decimal": ","}, [7, 1234]),
        (["7", "1,234"], "'1,234' in row 3: .*--decimal", {"decimal": ","}, [7, 1.234]),
        (["1", "lots", "3"], "'a' has 'lots' in row 3", {"missing": ("lots",)}, [1, None, 3]),
        (["kg", "1", "3"], "'kg' in row 2: .*--skip-row", {"skip_row": (2,)}, [1, 3]),
        (["1", "-inf"], "'a' is infinite in row 3", {"missing": ("-inf",)}, [1, None]),
        (["1", "1e999"], "'a' is infinite in row 3", {"skip_row": (3,)}, [1]),
        (
            ["1,5", "2,5", "3.5", "4.5", "5,5"],
            "'3.5' in row 4",
            {"skip_row": (4, 5)},
            [1.5, 2.5, 5.5],
        ),
        (["$5", "€5"], "one currency", {"skip_row": (3,)}, [5]),
        (["US$5", "A$5"], "one currency", {"skip_row": (3,)}, [5]),
        (
            ["01/02/2024"],
            "row 2: .*--date-order dmy or --date-order mdy",
            {"date_order": "dmy"},
            [pd.Timestamp(2024, 2, 1)],
        ),
        (["24/01/31"], "dmy or .*ymd", {"date_order": "ymd"}, [pd.Timestamp(2024, 1, 31)]),
        (
            ["2024-01-31", "2024-01-31", "2024-02-31"],
            "row 4: that is not a date",
            {"skip_row": (2, 4)},
            [pd.Timestamp(2024, 1, 31)],
        ),
    ],
)
def test_doubts_name_the_row_and_an_option_settles_them(column, cells, message, options, settled):
    with pytest.raises(ValueError, match=f"data.csv: .*{message}"):
        column(cells)
    assert column(cells, **options) == settled


def test_a_wrong_option_does_not_turn_a_column_into_categories(column):
    with pytest.raises(ValueError, match="as --decimal says"):
        column(["1.5", "2.5"], decimal=",")
    with pytest.raises(ValueError, match="as --date-order says"):
        column(["31/01/2024"], date_order="mdy")


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31 15:04",
        "2024-01-31T15:04:00.000",
        "2024/1/31 15:04",
        "31/01/2024 15:04:00",
        "1/31/24 3:04 PM",
        "31.01.24 15:04",
        "31-Jan-24 15:04",
        "January 31, 2024 3:04pm",
    ],
)
def test_spellings_of_dates(column, text):
    assert column([text, "?"]) == [pd.Timestamp(2024, 1, 31, 15, 4), None]


def test_one_clear_date_settles_its_column(column):
    assert column(["01/02/2024", "13/02/2024"])[0] == pd.Timestamp(2024, 2, 1)
    assert column(["01/02/2024", "02/13/2024"])[0] == pd.Timestamp(2024, 1, 2)


def test_dates_keep_their_offsets(column):
    winter, summer = column(["2024-01-01T12:00+01:00", "2024-07-01 12:00:00 +0200"])
    assert (winter.hour, summer.hour) == (12, 12)
    assert summer == pd.Timestamp("2024-07-01T10:00Z")


@pytest.mark.parametrize(
    "cells",
    [
        ["01234", "90210"],
        ["NA", "EU"],
        ["1.2.10", "1.3.11"],
        ["=1+1", "a\nb"],
        ["+", "-"],
        ["R1", "R12"],
        ["RM1", "RM2"],
        ["1$2", "3$4"],
        ["$", "$$"],
    ],
)
def test_text_survives(column, cells):
    assert column(cells) == cells


def test_columns_are_read_as_the_kind_asked_for(column):
    assert column(["TRUE", "false", ""]) == [True, False, None]
    assert column(["1", "0"], "flag") == [True, False]
    assert column(["1.50", "TRUE"], "category") == ["1.50", "TRUE"]
    assert column(["007"], "number") == [7]
    assert column(["1 days 12:00:00", "1.5"], "duration") == [pd.Timedelta(hours=36)] * 2
    with pytest.raises(ValueError, match="'45000' in row 2: that is not a date"):
        column(["45000"], "date")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n\n", "no rows below the header"),
        ("a,a \n1,2\n", "two columns 'a'"),
        ("a,b\n1,2\n1,2,3\n1,2\n", "row 3 has 3 field"),
        ('a,b\n1,"x\ny"\n1,2\n1\n', "row 5 has 1 field"),
        ('a,b\n1,2\n1,"x\n1,2\n', "quote that opens in row 3"),
        ('n,a\nx,1\n"big,2\nmid,3\n"x y",4\n', "quote that opens in row 3"),
        ('n,a\nx,1\n"big,2\nmid,3\npipe 12",4\n', "quote that opens in row 3"),
        ('n,a\nx,1\n",2\n",3\n', "quote that opens in row 3"),
        ("@relation r\n@attribute k {a,b}\n@data\nc\n", "ARFF.*line 4"),
        ("a,b\nx,1\ny,2\nTotal,3\n", "totals.*--skip-row 4"),
        ("a,b\n[kg],-\n1,2\n", "units.*--skip-row 2"),
        (b"a,b\n\x81,1\n", "--encoding"),
        (bytes(range(256)), "not a CSV"),
        (gzip.compress(CLEAN.encode())[:-9], "gzip data is damaged"),
        (SAME_AS_CLEAN["parquet"][:-9], "not a readable Parquet"),
        (b"PK\x03\x04...", "not a readable xlsx"),
        (b"\xd0\xcf\x11\xe0...", "Save it as xlsx"),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_broken_files_are_refused(read, content, message):
    with pytest.raises(ValueError, match=f"data.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    "text",
    [
        " city  income label\n Köln 1234.50   yes\n Bern      NA    no\n Köln   -7.25    no\n",
        "city income label \r\nKöln 1234,5 yes \r\nBern ? no \r\nKöln -7,25 no \r\n",
        '"city" "income" "label"\n"Köln" 1234.5 "yes"\n"Bern" NA "no"\n"Köln" -7.25 "no"\n',
        "# saved by NumPy\n# city income label\nKöln 1234.5 yes\nBern nan no\nKöln -7.25 no\n",
        "# columns: city,income,label\n" + CLEAN,
        '# from "the survey, wave 2, final\n\n% a;b;c;d\n' + CLEAN,
        "# one, two, three, four\n" * 300 + EUROPEAN,
        "% by hand\n@RELATION r\n@attribute city {Köln, Bern}\n@ATTRIBUTE\tincome\tINTEGER\n"
        "@attribute 'label' string\n\n@data\nKöln,1234.5,'yes'\n%\nBern, ?, no\nKöln,-7.25,no\n",
    ],
    ids=range(8),
)
def test_spaces_comments_and_arff(read, text):
    assert values(read(text, ["label"])) == VALUES


def test_aligned_cells_may_hold_single_spaces(read):
    table = read(
        "home town   unit price\nNew York           1.5\nBern               2.5\n", ["unit price"]
    )
    assert values(table) == {"home town": ["New York", "Bern"], "unit price": [1.5, 2.5]}


def test_spaces_and_hashes_in_ordinary_files_are_text(read):
    assert values(read("home town\nNew York\n", ["home town"])) == {"home town": ["New York"]}
    assert values(read("Sales 2024\na, b\nx, y\n", ["b"])) == {"a": ["x"], "b": ["y"]}
    assert values(read("#,spam,k\nx,spam,z\n", ["spam"]))["spam"] == ["spam"]
    assert values(read("#,y\n1,2\n", ["y"])) == {"#": [1], "y": [2]}
    assert values(read("#rgb,y\n#fff,a\nred,b\n", ["y"])) == {
        "#rgb": ["#fff", "red"],
        "y": ["a", "b"],
    }


def test_arff_keeps_its_declared_types_and_line_numbers(read):
    head = '@relation r\n@attribute k {1,2}\n@attribute "a b" real\n@attribute d date yyyy-MM-dd\n'
    table = read(head + "@data\n2,1.234,2024-01-31\n\n{2 '2024-02-01'}\n")
    days = [pd.Timestamp(2024, 1, 31), pd.Timestamp(2024, 2, 1)]
    assert values(table) == {"k": ["2", "1"], "a b": [1.234, 0], "d": days}
    assert table.row_numbers == [6, 8]


@pytest.mark.parametrize("last", ['pipe 12" long', 'pipe 12"', "pipe"])
def test_a_stray_quote_in_a_tsv_is_a_character(read, last):
    table = read(f'n\ta\nx\t1\n"big\t2\nmid\t3\n{last}\t4\nz\t5\n')
    assert values(table) == {"n": ["x", '"big', "mid", last, "z"], "a": [1, 2, 3, 4, 5]}
    assert table.row_numbers == [2, 3, 4, 5, 6]


def test_cells_of_several_lines_stay_whole(read):
    table = read('id,to,n\n1,"5, High St\nYork, ""UK""" ,2\n3,x,4\n')
    assert values(table) == {"id": [1, 3], "to": ['5, High St\nYork, "UK"', "x"], "n": [2, 4]}
    assert table.row_numbers == [2, 4]
    assert "stray quote in row 2" in read('a,b\n"x,y\nz",w\n').notes[0]


def test_a_long_cell_is_read(read):
    assert values(read(f"a,b\n1,{'x' * 200_000}\n"))["b"] == ["x" * 200_000]


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16-le", "utf-16-be", "utf-32"])
@pytest.mark.parametrize("cells", [["£3"], ["ÄÖÜ", "±½"], ["°C", "µg/m³", "§"] * 9])
def test_short_files_and_rare_signs_are_decoded(read, cells, encoding):
    text = "BMI;a, b\n" + "".join(f"1,5;x{cell}\n" for cell in cells)
    expected = {"BMI": [1.5] * len(cells), "a, b": [f"x{cell}" for cell in cells]}
    assert values(read(text.encode(encoding))) == expected


def test_a_dash_among_amounts_is_noted(read):
    table = read("a,b,c\n(5.00),-,1\n - ,2,1\n")
    assert values(table)["a"] == [-5, None]
    assert [note for note in table.notes if "'-'" in note and "'a'" in note] == table.notes != []


def test_parquet_keeps_every_digit_and_late_dates(tmp_path):
    texts = {"id": ["1234567890123456789", None], "sum": ["12345678901234567.89", "0.5"]}
    end = datetime.datetime(9999, 12, 31)
    columns = {
        "id": pa.array([int(texts["id"][0]), None], pa.int64()),
        "sum": list(map(decimal.Decimal, texts["sum"])),
        "end": [end, None],
    }
    path = tmp_path / "t.parquet"
    pq.write_table(
        pa.table(columns), path, use_deprecated_int96_timestamps=True, store_schema=False
    )
    table = read_table(path)
    assert {name: plain(table.column(name, "category")) for name in texts} == texts
    assert plain(table.column("end")) == [end, None]


def test_options_for_the_layout(read):
    assert values(read("a,b\nc,d\ne,f\n", header_row=2)) == {"c": ["e"], "d": ["f"]}
    assert values(read("a  b\n1 2\n", separator=" ")) == {"a": [1], "b": [2]}
    assert values(read("я\nда\n".encode("cp1251"), encoding="cp1251")) == {"я": ["да"]}
    with pytest.raises(ValueError, match="not a known text encoding"):
        read(CLEAN, encoding="klingon")


def test_no_data_row_is_taken_for_the_header(read):
    assert values(read("a,,c\n1,2,3\n4,5,6\n")) == {"a": [1, 4], "c": [3, 6]}
    assert values(read("0,1\nx,y\nx,y\n")) == {"0": ["x", "x"], "1": ["y", "y"]}
    assert values(read("a,spam\nx,spam\nx,ham\n", ["spam"]))["spam"] == ["spam", "ham"]


def test_expected_names_find_the_header_of_a_narrow_table(read):
    assert values(read("Exported,today\na,b\nx,y\n", ["b"])) == {"a": ["x"], "b": ["y"]}


def test_a_single_column_keeps_its_missing_values(read):
    assert values(read('a\n1\n""\n3\n\n')) == {"a": [1, None, 3]}


def test_assumptions_are_noted(read):
    table = read("Title\n,zip\n0,01é\n\n1,02\n".encode("cp1252"))
    table.frame()
    for words in ["Windows-1252", "header is row 2", "1 blank row", "no name", "leading zeros"]:
        assert any(words in note for note in table.notes)
    assert table.row_numbers == [3, 5]
    assert read(CLEAN).notes == []


def test_long_files_keep_every_row_exactly(read):
    frame = pd.DataFrame(np.random.default_rng(0).normal(size=(250, 1000)).round(9))
    np.testing.assert_array_equal(read(frame.to_csv(index=False)).frame(), frame)


def test_names_are_found_in_any_spelling(read):
    table = read("Unit Price ,a,A,weight\n1,2,3,4\n")
    assert table.find(["unit_price", "A", "a"]) == ["Unit Price", "A", "a"]
    with pytest.raises(ValueError, match=r"no column 'wieght'\. Did you mean 'weight'"):
        table.find(["wieght"])
    with pytest.raises(ValueError, match="no column 'WEIGHT'"):
        table.find(["weight", "WEIGHT"])
    with pytest.raises(ValueError, match="could be any"):
        table.find(["a "])


def test_the_sheet_with_the_table_is_found(workbook):
    shifted = [[None, "Title"], [], *([None, *row] for row in ROWS)]
    path = workbook(notes=[["by", "me"], ["on", "Monday"]], data=shifted)
    assert values(read_table(path, expected=["label"])) == VALUES
    assert values(read_table(path, ReadOptions(sheet="Data"))) == VALUES
    with pytest.raises(ValueError, match=r"'notes', 'data'\. Choose with --sheet"):
        read_table(path)
    with pytest.raises(ValueError, match="no sheet 'x'"):
        read_table(path, ReadOptions(sheet="x"))


def test_cells_keep_their_types(workbook):
    day = datetime.datetime(2024, 2, 1, 9, 30)
    path = workbook(data=[[2024, "b", "c", "d", "zip"], [1.234, "0,5", day, True, 501]])
    book = openpyxl.load_workbook(path)
    book.active["E2"].number_format = "00000"
    book.save(path)
    expected = {"2024": [1.234], "b": [0.5], "c": [day], "d": [True], "zip": ["00501"]}
    assert values(read_table(path)) == expected


def test_merged_cells_hold_their_value_but_titles_and_tall_rows_do_not_spread(workbook):
    rows = [["Title"], ["k", "a", "b", "c"], [], ["x", 1, None, 5], [None, 2, 3], ["y", 4, 4, 6]]
    book = openpyxl.load_workbook(path := workbook(data=rows))
    for area in ["A1:D1", "A2:A3", "B2:B3", "A4:A5", "B4:C4", "D4:D5"]:
        book.active.merge_cells(area)
    book.save(path)
    expected = {"k": ["x", "x", "y"], "a": [1, 2, 4], "b": [1, 3, 4], "c": [5, 5, 6]}
    assert values(read_table(path, expected=["a"])) == expected


def with_stored_results(path, result):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(
                name, re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>%d</v>" % result, content)
            )
    return read_table(path)


def test_a_formula_needs_a_stored_value_if_its_column_is_used(workbook):
    rows = [["a", "b"], [1, 2], [3, "=A3+1"]]
    table = read_table(workbook(data=rows))
    assert plain(table.column("a")) == [1, 3]
    with pytest.raises(ValueError, match=r"'b' .* row 3: a formula with no stored value"):
        table.column("b")
    computed = with_stored_results(workbook(data=rows), 4)
    assert (values(computed)["b"], computed.notes) == ([2, 4], [])
    assert "stored value 0" in with_stored_results(workbook(data=rows), 0).notes[0]


def test_a_missing_library_is_named(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "openpyxl", None)
    with pytest.raises(ValueError, match="pip install openpyxl"):
        read(b"PK\x03\x04")
