"""A linear model and boosting for tables with text, dates, gaps and exposures."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import suites
from problems import Split
from sklearn import ensemble, linear_model
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from timing import stopwatch

PENALTIES = np.logspace(-4, 3, 8)


def for_others(split: Split) -> tuple[Split, np.ndarray | None, np.ndarray | float]:
    """Restate a split for a learner that knows neither dates nor exposures.

    A date becomes its parts, and a count a rate. Also gives the training rows' weights, and the
    factor that turns predicted rates back into counts.
    """
    train, test = _with_date_parts(split.X_train), _with_date_parts(split.X_test)
    if split.exposure is None:
        return replace(split, X_train=train, X_test=test), None, 1.0
    weights, factor = (X.pop(split.exposure).to_numpy() for X in (train, test))
    rates = split.y_train / weights
    return replace(split, X_train=train, y_train=rates, X_test=test), weights, factor


def _with_date_parts(X: pd.DataFrame) -> pd.DataFrame:
    X = X.copy()
    for name in X.select_dtypes("datetime"):
        dates = X.pop(name).dt
        for part in ("year", "month", "day_of_year", "day_of_week", "hour"):
            X[f"{name}_{part}"] = getattr(dates, part)
    return X


def linear(split: Split) -> dict[str, Any]:
    """Fit a ridge, logistic or Poisson model with a tuned penalty. Its size is its coefficients."""
    if split.classification:
        learner = linear_model.LogisticRegression(solver="newton-cholesky")
        # From scikit-learn 1.10 on, it takes alpha = 1 / C.
        grid = {"alpha": PENALTIES} if "alpha" in learner.get_params() else {"C": 1 / PENALTIES}
        model = GridSearchCV(learner, grid, scoring="neg_log_loss")
    elif split.task == "count":
        learner = linear_model.PoissonRegressor(solver="newton-cholesky")
        model = GridSearchCV(learner, {"alpha": PENALTIES})
    else:
        model = linear_model.RidgeCV(PENALTIES)
    numbers = make_pipeline(SimpleImputer(add_indicator=True), StandardScaler())
    record = _measure(numbers, model, split)
    return record | {"size": getattr(model, "best_estimator_", model).coef_.size}


def boosting(split: Split) -> dict[str, Any]:
    """Fit histogram boosting with early stopping. Its size is its trees."""
    options = {"early_stopping": True, "max_iter": 1000, "random_state": split.seed}
    if split.classification:
        model = ensemble.HistGradientBoostingClassifier(**options)
    else:
        loss = "poisson" if split.task == "count" else "squared_error"
        model = ensemble.HistGradientBoostingRegressor(loss=loss, **options)
    record = _measure("passthrough", model, split)
    return record | {"size": model.n_iter_ * model.n_trees_per_iteration_}


def _measure(numbers: Any, model: Any, split: Split) -> dict[str, Any]:
    plain, weights, factor = for_others(split)
    encoder = make_column_transformer(
        (numbers, make_column_selector(dtype_include="number")),
        remainder=OneHotEncoder(handle_unknown="ignore", sparse_output=False),
    )
    with stopwatch() as times:
        model.fit(encoder.fit_transform(plain.X_train), plain.y_train, sample_weight=weights)
    predicted = suites.predict(make_pipeline(encoder, model), plain)
    return {"score": suites.score(split, factor * predicted), **times}
