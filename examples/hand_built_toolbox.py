"""Build a toolbox step by step, with DEAP's own individuals, mutation and statistics."""

import random

import numpy as np
from deap import base, creator
from deap import gp as deap_gp
from deap import tools as deap_tools
from sklearn.model_selection import train_test_split
from sklearn.svm import LinearSVC

from few_deap import eaFEW, gp, tools
from few_deap.datasets import make_epistasis

random.seed(0)
X, y, pair = make_epistasis(n_rows=1200, n_columns=8, random_state=0)
X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)

creator.create("FitnessMax", base.Fitness, weights=(1.0,))
creator.create("Individual", deap_gp.PrimitiveTree, fitness=creator.FitnessMax)

pset = gp.make_pset(X.columns, output_type="bool", operators=["AND", "OR", "XOR", "NOT", ">"])
task = tools.Task(X_train, y_train, pset, classification=True)
evaluator = tools.EnsembleEvaluator(task, LinearSVC(penalty="l1", C=0.01, tol=0.01))

toolbox = base.Toolbox()
toolbox.register("expr", gp.genTyped, pset=pset, min_=1, max_=2)
toolbox.register("individual", deap_tools.initIterate, creator.Individual, toolbox.expr)
toolbox.register("population", deap_tools.initRepeat, list, toolbox.individual)

toolbox.register("baseline", evaluator.baseline)
toolbox.register("evaluate_ensemble", evaluator)
toolbox.register("select", tools.selImportant)
toolbox.register("mate", gp.cxSubtree, max_depth=2)
toolbox.register("mutate", deap_gp.mutUniform, expr=toolbox.expr, pset=pset)
toolbox.register("vary", tools.varFEW, toolbox=toolbox, max_depth=2)
toolbox.register("evaluate", tools.evalFeature, task=task, fitness=tools.correlation)
toolbox.register("survive", tools.selEpsilonLexicaseSurvival)

stats = deap_tools.Statistics(lambda individual: individual.fitness.values[0])
stats.register("max_fitness", max)
best = tools.BestEnsemble()
eaFEW(toolbox.population(n=100), toolbox, ngen=20, stats=stats, verbose=True, best=best)

print("True pair:", *pair)
print("Top feature:", best.formulas[0])
print(f"Test accuracy: {np.mean(best.predict(X_test) == y_test):.3f}")
