"""The operators of the default search.

A linear model, the guide, stands in for the learner. Thousands of candidates are asked what they
would add to it, and the learner validates what it admits.
"""

from .evaluator import GuidedEvaluator
from .fitness import rescoreGain
from .variation import varGuided

__all__ = ["GuidedEvaluator", "rescoreGain", "varGuided"]
