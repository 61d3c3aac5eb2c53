"""The toolbox operators of the published method, and the objects that they exchange."""

from ..data.task import Task
from ..parallel import mapJoblib
from .ensemble import BestEnsemble, Ensemble
from .evaluator import EnsembleEvaluator
from .fitness import Score, correlation, evalFeature, fisher, r2, silhouette
from .lexicase import selEpsilonLexicaseSurvival
from .selection import selImportant
from .selector import selBySelector
from .survival import selDeterministicCrowding, selRandomSurvival, selTournamentSurvival
from .variation import initSeeded, varFEW

__all__ = [
    "BestEnsemble",
    "Ensemble",
    "EnsembleEvaluator",
    "Score",
    "Task",
    "correlation",
    "evalFeature",
    "fisher",
    "initSeeded",
    "mapJoblib",
    "r2",
    "selBySelector",
    "selDeterministicCrowding",
    "selEpsilonLexicaseSurvival",
    "selImportant",
    "selRandomSurvival",
    "selTournamentSurvival",
    "silhouette",
    "varFEW",
]
