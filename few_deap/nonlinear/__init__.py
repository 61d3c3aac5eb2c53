"""Whole formulas whose constants are fitted together: nonlinear regression."""
