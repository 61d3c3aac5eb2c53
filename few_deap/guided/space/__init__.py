"""Which formulas may be terms, and their values."""
