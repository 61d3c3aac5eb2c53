"""A fitted model as one value, with its front, its files and its exports."""
