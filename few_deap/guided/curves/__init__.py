"""Look for one formula that is the whole model, with a few constants that are fitted together."""
