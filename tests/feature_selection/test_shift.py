import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from few_deap.feature_selection import ShiftSelector


def sample(seed, n_rows=5000):
    values = np.random.default_rng(seed).normal(size=(n_rows, 5))
    return pd.DataFrame(values, columns=list("abcde"))


def dropped(selector):
    reasons = selector.ranking_["dropped"]
    return reasons[reasons != ""].to_dict()


def test_a_shifted_column_goes_and_its_distance_is_the_shift():
    selector = ShiftSelector(sample(0)[list("edcba")]).fit(sample(1).eval("c = c + 0.2"))
    assert dropped(selector) == {"c": "alone"}
    assert selector.ranking_["distance"].iloc[0] == pytest.approx(0.2, abs=0.05)
    assert dropped(clone(selector).set_params(tol=0.3).fit(sample(1).eval("c = c + 0.2"))) == {}


def test_one_of_a_pair_goes_if_only_the_correlation_differs():
    selector = ShiftSelector(sample(0)).fit(sample(1).eval("b = 0.28 * a + 0.96 * b"))
    assert dropped(selector) in ({"a": "pair"}, {"b": "pair"})
    assert selector.ranking_.loc["a", "partner"] == "b"


def test_one_of_three_goes_if_every_pair_agrees():
    X = sample(1)
    X["c"] = X["c"].abs() * np.sign(X["a"] * X["b"])
    ((name, reason),) = dropped(ShiftSelector(sample(0)).fit(X)).items()
    assert name in "abc"
    assert reason == "together"


def test_weights_decide_on_both_sides():
    X = sample(1).eval("a = a + 0.4")
    weights = np.exp(-0.4 * X["a"])  # The ratio of the two densities.
    assert dropped(ShiftSelector(sample(0)).fit(X, sample_weight=weights)) == {}
    assert dropped(ShiftSelector(X, reference_weight=weights).fit(sample(0))) == {}
    assert dropped(ShiftSelector(sample(0)).fit(X)) == {"a": "alone"}


def test_negative_weights_cancel_a_surplus():
    X = pd.concat([sample(1), sample(2, 1000).eval("d = d + 2"), sample(3, 1000).eval("d = d + 2")])
    weights = np.repeat([1, 1, -1], [5000, 1000, 1000])
    assert dropped(ShiftSelector(sample(0)).fit(X, sample_weight=weights)) == {}
    assert dropped(ShiftSelector(sample(0)).fit(X, sample_weight=abs(weights))) == {"d": "alone"}


def test_gaps_categories_dates_and_constants():
    def table(seed, cut):
        X = sample(seed, 1000)
        return X.assign(
            a=X["a"].astype("Float64").mask(X["a"].rank() % 10 < 4 * cut),
            b=np.where(X["b"] > cut, "barrel", "endcap"),
            c=pd.Timestamp("2020-01-01") + pd.to_timedelta(X["c"], unit="D"),
            d=1,
            e=pd.Categorical(np.where(X["e"] > 0, "left", None)),
        )

    selector = ShiftSelector(table(0, 0)).fit(table(1, 0.5))
    assert dropped(selector) == {"a": "alone", "b": "alone"}
    assert list(selector.set_output(transform="pandas").transform(table(2, 0))) == list("cde")


def test_in_a_pipeline():
    X = sample(1, 500).eval("e = e + 1")
    model = make_pipeline(ShiftSelector(sample(0, 500)), LogisticRegression())
    assert clone(model).fit(X, X["a"] > 0)[-1].n_features_in_ == 4


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"reference": sample(0, 50)[["a"]]}, "reference lacks the columns"),
        ({"reference": np.zeros((50, 2))}, "reference has 2 columns"),
        ({"reference": None}, "reference must be a table"),
        ({"reference": sample(0, 5)}, "at least 20 rows"),
        ({"reference_weight": -np.ones(50)}, "reference_weight must add up"),
        ({"alpha": 2}, "alpha must be"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(ValueError, match=message):
        ShiftSelector(**{"reference": sample(0, 50)} | options).fit(sample(1, 50))
