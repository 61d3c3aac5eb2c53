"""Time parts of the published method beside what they replace.

    python benchmarks/speed.py lexicase
    python benchmarks/speed.py share DATA/benchmark --tables magic
    python benchmarks/speed.py transform

Times are CPU seconds on one thread. Whole fits are compared by run.py.
"""

import random
import time
import warnings
from functools import partial, wraps
from pathlib import Path
from types import SimpleNamespace
from unittest.mock import patch

import numpy as np
import pandas as pd
from command import Commands
from deap import base
from deap.tools import selAutomaticEpsilonLexicase
from methods import learner
from problems import in_folder
from results import show
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Ridge
from timing import side_by_side, stopwatch

from few_deap import FEWClassifier, FEWRegressor, tools
from few_deap.linear.estimators import LinearClassifier

BY_HAND = {
    "x0 * x1": lambda x: x[0] * x[1],
    "x2 / x3**2": lambda x: x[2] / x[3] ** 2,
    "sin(3.1 * x4 * x5)": lambda x: np.sin(3.1 * x[4] * x[5]),
    "sqrt((x6 - x7)**2 + (x8 - x9)**2)": lambda x: np.sqrt((x[6] - x[7]) ** 2 + (x[8] - x[9]) ** 2),
    "x0 * exp(-1 * x2)": lambda x: x[0] * np.exp(-x[2]),
    "log(x1 + x3)": lambda x: np.log(x[1] + x[3]),
    "x4 > 2.5": lambda x: x[4] > 2.5,
}


def lexicase(args):
    """Pick half of a pool by our survival and by DEAP's selection."""
    rng, size = np.random.default_rng(0), args.pool

    class Fitness(base.Fitness):
        weights = (-1.0,) * args.cases

    distinct = (rng.random((max(size // 10, 1), args.cases)) < 0.4).astype(float)
    matrices = {
        "float": np.square(rng.normal(size=(size, args.cases))),
        "0/1, each row about 10 times": distinct[rng.integers(len(distinct), size=size)],
    }
    rows = {}
    for name, errors in matrices.items():
        pool = [SimpleNamespace(fitness=Fitness(tuple(row.tolist()))) for row in errors]
        for individual, row in zip(pool, errors, strict=True):
            individual.fitness.errors = row
        random.seed(0)
        sides = {"DEAP": selAutomaticEpsilonLexicase, "ours": tools.selEpsilonLexicaseSurvival}
        calls = {side: partial(select, pool, size // 2) for side, select in sides.items()}
        rows[name] = times = side_by_side(calls, args.repeats)
        times["times as fast"] = times["DEAP"] / times["ours"]
    show(pd.DataFrame(rows).T, f"{size // 2} of {size} on {args.cases} cases")


def share(args):
    """Measure the share of a fit that is spent outside the learner's `fit` and `predict`."""
    warnings.simplefilter("ignore", ConvergenceWarning)
    rows, spent = {}, []

    def timed(function):
        @wraps(function)
        def call(*arguments, **options):
            start = time.process_time()
            result = function(*arguments, **options)
            spent.append(time.process_time() - start)
            return result

        return call

    for problem in in_folder(args.folder, args.tables):
        split = problem.split(0)
        for name in args.learners:
            given = None if name == "default" else learner(name, classification=True)
            kind = LinearClassifier if given is None else type(given)
            few = FEWClassifier(given, search="paper", generations=args.generations, random_state=0)
            spent.clear()
            with (
                patch.multiple(kind, fit=timed(kind.fit), predict=timed(kind.predict)),
                stopwatch() as times,
            ):
                few.fit(split.X_train, split.y_train)
            outside = 1 - sum(spent) / times["seconds"]
            rows[problem.name, name] = {**times, "learner": sum(spent), "share outside": outside}
    show(pd.DataFrame(rows).T, f"search='paper', {args.generations} generations")


def transform(args):
    """Compute seven formulas by `transform`, and in NumPy by hand with no protection."""
    names = [f"x{index}" for index in range(10)]
    values = np.random.default_rng(0).uniform(1, 4, (args.rows, len(names)))

    def by_hand(X, formulas):
        columns = [X[name].to_numpy() for name in names] if hasattr(X, "columns") else X.T
        return np.array([formula(columns) for formula in formulas], dtype=float).T

    inputs = {"DataFrame": pd.DataFrame(values, columns=names), "array": values}
    rows = {}
    for name, X in inputs.items():
        few = FEWRegressor(Ridge(), search="paper", initial_features=list(BY_HAND), max_depth=4)
        few.set_params(population_size=len(BY_HAND), generations=0, output_type="mixed")
        terms = by_hand(X[:1000], BY_HAND.values())
        few.fit(X[:1000], terms.sum(axis=1))
        # The model orders its features by importance.
        order = [
            np.abs(terms.T - column).max(axis=1).argmin() for column in few.transform(X[:1000]).T
        ]
        assert sorted(order) == list(range(len(BY_HAND)))
        formulas = [list(BY_HAND.values())[index] for index in order]
        sides = {"by hand": partial(by_hand, X, formulas), "ours": partial(few.transform, X)}
        np.testing.assert_allclose(sides["ours"](), sides["by hand"](), atol=1e-12)
        rows[name] = times = side_by_side(sides, args.repeats)
        times["times as long"] = times["ours"] / times["by hand"]
    show(pd.DataFrame(rows).T, f"{args.rows:,} rows")


def main(arguments=None):
    """Run the command."""
    commands = Commands(__doc__)
    commands.add(lexicase, pool=200, cases=1000, repeats=1)
    commands.add(transform, rows=1_000_000, repeats=7)
    add = commands.add(share, generations=100)
    add("folder", type=Path)
    add("--tables", nargs="+", default=())
    add("--learners", nargs="+", default=["lr", "default"])
    commands.run(arguments)


if __name__ == "__main__":
    main()
