import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from sklearn.linear_model import LogisticRegression, Ridge

from few_deap import FEWClassifier, FEWRegressor


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="session")
def table():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {
            r"$\a$": rng.uniform(1, 9, 200),
            "b": rng.uniform(1, 9, 200),
            "<i>色\x01": rng.choice([r"$\red$", "</td><script>", "z"], 200),
            "flag": rng.random(200) < 0.5,
            "day": pd.date_range("2024-01-01", periods=200),
        }
    )
    X.loc[:9, ["b", "<i>色\x01"]] = np.nan
    return X


@pytest.fixture(scope="session")
def formulas():
    return {
        "ratio": r"`$\\a$` / b",
        "both": r'(`<i>色\u0001` == "</td><script>") AND flag',
        "dated": "month(day) * flag",
    }


@pytest.fixture(scope="session")
def amount(table):
    both = (table["<i>色\x01"] == "</td><script>") & table["flag"]
    ratio = table[r"$\a$"] / table["b"].fillna(table["b"].median())
    return (3 * ratio + 5 * both + table["day"].dt.month * table["flag"]).rename(r"$\y$ <u>")


@pytest.fixture(scope="session")
def band(amount):
    return pd.qcut(amount, 3, labels=["_low", r"$\mid$ $\x$", "<high>"]).astype(str)


@pytest.fixture(scope="session")
def options(formulas):
    return {
        "search": "paper",
        "output_type": "mixed",
        "initial_features": list(formulas.values()),
        "population_size": 5,
        "generations": 0,
        "random_state": 0,
    }


@pytest.fixture(scope="session")
def regressor(table, amount, options):
    return FEWRegressor(Ridge(1e-6), **options).fit(table, amount)


@pytest.fixture(scope="session")
def classifier(table, band, options):
    return FEWClassifier(LogisticRegression(), **options).fit(table, band)
