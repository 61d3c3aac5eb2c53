"""Rerun the whole search on parts of the rows, to see how sure its result is."""
