"""Each emitter, on a formula of the kind that it is there for."""

import random

import numpy as np
import pandas as pd
import pytest

from few_deap import FEWRegressor, gp, guided
from few_deap.guided.constants.tuning import tuned
from few_deap.guided.emitters import tiles
from few_deap.guided.emitters.transforms import ranked_atoms, reselected

pytestmark = pytest.mark.usefixtures("quietly")
X = np.random.default_rng(0).uniform(0.5, 3, (400, 4))


@pytest.fixture(scope="module")
def planted(make_lab):
    def plant(truth, noise=0.0):
        pset = gp.make_pset(4, output_type="mixed")
        y = gp.evaluate(gp.parse(truth, pset), pset, X)
        return make_lab(
            X,
            y + noise * y.std() * np.random.default_rng(1).normal(size=len(y)),
            classification=False,
        )

    return plant


def proposals(emitter, rival, parents=(), tries=1):
    found = [one for seed in range(tries) for one in emitter(rival, parents, random.Random(seed))]
    return {str(rival.space.simplifier.feature(getattr(one, "formula", one))) for one in found}


@pytest.mark.parametrize(
    ("start", "truth", "noise"),
    [
        ("sin(2.9 * x0 * x1)", "sin(3.1 * x0 * x1)", 0.02),
        ("x0 * exp(x1)", "x0 * exp(1.7 * x1)", 0.02),
        ("x2 > 2.5", "x2 > 1.3", 0.02),
        ("x0 / x1", "x0 / (x1 + 0.837)", 0),
        ("x0 * x1", "x0**1.37 * x1", 0),
        ("sin(6 * x0)", "sin(6.28318530718 * x0)", 0),
        ("x0 * (x1 + 0.1)**1.1", "x0 * x1", 0.02),
        ("x0 * exp(1.7e-15 * (1e+15 - x2) * x1)", "x0 * exp(1.7 * x1)", 0),
        ("x0 * exp(1.7e-15 * (1e+15 - x2) * x1)", "x0**1.5 * exp(1.7 * x1)", 0),
        ("x0 * exp(1.7e-12 * (x2 + 1e+12) * x1)", "x0 * exp(1.7 * x1)", 0),
    ],
)
def test_tuning_recovers_the_constants(planted, start, truth, noise):
    lab = planted(truth, noise)
    assert str(tuned(lab.term(start), lab.rival())) == truth


@pytest.mark.parametrize(
    ("emitter", "members", "truth"),
    [
        (guided.Transforms(), [], "max(x1 - 2, 0)"),
        (guided.Interactions(), ["x0 > 2"], "(x0 > 2) AND (x3 <= 1.5)"),
        (guided.Pairs(), [], "x1 / x3"),
        (guided.Directions(), [], "x0 * x1**2 / (x2 * x3) > 1"),
        (guided.Directions(), [], "x0 * x1 * x3 > 5"),
        (guided.Pairs(), ["x0", "x2"], "x0 * x2"),
        (guided.Waves(), [], "sin(23 * x2)"),
        (guided.Products(), [], "x0 * x1 * cos(x2)"),
        (guided.Products(), [], "x0**1.25 * x3 / x1**0.7"),
        (guided.Products(), [], "sqrt(x0**2 + x1 * x2)"),
        (guided.Insertions(), ["x0 * x2 / x1**2"], "x0 * x2 / (x1**2 + x3)"),
        (guided.Insertions(), ["x0", "x0 * sqrt(x1)"], "x0 * log(x1)"),
        (guided.Simplifications(), ["exp(0.5 * x0)"], "exp(0.8 * x0)"),
        (guided.Simplifications(), ["x0 * x1 * (x2 + 50)"], "x0 * x1"),
    ],
    ids=lambda value: getattr(value, "name", None),
)
def test_an_emitter_proposes_the_truth(planted, emitter, members, truth):
    lab = planted(truth)
    rival = lab.rival(*members, kind="best" if members else "empty")
    assert truth in proposals(emitter, rival, rival.members, tries=4)


@pytest.mark.parametrize(
    ("imitation", "truth"),
    [
        ("x0 * exp(-1.3 * ((x1 + 0.3)**1.2 + 0.5)**0.35)", "x0 / (x1 + 1.7)"),
        ("x0 * x2 * tanh(0.4 * x1 + 0.1) / (x1**0.9 + 3)**0.2", "x0 * x1 * x2 / (x1 + 2.3)"),
    ],
)
def test_an_imitation_of_a_simple_curve_is_redrawn(planted, imitation, truth):
    rival = planted(truth).rival(imitation)
    assert truth in proposals(guided.Curves(4), rival, rival.members)


@pytest.mark.parametrize(
    "truth",
    [
        "3 * exp(-0.4 * x0) + 5 * exp(-2.5 * x0)",
        "exp(-4 * exp(-1.3 * x0))",
        "x1 * exp(-2.2 / x0)",
        "1 / (1 + exp(7 - 4 * x0))",
        "exp(-8 * (x0 - 1.2)**2) + 2 * exp(-5 * (x0 - 2.3)**2)",
    ],
)
def test_curves_come_from_composing_operators(planted, truth):
    lab = planted(truth)
    patchwork = [
        "x0",
        "log(x0)",
        "1 / x0",
        "x0**3",
        "x0**2",
        *["x1 * x0", "x1", "x1 / x0"] * ("x1" in truth),
    ]
    found = [one.formula for one in guided.Curves(4)(lab.rival(*patchwork), (), random.Random(0))]
    expected = lab.space.values(lab.term(truth))
    correlations = [np.corrcoef(lab.space.values(one), expected)[0, 1] for one in found]
    assert np.nanmax(np.abs(correlations)) > 1 - 1e-12


def test_reselection_changes_several_terms_at_once(planted):
    lab = planted("3 * max(x0 - 1.5, 0) + 2 * log(x1)", 0.02)
    rival = lab.rival("x0", "max(1.5 - x0, 0)", "sqrt(x1)", "x1")
    found = reselected(rival, ranked_atoms(rival))
    assert set(found) == {lab.term("max(x0 - 1.5, 0)"), lab.term("log(x1)")}


def test_an_emitter_hears_which_of_its_formulas_the_front_uses(lab):
    heard = {}

    class Listener(guided.Emitter):
        rivals = ("best",)

        def tell(self, survivors, average):
            heard[self.name] = list(map(str, survivors))
            return super().tell(survivors, average)

        def __call__(self, rival, parents, rng):
            heard[self.name, "effort"] = self.effort
            return []

    class Unlucky(Listener):
        pass

    parents = [gp.parse(text, lab.pset) for text in ("x0 * x1", "sin(9 * x3)")]
    parents[0].emitter, parents[1].emitter = "Listener", "Unlucky"
    emitters = [Listener(), Unlucky()]
    lab.toolbox.vary(parents, 2, lab.toolbox.evaluate_ensemble(parents), emitters=emitters)
    assert (heard["Listener"], heard["Unlucky"]) == (["x0 * x1"], [])
    assert (heard["Listener", "effort"], heard["Unlucky", "effort"]) == (2 / 1.5, 1 / 1.5)
    assert emitters[0].effort == 1


@pytest.mark.parametrize(
    "truth",
    [
        "(x1 == 0) + (x2 == 3) + (x4 == 1) + (x6 == 2) + (x7 == 1) == 1",
        "abs(x0 + x2 + x3 + x7 - x5 - 4)",
    ],
)
def test_a_count_is_found_whole(make_lab, truth):
    grades, pset = (
        np.random.default_rng(0).integers(4, size=(900, 8)),
        gp.make_pset(8, output_type="mixed"),
    )
    y = gp.evaluate(gp.parse(truth, pset), pset, grades).astype(float)
    assert truth in proposals(
        guided.Directions(), make_lab(grades, y, classification=False).rival()
    )


def test_no_count_is_proposed_for_a_sum_of_main_effects(make_lab):
    rng = np.random.default_rng(0)
    grades = rng.integers(4, size=(900, 8))
    lab = make_lab(grades, grades[:, :5].sum(axis=1) + rng.normal(size=900), classification=False)
    assert proposals(guided.Directions(), lab.rival()) == set()


def test_tiles_rank_pairs_as_a_loop_does(monkeypatch):
    monkeypatch.setattr(tiles, "TILE_ROWS", 7)
    rng = np.random.default_rng(0)
    units, residual = rng.normal(size=(30, 1, 100)).astype(np.float32), rng.normal(size=(1, 100))
    pairs = [(i, j) for i in range(30) for j in range(i + 1, 30)]
    expected = sorted(pairs, key=lambda p: -abs((units[p[0]] * units[p[1]] * residual).sum()))
    assert tiles.strongest_pairs(units, residual, None, None)[:20] == expected[:20]


def formulas(table, y, **options):
    model = FEWRegressor(generations=2, random_state=0, **options).fit(table, y)
    return sorted(model.features_["formula"])


def test_levels_with_one_effect_become_a_set():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"color": rng.choice(list("DEFGHIJK"), 600), "x": rng.normal(size=600)})
    noise = pd.Series(0.5 * rng.normal(size=600))
    noise -= noise.groupby(table.color).transform("mean")  # Or chance would tell the levels apart.
    y = table.color.isin(list("FHJ")) + table.x + noise
    assert formulas(table, y) == ['color in {"F", "H", "J"}', "x"]


def test_effects_are_read_against_the_commonest_level():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"kind": rng.choice(list("abc"), 600, p=[0.2, 0.6, 0.2])})
    y = table.kind.map({"a": 0.0, "b": 5.0, "c": 7.0}) + rng.normal(size=600)
    assert formulas(table, y) == ['kind == "a"', 'kind == "c"']


def test_an_ordered_category_is_cut():
    rng, grades = np.random.default_rng(0), ["poor", "fair", "good", "fine", "top"]
    table = pd.DataFrame({"grade": pd.Categorical(rng.choice(grades, 400), grades, ordered=True)})
    y = (table.grade >= "good") + 0.3 * rng.normal(size=400)
    assert formulas(table, y) == ['grade >= "good"']


def test_the_hour_can_be_cyclic():
    rng = np.random.default_rng(0)
    when = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(24 * 300, size=600), "h")
    y = np.cos(2 * np.pi * when.hour / 24) + 0.3 * rng.normal(size=600)
    assert formulas(pd.DataFrame({"when": when}), y) == ["cos(0.2617994 * hour(when))"]


def test_a_primitive_of_ones_own_takes_fitted_constants():
    clip = gp.Operator("clip", np.clip, (float,) * 3, float)
    y = np.clip(X[:, 1], 1.2, 2.3) + 0.02 * np.random.default_rng(0).normal(size=len(X))
    model = FEWRegressor(operators=["+", "*", clip], patience=3, random_state=0).fit(X, y)
    # The first two arguments of NumPy's clip can change places.
    assert model.features_["formula"].tolist() in (["clip(x1, 1.2, 2.3)"], ["clip(1.2, x1, 2.3)"])


def test_a_short_wide_table_gets_its_two_columns():
    found = []
    for rng in map(np.random.default_rng, range(5)):
        table = rng.uniform(1, 5, (60, 1500))
        found.append(formulas(table, 3 * table[:, 7] + 2 * table[:, 900] + rng.normal(0, 0.5, 60)))
    # In the first table a third column takes a third off the error, by chance.
    assert {"x7", "x900"} <= set(found[0])
    assert found[1:] == [["x7", "x900"]] * 4


def test_a_few_noiseless_rows_settle_a_law_at_once():
    table = X[:25]
    model = FEWRegressor(random_state=0).fit(table, 4.2 * table[:, 0] / (table[:, 1] + table[:, 2]))
    assert (model.features_["formula"].tolist(), model.intercept_) == (["x0 / (x1 + x2)"], 0)
    assert len(model.logbook_) <= 4


def test_a_law_over_many_decades_is_not_taken_for_outliers():
    table = np.random.default_rng(0).integers(1, 8, (500, 3))
    law = lambda rows: 3.0 ** rows[:, 0] * 4.0 ** rows[:, 1] * 13.0 ** rows[:, 2]  # noqa: E731
    model = FEWRegressor(clip=False, random_state=0).fit(table, law(table))
    large = np.array([[7, 6, 5], [5, 7, 8]])
    assert model.predict(large) == pytest.approx(law(large), rel=1e-3)
