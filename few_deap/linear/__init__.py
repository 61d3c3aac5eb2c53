"""The default learner: a linear model that tunes its own ridge penalty, in milliseconds."""
