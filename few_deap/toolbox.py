"""Register a preset of operators on a DEAP toolbox."""

import random
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from deap.base import Toolbox
from deap.gp import PrimitiveSetTyped

from . import gp, guided, tools
from .data.checks import holds_classes
from .data.constraint_options import read_constraints
from .data.unit_names import read_units
from .gp.geometry import declare
from .gp.pset import accept_extended, operators_for, operators_of, variables
from .gp.trees import from_tree
from .guided.operators.evaluator import FEW_ROWS
from .guided.operators.offspring import note_decorators
from .learners.constraints import check_learner
from .learners.names import is_default
from .linear.estimators import default_learner
from .losses import Loss
from .losses.choice import choose_loss
from .nonlinear.given import may_be_proportional, with_fitted_constants
from .nonlinear.sample import NOISES
from .options import check_count, check_jobs, check_real, learner_kind, look_up, make_seed
from .tools.fitness import MEASURES

OUTPUT_TYPES = {"guided": "mixed", "paper": "float"}
PAPER_DEPTH = 3
SURVIVALS = {
    "epsilon_lexicase": tools.selEpsilonLexicaseSurvival,
    "crowding": tools.selDeterministicCrowding,
    "tournament": tools.selTournamentSurvival,
    "random": tools.selRandomSurvival,
}


def make_toolbox(
    X: Any,
    y: Any,
    estimator: Any = None,
    *,
    search: str = "guided",
    classification: bool | None = None,
    loss: str | Loss | None = None,
    noise: str = "auto",
    offset: Any = None,
    pset: PrimitiveSetTyped | None = None,
    max_depth: int | None = None,
    output_type: str | None = None,
    operators: Iterable[str | gp.Operator] | None = None,
    fitness: Any = None,
    survival: Any = "epsilon_lexicase",
    crossover_rate: float = 0.5,
    max_engineered: int | None = None,
    max_terms: int | None = None,
    by: str | None = None,
    initial_features: Iterable[str] | None = None,
    include: Sequence[str] | None = None,
    adjust_for: Sequence[str] | None = None,
    monotonic_cst: Mapping[str, int] | Sequence[int] | None = None,
    interaction_cst: Sequence[Collection[str]] | str | None = None,
    units: Mapping[str, str] | None = None,
    target_unit: str | None = None,
    vectors: Mapping[str, Sequence[Any]] | None = None,
    periods: Mapping[Any, float] | None = None,
    scoring: Any = None,
    cv: Any = None,
    sample_weight: Any = None,
    groups: Any = None,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> Toolbox:
    """Make a DEAP toolbox that :func:`eaFEW` can run. Replace any step with ``register``.

    Parameters
    ----------
    X : array-like or DataFrame of shape (n_rows, n_columns)
        Finite numbers and bools. The estimators take other kinds of column.
    y : array-like of shape (n_rows,)
        Labels or numbers.
    estimator : estimator, optional
        Any scikit-learn learner. By default a linear model on few features.
    search : {"guided", "paper"}, default="guided"
        The guided search, or the method as La Cava and Moore (2017) published it.
    classification : bool, optional
        By default what ``estimator`` does. Without one, labels and up to ten different whole
        numbers are classes, and more integers than that are refused.
    loss : str or few_deap.losses.Loss, optional
        As for :class:`FEWRegressor`. Naming one makes the task a regression.
    noise, by
        As for :class:`FEWRegressor`.
    offset : array-like of shape (n_rows,), optional
        What each row adds to its score, such as the logarithm of its exposure. The result
        predicts at an offset of 0.
    pset : deap.gp.PrimitiveSetTyped, optional
        Any primitive set with one argument for each column, in place of ``output_type`` and
        ``operators``.
    max_depth, output_type, operators, fitness, survival, crossover_rate
        As for :class:`FEWClassifier`.
    max_engineered, max_terms, initial_features, scoring, cv, n_jobs
        As for :class:`FEWClassifier`.
    include, adjust_for, monotonic_cst, interaction_cst, units, target_unit
        As for :class:`FEWRegressor`.
    vectors, periods
        As for :class:`FEWClassifier`, by the names of columns.
    sample_weight, groups
        As for :meth:`FEWClassifier.fit`.
    random_state : int or NumPy generator, optional
        Gives the operators a generator of their own. By default they use the ``random`` module.

    Returns
    -------
    deap.base.Toolbox
        It also holds ``pset``, the data as ``task``, and the operators' generator as ``rng``.
        Our ``vary`` takes ``rng``, ``max_depth``, ``crossover_rate`` and ``n_jobs`` from it.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from few_deap import eaFEW, make_toolbox, tools
    >>> X, y = load_iris(return_X_y=True)
    >>> toolbox = make_toolbox(X, y, search="paper", random_state=0)
    >>> best = tools.BestEnsemble()
    >>> _, logbook = eaFEW(toolbox.population(n=10), toolbox, ngen=3, best=best)
    >>> best.score >= toolbox.baseline().score
    True
    """
    look_up("search", search, OUTPUT_TYPES)
    check_count("max_depth", max_depth, 1, optional=True)
    check_count("max_engineered", max_engineered, 0, optional=True)
    check_real("crossover_rate", crossover_rate, 0, 1)
    check_jobs(n_jobs)
    survive = look_up("survival", survival, SURVIVALS, or_callable=True)
    classification, loss = _kind_of_task(search, estimator, y, classification, loss, offset)
    measure = _measure(fitness, classification)
    constraints: dict[str, Any] = {"include": include, "adjust_for": adjust_for}
    constraints |= {"monotonic_cst": monotonic_cst, "interaction_cst": interaction_cst}
    if search == "paper":
        _refuse_for_paper(**constraints, units=units, target_unit=target_unit, by=by)
        _refuse_for_paper(vectors=vectors, periods=periods)
    if pset is None:
        has_seeds = initial_features is not None
        pset = preset_pset(search, _columns(X), output_type, operators, has_seeds)
    elif output_type is not None or operators is not None:
        raise ValueError("With pset, give output_type and operators to make_pset instead.")
    geometry = declare(pset, vectors, periods)
    if periods and not {"sin", "cos", "mul"} <= operators_of(pset).keys():
        raise ValueError("periods needs the operators sin, cos and *, to write its waves.")

    toolbox = Toolbox()
    note_decorators(toolbox)
    toolbox.pset, toolbox.crossover_rate, toolbox.n_jobs = pset, crossover_rate, n_jobs
    toolbox.max_depth = max_depth or (PAPER_DEPTH if search == "paper" else None)
    toolbox.rng = None if random_state is None else random.Random(make_seed(random_state))
    toolbox.task = task = tools.Task(
        X,
        y,
        pset,
        classification=classification,
        cv=cv,
        few_rows=FEW_ROWS if search == "guided" else 0,
        sample_weight=sample_weight,
        groups=groups,
        loss=loss,
        offset=offset,
        rng=toolbox.rng,
    )
    if estimator is None:
        estimator = default_learner(classification, task.loss, prune=search == "paper")
    _check_curve_options(task, estimator, search, noise, by)
    toolbox.by = by
    seeds = _parsed(with_fitted_constants("initial_features", initial_features, task), pset)
    constraints["include"] = with_fitted_constants("include", include, task)
    _state_units(task, units, target_unit)
    task.constraints = read_constraints(
        task, [from_tree(one, pset) for one in seeds], geometry, **constraints
    )
    if task.constraints is not None:
        check_learner(estimator, task.constraints)

    judging = {"scoring": scoring, "max_engineered": max_engineered, "max_terms": max_terms}
    draws = {"rng": toolbox.rng} if isinstance(survival, str) and survival != "crowding" else {}
    if search == "paper":
        evaluator = tools.EnsembleEvaluator(task, estimator, n_jobs=n_jobs, **judging)
        _register_shared(toolbox, tools.initSeeded, seeds)
        toolbox.register("select", tools.selImportant)
        toolbox.register("vary", tools.varFEW, toolbox=toolbox)
        toolbox.register("evaluate", tools.evalFeature, task=task, fitness=measure or tools.r2)
        toolbox.register("survive", survive, **draws)
    else:
        judging |= {"noise": noise, "by": by, "max_depth": max_depth}
        evaluator = guided.GuidedEvaluator(task, estimator, given=seeds, n_jobs=n_jobs, **judging)
        _register_shared(toolbox, guided.initGuided, seeds)
        toolbox.register("select", guided.selDistinct)
        toolbox.register("vary", guided.varGuided, toolbox=toolbox)
        if measure is None:
            toolbox.register("evaluate", guided.evalGain, task=task)
        else:
            toolbox.register("evaluate", tools.evalFeature, task=task, fitness=measure)
        toolbox.register("rescore", guided.rescoreGain, only_marked=True)
        toolbox.register("survive", guided.selElitist, survive=survive, **draws)
    toolbox.register("baseline", evaluator.baseline)
    toolbox.register("evaluate_ensemble", evaluator.__call__)
    return toolbox


def _register_shared(toolbox: Toolbox, initialise: Any, seeds: list[gp.Feature]) -> None:
    """Register the operators that draw random trees, which both searches have."""
    pset, blind = toolbox.pset, {"max_depth": toolbox.max_depth or PAPER_DEPTH, "rng": toolbox.rng}
    toolbox.register("population", initialise, toolbox=toolbox, pset=pset, seeds=seeds, **blind)
    toolbox.register("mate", gp.cxSubtree, **blind)
    toolbox.register("mutate", gp.mutPoint, pset=pset, **blind)


def _kind_of_task(
    search: str, estimator: Any, y: Any, classification: bool | None, loss: Any, offset: Any
) -> tuple[bool, Loss | None]:
    """Tell whether the target has classes, and give a regression's loss."""
    if classification is None and (loss is not None or offset is not None):
        classification = False
    classification = _is_classification(estimator, y, classification)
    if search == "paper" and offset is not None:
        raise ValueError("search='paper' takes no exposure or offset: its fitness ignores them.")
    if loss is not None or not classification:
        loss = choose_loss(loss, estimator if search == "guided" else None)
    return classification, loss


def preset_pset(
    search: str,
    columns: int | list[gp.Column],
    output_type: str | None,
    operators: Iterable[str | gp.Operator] | None,
    has_seeds: bool,
) -> PrimitiveSetTyped:
    """Build a search's primitive set. Given formulas may have the guided search's operators."""
    preset_type = look_up("search", search, OUTPUT_TYPES)
    output_type = preset_type if output_type is None else output_type
    names = operators_for(search, output_type, operators)
    pset = gp.make_pset(columns, output_type=output_type, operators=names)
    if operators is None and has_seeds:
        accept_extended(pset)
    return pset


def _state_units(
    task: tools.Task, units: Mapping[str, str] | None, target_unit: str | None
) -> None:
    if task.classes is not None and target_unit is not None:
        raise ValueError("target_unit is for regression, but the task is classification.")
    if task.sample.link != "identity":  # The terms then add up to a pure number.
        target_unit = None
    task.units = read_units(units, target_unit, [one.column for one in variables(task.pset)])


def _check_curve_options(
    task: tools.Task, estimator: Any, search: str, noise: str, by: str | None
) -> None:
    look_up("noise", noise, dict.fromkeys(("auto", *NOISES)))
    if by is not None and (
        not is_default(estimator) or (task.classes is not None and len(task.classes) > 2)
    ):
        raise ValueError("by needs the default learner, and a number, survival or two classes.")
    if noise != "auto" and (task.classes is not None or task.loss is not None):
        raise ValueError(
            f"noise={noise!r} is for the squared error with no offset. Any other loss has its own."
        )
    if noise == "proportional" and (not is_default(estimator) or search == "paper"):
        raise ValueError(
            "noise='proportional' needs the default learner and search. Try loss='gamma'."
        )
    if noise == "proportional" and not may_be_proportional(task):
        least = task.all_rows.y.min()
        raise ValueError(f"noise='proportional' needs a target above zero, but y has {least:.6g}.")


def _refuse_for_paper(**options: Any) -> None:
    if given := [name for name, value in options.items() if value is not None]:
        raise ValueError(f"search='paper' is the published method, which has no {given[0]}.")


def _is_classification(estimator: Any, y: Any, wanted: bool | None) -> bool:
    kind = None if estimator is None else learner_kind(estimator)
    if kind is not None and wanted not in (None, kind):
        given, needed = ("classifier", "regression") if kind else ("regressor", "classification")
        raise ValueError(f"estimator is a {given}, {estimator!r}, but the task is {needed}.")
    if kind is None and wanted is None:
        return holds_classes(y)
    return bool(wanted if kind is None else kind)


def _measure(fitness: Any, classification: bool) -> Any:
    if fitness is None:
        return None
    measure = look_up("fitness", fitness, MEASURES, or_callable=True)
    if not classification and measure in (tools.fisher, tools.silhouette):
        raise ValueError(
            f"fitness={measure.__name__!r} needs classes; for regression use 'r2' or 'correlation'."
        )
    return measure


def _columns(X: Any) -> int | list[gp.Column]:
    if hasattr(X, "columns") and hasattr(X, "dtypes"):
        flags = [getattr(dtype, "kind", "") == "b" for dtype in X.dtypes]
        return [
            gp.Column(str(name), kind="flag" if flag else "number")
            for name, flag in zip(X.columns, flags, strict=True)
        ]
    if len(shape := np.shape(X)) != 2:
        raise ValueError(f"X must be a table of rows and columns; got shape {shape}.")
    return int(shape[1])


def _parsed(formulas: Iterable[str] | None, pset: PrimitiveSetTyped) -> list[gp.Feature]:
    if formulas is None:
        return []
    if isinstance(formulas, str) or not isinstance(formulas, Iterable):
        raise ValueError(f"initial_features must be a list of formulas; got {formulas!r:.80}.")
    try:
        return [gp.parse(formula, pset) for formula in formulas]
    except (TypeError, ValueError) as error:
        raise ValueError(f"initial_features: {error}") from error
