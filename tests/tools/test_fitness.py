import itertools
import pickle

import numpy as np
import pytest
from sklearn.metrics import r2_score

from few_deap import tools

MEASURES = [tools.r2, tools.correlation, tools.fisher, tools.silhouette]
OUTPUT, LABELS = [0, 1, 2, 3, 5, 4, 9, 8], [0, 0, 0, 1, 1, 1, 2, 2]


def plain_r2(output, y):
    return r2_score(y, output), (y - output) ** 2


def plain_correlation(output, y):
    return np.corrcoef(output, y)[0, 1] ** 2, (
        y - np.polyval(np.polyfit(output, y, 1), output)
    ) ** 2


def plain_fisher(output, y):
    pairs = itertools.combinations([output[y == label] for label in np.unique(y)], 2)
    terms = np.array([abs(a.mean() - b.mean()) / np.sqrt(a.var() + b.var()) for a, b in pairs])
    return terms.sum(), -terms


def plain_silhouette(output, y):
    centroids = {label: output[y == label].mean() for label in y}
    scores = []
    for value, label in zip(output, y, strict=True):
        nearest = min(set(y) - {label}, key=lambda other: abs(centroids[other] - centroids[label]))
        a, b = (np.mean((value - output[y == one]) ** 2) for one in (label, nearest))
        scores.append((b - a) / max(a, b))
    return np.mean(scores), 1 - np.array(scores)


def random_case(seed):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(40) % (2 + seed))
    return rng.normal(size=40) + np.sin(y), y


@pytest.mark.parametrize(
    ("measure", "value"),
    list(zip(MEASURES, [-23.410256, 0.923077, 15.131667, 0.862288], strict=True)),
)
def test_worked_values(measure, value):
    assert measure(OUTPUT, LABELS)[0] == pytest.approx(value, abs=1e-6)


def test_r2_depends_on_sign_and_offset_and_correlation_does_not():
    y = np.array([0, 1, 0, 1])
    assert [tools.r2(output, y)[0] for output in (y, 1 - y, y + 10)] == [1, -3, -399]
    assert [tools.correlation(output, y)[0] for output in (y, 1 - y, y + 10)] == [1, 1, 1]


@pytest.mark.parametrize(
    ("measure", "plain"),
    list(zip(MEASURES, [plain_r2, plain_correlation, plain_fisher, plain_silhouette], strict=True)),
)
def test_agrees_with_the_definition(measure, plain):
    for output, y in map(random_case, range(4)):
        for fast, slow in zip(measure(output, y), plain(output, y), strict=True):
            np.testing.assert_allclose(fast, slow, atol=1e-12)


@pytest.mark.parametrize("measure", MEASURES)
def test_a_weight_counts_as_repeats(measure):
    output, y = random_case(2)
    counts = np.random.default_rng(0).integers(1, 4, size=len(y))
    for weights in (counts, counts * (y != 1)):
        repeated = measure(output.repeat(weights), y.repeat(weights))[0]
        assert measure(output, y, weights)[0] == pytest.approx(repeated)


@pytest.mark.parametrize("measure", MEASURES[1:])
def test_a_constant_scores_zero_and_an_offset_changes_nothing(measure):
    assert measure([0.1] * 8, LABELS)[0] == pytest.approx(0, abs=1e-15)
    assert measure(np.add(OUTPUT, 1e12), LABELS)[0] == pytest.approx(measure(OUTPUT, LABELS)[0])


def test_perfect_separation_is_best_and_finite():
    y = [0, 0, 1, 1]
    assert tools.fisher(y, y)[0] == pytest.approx(1e12)
    assert tools.silhouette(y, y)[0] == 1


@pytest.mark.parametrize("measure", [tools.fisher, tools.silhouette])
@pytest.mark.parametrize(
    "names", [[0, 2, 5], [-1, 0, 1], ["x", "y", "z"], [0, 1, 10**12], [0.0, 1.0, 2.0]]
)
def test_class_measures_take_any_labels(measure, names):
    assert measure(OUTPUT, np.array(names)[LABELS])[0] == measure(OUTPUT, LABELS)[0]


@pytest.mark.parametrize("measure", [tools.fisher, tools.silhouette])
def test_class_measures_refuse_a_continuous_target(measure):
    with pytest.raises(ValueError, match="need classes"):
        measure(OUTPUT, np.linspace(0, 3, 8))


@pytest.mark.parametrize("measure", MEASURES)
def test_fitness_is_finite_on_extreme_data(measure, make_task, parse):
    X = np.random.default_rng(0).choice([0, -2, 1e-300, 1e300, -1e300], size=(200, 3))
    task = make_task(X)
    for tree in parse("a", "a * b", "exp(c)", "a - a", "a / b", "a > b"):
        score = tools.evalFeature(tree, task, measure)
        assert np.isfinite([*score, *score.errors]).all()


def test_a_score_is_a_finite_tuple_that_pickles():
    score = pickle.loads(pickle.dumps(tools.Score(np.nan, [np.nan, 1.0, np.inf, -np.inf])))
    assert isinstance(score, tuple)
    assert np.isfinite([*score, *score.errors]).all()
    assert score < tools.Score(-1e200)
    assert score.errors[0] == score.errors[2] > score.errors[1] == 1 > score.errors[3]


def test_fitness_sees_only_training_rows(make_task, parse, table):
    task = make_task(cv=[(np.arange(120), np.arange(120, 200))])
    X, y = table
    score = tools.evalFeature(*parse("a * b"), task)
    value, errors = plain_r2(X[:120, 0] * X[:120, 1], y[:120])
    assert score == pytest.approx((value,))
    np.testing.assert_allclose(score.errors, errors)


def test_errors_are_cut_to_one_sample_of_rows(make_task, parse):
    X = np.arange(6000.0).reshape(-1, 3)
    task = make_task(X, np.zeros(2000), classification=False)
    a, b = (np.sqrt(tools.evalFeature(tree, task).errors) for tree in parse("a", "b"))
    assert len(set(a)) == 1000
    assert (b == a + 1).all()


def test_a_users_fitness_must_return_value_and_errors(make_task, parse):
    with pytest.raises(ValueError, match=r"must return \(value, errors\)"):
        tools.evalFeature(*parse("a"), make_task(), lambda output, y, weights: 0.5)
