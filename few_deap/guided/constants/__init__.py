"""Fit the constants of formulas, and round them."""
