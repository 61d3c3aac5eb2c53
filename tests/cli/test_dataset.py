from decimal import Decimal
from pathlib import Path

import pandas as pd
import pytest

from few_deap.cli.dataset import read_dataset

ROLES = {"target": "y", "task": None, "group": None, "weight": None, "skip_unlabelled": False}
ROLES |= {"ignore": (), "categorical": (), "numeric": ()}


def read(y, x=None, **roles):
    x = [i / 8 for i in range(len(y))] if x is None else x
    name = roles.pop("name", "x")
    pd.DataFrame({name: x, "z": 1.5, "y": y}).to_csv("t.csv", index=False)
    return read_dataset(Path("t.csv"), ROLES | roles, {})


@pytest.mark.parametrize(
    ("written", "labels"),
    [
        (["yes", "no"], ["yes", "no"]),
        (["007", "07", "7"], ["007", "07", "7"]),
        (["1", "1.0", "-1"], [1, 1, -1]),
        (["0.5", "1.5"], ["0.5", "1.5"]),
        (["TRUE", "FALSE"], ["TRUE", "FALSE"]),
        (["True", "False"], [True, False]),
        (["TRUE", "true", "false"], [True, True, False]),
        (["+", "-"], ["+", "-"]),
    ],
)
def test_labels_are_classes_and_read_as_written(written, labels):
    data = read(written * 4)
    assert data.classify
    assert repr(data.y.tolist()) == repr(labels * 4)
    assert data.task_line.startswith("Task: classification, since 'y'")


def test_whole_numbers_are_classes_up_to_ten_and_the_other_task_is_offered():
    ten, eleven = read(list(range(10)) * 3), read(list(range(11)) * 3)
    assert (ten.classify, eleven.classify) == (True, False)
    assert "--task regression" in ten.task_line
    assert "--task classification" in eleven.task_line
    assert not read([0.5, 1, 2] * 3).classify
    assert read(list(range(10)) * 3, task="regression").task_line == "Task: regression of 'y'."
    assert read(list(range(11)) * 3, task="classification").y.tolist() == list(range(11)) * 3


def test_a_target_of_decimals_is_a_number():
    pd.DataFrame({"x": 1, "y": [Decimal(i) / 4 for i in range(8)]}).to_parquet("t.parquet")
    data = read_dataset(Path("t.parquet"), ROLES, {})
    assert (data.classify, data.y.tolist()) == (False, [i / 4 for i in range(8)])


def test_unlabelled_rows_can_be_skipped():
    data = read([1, "NA", 0, "", 1, 0], skip_unlabelled=True)
    assert data.X["x"].tolist() == [0, 0.25, 0.5, 0.625]
    assert data.y.tolist() == [1, 0, 1, 0]
    assert "Left out 2 rows with no 'y'." in data.notes


def test_rows_of_weight_zero_are_left_out():
    data = read([1, 0, 1, 0], x=[2, 0, 1, 3], weight="x")
    assert (data.y.tolist(), data.weights, list(data.X)) == ([1, 1, 1, 0, 0, 0], None, ["z"])


def test_a_name_with_a_comma_is_one_name():
    assert list(read([0, 1], name="a,b", ignore=["A,B"]).X) == ["z"]


def test_kinds_can_be_set():
    assert read([0, 1], x=["07", "12"], numeric=["x"]).X["x"].tolist() == [7, 12]
    assert read([0, 1], x=[7, 12], categorical=["x"]).X["x"].tolist() == ["7", "12"]


@pytest.mark.parametrize(
    ("y", "options", "note"),
    [
        ([0, 1] * 10, {"x": range(101, 121)}, "looks like a row number"),
        ([0, 1], {"x": ["Red", "red"]}, "'Red', 'red', which count as different"),
        (["Yes", "yes", "no"], {}, "'Yes', 'yes', which count as different"),
        (["a", "b", "?"], {}, "'?' is taken as a class"),
        ([0, 1], {"x": [44993, 45100], "name": "Order date"}, "day numbers"),
    ],
)
def test_a_likely_slip_gets_a_note(y, options, note):
    (only,) = read(y, **options).notes
    assert note in only


@pytest.mark.parametrize(
    ("y", "options", "message"),
    [
        ([1, 0, "", 1], {}, "'y' has no value in row 4.*--skip-unlabelled"),
        (["", 1, 0, 1], {"x": ["kg", 1, 2, 3]}, "'kg' in row 2.*--skip-row"),
        ([1, 1], {}, "only the value '1'"),
        (["", ""], {}, "no values"),
        ([f"n{i}" for i in range(30)], {}, "too many for classes"),
        (["2024-01-01", "2024-01-02"], {}, "holds dates"),
        (["a", "b"], {"task": "regression"}, "'a' in row 2: that is not a number"),
        ([1, 2.5, "oops", 4], {}, "'oops' in row 4"),
        ([0, 1], {"x": [1, -1], "weight": "x"}, "is negative in row 3"),
        ([0, 1], {"x": [1, ""], "weight": "x"}, "no value in row 3"),
        ([0, 1], {"x": [0, 0], "weight": "x"}, "zero in every row"),
        ([0, 1], {"x": ["a", ""], "group": "x"}, "no value in row 3"),
    ],
)
def test_a_fault_names_its_row_or_its_remedy(y, options, message):
    with pytest.raises(ValueError, match=message):
        read(y, **options)
