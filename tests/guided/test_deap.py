"""The default search with DEAP's own tools."""

import pickle
import random

import numpy as np
import pytest
from deap import gp as deap_gp
from deap import tools as deap_tools
from sklearn.tree import DecisionTreeRegressor

from few_deap import eaFEW, gp, guided, make_toolbox, tools
from few_deap.gp.trees import from_tree
from few_deap.guided.space.limits import depth

RNG = np.random.default_rng(0)
X = RNG.uniform(0.5, 2, (200, 5))
Y = X[:, 0] * X[:, 1] + np.sin(3 * X[:, 2]) + X[:, 3] / X[:, 4] + 0.4 * RNG.normal(size=200)


def toolbox_of(seed=0, **options):
    return make_toolbox(X, Y, random_state=seed, **options)


def texts(individuals):
    return [gp.to_text(one) for one in individuals]


def test_a_run_resumed_from_a_checkpoint_equals_one_that_never_stopped():
    whole = toolbox_of()
    expected, straight = eaFEW(whole.population(n=16), whole, 4)
    first, best = toolbox_of(), tools.BestEnsemble()
    population, before = eaFEW(first.population(n=16), first, 2, best=best)
    population, state, kept = pickle.loads(pickle.dumps((population, first.rng.getstate(), best)))
    second = toolbox_of()
    second.rng.setstate(state)
    _, after = eaFEW(population, second, 2, best=kept)
    assert after[0]["score"] == before[-1]["score"]
    assert (texts(population), after[-1]["score"]) == (texts(expected), straight[-1]["score"])
    assert len(kept.front) > 1


def test_the_ensemble_depends_only_on_the_formulas():
    used = toolbox_of()
    population, _ = eaFEW(used.population(n=16), used, 2)
    fresh = toolbox_of()
    copies = [gp.parse(text, fresh.pset) for text in reversed(texts(population))]
    one, other = used.evaluate_ensemble(population), fresh.evaluate_ensemble(copies)
    assert (texts(one.members), one.score) == (texts(other.members), other.score)


def test_one_migrant_brings_one_feature():
    toolbox = toolbox_of()
    rich, poor = (
        [gp.parse(text, toolbox.pset) for text in island]
        for island in (["x0 * x1", "sin(3 * x2)", "x3 / x4"], ["x0 > x4", "x1 > x3"])
    )
    toolbox.evaluate_ensemble(rich)
    deap_tools.migRing([rich, poor], 1, lambda island, k: island[1:2])
    members = set(texts(toolbox.evaluate_ensemble(poor).members))
    assert members & {"x0 * x1", "sin(3 * x2)", "x3 / x4"} == {"sin(3 * x2)"}


def test_history_holds_each_childs_own_tree_and_its_true_parents():
    toolbox, history = toolbox_of(), deap_tools.History()
    toolbox.decorate("mate", history.decorator)
    toolbox.decorate("mutate", history.decorator)
    population = toolbox.population(n=30)
    history.update(population)
    eaFEW(population, toolbox, 3)
    for one in population:
        assert gp.to_text(history.genealogy_history[one.history_index]) == gp.to_text(one)
        parents = [
            history.genealogy_history[at] for at in history.genealogy_tree[one.history_index]
        ]
        assert tuple(texts(parents)) == one.origin
    assert {len(one.origin) for one in population} >= {0, 1}
    names = {one.name for one in guided.default_emitters(toolbox)}
    assert len({one.emitter for one in population} & names) > 2


def test_a_members_fitness_is_what_its_removal_would_lose():
    toolbox = toolbox_of()
    pool = [gp.parse(text, toolbox.pset) for text in ("sin(3 * x2)", "x0 * x1", "x3 / x4")]
    pool += [gp.parse(text, toolbox.pset) for text in ("x0 * x1", "x0 / (x1 - x1)", "1")]
    ensemble = toolbox.evaluate_ensemble(pool)
    guided.rescoreGain(pool, ensemble)
    values = [one.fitness.values[0] for one in pool]
    outputs = np.column_stack([gp.evaluate(one, toolbox.pset, X) for one in pool[:3]])

    def squares(columns):
        return np.linalg.lstsq(np.column_stack([np.ones(200), columns]), Y)[1][0]

    loss = 200 * np.log(squares(outputs[:, 1:]) / squares(outputs))
    assert loss - 40 < values[0] < loss
    assert all(-200 <= value < 0 for value in values[3:])


def test_a_limit_on_mate_and_mutate_binds_every_child():
    toolbox = toolbox_of()
    for alias in ("mate", "mutate"):
        toolbox.decorate(alias, deap_gp.staticLimit(len, 3))
    parents = [one for one in toolbox.population(n=30) if len(one) <= 3]
    offspring = toolbox.vary(parents, 30, toolbox.evaluate_ensemble(parents))
    assert max(map(len, offspring)) == 3
    assert len(set(texts(offspring))) > 15


@pytest.mark.parametrize(
    ("search", "vary"), [("guided", guided.varGuided), ("paper", tools.varFEW)]
)
def test_registering_vary_again_keeps_the_depth_and_the_seed(search, vary):
    plain, again = (toolbox_of(max_depth=1, search=search) for _ in range(2))
    again.register("vary", vary, toolbox=again)
    state = random.getstate()
    first, second = (eaFEW(one.population(n=12), one, 2)[0] for one in (plain, again))
    assert texts(first) == texts(second)
    assert max(depth(from_tree(one, again.pset)) for one in second) == 1
    assert random.getstate() == state


def test_decorating_evaluate_keeps_the_gain():
    plain, decorated = toolbox_of(), toolbox_of()
    decorated.decorate("evaluate", lambda function: lambda *a, **k: function(*a, **k))
    first, second = (eaFEW(one.population(n=12), one, 1)[0] for one in (plain, decorated))
    assert [one.fitness.values for one in first] == [one.fitness.values for one in second]


def test_an_emitter_of_ones_own_is_the_only_source():
    class Guess(guided.Emitter):
        def __call__(self, rival, parents, rng):
            return ["sin(3 * x2)", rival.columns[3] / rival.columns[4]]

    toolbox = toolbox_of()
    toolbox.register("vary", guided.varGuided, toolbox=toolbox, emitters=[Guess()], tuned=0)
    parents = [gp.parse("x0 * x1", toolbox.pset)]
    offspring = toolbox.vary(parents, 2, toolbox.evaluate_ensemble(parents))
    assert sorted(texts(offspring)) == ["sin(3 * x2)", "x3 / x4"]
    assert {one.emitter for one in offspring} == {"Guess"}
    with pytest.raises(TypeError, match=r"instances of guided.Emitter"):
        toolbox.vary(parents, 2, toolbox.baseline(), emitters=[Guess])


def test_the_learners_out_of_fold_residual_is_a_rival():
    seen = {}

    def spy(rival, parents, rng):
        seen[rival.kind] = rival.residual[0][np.argsort(rival.values(rival.columns[0]))]
        seen[rival.kind, "columns"] = [one.index for one in rival.members]
        return []

    toolbox = make_toolbox(X, Y, DecisionTreeRegressor(), random_state=0)
    ensemble = toolbox.evaluate_ensemble(population := toolbox.population(n=8))
    toolbox.vary(population, 8, ensemble, emitters=[spy])
    expected = ensemble.residual[np.argsort(toolbox.task.search.X[:, 0]), 0]
    assert expected.std() > 0.3  # A tree's training residual would be 0.
    rows = toolbox.task.search.X[np.argsort(toolbox.task.search.X[:, 0])]
    design = np.c_[np.ones(len(rows)), rows[:, seen["learner", "columns"]]]
    expected -= design @ np.linalg.lstsq(design, expected)[0]  # Raw columns are always at hand.
    assert np.corrcoef(seen["learner"], expected)[0, 1] > 0.999


def test_elites_outlive_any_survival_but_take_at_most_half():
    pool = [gp.Feature([]) for _ in range(8)]
    for one, rank in zip(pool, [None] * 4 + [3, 2, 1, 0], strict=True):
        one.elite = rank
    survivors = guided.selElitist(pool, 4, lambda individuals, k: individuals[:k])
    assert [id(one) for one in survivors] == [id(pool[at]) for at in (7, 6, 0, 1)]


def test_downsampled_lexicase_sees_only_some_cases():
    pool = [gp.Feature([]) for _ in range(4)]
    for at, one in enumerate(pool):
        one.fitness.values = tools.Score(0, np.arange(4) != at)

    def first_two(share, seed):
        rng = random.Random(seed)
        cases = set(random.Random(seed).sample(range(4), 2))
        picks = tools.selEpsilonLexicaseSurvival(pool, 2, downsample=share, rng=rng)
        return {int(one.fitness.errors.argmin()) for one in picks} == cases

    assert all(first_two(0.5, seed) for seed in range(20))
    assert not all(first_two(1, seed) for seed in range(20))


def test_a_cap_on_terms_gives_a_front_of_plain_models():
    best, toolbox = tools.BestEnsemble(), toolbox_of(max_terms=2)
    eaFEW(toolbox.population(n=20), toolbox, 3, best=best)
    assert best.front.terms.tolist() == [1, 2]
    assert best.front.score.is_monotonic_increasing
