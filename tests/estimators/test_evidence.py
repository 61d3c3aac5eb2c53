"""What copies of rows, counts and sampling weights are worth."""

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
import statsmodels.formula.api as smf
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsRegressor

from few_deap import FEWClassifier, FEWRegressor, FEWSurvival, make_toolbox, stability
from few_deap.data.repeats import weigh_evidence
from few_deap.feature_selection import SubsetScorer

QUICK = {"generations": 0, "population_size": 6, "random_state": 0}
CELLS = pd.DataFrame([(a, b) for a in range(1, 7) for b in (0, 1)], columns=["dose", "smoker"])
CASES = np.random.default_rng(0).binomial(40, 1 / (1 + np.exp(2 - CELLS @ [0.4, 0.8])))
TABLE, SICK = pd.concat([CELLS, CELLS], ignore_index=True), np.repeat([1, 0], len(CELLS))
COUNTS = np.r_[CASES, 40 - CASES]
EXPANDED = np.random.default_rng(0).permutation(np.repeat(np.arange(len(TABLE)), COUNTS))


@pytest.mark.parametrize("kind", [FEWClassifier, FEWRegressor, FEWSurvival])
def test_counts_give_the_model_of_their_rows_in_any_order(kind):
    y = np.rec.fromarrays([SICK, 2 - SICK], names="event,time") if kind is FEWSurvival else SICK
    counted = kind(**QUICK).fit(TABLE, y, sample_weight=COUNTS)
    repeated = kind(**QUICK).fit(TABLE.iloc[EXPANDED], y[EXPANDED])
    assert counted.equation() == repeated.equation()
    assert "taken for counts" in counted.summary()
    assert "weights" not in repeated.summary()


def test_confirm_takes_counts_as_statsmodels_takes_their_rows():
    model = FEWClassifier(include=["dose", "smoker"], max_terms=2, **QUICK)
    found = model.fit(TABLE, SICK, COUNTS).confirm(TABLE, SICK, COUNTS).set_index("formula")
    expected = sm.Logit(SICK[EXPANDED], sm.add_constant(TABLE.iloc[EXPANDED])).fit(disp=False)
    names = list(TABLE)
    np.testing.assert_allclose(found["coef"][names], expected.params[names], rtol=1e-6)
    np.testing.assert_allclose(found["std_err"][names], expected.bse[names], rtol=0.05)


def test_halves_of_a_table_of_counts_are_halves_of_its_rows(monkeypatch):
    model = FEWClassifier(max_engineered=0, **QUICK)
    halves, fit = [], FEWClassifier.fit

    def recording(self, X, y, weights, groups):
        halves.append(np.bincount(y, weights))
        return fit(self, X, y, weights, groups)

    monkeypatch.setattr(FEWClassifier, "fit", recording)
    found = stability(model, TABLE, SICK, sample_weight=10 * COUNTS, n_repeats=2, verbose=False)
    np.testing.assert_array_equal(halves, [np.bincount(SICK, 5 * COUNTS)] * 2)
    assert dict(zip(found["formula"], found["frequency"], strict=True)) == {"dose": 1, "smoker": 1}


def test_a_selector_scores_counts_as_their_rows():
    rows = np.repeat(np.arange(len(TABLE)), COUNTS)
    counted = SubsetScorer(LogisticRegression(), TABLE, SICK, sample_weight=COUNTS)
    assert counted(["dose"]) == SubsetScorer(LogisticRegression(), TABLE.iloc[rows], SICK[rows])(
        ["dose"]
    )


def test_huge_counts_keep_their_total_in_a_bounded_number_of_rows():
    evidence = weigh_evidence(SICK, TABLE.to_numpy().T, COUNTS * 1e9)
    assert evidence.from_counts
    assert len(evidence.rows) < 1.1 * 2**20
    np.testing.assert_allclose(np.bincount(evidence.rows, evidence.weights), COUNTS * 1e9)


@pytest.mark.parametrize("design", ["measured", "answers", "few countries", "few means"])
def test_whole_weights_of_other_tables_are_sampling_weights(design):
    rng = np.random.default_rng(0)
    X, y, weights = rng.normal(size=(300, 3)), rng.integers(0, 2, 300), rng.integers(1, 3000, 300)
    if design == "answers":
        X = rng.integers(1, 4, X.shape)
    elif design == "few countries":
        X, y, weights = X[:15], y[:15], weights[:15]
    elif design == "few means":
        X, y, weights = X[:15], rng.normal(size=15), rng.integers(2, 9, 15)
    model = FEWRegressor(**QUICK).fit(X, y, sample_weight=weights)
    assert "sampling weights" in model.summary()
    shares = FEWRegressor(**QUICK).fit(X, y, sample_weight=weights / 4096)
    np.testing.assert_allclose(model.predict(X), shares.predict(X), atol=1e-6)


@pytest.fixture
def copied():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(60, 3)), columns=list("abc"))
    rows = rng.permutation(np.repeat(np.arange(60), 5))
    return X, rng.normal(size=60), rows


@pytest.mark.parametrize("numbers", [np.arange(300), 7 * np.arange(300)[::-1] + 10_000])
def test_copies_behind_a_row_number_stay_on_one_side(copied, numbers):
    X, y, rows = copied
    table = X.iloc[rows].assign(id=numbers)
    task = make_toolbox(table, y[rows], random_state=0).task
    assert sorted(task.all_rows.y) == sorted(y)
    assert SubsetScorer(KNeighborsRegressor(1), table, y[rows])(["a", "b", "c"]) < 0


def test_a_series_is_not_taken_for_copies_behind_its_time():
    time = np.arange(300.0)
    assert weigh_evidence(np.sin(time % 50), [time], None).first is None


def test_copies_do_not_narrow_an_interval(copied):
    X, y, rows = copied
    X = X.assign(id=np.arange(60))
    model = FEWRegressor(include=["a"], max_terms=1, **QUICK).fit(X, y)
    found = model.confirm(X.iloc[rows].assign(id=np.arange(300)), y[rows])
    expected = sm.OLS(y, sm.add_constant(X["a"])).fit(cov_type="HC3")
    assert found["std_err"][0] == pytest.approx(expected.bse["a"])


@pytest.mark.parametrize("first_fresh_site", [0, 20])
def test_every_site_is_adjusted_for_even_if_the_fit_never_saw_it(first_fresh_site):
    rng = np.random.default_rng(0)
    effects = rng.normal(size=60)

    def draw(first):
        site = np.repeat(np.arange(first, first + 40), 5)
        dose = effects[site] + rng.normal(0, 0.5, 200)
        X = pd.DataFrame({"site": [f"s{one}" for one in site], "dose": dose})
        return X, 2 * effects[site] + rng.normal(size=200)

    model = FEWRegressor(adjust_for=["site"], include=["dose"], max_engineered=0, **QUICK)
    X, y = draw(first_fresh_site)
    found = model.fit(*draw(0)).confirm(X, y).set_index("formula").loc["dose"]
    expected = smf.ols("y ~ dose + C(site)", X.assign(y=y)).fit(cov_type="HC3")
    assert found["coef"] == pytest.approx(expected.params["dose"])
    assert found["std_err"] == pytest.approx(expected.bse["dose"])
