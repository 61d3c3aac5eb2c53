import pickle

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.model_selection import GroupKFold, KFold, TimeSeriesSplit

from few_deap.data.cache import BoundedCache
from few_deap.data.splits import sample_rows
from few_deap.data.task import Rows

#: Each row holds its own number, so a test can tell where the row went.
NUMBERED = np.arange(200.0).repeat(3).reshape(200, 3)
SORTED_LABELS = np.repeat([0, 1, 2], [120, 60, 20])


def splits_of(task):
    rows = task.sample.X[:, 0].astype(int)
    return [(rows[train], rows[test]) for train, test in task.folds]


def replaced(values, index, value, dtype=float):
    values = np.array(values, dtype=dtype)
    values[index] = value
    return values


def test_the_default_is_one_shuffled_stratified_quarter(make_task, parse):
    task = make_task(NUMBERED, SORTED_LABELS)
    ((train, test),) = splits_of(task)
    assert sorted([*train, *test]) == list(range(200))
    assert np.bincount(SORTED_LABELS[test]).tolist() == [30, 15, 5]
    assert len(set(np.diff(np.sort(test[test < 120])))) > 3
    assert sorted(task.output(*parse("a"))) == sorted(train)


@pytest.mark.parametrize("classification", [True, False])
def test_a_number_gives_shuffled_folds(make_task, classification):
    splits = splits_of(make_task(NUMBERED, SORTED_LABELS, cv=5, classification=classification))
    assert sorted(row for _, test in splits for row in test) == list(range(200))
    for train, test in splits:
        assert (len(test), len({*train, *test})) == (40, 200)
        assert set(SORTED_LABELS[test]) == {0, 1, 2}


def test_a_class_of_one_row_always_trains(make_task):
    splits = splits_of(make_task(NUMBERED, replaced(SORTED_LABELS, 7, 9, int), cv=4))
    assert [7 in train for train, _ in splits] == [True] * 4


@pytest.mark.parametrize("cv", [None, 3, GroupKFold(3)])
def test_no_group_lies_on_both_sides(make_task, cv):
    groups = np.array([f"site {row % 13}" for row in range(200)])
    splits = splits_of(make_task(NUMBERED, SORTED_LABELS, cv=cv, groups=groups))
    assert len(splits) == (1 if cv is None else 3)
    assert not any(set(groups[train]) & set(groups[test]) for train, test in splits)


def test_a_splitter_keeps_its_rows_even_when_some_weigh_nothing(make_task):
    cv, weights = TimeSeriesSplit(3), np.arange(200) % 4
    task = make_task(NUMBERED, np.arange(200) % 2, cv=cv, sample_weight=weights)
    for ours, theirs in zip(splits_of(task), cv.split(NUMBERED), strict=True):
        assert [side.tolist() for side in ours] == [side[side % 4 > 0].tolist() for side in theirs]


@pytest.mark.parametrize(("balance", "counts"), [(False, [99, 2]), (True, [90, 10])])
def test_a_sample_of_rows_keeps_a_rare_class(balance, counts):
    codes = (np.arange(2000) % 200 == 0).astype(int)
    rows = sample_rows(np.arange(2000), 100, codes, np.random.default_rng(0), balance=balance)
    assert np.bincount(codes[rows]).tolist() == counts
    assert (np.diff(rows) > 0).all()


def test_labels_are_coded_in_sorted_order(make_task):
    labels = pd.Series(["pear", "fig", "apple"], dtype="category")[SORTED_LABELS]
    task = make_task(NUMBERED, labels)
    assert task.classes.tolist() == ["apple", "fig", "pear"]
    assert (task.target == 2 - SORTED_LABELS[task.search.X[:, 0].astype(int)]).all()


def test_outputs_are_bounded_and_cannot_be_changed(make_task, parse):
    output = make_task(NUMBERED).output(*parse("exp(exp(a))"))
    assert output.max() == 1e100
    with pytest.raises(ValueError, match="read-only"):
        output[0] = 0


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"X": NUMBERED[:, :2]}, "3 columns"),
        ({"X": replaced(NUMBERED, (5, 1), -np.inf)}, "'b' has an infinite value, first at row 5"),
        ({"X": replaced(NUMBERED, (6, 2), np.nan)}, "'c' has a missing value .*row 6"),
        ({"X": replaced(NUMBERED, (0, 1), "red", object)}, "numbers or bools.*column 'b'"),
        ({"X": pd.DataFrame(NUMBERED).astype({2: "Int64"}).mask(NUMBERED * [0, 0, 1] == 4)}, "'c'"),
        ({"X": NUMBERED * 1j}, "Complex"),
        ({"X": NUMBERED[:3], "y": [0, 1, 0]}, "at least 4 rows"),
        ({"X": NUMBERED[:4], "y": [0, 1, 2, 3]}, "Too few rows to validate"),
        ({"y": None}, "y is None"),
        ({"y": SORTED_LABELS[1:]}, "y must have one value for each of the 200 rows"),
        ({"y": ["yes"] * 200}, r"only one class \(yes\)"),
        ({"y": ["yes", "no", np.nan, "no"] * 50}, "missing label .*row 2"),
        ({"y": pd.Series(["yes", 1] * 100, name="sick")}, "'sick'.* mixes text and numbers"),
        ({"y": np.linspace(0, 1, 200)}, "continuous"),
        ({"y": ["low", "high"] * 100, "classification": False}, "must hold numbers"),
        ({"y": replaced(SORTED_LABELS, 3, np.inf), "classification": False}, "infinite .*row 3"),
        ({"y": replaced(SORTED_LABELS, 3, -1e200), "classification": False}, "1e.200, at row 3"),
        ({"y": SORTED_LABELS * 1e-200, "classification": False}, "Change its unit"),
        ({"sample_weight": replaced(np.ones(200), 8, -999)}, "sample_weight must add up to more"),
        ({"sample_weight": np.zeros(200)}, "sample_weight is zero for every row"),
        ({"sample_weight": np.arange(200) % 199 == 0}, "above zero in 2 row"),
        ({"sample_weight": np.ones(3)}, "sample_weight must have one value"),
        ({"groups": np.zeros(200)}, "at least two groups"),
        ({"groups": ["x", None] * 100}, "groups has a missing value, first at row 1"),
        ({"groups": np.arange(200) % 7, "cv": KFold(3)}, "cv puts a group on both sides"),
        ({"cv": 1}, "cv must be between 2 and the 200 rows"),
        ({"cv": 0.25}, "cv must be None"),
        ({"cv": [0.75, 0.25]}, "cv must give pairs"),
        ({"cv": [(range(100), range(100, 201))]}, "cv must give pairs.*200 rows"),
    ],
)
def test_bad_input_names_the_cause(make_task, options, message):
    with pytest.raises(ValueError, match=message):
        make_task(**options)


def test_a_sparse_matrix_is_refused(make_task):
    with pytest.raises(TypeError, match="toarray"):
        make_task(sparse.csr_array(NUMBERED))


def test_the_cache_forgets_the_least_recently_used():
    cache, computed = BoundedCache(2), []
    for key in "abacab":
        assert cache.get(key, lambda key=key: computed.append(key) or key.upper()) == key.upper()
    assert (computed, len(cache)) == (list("abcb"), 2)
    assert len(pickle.loads(pickle.dumps(cache))) == 0


def test_blocks_hold_every_pair_of_neighbouring_rows():
    y = np.arange(70_000.0)
    blocks = [block.y for block in Rows(y[:, None], y, y, None, None).blocks()]
    assert len(blocks) > 2
    assert {row for block in blocks for row in block[:-1].tolist()} == set(y[:-1].tolist())
