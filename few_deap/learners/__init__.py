"""Fit and validate any scikit-learn learner on the outputs of formulas."""
