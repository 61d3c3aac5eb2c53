"""Cox regression."""

from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from ..data.checks import check_weights, in_days
from ..data.survival import check_survival
from ..gp.operators import Array
from ..learners.scores import concordance
from ..losses.cox import Cox
from .base import BaseFEW


class FEWSurvival(BaseFEW):
    """Learn a few readable features from a table, and a Cox model of the time to an event.

    ``y`` is a structured array of (event, time), as in scikit-survival, or a DataFrame of those
    two columns. The event is false for a row that was censored. Ties are handled as by Efron.

    The attributes are those of :class:`FEWClassifier`, without ``classes_``. ``coef_`` holds log
    hazard ratios. With ``intercept_``, which only centres the rows, it reproduces :meth:`predict`.

    Parameters
    ----------
    estimator : None
        The learner is always a Cox model with shrunk coefficients.
    search, population_size, generations, max_depth, output_type, operators
        As for :class:`FEWClassifier`.
    fitness, survival, crossover_rate, max_engineered, max_terms, initial_features, units
        As for :class:`FEWRegressor`. ``survival`` is the step of the search. A fitness is given
        the martingale residuals as its target.
    form, by, include, adjust_for, monotonic_cst, interaction_cst
        As for :class:`FEWClassifier`. Monotony is that of the risk.
    vectors, periods, max_evaluations, configure
        As for :class:`FEWClassifier`.
    scoring, cv, patience, max_time, warm_start, n_jobs, random_state, verbose
        As for :class:`FEWClassifier`. By default scores are the concordance.

    Examples
    --------
    >>> import numpy as np
    >>> from few_deap import FEWSurvival
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(300, 2))
    >>> time = rng.exponential(np.exp(-X[:, 0] * X[:, 1]))
    >>> y = np.rec.fromarrays([time < 2, time.clip(max=2)], names="event,time")
    >>> FEWSurvival(generations=2, random_state=0).fit(X, y).get_feature_names_out()[0]
    'x0 * x1'
    """

    loss = Cox()

    @property
    def unique_times_(self) -> Array:
        """The times at which the survival function steps down."""
        return np.asarray(self.estimator_[-1].times_)

    def predict(self, X: Any) -> Array:
        """Predict each row's log risk.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The columns given to :meth:`fit`, in the same order.

        Returns
        -------
        ndarray of shape (n_rows,)
            The log hazard ratio to the mean training row. A higher one means an earlier event.
        """
        return self._apply("predict", X).reshape(-1)

    def predict_survival_function(self, X: Any, times: Any = None) -> Array:
        """Predict each row's probability of having had no event.

        The baseline hazard keeps at most 2,000 steps.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The columns given to :meth:`fit`, in the same order.
        times : array-like of shape (n_times,), optional
            By default ``unique_times_``. Durations count in days, as they do in ``y``.

        Returns
        -------
        ndarray of shape (n_rows, n_times)
            Probabilities, and NaN after the last time at which any training row was seen.
        """
        check_is_fitted(self)
        learner = self.estimator_[-1]
        times = np.array(learner.times_ if times is None else times, ndmin=1)
        self.model_.target.check_kind(times, "times")
        times = np.array(np.nan if times.dtype.kind == "M" else in_days(times), dtype=np.float64)
        if times.ndim != 1 or np.isnan(times).any():
            raise ValueError("times must be a list of numbers or durations, with none missing.")
        hazard = np.r_[0.0, learner.cumulative_hazard_][learner.times_.searchsorted(times, "right")]
        if (follow_up := self.model_.target.follow_up) is not None:
            self.model_.notices.check_times(times, follow_up)
            hazard[times > follow_up] = np.nan
        with np.errstate(divide="ignore", over="ignore"):
            return np.asarray(np.exp(-np.exp(self.predict(X)[:, None] + np.log(hazard))))

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give Harrell's concordance.

        Parameters
        ----------
        X, y, sample_weight
            As for :meth:`fit`. A pair of rows has the product of their weights.

        Returns
        -------
        float
            Of the pairs whose order is known, the share that the risks put in that order. It is
            0.5 for a guess, and NaN if there is no such pair.
        """
        risks = self.predict(X)
        self.model_.target.check_kind(y)
        y = check_survival(y, len(risks), least_events=0)
        return concordance(y, risks, check_weights(sample_weight, len(risks)))
