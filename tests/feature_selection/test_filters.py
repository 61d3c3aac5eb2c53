import tracemalloc
from itertools import combinations

import numpy as np
import pytest
from scipy import stats
from sklearn.feature_selection import SelectKBest

from few_deap.feature_selection import CFSSelector, filters, rank_sum, relieff


def neighbours(X, row, candidates, k):
    """Give the column differences to a row's k nearest; the last column is discrete."""
    others = [other for other in candidates if other != row]
    gaps = np.abs(X[others] - X[row]) / np.ptp(X, axis=0)
    gaps[:, -1] = gaps[:, -1] > 0
    order = np.argsort(gaps.sum(axis=1))[:k]
    return np.array(others)[order], gaps[order]


@pytest.fixture
def mixed():
    rng = np.random.default_rng(0)
    return np.column_stack([rng.normal(size=(40, 3)), rng.integers(4, size=40)]), rng


def test_rank_sum_matches_scipy_with_ties(mixed):
    X, rng = mixed
    two, three, quantity = rng.integers(2, size=40), rng.integers(3, size=40), rng.normal(size=40)
    for i, column in enumerate(X.T):
        test = stats.mannwhitneyu(
            column[two == 0], column[two == 1], use_continuity=False, method="asymptotic"
        )
        z = stats.norm.isf(test.pvalue / 2)
        assert np.array(rank_sum(X, two))[:, i] == pytest.approx([z, test.pvalue])
        test = stats.kruskal(*(column[three == label] for label in range(3)))
        assert np.array(rank_sum(X, three))[:, i] == pytest.approx(list(test))
        rho, p_value = stats.spearmanr(column, quantity)
        assert np.array(rank_sum(X, quantity))[:, i] == pytest.approx([abs(rho), p_value])


def test_a_perfect_rank_correlation_is_certain_unless_there_are_two_rows():
    y = np.arange(50) / 7
    assert np.ravel(rank_sum(-np.exp(y)[:, None], y)) == pytest.approx([1, 0])
    assert np.ravel(rank_sum(y[:2, None], y[:2])) == pytest.approx([1, 1])


def test_a_constant_column_scores_zero(xor):
    X, y = xor[0].assign(flat=7.0), xor[1]
    assert [part[-1] for part in rank_sum(X, y)] == [0, 1]
    assert relieff(X, y)[-1] == 0


@pytest.mark.parametrize("block_cells", [1, 2**18])
def test_relieff_matches_the_published_loop(mixed, monkeypatch, block_cells):
    monkeypatch.setattr(filters, "BLOCK_CELLS", block_cells)
    X, y = mixed[0], np.repeat([0, 1, 2], [22, 15, 3])
    prior, expected = np.bincount(y) / 40, np.zeros(4)
    for row in range(40):
        for label in range(3):
            gaps = neighbours(X, row, np.flatnonzero(y == label), 5)[1].mean(axis=0)
            expected += gaps * (-1 if label == y[row] else prior[label] / (1 - prior[y[row]])) / 40
    assert relieff(X, y, n_neighbors=5) == pytest.approx(expected)


def test_regression_relieff_matches_the_published_loop(mixed):
    X, y = mixed[0], mixed[1].normal(size=40)
    n_target, n_column, n_both = 0, np.zeros(4), np.zeros(4)
    for row in range(40):
        for other, gaps in zip(*neighbours(X, row, range(40), 5), strict=True):
            target_gap = abs(y[row] - y[other]) / np.ptp(y)
            n_target += target_gap / 5
            n_column += gaps / 5
            n_both += target_gap * gaps / 5
    expected = n_both / n_target - (n_column - n_both) / (40 - n_target)
    assert relieff(X, y, n_neighbors=5) == pytest.approx(expected)


def test_relieff_ignores_row_order_when_neighbours_tie():
    rng = np.random.default_rng(0)
    X, y, order = rng.integers(2, size=(60, 4)), rng.integers(2, size=60), rng.permutation(60)
    assert relieff(X[order], y[order]) == pytest.approx(relieff(X, y))


def test_a_discrete_column_may_have_any_codes_and_many_levels(mixed):
    X, rng = mixed
    X[:, -1], y = np.arange(40) % 15, np.arange(40) % 2
    recoded = np.column_stack([X[:, :-1], rng.normal(size=15)[np.arange(40) % 15]])
    assert relieff(X, y, discrete=["x3"]) == pytest.approx(relieff(recoded, y, discrete=[3]))


def test_relieff_on_a_sample_of_rows_selects_the_xor_pair(xor):
    selector = SelectKBest(lambda X, y: relieff(X, y, max_samples=100), k=2).fit(*xor)
    assert list(selector.get_feature_names_out()) == ["left", "right"]


def test_relieff_memory_is_no_more_than_linear_in_rows():
    def peak(n_rows):
        X = np.random.default_rng(0).normal(size=(n_rows, 3))
        tracemalloc.start()
        relieff(X, X[:, 0] > 0)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(3000) < 3 * peak(1000)


def test_cfs_reaches_the_best_merit_and_drops_a_copy(linear):
    X = linear[0].assign(copy=linear[0]["a"] + 0.05 * linear[0]["c"])
    y = X["a"] + X["b"]
    correlations, relevance = X.corr().abs(), X.apply(lambda c: abs(np.corrcoef(c, y)[0, 1]))

    def merit(names):
        k, pairs = len(names), [correlations.loc[pair] for pair in combinations(names, 2)]
        return k * relevance[list(names)].mean() / np.sqrt(k + k * (k - 1) * np.mean(pairs or 0))

    selector = CFSSelector().fit(X, y)
    names = set(selector.get_feature_names_out())
    assert names in ({"a", "b"}, {"copy", "b"})
    assert selector.merit_ == pytest.approx(merit(names))
    assert selector.merit_ == pytest.approx(
        max(merit(each) for k in range(1, 6) for each in combinations(X.columns, k))
    )


def test_cfs_takes_a_negated_copy_for_a_copy(linear):
    X, y = linear[0][["a", "b"]], linear[0]["a"] + linear[0]["b"]
    plain, negated = (CFSSelector().fit(X.assign(copy=sign * X["a"]), y) for sign in (1, -1))
    assert negated.get_feature_names_out().tolist() == ["a", "b"]
    assert negated.merit_ == pytest.approx(plain.merit_)


def test_cfs_weights_act_as_repeated_rows_and_classes_as_correlations(xor):
    X, y = xor[0].to_numpy(), xor[1]
    copies = np.arange(400) % 3
    selector = CFSSelector(n_features_to_select=3).fit(X, y, sample_weight=copies)
    expected = np.corrcoef(X.repeat(copies, axis=0).T, y.repeat(copies))[-1, :-1]
    assert selector.scores_ == pytest.approx(abs(expected))
    assert selector.support_.sum() == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y: relieff(X, y, n_neighbors=0), "n_neighbors"),
        (lambda X, y: relieff(X, y, discrete=["lefty"]), "Did you mean 'left'"),
        (lambda X, y: relieff(X.where(X > -2), y), "NaN"),
        (lambda X, y: rank_sum(X, 0 * y), "only one class"),
        (lambda X, y: rank_sum(X, y.astype(str), regression=True), "numeric y"),
        (lambda X, y: CFSSelector(n_features_to_select=6).fit(X, y), "from 1 to 5"),
        (lambda X, y: CFSSelector().fit(X, y, sample_weight=y - 0.5), "Negative weights"),
    ],
)
def test_bad_input_names_its_cause(xor, call, message):
    with pytest.raises(ValueError, match=message):
        call(*xor)
