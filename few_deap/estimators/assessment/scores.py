"""Score predictions of unseen rows, beside those of the raw columns, and say how sure that is."""

import functools
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats
from sklearn import metrics
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier

from ...gp.operators import Array
from ...learners.auc import one_vs_rest_auc
from ...learners.scores import concordance, explained_loss
from ...learners.validation import default_score
from ...losses import SquaredError

#: At least 200 resamples are drawn, and more while they have this many rows in all.
_RESAMPLED_ROWS = 1_000_000
#: On a larger test, only the first score is worth the time of an interval.
_MANY_ROWS = 20_000
#: Shares of rows or of pairs. Where all are right, no resample can show how sure that is.
_SHARES = ("accuracy", "balanced accuracy", "ROC AUC", "concordance")
#: A bootstrap takes the rows for independent, but each has also trained the other folds' models.
#: And the whole fit differs from those by some rows' worth of error, which is most of the doubt
#: where little can be predicted. Both numbers were chosen with benchmarks/assessment.py.
_WIDENING, _SLACK_ROWS = 1.2, 5.0
_COLUMNS = ["score", "low", "high", "raw", "difference", "difference_low", "difference_high"]

#: What each method of an estimator gave for some rows.
Answers = Mapping[str, Array]


class _Replay(BaseEstimator):  # type: ignore[misc]
    """Stands for a model before a scorer, and gives the answers that were recorded."""

    def record(self, answers: Answers, classes: Array | None) -> Any:
        self.classes_ = classes
        for name, values in answers.items():
            method: Any = functools.partial(lambda values, X: values, values)
            method.__name__ = name
            setattr(self, name, method)
        return self


class _Classifier(ClassifierMixin, _Replay):  # type: ignore[misc]
    pass


class _Regressor(RegressorMixin, _Replay):  # type: ignore[misc]
    pass


def answers_of(estimator: Any, X: Any, classes: Array | None) -> dict[str, Array]:
    """Predict in every way that a scorer may ask for. A class that the fit lacked has no chance."""
    answers = {"predict": estimator.predict(X)}
    if classes is not None and hasattr(estimator, "predict_proba"):
        chances = pd.DataFrame(estimator.predict_proba(X), columns=estimator.classes_)
        answers["predict_proba"] = chances.reindex(columns=classes, fill_value=0.0).to_numpy()
    elif hasattr(estimator, "decision_function") and np.array_equal(estimator.classes_, classes):  # type: ignore[arg-type]
        answers["decision_function"] = estimator.decision_function(X)
    return answers


def compare(
    estimator: Any,
    answers: tuple[Answers, Answers],
    y: Array,
    weights: Array | None,
    units: Array,
    *,
    folds: Array | None = None,
    trials: Array | None = None,
) -> pd.DataFrame:
    """Score the model's answers and then the raw columns', and bootstrap whole units of rows.

    With each row's fold, the answers are those of the folds' models, and stand for the whole fit's.
    """
    refitted = folds is not None
    classes, units = estimator.model_.target.classes, pd.factorize(units)[0]
    kind = _Regressor if classes is None else _Classifier
    models, n_units = [kind().record(one, classes) for one in answers], units.max() + 1
    base = np.ones(len(y)) if weights is None else weights
    rows: dict[str, list[float]] = {}
    n_draws = int(np.clip(_RESAMPLED_ROWS // len(y), 200, 400 if refitted else 1000))
    widening = _WIDENING if refitted else 1.0
    # Few units give a bootstrap too little spread, and that spread is itself uncertain.
    freedom = max(n_units - 1, 1)
    stretch = widening * np.sqrt(n_units / freedom) * stats.t.ppf(0.975, freedom) / 1.96
    for name, scorer in _scorers(estimator, y, answers[0], trials, folds).items():
        try:
            score, raw = (float(scorer(model, None, y, weights)) for model in models)
        except ValueError as error:  # Such as a log loss, when the test lacks a class.
            warnings.warn(f"the test rows have no {name}: {error}", UserWarning, stacklevel=2)
            continue
        ends = np.full((2, 2), np.nan)
        if n_units > 1 and (not rows or len(y) <= _MANY_ROWS):
            centre = np.array([score, score - raw])
            gaps = stretch * (_bootstrap(scorer, models, y, base, units, n_draws) - centre)
            is_relative = refitted and name in (*_SHARES, "R²", "D²")
            slack = _SLACK_ROWS * (1 - score) / len(y) if is_relative else 0.0
            ends = centre + [[-1], [1]] * np.hypot(gaps, slack)
        if name in _SHARES:
            least = wilson(score, n_units / widening**2)
            is_plain = name == "accuracy" and weights is None and n_units == len(y)
            hull = [np.minimum(ends[0, 0], least[0]), np.maximum(ends[1, 0], least[1])]
            ends[:, 0] = least if is_plain else np.clip(hull, 0, 1)
        elif name in ("R²", "D²"):
            ends[:, 0] = np.minimum(ends[:, 0], 1)
        rows[name] = [score, *ends[:, 0], raw, score - raw, *ends[:, 1]]
    return pd.DataFrame.from_dict(rows, orient="index", columns=_COLUMNS)


def wilson(share: Any, n_trials: Any) -> Array:
    """Give Wilson's 95% interval of a share."""
    extra = stats.norm.ppf(0.975) ** 2 / n_trials
    margin = np.sqrt(np.maximum(extra * share * (1 - share), 0) + extra**2 / 4)
    return np.asarray(
        np.array([share + extra / 2 - margin, share + extra / 2 + margin]) / (1 + extra)
    )


def _bootstrap(
    scorer: Callable[..., float],
    models: list[Any],
    y: Array,
    weights: Array,
    units: Array,
    n_draws: int,
) -> Array:
    """Give a row of lower and a row of upper ends: of the score, and of the paired difference."""
    rng, n_units, draws = np.random.default_rng(0), units.max() + 1, []
    with warnings.catch_warnings(action="ignore"):  # A resample may lack a class.
        for _ in range(n_draws):
            counts = np.bincount(rng.integers(n_units, size=n_units), minlength=n_units)
            try:
                score, raw = (scorer(one, None, y, counts[units] * weights) for one in models)
            except ValueError:
                score = raw = np.nan
            draws.append([score, score - raw])
        return np.asarray(np.nanpercentile(draws, [2.5, 97.5], axis=0))


def _scorers(
    estimator: Any, y: Array, answers: Answers, trials: Array | None, folds: Array | None
) -> dict[str, Any]:
    """Choose the scores. They are resampled, so the usual ones skip scikit-learn's checks."""
    target, scoring, scorers = estimator.model_.target, estimator.scoring, {}
    if target.task == "survival":
        return {"concordance": lambda one, X, y, w: concordance(y, one.predict(X), w)}
    if isinstance(scoring, str) and scoring not in ("accuracy", "r2"):
        chosen = metrics.get_scorer(scoring)
        scorers[scoring] = lambda one, X, y, w: chosen(one, X, y, sample_weight=w)
    if not is_classifier(estimator):

        def explained(one: Any, X: None, y: Array, w: Array | None) -> float:
            if trials is None:
                return explained_loss(target.loss, y, one.predict(X), w)
            w = trials if w is None else w * trials
            return explained_loss(target.loss, y / trials, one.predict(X) / trials, w)

        if target.loss not in (None, SquaredError()):
            scorers["D²"] = explained
        return scorers | {
            "R²": lambda one, X, y, w: default_score(y, one.predict(X), w, False),
            "mean absolute error": lambda one, X, y, w: np.average(
                abs(y - one.predict(X)), None, w
            ),
        }
    codes = pd.factorize(y)[0]

    def recall(one: Any, X: None, y: Array, w: Array | None) -> float:
        sizes = np.bincount(codes, w)
        hits = np.bincount(codes, (y == one.predict(X)) * (1 if w is None else w))
        return float(np.mean(hits[sizes > 0] / sizes[sizes > 0]))

    scorers["accuracy"] = lambda one, X, y, w: default_score(y, one.predict(X), w, True)
    if codes.any() and scoring != "balanced_accuracy":
        scorers["balanced accuracy"] = recall
    if codes.any() and len(answers) > 1:
        # Each fold's model has its own scale, so pairs across folds understate the area.
        is_mixed = folds is not None and pd.crosstab(folds, codes).all(axis=None)
        area = functools.partial(one_vs_rest_auc, folds=folds if is_mixed else None)
        scorers[scoring if scoring == "roc_auc" else "ROC AUC"] = area
    return scorers
