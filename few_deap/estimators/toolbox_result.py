"""A toolbox's result as an estimator."""

from dataclasses import replace

import numpy as np

from ..data.task import Task
from ..gp.pset import variables
from ..learners.constraints import unsigned
from ..learners.names import is_default
from ..losses.cox import Cox
from ..model.building import build_model, completed
from ..model.spread_fitting import validated
from ..parallel import one_thread
from ..tables import TableEncoder
from ..tools import BestEnsemble, EnsembleEvaluator
from ..tools.ensemble import holds_of, last_fit
from .base import adopt
from .supervised import FEWClassifier, FEWRegressor


def to_estimator(best: BestEnsemble) -> FEWClassifier | FEWRegressor:
    """Turn the result of :func:`eaFEW` into a fitted estimator, which holds no training rows.

    Parameters
    ----------
    best : few_deap.tools.BestEnsemble
        After a run. Its columns must be numbers and flags.

    Returns
    -------
    FEWClassifier or FEWRegressor
        It predicts as ``best`` does. Its ``logbook_`` and ``population_`` are empty, and its
        parameters do not describe your toolbox.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from few_deap import eaFEW, make_toolbox, to_estimator, tools
    >>> X, y = load_iris(return_X_y=True)
    >>> toolbox, best = make_toolbox(X, y, random_state=0), tools.BestEnsemble()
    >>> _ = eaFEW(toolbox.population(n=10), toolbox, ngen=0, best=best)
    >>> bool((to_estimator(best).predict(X) == best.predict(X)).all())
    True
    """
    if not isinstance(best, BestEnsemble):
        raise TypeError(f"best must be a tools.BestEnsemble; got a {type(best).__name__}.")
    if (result := best.ensemble) is None:
        raise ValueError("This BestEnsemble is empty: pass it to eaFEW as best= first.")
    if result.learner is None:
        raise ValueError("The best ensemble has no learner, so there is nothing to predict with.")
    task, encoder = result.task, _encoder(result.task)
    with one_thread():
        baseline = EnsembleEvaluator(task, result.learner, scoring=result.scoring).baseline()
        held_out = validated(result, baseline)
        model = build_model(
            result,
            last_fit(best),
            baseline,
            encoder,
            named=task.named,
            target_name=task.target_name,
            scoring=result.scoring,
            seed=task.seed,
            holding=result.is_held,
        )
        model = replace(model, chosen=replace(model.chosen, holds=holds_of(best)))
        model = completed(model, result, baseline, held_out, np.ones(len(task.sample)))
    estimator = FEWRegressor() if task.classes is None else FEWClassifier()
    if task.loss is not None:
        estimator.set_params(loss=task.loss)
    if isinstance(task.loss, Cox):  # A risk has no range to be held to.
        estimator.set_params(clip=False)
    estimator.scoring = result.scoring
    estimator.estimator = None if is_default(result.learner) else unsigned(result.learner)
    adopt(estimator, model)
    return estimator


def _encoder(task: Task) -> TableEncoder:
    """Read each column as it is, with the median for a missing value."""
    columns = [variable.column for variable in variables(task.pset)]
    if derived := [column for column in columns if column.kind not in ("number", "flag")]:
        raise ValueError(
            f"to_estimator needs columns that are numbers or flags, and {derived[0].name!r} has "
            f"the kind {derived[0].kind!r}. FEWClassifier and FEWRegressor take such columns."
        )
    medians = np.quantile(task.sample.X, 0.5, axis=0, method="lower").tolist()
    return TableEncoder.from_dict(
        {
            "names": [column.name for column in columns],
            "kinds": {column.name: column.kind for column in columns},
            "dropped": {},
            "columns": [
                {"source": column.name, "position": at, "kind": column.kind, "fill": medians[at]}
                for at, column in enumerate(columns)
            ],
        }
    )
