"""The operators of the default search.

Subset selection turns a population into a front of linear models. Emitters propose formulas
against those models' residuals, and a score test keeps the few that would add to one of them.
"""

from .emitters.base import Candidate, Emitter
from .emitters.blind import MateAndMutate
from .emitters.boundaries import Boundaries
from .emitters.counts import Counts
from .emitters.dimensions import DimensionlessGroups
from .emitters.enumeration import Enumeration
from .emitters.insertions import Insertions
from .emitters.interactions import Interactions
from .emitters.level_sets import LevelSets
from .emitters.moves import SmallMoves
from .emitters.own import OwnOperators
from .emitters.pairs import Pairs
from .emitters.products import Products
from .emitters.rates import Rates
from .emitters.ratios import Ratios
from .emitters.refits import Constants, Simplifications
from .emitters.rewordings import Rewordings
from .emitters.transforms import Transforms
from .emitters.waves import Waves
from .evaluator import GuidedEvaluator
from .fitness import evalGain, rescoreGain
from .population import initGuided
from .rival import Rival
from .settings import Settings
from .survival import selDistinct, selElitist
from .variation import default_emitters, varGuided

__all__ = [
    "Boundaries",
    "Candidate",
    "Constants",
    "Counts",
    "DimensionlessGroups",
    "Emitter",
    "Enumeration",
    "GuidedEvaluator",
    "Insertions",
    "Interactions",
    "LevelSets",
    "MateAndMutate",
    "OwnOperators",
    "Pairs",
    "Products",
    "Rates",
    "Ratios",
    "Rewordings",
    "Rival",
    "Settings",
    "Simplifications",
    "SmallMoves",
    "Transforms",
    "Waves",
    "default_emitters",
    "evalGain",
    "initGuided",
    "rescoreGain",
    "selDistinct",
    "selElitist",
    "varGuided",
]
