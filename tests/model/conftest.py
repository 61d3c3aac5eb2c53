from dataclasses import replace

import pytest

from few_deap import gp, make_toolbox, tools
from few_deap.linear.estimators import LinearClassifier, LinearRegressor


@pytest.fixture(scope="session")
def best_of():
    """Make a result by hand: the formulas of each model on its front, and of the chosen one."""

    def best_of(X, y, chosen, front=(), learner=None, **options):
        toolbox = make_toolbox(X, y, learner, random_state=0, **options)
        linear = LinearRegressor() if toolbox.task.classes is None else LinearClassifier()

        def validated(formulas, learner):
            trees = [gp.parse(formula, toolbox.pset) for formula in formulas]
            return tools.EnsembleEvaluator(toolbox.task, learner)(trees)

        entries = [validated(formulas, linear) for formulas in front]
        result = validated(chosen, linear if learner is None else learner)
        best = tools.BestEnsemble()
        best.update(replace(result, find_front=entries.copy) if front else result)
        return best

    return best_of
