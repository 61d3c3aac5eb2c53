"""Let validation choose the learner: ``estimator="auto"``."""
