"""The operators of the default search.

Subset selection turns a population into a front of linear models. Emitters propose formulas
against those models' residuals, and a score test keeps the few that would add to one of them.
"""

from .emitters.base import Candidate, Emitter
from .emitters.blind import MateAndMutate
from .emitters.compounds import Compounds
from .emitters.curves import Curves
from .emitters.directions import Directions
from .emitters.insertions import Insertions
from .emitters.interactions import Interactions
from .emitters.pairs import Pairs
from .emitters.products import Products
from .emitters.simplifications import Simplifications
from .emitters.transforms import Transforms
from .emitters.waves import Waves
from .front.rival import Rival
from .operators.evaluator import GuidedEvaluator
from .operators.fitness import evalGain, rescoreGain
from .operators.population import initGuided
from .operators.survival import selDistinct, selElitist
from .operators.variation import default_emitters, varGuided
from .settings import Settings

__all__ = [
    "Candidate",
    "Compounds",
    "Curves",
    "Directions",
    "Emitter",
    "GuidedEvaluator",
    "Insertions",
    "Interactions",
    "MateAndMutate",
    "Pairs",
    "Products",
    "Rival",
    "Settings",
    "Simplifications",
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
