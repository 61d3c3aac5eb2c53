from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import QuadraticDiscriminantAnalysis
from sklearn.linear_model import LinearRegression

from few_deap.feature_selection import (
    SubsetScorer,
    global_loss,
    interaction_strength,
    rank_sum,
    relieff,
    subset_importance,
)

ABC = list("abc")


def saturating(n_features):
    """Each feature closes a share of the gap to 1. Means over subsets factor into products."""
    shares = 0.4 * 0.85 ** np.arange(n_features)
    gap, odds = 0.5 * np.prod(1 - shares / 2), shares / (1 - shares / 2)
    pairs = -gap * np.outer(odds, odds) * (1 - np.eye(n_features))
    return (lambda subset: 1 - 0.5 * np.prod(1 - shares[list(subset)])), gap * odds, pairs, gap


def never(subset):
    raise AssertionError("The error must come before any score.")


def test_worked_importance(worked):
    table = subset_importance(worked, ABC)
    assert list(table.index) == ABC
    assert table["importance"].tolist() == pytest.approx([0.50, 0.70, 0.46])
    assert table["mean_gain"].tolist() == pytest.approx([0.125, 0.175, 0.115])
    assert not table["std_error"].any()


def test_worked_interactions(worked):
    expected = [[0, -0.17, -0.01], [-0.17, 0, 0.17], [-0.01, 0.17, 0]]
    np.testing.assert_allclose(interaction_strength(worked, ABC).loc[ABC, ABC], expected)


def test_worked_global_loss(worked, subsets_of):
    losses = [global_loss(worked, ABC, removed) for removed in subsets_of(ABC)]
    assert losses == pytest.approx([0.2975, 0.36, 0.385, 0.355, 0.49, 0.42, 0.40, 0.50])


@pytest.mark.parametrize("n_features", [1, 2, 4, 7])
def test_exact_results_match_brute_force(n_features, random_score, subsets_of):
    names = list("qwertyu"[:n_features])
    F, every = random_score(names, n_features), subsets_of(names)
    importance, pairs = subset_importance(F, names), interaction_strength(F, names)
    for i in names:
        published = sum(F(S) * (1 - F(S - {i}) / F(S)) for S in every if i in S)
        assert importance.loc[i, "importance"] == pytest.approx(published)
        assert global_loss(F, names, [i]) == pytest.approx(
            1 - np.mean([F(S) for S in every if i not in S])
        )
    for i, j in combinations(names, 2):
        terms = [F(S | {i, j}) - F(S | {i}) - F(S | {j}) + F(S) for S in every if not S & {i, j}]
        assert pairs.loc[i, j] == pairs.loc[j, i] == pytest.approx(np.mean(terms))


def test_a_score_of_zero_is_not_divided_by():
    assert subset_importance(lambda subset: 0.0, ABC)["importance"].tolist() == [0, 0, 0]


def test_estimates_converge_to_the_exact_values():
    score, gains, pairs, loss = saturating(16)
    errors = []
    for budget in (100, 1000, 10_000):
        options = {"n_subsets": budget, "random_state": 0}
        found = subset_importance(score, range(16), **options)["mean_gain"]
        found_pairs = interaction_strength(score, range(16), **options).to_numpy()
        errors.append(
            [
                np.linalg.norm(found - gains) / np.linalg.norm(gains),
                np.linalg.norm(found_pairs - pairs) / np.linalg.norm(pairs),
                abs(global_loss(score, range(16), [], **options) - loss) / loss,
            ]
        )
    assert (np.diff(errors, axis=0)[:, :2] < 0).all()
    assert (np.array(errors[-1]) < [0.01, 0.02, 0.01]).all()


@pytest.mark.parametrize("kind", ["smooth", "rough"])
def test_two_standard_errors_cover_about_95_percent(kind, random_score):
    score = saturating(10)[0] if kind == "smooth" else random_score(range(10), 0)
    exact = subset_importance(score, range(10))["mean_gain"]
    runs = [subset_importance(score, range(10), n_subsets=150, random_state=s) for s in range(100)]
    covered = np.mean([abs(run["mean_gain"] - exact) <= 2 * run["std_error"] for run in runs])
    assert 0.925 < covered < 0.975


@pytest.mark.parametrize("analysis", [subset_importance, interaction_strength])
def test_the_budget_is_kept_and_the_seed_repeats_it(analysis):
    seen = []

    def score(subset):
        seen.append(subset)
        return len(subset) ** 0.5

    first = analysis(score, range(12), n_subsets=101, random_state=3)
    assert len(seen) == len(set(seen)) == 100
    pd.testing.assert_frame_equal(first, analysis(score, range(12), n_subsets=101, random_state=3))


def test_a_budget_that_covers_every_subset_is_exact(worked):
    pd.testing.assert_frame_equal(
        subset_importance(worked, ABC, n_subsets=8), subset_importance(worked, ABC)
    )


def test_an_xor_pair_ranks_first_and_interacts_most_but_rank_sum_misses_it(xor):
    X, y = xor
    score = SubsetScorer(QuadraticDiscriminantAnalysis(), X.to_numpy(), y, cv=2)
    gains = subset_importance(score, score.features)["mean_gain"].set_axis(X.columns)
    assert set(gains.nlargest(2).index) == {"left", "right"}
    assert set(X.columns[np.argsort(relieff(X, y))[-2:]]) == {"left", "right"}
    pairs = interaction_strength(score, score.features)
    assert pairs.loc["x1", "x3"] == pairs.to_numpy().max() > 0.3
    statistics, p_values = rank_sum(X, y)
    assert X.columns[statistics.argmax()] == "hint"
    assert (p_values[[1, 3]] > 0.05).all()
    global_loss(score, score.features, ["x0"])
    assert score.n_evaluations == 2**5, "one cache serves all three analyses"


def test_two_copies_of_a_column_interact_negatively(linear):
    X, y = linear
    score = SubsetScorer(LinearRegression(), X[["a", "b"]].assign(copy=X["a"]), y, cv=2)
    pairs = interaction_strength(score, score.features)
    assert pairs.loc["a", "copy"] == pairs.to_numpy().min() < -0.5


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: subset_importance(never, range(21)), "n_subsets=420"),
        (lambda: interaction_strength(never, range(21)), r"limit is 2\*\*20"),
        (lambda: global_loss(never, range(22), [0]), "21 features"),
        (lambda: global_loss(never, ["mass", "eta"], ["mas"]), "Did you mean 'mass'"),
        (lambda: subset_importance(never, range(10), n_subsets=20), "at least 24"),
        (lambda: subset_importance(never, ABC, n_subsets=2.5), "n_subsets must be an integer"),
        (lambda: subset_importance(never, ["a", "a"]), "repeats"),
        (lambda: subset_importance(never, []), "empty"),
        (lambda: subset_importance(lambda subset: np.nan, ABC), "must be finite"),
        (lambda: global_loss(len, ABC, []), "best value is 1"),
    ],
)
def test_bad_requests_say_what_to_do(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_scorer_is_checked_before_any_fit(linear):
    score = SubsetScorer(LinearRegression(), *linear, scoring="neg_mean_squared_error")
    with pytest.raises(ValueError, match="Unknown column 'z'"):
        subset_importance(score, ["a", "z"])
    with pytest.raises(ValueError, match="best value is 1"):
        global_loss(score, score.features, [])
    assert score.n_evaluations == 0
