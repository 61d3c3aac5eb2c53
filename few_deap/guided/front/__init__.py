"""The reference model, the subsets, and the choice among them."""
