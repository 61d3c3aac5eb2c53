"""Hold out test rows, and score a model on them beside the same learner on the raw columns."""

import copy
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import metrics
from sklearn.model_selection import GroupShuffleSplit

from ..data.checks import MIN_ROWS
from ..data.repeats import first_copies
from ..data.task import Rows
from ..gp.operators import Array
from ..gp.pset import variables
from ..learners.auc import one_vs_rest_auc
from ..learners.constraints import unsigned
from ..learners.representation import fit_model
from ..learners.scores import explained_loss
from ..losses import SquaredError
from ..model.fitted import Fit
from ..model.notices import Notices
from ..tables.columns import looks_like_ids
from ..tables.names import list_names
from ..tables.readers import ColumnReader
from .console import counted, tell
from .dataset import Dataset
from .score_interval import score_interval

FEW_TEST_ROWS = 50
_GROUP_DRAWS = 20
#: Test rows times squared coefficients. Past this, the refit can outlast the search.
_MOST_REFIT_WORK = 2e9


def split_rows(data: Dataset, share: float, seed: int) -> tuple[Array, Array]:
    """Give the positions of training and test rows. Groups stay whole, and classes balanced.

    No test row has a copy among the training rows.
    """
    held = np.zeros(len(data), dtype=bool)
    codes = pd.factorize(data.y)[0] if data.classify else np.zeros(len(data), dtype=int)
    if data.events is not None:
        codes = pd.factorize(data.events)[0]
    if len(data) < MIN_ROWS:
        raise ValueError(
            f"the table has {counted(len(data), 'row')}; it needs at least {MIN_ROWS}."
        )
    first = _first_copies(data) if share else np.arange(len(data))
    if share and data.groups is not None:
        held[_test_groups(data.groups, codes, share, seed)] = True
    elif share:
        order = np.random.default_rng(seed).permutation(np.unique(first))
        for code in range(codes.max() + 1):
            members = order[codes[order] == code]
            held[members[: min(round(share * len(members)), len(members) - 1)]] = True
        held = held[first]
    test = np.flatnonzero(held & ~np.isin(first, first[~held]))  # Groups may share a copy.
    if share and (len(test) < 2 or (~held).sum() < MIN_ROWS):
        raise ValueError(
            f"--test-size {share:g} leaves {(~held).sum()} of {len(data)} rows to learn from, and "
            f"{len(test)} to test on: too few. Change it; 0 learns from every row."
        )
    return np.flatnonzero(~held), test


def _first_copies(data: Dataset) -> Array:
    """Give each row's first copy. IDs make no difference, since the fit sets them aside."""
    columns = [data.y] + [
        column
        for _, column in data.X.items()
        if column.dtype.kind != "O" or not looks_like_ids(ColumnReader(column))
    ]
    first = first_copies(columns, range(len(columns)))
    return np.arange(len(data)) if first is None else first


def _test_groups(groups: Array, codes: Array, share: float, seed: int) -> Array:
    """Draw several sets of groups, and keep the one that is nearest to the share of each class."""
    if (n_groups := len(np.unique(groups))) < 3:
        raise ValueError(f"--group has {counted(n_groups, 'value')}; a test needs at least 3.")
    n_held = int(np.clip(round(share * n_groups), 1, n_groups - 2))
    draws = GroupShuffleSplit(_GROUP_DRAWS, test_size=n_held, random_state=seed)
    sizes = np.bincount(codes)

    def misfit(rows: Array) -> tuple[int, float]:
        shares = np.bincount(codes[rows], minlength=len(sizes)) / sizes
        return int((shares == 1).sum()), float(np.abs(shares - share).sum())

    return np.asarray(min((test for _, test in draws.split(codes, groups=groups)), key=misfit))


def describe_split(train: Dataset, test: Dataset) -> str:
    """Say how many rows learn and how many test."""
    line = f"Learning from {counted(len(train), 'row')} and {counted(train.X.shape[1], 'column')}"
    if not len(test):
        return f"{line}, with none held out for a test."
    whole = "" if test.groups is None else f" in {counted(len(np.unique(test.groups)), 'group')}"
    rough = ", so its scores are rough" if len(test) < FEW_TEST_ROWS else ""
    line += f". The test has {counted(len(test), 'other row')}{whole}{rough}."
    return line


def missing_classes(train: Dataset, test: Dataset) -> list[str]:
    """Warn of the classes that the test cannot speak for."""
    if not (train.classify and len(test)):
        return []
    absent = sorted(map(str, set(train.y) - set(test.y)))
    warning = f"Warning: the test has no row of class {list_names(absent, 5)}."
    return [warning] if absent else []


def on_raw_columns(estimator: Any, train: Dataset) -> Any:
    """Give a twin of the estimator, whose learner is fitted on the encoded columns themselves."""
    model, y = estimator.model_, np.asarray(train.target)
    offset = model.target.offsets.read(train.X, model.encoder.names_)
    rows = Rows(
        model.encoder.transform(train.X),
        y,
        y,
        train.weights,
        train.groups,
        model.target.loss,
        offset,
    )
    pset, learner = model.chosen.features.pset, model.chosen.pipeline[-1]
    trees = [[variable] for variable in variables(pset) if not variable.column.is_derived]
    features, pipeline = fit_model(trees, pset, unsigned(learner), rows)
    return _scored_twin(estimator, replace(model.chosen, features=features, pipeline=pipeline))


def _scored_twin(estimator: Any, fit: Fit) -> Any:
    """Predict with a fit, and say nothing of single test rows: their score is the result."""
    twin = copy.copy(estimator)
    twin.model_ = replace(estimator.model_, chosen=fit, notices=Notices(silent=True))
    return twin


def silent(estimator: Any) -> Any:
    """Give a twin that says nothing of single test rows."""
    return _scored_twin(estimator, estimator.model_.chosen)


def score_table(model: Any, train: Dataset, test: Dataset) -> list[list[str]]:
    """Score the raw columns and the features on the test rows."""
    models = [on_raw_columns(model, train), silent(model)]
    cells = [[f"Test on {counted(len(test), 'row')}", "raw columns", "features"]]
    for name, scorer in _scorers(model, test).items():
        try:
            scores = [scorer(one, test.X, np.asarray(test.target), test.weights) for one in models]
        except ValueError as error:  # Such as a log loss, when the test lacks a class.
            tell(f"Warning: the test rows have no {name}: {error}")
        else:
            cells.append([name, *map(_score_text, scores)])
    return cells


def interval_line(model: Any, test: Dataset, name: str) -> str | None:
    """Say how sure one of the features' test scores is."""
    interval = score_interval(name, _scorers(model, test)[name], silent(model), test)
    if interval is None:
        return None
    low, high = map(_score_text, interval)
    return f"The 95% interval of the features' test {name} is from {low} to {high}."


def confirm_on(model: Any, test: Dataset) -> tuple[pd.DataFrame | None, list[str]]:
    """Refit a linear model's coefficients on the test rows, or say why they do not allow it."""
    if not (len(test) and hasattr(model, "coef_")):
        return None, []
    if len(test) * (count := np.size(model.coef_)) ** 2 > _MOST_REFIT_WORK:
        return None, [f"Intervals for {count:,} coefficients would be slow, and are left out."]
    try:
        return silent(model).confirm(test.X, test.target, test.weights, test.groups), []
    except ValueError as error:
        return None, [f"The test rows give no intervals for the coefficients: {error}"]


def _score_text(score: float) -> str:
    return f"{score:.4f}" if not score or abs(score) > 1e-3 else f"{score:.3g}"


def _scorers(model: Any, test: Dataset) -> dict[str, Any]:
    def on_predictions(metric: Any, **fixed: Any) -> Any:
        return lambda one, X, y, weights: metric(y, one.predict(X), sample_weight=weights, **fixed)

    if test.events is not None:
        return {"concordance": lambda one, X, y, weights: one.score(X, y, weights)}
    scorers = {}
    if isinstance(model.scoring, str) and model.scoring not in ("accuracy", "r2"):
        chosen = metrics.get_scorer(model.scoring)
        scorers[model.scoring] = lambda one, X, y, weights: chosen(one, X, y, sample_weight=weights)
    if not test.classify:
        if (loss := model.model_.target.loss) not in (None, SquaredError()):
            scorers["D²"] = lambda one, X, y, w: explained_loss(loss, y, one.predict(X), w)
        scorers["R²"] = on_predictions(metrics.r2_score)
        return scorers | {"mean absolute error": on_predictions(metrics.mean_absolute_error)}
    scorers["accuracy"] = on_predictions(metrics.accuracy_score)
    present = test.y.unique().tolist()
    if len(present) > 1 and model.scoring != "balanced_accuracy":
        recall = on_predictions(metrics.recall_score, labels=present, average="macro")
        scorers["balanced accuracy"] = recall
    ranks = hasattr(model, "predict_proba") or hasattr(model, "decision_function")
    if len(present) > 1 and ranks and model.scoring != "roc_auc":
        scorers["ROC AUC"] = one_vs_rest_auc
    return scorers
