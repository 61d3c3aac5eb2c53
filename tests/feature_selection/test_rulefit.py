import numpy as np
import pandas as pd
import pytest

from few_deap.feature_selection import RuleFitClassifier, RuleFitRegressor


def term(X, row):
    """Compute a row of `rules_` from its text alone."""
    if row["kind"] == "linear":
        return X[row["rule"].strip("`")].to_numpy()
    return X.index.isin(X.query(row["rule"]).index).astype(float)


def total(X, rules):
    return sum(row["coef"] * term(X, row) for _, row in rules.iterrows())


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.integers(10, size=(300, 4)), columns=["a", "jet mass", "c", "d"])
    X["c"] = rng.normal(size=300)
    return X, ((X["a"] > 4) & (X["jet mass"] <= 5)).to_numpy()


def test_a_planted_rule_and_slope_are_recovered(table):
    X, inside = table
    model = RuleFitRegressor(n_estimators=10).fit(X, 5 * inside + X["c"])
    top = model.rules_.head(2)
    assert top["inputs"].tolist() == [("a", "jet mass"), ("c",)]
    assert (term(X, top.iloc[0]) == inside).all()
    assert list(model.get_feature_names_out()) == ["a", "jet mass", "c"]
    # On nearly uncorrelated terms, L1 takes the penalty over a term's variance off its coefficient.
    penalty, spread = model.alpha_ * 5 * inside.var(), X["c"].std() / 0.4
    shrunk = [5 - penalty / inside.var(), 1 - penalty / 0.4**2 / spread]
    assert top["coef"].tolist() == pytest.approx(shrunk, abs=0.01)


def test_the_printed_rules_give_the_prediction_and_the_published_importance(table):
    X, inside = table
    weights = np.arange(300) % 3 + 1
    model = RuleFitRegressor(n_estimators=10, alpha=0.01)
    model.fit(X, inside * X["c"] + X["d"], sample_weight=weights)
    assert set(model.rules_["kind"]) == {"rule", "linear"}
    new = X + 0.3
    assert model.predict(new) == pytest.approx(model.intercept_ + total(new, model.rules_))
    shares = pd.Series(0.0, index=X.columns)
    for _, row in model.rules_.iterrows():
        values = term(X, row).repeat(weights)
        spread = values.std()
        if row["kind"] == "rule":
            assert row["support"] == pytest.approx(values.mean())
            spread = np.sqrt(row["support"] * (1 - row["support"]))
        assert row["importance"] == pytest.approx(abs(row["coef"]) * spread)
        shares[list(row["inputs"])] += row["importance"] / len(row["inputs"])
    assert model.feature_importances_ == pytest.approx(shares.to_numpy())


def test_two_classes_get_log_odds_from_the_rules(table):
    X, inside = table
    y = np.where(inside, "signal", "background")
    model = RuleFitClassifier(n_estimators=5).fit(X[:200], y[:200])
    assert (model.predict(X[200:]) == y[200:]).all()
    log_odds = model.intercept_ + total(X, model.rules_)
    assert model.predict_proba(X)[:, 1] == pytest.approx(1 / (1 + np.exp(-log_odds)))


def test_each_of_three_classes_has_its_own_rules(table):
    X, inside = table
    y = np.where(inside, "x", np.where(X["d"] > 4, "y", "z"))
    model = RuleFitClassifier(n_estimators=5, alpha=0.02).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.95
    for i, label in enumerate(model.classes_):
        expected = model.intercept_[i] + total(X, model.rules_[model.rules_["class"] == label])
        assert model.decision_function(X)[:, i] == pytest.approx(expected)


def test_noise_gets_no_rules(table):
    y = np.random.default_rng(1).normal(size=300)
    model = RuleFitRegressor(n_estimators=10).fit(table[0], y)
    assert model.rules_.empty
    assert model.predict(table[0]) == pytest.approx(y.mean())


@pytest.mark.parametrize(("scale", "offset"), [(1e-30, 0), (1e200, 0), (1, 1e12)])
def test_units_that_single_precision_would_lose(table, scale, offset):
    X, inside = table[0] * scale + offset, table[1]
    assert RuleFitClassifier(n_estimators=5, alpha=0.05).fit(X, inside).score(X, inside) == 1
