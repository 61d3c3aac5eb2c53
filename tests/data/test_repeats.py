import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor

from few_deap import make_toolbox
from few_deap.data.repeats import first_copies

RNG = np.random.default_rng(0)
X = RNG.uniform(1, 5, (90, 3))
Y = RNG.normal(size=90)
COPIES = RNG.permutation(np.repeat(np.arange(90), np.arange(90) % 3 + 1))


def copies_of(X, y):
    return first_copies([y, *X.T], range(X.shape[1] + 1))


def test_each_row_points_to_its_first_copy():
    assert copies_of(X[COPIES], Y[COPIES]).tolist() == [list(COPIES).index(i) for i in COPIES]
    assert copies_of(X, Y) is None


def test_replicates_with_their_own_targets_are_not_copies():
    assert copies_of(X[COPIES], np.random.default_rng(1).normal(size=len(COPIES))) is None


@pytest.mark.parametrize("kind", ["bits", "parity", "dependent", "mostly zero"])
def test_coarse_columns_repeat_by_chance_unless_the_table_is_copied(kind):
    rng = np.random.default_rng(0)
    table, y = rng.integers(0, 2, (600, 13)), rng.integers(0, 2, 600)
    if kind == "parity":
        y = table.sum(axis=1) % 2
    elif kind == "dependent":
        table = (rng.random((600, 30)) < 0.05) ^ y[:, None]
    elif kind == "mostly zero":
        table = rng.random((600, 5)) * (rng.random((600, 5)) < 0.2)
    assert pd.DataFrame(table).assign(y=y).duplicated().sum() > 5
    assert copies_of(table, y) is None
    if kind == "bits":
        assert copies_of(np.tile(table, (3, 1)), np.tile(y, 3)) is not None


@pytest.mark.parametrize(
    "options",
    [{}, {"cv": 3}, {"cv": KFold(4)}, {"groups": np.arange(len(COPIES)) // 5}],
    ids=["default", "folds", "splitter", "groups"],
)
def test_no_copy_lies_on_both_sides_of_a_split(options):
    task = make_toolbox(X[COPIES], Y[COPIES], random_state=0, **options).task
    assert (task.n_repeats, len(task.all_rows), task.all_rows.weights.sum()) == (90, 90, 180)
    for train, test in [*task.folds, *task.search_folds()]:
        assert len(train) > 20
        assert not set(task.sample.y[train]) & set(task.sample.y[test])


@pytest.mark.parametrize("weight", [None, 0.5])
def test_the_search_holds_each_row_once_with_its_count(weight):
    task = make_toolbox(X[COPIES], Y[COPIES], sample_weight=weight, random_state=0).task
    expected = {Y[i]: (i % 3 + 1) * (weight or 1) for i in range(90)}
    assert len(task.search) == 90
    assert dict(zip(task.target, task.sample_weight, strict=True)) == expected


def test_a_learner_and_a_scorer_that_take_no_weights_cannot_memorise_copies():
    def scoring(learner, X, y):
        return learner.score(X, y)

    learner = KNeighborsRegressor(1)
    toolbox = make_toolbox(X[COPIES], Y[COPIES], learner, scoring=scoring, random_state=0)
    assert toolbox.baseline().score < 0


def test_splits_that_only_hold_copies_are_refused():
    with pytest.raises(ValueError, match="copies of the validation rows"):
        make_toolbox(np.tile(X, (2, 1)), np.tile(Y, 2), cv=KFold(2))
