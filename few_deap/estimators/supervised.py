"""The classifier and the regressor."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from ..data.checks import in_days
from ..gp.operators import Array
from ..losses import Loss
from ..model.fitted import Clip
from ..model.prediction_intervals import predict_interval
from .base import BaseFEW, check_table


def _learner_has(method: str) -> Callable[[Any], bool]:
    def check(model: Any) -> bool:
        if "estimator_" in vars(model):
            return hasattr(model.estimator_[-1], method)
        if isinstance(model.estimator, str):
            return method == "predict_proba"
        return model.estimator is None or hasattr(model.estimator, method)

    return check


class FEWClassifier(ClassifierMixin, BaseFEW):  # type: ignore[misc]
    """Learn a few readable features from a table, and a classifier on them.

    Parameters
    ----------
    estimator : classifier, "auto" or None, default=None
        The learner. None is a logistic regression on few features. With ``"auto"``, validation
        chooses among that, an RBF SVC, forests, boosting and nearest neighbours.
    search : {"guided", "paper"}, default="guided"
        The guided search, or the method as La Cava and Moore (2017) published it.
    population_size : int or float, default=50
        The number of formulas in the population. A float is a multiple of the number of columns.
    generations : int, default=100
        The most generations to run.
    max_depth : int, optional
        The most operators on a path through a formula. In the guided search a chain such as
        ``a * b / c`` counts once, and powers, ``NOT`` and operators on a constant do not count. By
        default 3 for the paper, and otherwise that of :class:`few_deap.guided.Settings`.
    output_type : {"float", "bool", "mixed"}, optional
        The type of engineered features. By default ``"mixed"``, or ``"float"`` for the paper.
    operators : list of str or few_deap.gp.Operator, or "plain", optional
        Built-in operators by name or symbol, and your own. By default all that suit ``search`` and
        ``output_type``. ``"plain"`` leaves ``sin``, ``cos`` and ``XOR`` out of those.
    fitness : {"r2", "correlation", "fisher", "silhouette"} or callable, optional
        How survival judges one feature: ``fitness(output, y, sample_weight) -> (value, errors)``.
        By default what it adds to the ensemble, or ``"r2"`` for the paper.
    survival : {"epsilon_lexicase", "crowding", "tournament", "random"} or callable
        ``survival(individuals, k)`` cuts parents and offspring back to the population's size. By
        default ``"epsilon_lexicase"``. The guided search keeps the front's members in any case.
    crossover_rate : float, default=0.5
        The share of crossover among the children of ``mate`` and ``mutate``. The guided search
        makes most of its children in other ways.
    max_engineered : int, optional
        The most engineered features in the result.
    max_terms : int, optional
        The most rows in ``features_``, raw columns included.
    form : str, optional
        The whole model, or under a link its linear predictor, with constants to fit in braces:
        ``"{Vmax} * conc / ({K} + conc)"``. ``{K=0.1}`` has a starting value, which is seldom
        needed, and ``{K[state]}`` a value for each level of a column. Nothing is searched.
    by : str, optional
        A column of levels. One formula is sought for all of them, and a constant differs by level
        where the data asks for that.
    initial_features : list of str, optional
        Formulas to start from, such as ``"weight / height**2"``. The population grows to hold
        them all. They may have named constants, as may those of ``include``.
    include : list of str, optional
        Columns or formulas that are in every model.
    adjust_for : list of str, optional
        Columns that are in every model as themselves, and in no formula.
    monotonic_cst : dict or list of {1, -1, 0}, optional
        By column: 1 if the prediction must never fall as the column rises, and -1 if it must never
        rise. With two classes it is the probability of the second. A category must be ordered.
    interaction_cst : list of lists of str, "pairwise" or "no_interactions", optional
        The columns that may share a term. Those that are not listed form one more group.
    units : dict of str to str, optional
        The units of some numeric columns, such as ``{"density": "kg/m**3"}``. Formulas are then
        dimensionally sound, and ``features_`` has a column ``unit``. This needs Pint.
    vectors : dict, optional
        For each particle's name, the columns of its ``(pt, eta, phi)``. A fourth is its mass, as a
        column or a float; ``(pt, phi)`` alone suits missing momentum. Formulas may then use
        ``mass``, ``mt``, ``pt``, ``delta_r``, ``delta_phi`` and ``delta_eta`` of those names.
    periods : dict, optional
        For a column such as a direction, its period. It then enters only through waves of that
        period, and through ``delta(a, b)``, the distance round the cycle. A vector's phi is one.
    scoring : str or callable, optional
        A scikit-learn scorer, which then also chooses the result. By default scores are
        accuracy, and the guided search chooses by the log loss plus a penalty on each term.
    cv : int, splitter or list of splits, optional
        The internal validation. By default one shuffled, stratified quarter of the rows, or four
        such folds for the guided search on fewer than 4,000 rows.
    patience : int, optional
        Stop after this many generations without a gain. By default 1 or 2, and up to 5 where there
        may be a law or nothing has been found yet. The published search has no default.
    max_time : float, optional
        Stop after the generation in which this many seconds have passed.
    max_evaluations : int, optional
        Stop after the generation in which this many formulas have been evaluated.
    configure : callable, optional
        ``configure(toolbox)`` gets the DEAP toolbox before the run, and may register operators or
        add to ``toolbox.pset``. The global generators that DEAP draws from are seeded meanwhile.
    warm_start : bool, default=False
        Let :meth:`fit` continue from the last fit, for ``generations`` more.
    n_jobs : int, optional
        joblib's workers, for the pair screen, the folds and the candidate learners. The result
        does not depend on it.
    random_state : int or NumPy generator, optional
        The seed of the search and of the learner.
    verbose : int, default=0
        Show a progress bar.

    Attributes
    ----------
    features_ : DataFrame
        One row for each column of :meth:`transform`: ``formula``, ``engineered``, ``inputs``,
        ``size`` (nodes) and ``importance`` (shares that add up to 1).
    front_ : DataFrame
        The best model of each size, the smallest first: ``terms``, ``nodes``, the validation
        ``score``, ``formulas``, and ``chosen``, which marks this model. :meth:`at` takes another.
    constants_ : DataFrame
        With the default learner, every fitted constant: ``name``, ``level``, ``value``,
        ``std_err``, and the 95% interval from ``low`` to ``high``. After a search they are from a
        fit with no penalty, which takes the formula as given.
    column_importances_ : ndarray of shape (n_columns,)
        Each feature's importance, shared equally among the input columns that it reads.
    baseline_score_, best_score_ : float
        The validation score of the raw columns, and of the result. Neither is a test score.
    coef_, intercept_ : ndarray
        For a linear learner: with :meth:`transform`, they reproduce :meth:`decision_function`.
    estimator_ : sklearn.pipeline.Pipeline
        A scaler and the fitted learner, ``estimator_[-1]``. It takes what :meth:`transform` gives.
    logbook_ : deap.tools.Logbook
        The scores and the work of each generation, as :func:`eaFEW` records them.
    population_ : list of few_deap.gp.Feature
        The last population.
    classes_ : ndarray
        The labels.
    n_features_in_ : int
        The number of columns given to :meth:`fit`.
    feature_names_in_ : ndarray of str
        Their names, if they had any.

    Examples
    --------
    >>> from few_deap import FEWClassifier
    >>> X = [[a, b] for a in range(-5, 6) for b in range(-5, 6) if a * b]
    >>> y = [a * b > 0 for a, b in X]
    >>> FEWClassifier(random_state=0).fit(X, y).predict([[2, 3], [-2, 3]])
    array([ True, False])
    """

    def predict(self, X: Any) -> Array:
        """Predict each row's class.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The columns given to :meth:`fit`, in the same order.

        Returns
        -------
        ndarray of shape (n_rows,)
            Labels.
        """
        return self._apply("predict", X).reshape(-1)

    @available_if(_learner_has("predict_proba"))  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Array:
        """Predict each class's probability, if the learner can.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The columns given to :meth:`fit`, in the same order.

        Returns
        -------
        ndarray of shape (n_rows, n_classes)
            In the order of ``classes_``.
        """
        return self._apply("predict_proba", X)

    @available_if(_learner_has("decision_function"))  # type: ignore[untyped-decorator]
    def decision_function(self, X: Any) -> Array:
        """Give the learner's decision values, if it has them.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The columns given to :meth:`fit`, in the same order.

        Returns
        -------
        ndarray of shape (n_rows,) or (n_rows, n_classes)
            With two classes, a positive value favours ``classes_[1]``.
        """
        return self._apply("decision_function", X)


@dataclass(eq=False, repr=False, kw_only=True)
class FEWRegressor(RegressorMixin, BaseFEW):  # type: ignore[misc]
    """Learn a few readable features from a table, and a regressor on them.

    The attributes are those of :class:`FEWClassifier`, without ``classes_``. ``coef_`` and
    ``intercept_`` reproduce :meth:`predict` before ``clip``, or its logarithm under a log link.
    ``noise_`` is the kind of noise that the fit took its errors for.

    Parameters
    ----------
    estimator : regressor, "auto" or None, default=None
        The learner. None is a shrunk regression on few features. With ``"auto"``, validation
        chooses among that, an RBF SVR, forests, boosting and nearest neighbours.
    search, population_size, generations, max_depth, output_type, operators
        As for :class:`FEWClassifier`.
    fitness, survival, crossover_rate, max_engineered, max_terms, form, by, initial_features
        As for :class:`FEWClassifier`. ``"fisher"`` and ``"silhouette"`` need classes.
    include, adjust_for, monotonic_cst, interaction_cst, units
        As for :class:`FEWClassifier`.
    target_unit : str, optional
        The unit of y. Terms of its dimension are proposed, and preferred.
    vectors, periods, max_evaluations, configure
        As for :class:`FEWClassifier`.
    scoring, cv, patience, max_time, warm_start, n_jobs, random_state, verbose
        As for :class:`FEWClassifier`. By default validation scores are R², or D² under another
        loss: the share of a constant's loss that is explained. :meth:`score` is always R².
    loss : str or few_deap.losses.Loss, optional
        ``"squared_error"``, ``"absolute_error"``, ``"huber"``, ``"poisson"``, ``"gamma"``,
        ``"binomial"``, or an object such as ``Quantile(0.9)`` or ``Tweedie(1.5)``. Poisson, gamma
        and Tweedie have a log link, and the binomial loss has the logit. By default the loss of
        ``estimator``, or else the squared error.
    exposure : str, optional
        A column of X to which the prediction is proportional. It needs a log link, and is no
        feature.
    offset : str, optional
        A column of X that is added to the score, before the link. It is no feature.
    trials : str, optional
        With ``loss="binomial"``: a column of X that counts each row's trials, and is no feature.
        y and the predictions are then numbers of successes. Without it they are shares.
    clip : "auto" or bool, default="auto"
        With ``"auto"`` a trend or a law extrapolates as printed, and any other column is held to
        its training range. :meth:`summary` says which. True holds predictions to the training range
        of y, widened by a tenth on each side but never across zero, nor past 1 for a share, or 100
        for a percentage that piles up there. False holds nothing. An exposure or an offset is
        applied afterwards.
    noise : {"auto", "additive", "proportional"}, default="auto"
        How errors grow with the target, under the squared error. Proportional errors are fitted on
        the log scale, so that small values count as much as large ones.

    Examples
    --------
    >>> from few_deap import FEWRegressor
    >>> X = [[a, b] for a in range(1, 11) for b in range(1, 11)]
    >>> model = FEWRegressor(random_state=0).fit(X, [a / b for a, b in X])
    >>> model.get_feature_names_out().tolist()
    ['x0 / x1']
    """

    target_unit: str | None = None
    clip: Clip = "auto"
    noise: str = "auto"
    loss: str | Loss | None = None
    exposure: str | None = None
    offset: str | None = None
    trials: str | None = None

    def predict(self, X: Any) -> Array:
        """Predict each row's target.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The columns given to :meth:`fit`, in the same order.

        Returns
        -------
        ndarray of shape (n_rows,)
            Numbers. If the target held durations, they are days.
        """
        check_is_fitted(self)
        return self.model_.predict_numbers(check_table(self, X), clip=self.clip)

    def predict_interval(self, X: Any, coverage: float = 0.9) -> Any:
        """Give the interval in which each new row's target will lie. Its width follows the noise.

        Parameters
        ----------
        X : DataFrame or array-like of shape (n_rows, n_columns)
            The columns given to :meth:`fit`, in the same order.
        coverage : float, default=0.9
            The share of rows like the training rows that their intervals are to hold.

        Returns
        -------
        DataFrame
            ``low`` and ``high``, with the index of X. For counts they are whole numbers, which
            belong to the interval.
        """
        check_is_fitted(self)
        return predict_interval(self.model_, check_table(self, X), coverage, clip=self.clip)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Give R².

        Parameters
        ----------
        X, y, sample_weight
            As for :meth:`fit`.

        Returns
        -------
        float
            The share of the target's variance that the predictions explain.
        """
        check_is_fitted(self)
        self.model_.target.check_kind(y)
        return float(super().score(X, in_days(y), sample_weight))
