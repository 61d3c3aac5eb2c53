"""What a fit minimises. The search and the default learner see a task only through its loss."""

from .base import Logistic, Loss, SquaredError
from .binomial import Binomial
from .robust import AbsoluteError, Huber, Quantile
from .tweedie import Gamma, Poisson, Tweedie

__all__ = [
    "AbsoluteError",
    "Binomial",
    "Gamma",
    "Huber",
    "Logistic",
    "Loss",
    "Poisson",
    "Quantile",
    "SquaredError",
    "Tweedie",
]
