"""Plots of a fitted model and of a feature selection. Each takes and returns matplotlib axes."""

from .coefficient_plots import plot_coefficients, plot_equation
from .curve_plot import plot_curve
from .diagnostics import plot_calibration, plot_residuals, plot_roc
from .effect_plot import plot_effect
from .feature_map import plot_feature_map
from .feature_plot import plot_feature
from .model_plots import plot_front, plot_history, plot_importances
from .selection_plots import plot_interactions, plot_subset_importance, plot_subset_sizes
from .survival_plot import plot_survival

__all__ = [
    "plot_calibration",
    "plot_coefficients",
    "plot_curve",
    "plot_effect",
    "plot_equation",
    "plot_feature",
    "plot_feature_map",
    "plot_front",
    "plot_history",
    "plot_importances",
    "plot_interactions",
    "plot_residuals",
    "plot_roc",
    "plot_subset_importance",
    "plot_subset_sizes",
    "plot_survival",
]
