import math
import random

import numpy as np
import pytest
from deap import base
from deap import tools as deap_tools
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import LogisticRegression

from few_deap import gp, tools
from few_deap.algorithms import eaFEW

X = np.random.default_rng(0).normal(size=(160, 3))
PRODUCT_SIGN, FIRST_SIGN = X[:, 0] * X[:, 1] > 0, X[:, 0] > 0


def build(y=PRODUCT_SIGN, learner=None):
    """Register the published operators by hand."""
    rng, pset, toolbox = random.Random(0), gp.make_pset(3), base.Toolbox()
    task = tools.Task(X, y, pset, classification=True, rng=rng)
    evaluator = tools.EnsembleEvaluator(task, learner or LogisticRegression())
    toolbox.register("baseline", evaluator.baseline)
    toolbox.register("evaluate_ensemble", evaluator)
    toolbox.register("population", tools.initSeeded, toolbox=toolbox, pset=pset, rng=rng)
    toolbox.register("select", tools.selImportant)
    toolbox.register("mate", gp.cxSubtree, rng=rng)
    toolbox.register("mutate", gp.mutPoint, pset=pset, rng=rng)
    toolbox.register("vary", tools.varFEW, toolbox=toolbox, rng=rng)
    toolbox.register("evaluate", tools.evalFeature, task=task, fitness=tools.correlation)
    toolbox.register("survive", tools.selEpsilonLexicaseSurvival, rng=rng)
    return toolbox


def spy(toolbox, alias, calls):
    operator = getattr(toolbox, alias)

    def record(*arguments):
        result = operator(*arguments)
        calls.append((alias, arguments, result))
        return result

    toolbox.register(alias, record)


def failing_on(*fit_numbers):
    count = iter(range(1000))

    class Flaky(LogisticRegression):
        def fit(self, X, y):
            if next(count) in fit_numbers:
                raise ArithmeticError("singular")
            return super().fit(X, y)

    return Flaky()


def test_evolves_in_place_and_logs_each_generation(capsys):
    toolbox, best = build(), tools.BestEnsemble()
    start = toolbox.population(n=20)
    population, logbook = eaFEW(start, toolbox, 15, best=best)
    assert population is start
    assert len(set(map(id, population))) == 20
    assert {one.parents for one in population} == {()}
    assert logbook.select("gen") == list(range(16))
    assert logbook.select("nevals") == [20] * 16
    scores = [toolbox.baseline().score, *logbook.select("score")]
    assert logbook.select("best_score") == np.maximum.accumulate(scores)[1:].tolist()
    assert scores[0] < 0.7 < 0.9 < best.score == max(scores)
    assert capsys.readouterr().out == ""


def test_the_log_is_the_same_without_a_best():
    first, second = build(), build()
    with_best = eaFEW(first.population(n=6), first, 4, best=tools.BestEnsemble())[1]
    without = eaFEW(second.population(n=6), second, 4)[1]
    assert [row | {"seconds": 0} for row in without] == [row | {"seconds": 0} for row in with_best]


def test_each_step_gets_what_the_last_one_made():
    toolbox, calls = build(), []
    toolbox.register("rescore", lambda pool, ensemble: None)
    population = toolbox.population(n=8)
    for alias in ("evaluate_ensemble", "select", "vary", "rescore", "survive"):
        spy(toolbox, alias, calls)
    eaFEW(population, toolbox, 1)
    aliases, arguments, results = zip(*calls, strict=True)
    assert aliases == (
        *("rescore", "evaluate_ensemble"),
        *("select", "vary", "rescore", "survive", "evaluate_ensemble"),
    )
    _, ensemble, parents, offspring, _, survivors, last = results
    assert arguments[0][1] is toolbox.baseline()
    assert arguments[3] == (parents, 8, ensemble)
    assert arguments[4] == (parents + offspring, ensemble)
    assert arguments[5] == (parents + offspring, 8)
    assert population == survivors
    assert [one.importance for one in last.members] == last.importances.tolist()


def test_the_result_is_the_baseline_when_nothing_beats_it():
    toolbox, best = build(FIRST_SIGN), tools.BestEnsemble()
    useless = [gp.parse("sin(x2)", gp.make_pset(3)) for _ in range(4)]
    toolbox.register("vary", lambda parents, k, ensemble: [])
    _, logbook = eaFEW(useless, toolbox, 2, best=best)
    assert max(logbook.select("score")) < 0.7 < best.score == toolbox.baseline().score
    assert sorted(best.formulas) == ["x0", "x1", "x2"]


def test_a_callback_stops_the_run():
    toolbox, seen = build(), []

    def callback(gen, population, ensemble, logbook):
        seen.append((gen, len(population), len(logbook), ensemble.score == logbook[-1]["score"]))
        return gen == 2

    assert len(eaFEW(toolbox.population(n=5), toolbox, 50, callback=callback)[1]) == 3
    assert seen == [(0, 5, 1, True), (1, 5, 2, True), (2, 5, 3, True)]


def test_statistics_hall_of_fame_and_verbose_are_deaps(capsys):
    toolbox, calls, hall = build(), [], deap_tools.HallOfFame(3)
    spy(toolbox, "evaluate", calls)
    stats = deap_tools.MultiStatistics(size=deap_tools.Statistics(len))
    stats.register("most", max)
    population, logbook = eaFEW(toolbox.population(n=8), toolbox, 3, stats, hall, True)
    assert hall[0].fitness.values == max(score for _, _, score in calls)
    assert logbook.chapters["size"][-1]["most"] == max(map(len, population))
    assert {"gen", "nevals", "best_score", "size", "most"} <= set(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    "survive", [tools.selEpsilonLexicaseSurvival, tools.selDeterministicCrowding]
)
def test_a_failed_fit_costs_one_generation(survive):
    toolbox, best = build(learner=failing_on(2)), tools.BestEnsemble()
    toolbox.register("survive", survive)
    with pytest.warns(FitFailedWarning, match="singular") as warned:
        population, logbook = eaFEW(toolbox.population(n=8), toolbox, 3, best=best)
    assert (len(warned), len(population)) == (1, 8)
    assert list(map(math.isnan, logbook.select("score"))) == [False, True, False, False]
    assert np.isfinite(logbook.select("best_score")).all()
    assert best.predict(X).shape == (160,)


def test_a_failed_fit_on_the_raw_columns_raises():
    with pytest.raises(ArithmeticError, match="singular"):
        eaFEW([gp.parse("x0", gp.make_pset(3))], build(learner=failing_on(0)), 1)


def test_a_population_of_one_evolves():
    toolbox = build()
    population, logbook = eaFEW(toolbox.population(n=1), toolbox, 5)
    assert (len(population), logbook.select("nevals")) == (1, [1] * 6)


@pytest.mark.parametrize(("n", "ngen", "message"), [(0, 1, "population is empty"), (3, -1, "ngen")])
def test_bad_arguments_are_named(n, ngen, message):
    toolbox = build()
    with pytest.raises(ValueError, match=message):
        eaFEW(toolbox.population(n=n), toolbox, ngen)
