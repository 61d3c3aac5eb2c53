"""DEAP's operators in our loop, ours in DEAP's, `configure`, and the count of a run's work."""

import random
from functools import partial
from operator import attrgetter

import numpy as np
import pytest
from deap import algorithms, base
from deap import gp as deap_gp
from deap import tools as deap_tools
from sklearn.base import clone
from sklearn.linear_model import Ridge

from few_deap import FEWRegressor, eaFEW, gp, guided, load, make_toolbox, to_estimator, tools

RNG = np.random.default_rng(0)
X = RNG.uniform(0.5, 2, (120, 3))
Y = X[:, 0] * X[:, 1] + X[:, 2] + 0.3 * RNG.normal(size=120)
both_searches = pytest.mark.parametrize("search", ["paper", "guided"])


class Highest(base.Fitness):
    weights = (1.0,)


class Individual(deap_gp.PrimitiveTree):
    def __init__(self, content):
        super().__init__(content)
        self.fitness = Highest()


@pytest.fixture(autouse=True)
def _seed():
    random.seed(0)


@both_searches
def test_selectors_that_repeat_or_need_distances_keep_the_size(search):
    toolbox = make_toolbox(X, Y, search=search, survival=deap_tools.selLexicase, random_state=0)
    toolbox.register("select", deap_tools.selTournamentDCD)
    population, _ = eaFEW(toolbox.population(n=12), toolbox, 2)
    assert len(set(map(id, population))) == 12


@both_searches
def test_static_limit_binds_every_child(search):
    toolbox = make_toolbox(X, Y, search=search, random_state=0)
    toolbox.register("mate", deap_gp.cxOnePoint)
    for alias in ("mate", "mutate"):
        toolbox.decorate(alias, deap_gp.staticLimit(attrgetter("height"), 1))
    population = [one for one in toolbox.population(n=30) if one.height <= 1]
    assert max(one.height for one in eaFEW(population, toolbox, 2)[0]) == 1


@both_searches
def test_delta_penalty_keeps_the_infeasible_out_of_the_result(search):
    toolbox, best = make_toolbox(X, Y, search=search, random_state=0), tools.BestEnsemble()
    toolbox.decorate("evaluate", deap_tools.DeltaPenalty(lambda one: len(one) <= 2, -1e9))
    eaFEW(toolbox.population(n=16), toolbox, 2, best=best)
    assert max(map(len, best.features)) <= 2


def test_semantic_variation_works_or_the_run_says_why_not():
    def run(max_depth):
        pset = gp.make_pset(3, operators=["+", "-", "*"])
        pset.addPrimitive(np.tanh, [float], float, name="lf")
        toolbox = make_toolbox(X, Y, search="paper", pset=pset, max_depth=max_depth)
        toolbox.register("mutate", deap_gp.mutSemantic, pset=pset, min=1, max=2)
        return eaFEW(toolbox.population(n=3)[:3] * 5, toolbox, 1)[1][1]["proposed"]

    with pytest.warns(UserWarning, match="mutate breaks the depth limit of 3"):
        assert "mutate" not in run(3)
    assert run(9)["mutate"] > 0


def test_lexicase_keeps_its_cases_in_deaps_loop():
    y = RNG.normal(size=200)
    table = y[:, None] + RNG.choice([-1, 1], (200, 8))
    table[:, 0] = y + 10 * (np.arange(200) % 2)  # The worst on average, and exact on half.
    toolbox = make_toolbox(table, y, search="paper", random_state=0)
    toolbox.register("select", tools.selEpsilonLexicaseSurvival, replace=True)
    pool = [Individual(gp.parse(f"x{at % 8}", toolbox.pset)) for at in range(80)]
    algorithms.eaSimple(pool, toolbox, 0, 0, 1, verbose=False)
    assert 25 < list(map(str, pool)).count("x0") < 55


def test_bad_settings_and_rivals_are_refused():
    class Misspelt(guided.Waves):
        rivals = ("bset",)

    toolbox = make_toolbox(X, Y, random_state=0)
    toolbox.register("vary", guided.varGuided, toolbox=toolbox, emitters=[Misspelt()])
    with pytest.raises(ValueError, match="bset"):
        eaFEW(toolbox.population(n=4), toolbox, 1)
    with pytest.raises(ValueError, match="most_nodes"):
        guided.Settings(most_nodes=0)


@both_searches
def test_a_result_predicts_as_safely_as_an_estimator(search):
    y = X[:, 0] / X[:, 1] + 0.3 * RNG.normal(size=120)
    toolbox = make_toolbox(X, y, search=search, initial_features=["x0 / x1"], random_state=0)
    eaFEW(toolbox.population(n=8), toolbox, 0, best=(best := tools.BestEnsemble()))
    far = np.array([[1, 1e-9, 1], [1e6, 1, 1], [1, 1, 1]])
    assert np.abs(best.predict(far, clip=False)).max() > 1e4 > np.abs(best.predict(far)).max()
    np.testing.assert_allclose(best.predict(far), to_estimator(best).predict(far))


def test_the_logbook_counts_the_work_and_the_run_stops_on_it():
    calls = []

    class Counted(Ridge):
        def fit(self, X, y):
            calls.append("fit")
            return super().fit(X, y)

    def counted(function):
        return lambda *arguments, **options: (
            calls.append("evaluate"),
            function(*arguments, **options),
        )[1]

    toolbox = make_toolbox(X, Y, Counted(), search="paper", random_state=0)
    toolbox.decorate("evaluate", counted)
    logbook = eaFEW(toolbox.population(n=10), toolbox, 100, max_evaluations=35)[1]
    assert sum(logbook.select("evaluations")) == calls.count("evaluate") == 40
    assert sum(logbook.select("fits")) == calls.count("fit")
    assert [sum(row.values()) for row in logbook.select("proposed")] == [0, 10, 10, 10]


def test_the_logbook_tells_what_each_emitter_did():
    def squares(rival, parents, rng):
        return ["x0 * x1", "x0 * x1", "x2"] * (rival.kind == "best")

    toolbox = make_toolbox(X, Y, operators=["*"], random_state=0)
    toolbox.register("vary", guided.varGuided, toolbox=toolbox, emitters=[squares])
    row = eaFEW([gp.parse(x, toolbox.pset) for x in ("x0", "x1")], toolbox, 1)[1][1]
    assert (row["proposed"], row["kept"]["squares"]) == ({"squares": 3}, 1)
    assert row["evaluations"] == row["nevals"] + 3


def with_hypot(toolbox):
    toolbox.pset.addPrimitive(np.hypot, [float, float], float)
    toolbox.register("expr", gp.genTyped, min_=0, max_=2)
    toolbox.register("mutate", deap_gp.mutUniform, expr=toolbox.expr, pset=toolbox.pset)
    toolbox.register(
        "survive", guided.selElitist, survive=partial(deap_tools.selTournament, tournsize=2)
    )


def test_configure_survives_clone_repeats_and_saves(tmp_path):
    y = np.hypot(X[:, 0], X[:, 1])
    model = FEWRegressor(configure=with_hypot, operators=["+"], generations=1, random_state=0)
    state = random.getstate()
    first, second = clone(model).fit(X, y), clone(model).fit(X, y)
    assert random.getstate() == state
    assert list(first.features_["formula"]) in (["hypot(x0, x1)"], ["hypot(x1, x0)"])
    assert list(map(str, first.population_)) == list(map(str, second.population_))
    first.save(tmp_path / "model.few")
    own = [gp.Operator("hypot", np.hypot, (float, float), float)]
    np.testing.assert_allclose(load(tmp_path / "model.few", operators=own).predict(X), y)
    with pytest.raises(ValueError, match="configure must be"):
        model.set_params(configure="hypot").fit(X, y)
