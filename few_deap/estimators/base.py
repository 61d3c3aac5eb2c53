"""What the estimators share."""

import copy
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from ..gp.operators import Array, Operator
from ..model.confirmation import confirm
from ..model.files.stand_ins import check_loaded
from ..model.fitted import Model, clip_of
from ..model.summary import summary_text
from ..parallel import seldom_collecting
from ..tables import as_table
from ..tables.inputs import Table, column_names
from .column_options import required_columns
from .exporting import ExportMixin
from .fitting import Run, check_parameters


@dataclass(eq=False, repr=False)
class BaseFEW(ExportMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """A search for features, and a learner on them."""

    estimator: Any = None
    _: KW_ONLY
    search: str = "guided"
    population_size: int | float = 50
    generations: int = 100
    max_depth: int | None = None
    output_type: str | None = None
    operators: Sequence[str | Operator] | None = None
    fitness: Any = None
    survival: Any = "epsilon_lexicase"
    crossover_rate: float = 0.5
    max_engineered: int | None = None
    max_terms: int | None = None
    form: str | None = None
    by: str | None = None
    initial_features: Sequence[str] | None = None
    include: Sequence[str] | None = None
    adjust_for: Sequence[str] | None = None
    monotonic_cst: Mapping[str, int] | Sequence[int] | None = None
    interaction_cst: Sequence[Collection[str]] | str | None = None
    units: Mapping[str, str] | None = None
    vectors: Mapping[str, Sequence[Any]] | None = None
    periods: Mapping[Any, float] | None = None
    scoring: Any = None
    cv: Any = None
    patience: int | None = None
    max_time: float | None = None
    max_evaluations: int | None = None
    configure: Callable[[Any], object] | None = None
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    #: Set on the refits of an assessment, of which nobody asks a front, constants or intervals.
    _only_predicts = False

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search for features, and fit the learner on them.

        After Ctrl-C the estimator holds the best model so far, and the interrupt propagates.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            Numbers, bools, categories, text and dates. Values may be missing.
        y : array-like of shape (n_rows,)
            The target.
        sample_weight : array-like of shape (n_rows,), optional
            Weights, for the learner, the search and the validation score. Whole weights are counts
            of rows where the columns are so coarse that rows would repeat by chance. Other than
            for survival they may be negative, as a simulation's event weights are.
        groups : array-like of shape (n_rows,), optional
            No group lies on both sides of an internal split.

        Returns
        -------
        self
            The fitted estimator.
        """
        check_loaded(self)
        check_parameters(self)
        checked = copy.copy(self)  # A fit that fails must leave the last one whole.
        table = check_table(checked, X, reset=not (self.warm_start and hasattr(self, "model_")))
        named = hasattr(checked, "feature_names_in_")
        run = Run(self, table, y, sample_weight, groups)
        try:
            with seldom_collecting():
                run.search()
                adopt(self, run.fitted(named=named))
        except KeyboardInterrupt:
            if run.best.ensemble is not None and (run.monitor is not None or not run.warm):
                adopt(self, run.fitted(named=named))
            raise
        return self

    def at(self, terms: int) -> Self:
        """Take the largest model of at most so many terms from the front. This needs no data.

        Parameters
        ----------
        terms : int
            The most rows in ``features_``.

        Returns
        -------
        estimator
            A new fitted estimator of this class, with the default learner. A front of one model
            gives that model, whatever its learner.

        Raises
        ------
        ValueError
            If no model on the front is so small.
        """
        check_is_fitted(self)
        model = self.model_.at(terms)
        twin: Self = clone(self).set_params(max_terms=terms)
        if model.chosen.default_learner:
            twin.estimator = None
        adopt(twin, model)
        return twin

    def confirm(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Any:
        """Refit the coefficients of the fixed formulas on fresh rows, and say how sure they are.

        The fit is linear and has no penalty, whatever the learner. The model does not change.
        It takes at most 2,000 coefficients, and needs three more rows than terms, and rows of
        every class.

        Parameters
        ----------
        X, y
            Rows that :meth:`fit` never saw. On its own rows, every chosen term looks significant.
        sample_weight : array-like of shape (n_rows,), optional
            Counts of rows or sampling weights, told apart as in :meth:`fit`.
        groups : array-like of shape (n_rows,), optional
            Rows of one group may depend on each other.

        Returns
        -------
        DataFrame
            For each row of ``features_``: ``formula``, ``coef``, a robust ``std_err``, the 95%
            interval from ``low`` to ``high``, and a ``p_value`` that is adjusted for the number of
            terms. What these rows cannot tell is NaN, as for a term that is constant, is collinear
            or separates the classes. With three or more classes, each ``class`` but the first has
            such rows, for its log odds against the first. Under a link there is also each term's
            ``ratio`` for one ``step``, from ``ratio_low`` to ``ratio_high``.
        """
        check_is_fitted(self)
        adjusted = required_columns(self, self.encoder_.names_)
        return confirm(self.model_, check_table(self, X), y, sample_weight, groups, adjusted)

    def transform(self, X: Any) -> Any:
        """Compute the features.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The columns given to :meth:`fit`, in the same order.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            One column for each row of ``features_``: what the learner is given, before scaling.
        """
        return self._features(X)

    def fit_transform(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Any:
        """Fit, and compute the features of the same rows.

        Parameters
        ----------
        X, y, sample_weight, groups
            As for :meth:`fit`.

        Returns
        -------
        ndarray of shape (n_rows, n_features)
            As for :meth:`transform`.
        """
        return self.fit(X, y, sample_weight, groups)._features(X)

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """Name the columns of :meth:`transform` by their formulas.

        Parameters
        ----------
        input_features : array-like of str, optional
            Must match the columns given to :meth:`fit`. If those had no names, the formulas
            are written with these.

        Returns
        -------
        ndarray of str
            The formulas.
        """
        check_is_fitted(self)
        if input_features is None:
            return np.array(self.features_["formula"], dtype=object)
        names = [str(name) for name in input_features]
        fitted = list(getattr(self, "feature_names_in_", names))
        # ColumnTransformer passes x0, x1, ... for labels that are not text, such as 0, 1, ...
        stand_ins = all(re.fullmatch(r"x\d+", name) for name in names)
        if names != fitted and not (stand_ins and not any(name[:1].isalpha() for name in fitted)):
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(names) != self.n_features_in_:
            raise ValueError(
                "input_features should have length equal to number of features "
                f"({self.n_features_in_}), got {len(names)}"
            )
        renamed = dict(zip(self.encoder_.names_, names, strict=True))
        return np.array(self.model_.chosen.features.formulas(renamed), dtype=object)

    def summary(self) -> str:
        """Describe the model.

        Returns
        -------
        str
            The validation scores before and after, the features by importance with a linear
            learner's coefficients, the front, the constants with their errors, what ``clip``
            holds, warnings about the training rows, and the columns that were dropped.
        """
        check_is_fitted(self)
        return summary_text(self.model_, type(self).__name__, clip=clip_of(self))

    def _features(self, X: Any) -> Array:
        check_is_fitted(self)
        return self.model_.transform(check_table(self, X), clip_of(self))

    def _apply(self, method: str, X: Any) -> Array:
        check_is_fitted(self)
        return self.model_.apply(method, check_table(self, X))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = True
        tags.target_tags.required = True
        return tags


def check_table(estimator: BaseFEW, X: Any, *, reset: bool = False) -> Table:
    """Give X as a table, if its columns are those of the fit."""
    table = shell = as_table(X)
    if isinstance(table, pd.DataFrame):
        # scikit-learn checks only names that are text, so it is shown their text.
        names = pd.Index(column_names(table), dtype=object)
        shell = pd.DataFrame(np.empty((0, len(names))), columns=names)
    validate_data(estimator, shell, reset=reset, skip_check_array=True)
    return table


def adopt(estimator: BaseFEW, model: Model) -> None:
    """Give an estimator a model's fitted attributes, all at once."""
    fit, search, names = model.chosen, model.search, model.encoder.names_
    coef, intercept = fit.linear or (None, None)
    optional = {
        "coef_": coef,
        "intercept_": intercept,
        "constants_": fit.constants and fit.constants.table(),
        "noise_": model.noise,
        "classes_": model.target.classes,
        "feature_names_in_": np.array(names, dtype=object) if model.named else None,
    }
    state = {
        "model_": model,
        "encoder_": model.encoder,
        "n_features_in_": len(names),
        "target_name_": model.target.name,
        "estimator_": fit.pipeline,
        "features_": fit.table(),
        "front_": model.front_table(),
        "column_importances_": model.column_importances(),
        "baseline_score_": search.baseline_score,
        "best_score_": fit.score,
        "logbook_": search.logbook,
        "population_": search.population,
        **{name: value for name, value in optional.items() if value is not None},
    }
    for name in optional:
        estimator.__dict__.pop(name, None)
    estimator.__dict__.update(state)
