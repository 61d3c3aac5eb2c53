"""The learners and scores that the command knows by name."""

import difflib
import warnings
from typing import Any

import numpy as np
from sklearn import dummy, ensemble, linear_model, neighbors, svm, tree
from sklearn.metrics import get_scorer, get_scorer_names

from ..linear.estimators import LinearClassifier, LinearRegressor
from ..losses import Loss, Quantile
from ..losses.choice import boosting_loss
from .dataset import Dataset

_LEARNERS: dict[str, tuple[Any, Any, dict[str, Any]]] = {
    "linear": (LinearClassifier, LinearRegressor, {}),
    "tree": (tree.DecisionTreeClassifier, tree.DecisionTreeRegressor, {"min_samples_leaf": 5}),
    "forest": (
        ensemble.ExtraTreesClassifier,
        ensemble.ExtraTreesRegressor,
        {"min_samples_leaf": 3},
    ),
    "boosting": (
        ensemble.HistGradientBoostingClassifier,
        ensemble.HistGradientBoostingRegressor,
        {"early_stopping": False},  # Its own split would ignore groups.
    ),
    "svm": (svm.SVC, svm.SVR, {}),
    # A search tree would need --trust whenever the model is opened.
    "knn": (neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor, {"algorithm": "brute"}),
}


def make_learner(name: str, data: Dataset, loss: Loss | None = None) -> Any:
    """Make the learner that --estimator names. Boosting takes the loss, or its nearest."""
    if isinstance(loss, Quantile) and loss.quantile != 0.5 and name not in ("linear", "boosting"):
        raise ValueError(f"--estimator {name} predicts no quantile. Choose linear or boosting.")
    if name == "knn" and data.weights is not None:
        raise ValueError("--estimator knn takes no weights. Choose another, or leave out --weight.")
    classifier, regressor, settings = _LEARNERS[name]
    if name == "svm" and not data.classify:  # These are in the unit of the target.
        unit = float(data.y.std()) or 1.0
        settings = {"C": unit, "epsilon": unit / 10, "tol": unit / 1000}
    if name == "boosting":
        settings = settings | boosting_loss(loss)
    return (classifier if data.classify else regressor)(**settings)


def check_score_suits(scoring: Any, learner: Any, data: Dataset) -> None:
    """Try a named score on a stand-in for the learner, so that a misfit names the option."""
    if not isinstance(scoring, str):
        return
    if data.events is not None:
        raise ValueError(f"--scoring {scoring} does not suit survival, which has the concordance.")
    stand_in = dummy.DummyClassifier() if data.classify else dummy.DummyRegressor()
    if data.classify and hasattr(learner, "fit") and not hasattr(learner, "predict_proba"):
        stand_in = linear_model.RidgeClassifier()
    X, y = np.zeros((len(data), 1)), data.y.to_numpy()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            get_scorer(scoring)(stand_in.fit(X, y), X, y)
        except AttributeError:
            cause = "needs probabilities, which this task and learner do not give"
            raise ValueError(f"--scoring {scoring} {cause}.") from None
        except (TypeError, ValueError) as error:
            task = f"{data.y.nunique()} classes" if data.classify else "regression"
            raise ValueError(f"--scoring {scoring} does not suit {task} ({error}).") from None


def check_shared(scoring: str | None, n_jobs: int | None) -> None:
    """Check the options that `fit` and `rank` both hand to scikit-learn."""
    if scoring is not None and scoring not in get_scorer_names():
        close = difflib.get_close_matches(scoring, get_scorer_names(), cutoff=0.5)
        examples = ", ".join(close or ["accuracy", "roc_auc", "r2", "neg_mean_absolute_error"])
        raise ValueError(f"--scoring {scoring!r} is not a scikit-learn score. Try {examples}.")
    if n_jobs == 0:
        raise ValueError("--jobs cannot be 0. Give a number of workers, or -1 for every core.")
