"""M4GP, from the `gp` layer and DEAP's own loop.

In FEW an individual is one feature. Here it is a list of them, and its fitness is the training
accuracy of a nearest-centroid classifier on their outputs.
"""

import random

import numpy as np
from deap import algorithms, base
from deap import tools as deap_tools
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_wine
from sklearn.model_selection import train_test_split

from few_deap import gp, tools

MAX_DEPTH = 3


class Accuracy(base.Fitness):
    """Accuracy first, and then fewer nodes."""

    weights = (1.0, -1.0)


class Program(list):
    """An individual: several trees."""

    def __init__(self, trees):
        super().__init__(trees)
        self.fitness = Accuracy()

    def __deepcopy__(self, memo):
        twin = Program(self)  # Trees are shared, so variation copies a tree before changing it.
        twin.fitness.wvalues = self.fitness.wvalues
        return twin


def random_tree(pset):
    """Draw a column or a small formula."""
    return gp.Feature(gp.genTyped(pset, 0, 2))


def trimmed(program, max_length):
    """Drop the last trees until the program has at most `max_length` nodes, or one tree."""
    while len(program) > 1 and sum(map(len, program)) > max_length:
        program.pop()
    return program


def random_program(pset, max_length):
    """Draw a program of any length up to the limit."""
    length, program = random.randint(1, max_length), Program([])
    while sum(map(len, program)) < length:
        program.append(random_tree(pset))
    return trimmed(program, max_length)


def mate(first, second, max_length):
    """Swap a subtree, or a whole tree."""
    i, j = random.randrange(len(first)), random.randrange(len(second))
    if random.random() < 0.5:
        first[i], second[j] = gp.cxSubtree(gp.Feature(first[i]), gp.Feature(second[j]), MAX_DEPTH)
    else:
        first[i], second[j] = second[j], first[i]
    return trimmed(first, max_length), trimmed(second, max_length)


def mutate(program, pset, max_length):
    """Add a tree, drop one, or mutate one."""
    index, action = random.randrange(len(program)), random.choice(("add", "drop", "point"))
    if action == "add":
        program.insert(index, random_tree(pset))
    elif action == "drop" and len(program) > 1:
        del program[index]
    else:
        (program[index],) = gp.mutPoint(gp.Feature(program[index]), pset, MAX_DEPTH)
    return (trimmed(program, max_length),)


def outputs(program, pset, X):
    """Compute a program's features, one column each."""
    return np.array([gp.evaluate(tree, pset, X) for tree in program]).T.clip(-1e100, 1e100)


class Centroids:
    """The nearest class centroid, by Mahalanobis distance with one pooled covariance."""

    def __init__(self, features, codes):
        self.mean, self.scale = features.mean(axis=0), features.std(axis=0)
        self.scale[self.scale <= 1e-12 * (1 + np.abs(self.mean))] = np.inf  # Constants.
        standard = (features - self.mean) / self.scale
        members = np.eye(codes.max() + 1)[codes]
        centroids = members.T @ standard / members.sum(axis=0)[:, None]
        within = standard - centroids[codes]
        covariance = within.T @ within / len(codes) + 1e-9 * np.eye(len(self.mean))
        self.directions = np.linalg.solve(covariance, centroids.T)
        self.offsets = (centroids.T * self.directions).sum(axis=0) / 2

    def nearest(self, features):
        """Give each row's class code."""
        return ((features - self.mean) / self.scale @ self.directions - self.offsets).argmax(axis=1)


def evaluate(program, pset, X, codes):
    """Score a program, and leave each row's error for lexicase."""
    features = outputs(program, pset, X)
    program.fitness.errors = Centroids(features, codes).nearest(features) != codes
    return 1 - program.fitness.errors.mean(), sum(map(len, program))


class M4GPClassifier(ClassifierMixin, BaseEstimator):
    """Evolve programs with `eaMuPlusLambda`. `selection` is "tournament" or "lexicase"."""

    def __init__(
        self,
        population_size=100,
        generations=30,
        max_length=50,
        selection="tournament",
        random_state=None,
    ):
        self.population_size = population_size
        self.generations = generations
        self.max_length = max_length
        self.selection = selection
        self.random_state = random_state

    def fit(self, X, y):
        """Search for the program. Like DEAP's loops, this draws from the `random` module."""
        selections = {
            "tournament": lambda pool, k: deap_tools.selTournament(pool, k, tournsize=3),
            "lexicase": tools.selEpsilonLexicaseSurvival,
        }
        if self.selection not in selections:
            raise ValueError(f"selection must be in {list(selections)}; got {self.selection!r}.")
        if self.random_state is not None:
            random.seed(self.random_state)
        columns = [str(name) for name in X.columns] if hasattr(X, "columns") else np.shape(X)[1]
        self.pset_ = pset = gp.make_pset(columns, output_type="mixed")
        self.classes_, codes = np.unique(y, return_inverse=True)
        X = np.asfortranarray(X, dtype=float)

        toolbox = base.Toolbox()
        toolbox.register("mate", mate, max_length=self.max_length)
        toolbox.register("mutate", mutate, pset=pset, max_length=self.max_length)
        toolbox.register("evaluate", evaluate, pset=pset, X=X, codes=codes)
        toolbox.register("select", selections[self.selection])
        size, best = self.population_size, deap_tools.HallOfFame(1)
        population = [random_program(pset, self.max_length) for _ in range(size)]
        algorithms.eaMuPlusLambda(
            population, toolbox, size, size, 0.5, 0.5, self.generations, None, best, verbose=False
        )
        self.program_ = best[0]
        self.centroids_ = Centroids(outputs(self.program_, pset, X), codes)
        return self

    def predict(self, X):
        """Give the class of the nearest centroid."""
        return self.classes_[self.centroids_.nearest(outputs(self.program_, self.pset_, X))]


if __name__ == "__main__":
    X, y = load_wine(return_X_y=True, as_frame=True)
    X_train, X_test, y_train, y_test = train_test_split(X, y, random_state=0)
    model = M4GPClassifier(50, generations=15, max_length=20, random_state=0).fit(X_train, y_train)
    print("Features:", *map(gp.to_text, model.program_), sep="\n  ")
    print(f"Test accuracy: {model.score(X_test, y_test):.3f}")
