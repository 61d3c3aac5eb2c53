"""``assess`` and ``stability``: plan the refits, run them, and gather what they show."""

import warnings
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.base import clone, is_classifier
from tqdm.auto import tqdm

from ...data.splits import Fold
from ...gp.operators import Array
from ...linear.estimators import default_learner
from ...options import check_count, check_flag, check_jobs, make_seed
from ...parallel import spread
from ...tables import as_table
from ..base import check_table
from .bands import coefficient_bands, effect_bands
from .baseline import numbers_of, on_raw_columns, silent
from .calibration import calibrate
from .resampling import N_FOLDS, Observations, plan, refit, template_of
from .result import Assessment
from .scores import Answers, answers_of, compare
from .terms import count_terms, terms_of


class _Outcome(NamedTuple):
    """What one refit gave: a half its model, and a fold the answers for its test rows."""

    model: Any
    own: Answers
    raw: Answers
    warned: list[Any]


def assess(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    cv: Any = None,
    n_repeats: int = 10,
    sample_weight: Any = None,
    groups: Any = None,
    n_jobs: int | None = None,
    verbose: bool = True,
) -> Assessment:
    """Rerun the whole search on parts of the rows, to give error bars without any test rows.

    The search runs once for each fold of ``cv``, which gives the scores and the calibration, and
    once for each random half, which gives the terms' frequencies and the bands. Each refit has the
    whole ``max_time``. A half with other formulas counts with the coefficients by which this
    model's terms best imitate it. With a learner of your own, the bands leave out what it smooths
    away.

    Parameters
    ----------
    estimator : FEWClassifier, FEWRegressor or FEWSurvival
        Fitted on these rows. If it is not fitted, a clone is. Its ``random_state`` decides the
        splits and the searches.
    X, y
        As for ``fit``.
    cv : int, splitter or list of splits, optional
        By default the estimator's own splitter if it has one, or else ten shuffled folds. If
        every split tests on later rows than it trains on, rows are resampled in blocks.
    n_repeats : int, default=10
        The number of halves. More make the bands steadier, and a little narrower.
    sample_weight, groups : array-like of shape (n_rows,), optional
        As for ``fit``. Folds, halves and the bootstrap keep groups whole.
    n_jobs : int, optional
        joblib's workers. By default the estimator's. The result does not depend on it.
    verbose : bool, default=True
        Show a progress bar.

    Returns
    -------
    Assessment
        It has ``model``, ``scores``, ``calibration``, ``terms``, ``effects``, ``coefficients``
        and ``summary()``. ``effects`` covers the 30 leading columns.
    """
    template, rng = template_of(estimator, "assess")
    run = _runner(estimator, "Assessing", n_repeats, n_jobs, verbose)
    rows = Observations.of(estimator, X, y, sample_weight, groups)
    cv = estimator.cv if cv is None and not isinstance(estimator.cv, Integral) else cv
    if cv is None or isinstance(cv, Integral):
        n_folds = int(np.clip(len(np.unique(rows.first)), 2, N_FOLDS) if cv is None else cv)
        check_count("cv", n_folds, 2)
        folds = rows.shuffled(make_seed(rng), n_folds)
    else:
        folds = rows.split_by(cv, len(as_table(X)))
    resampled = _in_blocks(rows, folds)
    jobs = plan(resampled, folds, n_repeats, rng)
    if hasattr(estimator, "model_"):
        check_table(estimator, X)
    else:
        estimator = clone(estimator).fit(X, y, sample_weight, groups)
    model, target = silent(estimator).model_, numbers_of(estimator, rows.y)
    if (classes := model.target.classes) is not None and set(target) != set(classes):
        raise ValueError("y has other classes than the fit had. Give assess the rows of the fit.")
    results = run([template, rows, classes], jobs)

    tested = np.concatenate([test for _, test in folds])
    own = _pooled([outcome.own for outcome in results[: len(folds)]])
    raw = _pooled([outcome.raw for outcome in results[: len(folds)]])
    units = resampled.units[tested]
    trials = model.target.offsets.trials(rows[tested].table, model.encoder)
    weights = None if rows.weights is None else rows.weights[tested]
    places = np.repeat(np.arange(len(folds)), [len(test) for _, test in folds])
    scores = compare(
        estimator, (own, raw), target[tested], weights, units, folds=places, trials=trials
    )
    weights = np.ones(len(tested)) if weights is None else weights / weights.max()
    halves = [outcome.model for outcome in results[len(folds) :]]
    models = [half.model_ for half in halves]
    if resampled is not rows:
        rows = replace(rows, groups=resampled.units)
    return Assessment(
        estimator,
        scores,
        calibrate(model, own, target[tested], weights, units, trials),
        count_terms(list(map(terms_of, halves)), terms_of(estimator)),
        effect_bands(model, models, rows, target),
        coefficient_bands(model, models, rows, target),
        len(np.unique(tested)),
        len(folds),
        n_repeats,
    )


def stability(
    estimator: Any,
    X: Any,
    y: Any,
    *,
    n_repeats: int = 20,
    sample_weight: Any = None,
    groups: Any = None,
    n_jobs: int | None = None,
    verbose: bool = True,
) -> pd.DataFrame:
    """Rerun the search on random halves of the rows, and count how often each formula is chosen.

    Formulas that differ only in their constants count as one.

    Parameters
    ----------
    estimator : FEWClassifier, FEWRegressor or FEWSurvival
        It is cloned, and its ``random_state`` decides the halves and the searches. If it is fitted,
        each of its formulas has a row, even one that no half chose.
    X, y
        As for ``fit``.
    n_repeats : int, default=20
        The number of halves.
    sample_weight, groups : array-like of shape (n_rows,), optional
        As for ``fit``. A half holds whole groups, or else half the rows of each class.
    n_jobs : int, optional
        joblib's workers. By default the estimator's. The result does not depend on it.
    verbose : bool, default=True
        Show a progress bar.

    Returns
    -------
    DataFrame
        The most frequent first: ``formula``, its ``frequency`` from 0 to 1, and ``constants``,
        which holds the least and the greatest value of each constant, from left to right.
    """
    template, rng = template_of(estimator, "stability")
    run = _runner(estimator, "Stability", n_repeats, n_jobs, verbose)
    rows = Observations.of(estimator, X, y, sample_weight, groups)
    halves = run([template, rows, None], plan(rows, [], n_repeats, rng))
    found = [terms_of(half.model) for half in halves]
    return count_terms(found, terms_of(estimator) if hasattr(estimator, "model_") else [])


def _runner(estimator: Any, title: str, n_repeats: Any, n_jobs: Any, verbose: Any) -> Any:
    """Check the options, and give the function that runs the refits."""
    check_count("n_repeats", n_repeats, 1)
    check_flag("verbose", verbose)
    check_jobs(n_jobs := estimator.n_jobs if n_jobs is None else n_jobs)

    def run(shared: list[Any], jobs: list[Any]) -> Any:
        bar = partial(tqdm, total=len(jobs), desc=title, unit="fit", disable=not verbose)
        with warnings.catch_warnings():  # Jobs in threads would leave each other's settings behind.
            outcomes = spread(_job, shared, jobs, n_jobs, progress=bar)
        # Each warning is given once, and not across the bar.
        warned = {str(warning): warning for outcome in outcomes for warning in outcome.warned}
        for warning in warned.values():
            warnings.warn(warning, stacklevel=3)
        return outcomes

    return run


def _job(
    template: Any, rows: Observations, classes: Array | None, train: Array, test: Array, seed: int
) -> _Outcome:
    """Search on some rows. Give the result, or its and the raw columns' answers for others."""
    seen = rows[train]
    with warnings.catch_warnings(record=True) as caught:
        try:
            fitted = silent(refit(template, seen, seed))
        except ValueError as error:
            raise ValueError(
                f"The search failed on {len(train)} of the {len(rows)} rows: {error}"
            ) from error
        if not len(test):
            return _Outcome(fitted, {}, {}, [warning.message for warning in caught])
        ridge = default_learner(is_classifier(fitted), fitted.model_.target.loss)
        plain = on_raw_columns(fitted, ridge, seen.table, seen.y, seen.weights, seen.groups)
        own, raw = (answers_of(model, rows[test].table, classes) for model in (fitted, plain))
    return _Outcome(None, own, raw, [warning.message for warning in caught])


def _pooled(answers: list[Answers]) -> Answers:
    """Join the folds' answers, of the methods that all of their learners have."""
    shared = [name for name in answers[0] if all(name in one for one in answers)]
    return {name: np.concatenate([one[name] for one in answers]) for name in shared}


def _in_blocks(rows: Observations, folds: list[Fold]) -> Observations:
    """Keep neighbours together if the folds are ordered in time, since they may be alike."""
    if rows.groups is not None or any(train.max() > test.min() for train, test in folds):
        return rows
    blocks = np.arange(len(rows)) * round(np.sqrt(len(rows))) // len(rows)
    return replace(rows, first=blocks[rows.first], strata=None)
