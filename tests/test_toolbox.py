import json
import os
import pickle
import random
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from deap import algorithms, base, creator
from deap import gp as deap_gp
from deap import tools as deap_tools
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Lasso, LinearRegression, LogisticRegression
from sklearn.neighbors import KNeighborsClassifier, KNeighborsRegressor
from sklearn.svm import SVC, SVR, LinearSVC, LinearSVR
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from few_deap import eaFEW, gp, make_toolbox, tools
from few_deap.datasets import make_epistasis

X = np.random.default_rng(0).normal(size=(120, 4))
NUMBERS = X[:, 0] * X[:, 1] + X[:, 2]
LABELS = np.array(["low", "middle", "high"])[np.digitize(NUMBERS, [-0.5, 0.5])]


def paper(X=X, y=NUMBERS, learner=None, **options):
    learner = LinearRegression() if learner is None else learner
    return make_toolbox(X, y, learner, search="paper", **{"random_state": 0, **options})


def evolve(toolbox, n=10, ngen=4):
    best = tools.BestEnsemble()
    population, _ = eaFEW(toolbox.population(n=n), toolbox, ngen, best=best)
    assert len(set(map(id, population))) == n
    assert best.score >= toolbox.baseline().score
    return [gp.to_text(one) for one in population], best


@pytest.fixture
def creator_tree():
    creator.create("FitnessMax", base.Fitness, weights=(1.0,))
    creator.create("Tree", deap_gp.PrimitiveTree, fitness=creator.FitnessMax)
    yield creator.Tree
    del creator.FitnessMax, creator.Tree


def test_the_paper_preset_registers_the_published_operators():
    toolbox = paper()
    assert type(toolbox) is base.Toolbox
    assert type(toolbox.pset) is deap_gp.PrimitiveSetTyped
    assert toolbox.select.func is tools.selImportant
    assert toolbox.survive.func is tools.selEpsilonLexicaseSurvival
    assert not hasattr(toolbox, "rescore")
    task, feature = toolbox.baseline().task, gp.parse("x0 + 3", toolbox.pset)
    assert toolbox.evaluate(feature) == (tools.r2(task.output(feature), task.target)[0],)


@pytest.mark.parametrize("survival", ["epsilon_lexicase", "crowding", "tournament", "random"])
@pytest.mark.parametrize(
    ("learner", "y"),
    [
        (LogisticRegression(), LABELS),
        (LogisticRegression(l1_ratio=1, solver="saga", tol=0.01), NUMBERS > 0),
        (LinearSVC(penalty="l1", tol=0.01), LABELS),
        (SVC(), LABELS),
        (KNeighborsClassifier(), LABELS),
        (DecisionTreeClassifier(), LABELS),
        (RandomForestClassifier(3), LABELS),
        (Lasso(0.05), NUMBERS),
        (LinearSVR(tol=0.1), NUMBERS),
        (SVR(), NUMBERS),
        (DecisionTreeRegressor(), NUMBERS),
        (KNeighborsRegressor(), NUMBERS),
    ],
    ids=lambda value: type(value).__name__ if hasattr(value, "fit") else "",
)
def test_each_learner_with_each_survival(learner, y, survival):
    _, best = evolve(paper(X, y, learner, survival=survival), ngen=2)
    if y is NUMBERS:
        assert np.mean((best.predict(X) - y) ** 2) < 0.7 * y.var()
    else:
        assert np.mean(best.predict(X) == y) > 0.6


def test_finds_the_interacting_pair():
    table, y, pair = make_epistasis(600, 6, random_state=0)
    toolbox = paper(table, y, LogisticRegression(), output_type="bool", max_depth=2)
    _, best = evolve(toolbox, n=40, ngen=30)
    assert toolbox.baseline().score < 0.6 < 0.85 < best.score
    for name in table:  # The model needs each column of the pair, and no other.
        blinded = table.assign(**{name: np.roll(table[name], 1)})
        assert (np.mean(best.predict(blinded) == y) < 0.7) == (name in pair)


def test_columns_with_a_zero_coefficient_do_not_seed_the_population():
    toolbox = paper(y=3 * X[:, 2] - X[:, 0], learner=Lasso(0.1))
    population = toolbox.population(n=6)
    assert [gp.to_text(one) for one in population if gp.depth(one) == 0] == ["x2", "x0"]


def test_odd_column_names_reach_the_formulas_and_read_back():
    table = pd.DataFrame(X, columns=["body mass", "sin", 7, "a`b + 体重"])
    toolbox = paper(table)
    _, best = evolve(toolbox)
    outputs = [
        gp.evaluate(gp.parse(text, toolbox.pset), toolbox.pset, table) for text in best.formulas
    ]
    assert "`body mass`" in " ".join(best.formulas)
    np.testing.assert_allclose(np.column_stack(outputs), best.transform(table))


@pytest.mark.parametrize(
    ("table", "y"),
    [
        (X[:, :1], LABELS),
        (np.column_stack([X, np.ones(120)]), LABELS),
        (np.ones((120, 2)), LABELS),
        (X, ["alone", *LABELS[1:]]),
        (X[:4], [0, 1, 0, 1]),
    ],
    ids=["one column", "a constant column", "only constants", "a class of one row", "four rows"],
)
def test_awkward_tables_fit(table, y):
    _, best = evolve(paper(table, y, LogisticRegression()), ngen=2)
    assert np.mean(best.predict(table) == np.array(y)) >= pd.Series(y).value_counts(True).max()


def test_an_extended_set_is_used():
    pset = gp.make_pset(4, operators=["+"])
    pset.addPrimitive(np.hypot, [float, float], float, name="hypot")
    _, best = evolve(paper(y=np.hypot(X[:, 0], X[:, 1]), pset=pset, max_depth=1), n=20, ngen=10)
    assert best.score == pytest.approx(1)
    assert best.formulas[0] in ("hypot(x0, x1)", "hypot(x1, x0)")


def test_a_fault_in_a_users_operator_is_not_swallowed():
    def broken(values):
        raise KeyError("mine")

    with pytest.raises(KeyError, match="mine"):
        evolve(paper(operators=[gp.Operator("broken", broken, [float], float)]))


# DEAP's parts in our loop.


@pytest.mark.parametrize(
    ("alias", "operator", "options"),
    [
        ("survive", deap_tools.selBest, {}),
        ("survive", deap_tools.selTournament, {"tournsize": 3}),
        ("survive", deap_tools.selNSGA2, {}),
        ("survive", deap_tools.selAutomaticEpsilonLexicase, {}),
        ("select", deap_tools.selTournament, {"tournsize": 2, "fit_attr": "importance"}),
        ("select", deap_tools.selRandom, {}),
    ],
)
def test_deaps_selectors(alias, operator, options):
    random.seed(0)
    toolbox = paper()
    toolbox.register(alias, operator, **options)
    assert evolve(toolbox)[0] != evolve(paper())[0]


@pytest.mark.parametrize("output_type", ["float", "bool", "mixed"])
def test_deaps_variation_is_used_and_held_to_the_depth_limit(output_type):
    random.seed(0)
    toolbox, depths = paper(output_type=output_type, max_depth=2), []
    toolbox.register("expr", deap_gp.genFull, min_=0, max_=2)
    toolbox.register("mate", deap_gp.cxOnePoint)
    toolbox.register("uniform", deap_gp.mutUniform, expr=toolbox.expr, pset=toolbox.pset)

    def mutate(individual):
        (mutant,) = toolbox.uniform(individual)
        depths.append(gp.depth(mutant))
        return (mutant,)

    toolbox.register("mutate", mutate)
    hall = deap_tools.HallOfFame(1000)
    eaFEW(toolbox.population(n=20), toolbox, 5, halloffame=hall)
    assert max(depths) > 2 == max(map(gp.depth, hall))


@pytest.mark.parametrize("survival", ["epsilon_lexicase", "crowding"])
def test_creator_individuals_evolve_exactly_as_ours_do(creator_tree, survival):
    toolbox = paper(survival=survival)
    population, _ = eaFEW([creator_tree(one) for one in toolbox.population(n=10)], toolbox, 4)
    assert {type(one) for one in population} == {creator_tree}
    assert [gp.to_text(one) for one in population] == evolve(paper(survival=survival))[0]


def test_a_plain_evaluate_that_returns_a_tuple():
    toolbox = paper()
    toolbox.register("evaluate", lambda individual: (len(individual),))
    population = toolbox.population(n=20)
    before = np.mean([len(one) for one in population])
    eaFEW(population, toolbox, 6)
    assert [one.fitness.values for one in population] == [(len(one),) for one in population]
    assert np.mean([len(one) for one in population]) > 1.5 * before


def test_another_map_gives_the_same_run():
    toolbox = paper()
    with ThreadPoolExecutor(2) as executor:
        toolbox.register("map", executor.map)
        assert evolve(toolbox)[0] == evolve(paper())[0]


# Our parts in DEAP's loop.


def bit_toolbox(survive):
    class Zeros(base.Fitness):
        weights = (-1.0, -1.0)

    class Bits(list):
        def __init__(self, bits):
            super().__init__(bits)
            self.fitness = Zeros()

    random.seed(0)
    toolbox = base.Toolbox()
    toolbox.register("evaluate", lambda bits: (bits[:8].count(0), bits[8:].count(0)))
    toolbox.register("mate", deap_tools.cxTwoPoint)
    toolbox.register("mutate", deap_tools.mutFlipBit, indpb=0.1)
    toolbox.register("select", survive)
    return [Bits([0] * 16) for _ in range(20)], toolbox


@pytest.mark.parametrize(
    ("survive", "least", "most"),
    [
        (tools.selEpsilonLexicaseSurvival, 13, 16),
        (tools.selTournamentSurvival, 11, 16),
        (tools.selRandomSurvival, 1, 10),
    ],
)
def test_our_survival_minimises_in_mu_plus_lambda(survive, least, most):
    population, toolbox = bit_toolbox(survive)
    algorithms.eaMuPlusLambda(population, toolbox, 20, 20, 0.4, 0.6, 40, verbose=False)
    assert least <= np.mean([sum(bits) for bits in population]) <= most


def test_crowding_refuses_mu_plus_lambda():
    population, toolbox = bit_toolbox(tools.selDeterministicCrowding)
    with pytest.raises(ValueError, match="varOr"):
        algorithms.eaMuPlusLambda(population, toolbox, 20, 20, 0.4, 0.6, 1, verbose=False)


def test_our_trees_do_symbolic_regression_in_mu_plus_lambda():
    random.seed(0)
    toolbox, hall = paper(operators=["+", "*"]), deap_tools.HallOfFame(1)
    toolbox.register("select", toolbox.survive)
    population = toolbox.population(n=40)
    algorithms.eaMuPlusLambda(population, toolbox, 40, 40, 0.5, 0.5, 20, None, hall, False)
    np.testing.assert_allclose(gp.evaluate(hall[0], toolbox.pset, X), NUMBERS)
    assert population[0].fitness.errors.shape == (90,)


# Seeds.


def test_random_seed_reproduces_a_toolbox_without_random_state():
    def run(seed):
        random.seed(seed)
        return evolve(paper(learner=DecisionTreeRegressor(max_features=1), random_state=None))[0]

    assert run(1) == run(1) != run(2)


@pytest.mark.parametrize("survival", ["epsilon_lexicase", "crowding", "tournament", "random"])
def test_random_state_leaves_the_global_generators_alone(survival):
    def states():
        return random.getstate(), pickle.dumps(np.random.get_state())  # noqa: NPY002

    def run(seed):
        learner = DecisionTreeRegressor(max_features=1)
        formulas, best = evolve(paper(learner=learner, survival=survival, random_state=seed))
        return formulas, best.predict(X + 0.1).tolist()

    before = states()
    assert run(1) == run(1) != run(2)
    assert states() == before


def test_a_pickled_toolbox_continues_the_same_run():
    toolbox = paper()
    assert evolve(pickle.loads(pickle.dumps(toolbox)))[0] == evolve(toolbox)[0]


IN_A_NEW_PROCESS = """
import json, pickle, sys
from deap import creator

untouched = set(vars(creator))
from few_deap import eaFEW, gp, make_toolbox

X, y, learner, options, best = pickle.load(sys.stdin.buffer)
toolbox = make_toolbox(X, y, learner, search="paper", **options)
population, _ = eaFEW(toolbox.population(n=10), toolbox, 4)
assert set(vars(creator)) == untouched
print(json.dumps([[gp.to_text(one) for one in population], best.predict(X).tolist()]))
"""


@pytest.mark.slow
def test_another_process_gives_the_same_formulas_and_predictions():
    learner, options = LogisticRegression(), {"output_type": "mixed", "random_state": 5}
    formulas, best = evolve(paper(X, LABELS, learner, **options))
    process = subprocess.run(
        [sys.executable, "-c", IN_A_NEW_PROCESS],
        input=pickle.dumps((X, LABELS, learner, options, best)),
        env={**os.environ, "PYTHONHASHSEED": "2" if os.getenv("PYTHONHASHSEED") == "1" else "1"},
        stdout=subprocess.PIPE,
        check=True,
    )
    assert json.loads(process.stdout) == [formulas, best.predict(X).tolist()]
