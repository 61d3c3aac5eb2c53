"""From ``loss=`` and a learner to a loss, and whether a target suits it."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.pipeline import Pipeline

from .base import Array, Logistic, Loss, SquaredError
from .binomial import Binomial
from .robust import AbsoluteError, Huber, Quantile
from .tweedie import Gamma, Poisson, Tweedie

NAMED: dict[str, Loss] = {
    "squared_error": SquaredError(),
    "absolute_error": AbsoluteError(),
    "huber": Huber(),
    "poisson": Poisson(),
    "gamma": Gamma(),
    "binomial": Binomial(),
}
_PROBES = (-2.0, 0.5, 3.0)


def choose_loss(loss: Any, learner: Any = None) -> Loss:
    """Give a regression's loss: the one that is named, or the learner's, or the squared error."""
    if loss is None:
        return _loss_of(learner) or SquaredError()
    if isinstance(loss, str) and loss in NAMED:
        return NAMED[loss]
    if not isinstance(loss, Loss) or isinstance(loss, Logistic):
        raise ValueError(
            f"loss must be None, one of {', '.join(map(repr, NAMED))}, or a regression loss of "
            f"few_deap.losses, such as Quantile(0.9) or Tweedie(1.5); got {loss!r}."
        )
    return loss


def _loss_of(learner: Any) -> Loss | None:
    if isinstance(learner, Pipeline):
        return _loss_of(learner[-1])
    is_search = hasattr(learner, "refit") and hasattr(learner, "estimator")
    # RANSAC's own ``loss`` only picks the inliers.
    if is_search or isinstance(learner, linear_model.RANSACRegressor):
        return _loss_of(learner.estimator)
    if isinstance(learner, linear_model.PoissonRegressor):
        return Poisson()
    if isinstance(learner, linear_model.GammaRegressor):
        return Gamma()
    if isinstance(learner, linear_model.TweedieRegressor):
        ours = 1 <= learner.power <= 3 and learner.link != "identity"
        return Tweedie(learner.power) if ours else None
    if isinstance(learner, linear_model.HuberRegressor):
        return Huber(learner.epsilon)
    if isinstance(learner, linear_model.QuantileRegressor):
        return Quantile(learner.quantile)
    name = getattr(learner, "loss", getattr(learner, "criterion", None))
    if isinstance(name, Loss):
        return name
    if name == "quantile":  # The two kinds of boosting name the level differently.
        level = getattr(learner, "quantile", getattr(learner, "alpha", None))
        return None if level is None else Quantile(level)
    return NAMED.get(name) if isinstance(name, str) else None


def boosting_loss(loss: Loss | None) -> dict[str, Any]:
    """Give the parameters of histogram boosting's nearest loss."""
    if isinstance(loss, Tweedie):
        return {"loss": "poisson" if loss.power < 2 else "gamma"}
    if isinstance(loss, Quantile | Huber):
        return {"loss": "quantile", "quantile": getattr(loss, "quantile", 0.5)}
    return {}


def check_domain(loss: Loss, y: Any) -> None:
    """Refuse numbers that a loss does not take. A Series' rows are named by its index."""
    values = np.asarray(y, dtype=np.float64).reshape(-1)
    name = "y" if getattr(y, "name", None) is None else f"y ({str(y.name)!r})"
    if (outside := np.flatnonzero(~loss.in_domain(values))).size:
        row = y.index[outside[0]] if isinstance(y, pd.Series) else outside[0]
        raise ValueError(
            f"The {loss.name} needs a target that is {loss.domain}, but {name} has "
            f"{values[outside[0]]:.6g} in row {row}. Correct such rows, or choose another loss."
        )
    if link_name(loss) == "log" and not values.any():
        raise ValueError(f"The {loss.name} needs a target above zero somewhere; {name} is all 0.")
    if isinstance(loss, Binomial) and values.mean() in (0, 1):
        raise ValueError(f"The {loss.name} needs successes and failures; {name} has only one kind.")


def link_name(loss: Loss) -> str | None:
    """Tell whether a loss has the "identity", "log" or "logit" link, or another."""
    with np.errstate(all="ignore"):
        return _named(tuple(np.ravel(loss.inverse_link(np.array([_PROBES])))))


@lru_cache(maxsize=32)
def _named(means: tuple[float, ...]) -> str | None:
    scores = np.array(_PROBES)
    links = {"identity": scores, "log": np.exp(scores), "logit": 1 / (1 + np.exp(-scores))}
    return next((name for name, own in links.items() if np.allclose(means, own)), None)


def shifted(values: Array, offset: Array | None, link: str | None) -> Array:
    """Add an offset to predictions, on the scale of their link."""
    if offset is None:
        return values
    return np.asarray(values * np.exp(offset) if link == "log" else values + offset)


def scores_for(loss: Loss, predicted: Array, y: Array) -> Array:
    """Turn any learner's predictions into scores, though they may lie outside the link's domain."""
    if (link := link_name(loss)) in ("log", "logit"):
        predicted = np.where(predicted > 0, predicted, 0.01 * y.mean())
    if link == "logit":
        predicted = np.where(predicted < 1, predicted, 0.99 + 0.01 * y.mean())
    return loss.link(predicted.reshape(1, -1))
