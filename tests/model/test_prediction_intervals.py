import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsRegressor

from few_deap import FEWRegressor, load

QUICK = {"generations": 0, "max_engineered": 0, "random_state": 0}


def draw(n_rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame({"a": rng.uniform(1, 10, n_rows), "g": rng.choice(["p", "q"], n_rows)})
    return X, (X["a"] + 2 * (X["g"] == "p")).to_numpy(), rng


@pytest.mark.parametrize("learner", [None, KNeighborsRegressor(20)])
def test_the_width_follows_proportional_noise_also_after_loading(learner, tmp_path):
    X, mean, rng = draw(600, 0)
    model = FEWRegressor(learner, **QUICK).fit(X, mean * rng.normal(1, 0.2, 600))
    new = pd.DataFrame({"a": [3, 9], "g": ["q", "p"]}, index=[7, 8])
    interval = model.predict_interval(new)
    assert interval.index.tolist() == [7, 8]
    widths = (interval["high"] - interval["low"]).to_numpy()
    assert widths == pytest.approx(2 * 1.645 * 0.2 * np.array([3, 11]), rel=0.2)
    model.save(tmp_path / "m.few")
    pd.testing.assert_frame_equal(load(tmp_path / "m.few").predict_interval(new), interval)


@pytest.mark.parametrize("coverage", [0.5, 0.9])
def test_even_noise_is_held_as_often_as_asked(coverage):
    X, mean, rng = draw(4000, 0)
    y = mean + rng.exponential(size=4000)
    model = FEWRegressor(**QUICK).fit(X[:1000], y[:1000])
    low, high = model.predict_interval(X[1000:], coverage).to_numpy().T
    assert np.mean((low <= y[1000:]) & (y[1000:] <= high)) == pytest.approx(coverage, abs=0.04)


def test_counts_get_whole_bounds_that_follow_the_exposure():
    X, mean, rng = draw(500, 0)
    X["t"] = rng.uniform(1, 20, 500)
    model = FEWRegressor(loss="poisson", exposure="t", **QUICK)
    model.fit(X, rng.poisson(X["t"] * np.exp(mean / 5)))
    new = pd.DataFrame({"a": 5.0, "g": "q", "t": [0, 2, 15]})
    interval = model.predict_interval(new).to_numpy()
    assert (interval == interval.round()).all()
    assert interval == pytest.approx(np.array([[0, 0], [2, 10], [31, 52]]), abs=2)  # Poisson's


@pytest.mark.parametrize("coverage", [0, 1, 90, "0.9"])
def test_a_bad_coverage_is_refused(coverage):
    X, mean, _ = draw(30, 0)
    with pytest.raises(ValueError, match="coverage must be above 0 and below 1"):
        FEWRegressor(**QUICK).fit(X, mean).predict_interval(X, coverage)


def test_a_form_with_proportional_noise_has_relative_intervals_over_decades():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"t": rng.uniform(0, 10, 300)})
    y = 1000 * np.exp(-X["t"]) * rng.lognormal(0, 0.1, 300)
    model = FEWRegressor(form="{a} * exp(-{k} * t)", noise="proportional").fit(X, y)
    interval = model.predict_interval(pd.DataFrame({"t": [1, 9]})).to_numpy()
    expected = np.outer(1000 * np.exp([-1, -9]), np.exp([-0.1645, 0.1645]))
    assert interval == pytest.approx(expected, rel=0.05)
