"""The whole search, on problems whose answer is known."""

import random

import numpy as np
import pandas as pd
import pytest
from deap.tools import selBest
from sklearn.tree import DecisionTreeClassifier

from few_deap import FEWClassifier, FEWRegressor, eaFEW, gp, guided, make_toolbox, tools
from few_deap.datasets import make_epistasis, make_parity, make_planted
from few_deap.gp.expr import call
from few_deap.gp.trees import from_tree
from few_deap.guided.space.limits import depth, may_be_term
from few_deap.guided.space.space import Space

QUICK = {"patience": 2, "random_state": 0}


def engineered(model):
    return model.features_[model.features_["engineered"]]


def run(toolbox, generations=2):
    best = tools.BestEnsemble()
    population, _ = eaFEW(toolbox.population(n=20), toolbox, generations, best=best)
    return best, population


def test_one_pair_is_found_among_hundreds_of_columns():
    X, y, pair = make_epistasis(n_rows=800, n_columns=600, random_state=0)
    found = engineered(FEWClassifier(**QUICK).fit(X, y))
    assert [set(inputs) for inputs in found["inputs"]] == [set(pair)]


def test_parity_is_one_feature():
    X, y, bits = make_parity(random_state=0)
    model = FEWClassifier(**QUICK).fit(X[:500], y[:500])
    assert [set(inputs) for inputs in model.features_["inputs"]] == [set(bits)]
    assert model.score(X[500:], y[500:]) == 1


@pytest.mark.parametrize("name", ["product", "threshold", "sine_of_product", "distance"])
def test_a_planted_formula_is_recovered(name):
    X, y, columns = make_planted(name, 600, 8, random_state=0)
    signal = make_planted(name, 600, 8, noise=0, random_state=0)[1]
    model = FEWRegressor(patience=3, random_state=0).fit(X, y)
    assert [set(inputs) for inputs in engineered(model)["inputs"]] == [set(columns)]
    assert model.score(X, signal) > 0.999  # The fit never saw the bare signal; noise leaves 0.99.


@pytest.mark.parametrize("seed", range(2))
def test_noise_and_a_linear_target_get_no_feature(seed):
    rng = np.random.default_rng(seed)
    X, noise = rng.normal(size=(300, 10)), rng.normal(size=300)
    assert engineered(FEWClassifier(**QUICK).fit(X, noise > 0)).empty
    assert engineered(FEWRegressor(**QUICK).fit(X, X[:, 0] + X[:, 1] + noise)).empty


def test_levels_that_pay_only_together_enter_before_any_breeding():
    X = np.random.default_rng(0).integers(3, size=(700, 8))
    y = (X == 1).sum(axis=1) > 2
    model = FEWClassifier(generations=0, random_state=0).fit(X[:400], y[:400])
    assert set(engineered(model)["formula"]) == {f"x{column} == 1" for column in range(8)}
    assert model.score(X[400:], y[400:]) == 1


def test_the_search_stops_by_itself():
    X, y, _ = make_planted("product", 300, 5, random_state=0)
    assert len(FEWRegressor(random_state=0).fit(X, y).logbook_) < 12


@pytest.mark.parametrize(
    "operators",
    [
        ["*"],
        ["+", "sin"],
        ["XOR", ">"],
        ["*", gp.Operator("hypot", np.hypot, (float, float), float)],
    ],
)
def test_only_the_chosen_operators_appear(operators):
    X, y, _ = make_planted("distance", 200, 5, random_state=0)
    toolbox = make_toolbox(X, y, operators=operators, random_state=0)
    best, population = run(toolbox)
    known = {gp.operators.NAME_OF_SYMBOL.get(one, getattr(one, "name", one)) for one in operators}
    used = {node.name for tree in (*best.features, *population) for node in tree if node.arity}
    assert used - {"to_float", "nonzero"} <= known


@pytest.mark.parametrize("output_type", ["bool", "float", "mixed"])
def test_offspring_are_typed_within_depth_and_know_a_parent(output_type):
    X, y, _ = make_planted("decay", 200, 5, random_state=0)
    toolbox = make_toolbox(X, y, output_type=output_type, max_depth=2, random_state=0)
    _, parents = run(toolbox, 1)
    offspring = toolbox.vary(parents, 30, toolbox.evaluate_ensemble(parents))
    assert len(offspring) == 30
    for child in offspring:
        needed = [toolbox.pset.ret]
        for node in child:
            assert issubclass(node.ret, needed.pop())
            needed += reversed(node.args) if node.arity else []
        assert depth(from_tree(child, toolbox.pset)) <= 2
        assert any(child.parents[0] is parent for parent in parents)
        assert not child.fitness.valid


@pytest.mark.parametrize(
    "options",
    [
        {"survival": "crowding", "fitness": "fisher"},
        {"survival": "tournament", "fitness": "silhouette"},
        {"survival": selBest, "fitness": "r2"},
        {"estimator": DecisionTreeClassifier(max_depth=3)},
    ],
    ids=str,
)
def test_any_survival_fitness_and_learner_finds_a_sign_interaction(options):
    X = np.random.default_rng(0).normal(size=(400, 5))
    y = X[:, 1] * X[:, 3] > 0
    model = FEWClassifier(generations=2, random_state=0, **options).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.95


def test_guided_variation_works_alone_in_a_paper_toolbox():
    X, y, pair = make_epistasis(n_rows=800, n_columns=150, random_state=0)
    toolbox = make_toolbox(X, y, search="paper", output_type="bool", random_state=0)
    toolbox.register("vary", guided.varGuided, toolbox=toolbox, rng=random.Random(0))
    toolbox.register("rescore", guided.rescoreGain)
    best, _ = run(toolbox)
    assert {variable.column.name for variable in gp.trees.columns_read(best.features[0])} >= set(
        pair
    )


def test_fitness_is_what_a_feature_adds(lab):
    pool = [gp.parse(text, lab.pset) for text in ("x0 * x1", "x2 * 2", "x3 * x4")]
    guided.rescoreGain(pool, lab.toolbox.baseline())
    missing, known, useless = (one.fitness for one in pool)
    assert missing.values[0] > 100
    assert max(known.values[0], useless.values[0]) < 1
    assert (missing.errors < useless.errors).mean() > 0.9


def test_a_screen_that_samples_columns_says_so():
    X, y, _ = make_epistasis(n_rows=600, n_columns=900, random_state=0)
    toolbox = make_toolbox(X, y, random_state=0)
    toolbox.register("vary", guided.varGuided, toolbox=toolbox, pair_width=100, brood=10)
    with pytest.warns(UserWarning, match="900 columns, so the pair screen covers 100"):
        run(toolbox, 1)


def test_a_users_evaluate_is_not_overruled(lab):
    toolbox = make_toolbox(lab.X, lab.y, random_state=0)
    toolbox.register("evaluate", lambda individual: (-len(individual),))
    _, population = run(toolbox, 1)
    assert [one.fitness.values for one in population] == [(-len(one),) for one in population]


def test_a_flag_that_fits_one_outlier_is_not_kept():
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=(400, 8)), np.arange(400) == 3])
    y = X[:, 0] + 5 * X[:, 8] + rng.normal(scale=0.1, size=400)
    model = FEWRegressor(generations=1, random_state=0).fit(X, y)
    assert model.features_["formula"].tolist() == ["x0"]


def test_a_steep_formula_is_no_term_if_it_marks_only_one_row():
    rng = np.random.default_rng(0)
    X = rng.uniform(20, 50, (200, 2))
    X[0, 1] = 80
    toolbox = make_toolbox(X, rng.normal(size=200), random_state=0)
    space = Space.of(toolbox.task)
    assert not may_be_term(call("exp", space.columns[1]), space)
    assert may_be_term(call("exp", space.columns[0]), space)


def test_nearly_separable_classes_collect_no_patches():
    rng = np.random.default_rng(0)
    a, b, c, _ = (X := rng.normal(size=(300, 4))).T
    model = FEWClassifier(**QUICK).fit(X, a * b + c / 2 + 0.15 * rng.normal(size=300) > 0)
    assert sorted(model.get_feature_names_out()) == ["x0 * x1", "x2"]


def test_a_ratio_is_found_among_columns_that_share_a_scale():
    rng = np.random.default_rng(0)
    X = rng.lognormal(sigma=3, size=(300, 1)) * rng.uniform(1, 1.2, (300, 60))
    model = FEWRegressor(generations=1, random_state=0).fit(X, X[:, 7] / X[:, 41])
    assert model.get_feature_names_out().tolist() == ["x7 / x41"]


def test_all_raw_columns_have_full_rank_and_no_rare_level():
    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(200, 60))).add_prefix("x")
    X["site"] = rng.permutation(["north"] * 110 + ["south"] * 50 + ["east"] * 38 + ["isle"] * 2)
    y = X.iloc[:, :60].sum(axis=1) + 3 * (X["site"] == "south") + rng.normal(scale=3, size=200)
    model = FEWRegressor(generations=0, random_state=0).fit(X, y)
    levels = {one for one in model.features_["formula"] if "site" in one}
    assert len(model.features_) == 62
    assert levels == {'site == "south"', 'site == "east"'}
