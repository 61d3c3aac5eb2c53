"""Learn readable features from tables."""
