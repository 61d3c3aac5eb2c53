"""Survive by NSGA-II on gain and size, with an emitter of your own and a hall of fame."""

from collections import Counter

import numpy as np
from deap import base, creator
from deap import gp as deap_gp
from deap import tools as deap_tools

from few_deap import eaFEW, gp, guided, make_toolbox, tools


class HarmonicMeans(guided.Emitter):
    """Propose a * b / (a + b) for a few pairs of columns."""

    rivals = ("best",)

    def __call__(self, rival, parents, rng):
        """Draw the pairs."""
        return [a * b / (a + b) for a, b in (rng.sample(rival.columns, 2) for _ in range(30))]


rng = np.random.default_rng(0)
X = rng.uniform(1, 9, (400, 4))
y = 1 / (1 / X[:, 0] + 1 / X[:, 1]) + 0.02 * rng.normal(size=400)

creator.create("GainAndSize", base.Fitness, weights=(1.0, -1.0))
creator.create("Individual", deap_gp.PrimitiveTree, fitness=creator.GainAndSize)

toolbox = make_toolbox(X, y, random_state=0)
toolbox.register("evaluate", guided.evalGain, task=toolbox.task, objectives=[len])
toolbox.register("survive", guided.selElitist, survive=deap_tools.selNSGA2)
emitters = [HarmonicMeans(), guided.Transforms(), guided.Simplifications()]
toolbox.register("vary", guided.varGuided, toolbox=toolbox, emitters=emitters)

stats = deap_tools.Statistics(lambda individual: individual.emitter)
stats.register("emitters", lambda names: Counter(names).most_common())
pareto, best = deap_tools.ParetoFront(), tools.BestEnsemble()
population = toolbox.population(n=20, container=creator.Individual)
eaFEW(population, toolbox, 3, stats, pareto, verbose=True, best=best)

for individual in pareto:
    gain, size = individual.fitness.values
    print(f"gain: {gain:.0f}  size: {size:.0f}  {gp.to_text(individual)}")
print("Top feature:", best.formulas[0])
