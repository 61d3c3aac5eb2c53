"""Learn readable features from tables: FEW on DEAP, for any scikit-learn learner."""

from . import datasets, gp, guided, tools
from ._version import __version__
from .algorithms import eaFEW
from .estimators.files.loading import load
from .estimators.supervised import FEWClassifier, FEWRegressor
from .toolbox import make_toolbox

__all__ = [
    "FEWClassifier",
    "FEWRegressor",
    "__version__",
    "datasets",
    "eaFEW",
    "gp",
    "guided",
    "load",
    "make_toolbox",
    "tools",
]
