import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from few_deap import FEWClassifier, FEWRegressor
from few_deap.cli import main


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def run():
    """Run a command line, and require its status. Arguments with spaces follow the line."""

    def run(line, *more, status=0):
        result = CliRunner().invoke(main, [*line.split(), *map(str, more)], catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run


@pytest.fixture(scope="session")
def refused(run):
    """Require a failure of one line and no result, and give that line."""

    def refused(line, *more, status=1):
        result = run(line, *more, status=status)
        assert result.stdout == ""
        (message,) = result.stderr.splitlines()
        assert message.startswith("Error: ")
        return message

    return refused


@pytest.fixture(scope="session")
def shop():
    """A table in which total = price * count + 50 * (shop == "007")."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "price": rng.uniform(1, 20, 120).round(2),
            "count": rng.integers(1, 30, 120),
            "shop": rng.choice(["007", "120", "300"], 120),
        }
    )
    table["total"] = table["price"] * table["count"] + 50 * (table["shop"] == "007")
    return table


@pytest.fixture
def shop_file(shop):
    shop.to_csv("shop.csv", index=False)


@pytest.fixture(scope="session")
def regressor(shop):
    X = shop.drop(columns="total").assign(spare=1)
    model = FEWRegressor(
        initial_features=["price * count"], generations=0, population_size=8, random_state=0
    )
    return model.set_params(clip=False).fit(X, shop["total"])


@pytest.fixture(scope="session")
def classifier(shop):
    labels = pd.Series(np.where(shop["price"] > 10, "=1+1", "007"), name="band")
    model = FEWClassifier(search="paper", generations=0, max_engineered=0, population_size=2)
    return model.set_params(random_state=0).fit(shop[["price"]].set_axis(["@p"], axis=1), labels)


@pytest.fixture
def saved(regressor, classifier):
    regressor.save("total.few")
    classifier.save("band.few")
