"""The task, its splits, and the checks of targets, weights and groups."""
