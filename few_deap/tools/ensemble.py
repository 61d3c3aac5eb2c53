"""A validated set of features, and the record of the best one."""

import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.pipeline import Pipeline

from ..data.checks import check_matrix
from ..data.task import Task
from ..gp.operators import Array
from ..gp.printers.text import to_text
from ..gp.pset import variables
from ..gp.trees import Feature, rebound, size
from ..learners.constraints import signed
from ..learners.curves import Curve
from ..learners.fitting import importances_of, unwrapped
from ..learners.front import front_table, last_rows
from ..learners.holds import Holds, find_holds
from ..learners.representation import Representation, apply_pipeline, fit_model
from ..learners.validation import prediction_range
from ..options import check_clip


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Features, and how a learner fared with them.

    Parameters
    ----------
    members : sequence of deap.gp.PrimitiveTree
        The learner's inputs.
    learner : estimator
        Fitted on the standardised members, on the training rows of the first split.
    score : float
        The validation score. NaN if the learner failed.
    importances : ndarray of shape (n_members,), optional
        Magnitudes, or None for a learner that has none.
    task : Task
        The data.
    scoring : str or callable, optional
        The scikit-learn scorer that gave ``score``. By default it is the accuracy, or R².
    substitute : Ensemble, optional
        What :class:`BestEnsemble` takes in place of this one, which has more than ``max_terms``.
    criterion : float, optional
        What :class:`BestEnsemble` maximises, where that is not ``score``.
    criterion_name : str, optional
        The criterion in words.
    reference : ndarray of shape (n_outputs, n_search_rows), optional
        A reference model's scores on the task's search rows. The default learner's last fit is then
        a projection of them, and inherits their shrinkage.
    curve : optional
        The whole formula that the members are the terms of, if its constants are fitted together.
        It then gives the last fit.
    find_residual : callable, optional
        Computes :attr:`residual` when it is first read.
    find_front : callable, optional
        Computes :attr:`front` when it is first read.
    """

    members: Sequence[Any]
    learner: Any
    score: float
    importances: Array | None = None
    _: KW_ONLY
    task: Task = field(repr=False)
    scoring: Any = field(default=None, repr=False)
    substitute: "Ensemble | None" = field(default=None, repr=False)
    criterion: float | None = None
    criterion_name: str | None = None
    reference: Array | None = field(default=None, repr=False)
    curve: Curve | None = field(default=None, repr=False)
    find_residual: Callable[[], Array] | None = field(default=None, repr=False)
    find_front: Callable[[], Sequence["Ensemble"]] | None = field(default=None, repr=False)
    #: Whether ``clip="auto"`` holds its columns and formulas, and not only its predictions.
    is_held: ClassVar[bool] = False

    @cached_property
    def front(self) -> Sequence["Ensemble"]:
        """The best ensemble of each size, the smallest first. Without ``find_front``, this one."""
        return [self] if self.find_front is None else self.find_front()

    @cached_property
    def residual(self) -> Array:
        """The target minus the prediction on the search rows, with one column for each class."""
        if self.find_residual is None:
            raise AttributeError("This ensemble was made without find_residual.")
        return self.find_residual()

    def used(self) -> list[Any]:
        """List the members that the learner uses.

        Returns
        -------
        list
            Members of non-zero importance, the most important first. All members if the learner
            has no importances.
        """
        if self.importances is None:
            return list(self.members)
        order = np.argsort(-self.importances, kind="stable")
        return [
            self.members[index]
            for index in order
            if self.importances[index] > 0 or self.task.requires(self.members[index])
        ]


def refit(ensemble: Ensemble) -> tuple[Representation, Pipeline]:
    """Fit on all rows, and again without the features that the learner then ignores."""
    if ensemble.curve is not None:
        return ensemble.curve.fitted()
    task, trees = ensemble.task, ensemble.used() or list(ensemble.members[:1])
    learner = ensemble.learner if ensemble.importances is None else _unselective(ensemble.learner)
    rows = last_rows(task, ensemble.reference)
    while True:
        learner = signed(learner, trees, task)
        representation, pipeline = fit_model(trees, task.pset, learner, rows)
        values = importances_of(pipeline[-1], len(trees))
        if values is None:
            return representation, pipeline
        kept = [
            one for one, value in zip(trees, values, strict=True) if value or task.requires(one)
        ]
        if len(kept) == len(trees) or len(trees) == 1:
            return representation, pipeline
        trees = kept or trees[:1]


def holds_for(
    ensemble: Ensemble, refitted: tuple[Representation, Pipeline], *, is_linear: bool
) -> Holds:
    """Work out what ``clip="auto"`` holds in an ensemble's last fit."""
    task, curve, (features, pipeline) = ensemble.task, ensemble.curve, refitted

    def predict(outputs: Array) -> Array:
        return apply_pipeline(pipeline, "predict", outputs.copy())

    with np.errstate(all="ignore"):
        return find_holds(
            features.terms,
            task,
            predict if task.predicts_numbers else None,
            is_linear=is_linear,
            curve=curve,
        )


def _unselective(learner: Any) -> Any:
    """Take the selectors out of a pipeline. They have chosen, and would drop their share again."""
    inner = getattr(learner, "best_estimator_", learner)
    steps = inner.steps[:-1] if isinstance(inner, Pipeline) else []
    selectors = [name for name, step in steps if hasattr(step, "get_support")]
    if not selectors:
        return learner
    return clone(inner).set_params(**dict.fromkeys(selectors, "passthrough"))


def alternatives(result: Ensemble) -> list[Ensemble]:
    """List the ensembles on a result's front, other than the result itself."""

    def identity(ensemble: Ensemble) -> tuple[type, set[str]]:
        return type(ensemble.learner), set(map(to_text, ensemble.used()))

    # A whole formula has beaten the chosen terms, so the front ends with it.
    own, limit = identity(result), math.inf if result.curve is None else len(result.members)
    return [one for one in result.front if 0 < len(one.used()) < limit and identity(one) != own]


def _standing(ensemble: Ensemble) -> tuple[float, int]:
    value = ensemble.score if ensemble.criterion is None else ensemble.criterion
    # Rounding lets scores that differ only by the order of a sum count as a tie.
    rounded = -math.inf if math.isnan(value) else float(f"{value:.12g}")
    return rounded, -sum(size(member) for member in ensemble.used())


class BestEnsemble:
    """Keep the best ensemble so far. A tie goes to the one with fewer nodes.

    An ensemble's ``criterion`` decides if it has one, as in the guided search, where it weighs fit
    against size. The validation score, and so the logbook's ``best_score``, can then fall.
    Otherwise that score decides.

    Pass it to :func:`few_deap.eaFEW` as ``best``. Its learner is refitted on all rows when it
    is first asked for features or predictions.

    Attributes
    ----------
    ensemble : Ensemble or None
        The best so far.
    """

    def __init__(self) -> None:
        self.ensemble: Ensemble | None = None
        self._model: tuple[Representation, Pipeline] | None = None
        self._holds: Holds | None = None

    def update(self, ensemble: Ensemble) -> bool:
        """Offer an ensemble.

        Parameters
        ----------
        ensemble : Ensemble
            The candidate. Its members are copied, so later variation cannot change them.

        Returns
        -------
        bool
            Whether it is the new best.
        """
        ensemble = ensemble.substitute or ensemble
        if self.ensemble is not None and _standing(ensemble) <= _standing(self.ensemble):
            return False
        self._model = self._holds = None
        members = [rebound(tree, ensemble.task.pset) for tree in ensemble.members]
        self.ensemble = replace(ensemble, members=members)
        return True

    @property
    def score(self) -> float:
        """The validation score. It was used for choosing, so it is no test score."""
        return self._require().score

    @property
    def features(self) -> list[Feature]:
        """The trees that the refitted learner uses, in the order of :meth:`transform`."""
        ensemble = self._require()
        if ensemble.learner is None:  # There is nothing to refit.
            return ensemble.used() or [ensemble.members[0]]
        return list(self._fitted()[0].trees)

    @property
    def formulas(self) -> list[str]:
        """The features as text."""
        return [to_text(feature) for feature in self.features]

    @property
    def front(self) -> pd.DataFrame:
        """The best model of each size, as ``front_`` of :class:`few_deap.FEWClassifier`."""
        others = [(one.used(), one.score) for one in alternatives(self._require())]
        return front_table((self.features, self.score), others)

    def transform(self, X: Any) -> Array:
        """Compute the features.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)
            The columns that the toolbox was made with.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            The bounded outputs.
        """
        matrix = self._matrix(X)
        return self._fitted()[0].transform(matrix.T, len(matrix))

    def predict(self, X: Any, *, clip: bool | str = "auto") -> Array:
        """Predict with the learner, refitted on all rows.

        Parameters
        ----------
        X : array-like of shape (n_rows, n_columns)
            The columns that the toolbox was made with.
        clip : "auto" or bool, default="auto"
            As for :class:`few_deap.FEWRegressor`. Formulas can explode on new rows.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels or numbers.
        """
        check_clip(clip)
        task, (features, pipeline) = self._require().task, self._fitted()
        holds = holds_of(self) if clip == "auto" else None
        columns, guarded = self._matrix(X).T.copy(), []
        if holds is not None:
            guarded = holds.formulas(features.terms)
            for node, values in zip(variables(task.pset), columns, strict=True):
                limits = holds.columns.get(node.column, (-math.inf, math.inf))
                values[:] = values != 0 if node.ret is bool else values.clip(*limits)
        outputs = features.transform(columns, columns.shape[1], guarded)
        predicted = np.asarray(pipeline.predict(outputs))
        if not clip or not task.predicts_numbers:
            return predicted
        if holds is None:
            return predicted.clip(*prediction_range(task.all_rows.base_y))
        return holds.predictions(predicted)

    def _matrix(self, X: Any) -> Array:
        names = [variable.column.name for variable in variables(self._require().task.pset)]
        given = [str(name) for name in getattr(X, "columns", names)]
        if given != names and set(given) & set(names):
            raise ValueError(f"X has the columns {given}, but the search had {names}.")
        return check_matrix(X, names)

    def _require(self) -> Ensemble:
        if self.ensemble is None:
            raise ValueError("This BestEnsemble is empty: pass it to eaFEW as best= first.")
        return self.ensemble

    def _fitted(self) -> tuple[Representation, Pipeline]:
        if self._model is None:
            self._model = refit(self._require())
        return self._model


def last_fit(best: BestEnsemble) -> tuple[Representation, Pipeline]:
    """Give the very fit that ``best`` predicts with."""
    return best._fitted()


def holds_of(best: BestEnsemble) -> Holds | None:
    """Give what ``clip="auto"`` holds. The published search only clips its predictions."""
    ensemble, refitted = best._require(), best._fitted()
    if ensemble.is_held and best._holds is None:
        is_linear = hasattr(unwrapped(refitted[1][-1]), "coef_")
        best._holds = holds_for(ensemble, refitted, is_linear=is_linear)
    return best._holds
