"""Rank and choose the existing columns of a table, for any scikit-learn learner.

`SubsetScorer` scores subsets of columns, and the analyses and the wrapper selectors are built on
it. The filters and the embedded methods need no learner. `evaluate_selection` measures any of them
on rows that the selection never saw. `ShiftSelector` drops the columns in which two samples differ.
"""

from .analysis import global_loss, interaction_strength, subset_importance
from .cfs import CFSSelector
from .evaluation import SelectionEvaluation, evaluate_selection
from .filters import rank_sum, relieff
from .forest import RegularizedForestSelector
from .rulefit import RuleFitClassifier, RuleFitRegressor
from .scorer import SubsetScorer
from .shift import ShiftSelector
from .wrappers import GlobalLossSelector, SubsetImportanceSelector, SubsetSelector

__all__ = [
    "CFSSelector",
    "GlobalLossSelector",
    "RegularizedForestSelector",
    "RuleFitClassifier",
    "RuleFitRegressor",
    "SelectionEvaluation",
    "ShiftSelector",
    "SubsetImportanceSelector",
    "SubsetScorer",
    "SubsetSelector",
    "evaluate_selection",
    "global_loss",
    "interaction_strength",
    "rank_sum",
    "relieff",
    "subset_importance",
]
