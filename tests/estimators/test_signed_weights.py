import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from few_deap import FEWClassifier, FEWRegressor, FEWSurvival

GRID = np.array([[-0.5], [0.5], [1.5]])


def events():
    """The background has a surplus that negative rows cancel. The true log odds are x - 0.5."""
    counts = [900, 900, 600, 600]
    x = np.random.default_rng(0).normal(np.repeat([1.0, 0.0, 1.0, 1.0], counts))
    return x[:, None], np.repeat([1, 0, 0, 0], counts), np.repeat([1.0, 1.0, 1.0, -1.0], counts)


@pytest.mark.parametrize("learner", [None, LogisticRegression()])
def test_the_fit_is_that_of_the_signed_loss(learner):
    X, y, weights = events()
    expected = LogisticRegression().fit(X, y, sample_weight=weights).predict_proba(GRID)
    model = FEWClassifier(learner, generations=1, random_state=0).fit(X, y, sample_weight=weights)
    np.testing.assert_allclose(model.predict_proba(GRID), expected, atol=0.005)


def test_a_learner_that_would_drop_negative_rows_still_sees_them_cancel():
    X, y, weights = (part[::2] for part in events())
    model = FEWClassifier(SVC(kernel="linear"), generations=0, random_state=0)
    assert model.fit(X, y, sample_weight=weights).predict([[0.0], [1.0]]).tolist() == [0, 1]


def test_the_search_does_not_learn_what_is_cancelled():
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(2400, 3)), np.repeat([1.0, 1.0, -1.0], [1600, 400, 400])
    y = X[:, 0] * X[:, 1] + rng.normal(size=2400)
    y[1600:] += 2 * X[1600:, 2]
    model = FEWRegressor(generations=2, random_state=0).fit(X, y, sample_weight=weights)
    new = rng.normal(size=(1000, 3))
    # With the signs ignored, x2 would get a slope of 0.67.
    assert np.mean((model.predict(new) - new[:, 0] * new[:, 1]) ** 2) < 0.05


def test_equal_rows_of_opposite_weights_cancel_exactly():
    X = np.random.default_rng(0).normal(size=(60, 2))
    y, weights = X[:, 0] + np.r_[np.zeros(50), np.full(10, 9)], np.ones(60)
    model = FEWRegressor(generations=0, random_state=0)
    model.fit(np.r_[X, X[50:]], np.r_[y, y[50:]], sample_weight=np.r_[weights, -weights[50:]])
    np.testing.assert_allclose(model.predict(X[:50]), y[:50], atol=1e-6)


def test_weights_that_leave_nothing_are_refused():
    X, y, weights = events()
    with pytest.raises(ValueError, match="more than zero; its sum"):
        FEWClassifier().fit(X, y, sample_weight=-weights)
    with pytest.raises(ValueError, match="in each class"):
        FEWClassifier().fit(X, y, sample_weight=np.where(y, -0.1, weights))
    with pytest.raises(ValueError, match="negative value, first at row 2400"):
        FEWSurvival().fit(
            X,
            np.rec.fromarrays([y > 0, np.exp(X[:, 0])], names="event,time"),
            sample_weight=weights,
        )
